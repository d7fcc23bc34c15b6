//! A prompt at which nothing has changed starts no process, and each change is still seen.

use super::*;

/// Loads the hook and makes it count its calls in `calls`. `SETTLE` waits until every file is old enough to watch.
fn counting(shell: Shell, sandbox: &Sandbox, lines: &str) -> Run {
    let counter = sandbox.script("counter", &format!("echo >> {}/calls; exec {CUDAUP} \"$@\"", sandbox.root.display()));
    sandbox.script("bin/calls", &format!("cd {}; touch calls; wc -l < calls; : > calls", sandbox.root.display()));
    let assign = match shell {
        Bash | Zsh => "_cudaup_executable=",
        Fish => "set -g _cudaup_executable ",
        Tcsh => "set _cudaup_executable = ",
    };
    let settle = format!("sleep {}\ncalls >/dev/null", if shell == Tcsh { 1.1 } else { 0.05 });
    shell.typing(sandbox, &format!("HOOK\n{assign}{}\n{}", counter.display(), lines.replace("SETTLE", &settle)))
}

#[test]
fn a_quiet_prompt_starts_no_process() {
    in_each_shell(|shell, sandbox| {
        let venv = sandbox.venv("venv", &["nvidia/cublas/lib/libcublas.so.12"]);
        sandbox.dir("work/b/src/deep");
        let lines = "cd b/src/deep\nSETTLE\ntrue\ntouch unrelated ../other\nexport OTHER=1\ntrue\ncalls\nactive";
        counting(shell, &sandbox.with("VIRTUAL_ENV", venv), lines).prints_only("0\n12.4.1");
    });
}

#[test]
fn each_change_shows_by_the_next_prompt() {
    in_each_shell(|shell, sandbox| {
        let venv = sandbox.venv("venv", &[]);
        sandbox.dir("work/b/src");
        sandbox.script("bin/has-wheel", "case $LD_LIBRARY_PATH in *nvidia/cublas*) echo wheel;; *) echo none;; esac");
        sandbox.script("bin/add-wheel", r#"mkdir -p "$VIRTUAL_ENV/lib/python3.11/site-packages/nvidia/cublas/lib""#);
        sandbox.script("bin/restore-old", "echo 12.4 > ../old; touch -d 2001-01-01 ../old; cp -p ../old .cuda-version");
        let activate = format!("export VIRTUAL_ENV={}", venv.display());
        let steps = [
            ("echo 11.8 > .cuda-version", "active", "11.8.0"),
            ("restore-old", "active", "12.4.1"),
            ("export CUDAUP_VERSION=11.8", "active", "11.8.0"),
            (&activate, "has-wheel", "none"),
            ("add-wheel", "has-wheel", "wheel"),
            ("env cudaup uninstall 11.8", "active", "none"),
        ];
        let lines: String =
            steps.iter().map(|(change, question, _)| format!("SETTLE\n{change}\n{question}\n")).collect();
        counting(shell, sandbox, &format!("cd b/src\n{lines}"))
            .prints_only(steps.map(|(.., answer)| answer).join("\n"));
    });
}

#[test]
fn a_pin_that_arrives_with_an_old_time_and_a_site_that_is_new_are_seen() {
    in_each_shell(|shell, sandbox| {
        sandbox.project("laptop", "11.8").sh("touch -d '1 hour ago' .cuda-version .").ok();
        sandbox.dir("work/b/src");
        sandbox.script("python/bin/python3.11", "");
        sandbox.sh("ln -s python3.11 ../python/bin/python3").ok();
        sandbox.script("bin/add-wheel", "mkdir -p ~/.local/lib/python3.11/site-packages/nvidia/cublas/lib");
        let lines = "cd b/src\nSETTLE\ncp -a ../../../laptop/. .\nactive\nSETTLE\nadd-wheel\nprintenv LD_LIBRARY_PATH";
        counting(shell, &sandbox.first_on_path("python/bin"), lines).prints("11.8.0\n").prints("cublas/lib:");
    });
}

#[test]
fn a_long_lock_is_followed_through_its_digest_and_an_edit_is_seen() {
    let sandbox = Sandbox::new().with_shims();
    let sandbox = sandbox.with("XDG_RUNTIME_DIR", sandbox.dir("run"));
    sandbox.install(&["12.4.0"]).sh("cudaup use 12.4; cudaup lock; seq -f '# %g' 2000 >> cudaup.lock; sleep 0.05").ok();
    sandbox.install(&["12.4.1"]);
    sandbox.sh("nvcc; nvcc; ls ../run/cudaup-*").ok().prints("lock-").never("12.4.1");
    sandbox
        .sh("cudaup lock --upgrade; seq -f '# %g' 2000 >> cudaup.lock; nvcc; sleep 0.05; nvcc")
        .ok()
        .prints("nvcc 12.4.1")
        .never("nvcc 12.4.0");
}

#[test]
fn an_executable_that_has_moved_is_found_again_or_missed_aloud() {
    in_each_shell(|shell, sandbox| {
        let remove = format!("rm {}", sandbox.path("counter").display());
        counting(shell, sandbox, &format!("{remove}\ncd a\nactive")).prints_only("11.8.0");
        let lost = counting(
            shell,
            sandbox,
            &format!("{remove} {}\ncd a\ncd ../b\ntrue", sandbox.path("bin/cudaup").display()),
        );
        assert_eq!([lost.out, lost.err].concat().matches("is gone").count(), 1);
    });
}

#[test]
fn an_rc_file_that_is_read_again_keeps_both_the_users_cd_and_the_hook() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]).run("default --unset").ok();
    sandbox.project("work/b", "12.4");
    let rc = "cd() { builtin cd \"$@\" && echo mine; }\nHOOK";
    Bash.typing(&sandbox, &format!("{rc}\n{rc}\ncd b && nvcc")).prints("mine\nnvcc 12.4.1");
}

#[test]
fn the_users_cuda_home_comes_back_after_direnv() {
    if !has(&["direnv"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.install(&["11.8.0", "12.4.1"]).run("default --unset").ok();
    sandbox
        .project("work/a", "11.8")
        .project("work/b", "12.4")
        .write("work/a/.envrc", "eval \"$(cudaup env)\"; PATH_add bin");
    let lines = "direnv allow a\neval \"$(direnv hook bash)\"\nHOOK\ncd a\ncd ../b\ncd ..\nprintenv CUDA_HOME";
    Bash.typing(&sandbox.with("CUDA_HOME", "/mine"), lines).prints_only("/mine");
}

#[test]
fn a_long_lock_that_is_faulty_is_not_read_again_for_a_check() {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.sh("sleep 0.05; cudaup hook-refresh sh --watch").prints("_cudaup_is_calm");
    sandbox.write("work/cudaup.lock", "not a lock\n".repeat(1_000));
    sandbox.sh("sleep 0.05; cudaup hook-refresh sh --watch").ok().says("cudaup.lock").never("_cudaup_is_calm");
}

#[test]
fn a_lock_of_deeply_dotted_keys_is_refused_before_it_is_parsed() {
    let sandbox = Sandbox::new().project("work", "12.4");
    let keys: String = (0..200).map(|number| format!("k{number}{} = 1\n", ".a".repeat(60))).collect();
    sandbox.write("work/cudaup.lock", format!("format = 1\n{keys}"));
    sandbox.refuses("show", "more entries than a lock can");
}
