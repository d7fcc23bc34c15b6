//! `cudaup lock`, and the upkeep of a lock by other commands.

use serde_json::json;

use super::arguments::requests;
use super::flags::{NetworkFlags, PartFlags};
use super::views::json_path;
use crate::apply::Installer;
use crate::detect::parts;
use crate::model::component::Parts;
use crate::project::changes::Changes;
use crate::project::lock::LockedToolkit;
use crate::project::{Project, pin};
use crate::resolve::lock::{Aim, Locker};
use crate::selection::{Context, Reason, ToolkitRequest};
use crate::util::error::Result;
use crate::util::mode::Mode;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// Versions to lock besides those that are locked already, as for a CI matrix [default: the pin]
    #[arg(value_name = "VERSION")]
    versions: Vec<String>,
    /// Move to the newest releases that fit, instead of keeping what is locked
    #[arg(long)]
    upgrade: bool,
    #[command(flatten)]
    parts: PartFlags,
    #[command(flatten)]
    network: NetworkFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.network.apply(&mut context);
    let mut project = context.require_project()?;
    let previous = project.lock.clone().unwrap_or_default();
    let mut wanted = requests(&context, &args.versions)?;
    if wanted.is_empty() {
        wanted.push(pin::read(&project.pin_path())?);
        wanted.extend(previous.requests());
    }
    let mut asked =
        ToolkitRequest { request: wanted[0].clone(), reason: Reason::Argument, project: Some(project.clone()) };
    let mut installer = Installer::new(&context, args.parts.parsed()?, Mode::Real)?;
    let mut found = Changes::default();
    parts::add(&mut found, parts::found_by_scan(&context.clone().at(&project.folder)?, &asked)?, &project.manifest);
    if found != Changes::default() {
        wanted.iter().for_each(|request| installer.keep_obtainable(&mut found, request));
    }
    // A library applies only if `cudaup.toml` names it, while a lock can add components by itself.
    installer.resolver.flags.detected = std::mem::take(&mut found.added_components);
    found.apply_to(&mut project.manifest);
    asked.project = Some(project.clone());
    let aim = if args.upgrade { Aim::Upgrade } else { Aim::Keep };
    let mut lock = Locker::new(&installer.resolver, &previous, aim).lock(&asked, &wanted)?;

    project.require_unchanged()?;
    if let Some(edit) = found.edit(&project)? {
        edit.write()?;
        ui::say!("{} {}, because the sources use it", found.summary(), project.manifest_path().display());
    }
    let path = project.lock_path();
    let changed = lock.edit(&path)?.map(|edit| edit.write()).transpose()?.is_some();
    lock.toolkits.iter().for_each(|entry| ui::say!("  {}", summary(entry, &project)));
    ui::say!("{} {}", if changed { "Wrote" } else { "No change to" }, path.display());
    if args.json {
        ui::print_json(&json!({"path": json_path(&path), "changed": changed, "toolkits": lock.toolkits}))?;
    }
    Ok(())
}

fn summary(entry: &LockedToolkit, project: &Project) -> String {
    let LockedToolkit { request, platform, version, source, .. } = entry;
    let parts = Parts::new(entry.profile, entry.components.iter().chain(&project.manifest.components).cloned());
    let libraries: String = entry.libraries.iter().map(|build| format!(", {} {}", build.name, build.version)).collect();
    format!("{request} on {platform}: CUDA {version} ({parts}) from {source}{libraries}")
}
