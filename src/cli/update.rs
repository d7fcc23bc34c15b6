//! `cudaup update`

use super::flags::NetworkFlags;
use crate::apply::Installer;
use crate::apply::project::InstallFrom;
use crate::config::{self, keys};
use crate::environment::Environment;
use crate::environment::host_compiler::OutsideChoice;
use crate::model::component;
use crate::model::version::{Request, Version};
use crate::plan::Recheck;
use crate::project::changes::Changes;
use crate::project::pin;
use crate::resolve::{Flags, Freshness, InstallRequest};
use crate::selection::{Context, Reason, ToolkitRequest};
use crate::store::receipt::CompilerChoice;
use crate::store::{Installed, PackageKind};
use crate::util::error::{Result, error};
use crate::util::mode::Mode;
use crate::util::{files, ui};

#[derive(clap::Args)]
pub struct Args {
    /// An installed version [default: the active one]
    version: Option<String>,
    #[command(flatten)]
    network: NetworkFlags,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.network.apply(&mut context);
    let selection =
        Environment::of(&context).select(super::arguments::request(&context, args.version.as_ref())?.as_ref())?;
    let old = selection.toolkit.as_ref().and_then(|toolkit| toolkit.installed.as_ref()).ok_or_else(|| {
        error!("no toolkit of cudaup's is in use here, so there is none to update")
            .hint("name an installed version; `cudaup self update` updates cudaup itself")
    })?;
    if selection.asked.locked().is_some() {
        return Err(error!("cudaup.lock holds this project at CUDA {}", old.header.version)
            .run("cudaup lock --upgrade && cudaup install"));
    }
    let (header, series) = (&old.header, old.header.version.series());
    let extras = header.components.keys().filter(|name| component::profile_of(name) > header.profile());
    let flags = Flags { profile: Some(header.profile()), components: extras.cloned().collect(), ..Flags::default() };
    let with_compiler = with_chosen_compiler(&context, old);
    let installer = Installer::new(&with_compiler, flags, Mode::Real)?;
    let install = |version: &Version, toolkit: Freshness| {
        let asked =
            ToolkitRequest { request: Request::Version(version.clone()), reason: Reason::Argument, project: None };
        installer.install(&InstallRequest { toolkit, ..asked.into() }, None, Recheck::IfUnsettled)
    };
    // Another project may have installed a newer release with fewer components, and from another source.
    let installed = context.installed(PackageKind::Toolkits).map(|installed| installed.header.version);
    if let Some(newer) = installed.filter(|version| version.starts_with(&series) && *version > header.version).max() {
        install(&newer, Freshness::Installed)?;
    }
    let new = install(&series, Freshness::Newest)?.version;
    if new <= header.version {
        ui::say!("CUDA {} is the newest release of {series} that the sources have", header.version);
        return Ok(());
    }
    let is_left_behind = |request: &Request| request.admits(&header.version) && !request.admits(&new);
    if let Some(project) = context.project()?
        && is_left_behind(&pin::read(&project.pin_path())?)
    {
        let (request, path) = (Request::Version(new.clone()), project.pin_path());
        let mut asked = ToolkitRequest { request, reason: Reason::Pin(path.clone()), project: Some(project) };
        Installer::new(&context, Flags::default(), Mode::Real)?.pin(
            &mut asked,
            Changes::default(),
            InstallFrom::Sources,
        )?;
        ui::say!("Pinned CUDA {new} in {}", path.display());
    }
    let default = context.settings.value(&keys::DEFAULT)?;
    if default.as_ref().is_some_and(is_left_behind) {
        config::set(&context.settings.file, &keys::DEFAULT.any, &new.to_string())?;
        ui::say!("The default is now {new}");
    }
    ui::say!("Updated CUDA {} to {new}; `cudaup uninstall {}` removes the old one", header.version, old.name());
    Ok(())
}

/// The context in which the new release gets the host compiler that the user chose for the old one.
fn with_chosen_compiler(context: &Context, old: &Installed) -> Context {
    let mut context = context.clone();
    let outside = OutsideChoice::read(&OutsideChoice::path(&context.store, &old.clone().into(), None));
    let choice = outside.map(|record| record.choice).or(old.header.host_compiler.clone());
    if let Some(choice) = choice.filter(CompilerChoice::is_users)
        && context.settings.origin(&keys::HOST_COMPILER).is_none()
    {
        context.settings.set_by_flag(&keys::HOST_COMPILER, files::without_parent_steps(&old.root.join(choice.path)));
    }
    context
}
