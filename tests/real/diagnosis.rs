use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::build_tools::in_venv;
use crate::stock::*;
use crate::support::*;
use crate::wheels::old_toolkit;

pub fn assert_healthy(sandbox: &Sandbox, environment: &Path) {
    in_venv(sandbox, environment).run("doctor --strict").ok().prints("(CUDA 12");
    in_venv(sandbox, environment).run("exec 12.4 -- cudaup doctor --strict").ok().prints("CUDA 12.4.1");
}

#[test]
#[ignore = "real wheels"]
fn healthy_environments_give_no_warning() {
    let sandbox = stocked("12.4 --profile minimal");
    assert_healthy(&sandbox, &torch());
    sandbox.run("exec 12.4 -- cudaup doctor --strict").ok();
    sandbox
        .first_on_path(sandbox.run("prefix 12.4").out.trim().to_owned() + "/bin")
        .without("CUDAUP_SHARED")
        .run("doctor --strict")
        .ok()
        .prints("CUDA 12.4.1");
    sandbox.sh("micromamba create -yq -p ../conda -c conda-forge python=3.11 cuda-version=12.4 cuda-nvcc-impl=12.4.131 cuda-nvrtc").ok();
    let conda = sandbox.with("CONDA_PREFIX", sandbox.path("conda")).first_on_path("conda/bin");
    conda.run("doctor --strict").ok().prints("CUDA 12.4 in");
    conda.run("exec 12.4 -- cudaup doctor --strict").ok();
}

#[test]
#[ignore = "real wheels"]
fn doctor_blames_the_entry_and_trace_agrees_with_the_real_loader() {
    let healthy = in_venv(&old_toolkit(), &torch());
    let lib64 = healthy.run("prefix 12.1").ok().out.trim().to_owned() + "/lib64";
    let broken = healthy.with("LD_LIBRARY_PATH", &lib64);
    broken
        .run("doctor")
        .status(3)
        .prints(format!("libnvJitLink.so.12 that is too old for it, from {lib64}"))
        .prints("unset LD_LIBRARY_PATH");
    broken
        .sh("{ python -c 'import torch' 2>&1 || :; } | cudaup doctor --log -")
        .status(3)
        .prints("caused by missing-symbol");

    let files = healthy.sh("cd $VIRTUAL_ENV/lib/*/site-packages; find $PWD/nvidia $PWD/torch/lib/libtorch_{cuda,global_deps}.so -type f -name '*.so*'").ok().out;
    let (mut compared, real_path) = (0, |path: &str| Path::new(path).canonicalize().unwrap());
    for (sandbox, file) in
        [&healthy, &broken].into_iter().flat_map(|sandbox| files.lines().map(move |file| (sandbox, file)))
    {
        // In the loader's own account, the last file tried for a name is the one that it took.
        let debug =
            sandbox.sh(&format!("LD_DEBUG=libs python -c 'import ctypes; ctypes.CDLL(\"{file}\")' 2>&1 || :")).out;
        let tried = debug
            .lines()
            .filter_map(|line| Some(line.split_once("trying file=")?.1))
            .filter(|path| Path::new(path).exists());
        let real: BTreeMap<&str, PathBuf> = tried
            .map(|path| (path.rsplit('/').next().unwrap(), real_path(path)))
            .filter(|(name, _)| cudaup::model::library::is_cuda_soname(name))
            .collect();
        let trace = sandbox.run(&format!("trace --json {file}")).ok().json();
        let found = trace["libraries"].as_array().unwrap()[1..]
            .iter()
            .filter_map(|library| Some((library["name"].as_str()?, real_path(library["path"].as_str()?))));
        assert_eq!(
            found.filter(|(name, _)| cudaup::model::library::is_cuda_soname(name)).collect::<BTreeMap<_, _>>(),
            real,
            "{file}"
        );
        compared += real.len();
    }
    assert!(compared > 50, "{compared}");
}

#[test]
#[ignore = "real wheels"]
fn environments_are_healthy_with_the_toolkit_that_is_chosen_for_them() {
    let store = online();
    for (name, environment) in [("torch", torch()), ("cupy", venv("cupy", "cupy-cuda12x==13.6.0"))] {
        let sandbox = in_venv(&store, &environment).at(name);
        sandbox.run("use --auto --driver 550.54 --gpu A100").ok();
        sandbox.run("exec -- cudaup doctor --strict --driver 550.54 --gpu A100").ok().prints("No fault found");
    }
}

#[test]
#[ignore = "real toolkits"]
fn the_gpus_of_a_package_are_read_from_its_device_code() {
    let sandbox = stocked("12.4 --profile minimal");
    let sandbox = sandbox.with("VIRTUAL_ENV", sandbox.venv("venv", &[]));
    let site = "venv/lib/python3.11/site-packages";
    sandbox.write(format!("{site}/kit-1.0.dist-info/RECORD"), "kit.so,,");
    sandbox.write("work/one.cu", "__global__ void one() {}");
    sandbox.write("work/two.cu", "__global__ void two() {}");
    let table =
        [("80", "sm", "sm_86", "sm_90"), ("80", "compute", "sm_90", "sm_75"), ("90a", "compute", "sm_90", "sm_100")];
    for (arch, code, runs, fails) in table {
        let flags = format!("-shared -Xcompiler -fPIC -gencode arch=compute_{arch},code={code}_{arch}");
        sandbox.run(&format!("exec 12.4 -- nvcc {flags} one.cu two.cu -o ../{site}/kit.so")).ok();
        sandbox.run(&format!("doctor --strict --gpu {runs}")).ok();
        sandbox.run(&format!("doctor --strict --gpu {fails}")).status(3).prints(format!("has code for sm_{arch}"));
    }
}

#[test]
#[ignore = "real toolkits"]
fn a_build_without_a_driver_gets_the_stub_and_a_missing_link_flag_is_named() {
    let sandbox = stocked("12.4 --profile minimal").project("work", "12.4");
    sandbox
        .write("work/main.c", "int cuInit(int); int main(int count, char **words) { return count > 1 && cuInit(0); }");
    let script = r#"eval "$(cudaup env)"
        { cc main.c 2>&1 || :; } | { cudaup doctor --log - || :; }
        cc main.c -L"$CUDA_HOME/lib64/stubs" -lcuda -o main
        ./main 2>log && exit 9
        eval "$({ cudaup doctor --log log || :; } | sed -n 's/^  fix: //p' | head -n 1)"
        ./main && cudaup doctor --strict"#;
    if !cudaup::host::driver::Driver::from_files(&cudaup::util::vars::Vars::of_process()).gpus.is_empty() {
        return cannot_run("it needs a machine without a driver");
    }
    sandbox.sh(script).ok().prints("error[not-linked]").prints("-lcuda after the objects").prints("note[stub-driver]");
}
