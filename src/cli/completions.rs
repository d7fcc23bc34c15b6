//! `cudaup completions`. The scripts ask cudaup at each Tab, so they know what is installed.

use std::ffi::OsString;

use clap_complete::engine::{ArgValueCandidates, CompletionCandidate};
use clap_complete::env::CompleteEnv;

use crate::model::library::Library;
use crate::model::{compat, component};
use crate::selection::Context;
use crate::shell::Shell;
use crate::util::error::{Result, error};
use crate::util::ui;
use crate::util::vars::Vars;
use crate::{config, selection};

/// Set by the scripts to the shell's name.
pub const VARIABLE: &str = "_CUDAUP_COMPLETE";

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    #[arg(value_parser = super::flags::shell_parser())]
    shell: &'static dyn Shell,
}

pub fn print(cli: &clap::Command, args: &Args) -> Result<()> {
    let commands: Vec<&str> = cli.get_subcommands().map(clap::Command::get_name).collect();
    ui::print(args.shell.completions(VARIABLE, &commands)?)
}

pub fn answer(cli: fn() -> clap::Command, arguments: Vec<OsString>) -> Result<()> {
    let completer = CompleteEnv::with_factory(|| with_candidates(cli())).var(VARIABLE);
    completer
        .try_complete(arguments, std::env::current_dir().ok().as_deref())
        .map(drop)
        .map_err(|cause| error!("{cause}"))
}

fn with_candidates(command: clap::Command) -> clap::Command {
    let may_download = matches!(command.get_name(), "install" | "use" | "lock" | "mirror");
    let command = command.mut_args(|argument| {
        let words: fn() -> Vec<String> = match argument.get_id().as_str() {
            "version" | "versions" if may_download => releases,
            "version" | "versions" | "toolkit" => toolkits,
            "components" | "names" => || component::known().into_iter().map(Into::into).collect(),
            "libraries" => || Library::names().into_iter().map(Into::into).collect(),
            "tool" => || component::tools().map(|(tool, _)| tool.into()).collect(),
            "key" => || config::KEYS.iter().map(|key| key.name.into()).collect(),
            _ => return argument,
        };
        argument.add(ArgValueCandidates::new(move || words().into_iter().map(CompletionCandidate::new).collect()))
    });
    command.mut_subcommands(with_candidates)
}

fn toolkits() -> Vec<String> {
    Context::load(Vars::of_process()).iter().flat_map(selection::all).map(|toolkit| toolkit.name).collect()
}

fn releases() -> Vec<String> {
    compat::all_series().iter().rev().map(ToString::to_string).chain(toolkits()).chain(["latest".into()]).collect()
}
