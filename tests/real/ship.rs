//! Building for another machine, with real toolkits.

use std::collections::BTreeSet;
use std::path::Path;

use crate::stock::*;
use crate::support::*;

const BUILD: &str = "sh -c 'cmake -S libraries -B build && cmake --build build' >&2";

fn download_size(sandbox: &Sandbox, arguments: &str) -> u64 {
    let plan = sandbox.run(&format!("install {arguments} --dry-run --json")).ok().json();
    plan["download_size"].as_u64().unwrap()
}

#[test]
#[ignore = "real toolkits"]
fn the_profile_build_links_four_libraries_for_under_5_mb_and_the_program_loads_the_real_ones() {
    for version in ["12.4", "13.2"] {
        let sandbox = online().project("work", version);
        let extra = download_size(&sandbox, "--profile build") - download_size(&sandbox, "--profile minimal");
        assert!(extra < 5_000_000, "{extra}");
        sandbox
            .sh(&format!("cudaup run --profile build -- {BUILD}; readelf -d build/program"))
            .ok()
            .prints("libcufft.so.")
            .never("stubs]")
            .never("stubs:");
        sandbox.run("run --profile build -- build/program").status(127).says("cudaup component add");
        sandbox.sh("cudaup component add cublas cufft cusparse nvrtc; env -i build/program").prints_only(version);
    }
}

/// Machine code, then PTX.
fn by_cuobjdump(sandbox: &Sandbox, file: &Path) -> [BTreeSet<String>; 2] {
    ["--list-elf", "--list-ptx"].map(|flag| {
        let listing = sandbox.run(&format!("exec 12.4 -- cuobjdump {flag} {}", file.display())).out;
        // It calls a few of cuBLAS's cubins sm_50a and the like, though such architectures begin with sm_90a.
        let real = |name: &str| if name < "sm_90" { name.trim_end_matches('a') } else { name }.to_owned();
        listing.split('.').filter(|word| word.starts_with("sm_")).map(real).collect()
    })
}

#[test]
#[ignore = "real toolkits"]
fn inspect_agrees_with_cuobjdump() {
    let sandbox = stocked("12.4 -c cuobjdump");
    let site = cudaup::util::files::children(&torch().join("lib"))[0].join("site-packages");
    let mut files = vec![
        (site.join("torch/lib/libtorch_cuda.so"), "12.4"),
        (site.join("nvidia/cublas/lib/libcublas.so.12"), "12."),
    ];
    for (version, builder) in [("11.8", with_mirror(&mirror())), ("12.4", sandbox.clone()), ("13.2", online())] {
        let flags = "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_86,code=[sm_86,compute_86]";
        builder.run(&format!("run {version} -- nvcc {flags} kernel.cu -o {}", sandbox.path(version).display())).ok();
        files.push((sandbox.path(version), version));
    }
    for (file, cuda) in files {
        let report =
            &sandbox.sh(&format!("ulimit -d 100000; cudaup inspect --json {}", file.display())).ok().json()["files"][0];
        let found =
            ["machine_code", "ptx"].map(|key| serde_json::from_value::<BTreeSet<String>>(report[key].clone()).unwrap());
        assert!(!found[0].is_empty() && report["cuda"].as_str().unwrap().starts_with(cuda), "{report}");
        assert_eq!(found, by_cuobjdump(&sandbox, &file), "{file:?}");
    }
}

fn builds_for_arm(sandbox: &Sandbox) {
    let start = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
    let (run, cmake) = ("cudaup run --target linux-sbsa --gpu sm_90 --", "cmake -B build && cmake --build build");
    sandbox.write("work/Makefile", "a.out: kernel.cu\n\tnvcc kernel.cu\n");
    sandbox.write("work/CMakeLists.txt", "project(k C CUDA)\nfind_package(CUDAToolkit REQUIRED)\nadd_executable(program kernel.cu)\nadd_executable(host runtime.c)\ntarget_link_libraries(host CUDA::cudart)\n");
    sandbox.sh(&format!("{run} make >&2; {start} ./a.out")).prints_only("13000");
    sandbox.sh(&format!("{run} sh -c '{cmake}' >&2; {start} build/program")).prints_only("13000");
    sandbox.run("inspect a.out --gpu H100").ok().prints("aarch64").prints("none in its RUNPATH");
}

#[test]
#[ignore = "real toolkits"]
fn a_kernel_and_a_cmake_project_for_arm_start_under_qemu() {
    if !cfg!(target_arch = "x86_64") || !has(&["qemu-aarch64", "aarch64-linux-gnu-g++", "cmake"]) {
        return;
    }
    let sandbox = online().with("CUDAUP_SOURCE", "pypi").project("work", "13.0");
    builds_for_arm(&sandbox);

    // Without the system's cross compiler, one is fetched.
    sandbox.sh("rm -r build a.out; mkdir ../usr; ln -s /usr/bin/* ../usr; rm ../usr/aarch64-*").ok();
    builds_for_arm(&sandbox.with("PATH", format!("{0}/bin:{0}/usr", sandbox.root.display())));
    sandbox.sh("readelf -p .comment a.out").ok().prints("conda-forge");
}
