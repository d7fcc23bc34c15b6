//! What nvcc and the host compiler are given under `run`.

use super::*;

#[test]
fn only_a_flag_that_would_fail_is_changed_and_each_change_is_announced_once() {
    let table = [
        ("-c a.cu", "-c a.cu -arch=sm_80", "where the build gives nvcc no architecture"),
        ("-arch=sm_35 -c a.cu", "-c a.cu -gencode=arch=compute_60,code=[sm_80,compute_60]", "Leaving out sm_35"),
        (
            "-gencode arch=compute_30,code=sm_30 -gencode arch=compute_80,code=sm_80 -c a.cu",
            "-gencode arch=compute_80,code=sm_80 -c a.cu",
            "Leaving out sm_30",
        ),
        ("-arch=sm_80 -ccbin /usr/bin/g++-4.7 -c a.cu", "-arch=sm_80 -c a.cu", "in place of /usr/bin/g++-4.7"),
        ("-arch=sm_90 -c a.cu", "-arch=sm_90 -c a.cu", "no code that runs on sm_80"),
        (
            "-gencode arch=compute_60,code=sm_60 -c a.cu",
            "-gencode arch=compute_60,code=sm_60 -c a.cu",
            "`-gencode=arch=compute_60,code=[sm_80,compute_60]` to them (Makefile:2)",
        ),
    ];
    for (written, given, announcement) in table {
        let sandbox = with_makefile(&format!("all:\n\t@nvcc {written}\n\t@nvcc {written}\n"));
        let run = sandbox.run("run --gpu A100 -- make").ok().prints(format!("nvcc: {given}\n"));
        assert_eq!(run.err.matches(announcement).count(), 1, "{run:?}");
        sandbox
            .run("run --gpu A100 --as-written -- make")
            .ok()
            .prints(format!("nvcc: {written}\n"))
            .never(announcement);
        sandbox.run("exec -- make").ok().prints(format!("nvcc: {written}\n"));
    }
}

#[test]
fn every_compile_without_code_for_the_gpu_gets_a_warning() {
    let table =
        [("a.cu -o a", true), ("-dc a.cu", true), ("a.o -o a", false), ("-M a.cu", false), ("-ptx a.cu", false)];
    for (arguments, warns) in table {
        let run = with_makefile(&format!("all:\n\t@nvcc -arch=sm_90 {arguments}\n")).run("run --gpu A100 -- make").ok();
        assert_eq!(run.err.contains("no code that runs on sm_80"), warns, "{run:?}");
    }
}

#[test]
fn a_dry_run_shows_the_adaptations() {
    let sandbox = with_makefile("all:\n\tnvcc -arch=sm_35 a.cu\n");
    sandbox.run("run --gpu A100 --dry-run -- make").ok().says("Leaving out sm_35");
    assert!(sandbox.run("run --gpu A100 --json -- make").ok().json()["adaptations"].to_string().contains("35"));
    assert!(!sandbox.toolkit("12.4.1").exists());
}

#[test]
fn every_variable_has_the_gpu_and_its_suffix() {
    let sandbox = with_makefile("");
    let show = "-- printenv TORCH_CUDA_ARCH_LIST CUDAARCHS CUDA_COMPUTE_CAP";
    sandbox.run(&format!("run --gpu sm_90a {show}")).prints_only("9.0a\n90a\n90");
    sandbox.with("CUDAARCHS", "90a").run(&format!("run {show}")).prints_only("9.0a\n90a\n90");
    sandbox.with("TORCH_CUDA_ARCH_LIST", "9.0a").run(&format!("run {show}")).prints_only("9.0a\n90a\n90");
    sandbox.sh(&format!("cudaup run --gpu 'GRID A100D-80C' {show}")).prints_only("8.0\n80\n80");
}

#[test]
fn a_builds_question_to_nvidia_smi_gets_the_gpu_that_was_named() {
    let sandbox = with_makefile("all:\n\t@nvidia-smi --query-gpu=compute_cap --format=csv,noheader\n");
    sandbox.run("run --gpu H100 -- make").says("Answering").prints_only("9.0");
    sandbox.run("run -- make").fails();
    sandbox.run("run --gpu H100 -- nvidia-smi").status(127);
}

#[test]
fn the_host_compiler_finds_the_toolkits_headers() {
    let sandbox = with_makefile("all:\n\t@gcc -E a.c\n");
    sandbox.write("work/a.c", "#include <nvrtc.h>\n");
    sandbox.run("run -- make").ok().prints("12.4.1");
    sandbox.run("run --as-written -- make").fails();
}
