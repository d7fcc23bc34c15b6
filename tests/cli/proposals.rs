//! Every cudaup command that a fix or a hint can print is one that cudaup takes.

use clap::Parser;
use clap::error::ErrorKind;
use cudaup::cli::Cli;
use cudaup::config::{HostCompiler, LibraryPath};
use cudaup::diagnose::fix::{Command, Fix, InstallOptions, OtherMachine, PackageInstall, RELOAD_SHELL, Step};
use cudaup::diagnose::render::{Dialect, Renderer};
use cudaup::model::component::Profile;
use cudaup::model::version::Version;

use crate::support::*;

#[test]
fn each_command_of_a_fix_is_parsed() {
    let machine = OtherMachine { driver: Version::new(&[550, 54]), gpus: vec!["A100".into(), "sm_90".into()] };
    let options = InstallOptions {
        profile: Some(Profile::Libraries),
        host_compiler: Some(HostCompiler::Gcc(10)),
        machine: Some(machine.clone()),
        ..InstallOptions::with_components(&["cublas", "nvrtc"])
    };
    let for_use = InstallOptions { library_path: Some(LibraryPath::Always), ..options.clone() };
    let commands = [
        Command::Install(None, InstallOptions::default()),
        Command::Install(Some("12.4".into()), options),
        Command::Use { version: None, options: for_use.clone(), project: None },
        Command::Use { version: Some("12.4".into()), options: for_use, project: Some("/my project".into()) },
        Command::Default("12.4".into()),
        Command::Link { name: "found-12.4".into(), root: "/opt/my cuda".into() },
        Command::AddComponents(vec!["cublas".into(), "nvrtc".into()]),
        Command::AddLibrary("cudnn@9".into()),
        Command::Repair,
        Command::Setup,
        Command::Suggest(Some("torch".into())),
        Command::Doctor(machine),
        Command::UseInEnvironment,
        Command::Run(vec!["pip".into(), "--help".into()]),
    ];
    for command in commands {
        let line = Renderer::default().step(&command.into());
        assert_eq!(
            Cli::try_parse_from(shlex::split(&line).unwrap()).err().map(|cause| cause.to_string()),
            None,
            "{line}"
        );
    }
}

#[test]
fn each_command_in_a_message_is_parsed() {
    let folders = ["src", "data"].map(|name| walkdir::WalkDir::new(format!("{REPOSITORY}/{name}")));
    let mut count = 0;
    for file in folders.into_iter().flatten().flatten() {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        for (start, end) in [("`cudaup ", '`'), (".run(\"cudaup ", '"'), (".run(format!(\"cudaup ", '"')] {
            for line in text.split(start).skip(1).flat_map(|rest| rest.split(end).next().unwrap().split(" && cudaup "))
            {
                assert!(["12.4", ""].iter().any(|value| is_taken(line, value)), "cudaup {line} in {:?}", file.path());
                count += 1;
            }
        }
    }
    assert!(count > 100, "{count}");
    assert!(!is_taken("install --profile tiny", "") && !is_taken("instal", "") && !is_taken("use --pin", ""));
}

/// `value` stands in for each `{placeholder}`. A message may name a command without its arguments.
fn is_taken(line: &str, value: &str) -> bool {
    let filled: Vec<&str> =
        line.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, after)| after)).collect();
    let kind = Cli::try_parse_from(format!("cudaup {}", filled.join(&format!(" {value} "))).split_whitespace())
        .err()
        .map(|cause| cause.kind());
    matches!(
        kind,
        None | Some(
            ErrorKind::MissingRequiredArgument
                | ErrorKind::DisplayHelp
                | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
        )
    )
}

#[test]
fn a_fix_runs_in_the_users_shell() {
    let sandbox = Sandbox::new().install(&["12.4.1"]).project("work", "12.4").with("GONE", "1");
    let odd = "/it's $HOME `x` \"y\"";
    let steps = [
        Step::Set("SET", odd.into()),
        Step::Unset("GONE"),
        Step::Prepend("EMPTY_PATH", odd.into()),
        Step::Prepend("FULL_PATH", odd.into()),
        Step::AppendFlag("FLAGS", "--b=c d".into()),
        RELOAD_SHELL,
    ];
    let (fix, sandbox) =
        (Fix { steps: steps.into(), advice: None }, sandbox.with("FULL_PATH", "/a:/b").with("FLAGS", "-a"));
    for (shell, dialect) in
        [("bash", Dialect::Posix), ("zsh", Dialect::Posix), ("fish", Dialect::Fish), ("tcsh", Dialect::Csh)]
    {
        if has(&[shell]) {
            let script = sandbox.write("fix", Renderer { dialect, ..Renderer::default() }.line(&fix) + "\nenv\n");
            let run = Run::of(sandbox.command(shell).arg(script), "").ok().never("GONE=").prints("CUDA_HOME=");
            run.prints(format!("SET={odd}\n"))
                .prints(format!("EMPTY_PATH={odd}\n"))
                .prints(format!("FULL_PATH={odd}:/a:/b\n"));
            run.prints("FLAGS=-a --b=c d\n");
        }
    }
}

#[test]
fn a_fix_names_the_environments_own_installer() {
    let upgrade = PackageInstall { upgrade: true, ..PackageInstall::replacing("torch", "torch") };
    let pinned = PackageInstall::replacing("torch", "torch==2.4.0");
    let (uv, conda) = (
        Renderer { uses_uv: true, ..Renderer::default() },
        Renderer { from_conda: vec!["torch".into()], ..Renderer::default() },
    );
    let cases = [
        (&Renderer::default(), &upgrade, "pip install --upgrade torch"),
        (&uv, &upgrade, "uv pip install --upgrade torch"),
        (&conda, &upgrade, "conda update pytorch"),
        (&conda, &pinned, "conda remove --force pytorch && pip install torch==2.4.0"),
    ];
    for (renderer, install, expected) in cases {
        assert_eq!(shlex::split(&renderer.step(&install.clone().into())), shlex::split(expected));
    }
}
