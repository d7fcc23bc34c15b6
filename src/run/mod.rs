//! Gets a project ready to build: the toolkit with the parts that it uses, and the variables that builds read.

pub mod adapt;
mod architectures;
pub mod cmake;
pub mod command_line;
mod compiler;
mod isolation;
mod job;
mod parallelism;
mod prepared;
mod python;
mod requirements;
mod wheel_cache;

use adapt::Build;
use architectures::GpuTargets;
use std::collections::BTreeSet;

use crate::apply::Installer;
use crate::config::{HostCompiler, Origin, keys};
use crate::detect::{parts, usage};
use crate::environment::tools::pass_down;
use crate::environment::{Change, Environment, Options, Purpose, cross};
use crate::event::RunEvent;
use crate::host::driver::Driver;
use crate::model::component::{self, Profile};
use crate::model::library::Library;
use crate::model::version::Request;
use crate::plan::Outcome;
use crate::plan::Recheck;
use crate::project::changes::Changes;
use crate::python::packages;
use crate::python::torch::Torch;
use crate::resolve::Flags;
use crate::selection::{Selection, ToolkitRequest};
use crate::util::error::{Result, error};
use crate::util::mode::Mode;
use crate::util::vars::Vars;
use crate::util::{digest, text};
pub use job::Job;
pub use prepared::{Adapted, Prepared};
pub use requirements::RunRequirements;

impl Job<'_> {
    /// Installs what is missing, and returns the command with its variables.
    pub fn prepare(&self) -> Result<Prepared> {
        // This may stop the command, which is better done before a download.
        let mut adapted = self.adapt_command()?;
        let (environment, installer) =
            (Environment::of(self.context), Installer::new(self.context, self.flags.clone(), Mode::Real)?);
        let (requirements, asked, _) = self.install(&installer)?;
        let selection = asked.select(self.context)?;
        self.install_lock.take();
        if let Some(toolkit) = &selection.toolkit {
            requirements.warn_if_pin_is_contradicted(&toolkit.version);
        }

        let with_cc = compiler::needs_naming(self, &selection, &mut adapted);
        let cuda = selection.toolkit.as_ref().map(|toolkit| &toolkit.version);
        let targets = GpuTargets::of(self, &environment.users_vars, cuda);
        if let Some(toolkit) = &selection.toolkit {
            let (facts, compiler) = (&requirements.survey.facts, compiler::current(&environment, &selection));
            Build {
                job: self,
                facts,
                cuda: &toolkit.version,
                toolkit: Some(toolkit),
                compiler,
                with_cc,
                gpus: &targets,
            }
            .adapt(&mut adapted)?;
            cmake::check(self.command, self.context.cwd()?, toolkit, adapted.private_folders(), &self.as_typed())?;
            cmake::check_target(self.command, self.context.cwd()?, self.is_cross, &self.as_typed())?;
        }
        adapted.announce();
        let for_builds = |vars: &Vars| {
            let mut changes = targets.changes(self, &environment.users_vars);
            if selection.toolkit.is_some() {
                let target = self.build_target(&selection, &requirements, vars, &changes);
                changes.extend(wheel_cache::changes(&environment.users_vars, &target));
                if !self.is_cross {
                    changes.extend(environment.runpath_changes(environment.runpath(&selection, vars)?));
                }
            }
            changes.extend(parallelism::changes(&environment.users_vars));
            changes.extend(adapted.changes);
            if let Some(toolkit) = selection.toolkit.as_ref().filter(|_| self.is_cross) {
                changes.extend(cross::changes(self.context, toolkit, &environment.users_vars)?);
            }
            Ok(changes)
        };
        let mut vars = environment.for_program_with(&selection, Options { with_cc, ..self.options() }, for_builds)?;
        pass_down(&mut vars, &selection);
        Ok(Prepared { command: adapted.command, vars, adaptations: adapted.adaptations })
    }

    /// What `prepare` would do. The outcome is `None` if nothing has to be installed.
    pub fn foresee(&self, installer: &Installer) -> Result<(ToolkitRequest, Option<Outcome>, Adapted)> {
        let mut adapted = self.adapt_command()?;
        let (requirements, asked, outcome) = self.install(installer)?;
        let (environment, selection) = (Environment::of(self.context), asked.clone().select(self.context).ok());
        let toolkit = selection.as_ref().and_then(|selection| selection.toolkit.as_ref());
        if let Some(cuda) = toolkit.map(|toolkit| &toolkit.version).or(outcome.as_ref().map(|outcome| &outcome.version))
        {
            let (gpus, command) = (GpuTargets::of(self, &environment.users_vars, Some(cuda)), adapted.command.clone());
            let with_cc =
                selection.as_ref().is_some_and(|selection| compiler::needs_naming(self, selection, &mut adapted));
            let compiler = selection.as_ref().and_then(|selection| compiler::current(&environment, selection));
            Build { job: self, facts: &requirements.survey.facts, cuda, toolkit, compiler, with_cc, gpus: &gpus }
                .adapt(&mut adapted)?;
            adapted.command = command;
        }
        adapted.announce();
        Ok((asked, outcome, adapted))
    }

    /// The adaptations that depend on no toolkit.
    fn adapt_command(&self) -> Result<Adapted> {
        let mut adapted = Adapted::as_written(self.command);
        if !self.as_written {
            self.start_projects_python(&mut adapted);
            isolation::adapt(self, &mut adapted)?;
        }
        Ok(adapted)
    }

    /// Brings the store to what the command needs. The project is changed in memory only.
    fn install(&self, installer: &Installer) -> Result<(RunRequirements, ToolkitRequest, Option<Outcome>)> {
        let environment = Environment::of(self.context);
        let requirements = RunRequirements::of(self, environment.asked(self.version.as_ref())?)?;
        let (mut asked, mut parts) = (requirements.asked.clone(), requirements.parts.clone());
        if matches!(asked.request, Request::System | Request::Linked(_)) {
            if self.flags.name_parts() {
                return Err(error!("`{}` is not a toolkit of cudaup's, so it cannot add to it", asked.request)
                    .hint("leave out --profile and -c, or name a version before the `--`"));
            }
        } else {
            parts.extend(usage::of_command(self.command).iter().chain(&self.more_parts).map(ToString::to_string));
            for package in &self.source_packages()?.packages {
                parts.extend(package.survey.usage.keys().cloned());
                if package.use_of_torch().is_some()
                    && package.survey.has_sources
                    && self.python().as_ref().and_then(Torch::of).is_some()
                {
                    parts.extend(parts::EXTENSION_COMPONENTS.map(String::from));
                }
            }
            parts.extend(self.part_with_program(&environment).map(ToString::to_string));
            if asked.clone().select(self.context).is_err() {
                self.wait_for_other_ranks(&asked.request)?;
            }
            self.add_parts(&self.installer()?, &mut asked, parts.into_iter().collect())?;
        }
        let mut outcome = self.install_missing(installer, &asked)?;
        if let Ok(selection) = asked.clone().select(self.context)
            && let Some(gcc) = compiler::for_framework(self, &selection)?
        {
            requirements::manifest_of(self.context, &mut asked)?.host_compiler = Some(HostCompiler::Gcc(gcc));
            outcome = self.install_missing(installer, &asked)?;
        }
        Ok((requirements, asked, outcome))
    }

    /// `None` if the plan is empty, or the toolkit is not cudaup's.
    fn install_missing(&self, installer: &Installer, asked: &ToolkitRequest) -> Result<Option<Outcome>> {
        let request = asked.clone().into();
        if matches!(asked.request, Request::System | Request::Linked(_)) || installer.is_satisfied(&request)? {
            return Ok(None);
        }
        self.wait_for_other_ranks(&asked.request)?;
        installer.install(&request, None, Recheck::Never).map(Some)
    }

    /// All that a compiled Python package depends on, as text. The torch may be one that the command is to install.
    fn build_target(
        &self,
        selection: &Selection,
        requirements: &RunRequirements,
        vars: &Vars,
        architectures: &[Change],
    ) -> String {
        let toolkit = selection.toolkit.as_ref().map(|toolkit| &toolkit.root);
        let packages = self.python().map(|python| packages::installed(&python)).unwrap_or_default();
        let torch = packages.iter().find(|package| package.name == "torch");
        let torch = torch.map(|torch| (&torch.version, torch.built_with()));
        let constraints = requirements
            .survey
            .constraints
            .iter()
            .filter(|constraint| constraint.framework().is_some() && constraint.place.line > 0);
        let declared: BTreeSet<String> = constraints.map(|constraint| constraint.claim.to_string()).collect();
        let chosen = architectures::VARIABLES.map(|name| vars.text(name));
        let libraries = crate::environment::selected_state::libraries_digest(selection);
        format!("{toolkit:?} {libraries} {torch:?} {declared:?} {chosen:?} {architectures:?} {}", self.is_cross)
    }

    /// The start of a command that runs something else in the same way.
    pub fn as_typed(&self) -> String {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        let gpus = self.context.settings.text(&keys::GPU.any).filter(|it| matches!(it.origin, Origin::Flag(_)));
        let gpus = gpus.map(|gpus| format!(" --gpu {}", text::typed(&gpus.value))).unwrap_or_default();
        format!("cudaup run{version}{gpus}{}", if self.is_cross { " --target linux-sbsa" } else { "" })
    }

    /// The component that has the command's program, unless the user has a program of that name already.
    fn part_with_program(&self, environment: &Environment) -> Option<&'static str> {
        let program = self.command.first()?;
        let (tool, part) = component::tools().find(|(tool, _)| program == tool)?;
        (component::profile_of(part) > Profile::Minimal && environment.users_vars.program(tool).is_none())
            .then_some(part)
    }

    /// Warns where a command that succeeded has not built what was asked for.
    pub fn check_result(&self, vars: &Vars) {
        architectures::warn_if_cmake_kept_others(self, vars);
    }

    /// Of the ranks that start together, the first asks the sources and tries the compiler, and the others find it done.
    fn wait_for_other_ranks(&self, request: &Request) -> Result<()> {
        let store = &self.context.store;
        if self.mode == Mode::Real && self.install_lock.borrow().is_none() && store.is_writable() {
            store.prepare()?;
            let name = format!("run-{}", &digest::sha256(request.to_string())[..8]);
            self.install_lock.replace(Some(store.lock(&name, &format!("CUDA {request}"))?));
        }
        Ok(())
    }

    fn add_parts(&self, installer: &Installer, asked: &mut ToolkitRequest, parts: Vec<String>) -> Result<()> {
        // Wheels have nothing for the Arm side.
        let python = self.python().filter(|_| !self.is_cross);
        let is_locked = asked.locked().is_some();
        let profile = self.flags.profile.or(self.context.settings.value_for_this_command(&keys::PROFILE)?);
        let request = asked.request.clone();
        if parts.is_empty() && asked.clone().select(self.context).is_ok() {
            return Ok(());
        }
        let manifest = requirements::manifest_of(self.context, asked)?;
        let mut changes = Changes {
            profile: profile.or(manifest.profile).or((!is_locked).then_some(Profile::Minimal)),
            ..Changes::default()
        };
        if let Some(offer) = (!parts.is_empty()).then(|| installer.resolver.offer(&request)).flatten() {
            // A failure has the last word on whether a wheel's copy will do.
            let mut lacking = parts::not_lent(parts, python.as_ref(), &offer.version);
            lacking.extend(self.more_parts.iter().map(ToString::to_string));
            parts::add(&mut changes, lacking, manifest);
            installer.keep_obtainable(&mut changes, &request);
        }
        changes
            .added_components
            .extend(self.more_parts.iter().filter(|part| component::has_stubs(part)).map(ToString::to_string));
        changes.apply_to(manifest);
        Ok(())
    }

    /// Says so if no source has a component, since its fix would then fail too.
    pub fn can_get(&self, part: &str) -> bool {
        let offer = || {
            self.installer()
                .ok()?
                .resolver
                .offer(&Environment::of(self.context).asked(self.version.as_ref()).ok()?.request)
        };
        let is_lacking = Library::named(part).is_none() && offer().is_some_and(|offer| !offer.has(part));
        if is_lacking {
            RunEvent::PartUnavailable { part }.report();
        }
        !is_lacking
    }

    fn installer(&self) -> Result<Installer<'_>> {
        Installer::new(self.context, Flags::default(), Mode::Real)
    }

    fn options(&self) -> Options<'_> {
        Options { command: self.command, ..Purpose::Command.into() }
    }

    fn driver(&self) -> Driver {
        self.described.clone().unwrap_or_else(|| Driver::at_a_glance(&self.context.vars))
    }
}
