//! Long jobs, clusters, and commands that overlap.

mod like_exec;
mod overlap;

use std::time::{Duration, Instant};

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it did not happen");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn killing_a_job_that_the_hooks_function_started_ends_its_command() {
    let sandbox = crate::support::Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.run("install").ok();
    for how in ["run", "exec"] {
        let script = format!(
            r#"eval "$(cudaup hook bash)"; rm -f pid; mkfifo pid
            cudaup {how} -- sh -c 'echo $$ ${{_CUDAUP_SHELL_PID-}} >pid; exec sleep 60' >/dev/null 2>&1 &
            read command leaked <pid; kill $!; [ -z "$leaked" ]
            for _ in $(seq 100); do grep -qs '^State:.S' /proc/$command/status || exit 0; sleep 0.1; done; exit 1"#
        );
        sandbox.sh(&script).ok();
    }
}
