//! From a fresh project and an empty store to a finished build, in one `cudaup run`.

use crate::build_tools::{in_venv, with_cargo};
use crate::stock::*;
use crate::support::*;

fn installed(sandbox: &Sandbox) -> String {
    sandbox.run("run -- cudaup show --json").ok().json()["toolkit"]["components"].to_string()
}

#[test]
#[ignore = "real toolkits"]
fn a_cmake_project_gets_the_release_of_its_image_and_the_library_that_it_links() {
    let sandbox = online().at("work/random");
    let built = sandbox
        .sh("cudaup run --gpu H100 -- sh -c 'cmake -B build && cmake --build build' >&2; cudaup run -- build/program");
    built.says("Dockerfile:2").prints_only("12040");
    assert!(installed(&sandbox).contains("curand") && !installed(&sandbox).contains("cublas"));
    sandbox.sh("grep -qa sm_90 build/program").ok();

    sandbox.sh("env -i build/program").prints_only("12040");

    sandbox.write("fft.cu", "#include <cufft.h>");
    sandbox.run("run -- nvcc -c ../../fft.cu").status(1).says("fix: cudaup component add cufft");
}

#[test]
#[ignore = "real wheels"]
fn a_pytorch_extension_builds_with_the_wheels_libraries_and_with_the_installed_torch() {
    let sandbox = in_venv(&online(), &torch()).at("work/torch");
    sandbox
        .sh("cudaup run -- python setup.py -q build_ext --inplace; ls *.so")
        .ok()
        .says("Using CUDA 12.4")
        .says("Borrowing");
    assert!(!installed(&sandbox).contains("cublas"));
    let wheel = "pip wheel --no-deps --use-pep517 .";
    sandbox.run(&format!("run --as-written -- {wheel}")).status(1).says("error[build-isolation]");
    sandbox.sh(&format!("cudaup run -- {wheel}; ls *.whl")).ok().says("without isolation");
}

#[test]
#[ignore = "real toolkits"]
fn a_crate_gets_a_toolkit_that_its_cudarc_knows() {
    let sandbox = with_cargo(&online()).at("work/cudarc");
    sandbox
        .sh("cp Cargo.toml.in Cargo.toml; cudaup run -- cargo run -q")
        .ok()
        .says("Using CUDA 12.6")
        .prints(".entry kernel");
}

#[test]
#[ignore = "real wheels"]
fn the_real_index_is_followed_with_uv_and_without() {
    let sandbox = online().with("UV_SYSTEM_CERTS", "1");
    for sandbox in [sandbox.clone(), sandbox.first_on_path(venv("uv", "uv").join("bin"))] {
        sandbox.run("suggest vllm==0.9.2").ok().prints("CUDA 12.6,").prints("required by vllm 0.9.2");
        sandbox.run("suggest torch").ok().never("cudaup's table");
    }
}

#[test]
#[ignore = "real toolkits"]
fn clangd_understands_a_kernel_that_nvcc_compiles() {
    if !has(&["clangd-19"]) {
        return;
    }
    let sandbox = online().at("work/random");
    sandbox.sh("cudaup use --auto; cudaup run -- cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=1").ok();
    let check = "clangd-19 --check=program.cu --check-lines=1";
    sandbox.sh(&format!("env -u CUDA_HOME {check}")).fails();
    sandbox.sh(&format!("cudaup export clangd -o .clangd; {check}")).ok().says("0 errors");
}
