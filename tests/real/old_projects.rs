//! Builds that were written for another machine, with real compilers.

use crate::stock::*;
use crate::support::*;

const MAKEFILE: &str = "program: kernel.cu runtime.c
\tgcc -c runtime.c
\t/usr/local/cuda-8.0/bin/nvcc -ccbin g++-4.8 -gencode arch=compute_30,code=sm_30 -c kernel.cu
\tg++ kernel.o -L/usr/local/cuda/lib64 -lcudart -Wl,--as-needed -lcuda -o program
";

#[test]
#[ignore = "real toolkits"]
fn a_makefile_for_cuda_8_builds_unedited_and_its_program_runs_outside() {
    if !has_namespaces() {
        return;
    }
    let sandbox = stocked("12.4 --profile minimal").project("work", "12.4");
    sandbox.write("work/Makefile", MAKEFILE);
    sandbox.run("run --gpu A100 --as-written -- make").fails();
    as_user(&sandbox, "cudaup run --gpu A100 -- make >&2; env -i ./program; grep -qa sm_80 program")
        .prints_only("12040");
}

#[test]
#[ignore = "real toolkits"]
fn the_flags_of_cmakes_old_find_cuda_are_adapted() {
    let sandbox = stocked("12.4 --profile minimal").project("work", "12.4");
    let lists = "cmake_minimum_required(VERSION 3.5)\nproject(old CXX)\nfind_package(CUDA REQUIRED)
        cuda_add_executable(program kernel.cu OPTIONS -gencode arch=compute_30,code=sm_30)";
    sandbox.write("work/CMakeLists.txt", lists);
    sandbox.run("run --gpu A100 -- cmake -B build").ok();
    sandbox.run("run --gpu A100 -- cmake --build build").ok().says("Leaving out sm_30");
    sandbox.sh("build/program").prints_only("12040");
}

#[test]
#[ignore = "real wheels"]
fn link_stubs_have_every_function_that_gcc_finds_in_the_headers() {
    let sandbox = online().with("CUDAUP_SOURCE", "pypi");
    sandbox.run("install 13.0 --profile minimal -c nvml_dev").ok();
    let compare = r##"prefix=$(cudaup prefix 13.0)
        echo "#include <$HEADER>" | gcc -I"$prefix/include" $FLAGS -aux-info declared -fsyntax-only -x c -
        grep "/$HEADER:" declared | grep -oP '\w+(?= \()' | grep -E '^(cu|nvml)[A-Z]' | sort -u > wanted
        test "$(wc -l < wanted)" -gt 300
        nm -D --defined-only -j "$prefix/lib64/stubs/$STUB" | sort | comm -23 wanted -"##;
    let headers = [
        ("cuda.h", "libcuda.so", ""),
        ("cuda.h", "libcuda.so", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"),
        ("nvml.h", "libnvidia-ml.so", ""),
    ];
    for (header, stub, flags) in headers {
        sandbox.with("HEADER", header).with("STUB", stub).with("FLAGS", flags).sh(compare).prints_only("");
    }
}
