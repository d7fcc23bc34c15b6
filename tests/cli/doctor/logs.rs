use super::*;

fn explain(sandbox: &Sandbox, log: impl AsRef<[u8]>) -> Run {
    Run::of(sandbox.command(CUDAUP).args(["doctor", "--json", "--log", "-"]), log)
}

#[test]
fn an_error_is_checked_against_this_machine() {
    let sandbox = machine();
    let log = "ninja: building\r\n\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K No such file or \x1b[1mdirectory: ':/usr/local/cuda/bin/nvcc'\n";
    assert_eq!(explain(&sandbox, log).ok().json()["findings"][0]["id"], "log-unconfirmed");
    let report = explain(&sandbox.with("CUDA_HOME", ":/usr/local/cuda"), log).status(3).json();
    assert_eq!(
        report["log"],
        serde_json::json!([{"line": "error: No such file or directory: ':/usr/local/cuda/bin/nvcc'", "causes": ["cuda-home-invalid"]}])
    );
    explain(
        &sandbox,
        "./a.out: error while loading shared libraries: libcudart.so.11.0: cannot open shared object file",
    )
    .status(3)
    .prints("cudaup use 11 ");
}

#[test]
fn an_insufficient_driver_is_put_down_to_a_missing_gpu_only_where_there_is_none() {
    let sandbox = machine();
    sandbox.write("work/log", "CUDA driver version is insufficient for CUDA runtime version");
    sandbox.run("doctor --log log").ok().prints("caused by no-gpu");
    sandbox.run("doctor --log log --driver 550.54 --gpu A100").ok().prints("log-unconfirmed");
    explain(&sandbox, "The NVIDIA driver on your system is too old").ok().prints("log-unconfirmed");
}

#[test]
fn an_unknown_error_is_called_unknown() {
    let sandbox = machine();
    for log in ["", "Segmentation fault", "ImportError: libGL.so.1: cannot open shared object file"] {
        assert_eq!(explain(&sandbox, log).ok().json()["findings"][0]["id"], "log-unknown");
    }
    sandbox.refuses("doctor --log absent.log", "absent.log");
}

#[test]
fn every_known_message_is_found_amid_binary_noise_and_across_block_ends() {
    let (mut log, mut count) = (Vec::new(), 0);
    for error in cudaup::diagnose::log::known::KnownError::all() {
        let message = error.wordings().chain(error.statuses().flat_map(|status| status.texts())).next().unwrap();
        log.extend(archives::noise(count, (1 << 20) - 25));
        log.extend(format!("\nlibcudart.so.12: {message}\n").bytes());
        count += 1;
    }
    let matches = cudaup::diagnose::log::scan(&log[..]).unwrap().matches;
    let known = matches.iter().filter(|found| matches!(found.symptom, cudaup::diagnose::log::Symptom::Known(_)));
    assert_eq!(known.count() as u64, count);
}

#[test]
fn a_log_that_is_not_explained_never_ends_in_no_fault_found() {
    for log in ["error: something that nobody has seen", "CUDA error: an illegal memory access was encountered"] {
        machine().explain(log).ok().prints("is not explained").never("No fault found");
    }
}

#[test]
fn an_error_is_known_by_its_number_its_names_and_its_text() {
    let sandbox = machine();
    for log in [
        "CUDA error 802",
        "cuInit failed with code: 802",
        "cudaErrorSystemNotReady",
        "CUDA_ERROR_SYSTEM_NOT_READY",
        "system not yet initialized (CUDA)",
    ] {
        sandbox.explain(log).prints("Fabric Manager");
    }
    sandbox.explain("CUDA error: 700").prints("cudaErrorIllegalAddress");
    sandbox.explain("NVML_ERROR_LIB_RM_VERSION_MISMATCH").prints("upgraded on disk");
    for log in ["malloc: out of memory", "make: *** Error 2", "CUDA error 8020", "cudaErrorSystemNotReadyYet"] {
        sandbox.explain(log).prints("log-unknown");
    }
}

#[test]
fn the_versions_that_a_log_states_choose_the_toolkit() {
    let sandbox = machine();
    ["11.8.0", "12.1.1", "12.8.1"].iter().for_each(|version| drop(sandbox.publish_redist(version)));
    sandbox.run("use 12.1").ok();
    for (log, fix) in [
        (
            "The detected CUDA version (12.1) mismatches the version that was used to compile\nPyTorch (11.8).",
            "cudaup use 11.8",
        ),
        ("RuntimeError: this is only supported on CUDA 12.3 and above.", "cudaup use 12."),
        ("Could NOT find CUDA: Found unsuitable version \"12.1\", but required is at least \"12.4\"", "cudaup use 12."),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "cudaup use 12."),
        ("Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.3.0.", "cudaup library add cudnn@9.3"),
    ] {
        sandbox.explain(log).status(3).prints(format!("fix: {fix}"));
    }
    sandbox.explain("note: this requires CUDA 11.8 or newer").ok().prints("log-unknown");
}

#[test]
fn the_manual_has_every_finding() {
    use cudaup::diagnose::log::known::KnownError;
    use strum::VariantArray;
    let manual = include_str!("../../../docs/troubleshooting.md");
    let ids = cudaup::diagnose::Id::VARIANTS.iter().map(|id| format!("`{id}`"));
    assert_eq!(ids.filter(|id| !manual.contains(id)).collect::<Vec<_>>(), [""; 0]);
    assert!(KnownError::all().all(|error| error.wordings().count() + error.statuses().count() > 0));
}

#[test]
fn only_an_error_about_cudas_own_names_is_put_down_to_the_release() {
    let sandbox = machine();
    let sandbox = sandbox.first_on_path(sandbox.foreign_toolkit("cuda", "12.4.1").join("bin"));
    sandbox
        .explain("old.cu(7): error: identifier \"cudaBindTexture\" is undefined")
        .prints("error[source-for-another-cuda]")
        .prints("ended with 11.8");
    sandbox.explain("new.cu(7): error: identifier \"typo\" is undefined").prints("log-unknown");
}

#[test]
fn a_build_that_has_no_toolkit_or_names_one_by_a_fixed_path() {
    let sandbox = machine();
    sandbox
        .explain("CUDA_HOME does not exist, unable to compile CUDA op(s)")
        .status(3)
        .prints("caused by toolkit-missing");
    let sandbox = sandbox.first_on_path(sandbox.foreign_toolkit("cuda", "12.4.1").join("bin"));
    sandbox.explain("make: /opt/theirs/bin/nvcc: No such file or directory").prints("by the path /opt/theirs/bin/nvcc");
    sandbox
        .explain("nvcc fatal : Value 'sm_35' is not defined for option 'gpu-architecture'")
        .prints("caused by architecture-unsupported");
}

#[test]
fn the_library_that_a_log_names_counts_and_not_another_that_is_missing_too() {
    let sandbox = machine();
    sandbox.module("nvidia/cudnn/lib/libcudnn.so.9", &[]);
    let files = ["ort/libproviders_cuda.so", "ort/libproviders_tensorrt.so"];
    sandbox.module(files[0], &["libcudnn.so.9"]);
    sandbox.module(files[1], &["libnvinfer.so.10"]);
    sandbox.package("ort", "1.22", &files);
    let log = "Failed to load library libonnxruntime_providers_cuda.so with error: libcudnn.so.9: cannot open shared object file";
    assert!(
        explain(&sandbox, log).json()["findings"][0]["message"]
            .as_str()
            .unwrap()
            .starts_with("libcudnn.so.9 is in a wheel")
    );
}
