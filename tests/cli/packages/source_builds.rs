//! `run` reads what pip or uv will build.

use std::path::PathBuf;

use super::*;
use crate::support::archives::*;
use crate::support::server::Server;

const IMPORTS_TORCH: &str = "import torch\nfrom setuptools import setup\nopen('/ran', 'w')\n";

fn publish_source(sandbox: &Sandbox, name: &str, bytes: &[u8]) -> PathBuf {
    sandbox.write(format!("index/{name}/index.html"), format!("<a href='{name}-1.0.tar.gz'>{name}-1.0.tar.gz</a>\n"));
    sandbox.write(format!("index/{name}/{name}-1.0.tar.gz"), bytes)
}

fn source_archive(name: &str, mut entries: Vec<Entry>) -> Vec<u8> {
    entries.push(file("PKG-INFO", format!("Name: {name}\nVersion: 1.0\n")));
    gzip(&tar(&below(&format!("{name}-1.0"), entries)))
}

fn uses_cublas() -> Vec<u8> {
    source_archive("kernels", vec![file("csrc/gemm.cu", "#include <cublas_v2.h>")])
}

#[test]
fn the_parts_of_a_source_package_are_there_before_its_build_however_it_is_named() {
    let commands = [
        "pip install kernels",
        "env FORCE=1 pip install kernels",
        "pip install -q Kernels[fast]>=1",
        "pip install -r ../outer.txt",
        "pip install ../index/kernels/kernels-1.0.tar.gz",
        "pip wheel -e ../folder",
        "uv pip install kernels",
        "uv add kernels",
        "uv build ../folder",
    ];
    for command in commands {
        let sandbox = with_installers();
        publish_source(&sandbox, "kernels", &uses_cublas());
        sandbox.write("outer.txt", "\u{feff}# all\r\n-r inner.txt\r\n");
        sandbox.write("inner.txt", "kernels==1.0  # ours\r\n");
        sandbox.write("folder/gemm.cu", "#include <cublas_v2.h>");
        sandbox.run(&format!("run 12.4 -- {command}")).ok().prints("cublas.h").never("cusparse.h");
    }
}

#[test]
fn a_package_that_will_not_be_built_is_not_read() {
    let sandbox = with_installers();
    publish_source(&sandbox, "kernels", &uses_cublas());
    for command in ["install --only-binary :all: kernels", "install --no-index kernels", "install --novel x kernels"] {
        sandbox.run(&format!("run 12.4 -- pip {command}")).ok().prints(command).never("cublas.h");
    }
    sandbox.publish_wheel("kernels", "1.0", &[]);
    sandbox.run("run 12.4 -- pip install kernels").ok().never("cublas.h");
    sandbox.run("run 12.4 -- pip install --no-binary kernels kernels").ok().prints("cublas.h");
}

#[test]
fn only_the_index_of_the_command_is_asked() {
    let sandbox = with_installers();
    publish_source(&sandbox, "kernels", &uses_cublas());
    let (usual, own) = (Server::plain(&sandbox.dir("empty")), Server::plain(&sandbox.path("index")));
    let sandbox = sandbox.with("PIP_INDEX_URL", &usual.url);
    sandbox.run(&format!("run 12.4 -- pip install -i {} kernels", own.url)).ok().prints("cublas.h");
    assert!(usual.requests().is_empty());
}

#[test]
fn a_damaged_or_unreachable_package_gets_a_note_and_the_build_goes_on() {
    let sandbox = with_installers();
    let archive = publish_source(&sandbox, "kernels", &uses_cublas()[..40]);
    let install = || sandbox.run("run 12.4 -- pip install kernels").ok().prints("install kernels");
    install().says("cannot tell what kernels-1.0.tar.gz needs");
    std::fs::File::create(&archive).unwrap().set_len(400_000_000).unwrap();
    install().says("larger than the limit");
    let unreachable = sandbox.with("PIP_INDEX_URL", server::CLOSED);
    unreachable.run("run 12.4 -- pip install kernels").ok().says("cannot tell whether kernels compiles CUDA");
}

#[test]
fn a_build_gets_the_installed_torch_or_the_users_own_command_is_mended() {
    let sandbox = with_installers();
    sandbox.torch("2.5.1", "12.4");
    publish_source(&sandbox, "ext", &source_archive("ext", vec![file("setup.py", IMPORTS_TORCH), file("a.cu", "")]));
    let stopped = sandbox.run("run -- uv pip install ext").status(1).never("cudart.h");
    stopped.says("uv pip install setuptools && cudaup run -- uv pip install --no-build-isolation-package ext ext");
    sandbox.run("run --as-written -- pip install ext").ok().prints("install ext ");

    sandbox.package("setuptools", "75.0", &[]);
    sandbox.run("run -- pip install ext").ok().says("installed torch 2.5.1").prints("install --no-build-isolation ext");
    sandbox.run("run -- uv pip install ext").ok().prints("--no-build-isolation-package ext ext");
    sandbox.run("run -- pip install ext torch==2.6.0").ok().never("isolation");
}

#[test]
fn an_isolated_build_that_declares_torch_is_held_to_the_installed_release() {
    let sandbox = with_installers();
    sandbox.torch("2.5.1", "12.4");
    let declare = |torch: &str| {
        let pyproject = format!("[build-system]\nrequires = ['setuptools', '{torch}']\n");
        publish_source(
            &sandbox,
            "ext",
            &source_archive("ext", vec![file("pyproject.toml", pyproject), file("a.cu", "")]),
        );
    };
    declare("torch");
    sandbox.sh("cudaup run -- uv pip install ext; cat ../runtime/*/torch-*.txt").ok().prints("torch==2.5.1");
    declare("torch>=2.8");
    sandbox.run("run -- uv pip install ext").ok().says("does not get the installed torch 2.5.1");
}

#[test]
fn python_means_the_projects_own_although_it_is_not_activated() {
    let sandbox = with_installers().without("VIRTUAL_ENV").project("work", "12.4");
    sandbox.venv("work/.venv", &[]);
    sandbox.script("work/.venv/bin/python", "echo own");
    sandbox.script("bin/python", "echo other");
    sandbox.run("run -- python train.py").says("not activated").prints_only("own");
    sandbox.run("run --as-written -- python train.py").prints_only("other");
}

#[test]
fn jobs_fit_the_memory_unless_the_user_has_chosen() {
    let sandbox = with_installers().project("work", "12.4");
    let jobs = |sandbox: &Sandbox| sandbox.run("run -- printenv MAX_JOBS CMAKE_BUILD_PARALLEL_LEVEL");
    let cores = std::thread::available_parallelism().unwrap().get().min(200);
    sandbox.write("sys/proc/meminfo", "MemTotal: 1000000000 kB\nMemAvailable: 1000000000 kB\n");
    jobs(&sandbox).prints_only(format!("{cores}\n{cores}"));
    sandbox.write("sys/proc/self/cgroup", "0::/slurm/job/step\n");
    sandbox.write("sys/sys/fs/cgroup/slurm/job/memory.max", "6000000000\n");
    sandbox.write("sys/sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
    jobs(&sandbox).prints_only("1\n1");
    jobs(&sandbox.with("MAX_JOBS", "7")).prints_only("7\n7");
}

#[test]
fn a_killed_compiler_and_missing_build_tools_are_explained() {
    let sandbox = machine();
    let killed = [
        "nvcc error   : 'cicc' died due to signal 9 (Kill signal)",
        "c++: fatal error: Killed signal terminated program cc1plus",
        "FAILED: kernel.o\nKilled\nninja: build stopped: subcommand failed.",
    ];
    for log in killed {
        sandbox.explain(log).prints("out-of-memory").prints("MAX_JOBS");
    }
    let log = "Call to `setuptools.build_meta.build_wheel` failed\nModuleNotFoundError: No module named 'setuptools'";
    sandbox.explain(log).prints("build-requirement-missing").prints("pip install setuptools");
}
