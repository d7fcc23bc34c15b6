//! The flags that scripts use: `--json` on a failure, and those of `run`.

use crate::support::*;

fn project() -> Sandbox {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox
}

#[test]
fn a_failure_with_json_prints_one_error_object() {
    let sandbox = project();
    for (call, status, kind) in [("which nvcc --json", 1, "failure"), ("install --json --nonsense", 2, "usage")] {
        let error = sandbox.run(call).status(status).json()["error"].clone();
        assert!(error["kind"] == kind && error["message"] != "" && error.get("hint").is_some(), "{error}");
    }
    assert!(sandbox.run("run 12.6 --json -- true").fails().json()["error"]["hint"].is_string());
    assert!(sandbox.run("doctor --json").status(3).json().get("error").is_none());
    assert_eq!(sandbox.run("exec -- true --json").status(127).out, "");
}

#[test]
fn a_dry_run_of_run_starts_and_stores_nothing() {
    let sandbox = project();
    let plan = sandbox.run("run --json -- touch started").ok().json();
    assert!(plan["version"] == "12.4.1" && plan["archives"][0].is_object() && plan["command"][0] == "touch", "{plan}");
    sandbox.run("run --dry-run -- touch started").ok().prints_only("");
    assert!(!sandbox.path("work/started").exists() && !sandbox.store().exists());
    sandbox.run("run -- true").ok();
    let plan = sandbox.run("run --json -- true").ok().json();
    assert!(plan["prefix"].is_string() && plan["archives"][0].is_null(), "{plan}");
}

#[test]
fn quiet_leaves_only_errors_and_the_commands_output() {
    let sandbox = project();
    assert_eq!(sandbox.run("run --quiet -- echo built").ok().prints_only("built").err, "");
    sandbox.run("run 12.6 --quiet -- true").fails().says("error: ");
}

#[test]
fn yes_adds_a_missing_part_and_runs_again_without_a_terminal() {
    let sandbox = project();
    let missing = "a.cu:1:10: fatal error: cublas_v2.h: No such file or directory";
    sandbox.script("bin/build", &format!("ls $CUDA_HOME/lib64/libcublas.so* || {{ echo '{missing}' >&2; exit 9; }}"));
    sandbox.run("run -- build").status(9);
    sandbox.run("run --yes -- build").ok();
}
