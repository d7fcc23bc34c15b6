//! One set of scenarios for real bash, zsh, fish and tcsh.

mod watch_list;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::shells::Shell::{self, *};
use crate::support::*;

/// Projects `a` on 11.8 and `b` on 12.4, and no default. `active` prints the active toolkit.
fn in_each_shell(scenario: impl Fn(Shell, &Sandbox)) {
    for shell in [Bash, Zsh, Fish, Tcsh].into_iter().filter(|shell| has(&[shell.name()])) {
        let sandbox = Sandbox::new();
        sandbox.install(&["11.8.0", "12.4.1"]).run("default --unset").ok();
        sandbox.project("work/a", "11.8").project("work/b", "12.4");
        sandbox.script("bin/active", "basename \"${CUDA_HOME:-none}\"");
        sandbox.script("bin/dump", "env -0 | grep -zvE '^(_|OLDPWD|PWD|SHLVL)=' | sort -z | md5sum");
        println!("in {shell:?}");
        scenario(shell, &sandbox);
    }
}

#[test]
fn the_toolkit_follows_cd_pushd_and_popd_within_one_command_line() {
    in_each_shell(|shell, sandbox| {
        let lines = "HOOK\nactive\ncd a && active && cd ../b && active\npushd ../a >/dev/null && active && popd >/dev/null && active\ncd .. && active";
        shell.typing(sandbox, lines).prints_only("none\n11.8.0\n12.4.1\n11.8.0\n12.4.1\nnone").never("cudaup:");
        shell.typing(sandbox, "HOOK\ncd b && nvcc\ncd nowhere || echo failed").prints("nvcc 12.4.1").prints("failed");
    });
}

#[test]
fn a_thousand_switches_leave_the_environment_as_it_began() {
    in_each_shell(|shell, sandbox| {
        let foreign = sandbox.foreign_toolkit("module", "10.2.89");
        sandbox.venv("work/b/.venv", &["nvidia/cublas/lib/libcublas.so.12"]);
        let sandbox = sandbox.first_on_path("module/bin").with("CUDA_HOME", foreign).with("LD_LIBRARY_PATH", "/mine");
        let lines =
            format!("dump\nHOOK\ncd a\n{}\nnvcc\ncd ..\ndump\nnvcc", "cd ../b; cd ../a; ".repeat(25).repeat(20));
        let out = shell.typing(&sandbox, &lines).ok().out;
        let out: Vec<&str> = out.lines().collect();
        assert!(out[0] == out[2] && out[1].starts_with("nvcc 11.8.0") && out[3].starts_with("foreign"), "{out:?}");
    });
}

#[test]
fn an_edited_pin_and_a_new_virtualenv_show_by_the_next_prompt() {
    in_each_shell(|shell, sandbox| {
        let venv = sandbox.venv("venv", &["nvidia/nvjitlink/lib/libnvJitLink.so.12"]);
        let lines = format!(
            "HOOK\ncd a\necho 12.4 > .cuda-version\nactive\nexport VIRTUAL_ENV={}\nprintenv LD_LIBRARY_PATH\ncudaup use 11.8{}active",
            venv.display(),
            if shell == Tcsh { "\n" } else { " && " }
        );
        shell.typing(sandbox, &lines).prints("12.4.1\n").prints("nvjitlink/lib:").prints("\n11.8.0\n");
    });
}

#[test]
fn only_cudaups_own_entries_are_removed_and_the_users_order_stands() {
    in_each_shell(|shell, sandbox| {
        let lines = "HOOK\ncd a\nexport PATH=\"/venv/bin:$PATH\"\nprintenv PATH\ncd ../b\nprintenv PATH\nexport CUDA_PATH=/theirs\ncd ..\nprintenv PATH CUDA_PATH LD_LIBRARY_PATH";
        let (path, bin) = (sandbox.vars["PATH"].display(), |name| sandbox.view(name).join("bin"));
        let expected = format!(
            "/venv/bin:{}:{path}\n/venv/bin:{}:{path}\n/venv/bin:{path}\n/theirs\n",
            bin("11.8.0").display(),
            bin("12.4.1").display()
        );
        assert_eq!(shell.typing(sandbox, lines).out, expected);
    });
}

#[test]
fn a_restored_or_rebuilt_path_is_put_right() {
    in_each_shell(|shell, sandbox| {
        let deactivate = "HOOK\ncd a\nexport SAVED=\"$PATH\"\ncd ../b\nexport PATH=\"$SAVED\"\nprintenv PATH";
        shell.typing(sandbox, deactivate).prints("12.4.1").never("11.8.0");
        let login_profile = format!("HOOK\ncd a\nexport PATH={}\nnvcc", sandbox.vars["PATH"].display());
        shell.typing(sandbox, &login_profile).prints("nvcc 11.8.0");
        let conda = sandbox.foreign_toolkit("conda", "12.0.0");
        shell
            .typing(
                sandbox,
                &format!("HOOK\ncd a\nexport CONDA_PREFIX={0} PATH=\"{0}/bin:$PATH\"\nnvcc", conda.display()),
            )
            .prints("nvcc 11.8.0");
    });
}

#[test]
fn nested_shells_and_a_second_load_add_nothing() {
    in_each_shell(|shell, sandbox| {
        sandbox.write("inner", format!("{}\ndump\ncd ..\nactive\n", shell.hook()));
        let out = shell
            .typing(sandbox, &format!("HOOK\ncd a\ndump\nHOOK\ndump\n{} ../../inner\ncd ..\nactive", shell.name()))
            .ok()
            .out;
        let out: Vec<&str> = out.lines().collect();
        assert_eq!(out, [out[0], out[0], out[0], "none", "none"]);
    });
}

#[test]
fn a_program_keeps_its_pin_except_in_another_pinned_project() {
    in_each_shell(|shell, sandbox| {
        sandbox.project("work/a/vendored", "12.4");
        let job = |folder: &str| format!("HOOK\ncd a\nsh -c 'cd {folder}; nvcc; $CUDAUP_HOME/shims/nvcc'");
        for folder in ["vendored", "/"] {
            assert_eq!(shell.typing(sandbox, &job(folder)).out.matches("nvcc 11.8.0").count(), 2);
        }
        shell.typing(sandbox, &job("../b")).says("asks for 12.4").says("cudaup exec").never("nvcc 1");
    });
}

#[test]
fn shell_overrides_the_pin_for_one_shell() {
    in_each_shell(|shell, sandbox| {
        if shell == Tcsh {
            return drop(sandbox.with("SHELL", "/bin/tcsh").refuses("shell 12.4", "setenv CUDAUP_VERSION 12.4"));
        }
        let lines = "HOOK\ncd a\ncudaup shell 12.4 && active\ncudaup shell\ncudaup shell 9.9 || active\ncudaup shell system && active\ncudaup shell --unset && active\ncudaup shell --help";
        shell.typing(sandbox, lines).prints("12.4.1\n12.4\n12.4.1\nnone\n11.8.0\nUse a version");
        sandbox.refuses("shell 12.4", "export CUDAUP_VERSION=12.4");
    });
}

#[test]
fn trouble_costs_one_line_and_leaves_a_usable_shell() {
    in_each_shell(|shell, sandbox| {
        sandbox.project("work/absent", "12.9").project("work/broken", "what?").project("work/linked", "site");
        sandbox.foreign_toolkit("gone", "12.2.0");
        sandbox.sh("cudaup link site ../gone; rm -r ../gone; mkdir doomed").ok();
        for (enter, words) in [
            ("cd ../absent", "not installed"),
            ("cd ../broken", "not a CUDA version"),
            ("cd ../linked", "no longer at"),
            ("cd ../doomed; rmdir ../doomed", "no longer exists"),
        ] {
            let run = shell.typing(
                sandbox,
                &format!("HOOK\ncd a\n{enter}\ntrue\nactive\ntrue\ncd {}/b && active", sandbox.cwd.display()),
            );
            assert_eq!(run.prints_only("none\n12.4.1").says(words).err.matches("cudaup:").count(), 1, "{}", run.err);
        }
        sandbox.write("store/config.toml", "nonsense");
        assert_eq!(
            shell.typing(sandbox, "HOOK\ntrue\necho fine").prints_only("fine").err.matches("cudaup:").count(),
            1
        );
    });
}

#[test]
fn odd_names_stay_text() {
    in_each_shell(|shell, sandbox| {
        let odd = sandbox.path(OsStr::from_bytes(b"a b'c\"$(touch pwned)`touch pwned`\\\n\xff@CUDAUP@!*"));
        std::fs::create_dir(&odd).unwrap();
        std::os::unix::fs::symlink(CUDAUP, odd.join("cudaup")).unwrap();
        let sandbox = sandbox
            .with("CUDAUP_HOME", odd.join("store"))
            .with("CUDA_PATH", &odd)
            .with("ODD", &odd)
            .first_on_path(&odd);
        sandbox.sh(r#"cudaup install 11.8; cudaup default --unset; cp -r a "$ODD/project""#).ok();
        sandbox.script("bin/same", r#"[ "$CUDA_HOME" = "$ODD/store/views/11.8.0" ] && echo same"#);
        let project = if shell == Tcsh { "$ODD:q/project" } else { "\"$ODD/project\"" };
        let out = shell.typing(&sandbox, &format!("dump\nHOOK\ncd {project} && same\ncd /\ndump")).ok().out;
        assert_eq!(out.lines().collect::<Vec<_>>(), [out.lines().next().unwrap(), "same", out.lines().next().unwrap()]);
        let eval = match shell {
            Fish => "cudaup env 11.8 --format fish | source",
            Tcsh => "eval \"`cudaup env 11.8 --format tcsh`\"",
            Bash | Zsh => "eval \"$(cudaup env 11.8)\"",
        };
        shell.typing(&sandbox, &format!("{eval}\nsame")).prints_only("same");
        sandbox.run(&format!("setup {}", shell.name())).ok();
        let mut start_up = sandbox.without("CUDAUP_HOME").command("setsid");
        // With -c, tcsh does not count as interactive.
        let (arguments, input) =
            if shell == Tcsh { (&[][..], "cd a && same\n") } else { (&["-c", "cd a && same"][..], "") };
        Run::of(start_up.args(["-w", shell.name(), "-i"]).args(arguments), input).prints("same");
        sandbox.sh("find .. -name pwned").prints_only("");
    });
}

#[test]
fn a_store_with_a_colon_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    let sandbox = sandbox.with("CUDAUP_HOME", sandbox.path("a:b"));
    sandbox.refuses("install 12.4", "colon");
    sandbox.refuses("setup", "colon");
}

#[test]
fn set_eu_and_the_exit_status_survive() {
    in_each_shell(|shell, sandbox| {
        if shell == Fish {
            return drop(
                Run::of(
                    sandbox.command("fish").arg("-c").arg(format!(
                        "{}; sh -c 'exit 7'; emit fish_prompt; cudaup list; cudaup prefix 9; echo $status",
                        shell.hook()
                    )),
                    "",
                )
                .prints("1\n"),
            );
        }
        if shell == Tcsh {
            return drop(shell.typing(sandbox, "HOOK\nsh -c 'exit 7'\necho $status").prints_only("7"));
        }
        sandbox.project("work/absent", "12.9");
        shell
            .typing(
                sandbox,
                "set -eu\nHOOK\ncd a\ncd ../absent\ncd\ncudaup shell 12.4\nactive\ncudaup shell --unset\nactive",
            )
            .prints_only("12.4.1\nnone");
        shell.typing(sandbox, "HOOK\nsh -c 'exit 7'\necho $?").prints_only("7");
    });
}

#[test]
fn bash_keeps_its_prompt_commands_and_a_cd_of_the_users_own() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]).run("default --unset").ok();
    sandbox.project("work/b", "12.4");
    let theme = "theme() { echo \"status $?\"; }";
    Bash.typing(&sandbox, &format!("{theme}\nHOOK\nPROMPT_COMMAND+=';theme'\n(exit 7)")).prints("status 7");
    Bash.typing(&sandbox, &format!("{theme}\nPROMPT_COMMAND='theme;'\nHOOK\n(exit 7)"))
        .prints("status 7")
        .never("syntax error");
    Bash.typing(&sandbox, "PROMPT_COMMAND=(true 'true x')\nHOOK\nHOOK\ndeclare -p PROMPT_COMMAND")
        .prints("-a PROMPT_COMMAND=([0]=\"true\" [1]=\"true x\" [2]=\"_cudaup_refresh\")");
    Bash.typing(&sandbox, "cd() { builtin cd \"$@\" && echo mine; }\nalias pushd='pushd -n'\nHOOK\nHOOK\ncd b && nvcc")
        .prints("mine\nnvcc 12.4.1");
}

#[test]
fn direnv_beside_the_hook_leaves_nothing_behind() {
    if !has(&["direnv"]) {
        return;
    }
    in_each_shell(|shell, sandbox| {
        sandbox.write("work/a/.envrc", "PATH_add tools\nexport LD_LIBRARY_PATH=/theirs:$LD_LIBRARY_PATH\n");
        sandbox.write("work/b/.envrc", "eval \"$(cudaup env)\"\n");
        sandbox.sh("direnv allow a; direnv allow b").ok();
        let direnv = match shell {
            Fish => "direnv hook fish | source".into(),
            Tcsh => "eval `direnv hook tcsh`".into(),
            Bash | Zsh => format!("eval \"$(direnv hook {})\"", shell.name()),
        };
        // In tcsh, direnv replaces any earlier `precmd`, so it has to come first.
        for order in [format!("{direnv}\nHOOK")].into_iter().chain((shell != Tcsh).then(|| format!("HOOK\n{direnv}"))) {
            let run = shell.typing(
                sandbox,
                &format!("{order}\ncd a\nactive\ncd ../b\nactive\ncd ..\ntrue\nactive\nprintenv PATH LD_LIBRARY_PATH"),
            );
            assert_eq!(run.out, format!("11.8.0\n12.4.1\nnone\n{}\n", sandbox.vars["PATH"].display()), "{order}");
        }
    });
}

#[test]
fn setup_serves_tmux_panes_and_login_shells_and_is_safe_to_run_twice() {
    if !has(&["tmux"]) {
        return;
    }
    in_each_shell(|shell, sandbox| {
        let sandbox = sandbox.with("SHELL", format!("/usr/bin/{}", shell.name())).with("TERM", "xterm");
        sandbox.run("setup").ok().says("Added to");
        let files = "cd; find . -type f -exec md5sum {} +";
        let before = sandbox.sh(files).ok().out;
        sandbox.run("setup").ok().says("set up already").never("Added");
        assert_eq!(sandbox.sh(files).ok().out, before);
        sandbox.sh(&format!("cd b; exec -l {} -c nvcc", shell.name())).ok().prints("nvcc 12.4.1");

        // The pane inherits an active toolkit, and its login profile may rebuild PATH.
        let script = r#"cd a; eval "$(cudaup env)"; tmux="tmux -S $HOME/socket"; $tmux new-session -d; trap '$tmux kill-server' EXIT
            type_and_wait() { $tmux send-keys "$1" Enter; for _ in $(seq 300); do test -s $2 && return; sleep 0.1; done; $tmux capture-pane -p >&2; return 1; }
            type_and_wait 'echo 12.4 > .cuda-version; echo > typed' typed
            type_and_wait 'printenv PATH > seen' seen; cat seen"#;
        let path = sandbox.sh(script).ok().never("11.8.0").out;
        assert_eq!(path.matches("12.4.1/bin").count(), 1);
    });
}

#[test]
fn a_read_only_rc_file_gets_the_line_printed() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("echo mine > ~/.bashrc; chmod 444 ~/.bashrc; cudaup setup")
        .ok()
        .says("add this line yourself")
        .says("init.sh ]; then");
    assert_eq!(sandbox.read("home/.bashrc"), "mine\n");
    assert!(sandbox.read("home/.profile").contains("init.sh"));
}

#[test]
fn env_serves_scripts_and_editors() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with("CUDAUP_HOME", sandbox.path("my store"));
    sandbox.install(&["11.8.0", "12.4.1"]);
    let twice = r#"/bin/sh -euc 'eval "$(cudaup env 11.8)"; eval "$(cudaup env 12.4 --format sh)"; eval "$(cudaup env)"; echo "$LD_LIBRARY_PATH"'"#;
    sandbox.sh(twice).prints_only(sandbox.toolkit("12.4.1").join("lib64"));
    sandbox
        .run("env --format dotenv")
        .ok()
        .prints(format!("CUDA_HOME='{}'\n", sandbox.view("11.8.0").display()))
        .never("export");
}
