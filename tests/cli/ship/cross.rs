//! `--target linux-sbsa`, with made-up toolkits.
#![cfg(target_arch = "x86_64")]

use crate::support::*;

const LIST: &str = r#"-- sh -c 'cd "$CUDA_HOME/targets/sbsa-linux"; ls include/ lib/'"#;

fn with_release() -> Sandbox {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.script("bin/aarch64-linux-gnu-g++", "");
    sandbox
}

#[test]
fn each_library_that_is_used_comes_for_arm_too() {
    let sandbox = with_release();
    let run = || sandbox.sh(&format!("cudaup run --target linux-sbsa {LIST}")).ok();
    run().prints("cudart.h").prints("thrust").never("nvrtc");
    sandbox.write("work/a.cu", "#include <nvrtc.h>");
    run().prints("libnvrtc.so.12");
    run().never("Installing");
    sandbox
        .sh("cudaup verify; cudaup component remove sbsa; cudaup verify; ls $(cudaup prefix)/targets")
        .ok()
        .never("sbsa-linux");
}

#[test]
fn only_run_with_the_flag_names_the_cross_compiler() {
    let sandbox = with_release();
    sandbox.run("use 12.4 --target linux-sbsa").ok();
    let cxx = sandbox.path("bin/aarch64-linux-gnu-g++").display().to_string();
    let variables = sandbox.run("run --target linux-sbsa -- env").ok().never("LD_RUN_PATH");
    variables.prints(format!("\nCXX={cxx}\n")).prints(format!("-ccbin={cxx}")).prints("cudaup-toolchain.cmake");
    sandbox.run("run --target linux-sbsa -- nvcc a.cu").ok().never("rpath");
    sandbox.run("run -- env").ok().never("aarch64");
}

#[test]
fn a_lock_has_the_arm_side_and_a_mirror_serves_it() {
    let sandbox = with_release();
    sandbox
        .sh("cudaup use 12.4 --target linux-sbsa -c nvrtc --no-install; cudaup lock; cudaup mirror ../copy")
        .ok()
        .never("left out");
    let lock = sandbox.read("work/cudaup.lock");
    assert_eq!(
        (lock.matches("component = \"nvrtc_sbsa\"").count(), lock.matches("[[toolkit]]").count()),
        (1, 2),
        "{lock}"
    );
    let in_ci = sandbox.with("CUDAUP_NVIDIA_MIRROR", sandbox.path("copy"));
    in_ci.sh(&format!("cudaup install --locked; cudaup exec {LIST}")).ok().prints("libnvrtc.so.12");
}

#[test]
fn a_lock_without_the_arm_side_does_not_keep_a_twin_out() {
    let sandbox = with_release();
    sandbox
        .sh("cudaup lock --profile minimal; cudaup run --target linux-sbsa -- true; cudaup component add nvrtc")
        .ok();
    sandbox.sh(&format!("cudaup run --target linux-sbsa {LIST}")).ok().prints("libnvrtc.so.12");
}

#[test]
fn a_cross_compiler_that_is_too_new_is_not_taken() {
    let sandbox = with_release();
    sandbox.script("bin/aarch64-linux-gnu-g++", "echo '#define __GNUC__ 15'; echo '#define __GNUC_MINOR__ 1'");
    sandbox.run("run --target linux-sbsa -- printenv CXX").never("/bin/aarch64-linux-gnu-g++\n");
}

#[test]
fn a_cmake_folder_of_the_other_side_stops_the_build() {
    let sandbox = with_release();
    sandbox.script("bin/cmake", "echo built");
    sandbox.write("work/build/CMakeCache.txt", "CMAKE_CXX_COMPILER:FILEPATH=/usr/bin/c++\n");
    sandbox
        .run("run --target linux-sbsa -- cmake --build build")
        .status(1)
        .says("configured for this machine")
        .never("built");
    sandbox.write(
        "work/build/CMakeCache.txt",
        "CMAKE_TOOLCHAIN_FILE:FILEPATH=/x/targets/sbsa-linux/cudaup-toolchain.cmake\n",
    );
    sandbox.run("run --target linux-sbsa -- cmake --build build").prints_only("built");
    sandbox.run("run -- cmake --build build").status(1).says("configured for --target");
}
