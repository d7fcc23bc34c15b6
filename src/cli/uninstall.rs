//! `cudaup uninstall`

use serde_json::json;

use super::flags::DryRunFlag;
use crate::maintenance::uninstall::uninstall;
use crate::selection::Context;
use crate::util::error::Result;
use crate::util::mode::Mode;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// Versions, linked names, or libraries such as cudnn@8
    #[arg(required = true, value_name = "VERSION")]
    versions: Vec<String>,
    #[command(flatten)]
    dry_run: DryRunFlag,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let mode = args.dry_run.mode();
    let removed = uninstall(context, &args.versions, mode)?;
    if args.json {
        ui::print_json(&json!({"removed": removed, "dry_run": mode == Mode::DryRun}))?;
    }
    Ok(())
}
