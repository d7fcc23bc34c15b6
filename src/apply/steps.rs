//! Takes the steps of a plan, or in a dry run says what each would do.

use super::Installer;
use crate::config::{self, keys};
use crate::environment::Environment;
use crate::event::InstallEvent;
use crate::model::version::Version;
use crate::plan::{self, Step};
use crate::project::Project;
use crate::resolve::{Resolution, Resolver};
use crate::util::error::Result;
use crate::util::mode::Mode;

impl Installer<'_> {
    /// Plans and applies. If a source's archives turn out to be absent or unusable, that source is ruled out
    /// and `plan` runs again. `project` is the one whose files the plan edits.
    pub(super) fn apply<T>(&self, project: Option<&Project>, plan: impl Fn() -> Result<(Vec<Step>, T)>) -> Result<T> {
        self.resolver.search.forget_failures();
        'planning: loop {
            let (steps, value) = plan()?;
            let first_edit = steps.iter().position(|step| matches!(step, Step::File(_)));
            for (position, step) in steps.into_iter().enumerate() {
                if Some(position) == first_edit {
                    project.into_iter().try_for_each(Project::require_unchanged)?;
                }
                let taken = match self.mode {
                    Mode::Real => self.take(&step),
                    Mode::DryRun => self.preview(&step).map(|()| Some(step.clone())),
                };
                match (taken, step) {
                    (Ok(taken), _) => self.steps.borrow_mut().extend(taken),
                    (Err(cause), Step::Package(failed)) if cause.allows_another_source() => {
                        let Some(source) = failed.resolved.found_at else { return Err(cause) };
                        self.resolver.search.rule_out(failed.resolved.package.product.name(), source, cause);
                        continue 'planning;
                    }
                    (Err(cause), _) => return Err(cause),
                }
            }
            return Ok(value);
        }
    }

    /// For packages that need no further step.
    pub(super) fn resolve_and_install(&self, resolve: impl Fn(&Resolver) -> Result<Resolution>) -> Result<()> {
        self.apply(None, || Ok((self.steps_for(&resolve(&self.resolver)?), ())))
    }

    /// A shared store has its own shims.
    pub(super) fn shims_step(&self) -> Option<Step> {
        self.store().is_writable().then_some(Step::Shims)
    }

    pub(super) fn steps_for(&self, resolution: &Resolution) -> Vec<Step> {
        let steps = plan::package_steps(resolution, &self.inventory(&resolution.packages));
        steps.into_iter().map(|step| Step::Package(step.into())).collect()
    }

    /// Returns the step as it turned out; `None` if another process has done the work meanwhile.
    fn take(&self, step: &Step) -> Result<Option<Step>> {
        match step {
            Step::Package(planned) => return Ok(self.execute(planned)?.map(|step| Step::Package(step.into()))),
            Step::ForwardCompat(target) => self.forward_compat(&target.asked, &target.outcome.version)?,
            Step::Shims => {
                self.store().prepare()?;
                self.context.write_shims()?;
                self.update_borrowings();
            }
            // Only later messages depend on it.
            Step::RegisterProject(folder) => drop(self.store().remember_project(folder)),
            Step::Default(version) => self.become_default(version)?,
            Step::HostCompiler(target, recheck) => {
                self.host_compiler(&self.toolkit_of(target)?, &target.asked, *recheck)?
            }
            Step::WheelLinks(target) => self.link_wheels(&target.asked, &self.toolkit_of(target)?),
            Step::File(edit) => {
                edit.write()?;
                edit.summary.iter().for_each(|summary| InstallEvent::FileEdited { summary, path: &edit.path }.report());
            }
        }
        Ok(Some(step.clone()))
    }

    fn preview(&self, step: &Step) -> Result<()> {
        match step {
            Step::Package(step) => self.announce(step)?,
            Step::ForwardCompat(target) => self.forward_compat(&target.asked, &target.outcome.version)?,
            Step::Shims | Step::RegisterProject(_) => {}
            Step::Default(version) => {
                let has_one = self.steps.borrow().iter().any(|step| matches!(step, Step::Default(_)));
                if !has_one && Environment::of(self.context).users_vars.program("nvcc").is_none() {
                    InstallEvent::WouldBeDefault { version }.report();
                }
            }
            Step::HostCompiler(target, recheck) => {
                self.foresee_host_compiler(&target.outcome, &target.asked, *recheck)?
            }
            Step::WheelLinks(target) => {
                target.outcome.toolkit.iter().for_each(|toolkit| self.preview_wheel_links(&target.asked, toolkit))
            }
            Step::File(edit) => InstallEvent::WouldWrite { path: &edit.path }.report(),
        }
        Ok(())
    }

    fn become_default(&self, default: &Version) -> Result<()> {
        let environment = Environment::of(self.context);
        if let Some(nvcc) = environment.users_vars.program("nvcc") {
            InstallEvent::OtherNvccStaysDefault { nvcc: &nvcc, default }.report();
            return Ok(());
        }
        config::set(&self.context.settings.file, &keys::DEFAULT.any, &default.to_string())?;
        InstallEvent::NewDefault { default }.report();
        if let Some(external) = environment.external() {
            InstallEvent::DefaultYields { external: &external }.report();
        }
        Ok(())
    }
}
