//! `cudaup link`

use std::path::PathBuf;

use serde_json::json;

use super::views;
use crate::host::toolkits;
use crate::maintenance::link;
use crate::model::version::Request;
use crate::selection::Context;
use crate::util::error::{Result, error};
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// The name to select it by; it can also be selected by its version
    #[arg(required_unless_present = "scan", requires = "path")]
    name: Option<String>,
    /// The folder that holds bin/nvcc
    path: Option<PathBuf>,
    /// Link every toolkit found in the usual places
    #[arg(long, conflicts_with = "name")]
    scan: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let linked = match (&args.name, &args.path) {
        (Some(name), Some(path)) => vec![link::link(context, &valid_name(name)?, &toolkits::root_of(path)?)?],
        _ => link::scan(context),
    };
    if linked.is_empty() {
        ui::say!("Found no toolkit that is not linked already; `cudaup link NAME PATH` takes one from anywhere");
    }
    if args.json {
        ui::print_json(&json!({"toolkits": linked.iter().map(views::toolkit).collect::<Vec<_>>()}))?;
    }
    Ok(())
}

fn valid_name(typed: &str) -> Result<String> {
    match typed.parse() {
        Ok(Request::Linked(name)) => Ok(name),
        _ => Err(error!("`{typed}` cannot be a toolkit's name")
            .hint("start with a letter, use letters, digits and `._-`, and do not look like a version")),
    }
}
