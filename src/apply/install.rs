//! Makes sure of everything that a request needs: toolkit, libraries, host compiler, links and the project's files.

use std::rc::Rc;

use super::Installer;
use crate::model::version::Version;
use crate::plan::{self, Outcome, Recheck, Step, Target};
use crate::resolve::LocalArchive;
use crate::resolve::{InstallRequest, Resolution, Resolved};
use crate::selection::{Toolkit, ToolkitRequest};
use crate::store::Installed;
use crate::util::error::{Result, error};
use crate::util::mode::Mode;

impl Installer<'_> {
    pub fn install(
        &self,
        request: &InstallRequest,
        local_archive: Option<&LocalArchive>,
        recheck: Recheck,
    ) -> Result<Outcome> {
        self.install_and_edit(request, local_archive, recheck, |_| Ok(Vec::new()))
    }

    /// `edits` gives the steps that write the project's files, for the release that the request came to.
    pub(super) fn install_and_edit(
        &self,
        request: &InstallRequest,
        local_archive: Option<&LocalArchive>,
        recheck: Recheck,
        edits: impl Fn(&Version) -> Result<Vec<Step>>,
    ) -> Result<Outcome> {
        self.resolver.check_lock(&request.asked)?;
        let from_file = local_archive.map(|file| self.install_local_archive(&request.asked, file)).transpose()?;
        let target = self.apply(request.asked.project.as_ref(), || {
            let (mut steps, target) = self.plan(request, from_file.as_ref(), recheck)?;
            steps.extend(edits(&target.outcome.version)?);
            Ok((steps, target))
        })?;
        Ok(target.package.as_ref().map_or_else(|| target.outcome.clone(), |package| self.outcome_of(package)))
    }

    /// Whether an install would have nothing to do.
    pub fn is_satisfied(&self, request: &InstallRequest) -> Result<bool> {
        Ok(self.plan(request, None, Recheck::Never)?.0.is_empty())
    }

    fn plan(
        &self,
        request: &InstallRequest,
        from_file: Option<&Outcome>,
        recheck: Recheck,
    ) -> Result<(Vec<Step>, Rc<Target>)> {
        let resolution = match from_file {
            Some(toolkit) => Resolution { packages: self.resolver.libraries(request, &toolkit.version)?, linked: None },
            None => self.resolver.resolve(request)?,
        };
        let (outcome, package) = match (from_file, &resolution.linked, resolution.packages.first()) {
            (Some(outcome), ..) => (outcome.clone(), None),
            (_, Some(linked), _) => {
                (Outcome { version: linked.version.clone(), source: None, toolkit: Some(linked.clone()) }, None)
            }
            (_, _, Some(package)) => (self.outcome_of(package), Some(package.clone())),
            (None, None, None) => return Err(error!("no toolkit was resolved")),
        };
        let (mut steps, target) =
            (self.steps_for(&resolution), Rc::new(Target { asked: request.asked.clone(), outcome, package }));
        steps.extend(plan::setup_steps(self.context, &target, recheck, !steps.is_empty())?);
        Ok((steps, target))
    }

    /// The file comes first and alone, because only reading it tells which libraries fit.
    fn install_local_archive(&self, asked: &ToolkitRequest, file: &LocalArchive) -> Result<Outcome> {
        let toolkit = self.resolver.toolkit_from_file(file, asked)?;
        if self.mode == Mode::DryRun && toolkit.package.version.major() == 0 {
            return Err(error!("only reading {} would tell its version", file.location.name())
                .hint("name the version too, or drop --dry-run"));
        }
        self.resolve_and_install(|_| Ok(toolkit.clone().into()))?;
        Ok(outcome(&toolkit, self.last_created()?))
    }

    /// The prefix of the last step; `None` in a dry run.
    pub(super) fn last_created(&self) -> Result<Option<Installed>> {
        match (self.mode, self.package_steps().last()) {
            (Mode::Real, Some(step)) => self.store().open(&step.root),
            _ => Ok(None),
        }
    }

    fn outcome_of(&self, package: &Resolved) -> Outcome {
        outcome(package, self.holder_of(package))
    }

    /// As the earlier steps have left it.
    pub(super) fn toolkit_of(&self, target: &Target) -> Result<Toolkit> {
        let toolkit =
            target.package.as_ref().map_or(target.outcome.toolkit.clone(), |package| self.outcome_of(package).toolkit);
        toolkit.ok_or_else(|| {
            error!("another cudaup has just removed CUDA {}", target.outcome.version).hint("run the command again")
        })
    }
}

fn outcome(resolved: &Resolved, installed: Option<Installed>) -> Outcome {
    let (version, source) = match &installed {
        Some(installed) => (&installed.header.version, &installed.header.source),
        None => (&resolved.package.version, &resolved.package.source),
    };
    Outcome { version: version.clone(), source: Some(source.clone()), toolkit: installed.map(Toolkit::from) }
}
