//! `cudaup prune`

use serde_json::json;

use super::flags::DryRunFlag;
use crate::maintenance::prune::{self, Removed};
use crate::selection::Context;
use crate::util::error::Result;
use crate::util::mode::Mode;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dry_run: DryRunFlag,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let mode = args.dry_run.mode();
    let removed = prune::prune(context, mode)?;
    let total: u64 = removed.iter().map(|removed| removed.size).sum();
    if removed.is_empty() {
        ui::say!("Nothing to remove");
    } else {
        ui::say!("{} {}", mode.words("Freed", "That would free"), ui::size(total));
    }
    if args.json {
        let entry = |Removed { path, kind, size }: &Removed| json!({"path": super::views::json_path(path), "kind": kind, "size": size});
        let entries: Vec<_> = removed.iter().map(entry).collect();
        ui::print_json(&json!({"removed": entries, "size": total, "dry_run": mode == Mode::DryRun}))?;
    }
    Ok(())
}
