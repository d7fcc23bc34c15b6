//! What the installed PyTorch accepts is read from its own files.

use super::*;
use crate::doctor::SITE;

#[test]
fn torch_gets_only_architectures_that_it_knows() {
    let sandbox = with_installers().project("work", "11.8");
    sandbox.torch("1.13.1", "11.7");
    let builder = "supported_arches = ['3.5', '7.5',\n    '8.0', '8.6']\nother = ['9.0']\n";
    sandbox.write(format!("{SITE}/torch/utils/cpp_extension.py"), builder);
    let lists = |gpu: &str| sandbox.run(&format!("run --gpu {gpu} -- printenv TORCH_CUDA_ARCH_LIST CUDAARCHS"));
    lists("L4").prints_only("8.6+PTX\n89");
    lists("T4").prints_only("7.5\n75");
}

#[test]
fn a_gcc_that_lacks_torchs_standard_is_replaced_if_conda_set_it_and_named_if_the_user_did() {
    let sandbox = with_installers().project("work", "13.0").without("CUDAUP_HOST_COMPILER");
    sandbox.torch("2.12.0", "13.0");
    sandbox.write(format!("{SITE}/torch/utils/cpp_extension.py"), "cflags = ['-fPIC', '-std=c++20']\n");
    let gcc_8 = "case $* in *-dM*) echo '#define __GNUC__ 8'; echo '#define __GNUC_MINOR__ 5';; *) echo 8.5.0;; esac";
    let (condas, users) = (sandbox.script("bin/x86_64-conda-linux-gnu-c++", gcc_8), sandbox.script("own/g++", gcc_8));

    sandbox.with("CXX", condas).run("run -- printenv CXX").ok().says("conda's gcc 8").never("-conda-");
    sandbox.with("CXX", &users).run("run -- printenv CXX").says("names gcc 8").prints_only(users);
}

#[test]
fn a_torch_that_is_recorded_in_an_egg_info_counts() {
    let sandbox = with_installers();
    sandbox.write(format!("{SITE}/torch-1.12.1-py3.7.egg-info/PKG-INFO"), "Name: torch\nVersion: 1.12.1\n");
    sandbox.write(format!("{SITE}/torch/version.py"), "cuda = '11.6'\n");
    sandbox.run("suggest").ok().prints("CUDA 11.6");
}

#[test]
fn a_gpu_that_one_build_of_torch_lacks_gets_another_build() {
    let suggest = |gpu: &str| {
        machine().with("CUDAUP_OFFLINE", "true").run(&format!("suggest torch==2.11.0 --driver 570.124.06 --gpu {gpu}"))
    };
    suggest("V100").ok().prints("CUDA 12.6");
    suggest("A100").ok().prints("CUDA 12.8");
}

#[test]
fn clangd_is_told_of_borrowed_headers() {
    let sandbox = with_installers();
    sandbox.torch("2.5.1", "12.4");
    let files = [("nvidia/cublas/include/cublas_v2.h", ""), ("nvidia/cublas/lib/libcublas.so.12", "")];
    sandbox.install_wheel("venv", "nvidia_cublas_cu12-12.4.5.8", &files);
    sandbox.run("use 12.4 --profile minimal").ok();
    let headers = r#"cudaup export clangd | grep -o '/[^" ]*' | while read -r folder; do ls "$folder" || :; done"#;
    sandbox.sh(headers).ok().prints("cublas_v2.h");
}

#[test]
fn an_extension_for_an_early_torch_gets_its_macro_and_its_headers() {
    let sandbox = with_installers().project("work", "12.4");
    sandbox.torch("2.5.1", "12.4");
    sandbox.write("work/setup.py", "from torch.utils import cpp_extension\nflags = ['-Isrc/include']\n");
    sandbox.write("work/src/include/own.h", "#define TORCH_CHECK(x) (x)\n");
    sandbox.write("work/src/a.cpp", "#include <own.h> // cuda\nint a = AT_CHECK(1);\n");
    // As ninja starts it.
    sandbox.script(
        "work/build.sh",
        "top=$PWD; mkdir -p temp/src; cd temp; ${CXX:-g++} -Itorch/include -Isrc/include -c -c $top/src/a.cpp",
    );
    sandbox.run("run -- ./build.sh").ok().says("Defining AT_CHECK").says("whole path of src/include");
    sandbox.run("run --as-written -- ./build.sh").fails();

    sandbox.write(format!("{SITE}/torch/include/c10/util/Exception.h"), "#define AT_CHECK(cond, ...)\n");
    sandbox.run("run -- ./build.sh").fails().never("Defining AT_CHECK");
}

#[test]
fn the_pip_that_setup_py_develop_starts_gets_the_installed_torch() {
    let sandbox = with_installers().project("work", "12.4");
    sandbox.torch("2.5.1", "12.4");
    sandbox.write("work/setup.py", "from torch.utils import cpp_extension\n");
    sandbox.script("bin/snake", "echo \"<$PIP_NO_BUILD_ISOLATION>\"");
    sandbox.run("run -- snake setup.py build develop").ok().prints_only("<0>");
    sandbox.run("run -- snake setup.py build").ok().prints_only("<>");
    sandbox.with("PIP_NO_BUILD_ISOLATION", "1").run("run -- snake setup.py develop").ok().prints_only("<1>");
}

#[test]
fn a_header_that_torch_has_removed_is_explained() {
    let sandbox = with_installers();
    let log = "ROIAlign_cuda.cu:5:10: fatal error: THC/THC.h: No such file or directory";
    sandbox.torch("2.5.1", "12.4");
    sandbox.explain(log).prints("source-for-another-torch").prints("ended with torch 1.10");
}
