//! CUDA that comes from conda, Julia, a wheel's own bundle, the distribution or the driver.

use super::*;

const SYSTEM: &str = "sys/usr/lib";

/// A library whose real file has the whole version, behind its soname.
fn versioned(sandbox: &Sandbox, soname: &str, version: &str, link: &str) {
    let (file, real) =
        (sandbox.library(soname, "", link), format!("{}.so.{version}", cudaup::model::library::stem(soname)));
    std::fs::rename(&file, sandbox.path(&real)).unwrap();
    std::os::unix::fs::symlink(sandbox.path(real).file_name().unwrap(), file).unwrap();
}

fn with_module(version: &str) -> Sandbox {
    let sandbox = machine();
    sandbox.write("sys/sys/module/nvidia/version", version);
    versioned(&sandbox, &format!("{SYSTEM}/libcuda.so.1"), version, "");
    sandbox
}

#[test]
fn condas_nvrtc_ahead_of_the_driver_is_a_note_until_ptx_is_refused() {
    let sandbox = with_module("510.47.03").without("VIRTUAL_ENV");
    sandbox.write("conda/conda-meta/cudatoolkit-11.7.1-0.json", "{}");
    versioned(&sandbox, "conda/lib/libnvrtc.so.11.2", "11.7.99", "");
    sandbox.library("conda/lib/libnvrtc-builtins.so.11.7", "", "");
    let sandbox = sandbox.with("CONDA_PREFIX", sandbox.path("conda"));
    sandbox.is_healthy();
    assert_eq!(sandbox.run("doctor --json").json()["stack"]["libraries"][0]["supplier"], "conda");
    let run = sandbox.explain("CUDA_ERROR_UNSUPPORTED_PTX_VERSION (222)").status(3);
    run.prints("CUDA 11.7 from the conda environment").prints("cudatoolkit=11.6");
}

#[test]
fn the_library_path_displaces_julias_artifact() {
    let sandbox = machine().without("VIRTUAL_ENV");
    let artifact = "home/.julia/artifacts/0123/lib";
    sandbox.library(&format!("{artifact}/libcublasLt.so.11"), "", "");
    let link = format!("{artifact}/libcublasLt.so.11 -Wl,--enable-new-dtags,-rpath,$ORIGIN");
    sandbox.library(&format!("{artifact}/libcublas.so.11"), "", &link);
    sandbox.library("other/libcublasLt.so.11", "", "");
    let with_path = sandbox.with("LD_LIBRARY_PATH", sandbox.path("other"));
    with_path.is_healthy();

    sandbox.write("work/Project.toml", "[deps]");
    sandbox.is_healthy();
    with_path
        .explain("ERROR: DivideError\nStacktrace:\n @ CUDA.CUBLAS")
        .prints("the libcublasLt.so.11 of Julia's artifacts");
    with_path.is_cured("library-displaced", "warning");
}

#[test]
fn a_bundled_cudnn_whose_parts_are_absent_or_off_the_path() {
    let sandbox = machine();
    let front = "fast.libs/libcudnn-463fd6d5.so.8.9.7";
    sandbox.library(&format!("{SITE}/{front}"), "", "");
    sandbox.package("fast", "4.3.1", &[front]);
    sandbox.run("doctor").prints("warning[library-missing]").prints("library add cudnn@8");
    sandbox.library(&format!("{SITE}/nvidia/cudnn/lib/libcudnn_ops_infer.so.8"), "", "");
    sandbox.is_cured("cudnn-not-on-path", "warning");
}

#[test]
fn a_missing_library_of_the_driver_is_named_with_its_package_or_capability() {
    let (sandbox, log) = (with_module("550.54.15"), "[h264_nvenc] Cannot load libnvidia-encode.so.1");
    for (distribution, package) in [("ubuntu", "libnvidia-encode-550"), ("debian", "libnvidia-encode1")] {
        sandbox.write("sys/etc/os-release", format!("ID={distribution}\n"));
        sandbox.explain(log).status(3).prints(format!("fix: sudo apt install {package}\n"));
    }
    sandbox.explain("CUDA error 221").prints("libnvidia-ptxjitcompiler1");
    sandbox.write("sys/.dockerenv", "");
    sandbox
        .explain("Cannot load libnvcuvid.so.1")
        .prints("NVIDIA_DRIVER_CAPABILITIES=compute,utility,video")
        .never("apt");
}

#[test]
fn a_driver_library_without_its_link_or_inside_a_wheel() {
    let sandbox = with_module("550.54.15");
    sandbox.library(&format!("{SYSTEM}/libnvcuvid.so.550.54.15"), "", "");
    sandbox.explain("Cannot load libnvcuvid.so.1").prints("ldconfig  # libnvcuvid.so.550.54.15 is there");

    let copy = "kit.libs/libcuda-1a2b3c4d.so.550.54.15";
    sandbox.library(&format!("{SITE}/{copy}"), "", "");
    sandbox.package("kit", "1.0", &[copy]);
    sandbox.explain("CUDA error: initialization error").prints("kit bundles a copy of the driver's libcuda");
}

#[test]
fn another_drivers_library_counts_under_any_name() {
    let sandbox = with_module("550.54.15");
    sandbox.is_healthy();
    versioned(&sandbox, "old/libcuda.so", "535.104.05", "");
    sandbox.with("LD_LIBRARY_PATH", sandbox.path("old")).is_cured("driver-mismatch", "warning");

    let wsl = machine();
    wsl.write("sys/dev/dxg", "");
    wsl.library("sys/usr/lib/wsl/lib/libcuda.so.1", "", "");
    versioned(&wsl, &format!("{SYSTEM}/libcuda.so"), "510.108.03", "");
    let run = wsl.with("LD_LIBRARY_PATH", wsl.path("sys/usr/lib/wsl/lib")).explain("CUDA_ERROR_NO_DEVICE");
    run.prints("caused by wsl-linux-driver").prints("libnvidia-compute-510");
}

#[test]
fn a_forward_compatibility_package_says_what_it_lacks() {
    let sandbox = with_module("550.54.15");
    let source = r#"char *loads = "libnvidia-tileiras.so.590.48.01";
        __asm__(".section .note.cuda.fwd_compatibility, \"a\"; .ascii \"{\\\"Driver\\\": [550]}\"; .previous");"#;
    sandbox.library("compat/libcuda.so.590.48.01", source, "");
    sandbox.sh("ln -s libcuda.so.590.48.01 ../compat/libcuda.so.1").ok();
    let sandbox = sandbox.with("LD_LIBRARY_PATH", sandbox.path("compat"));
    sandbox.explain("PTX JIT compiler library not found").status(3).prints("lacks libnvidia-tileiras.so.590.48.01");
    sandbox.write("compat/libnvidia-tileiras.so.590.48.01", "");
    sandbox.run("doctor").never("compat-incomplete");
}

#[test]
fn a_library_that_nothing_loads_is_a_note_and_its_fix_respects_a_pin() {
    let sandbox = machine();
    let nccl = format!("{SITE}/nvidia/nccl/lib/libnccl.so.2");
    sandbox.library(&nccl, "", "");
    sandbox.package("nvidia-nccl-cu12", "2.21.5", &["nvidia/nccl/lib/libnccl.so.2"]);
    sandbox.library(&format!("{SITE}/kit/libextra.so"), "int f() { return ncclNewer(); }", &nccl);
    sandbox.library(&format!("{SITE}/kit/core.abi3.so"), "", "");
    sandbox.package("kit", "1.0", &["kit/libextra.so", "kit/core.abi3.so"]);
    let pin = |release: &str| {
        let info = sandbox.package("trainer", "1.0", &[]);
        sandbox.write(format!("{info}/METADATA"), format!("Requires-Dist: nvidia-nccl-cu12=={release}\n"));
        sandbox.finding("missing-symbol", "note")["fix"].as_str().unwrap().to_owned()
    };
    assert!(pin("2.21.5").starts_with("pip install --upgrade trainer nvidia-nccl-cu12"));
    assert!(pin("2.27.3").contains("nvidia-nccl-cu12==2.27.3"));
    sandbox.explain("libextra.so: undefined symbol: ncclNewer").status(3);
}
