//! No cache serves what was built for another toolkit, torch or GPU, and each still serves its own.

use super::switching::with_marking_compilers;
use crate::support::*;

const COMPILE: &str = "ccache nvcc -arch=native -c a.cu -o a.o && cat a.o";

fn compiles(sandbox: &Sandbox) -> usize {
    sandbox.read("home/compiles").lines().count()
}

#[test]
fn ccache_hits_for_the_same_toolkit_and_gpu_only() {
    if !has(&["ccache"]) {
        return;
    }
    let sandbox = with_marking_compilers();
    sandbox.sh("echo 'int a;' > a.cu; touch -d yesterday a.cu; cudaup setup bash").ok();
    let compile = |script: &str| sandbox.sh(&format!(". ~/.profile; {script}; {COMPILE}")).ok();
    compile("cudaup default 12.4").prints_only("built-with-12040");
    compile("cudaup default 11.8").prints_only("built-with-11080");
    compile("cudaup default 12.4").prints_only("built-with-12040");
    assert_eq!(compiles(&sandbox), 2);
    sandbox.write("sys/proc/driver/nvidia/gpus/0/information", "Model: NVIDIA L4\n");
    compile("true");
    assert_eq!(compiles(&sandbox), 3);

    // With the shims alone, nothing is cached.
    for (series, object) in [("12.4", "built-with-12040"), ("11.8", "built-with-11080")] {
        sandbox.with_shims().sh(&format!("cudaup default {series}; {COMPILE}")).prints_only(object);
    }
}

const BACKEND: &str = r#"
import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    open(os.path.expanduser("~/compiles"), "a").write("\n")
    name, info = "kernels-1.0-py3-none-any.whl", "kernels-1.0.dist-info/"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("kernels.txt", os.path.basename(os.environ["CUDA_HOME"]) + " " + os.environ["CUDAARCHS"])
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: kernels\nVersion: 1.0\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "RECORD", "kernels.txt,,\n")
    return name
"#;

fn builds_again_for_each_target(sandbox: &Sandbox, install: &str) {
    sandbox.write("kernels-1.0/backend.py", BACKEND);
    let project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n\
        [project]\nname = 'kernels'\nversion = '1.0'\n";
    sandbox.write("kernels-1.0/pyproject.toml", project);
    sandbox.sh("mkdir ../packages; tar -C .. -czf ../packages/kernels-1.0.tar.gz kernels-1.0").ok();
    let built = |flags: &str| {
        let options = "-q --no-index --find-links ../packages --target out kernels";
        sandbox.sh(&format!("rm -rf out; cudaup run {flags} -- {install} {options}; cat out/kernels.txt"))
    };
    built("12.4 --gpu A100").prints_only("12.4.1 80");
    let once = compiles(sandbox);
    built("11.8 --gpu A100").prints_only("11.8.0 80");
    built("12.4 --gpu H100").prints_only("12.4.1 90");
    built("12.4 --gpu A100").prints_only("12.4.1 80");
    assert_eq!(compiles(sandbox), 3 * once);
    sandbox.sh(r#"mkdir -p "$(python3 -m site --user-site || :)/torch-2.5.1.dist-info""#).ok();
    built("12.4 --gpu A100").ok();
    assert_eq!(compiles(sandbox), 4 * once);
}

#[test]
fn pip_builds_again_for_another_toolkit_gpu_or_torch_and_shares_its_downloads() {
    if !has(&["pip"]) {
        return;
    }
    let sandbox = with_marking_compilers();
    sandbox.write("home/.config/pip/pip.conf", "[global]\ncache-dir = ~/elsewhere\n");
    sandbox.write("home/elsewhere/http/download", "kept");
    builds_again_for_each_target(&sandbox, "pip install");
    sandbox.sh(r#"cudaup run -- sh -c 'cat "$PIP_CACHE_DIR/http/download"'"#).prints_only("kept");
}

#[test]
fn uv_builds_again_for_another_toolkit_gpu_or_torch_and_shares_its_downloads() {
    let Some(sandbox) = with_marking_compilers().with_program("uv") else { return };
    builds_again_for_each_target(&sandbox, "uv pip install --python /usr/bin/python3 --offline");
    sandbox.sh("test -d ~/.cache/uv/archive-v*; ! test -e ~/.cache/uv/sdists-v*/index").ok();
}
