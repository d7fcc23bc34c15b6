use std::os::unix::fs::MetadataExt;

use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::server::*;
use crate::support::*;

#[test]
fn two_installs_of_one_version_at_once_fetch_it_once() {
    let sandbox = Sandbox::new();
    sandbox.publish_runfile("12.4.1", &runfile(&runfile_entries("12.4.1")));
    let server = Server::start(&sandbox.path("mirror"), |_| Answer::Trickle(10));
    let script = "cudaup install 12.4 & first=$!; cudaup install 12.4; wait $first; cudaup verify";
    sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url).sh(script).ok().prints("12.4.1: ok");
    assert_eq!(server.requests().iter().filter(|request| request.sent > 1).count(), 1);
}

#[test]
fn patch_releases_share_archives_and_large_files_and_part_without_harm() {
    let sandbox = Sandbox::new();
    for version in ["12.4.0", "12.4.1"] {
        let large = vec![
            ("libcufft", vec![file("lib/libcufft.so", noise(1, 1_100_000))]),
            ("libnpp", vec![file("lib/libnpp.so", noise(2, 1_100_000)), file("include/npp.h", version)]),
        ];
        sandbox.publish_components(version, [components(version), large].concat());
    }
    sandbox.run("install 12.4.0").ok();
    let fetched = sandbox.run("install 12.4.1 --json").ok().says("reused").json()["archives"].clone();
    assert_eq!(
        fetched.as_array().unwrap().iter().map(|archive| archive["component"].as_str().unwrap()).collect::<Vec<_>>(),
        ["nvcc", "npp"]
    );
    let has_reflinks = sandbox.sh("cp --reflink=always ../catalog.tsv clone").code == Some(0);
    for library in ["libcufft.so", "libnpp.so"] {
        let file = sandbox.toolkit("12.4.1").join("lib64").join(library).metadata().unwrap();
        assert_eq!((file.nlink(), file.mode() & 0o777), if has_reflinks { (1, 0o644) } else { (2, 0o444) });
    }
    sandbox.sh("cudaup verify; cudaup uninstall 12.4.0; cudaup verify").ok();
}

#[test]
fn verify_names_damage_and_repair_fetches_only_what_is_damaged() {
    for source in ["redist", "runfile"] {
        let sandbox = Sandbox::new();
        sandbox.publish_redist("12.4.1");
        sandbox.publish_runfile("12.4.1", &runfile(&runfile_entries("12.4.1")));
        sandbox.publish_cudnn("9.1.0.70", &[12]);
        sandbox.sh(&format!("cudaup use 12.4 --source {source}; cudaup library add cudnn")).ok();
        let before = sandbox.snapshot();
        let damage = r#"cd "$CUDAUP_HOME"; rm libraries/*/include/cudnn.h; cd toolkits/*; echo CUBLA > include/cublas.h; chmod -x bin/nvcc; rm lib64 pkgconfig/cudart-12.4.pc"#;
        sandbox.sh(damage).ok();
        sandbox
            .run("verify")
            .status(3)
            .prints("cublas.h")
            .prints("not executable: bin/nvcc")
            .prints("missing: lib64")
            .says("--repair");
        sandbox.run("verify --repair").ok().says(if source == "redist" { "2 archives" } else { "linux.run" });
        assert_eq!(sandbox.snapshot(), before);
    }
}

#[test]
fn prune_removes_leftovers_and_downloads_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]);
    ["toolkits", "staging", "downloads"]
        .iter()
        .for_each(|folder| drop(sandbox.write(format!("store/{folder}/mine/notes"), "not cudaup's")));
    let clean = sandbox.snapshot();
    ["staging/cudaup-staging-dead/0", &format!("downloads/{}/0", "a".repeat(64)), "toolkits/11.8.0/.cudaup-removed"]
        .iter()
        .for_each(|name| drop(sandbox.write(format!("store/{name}"), "x")));
    assert_eq!(sandbox.run("prune --dry-run --json").json()["removed"].as_array().unwrap().len(), 3);
    assert!(sandbox.path("store/staging/cudaup-staging-dead/0").exists());
    sandbox.run("prune").ok();
    assert_eq!(sandbox.snapshot(), clean);
}

#[test]
fn a_shared_store_is_readable_whatever_the_umask_and_is_never_written_to() {
    let admin = Sandbox::new();
    admin.publish_redist("12.4.1");
    admin.sh("umask 077; cudaup install 12.4 -c nvrtc; cudaup config set timeout 7").ok();
    admin
        .sh(r#"find "$CUDAUP_HOME" ! -type l ! -path '*/locks/*' \( ! -perm -o=r -o -type d ! -perm -o=x \)"#)
        .prints_only("");
    let before = admin.snapshot();
    let user = admin.with("CUDAUP_SHARED", admin.store()).with("CUDAUP_HOME", admin.path("own"));
    user.run("exec -- nvcc").ok().prints(admin.toolkit("12.4.1"));
    user.run("config get timeout").prints_only("7");
    assert!(!user.store().exists());
    user.run("use 12.4").ok().never("Installing");
    user.refuses("uninstall 12.4", "not installed in");
    user.refuses("component add cublas", "shared toolkit");
    user.sh("cudaup install 12.4 -c cublas; cudaup prune; cudaup prefix")
        .prints_only(user.toolkit("12.4.1"))
        .says("reused");
    assert!(user.toolkit("12.4.1").join("include/nvrtc.h").exists());
    assert_eq!(admin.snapshot(), before);
}

#[test]
fn what_another_platform_or_a_newer_cudaup_stored_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]);
    let path = sandbox.toolkit("12.4.1").join(".cudaup-receipt.json");
    let receipt = sandbox.read(&path);
    sandbox.write(&path, receipt.replace(&cudaup::model::platform::Platform::host().to_string(), "linux-aarch64"));
    ["prefix", "install 12.4", "uninstall 12.4"]
        .iter()
        .for_each(|command| drop(sandbox.refuses(command, "a store for each platform")));
    sandbox.write(&path, receipt.replace("\"format\": 2", "\"format\": 3"));
    sandbox.refuses("install 12.4", "newer cudaup");
    sandbox.write(&path, &receipt[..50]);
    sandbox.refuses("prefix", "is damaged");
    sandbox.run("uninstall 12.4").ok();
    sandbox.write("store/store.json", "{\"format\": 2}");
    sandbox.refuses("list", "newer cudaup");
}

#[test]
fn reading_commands_write_nothing_and_wait_for_no_lock() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]);
    let script = r#"touch stamp; sleep 0.02; exec 8>>"$CUDAUP_HOME/locks/12.4.1" 9>>"$CUDAUP_HOME/locks/staging"; flock 8; flock 9
        for command in nvcc 'cudaup list' 'cudaup show' 'cudaup env' 'cudaup hook-refresh sh'; do timeout 20 $command >/dev/null; done
        find .. -newer stamp"#;
    sandbox.with_shims().sh(script).prints_only("");
}
