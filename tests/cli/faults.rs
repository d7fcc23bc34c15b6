//! Seeded faults. `CUDAUP_TEST_KILLS=1000` makes the long run, and `CUDAUP_TEST_SEED` another sequence.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::server::Server;
use crate::support::*;

const COMMANDS: [&str; 9] = [
    "install 12.4.0",
    "install 12.4.1 --profile minimal",
    "install 11.8",
    "component add cufft cusparse --toolkit 12.4.1",
    "component remove cufft --toolkit 12.4.1",
    "uninstall 12.4.0",
    "uninstall 12.4.1",
    "uninstall 11.8",
    "prune",
];

fn number(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |value| value.parse().unwrap())
}

fn busy_mirror() -> (Sandbox, Server) {
    let sandbox = Sandbox::new();
    let bulk: Vec<Entry> = (0..40)
        .map(|index| file(format!("include/fft/{index}.h"), noise(index, 500)))
        .chain([file("lib/libcufft.so", noise(0, 1_100_000))])
        .collect();
    for version in ["12.4.0", "12.4.1"] {
        sandbox.publish_components(version, [components(version), vec![("libcufft", bulk.clone())]].concat());
    }
    sandbox.publish_runfile(
        "11.8.0",
        &runfile(&[runfile_entries("11.8.0"), below("./builds/libcufft", in_targets(bulk))].concat()),
    );
    let server = Server::plain(&sandbox.path("mirror"));
    (sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url), server)
}

/// Every listed toolkit verifies and runs, and every folder that could be selected is a listed toolkit.
fn assert_sound(sandbox: &Sandbox) {
    sandbox.run("verify").ok();
    let listed = sandbox.run("list --json").ok().never("warning").json();
    let listed = listed["toolkits"].as_array().unwrap();
    assert_eq!(listed.len(), cudaup::util::files::children(&sandbox.store().join("toolkits")).len());
    for name in listed.iter().map(|toolkit| toolkit["name"].as_str().unwrap()) {
        sandbox.run(&format!("exec {name} -- nvcc")).ok().prints(format!("nvcc {name}"));
    }
}

fn assert_recovers(sandbox: &Sandbox) {
    sandbox.sh("cudaup install 11.8 12.4.0 12.4.1 --profile full; cudaup prune").ok();
    assert_sound(sandbox);
    sandbox
        .sh(r#"cd "$CUDAUP_HOME"; find staging downloads -mindepth 1; ls toolkits/12.4.1/include/fft | wc -l"#)
        .prints_only("40");
}

#[test]
fn sigkill_at_any_moment_leaves_a_sound_store() {
    let (sandbox, server) = busy_mirror();
    let mut random = fastrand::Rng::with_seed(number("CUDAUP_TEST_SEED", 1));
    // How long each command takes when it has work to do, so that kills spread over all of it.
    let mut durations = [Duration::from_millis(30); COMMANDS.len()];
    let mut kills = [0u64; COMMANDS.len()];
    while kills.iter().sum::<u64>() < number("CUDAUP_TEST_KILLS", 40) {
        let index = random.usize(..COMMANDS.len());
        let mut child = sandbox.command(CUDAUP).args(COMMANDS[index].split(' ')).stderr(Stdio::null()).spawn().unwrap();
        let (start, delay) = (Instant::now(), durations[index].mul_f64(random.f64() * 1.3));
        while start.elapsed() < delay && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        if child.wait().unwrap().signal().is_none() {
            continue;
        }
        kills[index] += 1;
        // A lease that names no holder would keep the next command waiting.
        sandbox.sh(r#"if [ -d "$CUDAUP_HOME" ]; then find "$CUDAUP_HOME" -name '*.lease' -empty; fi"#).prints_only("");
        assert_sound(&sandbox);

        let held = cudaup::util::files::children(&sandbox.store().join("downloads"));
        let held: Vec<_> = held
            .iter()
            .map(|folder| {
                (cudaup::util::files::name(folder).to_owned(), cudaup::util::files::tree_size(folder) as usize)
            })
            .collect();
        let (earlier, start) = (server.requests().len(), Instant::now());
        let rerun = sandbox.run(COMMANDS[index]);
        if rerun.code != Some(0) {
            rerun.says("not installed");
        } else if ["Install", "Remov"].iter().any(|work| rerun.err.contains(work)) {
            durations[index] = start.elapsed();
        }
        // The server may log a request of the killed process late, but that one fetches nothing new either.
        for request in server.requests()[earlier..].iter().filter(|request| request.sent > 1) {
            let hash = cudaup::util::digest::sha256_of_file(&sandbox.path("mirror").join(&request.path[1..]))
                .unwrap_or_default();
            let had = held.iter().find(|(name, _)| *name == hash).map_or(0, |(_, size)| *size);
            assert!(request.range.map_or(0, |(first, _)| first) >= had, "{request:?} fetches again what was there");
        }
    }
    assert_recovers(&sandbox);
    println!("kills: {:?}", COMMANDS.iter().zip(kills).collect::<Vec<_>>());
}

fn crowd(sandbox: &Sandbox, commands: &[&str], rounds: usize) {
    std::thread::scope(|scope| {
        for seed in 0..16 {
            let mut random = fastrand::Rng::with_seed(number("CUDAUP_TEST_SEED", 1) * 100 + seed);
            scope.spawn(move || {
                for _ in 0..rounds {
                    let run = sandbox.run(commands[random.usize(..commands.len())]);
                    assert!(
                        run.code == Some(0) || run.err.contains("not installed") || run.err.contains("just removed"),
                        "{run:?}"
                    );
                }
            });
        }
    });
    assert_sound(sandbox);
}

#[test]
fn sixteen_processes_share_one_store() {
    let (sandbox, _server) = busy_mirror();
    crowd(&sandbox, &COMMANDS, number("CUDAUP_TEST_KILLS", 40) as usize / 10);
    assert_recovers(&sandbox);
}

/// Makes a system call fail with `errno`, as some file systems do.
fn failing(sandbox: &Sandbox, source: &str) -> Sandbox {
    sandbox.write(
        "work/fault.c",
        format!("#define _GNU_SOURCE\n#include <errno.h>\n#include <dlfcn.h>\n#include <string.h>\n{source}"),
    );
    sandbox.sh("cc -shared -fPIC fault.c -o fault.so -ldl").ok();
    sandbox.with("LD_PRELOAD", sandbox.path("work/fault.so"))
}

#[test]
fn without_flock_the_leases_keep_writers_apart() {
    let (sandbox, _server) = busy_mirror();
    let sandbox = failing(&sandbox, "int flock(int fd, int how) { errno = 524; return -1; }");
    sandbox.run("install 12.4.0").ok().never("Waiting");
    crowd(&sandbox, &["install 11.8", "install 12.4.1", "prune"], 1);
}

#[test]
fn a_toolkit_that_cannot_be_renamed_is_removed_where_it_stands() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]);
    let lower_layer = r#"int rename(const char *from, const char *to) {
        if (strstr(to, "/removed")) { errno = EXDEV; return -1; }
        return ((int (*)(const char *, const char *))dlsym(RTLD_NEXT, "rename"))(from, to); }"#;
    failing(&sandbox, lower_layer).run("uninstall 12.4").ok();
    assert!(!sandbox.toolkit("12.4.1").exists());
}

#[test]
fn a_quota_that_shows_only_on_sync_fails_the_install() {
    let (sandbox, _server) = busy_mirror();
    failing(&sandbox, "int fdatasync(int fd) { errno = EDQUOT; return -1; }")
        .run("install 11.8")
        .status(1)
        .says("quota is full");
    assert!(!sandbox.toolkit("11.8.0").exists());
}
