//! Whether a lock still answers what is asked for.

use super::Resolver;
use crate::config::keys;
use crate::event::ResolveEvent;
use crate::model::platform::Platform;
use crate::model::version::Request;
use crate::selection::ToolkitRequest;
use crate::util::error::{Result, error};

impl Resolver<'_> {
    /// A stale lock is a failure under `--locked`, as a missing one is, and otherwise a warning.
    pub fn check_lock(&self, asked: &ToolkitRequest) -> Result<()> {
        let project = asked.project.as_ref().filter(|project| project.lock.is_some());
        if self.flags.locked && project.is_none() {
            return Err(error!("--locked needs a cudaup.lock beside the pin, and there is none")
                .hint("run `cudaup lock`, and commit the file"));
        }
        let Some((project, unmet_requirement)) = project.zip(self.unmet_requirement(asked)?) else { return Ok(()) };
        let command = self.lock_command(asked)?;
        if self.flags.locked {
            return Err(error!("{} is stale: it lacks {unmet_requirement}", project.lock_path().display())
                .hint(format!("run `{command}`, and commit the file")));
        }
        if !matches!(asked.request, Request::Linked(_) | Request::System) {
            ResolveEvent::LockStale { lacks: &unmet_requirement, command: &command }.report();
        }
        Ok(())
    }

    fn unmet_requirement(&self, asked: &ToolkitRequest) -> Result<Option<String>> {
        let Some(locked) = asked.locked() else {
            return Ok(Some(format!("CUDA {} for {}", asked.request, Platform::host())));
        };
        if let Some(name) = locked.missing_component(&self.wishes(asked, Some(locked))?.for_new_toolkit()) {
            return Ok(Some(format!("the component {name}")));
        }
        Ok(asked.libraries().iter().find(|request| locked.library(request).is_none()).map(ToString::to_string))
    }

    /// The command that makes the lock answer all that is asked for.
    fn lock_command(&self, asked: &ToolkitRequest) -> Result<String> {
        let mut command = format!("cudaup lock {}", asked.request);
        if let Some(profile) = self.flags.profile.or(self.context.settings.value_for_this_command(&keys::PROFILE)?) {
            command += &format!(" --profile {profile}");
        }
        for name in &self.flags.components {
            command += &format!(" -c {name}");
        }
        Ok(command)
    }
}
