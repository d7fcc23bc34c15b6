//! The toolkit follows the Python environment.

use base64::Engine;
use cudaup::util::digest::sha256;

use super::*;
use crate::doctor::SITE;

const HOOKED_NVCC: &str = r#"eval "$(cudaup hook bash)"; nvcc"#;

#[test]
fn the_environments_framework_outranks_the_default_and_not_a_pin() {
    let sandbox = with_installers();
    sandbox.sh("cudaup install 12.4 --profile minimal; cudaup default 12.4").ok();
    sandbox.torch("2.9.0+cu130", "13.0");
    sandbox.with_shims().sh("nvcc").fails().says("cudaup install 13.0");

    sandbox.run("install 13.0 --profile minimal").ok();
    sandbox.sh(HOOKED_NVCC).ok().prints("nvcc 13.0.2");
    sandbox.with_shims().sh("nvcc").ok().prints("nvcc 13.0.2");
    sandbox.without("VIRTUAL_ENV").sh(HOOKED_NVCC).ok().prints("nvcc 12.4.1");
    sandbox.project("pinned", "12.4").sh(HOOKED_NVCC).ok().prints("nvcc 12.4.1");
}

#[test]
fn a_python_without_any_hook_finds_its_environments_toolkit() {
    if !has(&["python3"]) {
        return;
    }
    let sandbox = with_installers();
    let sandbox =
        sandbox.with("CUDAUP_HOME", sandbox.path("it's a \\ störe")).with("VIRTUAL_ENV", sandbox.path("real"));
    sandbox.sh("python3 -m venv --without-pip ../real; cudaup use --env 12.4 --profile minimal; ls -A").prints_only("");
    let python = |variables: &str| {
        let code = r#"import os, shutil; print(os.environ.get("CUDA_HOME"), shutil.which("nvcc"))"#;
        let run = sandbox.sh(&format!("env -i PATH=/none {variables} ../real/bin/python -c '{code}'"));
        assert_eq!(run.err, "");
        run
    };
    let toolkit = sandbox.toolkit("12.4.1").display().to_string();
    python("").prints_only(format!("{toolkit} {toolkit}/bin/nvcc"));
    python("CUDA_HOME=/mine").prints_only("/mine None");
    sandbox.sh(HOOKED_NVCC).ok().prints("nvcc 12.4.1");
    sandbox
        .without("VIRTUAL_ENV")
        .sh("cudaup default --unset; ln -s ../real .venv; cudaup exec -- nvcc")
        .ok()
        .prints("nvcc 12.4.1");

    sandbox.sh(r#"rm -r "$CUDAUP_HOME""#).ok();
    python("").prints_only("None None");
    sandbox.sh("cudaup use --env --unset; find ../real -name '*.pth'").prints_only("");
}

#[test]
fn a_package_that_compiles_when_it_runs_is_offered_a_toolkit() {
    let sandbox = with_installers();
    sandbox.torch("2.5.1", "12.4");
    let files = [("fast/kernels/a.cu", ""), ("fast/jit.py", "nvcc = shutil.which('nvcc')\n")];
    sandbox.install_wheel("venv", "fast-1.0", &files);
    sandbox.run("suggest").ok().prints("For fast").prints("cudaup use --env");
    sandbox.is_cured("runtime-compiler-missing", "note");
}

#[test]
fn wheels_that_the_environment_has_are_not_downloaded_again_unless_they_were_changed() {
    let sandbox = machine();
    sandbox.publish_wheels("13.0.2", "13.0.88");
    let server = crate::pypi::indexes::serve_pages(&sandbox, |page| page);
    let sandbox = sandbox.with("PIP_INDEX_URL", &server.url).with("CUDAUP_SOURCE", "pypi");
    for wheel in ["nvidia_cuda_nvcc", "nvidia_nvvm"] {
        let archive = sandbox.path("index/files").join(wheels::wheel_name(wheel, "13.0.88", &wheels::host_tag()));
        let mut zip = zip::ZipArchive::new(std::fs::File::open(archive).unwrap()).unwrap();
        zip.extract(sandbox.path(SITE)).unwrap();
        let line = |name: &str| {
            let digest = hex::decode(sha256(sandbox.read(format!("{SITE}/{name}")))).unwrap();
            format!("{name},sha256={},1\n", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(digest))
        };
        sandbox.write(
            format!("{SITE}/{wheel}-13.0.88.dist-info/RECORD"),
            zip.file_names().map(|name| line(&name.unwrap())).collect::<String>(),
        );
    }
    sandbox.write(format!("{SITE}/nvidia/cu13/lib/libnvvm.so.4"), "changed");

    sandbox.run("use --env").ok();
    let requests = format!("{:?}", Vec::from_iter(server.requests().iter().filter(|request| request.sent > 1)));
    assert!(!requests.contains("nvidia_cuda_nvcc-"), "{requests}");
    assert!(requests.contains("nvidia_nvvm-") && requests.contains("nvidia_cuda_runtime-"), "{requests}");
    sandbox
        .sh(r#"cudaup exec -- sh -c 'nvcc; cat "$CUDA_HOME"/nvvm/lib64/libnvvm.so.4'"#)
        .ok()
        .prints("nvcc 13.0.2")
        .never("changed");
    sandbox.without("VIRTUAL_ENV").with_shims().sh("nvcc").fails();
}
