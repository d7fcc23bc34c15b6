use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::*;

fn refused_from_file(bytes: &[u8], words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("work/given.run", bytes);
    sandbox.refuses("install --from given.run", words);
    sandbox.sh("find .. -name escaped").prints_only("");
}

fn runfile_with(extra: Vec<Entry>) -> Vec<u8> {
    runfile(&[runfile_entries("12.4.1"), extra].concat())
}

#[test]
fn an_unknown_version_names_the_nearest() {
    let sandbox = Sandbox::new();
    sandbox.refuses("install 12.7", "nearest known release is 12.8");
    sandbox.refuses("install 12.4.131", "its release is 12.4.1");
    sandbox.refuses("install lastest", "did you mean `latest`");
    sandbox.refuses("install ../12.4", "is a path");
}

#[test]
fn damage_on_the_mirror_is_named_and_no_other_source_is_tried() {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    let good = runfile(&runfile_entries("12.4.1"));
    let path = sandbox.publish_runfile("12.4.1", &good);
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let server = server::Server::plain(&sandbox.path("mirror"));
    for (bytes, words) in [
        (&flipped[..], "wrong checksum"),
        (&good[..good.len() - 99], "truncated"),
        (b"<!DOCTYPE html><html>Log in</html>", "web page"),
    ] {
        sandbox.write(&path, bytes);
        sandbox.refuses("install 12.4", words).never("Skipping");
        sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url).refuses("install 12.4", words).never("Skipping");
    }
}

#[test]
fn a_file_that_is_no_whole_toolkit_says_what_it_is() {
    let good = runfile(&runfile_entries("12.4.1"));
    refused_from_file(&good[..good.len() - 5], "truncated");
    refused_from_file(&good[..good.len() / 2], "truncated");
    refused_from_file(&good[..60], "truncated");
    refused_from_file(b"", "not a runfile");
    refused_from_file(b"\n<html>Not found</html>", "web page");
    refused_from_file(
        b"#! /bin/sh\nskip=1012\nlabel=\"NVIDIA Accelerated Graphics Driver for Linux-x86_64 550.54.15\"\n",
        "driver installer",
    );
    refused_from_file(&runfile(&[program("./builds/NVIDIA-Linux-x86_64-550.run", "")]), "a patch or a driver");
    refused_from_file(
        &runfile(&[program("./install_patch.pl", ""), file("./payload/lib64/libcublas.so", "")]),
        "a patch or a driver",
    );
    Sandbox::new().refuses("install --from absent.run", "does not exist");
}

#[test]
fn a_runfile_for_another_architecture_is_refused() {
    let power = [&b"\x7fELF\x02\x01\x01"[..], &[0; 9], &[2, 0, 21, 0]].concat();
    refused_from_file(&runfile(&[file("./builds/cuda_nvcc/bin/nvcc", power)]), "another architecture");
    refused_from_file(
        &runfile(&below("./builds/cuda_nvcc", [nvcc("12"), file("targets/ppc64le-linux/include/cuda.h", "")])),
        "another architecture",
    );
}

#[test]
fn nothing_lands_outside_the_prefix() {
    let outside = "outside the toolkit's folder";
    for name in ["../escaped", "./builds/cuda_nvcc/../../../escaped", "/tmp/escaped"] {
        refused_from_file(&runfile_with(vec![file(name, "")]), outside);
    }
    for target in ["/tmp", "../../../../..", "../../up", "a/../../.."] {
        refused_from_file(
            &runfile_with(vec![symlink("./builds/cuda_nvcc/out", target), file("./builds/cuda_nvcc/out/escaped", "")]),
            outside,
        );
    }
    refused_from_file(&runfile_with(vec![hard_link("./builds/cuda_nvcc/x", "/etc/passwd")]), outside);
    refused_from_file(&runfile_with(vec![hard_link("./builds/cuda_nvcc/x", "./builds/none")]), "hard link to nothing");
}

#[test]
fn chains_of_links_stay_inside_the_prefix() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut installed = 0;
    for _ in 0..40 {
        let mut path = |parts: &[&str]| {
            (0..random.usize(1..4)).map(|_| parts[random.usize(..parts.len())]).collect::<Vec<_>>().join("/")
        };
        let links: Vec<Entry> = (0..3)
            .map(|_| symlink(format!("./builds/cuda_nvcc/{}", path(&["a", "b"])), &path(&["a", "b", "..", ".", "bin"])))
            .collect();
        let sandbox = Sandbox::new();
        sandbox.write("work/given.run", runfile_with(links));
        if sandbox.run("install --from given.run").code == Some(0) {
            installed += 1;
            sandbox
                .at(sandbox.toolkit("12.4.1"))
                .sh(r#"find . -type l -exec realpath -e {} + | { grep -v "^$PWD" || :; }"#)
                .prints_only("");
        }
    }
    assert!(installed >= 10);
}

#[test]
fn limits_refuse_quickly() {
    refused_from_file(&[b"#!/bin/sh\n".to_vec(), vec![b'x'; 2 << 20]].concat(), "limit of 1 MiB");
    let huge = tar_header(&file("./builds/libcublas/huge", ""), 1 << 40);
    refused_from_file(&makeself(Spelling::Head, &[gzip(&huge)]), "limit of 64 GiB");
    refused_from_file(&runfile_with(vec![file("x".repeat(100_000), "")]), "limit of 64 KiB");
}

#[test]
fn a_full_disk_leaves_the_store_usable_and_the_next_run_finishes() {
    if !has_namespaces() {
        return;
    }
    let sandbox = Sandbox::new();
    // It compresses so well that the estimate lets it start.
    sandbox.publish_runfile("12.4.1", &runfile_with(vec![file("./builds/libcublas/zeros", vec![0; 8 << 20])]));
    sandbox.publish_runfile("12.5.1", &runfile_with(vec![file("./builds/libcublas/noise", noise(6, 6 << 20))]));
    let server = server::Server::plain(&sandbox.path("mirror"));
    let script = sandbox.script("full.sh", r#"set -e; mount -t tmpfs -o size=4m none "$CUDAUP_HOME"
        for version in 12.5 12.4; do cudaup install $version || echo "status $?"; done
        ls "$CUDAUP_HOME/staging"; cudaup list; mount -o remount,size=32m "$CUDAUP_HOME"; cudaup install 12.4; cudaup verify"#);
    sandbox.dir("store");
    let run = sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url).sh(&format!("unshare -Urm {}", script.display()));
    run.says("not enough disk space").says("disk or your quota is full").says("cudaup prune").never("retrying");
    run.prints_only(format!("status 1\nstatus 1\n{}: ok", sandbox.toolkit("12.4.1").display()));
    assert_eq!(server.requests().iter().filter(|request| request.sent > 1).count(), 1);
}
