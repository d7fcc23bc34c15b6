//! Switches of toolkit with the real nvcc, CMake and compiler caches.

use crate::stock::*;
use crate::support::shells::Shell;
use crate::support::switching::{Setup, play};
use crate::support::*;

fn two_toolkits() -> Sandbox {
    stocked("12.4 12.8 --profile minimal")
}

#[test]
#[ignore = "real toolkits"]
fn each_compile_uses_the_models_toolkit_or_fails() {
    if !has(&["git", "cmake", "ccache"]) {
        return;
    }
    let cmake_lists =
        "cmake_minimum_required(VERSION 3.20)\nproject(demo CUDA)\nadd_library(kernel OBJECT kernel.cu)\n";
    let setup = Setup { releases: [("12.4", "12040"), ("12.8", "12080")], cmake_lists };
    assert!(play(Shell::Bash, &two_toolkits(), &setup, 1, 24) > 12);
}

#[test]
#[ignore = "real toolkits"]
fn sccache_hits_for_the_same_toolkit_and_gpu_only() {
    if !has(&["sccache"]) {
        return;
    }
    let sandbox = two_toolkits();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let sandbox = sandbox.with_shims().with("SCCACHE_SERVER_PORT", port.to_string());
    let script = r#"trap 'sccache --stop-server >/dev/null' EXIT; export CUDAUP_SYSROOT=$HOME
        compile() { cudaup default $1; sccache nvcc -c part.cu -o part.o; sccache -s | awk '/^Cache hits  /{print $3}'; }
        compile 12.4; compile 12.8; compile 12.4
        mkdir -p ~/proc/driver/nvidia/gpus/0; echo 'Model: NVIDIA L4' > ~/proc/driver/nvidia/gpus/0/information
        compile 12.4"#;
    sandbox.sh(script).prints_only("0\n0\n1\n1");
}

#[test]
#[ignore = "real toolkits"]
fn a_program_starts_in_any_shell_also_from_a_store_with_a_space() {
    let sandbox = online();
    let sandbox = sandbox.with("CUDAUP_HOME", sandbox.path("my store"));
    let build = "cudaup install 12.4 --profile minimal; cudaup exec -- nvcc -cudart shared kernel.cu; env -i ./a.out";
    sandbox.sh(build).ok().prints("12040");
}
