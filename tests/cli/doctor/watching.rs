//! `doctor -- COMMAND`, with real programs and the real loader.

use super::*;

const OPENS_ARGUMENTS: &str = r#"#include <dlfcn.h>
    int main(int count, char **names) { while (*++names) if (dlopen(*names, RTLD_NOW)) return 0; return puts("failed"); }"#;

/// A program that tries each argument with `dlopen`, and says only that it failed.
fn with_program() -> Sandbox {
    let sandbox = machine().without("VIRTUAL_ENV");
    sandbox.with("SOURCE", OPENS_ARGUMENTS).sh(r#"cc -w -x c - -o ../bin/opens <<<"$SOURCE""#).ok();
    sandbox.with("TMPDIR", sandbox.dir("tmp"))
}

#[test]
fn a_library_that_a_child_opens_by_name_is_seen_to_get_the_wrong_neighbour() {
    let sandbox = with_program();
    sandbox.library("own/libcublasLt.so.12", "int cublasLtNewer() { return 0; }", "");
    sandbox.library("older/libcublasLt.so.12", "", "");
    let link = "own/libcublasLt.so.12 -Wl,--enable-new-dtags,-rpath,$ORIGIN";
    sandbox.library("own/libcublas.so.12", "int f() { return cublasLtNewer(); }", link);
    sandbox.script("bin/job", "cd /; opens \"$HOME/../own/libcublas.so.12\"");
    sandbox.run("doctor --strict -- job").ok().prints("(RUNPATH of libcublas.so.12)").prints("No fault found");

    let broken = sandbox.with("LD_LIBRARY_PATH", sandbox.path("older"));
    broken.run("doctor --strict").ok();
    let run = broken.run("doctor -- job").status(3).says("failed").prints("probably caused by");
    run.prints("gets a libcublasLt.so.12 that is too old for it").prints("fix: unset LD_LIBRARY_PATH");
    let report = broken.run("doctor --json -- job").json();
    let request = &report["command"]["requests"][1];
    assert_eq!((&request["name"], &request["rule"]), (&"libcublasLt.so.12".into(), &"LD_LIBRARY_PATH".into()));
}

#[test]
fn a_library_is_missing_only_if_none_of_its_names_was_found() {
    let sandbox = with_program();
    sandbox.library("libs/libcudnn.so.7", "", "");
    let sandbox = sandbox.with("LD_LIBRARY_PATH", sandbox.path("libs"));
    sandbox
        .run("doctor -- opens libcudnn.so.9")
        .status(3)
        .prints("opens asked for libcudnn.so.9")
        .prints("library add cudnn@9");
    sandbox.script("bin/elsewhere", "cd ..; LD_LIBRARY_PATH=libs opens libcudnn.so.7; exit 1");
    sandbox.run("doctor -- elsewhere").status(3).never("not found");
    sandbox.script("bin/job", "opens libcudnn.so.9 libcudnn.so.7; exit 1");
    sandbox.run("doctor -- job").status(3).prints("is not explained").never("library-missing");
}

#[test]
fn a_copy_that_loads_is_held_against_the_driver() {
    let sandbox = with_program();
    sandbox.with_gpu("NVIDIA A100", "550.54.15", "8.0");
    let runtime = sandbox.library("app/libcudart.so.13", "", "");
    let run = sandbox.run(&format!("doctor -- opens {}", runtime.display())).status(3);
    run.prints("error[driver-too-old]: CUDA 13 from").prints("/app is ahead of driver 550");
}

#[test]
fn the_record_stays_small_and_is_removed_also_after_a_signal() {
    let sandbox = with_program();
    sandbox.script(
        "bin/job",
        "for n in $(seq 300); do opens libnone.so >/dev/null; done; sleep 1; du -sk $TMPDIR; ls $TMPDIR/* | wc -l",
    );
    let run = sandbox.run("doctor -- job");
    let numbers: Vec<u32> = run.err.lines().map(|line| line.split('\t').next().unwrap().parse().unwrap()).collect();
    assert!(numbers[0] < 500 && numbers[1] < 20, "{run:?}");

    let ended = "cudaup doctor -- sh -c 'touch ready; exec sleep 600' & until [ -e ready ]; do sleep 0.02; done; kill $!; wait $!";
    sandbox.sh(ended).status(3).prints("ended with signal: 15");
    sandbox.sh("timeout 20 cudaup doctor -- sh -c 'sleep 30 & echo started'").ok().says("started");
    sandbox.run("doctor -- no-such-program").status(127);
    sandbox.sh("ls -A $TMPDIR").prints_only("");
}

#[test]
fn run_names_it_where_it_cannot_explain() {
    let sandbox = with_program().install(&["12.4.1"]).clone();
    sandbox.run("run -- opens libnone.so").fails().says("`cudaup run -- cudaup doctor -- opens libnone.so`");
}
