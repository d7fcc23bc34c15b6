//! Whole reports, kept in `tests/snapshots`. `CUDAUP_BLESS=1` writes them anew.

use std::path::Path;

use super::*;

#[track_caller]
fn matches_snapshot(sandbox: &Sandbox, name: &str, run: &Run) {
    // The table above the findings describes the machine that runs the test.
    let findings = run.out.split_once("\n\n").unwrap().1;
    let report = findings.replace(sandbox.root.to_str().unwrap(), "ROOT").replace(&fixtures::target(), "TARGET");
    let path = Path::new(REPOSITORY).join(format!("tests/snapshots/{name}.txt"));
    if std::env::var_os("CUDAUP_BLESS").is_some() {
        std::fs::write(&path, &report).unwrap();
    }
    assert_eq!(report, std::fs::read_to_string(path).unwrap());
}

#[test]
fn a_toolkit_that_no_shell_has_and_a_torch_of_another_minor() {
    let sandbox = machine().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.publish_redist("12.1.1");
    sandbox.run("install --profile minimal").ok();
    sandbox.torch("2.4.0", "12.1");
    for id in ["not-active", "torch-toolkit-minor", "extension-headers-missing"] {
        sandbox.finding(id, "note");
    }
    matches_snapshot(&sandbox, "doctor-notes", &sandbox.run("doctor").ok());
}

#[test]
fn a_build_that_lacks_architectures_and_headers() {
    let sandbox = machine().project("work", "12.4");
    sandbox.install(&["12.4.1"]);
    let python = sandbox.script("base/bin/python3.11", "exit 1");
    std::os::unix::fs::symlink(python, sandbox.dir("venv/bin").join("python3")).unwrap();
    let log = "    arch_list[-1] += '+PTX'\na.c:1:10: fatal error: Python.h: No such file or directory\n\
        b.c:1:10: fatal error: cublas.h: No such file or directory\n";
    let run = sandbox.explain(log).status(3);
    for id in ["architectures-unset", "python-headers-missing", "not-searched"] {
        run.prints(format!("error[{id}]"));
    }
    matches_snapshot(&sandbox, "doctor-log", &run);
}

#[test]
fn an_extension_for_another_major_in_a_small_container() {
    let sandbox = machine().on_node("550.54.15", "NVIDIA A100");
    let root = Path::new(&sandbox.vars["CUDAUP_SYSROOT"]);
    sandbox.write(root.join(".dockerenv"), "");
    sandbox.write(root.join("proc/mounts"), "shm /dev/shm tmpfs rw,size=65536k 0 0\n");
    sandbox.torch("2.4.0", "12.1");
    sandbox.library("libc10.so", "", "");
    sandbox.library(&format!("{SITE}/ops/_C.so"), "", "libc10.so");
    sandbox.package("ops", "1.0+cu118", &["ops/_C.so"]);
    sandbox.finding("shared-memory-small", "note");
    sandbox.finding("package-wrong-build", "error");
    matches_snapshot(&sandbox, "doctor-packages", &sandbox.run("doctor").status(3));
}

#[test]
fn a_store_that_is_mounted_noexec() {
    if !has_namespaces() {
        return;
    }
    let sandbox = machine().project("work", "12.4");
    let remount = r#"mount --bind "$CUDAUP_HOME" "$CUDAUP_HOME" && mount -o remount,bind,noexec "$CUDAUP_HOME""#;
    sandbox
        .install(&["12.4.1"])
        .sh(&format!("unshare -Urm sh -c '{remount} && cudaup doctor'"))
        .status(3)
        .prints("error[store-noexec]");
}
