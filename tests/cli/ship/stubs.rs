//! The profile `build`.

use crate::support::archives::*;
use crate::support::fixtures::in_targets;
use crate::support::*;

const LIST: &str = r#"-- sh -c 'cd "$CUDA_HOME"; ls include/ lib64/ lib64/stubs/ || :'"#;

/// conda-forge has cuSPARSE's header and stub apart, and NVIDIA's archives do not.
fn with_sources() -> Sandbox {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.publish_conda_toolkit();
    let entries = in_targets(vec![file("include/cusparse_v2.h", ""), file("lib/stubs/libcusparse.so", "stub")]);
    sandbox.publish_conda("libcusparse-dev", "12.3.1", &["libcusparse 12.3.1"], &entries);
    sandbox.write("work/a.cu", "#include <cusparse_v2.h>");
    sandbox
}

#[test]
fn it_has_headers_and_stubs_and_the_real_library_comes_later() {
    let sandbox = with_sources();
    let built = sandbox.sh(&format!("cudaup run --profile build {LIST}")).ok().says("(build) from conda-forge");
    built.prints("cusparse_v2.h").prints("libcusparse.so\n").never("libcusparse.so.12");
    sandbox.run("run --profile build -- printenv LD_LIBRARY_PATH LD_RUN_PATH").ok().never("stubs");

    sandbox.script("bin/program", r#"test -e "$CUDA_HOME/lib64/libcusparse.so.12" || { echo 'libcusparse.so.12: cannot open shared object file' >&2; exit 127; }"#);
    sandbox.run("run --profile build -- program").status(127).says("cudaup component add cusparse");
    sandbox.run("run --profile build --yes -- program").ok();
    sandbox
        .sh(&format!("cudaup verify; cudaup component remove cusparse; cudaup verify; cudaup exec {LIST}"))
        .ok()
        .prints("cusparse_v2.h")
        .never("libcusparse.so.12");
}

#[test]
fn an_archive_that_a_library_shares_with_the_stubs_is_fetched_once_and_in_silence() {
    let sandbox = with_sources();
    let server = crate::support::server::Server::plain(&sandbox.path("channel"));
    let served = sandbox.with("CUDAUP_CONDA_MIRROR", &server.url);
    served.run("install --profile build -c cusparse").ok().never("Waiting").never("resuming");
    assert_eq!(server.requests().iter().filter(|request| request.path.contains("libcusparse-dev")).count(), 1);
}

#[test]
fn another_source_gives_the_whole_libraries_and_says_so() {
    let sandbox = with_sources();
    sandbox.run("install --profile build --source redist").ok().says("the whole libraries come");
    sandbox.sh(&format!("cudaup exec {LIST}")).ok().prints("libcublas.so.12");
    let before = sandbox.snapshot();
    sandbox.run("install --profile build").ok();
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_minimal_toolkit_from_elsewhere_gets_just_the_stubs() {
    let sandbox = with_sources();
    sandbox.sh("cudaup install --profile minimal --source redist; cudaup install --profile build").ok();
    sandbox
        .sh(&format!("cudaup exec {LIST}"))
        .ok()
        .prints("cusparse_v2.h")
        .never("libcusparse.so.12")
        .never("libcublas");
}

#[test]
fn a_lock_and_a_mirror_hold_no_library() {
    let sandbox = with_sources();
    sandbox.sh("cudaup use 12.4 --profile build --no-install; cudaup lock; cudaup mirror ../copy").ok();
    let lock = sandbox.read("work/cudaup.lock");
    assert!(lock.contains("libcusparse-dev-") && !lock.contains("libcusparse-12"), "{lock}");
    let in_ci = sandbox.with("CUDAUP_CONDA_MIRROR", sandbox.path("copy/conda-forge"));
    in_ci
        .sh(&format!("cudaup install --locked; cudaup run {LIST}"))
        .ok()
        .prints("cusparse_v2.h")
        .never("libcusparse.so.12");
}
