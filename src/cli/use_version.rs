//! `cudaup use`

use std::path::PathBuf;

use serde_json::json;

use super::flags::InstallFlags;
use super::views;
use super::views::json_path;
use crate::apply::Installer;
use crate::apply::project::InstallFrom;
use crate::config::LibraryPath;
use crate::detect;
use crate::detect::pinning::PinOptions;
use crate::environment::Environment;
use crate::host::driver::Driver;
use crate::model::version::Request;
use crate::project::changes::Changes;
use crate::project::{Project, lock, manifest, pin};
use crate::selection::{self, Context, Reason, ToolkitRequest, VERSION_VARIABLE};
use crate::util::error::{Result, error};
use crate::util::{files, ui};

#[derive(clap::Args)]
pub struct Args {
    /// Such as 12, 12.4, 12.4.1, latest, system or a linked name
    #[arg(required_unless_present_any = ["auto", "unset"])]
    version: Option<String>,
    /// Take the answer of `cudaup suggest`, with the libraries that it needs
    #[arg(long, conflicts_with_all = ["version", "from"])]
    auto: bool,
    /// Remove this folder's pin
    #[arg(long, exclusive = true)]
    unset: bool,
    /// Record in cudaup.toml whether this project's programs need the toolkit on LD_LIBRARY_PATH
    #[arg(long, ignore_case = true, value_name = "WHEN")]
    library_path: Option<LibraryPath>,
    /// Pin this folder instead of the working directory
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Only write the pin
    #[arg(long, conflicts_with_all = ["from", "host_compiler", "keep_downloads"])]
    no_install: bool,
    #[command(flatten)]
    flags: InstallFlags,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    if args.unset {
        return unpin(&context);
    }
    if let Some(folder) = &args.project {
        context = context.at(folder)?;
    }
    args.flags.apply(&mut context)?;
    let (installer, local_archive) = (args.flags.installer(&context)?, args.flags.local_archive()?);
    let project = Project::read(context.cwd()?)?;
    let pin_path = project.pin_path();
    warn_of_outer_project(&project);
    let install_from = match &local_archive {
        Some(local_archive) => InstallFrom::File(local_archive),
        None if args.no_install => InstallFrom::Nowhere,
        None => InstallFrom::Sources,
    };
    let (asked, outcome) = match super::arguments::request(&context, args.version.as_ref())? {
        Some(request) => {
            let mut asked = ToolkitRequest { request, reason: Reason::Argument, project: Some(project) };
            let outcome = installer.pin(
                &mut asked,
                Changes { library_path: args.library_path, ..Changes::default() },
                install_from,
            )?;
            (asked, outcome)
        }
        None => {
            let answer = detect::for_project(&context, &Environment::of(&context).hardware(Driver::probe)?)?;
            ui::say!("{}", answer.summary());
            answer.pin(&installer, project, &PinOptions { install_from, library_path: args.library_path })?
        }
    };
    ui::say!("{} CUDA {} in {}", installer.mode.words("Pinned", "Would pin"), asked.request, pin_path.display());
    if args.no_install {
        remark_on_bare_pin(&installer, &asked.request)?;
    }
    if let Some(version) = context.vars.text(VERSION_VARIABLE) {
        ui::warning!("{VERSION_VARIABLE}={version} still wins in this shell; run `cudaup shell --unset`");
    }
    views::advise_on_path(&installer);
    if args.flags.json {
        let mut result = outcome.as_ref().map_or(json!({}), views::outcome);
        (result["request"], result["pin"]) = (json!(asked.request), json_path(&pin_path));
        views::print_with_downloads(&installer, result)?;
    }
    Ok(())
}

fn unpin(context: &Context) -> Result<()> {
    let cwd = context.cwd()?;
    let pin = cwd.join(pin::FILE);
    match Project::locate(cwd) {
        Some(folder) if folder == cwd => files::remove(&pin)?,
        Some(folder) => {
            return Err(error!("this folder has no pin of its own")
                .hint(format!("the one that applies is in {}", folder.display())));
        }
        None => return Err(error!("nothing is pinned here").hint("`cudaup default --unset` removes your default")),
    }
    ui::say!("Removed {}", pin.display());
    context.warn_of_ignored_files();
    Ok(())
}

/// A new pin starts a project of its own.
fn warn_of_outer_project(project: &Project) {
    let Some(outer) = Project::locate(&project.folder).filter(|outer| *outer != project.folder) else { return };
    let files: Vec<&str> = [manifest::FILE, lock::FILE].into_iter().filter(|name| outer.join(name).exists()).collect();
    if !files.is_empty() {
        ui::warning!(
            "below a pin of its own, this folder does without the {} of {}; `cudaup use --unset` undoes that",
            files.join(" and "),
            outer.display()
        );
    }
}

fn remark_on_bare_pin(installer: &Installer, request: &Request) -> Result<()> {
    let Some(version) = request.version() else { return Ok(()) };
    if selection::find(installer.context, request, None)?.is_none() {
        ui::say!("It is not installed yet; `cudaup install` fetches it");
    }
    installer.warn_if_it_cannot_run(version)
}
