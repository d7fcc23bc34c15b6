//! What each release stored must open in every later one. The samples are never regenerated.

use crate::support::*;

#[test]
#[cfg(target_arch = "x86_64")]
fn format_1_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("tar -xzf '{REPOSITORY}/tests/formats/1.tar.gz' -C ..")).ok();
    sandbox.sh("cudaup verify; cudaup install --locked --offline; cudaup lock --offline").ok().says("No change to");
    sandbox.run("show").ok().prints("CUDA 12.4.1 (from redist)").prints("locked").prints("9.1.0.70");
    sandbox.run("list").ok().prints("11.8.0").prints("site").prints("default");
    sandbox.run("exec 11.8 --project ../home -- nvcc").ok().prints("nvcc 11.8.0").prints("-ccbin /bin/true");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_start_up_files_of_format_1_work_and_are_taken_out_again() {
    let sandbox = Sandbox::new();
    sandbox
        .sh(&format!(
            "tar -xzf '{REPOSITORY}/tests/formats/1.tar.gz' -C ..; cp --remove-destination '{CUDAUP}' ../bin/cudaup"
        ))
        .ok();
    let init = sandbox.write(
        "store/init.sh",
        "# shellcheck shell=sh\n# Written by `cudaup setup`, and read by sh, bash and zsh.\neval \"$(cudaup hook bash)\"\n",
    );
    let line = format!("if [ -r {0} ]; then . {0}; fi # added by cudaup\n", init.display());
    sandbox.write("home/.bashrc", format!("# mine\n{line}"));
    // The store has neither shims nor views yet.
    sandbox.sh(". ~/.bashrc; nvcc; cd; nvcc").ok().prints("nvcc 12.4.1").prints("nvcc 11.8.0");
    sandbox.run("setup bash").ok().says(".bashrc is set up already");
    sandbox.run("self uninstall --keep-toolkits").ok();
    assert!(sandbox.read("home/.bashrc") == "# mine\n" && !init.exists());
}

/// This sample also has shims, a prefix for the default, and start-up files.
#[test]
#[cfg(target_arch = "x86_64")]
fn what_the_second_release_of_format_1_wrote_works() {
    let sandbox = Sandbox::new();
    let unpack = format!(
        r#"cd ..; tar -xzf '{REPOSITORY}/tests/formats/1-second.tar.gz'; cp --remove-destination '{CUDAUP}' bin/cudaup
        grep -rlZ /tmp/sample store home | xargs -0 sed -i "s|/tmp/sample|$PWD|g"
        find store -lname '/tmp/sample*' | while read link; do ln -sfn "$(readlink $link | sed "s|/tmp/sample|$PWD|")" $link; done"#
    );
    sandbox.sh(&unpack).ok();
    let compile = ". ~/.profile; nvcc --version; cd; . ~/.profile; cudaup exec -- nvcc --version";
    sandbox.run("verify").ok();
    for _ in ["before the migration", "after it"] {
        sandbox.sh(compile).ok().prints("12.4").prints("11.8");
        sandbox.sh("cudaup install --locked --offline; cudaup lock --offline; cudaup verify").ok().says("No change to");
    }
    assert!(sandbox.path("store/defaults").is_symlink());
    sandbox.run("self uninstall --keep-toolkits").ok();
    assert_eq!(sandbox.read("home/.bashrc"), "# mine\n");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn receipts_of_format_2_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("tar -xzf '{REPOSITORY}/tests/formats/2.tar.gz' -C ..")).ok();
    sandbox.sh("cudaup verify; cudaup install --locked --offline; cudaup exec -- nvcc").ok().prints("nvcc 12.4.1");
    sandbox.run("show").ok().prints("cublas").prints("locked");
}

/// Format 1 has SHA-256 for each file, and format 2 has BLAKE3 for those that it adds.
#[test]
fn a_toolkit_with_a_receipt_of_format_1_is_verified_extended_and_repaired() {
    let sandbox = Sandbox::new();
    sandbox.publish_runfile("12.4.1", &archives::runfile(&fixtures::runfile_entries("12.4.1")));
    sandbox.run("install 12.4 --profile minimal --source runfile").ok();
    let path = sandbox.toolkit("12.4.1").join(".cudaup-receipt.json");
    let mut receipt: serde_json::Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    receipt["format"] = 1.into();
    for (name, entry) in receipt["files"].as_object_mut().unwrap() {
        if entry.as_object_mut().unwrap().remove("blake3").is_some() {
            entry["sha256"] = cudaup::util::digest::sha256_of_file(&path.with_file_name(name)).unwrap().into();
        }
    }
    sandbox.write(&path, format!("{receipt:#}"));

    sandbox.sh("cudaup verify; cudaup component add cublas; cudaup verify").ok();
    let changed: serde_json::Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    let hashes = |kind| changed["files"].as_object().unwrap().values().filter(|entry| entry[kind].is_string()).count();
    assert!(changed["format"] == 2 && hashes("sha256") > 0 && hashes("blake3") > 0, "{changed}");

    sandbox.sh("printf X | dd of=$(cudaup which nvcc) conv=notrunc,nocreat").ok();
    sandbox.run("verify").fails();
    sandbox.sh("cudaup verify --repair; cudaup verify").ok();
}
