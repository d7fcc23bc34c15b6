use super::libraries::publish_loadable;
use super::*;

#[test]
fn tensorflow_without_its_libraries_or_libdevice_or_with_an_old_cudnn() {
    let sandbox = machine();
    publish_loadable(
        &sandbox,
        &["libcudart.so.12", "libcublas.so.12", "libcufft.so.11", "libcusolver.so.11", "libcusparse.so.12"],
    );
    let info = sandbox.package("tensorflow", "2.18.0", &[]);
    sandbox.write(format!("{info}/METADATA"), "Requires-Dist: nvidia-cudnn-cu12 (==9.3.0.75) ; extra == 'and-cuda'\n");
    sandbox.write(
        format!("{SITE}/tensorflow/python/platform/build_info.py"),
        "build_info = OrderedDict([('cuda_version', '12.5.1'), ('cudnn_version', '9')])",
    );
    sandbox.is_cured("library-missing", "warning");
    sandbox.is_cured("libdevice-missing", "warning");
    sandbox.library("old/libcudnn.so.9.1.0", "", "");
    sandbox.sh("ln -s libcudnn.so.9.1.0 ../old/libcudnn.so.9").ok();
    sandbox.with("LD_LIBRARY_PATH", sandbox.path("old")).is_cured("cudnn-too-old", "error");
}

#[test]
fn wheels_of_two_majors_in_one_folder() {
    let sandbox = machine();
    sandbox.torch("2.9.0", "12.8");
    sandbox.library(&format!("{SITE}/nvidia/nccl/lib/libnccl.so.2"), "", "");
    ["nvidia-nccl-cu12", "nvidia-nccl-cu13"]
        .iter()
        .for_each(|name| drop(sandbox.package(name, "2.27.5", &["nvidia/nccl/lib/libnccl.so.2"])));
    sandbox.stand_in("pip", "install --no-deps nvidia-nccl-cu12==2.27.5", "rm -r $SITE/nvidia_nccl_cu13*");
    sandbox.is_cured("wheels-overlap", "error");
}

#[test]
fn a_toolkit_of_another_major_than_torchs() {
    for (id, severity) in [("torch-toolkit-mismatch", "warning"), ("deepspeed-toolkit-mismatch", "error")] {
        let sandbox = machine();
        sandbox.publish_redist("11.8.0");
        sandbox.torch("2.4.0", "11.8");
        if severity == "error" {
            sandbox.package("deepspeed", "0.15.0", &[]);
        }
        sandbox.with("CUDA_HOME", sandbox.foreign_toolkit("cuda", "12.0.0")).is_cured(id, severity);
    }
}

#[test]
fn an_extension_for_another_torch() {
    let sandbox = machine();
    sandbox.torch("2.4.0", "12.1");
    let (c10, module) = (format!("{SITE}/torch/lib/libc10.so"), "flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so");
    sandbox.library(&c10, "void _ZN3c105ErrorNew() {}", "");
    sandbox.library("rebuilt.so", "void _ZN3c105ErrorNew(); void f() { _ZN3c105ErrorNew(); }", &c10);
    sandbox.library(&format!("{SITE}/{module}"), "void _ZN3c105ErrorOld(); void f() { _ZN3c105ErrorOld(); }", &c10);
    sandbox.package("flash-attn", "2.7.0", &[module]);
    sandbox.stand_in("pip", "--no-build-isolation flash-attn", &format!("cp rebuilt.so $SITE/{module}"));
    sandbox.is_cured("torch-extension-abi", "error");
}

#[test]
fn bitsandbytes_without_a_library_for_this_cuda() {
    let sandbox = machine();
    sandbox.torch("2.12.0", "13.2");
    sandbox.package("bitsandbytes", "0.45.0", &[]);
    sandbox.stand_in(
        "pip",
        "--upgrade bitsandbytes",
        "mkdir $SITE/bitsandbytes && touch $SITE/bitsandbytes/libbitsandbytes_cuda132.so",
    );
    sandbox.is_cured("bitsandbytes-binary-missing", "warning");
    sandbox.with("BNB_CUDA_VERSION", "118").is_cured("bitsandbytes-binary-missing", "warning");
}

#[test]
fn a_wheel_without_code_for_the_gpu() {
    let sandbox = machine();
    sandbox.torch("2.9.0", "12.8");
    sandbox.script("bin/nvidia-smi", "echo 'GeForce GTX 1080, 575.57.08, 6.1'");
    sandbox.stand_in("pip", "whl/cu126", "echo \"cuda = '12.6'\" > $SITE/torch/version.py");
    sandbox.is_cured("framework-lacks-gpu", "error");
    sandbox.run("doctor --gpu sm_120").status(3).prints("no code for sm_120");
}

#[test]
fn tritons_ptxas_predates_the_gpu() {
    let sandbox = machine();
    sandbox.publish_components(
        "12.9.1",
        vec![(
            "cuda_nvcc",
            vec![fixtures::nvcc("12.9.1"), archives::program("bin/ptxas", "echo release 12.9, V12.9.86")],
        )],
    );
    sandbox.package("triton", "3.5.0", &[]);
    sandbox.script(
        format!("{SITE}/triton/backends/nvidia/bin/ptxas"),
        "echo Cuda compilation tools, release 12.8, V12.8.93",
    );
    sandbox.script("bin/nvidia-smi", "echo 'GB10, 580.95.05, 12.1'");
    sandbox.is_cured("triton-ptxas-too-old", "error");
}
