use crate::support::*;

fn runner() -> Sandbox {
    let mut sandbox = Sandbox::new().without("CUDAUP_HOME").with("INPUT_CUDAUP", "cudaup");
    ["11.8.0", "12.4.1"].iter().for_each(|version| drop(sandbox.publish_redist(version)));
    for name in ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"] {
        sandbox = sandbox.with(name, sandbox.write(name, ""));
    }
    sandbox.with("RUNNER_TEMP", sandbox.dir("runner temp")).with("GITHUB_ACTION_PATH", REPOSITORY)
}

fn step(sandbox: &Sandbox, name: &str) -> Run {
    sandbox.sh(&format!(
        r#": > "$GITHUB_OUTPUT"; bash "$GITHUB_ACTION_PATH/installers/ci-action.sh" {name}; cat "$GITHUB_OUTPUT""#
    ))
}

/// What the runner gives to later steps.
fn later_step(sandbox: &Sandbox) -> Sandbox {
    let sandbox =
        sandbox.read("GITHUB_PATH").lines().fold(sandbox.clone(), |sandbox, folder| sandbox.first_on_path(folder));
    sandbox
        .read("GITHUB_ENV")
        .lines()
        .map(|line| line.split_once('=').unwrap())
        .fold(sandbox.clone(), |sandbox, (name, value)| sandbox.with(name, value))
}

#[test]
fn the_action_installs_the_pin_and_exports_the_environment() {
    let sandbox = runner()
        .project("work", "12.4")
        .at("work/sub")
        .with("INPUT_PROFILE", "minimal")
        .with("INPUT_COMPONENTS", "cublas, nvrtc\n");
    step(&sandbox, "install")
        .ok()
        .prints("version=12.4.1\n")
        .prints(format!("path={}/runner temp/cudaup/toolkits/12.4.1\n", sandbox.root.display()));
    later_step(&sandbox)
        .at("home")
        .sh(r#"nvcc; ls "$CUDA_HOME/lib64/"; cudaup show"#)
        .ok()
        .prints("nvcc 12.4.1")
        .prints("libnvrtc.so")
        .never("cusparse");
}

#[test]
fn the_cache_key_follows_the_lock_and_the_inputs_and_a_restored_cache_needs_no_download() {
    let sandbox = runner().project("work", "12.4");
    let key = |sandbox: &Sandbox| step(sandbox, "prepare").ok().prints("cache-key=cudaup-").out;
    let unlocked = key(&sandbox);
    sandbox.run("lock").ok();
    assert!(
        key(&sandbox) == key(&sandbox)
            && key(&sandbox) != unlocked
            && key(&sandbox) != key(&sandbox.with("INPUT_VERSION", "11.8"))
    );
    step(&sandbox.with("INPUT_VERSION", "11.8"), "install").status(1).says("stale");
    step(&sandbox, "install").ok();
    sandbox.sh(r#"cd "$RUNNER_TEMP/cudaup"; rm -r shims locks store.json config.toml"#).ok();
    step(&sandbox.with("CUDAUP_NVIDIA_MIRROR", server::CLOSED), "install").ok().says("already installed");
}

#[test]
fn inputs_stay_text() {
    let sandbox = runner();
    step(&sandbox.with("INPUT_VERSION", "11.8"), "install").ok().prints("version=11.8.0");
    for input in ["INPUT_VERSION", "INPUT_PROFILE", "INPUT_COMPONENTS", "INPUT_CUDAUP"] {
        step(&sandbox.with("INPUT_VERSION", "11.8").with(input, "$(touch pwned)\nEVIL=1"), "install").fails();
    }
    assert!(!sandbox.path("work/pwned").exists() && !sandbox.read("GITHUB_ENV").contains("EVIL"));
}

#[test]
fn each_use_of_the_action_follows_its_own_pin() {
    let sandbox = runner();
    step(&sandbox.project("a", "12.4"), "install").prints("version=12.4.1");
    step(&later_step(&sandbox).project("b", "11.8"), "install").prints("version=11.8.0");
    step(&later_step(&sandbox).at("b").with("CUDAUP_VERSION", "12.4"), "install").prints("version=12.4.1");
}

#[test]
fn a_cached_cudaup_is_not_built_again() {
    let sandbox = runner().without("INPUT_CUDAUP").project("work", "12.4");
    step(&sandbox, "identify").ok().prints("cache-key=cudaup-executable-");
    std::os::unix::fs::symlink(CUDAUP, sandbox.dir("runner temp/cudaup-bin").join("cudaup")).unwrap();
    step(&sandbox, "prepare").ok().prints("cudaup-bin/cudaup\n");
}

#[test]
fn cudaup_is_built_without_the_projects_rust_and_a_failed_build_fails_the_step() {
    let sandbox = runner().without("INPUT_CUDAUP").project("work", "12.4").with("CARGO_BUILD_TARGET", "wasm32");
    sandbox.write("work/rust-toolchain.toml", "[toolchain]\nchannel = '1.85'\n");
    sandbox.script("bin/cargo", "exit 101");
    step(&sandbox, "prepare").status(1).says("could not be built");

    let build = format!(r#"mkdir -p "$7/release" && ln -s '{CUDAUP}' "$7/release""#);
    sandbox.script("bin/cargo", &format!(r#"[ ! -e rust-toolchain.toml ] && [ -z "$CARGO_BUILD_TARGET" ] && {build}"#));
    step(&sandbox, "prepare").ok().prints("cudaup-bin/cudaup\n");
}

#[test]
fn a_release_needs_its_own_tag_and_its_section_of_the_changelog() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("mkdir scripts; cp '{REPOSITORY}/scripts/release-notes.sh' scripts")).ok();
    sandbox.write("work/Cargo.toml", "[package]\nversion = \"0.3.0\"\n[other]\nversion = \"1\"\n");
    sandbox.write("work/CHANGELOG.md", "# Changelog\n\n## Unreleased\n\nNew.\n");
    sandbox.sh("scripts/release-notes.sh v0.3.0").status(1).says("no section");
    sandbox.write("work/CHANGELOG.md", "# Changelog\n\n## 0.3.0\n\n### Part\n\nNew.\n\n## 0.2.0\n\nOld.\n");
    sandbox.sh("scripts/release-notes.sh v0.3.0").prints_only("### Part\n\nNew.");
    sandbox.sh("scripts/release-notes.sh v0.2.0").status(1).says("Cargo.toml has 0.3.0");
}

#[test]
fn the_workflows_use_the_stated_rust() {
    let stated = env!("CARGO_PKG_RUST_VERSION");
    for workflow in cudaup::util::files::children(format!("{REPOSITORY}/.github/workflows").as_ref()) {
        let text = std::fs::read_to_string(&workflow).unwrap();
        assert!(
            text.contains(&format!("rust:{stated}-")) || text.contains(&format!("rustup default {stated}\n")),
            "{workflow:?}"
        );
    }
}
