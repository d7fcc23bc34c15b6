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
