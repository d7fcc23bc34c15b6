//! Makes sure of everything that a request needs: toolkit, libraries, shims and host compiler.

use super::Installer;
use super::compiler::Recheck;
use crate::config::{self, keys};
use crate::environment::Environment;
use crate::model::origin::SourceName;
use crate::model::version::{Request, Version};
use crate::resolve::from_file::LocalArchive;
use crate::resolve::{InstallRequest, Resolution};
use crate::selection::{Context, Toolkit};
use crate::store::{Installed, PackageKind};
use crate::util::error::{Result, error};
use crate::util::mode::Mode;
use crate::util::ui;

/// The release that a request came to.
pub struct Outcome {
    pub version: Version,
    /// `None` for a linked toolkit.
    pub source: Option<SourceName>,
    /// `None` in a dry run that would create it.
    pub toolkit: Option<Toolkit>,
}

impl Installer<'_> {
    pub fn install(
        &self,
        needs: &InstallRequest,
        local_archive: Option<&LocalArchive>,
        recheck: Recheck,
    ) -> Result<Outcome> {
        let asked = &needs.asked;
        self.resolver.check_lock(asked)?;
        let is_first = self.store().contents(PackageKind::Toolkits).next().is_none();
        let outcome = match local_archive {
            Some(local_archive) => self.install_local_archive(needs, local_archive)?,
            None => self.outcome(&self.resolve_and_install(|resolver| resolver.resolve(needs))?)?,
        };
        self.forward_compat(asked, &outcome.version)?;
        let (Mode::Real, Some(toolkit)) = (self.mode, &outcome.toolkit) else {
            self.foresee_host_compiler(&outcome, asked, recheck)?;
            if let Some(toolkit) = &outcome.toolkit {
                self.borrow(asked, toolkit);
            }
            return Ok(outcome);
        };
        self.refresh_links()?;
        if let Some(project) = &asked.project {
            // Only later messages depend on it.
            let _ = self.store().remember_project(&project.folder);
        }
        if is_first && self.may_set_default && toolkit.own().is_some() {
            become_default(self.context, &asked.request, &outcome.version)?;
        }
        self.host_compiler(toolkit, asked, recheck)?;
        self.borrow(asked, toolkit);
        Ok(outcome)
    }

    /// The shims, and the other links that depend on what the toolkits hold. A shared store has its own.
    pub(super) fn refresh_links(&self) -> Result<()> {
        if self.mode == Mode::Real && self.store().is_writable() {
            self.store().prepare()?;
            self.context.write_shims()?;
            self.update_borrowings();
        }
        Ok(())
    }

    /// The file comes first and alone, because only reading it tells which libraries fit.
    fn install_local_archive(&self, needs: &InstallRequest, local_archive: &LocalArchive) -> Result<Outcome> {
        let toolkit = self.resolver.toolkit_from_file(local_archive, &needs.asked)?;
        if self.mode == Mode::DryRun && toolkit.package.version.major() == 0 {
            return Err(error!("only reading {} would tell its version", local_archive.location.name())
                .hint("name the version too, or drop --dry-run"));
        }
        self.resolve_and_install(|_| Ok(toolkit.clone().into()))?;
        let installed = self.last_created()?;
        let version =
            installed.as_ref().map_or(&toolkit.package.version, |installed| &installed.header.version).clone();
        self.resolve_and_install(|resolver| {
            Ok(Resolution { packages: resolver.libraries(needs, &version)?, linked: None })
        })?;
        let source = installed.as_ref().map_or(toolkit.package.source, |installed| installed.header.source.clone());
        Ok(Outcome { version, source: Some(source), toolkit: installed.map(Into::into) })
    }

    /// The prefix of the last step; `None` in a dry run.
    pub(super) fn last_created(&self) -> Result<Option<Installed>> {
        match (self.mode, self.steps.borrow().last()) {
            (Mode::Real, Some(step)) => self.store().open(&step.root),
            _ => Ok(None),
        }
    }

    fn outcome(&self, resolution: &Resolution) -> Result<Outcome> {
        if let Some(linked) = &resolution.linked {
            return Ok(Outcome { version: linked.version.clone(), source: None, toolkit: Some(linked.clone()) });
        }
        let resolved = resolution.packages.first().ok_or_else(|| error!("no toolkit was resolved"))?;
        let installed = self.holder_of(resolved);
        if self.mode == Mode::Real && installed.is_none() {
            return Err(error!("another cudaup has just removed {}", resolved.package).hint("run the command again"));
        }
        let source = installed.as_ref().map_or(&resolved.package.source, |installed| &installed.header.source).clone();
        Ok(Outcome {
            version: resolved.package.version.clone(),
            source: Some(source),
            toolkit: installed.map(Toolkit::from),
        })
    }
}

fn become_default(context: &Context, request: &Request, version: &Version) -> Result<()> {
    if context.settings.origin(&keys::DEFAULT).is_some() {
        return Ok(());
    }
    let (environment, default) =
        (Environment::of(context), request.version().cloned().unwrap_or_else(|| version.series()));
    if let Some(nvcc) = environment.users_vars.program("nvcc") {
        ui::say!("{} stays the default; `cudaup default {default}` changes that", nvcc.display());
        return Ok(());
    }
    config::set(&context.settings.file, &keys::DEFAULT.any, &default.to_string())?;
    ui::say!("CUDA {default} is now your default");
    if let Some(external) = environment.external() {
        ui::say!("It yields to {external}");
    }
    Ok(())
}
