//! `cudaup exec`

use std::ffi::OsString;
use std::path::PathBuf;

use crate::environment::tools::pass_down;
use crate::environment::{Environment, Options, Purpose};
use crate::selection::Context;
use crate::util::error::{Kind, Result, error};
use crate::util::process::{become_program, not_found};
use crate::util::vars::Vars;

#[derive(clap::Args)]
pub struct Args {
    /// [default: the active version]
    version: Option<String>,
    /// Also set CC and CXX to nvcc's host compiler
    #[arg(long)]
    with_cc: bool,
    /// Follow the pin of this folder instead of the working directory's
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(vars: Vars, args: &Args) -> Result<()> {
    let (program, arguments) = args.command.split_first().ok_or_else(|| error!("no command").kind(Kind::Usage))?;
    let prepare = || {
        let context = Context::load(vars)?;
        let context = if let Some(folder) = &args.project { context.at(folder)? } else { context };
        let environment = Environment::of(&context);
        let options = Options { with_cc: args.with_cc, command: &args.command, ..Purpose::Command.into() };
        let asked = environment.asked(super::arguments::request(&context, args.version.as_ref())?.as_ref())?;
        let selection = asked.clone().or_pin_of(|| environment.python(&asked, options).trusted)?.select(&context)?;
        let mut vars = environment.for_program(&selection, options)?;
        pass_down(&mut vars, &selection);
        if let Some(toolkit) = &selection.toolkit {
            let version = args.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
            crate::run::cmake::check_if_started(
                &args.command,
                &std::env::current_dir()?,
                toolkit,
                &format!("cudaup exec{version}"),
            )?;
        }
        // Another toolkit's tool, further along PATH, must not stand in for one that this toolkit lacks.
        if let Some((tool, _)) = crate::model::component::tools().find(|(tool, _)| program == tool) {
            environment.tool_path(&selection, tool)?;
        }
        Ok(vars)
    };
    Err(become_program(program, arguments, &prepare().map_err(not_found)?))
}
