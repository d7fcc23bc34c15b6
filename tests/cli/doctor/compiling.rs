use super::*;
use crate::support::archives::file;

/// Another toolkit comes first on `PATH`.
fn with_toolkit(version: &str) -> Sandbox {
    let sandbox = machine();
    sandbox.foreign_toolkit("cuda", version);
    sandbox.write("cuda/lib64/libcudart.so", "");
    sandbox.script("bin/gcc", &gcc(9));
    sandbox.first_on_path("cuda/bin")
}

fn gcc(major: u32) -> String {
    format!("echo '#define __GNUC__ {major}'; echo '#define __GNUC_MINOR__ 4'")
}

#[test]
fn a_host_compiler_that_is_too_new_suspect_or_without_cxx() {
    let cases = [
        ("11.8.0", gcc(13), "host-compiler-too-new", "error"),
        ("11.5.2", gcc(11), "host-compiler-suspect", "warning"),
        (
            "11.8.0",
            format!("case $* in *c++*) echo cannot execute cc1plus; exit 1; esac; {}", gcc(11)),
            "host-compiler-missing",
            "error",
        ),
    ];
    for (version, default, id, severity) in cases {
        let sandbox = with_toolkit(version).without("CUDAUP_HOST_COMPILER");
        sandbox.is_healthy();
        sandbox.script("cuda/bin/nvcc", "case $* in --version | *g++-10*) ;; *) exit 1; esac");
        ["bin/gcc", "bin/g++"].iter().for_each(|name| drop(sandbox.script(name, &default)));
        sandbox.script("bin/g++-10", &gcc(10));
        sandbox.is_cured(id, severity);
    }
}

#[test]
fn a_header_that_clashes_with_glibc() {
    let (sandbox, header) =
        (with_toolkit("12.4.1"), "extern __DEVICE_FUNCTIONS_DECL__ __device_builtin__ double   cospi(double x);\n");
    sandbox.write("cuda/include/crt/math_functions.h", header);
    sandbox.publish_components(
        "12.4.1",
        vec![("cuda_nvcc", vec![fixtures::nvcc("12.4.1"), file("include/crt/math_functions.h", header)])],
    );
    sandbox.write("sys/usr/include/features.h", "#define\t__GLIBC_MINOR__\t40\n");
    sandbox.is_healthy();
    sandbox.write("sys/usr/include/features.h", "#define\t__GLIBC_MINOR__\t41\n");
    sandbox.script("cuda/bin/nvcc", "echo 'error: exception specification is incompatible'; exit 1");
    sandbox.is_cured("glibc-clash", "error");
}

#[test]
fn an_architecture_that_the_toolkit_predates_or_has_dropped() {
    let sandbox = with_toolkit("13.0.2");
    sandbox.publish_redist("12.9.1");
    sandbox.with("TORCH_CUDA_ARCH_LIST", "7.0;8.6+PTX").is_cured("architecture-unsupported", "error");
    with_toolkit("11.7.1").run("doctor --gpu sm_89").prints("warning[architecture-unsupported]");
    with_toolkit("11.7.1").run("doctor --gpu sm_90").status(3).prints("error[architecture-unsupported]");
}

#[test]
fn cmake_takes_another_nvcc_or_remembers_one() {
    let sandbox = with_toolkit("12.4.1");
    sandbox.write("work/build/CMakeCache.txt", "CMAKE_CUDA_COMPILER:FILEPATH=/usr/local/cuda-10.0/bin/nvcc\n");
    sandbox.is_cured("cmake-stale-cache", "warning");
    sandbox.write(
        "work/build/CMakeCache.txt",
        format!("CMAKE_CUDA_COMPILER:FILEPATH={}\n", sandbox.path("cuda/bin/nvcc").display()),
    );
    sandbox.is_healthy();
    ["bin/c++", "bin/nvcc"].iter().for_each(|name| drop(sandbox.script(name, "")));
    sandbox.is_cured("cmake-other-nvcc", "warning");
}

#[test]
fn condas_nvcc_is_of_another_version_or_shadows_the_pin() {
    let sandbox = with_toolkit("12.0.0");
    let sandbox = sandbox.with("CONDA_PREFIX", sandbox.path("cuda"));
    sandbox.publish_redist("11.7.1");
    ["cuda-nvcc-12.0.76-0", "cuda-version-11.7-0"]
        .iter()
        .for_each(|record| drop(sandbox.write(format!("cuda/conda-meta/{record}.json"), "")));
    sandbox.is_cured("conda-nvcc-mismatch", "warning");
    sandbox.is_cured("nvcc-shadowed", "warning");
}

#[test]
fn variables_that_are_stale_or_malformed() {
    let sandbox = with_toolkit("12.4.1");
    sandbox.with("CUDA_PATH", sandbox.foreign_toolkit("old", "11.8.0")).is_cured("toolkits-disagree", "warning");
    for value in [":/usr/local/cuda:/usr/local/cuda-10.1".into(), sandbox.path("cuda/bin"), sandbox.path("gone")] {
        sandbox.with("CUDA_HOME", value).is_cured("cuda-home-invalid", "error");
    }
}

#[test]
fn a_toolkit_without_lib64_and_an_nvcc_behind_a_symlink() {
    let sandbox = with_toolkit("12.4.1");
    sandbox.write("cuda/bin/nvcc.profile", "");
    sandbox.sh("mkdir ../links; ln -s ../cuda/bin/nvcc ../links/").ok();
    sandbox.first_on_path("links").is_cured("nvcc-symlink", "error");
    sandbox.publish_redist("12.4.1");
    sandbox.sh("mv ../cuda/lib64 ../cuda/lib").ok();
    sandbox.with("CUDA_HOME", sandbox.path("cuda")).is_cured("toolkit-lacks-lib64", "warning");
}
