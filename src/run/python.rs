//! The Python environment of a command, and the packages that it builds.

use std::path::Path;

use super::Job;
use super::prepared::Adapted;
use crate::detect::source_packages::{self, SourcePackages};
use crate::environment::{Change, Environment};
use crate::event::{Adaptation, RunEvent};
use crate::python::install_command::InstallCommand;
use crate::python::{FoundBy, Place, PythonEnv};
use crate::util::error::Result;
use crate::util::files;

impl Job<'_> {
    /// The environment that the command will use.
    pub(super) fn python(&self) -> Option<PythonEnv> {
        let environment = Environment::of(self.context);
        let place = Place { vars: &environment.users_vars, cwd: self.context.cwd().ok(), project: None };
        if let Some(named) = InstallCommand::parse(self.command)
            .and_then(|install| install.arguments.python)
            .filter(|path| path.exists())
        {
            let interpreter = if named.is_dir() { named.join("bin/python") } else { named };
            let interpreter = files::absolute(&interpreter);
            return place.environment_of(&interpreter).or_else(|| place.installation_of(&interpreter));
        }
        let python = environment.python(&environment.asked(self.version.as_ref()).ok()?, self.options()).trusted?;
        let ignores_venv =
            self.program().starts_with("pip") || (self.as_written && self.program().starts_with("python"));
        if python.found_by == FoundBy::ProjectVenv && ignores_venv { place.ambient() } else { Some(python) }
    }

    fn program(&self) -> &str {
        self.command.first().map_or("", |program| files::name(Path::new(program)))
    }

    /// Read once, however often the command is started.
    pub(super) fn source_packages(&self) -> Result<&SourcePackages> {
        if let Some(known) = self.source_packages.get() {
            return Ok(known);
        }
        let read = |install: InstallCommand| source_packages::of(self.context, &install, self.python().as_ref());
        let found = InstallCommand::parse(self.command).map(read).transpose()?.unwrap_or_default();
        found.notes.iter().take(5).for_each(|note| RunEvent::Skipped { note }.report());
        Ok(self.source_packages.get_or_init(|| found))
    }

    /// The toolkit was chosen for the `.venv`, so `python` has to mean that one.
    pub(super) fn start_projects_python(&self, adapted: &mut Adapted) {
        let is_bare_python = self.program().starts_with("python") && self.command[0] == self.program();
        let Some(venv) = self.python().filter(|python| is_bare_python && python.found_by == FoundBy::ProjectVenv)
        else {
            return;
        };
        let bin = venv.prefix.join("bin");
        if files::is_executable(&bin.join(self.program())) {
            adapted
                .changes
                .extend([Change::Prepend("PATH", vec![bin]), Change::Set("VIRTUAL_ENV", venv.prefix.clone().into())]);
            adapted.adaptations.push(Adaptation::ProjectPython { venv: venv.prefix });
        }
    }
}
