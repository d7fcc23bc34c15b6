//! What is present and not in effect.

use super::*;
use crate::support::fixtures::target;

#[test]
fn a_toolkit_off_the_path_is_a_note_until_a_build_fails() {
    let sandbox = machine();
    sandbox.foreign_toolkit("sys/usr/local/cuda-12.4", "12.4.1");
    sandbox.is_healthy();
    sandbox.is_cured("toolkit-not-on-path", "note");
    let run = sandbox
        .explain("CMake Error at CMakeDetermineCUDACompiler.cmake:266 (message):\n  Failed to detect an architecture.");
    run.prints("probably caused by toolkit-not-on-path").prints("(configure)").prints("warning[toolkit-not-on-path]");
    sandbox.explain("CMake Error: Could NOT find ZLIB").prints("log-unknown");
    sandbox.explain("ImportError: cannot import name 'cuda'").prints("log-unknown");
}

#[test]
fn a_conda_python_without_its_activation_and_its_toolkits_header() {
    let sandbox = Sandbox::new().first_on_path("conda/bin");
    sandbox.dir("conda/conda-meta");
    sandbox.dir("conda/lib/python3.11/site-packages");
    sandbox.script("conda/bin/python3", "exit 1");
    sandbox.write(format!("conda/{}/include/cuda.h", target()), "#define CUDA_VERSION 12090");
    sandbox.foreign_toolkit("sys/usr/local/cuda", "12.4.1");
    sandbox.finding("conda-not-activated", "warning");
    sandbox
        .with("CONDA_PREFIX", sandbox.path("conda"))
        .run("doctor --json")
        .prints("\"findings\"")
        .never("conda-not-activated");

    sandbox.script("conda/bin/nvcc", "exit 1");
    sandbox.write("sys/usr/include/features.h", "#define __GLIBC_MINOR__ 41");
    let declaration = "extern __DEVICE_FUNCTIONS_DECL__ __device_builtin__ double sinpi(double x);";
    sandbox.write(format!("conda/{}/include/crt/math_functions.h", target()), declaration);
    sandbox.finding("glibc-clash", "error");
}

#[test]
fn a_cmake_cache_in_a_folder_of_any_name() {
    let sandbox = machine();
    let sandbox = sandbox.first_on_path(sandbox.foreign_toolkit("cuda", "12.4.1").join("bin"));
    sandbox.write("work/_gpu/release/CMakeCache.txt", "CMAKE_CUDA_COMPILER:FILEPATH=/gone/bin/nvcc\r\n");
    sandbox.is_cured("cmake-stale-cache", "warning");
}

#[test]
fn a_shared_store_that_is_not_mounted_is_the_cause_of_a_missing_toolkit() {
    let sandbox = machine().project("work", "12.4").with("CUDAUP_SHARED", "/not/mounted");
    sandbox.finding("shared-store-missing", "warning");
    assert_eq!(sandbox.finding("selection-broken", "error")["caused_by"], "shared-store-missing");
}

#[test]
fn a_locked_crate_that_does_not_know_the_toolkit() {
    let sandbox = machine();
    ["12.4.1", "12.5.0"].iter().for_each(|version| drop(sandbox.publish_redist(version)));
    sandbox.run("use 12.5").ok();
    sandbox.write("work/Cargo.lock", "[[package]]\r\nname = \"cudarc\"\r\nversion = \"0.11.1\"\r\n");
    sandbox
        .explain("error: failed to run custom build command for `cudarc v0.11.1`")
        .prints("caused by crate-limits-toolkit");
    sandbox.is_cured("crate-limits-toolkit", "warning");
}

#[test]
fn an_old_nvcc_in_front_of_a_newer_toolkit() {
    let sandbox = machine();
    sandbox.foreign_toolkit("sys/usr/local/cuda", "12.8.0");
    let sandbox = sandbox.first_on_path(sandbox.foreign_toolkit("distribution", "10.1.243").join("bin"));
    let run = sandbox.explain("Target \"ggml-cuda\" requires the language dialect \"CUDA17\"");
    run.prints("caused by toolkit-too-old").prints("fix: cudaup link found-12.8");
    sandbox.is_cured("better-toolkit-present", "note");
}

#[test]
fn a_container_with_little_shared_memory_and_devices_that_are_closed() {
    let sandbox = machine();
    sandbox.script("bin/nvidia-smi", "echo 'NVIDIA A100, 550.54.15, 8.0'; echo 'NVIDIA A100, 550.54.15, 8.0'");
    sandbox.write("sys/proc/mounts", "shm /dev/shm tmpfs rw,nosuid,size=65536k 0 0\n");
    sandbox.is_healthy();
    sandbox.explain("NCCL WARN Error while creating shared memory segment nccl-1").status(3).prints("--shm-size");
    if has_namespaces() {
        sandbox.write("sys/dev/nvidiactl", "");
        sandbox
            .sh("chmod 0 ../sys/dev/nvidiactl; unshare -U cudaup doctor")
            .status(3)
            .prints("error[device-permission]");
    }
}
