//! `cudaup shell`

use crate::environment::Environment;
use crate::selection::{Context, VERSION_VARIABLE};
use crate::shell::{self, HOOKED};
use crate::util::error::{Error, Result, error};
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// An installed version, a linked name or `system` [default: show the override]
    version: Option<String>,
    /// Follow the pins again
    #[arg(long, conflicts_with = "version")]
    unset: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let request = super::arguments::request(context, args.version.as_ref())?;
    if request.is_none() && !args.unset {
        let version = context.vars.text(VERSION_VARIABLE);
        let version = version.ok_or_else(|| error!("this shell has no override").run("cudaup shell VERSION"))?;
        return ui::out!("{version}");
    }
    if let Some(request) = &request {
        Environment::of(context).select(Some(request))?;
    }
    let value = request.map(|request| request.to_string());
    let shell = context
        .vars
        .text(HOOKED)
        .and_then(|name| shell::named(&name))
        .ok_or_else(|| no_hook(context, value.as_deref()))?;
    ui::print(shell.language().assignment(VERSION_VARIABLE, value.as_deref().map(str::as_bytes))?)
}

fn no_hook(context: &Context, value: Option<&str>) -> Error {
    let caller = std::fs::read_to_string(format!("/proc/{}/comm", std::os::unix::process::parent_id())).ok();
    if caller.into_iter().chain(context.vars.text("SHELL")).any(|shell| shell.trim_end().ends_with("csh")) {
        let by_hand =
            value.map_or(format!("unsetenv {VERSION_VARIABLE}"), |value| format!("setenv {VERSION_VARIABLE} {value}"));
        return error!("cudaup cannot change a csh or tcsh from outside").run(by_hand);
    }
    let by_hand = match value {
        Some(value) => format!("export {VERSION_VARIABLE}={value}"),
        None => format!("unset {VERSION_VARIABLE}"),
    };
    error!("only the hook can change this shell, and it is not loaded")
        .hint(format!("run `cudaup setup` and open a new shell, or run `{by_hand}`"))
}
