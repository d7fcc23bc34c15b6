//! Pins an answer: the release itself if a source has it, else the nearest that works.

use super::{Answer, Basis};
use crate::apply::Installer;
use crate::apply::project::InstallFrom;
use crate::config::LibraryPath;
use crate::event::ResolveEvent;
use crate::model::compat;
use crate::model::version::{Request, Version};
use crate::plan::Outcome;
use crate::project::Project;
use crate::python::PythonEnv;
use crate::selection::python::{cuda_of, from_wheels};
use crate::selection::{Reason, ToolkitRequest};
use crate::util::error::{Result, error};

pub struct PinOptions<'a> {
    pub install_from: InstallFrom<'a>,
    pub library_path: Option<LibraryPath>,
}

impl Answer {
    pub fn pin(
        &self,
        installer: &Installer,
        project: Project,
        options: &PinOptions,
    ) -> Result<(ToolkitRequest, Option<Outcome>)> {
        if let (Basis::Guess, Some(doubt)) = (self.basis, &self.survey.doubt) {
            return Err(error!("cudaup will not pin a guess here, because {doubt}")
                .hint("name the version, as in `cudaup use 12.4`, or install the project's packages first"));
        }
        let cuda = match options.install_from {
            InstallFrom::Nowhere => self.choice.cuda.clone(),
            InstallFrom::Sources | InstallFrom::File(_) => self.obtainable(installer),
        };
        let parts = self.parts(installer.context.likely_python().as_ref(), &cuda);
        let mut changes = self.changes_to(&project.manifest, installer.resolver.flags.profile, parts);
        changes.library_path = options.library_path.or(changes.library_path);

        let mut asked =
            ToolkitRequest { request: Request::Version(cuda), reason: Reason::Argument, project: Some(project) };
        if !matches!(options.install_from, InstallFrom::Nowhere) {
            installer.keep_obtainable(&mut changes, &asked.request);
        }
        let outcome = installer.pin(&mut asked, changes, options.install_from)?;
        Ok((asked, outcome))
    }

    /// If no source has any, it is the release itself, whose failure then says why.
    pub fn obtainable(&self, installer: &Installer) -> Version {
        first_obtainable(installer, &self.choice.cuda, &self.substitutes)
    }
}

/// What `use --env` pins: the version that the user named, else the nearest to the environment's own that can be had.
pub fn for_environment(installer: &Installer, python: &PythonEnv, named: Option<Request>) -> Result<Request> {
    let own = match named {
        Some(Request::System) => {
            return Err(
                error!("an environment without a toolkit has the system's already").run("cudaup use --env --unset")
            );
        }
        Some(Request::Version(cuda)) => {
            return Ok(from_wheels(installer.context, python, &cuda).unwrap_or(Request::Version(cuda)));
        }
        Some(other) => return Ok(other),
        None => {
            cuda_of(python)
                .ok_or_else(|| {
                    error!("no package in {} says which CUDA it needs", python.prefix.display())
                        .hint("install its framework first, or name the version: `cudaup use --env 12.4`")
                })?
                .cuda
        }
    };
    if let Some(request) = from_wheels(installer.context, python, &own) {
        return Ok(request);
    }
    let mut others: Vec<Version> =
        compat::all_series().into_iter().filter(|series| series.major() == own.major()).collect();
    others.sort_by_key(|series| (series.part(1).abs_diff(own.part(1)), *series < own));
    Ok(Request::Version(first_obtainable(installer, &own, &others)))
}

fn first_obtainable(installer: &Installer, wanted: &Version, substitutes: &[Version]) -> Version {
    let can_be_had = |cuda: &&Version| installer.resolver.offer(&Request::Version((*cuda).clone())).is_some();
    let found = [wanted].into_iter().chain(substitutes).find(can_be_had).unwrap_or(wanted);
    if found != wanted {
        ResolveEvent::NearestRelease { wanted, found }.report();
    }
    found.clone()
}
