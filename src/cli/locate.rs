//! `cudaup which` and `cudaup prefix`

use std::path::Path;

use serde_json::json;

use super::views::json_path;
use crate::environment::Environment;
use crate::selection::Context;
use crate::util::error::Result;
use crate::util::ui;

#[derive(clap::Args)]
pub struct WhichArgs {
    /// Such as nvcc, ptxas or cuda-gdb
    tool: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct PrefixArgs {
    /// [default: the active version]
    version: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn which(context: &Context, args: &WhichArgs) -> Result<()> {
    let environment = Environment::of(context);
    let selection = environment.select_for_tools()?;
    let path = environment.tool_path(&selection, &args.tool)?;
    let ahead = selection.toolkit.as_ref().and_then(|toolkit| environment.tool_ahead_of(toolkit, &args.tool));
    if let Some(other) = ahead {
        ui::warning!("plain `{}` runs {} in this shell, because that comes first on PATH", args.tool, other.display());
    }
    print("path", &path, args.json)
}

pub fn prefix(context: &Context, args: &PrefixArgs) -> Result<()> {
    let selection =
        Environment::of(context).select(super::arguments::request(context, args.version.as_ref())?.as_ref())?;
    print("prefix", &selection.require_toolkit()?.root, args.json)
}

fn print(key: &str, path: &Path, as_json: bool) -> Result<()> {
    if as_json { ui::print_json(&json!({ key: json_path(path) })) } else { ui::print_path(path) }
}
