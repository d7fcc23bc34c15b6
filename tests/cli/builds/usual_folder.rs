//! The private `/usr/local/cuda`, on a machine that has another toolkit there.

use super::*;

const MAKEFILE: &str = "SDK = /usr/local/cuda\nall:\n\t@$(SDK)/bin/nvcc; /usr/local/cuda-8.0/bin/nvcc || :\n\
    \t@id -u; echo kept > /usr/local/share/file; mkdir /usr/local/new || :\n";

/// Runs `cudaup run -- make` behind `prefix`, and then lists the machine's own folder.
fn build(prefix: &str) -> Run {
    let sandbox = with_makefile(MAKEFILE).with("PREFIX", prefix);
    sandbox.foreign_toolkit("local/cuda", "11.8.0");
    sandbox.dir("local/share");
    sandbox.write(
        "build.sh",
        r#"mount --bind ../local /usr/local
        eval "$PREFIX cudaup run -- make"
        /usr/local/cuda/bin/nvcc; cat /usr/local/share/file; echo "has" $(ls /usr/local)"#,
    );
    sandbox.sh("unshare -Urm bash -e ../build.sh").ok().prints("foreign nvcc 11.8.0\nkept\n")
}

fn is_private(run: Run) {
    assert_eq!(run.out.matches("nvcc 12.4.1").count(), 2, "{run:?}");
    run.says("is the chosen toolkit, because Makefile:").says("Read-only file system").prints("has cuda share");
}

#[test]
fn root_gets_the_chosen_toolkit_there_and_the_real_folder_stays() {
    if has_namespaces() {
        is_private(build("").prints("\n0\n"));
    }
}

#[test]
fn so_does_another_user_who_keeps_their_id() {
    if has_namespaces() {
        is_private(build("unshare --map-user=1234 --map-group=1234").prints("\n1234\n"));
    }
}

#[test]
fn where_namespaces_are_forbidden_make_gets_a_variable_and_the_rest_is_said() {
    if has_namespaces() {
        let forbid = "echo 1 > /proc/sys/user/max_user_namespaces; unshare --map-user=1234 --map-group=1234";
        let run = build(forbid).says("warning: Makefile:").says("forbids namespaces").says("make gets SDK");
        assert_eq!(run.out.matches("nvcc 12.4.1").count(), 1, "{run:?}");
    }
}

#[test]
fn a_script_of_any_name_gets_it_too_and_any_other_command_a_warning() {
    if !has_namespaces() {
        return;
    }
    let sandbox = with_makefile(MAKEFILE);
    sandbox.foreign_toolkit("local/cuda", "11.8.0");
    sandbox.script("work/go", "/usr/local/cuda/bin/nvcc");
    let run = |command| {
        sandbox.sh(&format!("unshare -Urm sh -c 'mount --bind ../local /usr/local; cudaup run -- {command}'"))
    };
    run("./go").ok().prints("nvcc 12.4.1");
    run("true").ok().says("warning: Makefile:").says("does not look like a build");
}

#[test]
fn a_command_that_is_no_build_gets_no_namespace() {
    let sandbox = with_makefile(MAKEFILE);
    let own = std::fs::read_link("/proc/self/ns/mnt").unwrap();
    sandbox.run("run -- readlink /proc/self/ns/mnt").prints_only(own);
}
