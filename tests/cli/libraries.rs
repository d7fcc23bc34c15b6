use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::*;

const LINKED_CUDNN: &str = r#"cudaup exec -- sh -c 'cat "${LIBRARY_PATH%%:*}/libcudnn.so"'"#;

fn with_cudnn() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    sandbox.publish_cudnn("8.7.0.84", &[11]);
    sandbox.publish_cudnn("8.9.7.29", &[11, 12]);
    sandbox.publish_cudnn("9.1.0.70", &[11, 12]);
    sandbox.run("use 12.4 --profile minimal").ok();
    sandbox
}

#[test]
fn two_projects_on_one_toolkit_have_their_own_cudnn() {
    let new = with_cudnn();
    let old = new.project("old", "12.4");
    old.write("old/cudaup.toml", "# Ours\n[libraries] # pinned\ncudnn = \"9\" # for the model\n");
    old.run("library add cudnn@8.9").ok().says("Added cublas, nvrtc");
    new.run("library add cudnn").ok();
    assert_eq!(old.read("old/cudaup.toml"), "# Ours\n[libraries] # pinned\ncudnn = \"8.9\" # for the model\n");
    assert_eq!(new.read("work/cudaup.toml"), "[libraries]\ncudnn = \"9\"\n");
    old.sh(LINKED_CUDNN).prints_only("8.9.7.29 for 12");
    new.sh(LINKED_CUDNN).prints_only("9.1.0.70 for 12");
    new.sh("find $(cudaup prefix) -name '*cudnn*'; cudaup library list")
        .ok()
        .prints("cudnn@9  9.1.0.70")
        .never("toolkits");
    new.sh("cudaup uninstall cudnn@9; cudaup exec -- true").status(127).says("cuDNN 9 is not installed");
    new.sh("cudaup library remove cudnn; cudaup exec -- env").ok().never("CUDNN_PATH");
}

#[test]
fn a_cudnn_without_a_build_for_this_cuda_lists_those_that_have_one() {
    let sandbox = with_cudnn();
    sandbox.refuses("library add cudnn@8.7", "no cuDNN 8.7 for CUDA 12.4, only 8.9, 9.1");
    sandbox.refuses("library add cudn", "did you mean `cudnn`");
    sandbox.at("home").refuses("library add cudnn", "cudaup use");
    assert!(!sandbox.path("work/cudaup.toml").exists());
}

#[test]
fn show_says_when_the_python_environment_has_its_own_copy() {
    let sandbox = with_cudnn();
    sandbox.run("library add cudnn").ok();
    sandbox.venv("work/.venv", &["nvidia/cudnn/lib/libcudnn.so.9"]);
    sandbox.run("show").ok().prints("Python environment's own copy wins");
    let path = sandbox.run("exec -- printenv LD_LIBRARY_PATH").ok().out;
    let position = |part| path.find(part).unwrap();
    assert!(position(".venv") < position("libraries/") && position("libraries/") < position("toolkits/"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_old_cudnn_tarball_is_chosen_by_the_table_and_unpacked_from_its_own_layout() {
    let sandbox = Sandbox::new();
    sandbox.install(&["10.2.89"]).run("use 10.2").ok();
    let entries = cudnn("7.6.5", 10)
        .into_iter()
        .map(|entry| Entry { name: format!("cuda/{}", entry.name.replace("lib/", "lib64/")), ..entry });
    let tarball = gzip(&tar(&entries.collect::<Vec<_>>()));
    let path = "compute/redist/cudnn/v7.6.5/cudnn-10.2-linux-x64-v7.6.5.32.tgz";
    sandbox.write(format!("mirror/{path}"), &tarball);
    // The table has the hash of NVIDIA's file, so the fixture gets in only through a lock that has its own.
    sandbox.refuses("library add cudnn@7.6.5", "expected 600267f2");
    sandbox.write("work/cudaup.toml", "[libraries]\ncudnn = \"7.6.5\"\n");
    let swap = format!(
        "cudaup lock; sed -i 's/600267f2[0-9a-f]*/{}/' cudaup.lock; cudaup install --locked",
        cudaup::util::digest::sha256(&tarball)
    );
    sandbox.sh(&swap).ok();
    sandbox.sh(LINKED_CUDNN).prints_only("7.6.5 for 10");
}

#[test]
fn an_archive_that_the_user_downloaded_is_checked_and_installed() {
    let sandbox = with_cudnn();
    let archive = xz(&tar(&below("cudnn-archive", cudnn("9.5.1", 12))));
    sandbox.write("work/cudnn-9.5.1_cuda11-archive.tar.xz", &archive);
    sandbox.refuses("library add cudnn --from cudnn-9.5.1_cuda11-archive.tar.xz", "is for CUDA 11");
    sandbox.write("work/mine.tar.xz", &archive);
    sandbox.refuses("library add nccl --from mine.tar.xz", "no NCCL headers");
    sandbox.run("library add cudnn --from mine.tar.xz").ok().says("cuDNN 9.5.1");
    sandbox.sh(LINKED_CUDNN).prints_only("9.5.1 for 12");
    sandbox.sh("rm ../store/libraries/*/include/*; cudaup verify --repair").status(3).says("--from FILE");
    sandbox.sh("cudaup library add cudnn --from mine.tar.xz; cudaup verify").ok();
}

#[test]
fn cutensor_and_nccl_get_the_build_for_the_toolkits_major() {
    let sandbox = with_cudnn();
    let platform = cudaup::model::platform::Platform::host().to_string();
    let folders =
        vec![file("include/cutensor.h", ""), file("lib/11/libcutensor.so", "11"), file("lib/12/libcutensor.so", "12")];
    let archive = sandbox.publish_archive("cutensor", "libcutensor", &platform, folders);
    sandbox.publish_manifest(
        "cutensor",
        "2.0.2",
        &serde_json::json!({"libcutensor": {"version": "2.0.2.5", &platform: archive}}),
    );
    for cuda in ["12.9", "13.5"] {
        let archive = sandbox.publish_archive("nccl", "nccl", &platform, vec![file("lib/libnccl.so", cuda)]);
        sandbox.publish_manifest(
            "nccl",
            &format!("2.32.6-cuda{cuda}"),
            &serde_json::json!({"nccl": {"version": "2.32.6", &platform: archive}}),
        );
    }
    sandbox.sh(r#"cudaup library add cutensor nccl; cudaup exec -- sh -c 'cat $CUTENSOR_ROOT/lib/*.so $NCCL_HOME/lib64/*.so'"#).prints_only("1212.9");
}
