//! NVIDIA's real forward-compatibility packages, on made-up machines.

use crate::stock::*;
use crate::support::nodes::{MACHINES, PACKAGES};

#[test]
#[ignore = "real toolkits"]
fn the_right_libcuda_comes_first_on_each_machine_that_shares_a_store() {
    let sandbox = stocked("13.2 --profile minimal").project("work", "13.2");
    for (driver, gpu, _) in MACHINES {
        sandbox.on_node(driver, gpu).run("install").ok();
    }
    // The package for CUDA 12.9 is never needed by itself, so it is asked for.
    let forced = sandbox
        .on_node("560.35.03", "NVIDIA H100")
        .with("CUDAUP_FORWARD_COMPAT", "always")
        .with("CUDAUP_HOST_COMPILER", "none");
    forced.project("older", "12.4").run("install --profile minimal").ok().says("cuda-compat 575.57.08");
    for (driver, gpu, expected) in MACHINES {
        assert_eq!(sandbox.on_node(driver, gpu).first_libcuda("cudaup exec --").as_deref(), expected, "{driver} {gpu}");
    }
    assert_eq!(sandbox.on_wsl2().first_libcuda("cudaup exec --"), None);
    for (driver, cuda, branches) in PACKAGES {
        let note = format!(r#""CUDA version":"{cuda}","driver":\[{branches}\]"#);
        sandbox.with("NOTE", note).sh(&format!(r#"grep -qa "$NOTE" ../store/compat/*{driver}*/lib/libcuda.so.1"#)).ok();
    }

    let old = sandbox.on_node("550.54.15", "NVIDIA A100-SXM4-80GB");
    sandbox.write(
        "work/version.cu",
        "#include <cuda.h>\n#include <cstdio>\nint main() { int v = 0; cuDriverGetVersion(&v); printf(\"%d\", v); }",
    );
    old.sh("cudaup run -- nvcc version.cu -lcuda; cudaup exec -- ./a.out").prints_only("13010");
    let report = old.run("exec -- cudaup doctor --json").json();
    assert_eq!(report["stack"]["driver"], serde_json::json!({"version": "550.54.15", "cuda": "13.1"}));
    old.run("exec -- cudaup probe-driver").prints("cuda 13.1\ninit ");
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["severity"] != "error"), "{report:#}");
}

#[test]
#[ignore = "real toolkits"]
fn the_gpu_check_is_prepared_small_and_runs_without_a_source() {
    let sandbox = online();
    let prepare = format!(
        "'{}/scripts/check-gpu.sh' prepare check 550.54.15; du -sm --exclude cudaup check",
        crate::support::REPOSITORY
    );
    let megabytes: u32 = sandbox.sh(&prepare).ok().out.split_whitespace().next().unwrap().parse().unwrap();
    assert!(megabytes < 50, "{megabytes}");
    let node = sandbox.on_node("550.54.15", "NVIDIA A100-SXM4-80GB");
    node.sh("check/check-gpu.sh run").prints("goes ahead of driver 550.54.15").prints("runtime 13010, libcuda 13010");
}
