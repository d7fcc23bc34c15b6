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
