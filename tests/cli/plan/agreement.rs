//! Seeded requests, locks and stores. `CUDAUP_TEST_PLANS=1000` makes the long run.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::*;

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn parts(random: &mut Rng) -> &'static str {
    pick(random, &["", "", "--profile minimal", "--profile libraries", "--profile full", "-c cusparse", "-c nvrtc,gdb"])
}

fn some_install(random: &mut Rng) -> String {
    let source = pick(random, &["", "", "--source runfile", "--source redist"]);
    format!("install {} {} {source}", pick(random, &["11.8", "12.4.0", "12.4.1"]), parts(random))
}

fn sources() -> Sandbox {
    let sandbox = Sandbox::new();
    for version in ["11.8.0", "12.4.0", "12.4.1"] {
        sandbox.publish_redist(version);
        sandbox.publish_runfile(version, &runfile(&runfile_entries(version)));
    }
    sandbox.publish_cudnn("8.9.7.29", &[11, 12]);
    sandbox.publish_cudnn("9.1.0.70", &[11, 12]);
    sandbox
}

/// A project, perhaps locked, beside an own and a shared store that may hold something.
fn situation(sources: &Sandbox, round: usize, random: &mut Rng) -> Sandbox {
    let store = |name: &str| sources.path(format!("{round}/{name}"));
    for name in ["shared", "own", "own"] {
        if random.bool() {
            sources.at("home").with("CUDAUP_HOME", store(name)).run(&some_install(random)).ok();
        }
    }
    let project = sources.project(&format!("{round}/project"), pick(random, &["11.8", "12", "12.4", "12.4.0"]));
    let manifest =
        ["", "profile = 'minimal'", "components = ['cublas']", "profile = 'minimal'\n[libraries]\ncudnn = '8'"];
    project.write(project.cwd.join("cudaup.toml"), pick(random, &manifest));
    if random.bool() {
        let source = pick(random, &["runfile", "redist"]);
        project.with("CUDAUP_HOME", store("author")).run(&format!("lock --source {source},redist")).ok();
    }
    project.with("CUDAUP_HOME", store("own")).with("CUDAUP_SHARED", store("shared"))
}

/// The archives, and each figure of disk space.
fn plan_of(run: &Run) -> (serde_json::Value, Vec<String>) {
    let figures =
        run.err.lines().filter_map(|line| Some(line.split_once("about ")?.1.split_once(" needed")?.0.to_owned()));
    (run.ok().json()["archives"].clone(), figures.collect())
}

/// Each with its content.
fn project_files(sandbox: &Sandbox) -> BTreeSet<(String, String)> {
    let files = cudaup::util::files::children(&sandbox.cwd).into_iter();
    files.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap_or_default())).collect()
}

fn steps_in(run: &Run, verb: &str) -> Vec<String> {
    run.err.lines().filter_map(|line| line.strip_prefix(verb)).map(String::from).collect()
}

#[test]
fn a_dry_run_is_the_real_run_then_nothing_is_left_and_a_mirror_serves_it() {
    let (sources, mut random) = (sources(), Rng::with_seed(22));
    let rounds = std::env::var("CUDAUP_TEST_PLANS").map_or(40, |rounds| rounds.parse().unwrap());
    let (mut with_work, mut with_files) = (0, 0);
    for round in 0..rounds {
        let sandbox = situation(&sources, round, &mut random);
        let install = format!("{} {}", pick(&mut random, &["", "", "12.4", "11.8"]), parts(&mut random));
        let command = match random.usize(..6) {
            2 => format!("run {install}"),
            0 => format!("use {} {}", pick(&mut random, &["11.8", "12.4"]), parts(&mut random)),
            1 => format!("library add {}", pick(&mut random, &["cudnn", "cudnn@8"])),
            _ => format!("install {install}"),
        };
        println!("round {round}: {command}");
        let is_run = command.starts_with("run");
        if command.starts_with("library") {
            sandbox.run("install").ok();
        }

        let everything = || sandbox.sh("find .. -printf '%p %s %T@\n'").ok().out;
        let (before, in_project) = (everything(), project_files(&sandbox));
        let dry_run = sandbox.run(&format!("{command} --json --dry-run{}", if is_run { " -- true" } else { "" }));
        let foreseen = plan_of(&dry_run);
        assert_eq!(everything(), before);
        if is_run {
            let real = sandbox.run(&format!("{command} -- true")).ok();
            assert_eq!(steps_in(&real, "Installing "), steps_in(&dry_run, "Would install "));
        } else {
            assert_eq!(plan_of(&sandbox.run(&format!("{command} --json"))), foreseen);
        }
        let written: BTreeSet<String> =
            project_files(&sandbox).difference(&in_project).map(|(path, _)| path.clone()).collect();
        assert_eq!(serde_json::from_value::<BTreeSet<String>>(dry_run.json()["files"].clone()).unwrap(), written);
        with_work += usize::from(!foreseen.1.is_empty());
        with_files += usize::from(!written.is_empty());

        // A real run takes the project's lock even when it has nothing to do.
        let everything = || sandbox.sh("find .. -name locks -prune -o -printf '%p %s %T@\n'").ok().out;
        let after = everything();
        let again = sandbox.run(&format!("{command} --json{}", if is_run { " -- true" } else { "" }));
        assert_eq!(plan_of(&again), (serde_json::json!([]), Vec::new()));
        assert_eq!(again.json()["files"], serde_json::json!([]));
        assert_eq!(everything(), after);
        sandbox.run("verify").ok();

        let usb = sandbox.cwd.with_file_name("usb");
        sandbox.run(&format!("mirror {} {install}", usb.display())).ok().never("warning");
        let site = sandbox
            .without("CUDAUP_SHARED")
            .with("CUDAUP_HOME", usb.with_file_name("site"))
            .with("CUDAUP_NVIDIA_MIRROR", usb);
        site.run(&format!("install {install} --offline")).ok();
    }
    assert!(with_work > rounds / 2 && with_files > 0, "{with_work} {with_files}");
}

#[test]
fn a_dry_run_of_several_versions_knows_what_the_first_brings() {
    let sandbox = sources();
    let command = "install 12.4.0 12.4.1 12.4 --profile minimal --json";
    let foreseen = plan_of(&sandbox.run(&format!("{command} --dry-run"))).0;
    assert_eq!(foreseen.as_array().unwrap().len(), 4);
    assert_eq!(plan_of(&sandbox.run(command)).0, foreseen);
}
