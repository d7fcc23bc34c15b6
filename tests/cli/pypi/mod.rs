//! Toolkits from NVIDIA's wheels.

pub mod indexes;
mod libraries;

use crate::support::archives::*;
use crate::support::server::*;
use crate::support::wheels::*;
use crate::support::*;

const INSTALL: &str = "install 13.0 --source pypi --profile minimal";

fn with_wheels() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.publish_wheels("13.0.3.0", "13.0.88");
    sandbox
}

fn nvcc_wheel(version: &str) -> String {
    wheel_name("nvidia-cuda-nvcc", version, &host_tag())
}

#[test]
fn wheels_make_the_standard_prefix() {
    let sandbox = with_wheels();
    sandbox.run(INSTALL).ok().says("CUDA 13.0.3 (minimal) from pypi").says("3 archives").never("warning");
    let inside = sandbox.at(sandbox.toolkit("13.0.3"));
    inside
        .sh("bin/nvcc; nvvm/bin/cicc; cat EULA.txt nvvm/lib64/libnvvm.so")
        .ok()
        .prints("nvcc 13.0.3")
        .prints("EULAnvvm");
    inside
        .sh("readlink lib64/libcudart.so; stat -c %a bin/nvcc include/cuda.h")
        .prints_only("libcudart.so.13\n755\n644");
    inside.sh("cat bin/nvcc.profile pkgconfig/cudart.pc").prints("$(_TARGET_DIR_)/include").prints("-lcudart");
    inside.sh("find . -name '*dist-info*' -o -name 'libcublas*'").prints_only("");

    sandbox.run("component add cublas").ok().says("from pypi");
    inside.sh("cat lib64/libcublas.so").prints_only("13.0.88");
    sandbox.sh("cudaup component remove cublas; cudaup verify").ok();
    inside.sh("find . -name 'libcublas*'").prints_only("");
}

#[test]
fn a_driver_program_links_and_its_stub_says_that_it_is_one() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = with_wheels();
    sandbox.run(INSTALL).ok();
    sandbox.write("work/a.c", "#include <cuda.h>\nint main() { return cuInit(0) + cuMemAlloc() + cuMemcpy(); }");
    let build = "root=$(cudaup prefix 13.0); cc a.c -I$root/include -L$root/lib64/stubs -lcuda";
    sandbox.sh(&format!("{build}; ln -s $root/lib64/stubs/libcuda.so libcuda.so.1")).ok().never("warning");
    sandbox.sh("LD_LIBRARY_PATH=. ./a.out").status(3 * 34);
}

#[test]
fn it_is_the_last_source_unless_it_has_a_mirror() {
    let sandbox = with_wheels();
    sandbox.run("install 13.0 --dry-run").ok().says("Skipping conda-forge").says("from pypi");
    sandbox.publish_redist("13.0.3");
    sandbox.run("install 13.0 --dry-run").ok().says("from redist");
    sandbox.with("CUDAUP_PYPI_MIRROR", sandbox.path("index")).run("install 13.0 --dry-run").ok().says("from pypi");
    sandbox.run("list --available").ok().prints("redist, pypi");
}

#[test]
fn a_release_that_is_not_whole_is_passed_over_unless_it_was_named() {
    let sandbox = with_wheels();
    sandbox.publish_wheels("13.0.4", "13.0.99");
    sandbox.publish_wheels("13.0.5", "13.0.120");
    sandbox.publish_wheels("13.0.6rc1", "13.0.130");
    sandbox.yank("nvidia-cuda-nvcc", "13.0.120");
    sandbox.sh("sed -i /13.0.99/d ../index/nvidia-cublas/index.html").ok();

    sandbox.refuses("install 13.0.5 --source pypi", "nvidia-cuda-nvcc 13.0.120 is yanked");
    sandbox.refuses("install 13.0.4 --source pypi", "nvidia-cublas 13.0.99 is missing");
    sandbox.run("install 13.0 --source pypi --dry-run").ok().says("Taking CUDA 13.0.3, because 13.0.4 is not whole");
    sandbox.run(&format!("{INSTALL} --dry-run")).ok().says("Taking CUDA 13.0.4, because 13.0.5 is not whole");

    sandbox.publish_wheel("nvidia-cuda-nvcc", "13.0.120.post1", &below("nvidia/cu13", vec![fixtures::nvcc("mended")]));
    sandbox.sh(&format!("cudaup {INSTALL}; cudaup exec 13.0.5 -- nvcc")).ok().prints("nvcc mended");
}

#[test]
fn cuda_12_is_refused_for_its_lack_of_nvcc_without_a_request() {
    let sandbox = Sandbox::new();
    let server = Server::plain(&sandbox.path("index"));
    sandbox.with("CUDAUP_PYPI_MIRROR", &server.url).refuses("install 12.4 --source pypi", "no nvcc for CUDA 12.4");
    assert!(server.requests().is_empty());
}

#[test]
fn a_bad_wheel_or_page_is_refused_and_nothing_is_left() {
    let sandbox = with_wheels();
    sandbox.publish_redist("13.0.3");
    let sandbox = sandbox.with("CUDAUP_PYPI_MIRROR", sandbox.path("index"));
    sandbox
        .write(format!("index/files/{}", nvcc_wheel("13.0.88")), zip(&[file("nvidia/cu13/bin/nvcc", noise(1, 9000))]));
    sandbox.refuses("install 13.0", "wrong checksum").never("from redist");

    for name in ["nvidia/cu13/../../../../escaped", "/tmp/escaped"] {
        sandbox.publish_wheel("nvidia-cuda-nvcc", "13.0.88", &[file(name, "x")]);
        sandbox.refuses("install 13.0", "would land outside");
    }
    sandbox.write(format!("index/files/{}", wheel_name("cuda-toolkit", "13.0.3.0", "any")), zip(&[]));
    sandbox.refuses("install 13.0", "wrong checksum");

    let endless = Server::start(&sandbox.path("index"), |_| Answer::Instead(vec![b' '; 9_000_000]));
    sandbox.with("CUDAUP_PYPI_MIRROR", &endless.url).refuses(INSTALL, "larger than the limit");
}

#[test]
fn a_lock_is_served_by_any_index_and_by_a_mirror_and_outlives_a_yank() {
    let sandbox = with_wheels().project("work", "13.0");
    sandbox.run("lock --source pypi --profile minimal").ok();
    let lock = sandbox.read("work/cudaup.lock");
    assert!(
        lock.contains("\"nvidia-cuda-nvcc/nvidia_cuda_nvcc-13.0.88-py3-none-manylinux2014_aarch64.whl\""),
        "{lock}"
    );
    assert!(!lock.contains(sandbox.root.to_str().unwrap()));
    sandbox.run("mirror ../usb").ok().says("config set pypi-mirror").never("warning");
    sandbox.yank("nvidia-cuda-nvcc", "13.0.88");
    sandbox.run("install --locked").ok();

    sandbox.sh("rm -r ../index").ok();
    let site = sandbox.with("CUDAUP_PYPI_MIRROR", sandbox.path("usb/pypi"));
    site.sh("rm $(cudaup prefix)/lib64/libcudart.so.13; cudaup verify --repair --offline; cudaup verify").ok();
    site.at("home").with("CUDAUP_HOME", sandbox.path("other")).run("install 13 --profile minimal --offline").ok();

    sandbox.write("work/cudaup.lock", lock.replace("nvidia-nvvm/nvidia_nvvm-", "nvidia-cublas/nvidia_cublas-"));
    site.with("CUDAUP_HOME", sandbox.path("third")).refuses("install --locked", "not an archive of it");
}

#[test]
fn kept_downloads_serve_offline() {
    let sandbox = with_wheels().project("work", "13.0");
    let sandbox = sandbox.with("CUDAUP_PYPI_MIRROR", indexes::serve(&sandbox).url);
    sandbox.sh("cudaup lock --profile minimal; cudaup install --keep-downloads; cudaup uninstall 13.0.3").ok();
    sandbox.run("install --locked --offline").ok();
    sandbox.refuses("component add cublas --offline", "offline");
}
