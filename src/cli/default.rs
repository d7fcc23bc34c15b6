//! `cudaup default`

use serde_json::json;

use crate::config;
use crate::config::keys;
use crate::environment::Environment;
use crate::selection::Context;
use crate::selection::{Reason, ToolkitRequest};
use crate::util::error::Result;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// An installed version, a linked name or `system` [default: show the default]
    version: Option<String>,
    /// Have no default
    #[arg(long, conflicts_with = "version")]
    unset: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let default = match super::arguments::request(context, args.version.as_ref())? {
        Some(request) => {
            let selection =
                ToolkitRequest { request: request.clone(), reason: Reason::Argument, project: None }.select(context)?;
            config::set(&context.settings.file, &keys::DEFAULT.any, &request.to_string())?;
            let now = selection.toolkit.map(|toolkit| format!(" ({})", toolkit.root.display())).unwrap_or_default();
            context.store.prepare()?;
            context.write_shims()?;
            ui::say!("The default is now {request}{now}");
            Some(request)
        }
        None if args.unset => {
            config::unset(&context.settings.file, keys::DEFAULT.any.name)?;
            ui::say!("You have no default of your own now");
            None
        }
        None => {
            let default = context.settings.value(&keys::DEFAULT)?;
            match &default {
                Some(request) if !args.json => ui::out!("{request}")?,
                None => ui::say!("There is no default; `cudaup default VERSION` sets one"),
                Some(_) => {}
            }
            default
        }
    };
    let external = default.as_ref().and_then(|_| Environment::of(context).external());
    if let Some(external) = &external {
        ui::say!("In this shell it yields to {external}");
    }
    if args.json {
        ui::print_json(
            &json!({"default": default, "yields_to": external.map(|external| super::views::json_path(&external.root))}),
        )?;
    }
    Ok(())
}
