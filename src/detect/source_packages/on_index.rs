//! Asks the command's own index whether a name will be built from source.

use std::sync::{Arc, OnceLock};

use crate::config::python_index::Indexes;
use crate::detect::dependency::Dependency;
use crate::download::Location;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::python::PythonEnv;
use crate::python::install_command::{Frontend, InstallCommand, lists};
use crate::python::packages::{self, Distribution};
use crate::selection::Context;
use crate::source::pypi::index::Index;
use crate::source::pypi::page::IndexFile;
use crate::util::error::{Kind, Result};

pub struct Finder<'a> {
    context: &'a Context,
    command: &'a InstallCommand,
    installed: Vec<Distribution>,
    python_tag: Option<String>,
    index: OnceLock<Result<Option<Index>>>,
}

impl<'a> Finder<'a> {
    pub fn new(context: &'a Context, command: &'a InstallCommand, python: Option<&PythonEnv>) -> Self {
        let installed = python.map(packages::installed).unwrap_or_default();
        Self { context, command, installed, python_tag: python.and_then(PythonEnv::tag), index: OnceLock::new() }
    }

    pub fn is_satisfied(&self, wanted: &Dependency) -> bool {
        let fits = |package: &Distribution| {
            package.name == wanted.name
                && Version::leading(&package.version).is_some_and(|release| wanted.versions.contains_release(&release))
        };
        !self.command.arguments.reinstalls && self.installed.iter().any(fits)
    }

    /// `None` if the command will take a wheel, or nothing.
    pub fn source_archive(&self, wanted: &Dependency) -> Result<Option<Location>> {
        let arguments = &self.command.arguments;
        if self.is_satisfied(wanted) || lists(&arguments.only_binary, &wanted.name) {
            return Ok(None);
        }
        let Some(index) = self.index.get_or_init(|| self.open()).as_ref().map_err(Clone::clone)? else {
            return Ok(None);
        };
        let files = match index.files(&wanted.name) {
            Err(cause) if cause.kind == Kind::Missing => return Ok(None),
            files => files?,
        };
        let is_usable = |file: &IndexFile| {
            let is_usable_wheel = file.runs_on(Platform::host())
                && file.suits_python(self.python_tag.as_deref())
                && !lists(&arguments.no_binary, &wanted.name);
            wanted.versions.contains_release(&file.release) && (is_usable_wheel || !file.is_wheel())
        };
        let best = files
            .into_iter()
            .filter(is_usable)
            .max_by_key(|file| (!file.is_yanked, file.version.clone(), file.is_wheel()));
        Ok(best.filter(|file| !file.is_wheel()).map(|file| file.location))
    }

    /// `None` if the command uses no index.
    fn open(&self) -> Result<Option<Index>> {
        let (Context { settings, vars, .. }, arguments) = (self.context, &self.command.arguments);
        if arguments.no_index {
            return Ok(None);
        }
        let locate = |index: &String| Location::parse(index.as_ref());
        let (default, extra) = (
            arguments.index.as_ref().map(locate).transpose()?,
            arguments.extra_indexes.iter().map(locate).collect::<Result<_>>()?,
        );
        let of_frontend = if self.command.frontend == Frontend::Pip { Indexes::of_pip } else { Indexes::of_uv };
        let Some(roots) = of_frontend(vars, default, extra)? else { return Ok(None) };
        if settings.is_offline()? && roots.all().any(Location::is_remote) {
            return Ok(None);
        }
        Ok(Some(Index::new(Arc::new(settings.client(vars)?), move || Ok(roots.clone()))))
    }
}
