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
use crate::environment::Purpose;
use crate::host::driver::Driver;
use crate::model::version::Request;
use crate::project::changes::Changes;
use crate::project::{Project, lock, manifest, pin};
use crate::python::startup_file;
use crate::selection::{self, Context, Reason, ToolkitRequest, VERSION_VARIABLE};
use crate::util::error::{Result, error};
use crate::util::{files, ui};

#[derive(clap::Args)]
pub struct Args {
    /// Such as 12, 12.4, 12.4.1, latest, system or a linked name
    #[arg(required_unless_present_any = ["auto", "unset", "env"])]
    version: Option<String>,
    /// Take the answer of `cudaup suggest`, with the libraries that it needs
    #[arg(long, conflicts_with_all = ["version", "from"])]
    auto: bool,
    /// Give the toolkit to the active Python environment, whose Python then finds it with no hook [default version: its framework's]
    #[arg(long, conflicts_with_all = ["project", "library_path", "no_install", "from", "locked"])]
    env: bool,
    /// Remove this folder's pin, or with --env the environment's
    #[arg(long, conflicts_with_all = ["version", "auto", "library_path", "project", "no_install", "profile", "components", "from", "dry_run", "json"])]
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
    if args.env {
        args.flags.apply(&mut context)?;
        return use_in_environment(&context, args);
    }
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

fn use_in_environment(context: &Context, args: &Args) -> Result<()> {
    let asked = ToolkitRequest { request: Request::System, reason: Reason::Nothing, project: context.project()? };
    let python = Environment::of(context).python(&asked, Purpose::Command.into()).trusted;
    let (file, python) = python.as_ref().and_then(startup_file::path).zip(python).ok_or_else(|| {
        error!("no virtualenv or conda environment is active").hint("activate one, or run this beside its .venv")
    })?;
    if args.unset {
        if file.symlink_metadata().is_err() {
            return Err(
                error!("{} has no toolkit of its own", python.prefix.display()).hint("`cudaup use --env` gives it one")
            );
        }
        files::remove(&file)?;
        ui::say!("Removed {}", file.display());
        return Ok(());
    }
    let mut installer = args.flags.installer(context)?;
    installer.resolver.flags.least_profile = true;
    let request = detect::pinning::for_environment(
        &installer,
        &python,
        super::arguments::request(context, args.version.as_ref())?,
    )?;
    let outcome = installer.pin_environment(&python, &file, request.clone())?;
    ui::say!(
        "{} CUDA {} to the Python in {}",
        installer.mode.words("Gave", "Would give"),
        outcome.version,
        python.prefix.display()
    );
    if let Some(own) = selection::python::cuda_of(&python).filter(|own| own.cuda.major() != outcome.version.major()) {
        ui::warning!(
            "its {} is for CUDA {}, so extensions will not build; `cudaup use --env` takes that one",
            own.package,
            own.cuda
        );
    }
    if args.flags.json {
        let mut result = views::outcome(&outcome);
        (result["request"], result["pin"]) = (json!(request), json_path(&file));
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
