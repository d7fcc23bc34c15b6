//! Commands that run at the same time, or after one that died.

use crate::support::archives::*;
use crate::support::server::Server;
use crate::support::*;

#[test]
fn ranks_make_one_download_and_one_trial_with_or_without_flock() {
    if !has(&["cc", "g++"]) {
        return;
    }
    let sandbox = Sandbox::new().without("CUDAUP_HOST_COMPILER").project("work", "12.4");
    let mut components = fixtures::components("12.4.1");
    components[0].1 = vec![program("bin/nvcc", r#"case $* in *trial.cu*) echo >>~/trials; sleep 0.2; esac"#)];
    sandbox.publish_components("12.4.1", components);
    sandbox.write("work/a.cu", "#include <nvrtc.h>");
    sandbox.sh("cc -shared -fPIC -include errno.h -x c - -o ../no-flock.so <<<'int flock() { errno = ENOSYS; return -1; }'").ok();
    for preload in [String::new(), sandbox.path("no-flock.so").display().to_string()] {
        let server = Server::plain(&sandbox.path("mirror"));
        let ranks = r#"rm -rf "$CUDAUP_HOME" ~/trials
            seq 12 | xargs -P 12 -I @ cudaup run -- sh -c 'cat "$CUDA_HOME/include/nvrtc.h"; echo' | grep -o nvrtc | wc -l
            wc -l <~/trials"#;
        sandbox.with("LD_PRELOAD", preload).with("CUDAUP_NVIDIA_MIRROR", &server.url).sh(ranks).prints_only("12\n1");
        let requests = server.requests();
        assert_eq!(requests.iter().filter(|request| format!("{request:?}").contains("cuda_nvrtc")).count(), 1);
    }
}

#[test]
fn a_lock_of_another_host_holds_until_its_heartbeat_has_stopped() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1", "11.8.0"]);
    let lease = sandbox.write("store/locks/12.4.1.lease", "another host").display().to_string();
    sandbox.sh("timeout 1 cudaup uninstall 12.4").status(124).says("Waiting");
    sandbox.sh(&format!("touch -d '1 hour ago' {lease}; cudaup uninstall 12.4; ! test -e {lease}")).ok();

    // A time in the future, as from a clock that is ahead, leaves only the waiter's own watch.
    sandbox
        .sh(r#"touch -d tomorrow "$CUDAUP_HOME"/locks/11.8.0.lease{,.lease}; timeout 100 cudaup uninstall 11.8"#)
        .ok();
}

/// A project with a lock, and a script that runs `$1` while cuDNN is being added to it.
fn adding_cudnn() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    sandbox.publish_cudnn("9.1.0.70", &[12]);
    sandbox.sh("cudaup use 12.4 -c cublas; cudaup lock").ok();
    let script = r#"exec 9>>"$CUDAUP_HOME/locks/staging"; flock 9
        cudaup library add cudnn@9 2>first 9>&- & first=$!
        until grep -q Installing first; do sleep 0.02; done
        sh -c "$1" 9>&- & second=$!
        sleep 1; flock -u 9; wait $second || exit 9; wait $first"#;
    sandbox.script("bin/meanwhile", script);
    sandbox
}

#[test]
fn two_changes_to_one_project_both_land() {
    let sandbox = adding_cudnn();
    sandbox.sh("meanwhile 'cudaup component add cusparse'; cudaup install --locked").ok();
    sandbox.sh("cat cudaup.lock").prints("cudnn").prints("libcusparse");
}

#[test]
fn a_change_by_anything_else_is_not_overwritten() {
    let sandbox = adding_cudnn();
    sandbox.sh(r##"meanwhile 'echo "# pulled" >> cudaup.lock'"##).status(1);
    sandbox.sh("cat first; tail -1 cudaup.lock").prints("run the command again").prints("# pulled");
}

#[test]
fn a_build_whose_toolkit_is_removed_does_not_go_on_with_another() {
    for how in ["run", "exec"] {
        let sandbox = Sandbox::new().project("work", "12.4");
        sandbox.install(&["12.4.1"]).foreign_toolkit("system", "11.5.0");
        let build = format!("cudaup {how} -- sh -c 'nvcc; cudaup uninstall 12.4; env nvcc'");
        sandbox.first_on_path("system/bin").sh(&build).status(127).prints("nvcc 12.4.1").never("foreign");
    }
}

#[test]
fn uninstall_keeps_the_users_files_in_a_view_and_beside_a_damaged_receipt() {
    let sandbox = Sandbox::new();
    sandbox.install(&["11.8.0", "12.4.1"]);
    let fill = r#"cudaup exec 11.8 -- sh -c 'echo mine > $CUDA_HOME/bin/ctadvisor; ln -s /bin/true $CUDA_HOME/link'
        cd "$CUDAUP_HOME"; echo mine > toolkits/12.4.1/work.cu; : > toolkits/12.4.1/.cudaup-receipt.json
        cudaup uninstall 12.4; cudaup default 11.8; cudaup uninstall 11.8; cudaup prune"#;
    sandbox.sh(fill).ok().says("set-aside");
    sandbox
        .sh(r#"cd "$CUDAUP_HOME"; cat views/11.8.0/bin/ctadvisor set-aside/*/files/work.cu; views/11.8.0/link"#)
        .ok();
}

#[test]
fn install_writes_nothing_to_a_read_only_home_when_a_shared_store_has_everything() {
    if !has_namespaces() {
        return;
    }
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.install(&["12.4.1"]);
    let user = sandbox.without("CUDAUP_HOME").without("CUDAUP_HOST_COMPILER").with("CUDAUP_SHARED", sandbox.store());
    let script = "mount --bind -o ro ~ ~ && cudaup install && cudaup run -- nvcc";
    user.sh(&format!("unshare -Urm sh -c '{script}'")).ok().prints("nvcc 12.4.1");
}
