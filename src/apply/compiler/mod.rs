//! Finds a host compiler that a toolkit accepts, and records the choice.

mod forecast;
pub mod launcher;
pub mod managed;
mod present;
mod search;
mod trial;

use std::path::PathBuf;

use super::Installer;
use crate::config::{HostCompiler, keys};
use crate::environment::Environment;
use crate::environment::host_compiler::{self, MANAGED_CXX, OutsideChoice, gcc_limit};
use crate::event::InstallEvent;
use crate::plan::Recheck;
use crate::project::lock::LockedToolkit;
use crate::selection::{Toolkit, ToolkitRequest};
use crate::store::PackageKind;
use crate::store::draft::Draft;
use crate::store::receipt::{CompilerChoice, to_json};
use crate::util::error::Result;
use crate::util::files;
use crate::util::vars::Vars;
use present::is_writable;
use search::CompilerSearch;
pub use trial::compiles;

impl Installer<'_> {
    pub(super) fn host_compiler(&self, toolkit: &Toolkit, asked: &ToolkitRequest, recheck: Recheck) -> Result<()> {
        let wish = self.context.host_compiler(asked.project.as_ref())?;
        let vars = Environment::of(self.context).users_vars;
        if recheck != Recheck::Always && self.is_settled(toolkit, &wish, &vars) {
            return Ok(());
        }
        let recorded = self.recorded(toolkit);
        // A project's wish reaches nvcc through the environment, and must not change the toolkit for other projects.
        let is_projects_wish = !self.is_wish_given_now()
            && asked.project.as_ref().is_some_and(|project| project.manifest.host_compiler.is_some());
        let search =
            CompilerSearch { installer: self, toolkit, asked, vars, limit: gcc_limit(&toolkit.root, &toolkit.version) };
        let found = match &wish {
            HostCompiler::None if is_projects_wish => return Ok(()),
            HostCompiler::None => return self.record(toolkit, None),
            HostCompiler::Auto if self.is_wish_given_now() => return search.settle_automatically(None),
            HostCompiler::Auto => return search.settle_automatically(recorded),
            HostCompiler::Gcc(major) => search.gcc(*major),
            HostCompiler::Path(path) => search.by_path(path),
        };
        let choice = found.map_err(|cause| cause.within(format_args!("host-compiler is {wish}")))?;
        InstallEvent::HostCompiler { description: &choice.description, reason: &choice.reason }.report();
        if let HostCompiler::Gcc(major) = wish
            && is_projects_wish
        {
            self.record_outside(toolkit, choice, Some(major))?;
            return if recorded.is_none() { search.settle_automatically(None) } else { Ok(()) };
        }
        self.record(toolkit, Some(&choice))
    }

    /// Installs gcc `major`, and returns its C++ driver.
    fn managed_compiler(&self, major: u32, locked: Option<&LockedToolkit>) -> Result<PathBuf> {
        let compiler = self.resolver.compiler(major, locked)?;
        self.resolve_and_install(|_| Ok(compiler.clone().into()))?;
        let own_root = || self.store().folder_of(PackageKind::Compilers).join(compiler.package.folder_name());
        Ok(self.holder_of(&compiler).map_or_else(own_root, |installed| installed.root).join(MANAGED_CXX))
    }

    fn is_wish_given_now(&self) -> bool {
        self.context.settings.origin(&keys::HOST_COMPILER).is_some_and(|origin| origin.is_for_this_command())
    }

    fn is_settled(&self, toolkit: &Toolkit, wish: &HostCompiler, vars: &Vars) -> bool {
        *wish == HostCompiler::Auto
            && !self.is_wish_given_now()
            && host_compiler::current(self.context, vars, toolkit, wish).is_some()
    }

    fn recorded(&self, toolkit: &Toolkit) -> Option<CompilerChoice> {
        let outside =
            OutsideChoice::read(&OutsideChoice::path(self.store(), toolkit, None)).map(|record| record.choice);
        outside.or_else(|| toolkit.installed.as_ref()?.header.host_compiler.clone())
    }

    /// In the toolkit if it is the user's to write to, else beside it in the store.
    fn record(&self, toolkit: &Toolkit, choice: Option<&CompilerChoice>) -> Result<()> {
        if self.recorded(toolkit).as_ref() == choice || !self.store().is_writable() {
            return Ok(());
        }
        files::remove(&OutsideChoice::path(self.store(), toolkit, None))?;
        if !is_writable(toolkit) {
            return choice.map_or(Ok(()), |choice| self.record_outside(toolkit, choice.clone(), None));
        }
        let _lock = self.store().lock_prefix(&toolkit.root)?;
        let mut draft = Draft::change(self.store(), &toolkit.root)?;
        launcher::write(&mut draft, choice)?;
        draft.commit()
    }

    fn record_outside(&self, toolkit: &Toolkit, choice: CompilerChoice, gcc: Option<u32>) -> Result<()> {
        let path = OutsideChoice::path(self.store(), toolkit, gcc);
        if OutsideChoice::read(&path).is_some_and(|record| record.choice == choice) || !self.store().is_writable() {
            return Ok(());
        }
        self.store().prepare()?;
        files::create_public_dir(&OutsideChoice::folder(self.store()))?;
        files::replace(
            &path,
            to_json(&OutsideChoice { format: 1, toolkit: toolkit.name.clone(), choice })?,
            Some(0o644),
        )
    }
}
