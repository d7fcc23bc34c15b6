//! What an error itself says, and what it disproves.

use super::*;

fn with_toolkit(version: &str) -> Sandbox {
    let sandbox = machine();
    sandbox.with_gpu("Tesla T4", "535.104.05", "7.5");
    sandbox.first_on_path(sandbox.foreign_toolkit("cuda", version).join("bin"))
}

#[test]
fn a_bound_or_a_flag_in_the_error_gives_the_fix_also_when_pasted_from_a_web_page() {
    let sandbox = with_toolkit("12.2.2");
    let table = [
        (
            "relocation R_X86_64_32 against `.nvFatBinSegment' can not be used; recompile with -fPIE",
            "flag-missing",
            "-Xcompiler=-fPIC",
        ),
        (
            "error: __device__ annotation on lambda requires --extended-lambda nvcc flag",
            "flag-missing",
            "--extended-lambda",
        ),
        (
            "The minimum required Nvidia driver for nvenc is 550.54.14 or newer",
            "driver-too-old",
            "to 550.54.14 or newer",
        ),
        ("requirement error: unsatisfied condition: cuda>=12.6, please update your driver", "driver-too-old", "to 560"),
        ("ptxas a.ptx, line 9; error : Feature '.bf16' requires .target sm_80 or higher", "gpu-too-old", "newer GPU"),
        ("ptxas a.ptx, line 9; error : Feature 'mma' requires .target sm_70 or higher", "flag-missing", "-arch=sm_75"),
        ("error: only CUDA 11.8 or older is supported", "toolkit-too-new", "11.8"),
    ];
    for (line, id, fix) in table {
        for line in [line.to_owned(), line.replace(' ', "\u{a0}")] {
            sandbox.explain(&line).status(3).prints(format!("caused by {id}")).prints(fix);
        }
    }
    sandbox.explain("this needs driver 470.57 or newer").ok().prints("log-unknown");
}

#[test]
fn where_nothing_else_fits_the_component_is_named_with_a_newer_one() {
    let run = with_toolkit("11.2.2").explain("nvcc fatal   : 'f16c': expected a number");
    run.prints("nvcc 11.2 is what failed")
        .prints("is newer, and worth a try")
        .prints("None is known to explain the log");

    let sandbox = machine();
    sandbox.library(&format!("{SITE}/nvidia/cudnn/lib/libcudnn.so.9"), "", "");
    sandbox.package("nvidia-cudnn-cu12", "9.1.0.70", &["nvidia/cudnn/lib/libcudnn.so.9"]);
    sandbox
        .explain("CUDNN_STATUS_EXECUTION_FAILED")
        .prints("libcudnn 9.1.0.70 is what failed")
        .prints("nvidia-cudnn-cu12>=9.");
}

#[test]
fn a_cause_that_the_log_disproves_is_dropped() {
    let sandbox = machine();
    sandbox.foreign_toolkit("sys/usr/local/cuda", "12.4.1");
    let failure = "CMake Error at CMakeLists.txt:9: CUDA kernels need the library foo";
    sandbox.explain(failure).prints("probably caused by toolkit-not-on-path");
    sandbox
        .explain(&format!("-- The CUDA compiler identification is NVIDIA 12.4.131\n{failure}"))
        .prints("is not explained");
}

#[test]
fn the_compiler_that_counts_is_the_one_that_nvccs_profile_puts_first() {
    let sandbox = with_toolkit("11.8.0");
    let gcc = |major: u32| format!("echo '#define __GNUC__ {major}'; echo '#define __GNUC_MINOR__ 3'");
    ["bin/gcc", "bin/g++"].iter().for_each(|name| drop(sandbox.script(name, &gcc(13))));
    let (real, own) = (sandbox.script("inner/nvcc", "exit 1"), sandbox.script("inner/gcc", &gcc(11)));
    sandbox.script("cuda/bin/nvcc", &format!("exec {} \"$@\"", real.display()));
    assert!(
        sandbox.finding("host-compiler-too-new", "error")["evidence"].as_str().unwrap().contains("trial compile fails")
    );
    sandbox.script("inner/nvcc", "exit 0");
    sandbox.finding("host-compiler-too-new", "note");

    sandbox.write("inner/nvcc.profile", "PATH += $(_HERE_):\n");
    sandbox.run("doctor --strict").ok().prints(&own).never("host-compiler-too-new");
    let log = "error: #error -- unsupported GNU version! gcc versions later than 11 are not supported!";
    sandbox.explain(log).status(3).prints("the build hands it gcc 13");
}

#[test]
fn a_build_that_refuses_the_toolkit_or_fails_inside_cmake() {
    let sandbox = with_toolkit("10.2.89");
    sandbox
        .explain("a.cu(6): error: identifier \"cudaMemPool_t\" is undefined")
        .prints("toolkit-too-old")
        .prints("fix: cudaup ");
    sandbox.write("work/Cargo.lock", "[[package]]\nname = \"cudarc\"\nversion = \"0.11.1\"\n");
    sandbox
        .explain("Unsupported cuda toolkit version: `10020`")
        .prints("does not accept CUDA 10.2")
        .prints("install 12.");

    sandbox.with_gpu("NVIDIA H100", "550.54.15", "9.0");
    let log = "CMake Error at /usr/share/cmake-3.28/Modules/CMakeCompilerIdDetection.cmake:127\nno test for CUDA";
    sandbox.explain(log).prints("cmake 3.28 is what failed").never("caused by architecture-unsupported");
}

#[test]
fn an_undefined_symbol_is_tied_to_the_finding_that_names_it() {
    let sandbox = machine();
    sandbox.torch("2.7.0", "12.8");
    let torch = format!("{SITE}/torch/lib/libtorch_cpu.so");
    sandbox.library(&torch, "int other;", "");
    sandbox.library(&format!("{SITE}/ext/ops.abi3.so"), "int f() { return _ZN5torch3jit5parseEv(); }", &torch);
    sandbox.package("ext", "1.0", &["ext/ops.abi3.so"]);
    sandbox.explain("ops.abi3.so: undefined symbol: _ZN5torch3jit5parseEv").prints("  caused by torch-extension-abi");
}

#[test]
fn a_variable_that_leads_to_a_link_to_nvcc() {
    let sandbox = with_toolkit("12.2.2");
    sandbox
        .sh("cd ../cuda; touch bin/nvcc.profile; mkdir -p targets/x/bin; ln -s ../../../bin/nvcc targets/x/bin/")
        .ok();
    let sandbox = sandbox.with("CUDA_PATH", sandbox.path("cuda/targets/x"));
    sandbox.is_healthy();
    sandbox
        .explain("fatal error: cuda_runtime.h: No such file or directory")
        .prints("caused by nvcc-symlink")
        .prints("export CUDA_PATH=");
}

#[test]
fn a_fix_suits_the_platform() {
    let (sandbox, log) = (with_toolkit("12.2.2"), "error: needs driver 550.54 or newer");
    sandbox.write("sys/.dockerenv", "");
    sandbox.explain(log).prints("update the host's driver");
    sandbox.write("sys/dev/dxg", "");
    sandbox.explain(log).prints("update Windows's driver");

    let jetson = with_toolkit("10.2.89");
    jetson.write("sys/etc/nv_tegra_release", "# R32 (release)");
    jetson
        .explain("libcudart.so.10.0: cannot open shared object file")
        .prints("build it here")
        .never("cudaup use 10.0");
}
