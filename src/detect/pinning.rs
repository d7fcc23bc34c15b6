//! Pins an answer: the release itself if a source has it, else the nearest that works.

use super::{Answer, Basis};
use crate::apply::Installer;
use crate::apply::project::InstallFrom;
use crate::config::LibraryPath;
use crate::event::ResolveEvent;
use crate::model::version::{Request, Version};
use crate::plan::Outcome;
use crate::project::Project;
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
        let wanted = &self.choice.cuda;
        let can_be_had = |cuda: &&Version| installer.resolver.offer(&Request::Version((*cuda).clone())).is_some();
        let found = [wanted].into_iter().chain(&self.substitutes).find(can_be_had).unwrap_or(wanted);
        if found != wanted {
            ResolveEvent::NearestRelease { wanted, found }.report();
        }
        found.clone()
    }
}
