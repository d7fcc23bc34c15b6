//! The packages that a command of pip or uv will build from source. Each is read as a project is, and never run.

mod on_index;
mod reading;
mod targets;

use crate::python::PythonEnv;
use crate::python::install_command::InstallCommand;
use crate::selection::Context;
use crate::util::error::Result;
use crate::util::parallel;
use on_index::Finder;
pub use reading::{Import, SourcePackage};
use targets::Targets;

const MAX_PACKAGES: usize = 20;

#[derive(Default)]
pub struct SourcePackages {
    pub packages: Vec<SourcePackage>,
    /// What could not be read, and why.
    pub notes: Vec<String>,
    /// The command itself asks for a torch that is not the installed one.
    pub replaces_torch: bool,
}

/// `python` is the environment that the command installs into.
pub fn of(context: &Context, command: &InstallCommand, python: Option<&PythonEnv>) -> Result<SourcePackages> {
    let mut targets = Targets::of(context.cwd()?, command);
    let mut found = SourcePackages { notes: std::mem::take(&mut targets.notes), ..SourcePackages::default() };
    for folder in std::mem::take(&mut targets.folders).iter().take(MAX_PACKAGES) {
        let package = SourcePackage::in_folder(context, folder, None);
        if !command.arguments.no_deps {
            targets.add_dependencies(folder, &package);
        }
        found.packages.push(package);
    }
    let finder = Finder::new(context, command, python);
    found.replaces_torch = targets.names.iter().any(|name| name.name == "torch" && !finder.is_satisfied(name));
    let names = targets.names_for_index(context.cwd()?, command);
    let mut archives = targets.archives;
    for (name, archive) in names.iter().zip(parallel::map(&names, |name| Ok(finder.source_archive(name)))?) {
        match archive {
            Ok(archive) => archives.extend(archive),
            Err(cause) => found.notes.push(format!("cannot tell whether {} compiles CUDA: {cause}", name.name)),
        }
    }
    if archives.len() > MAX_PACKAGES {
        found
            .notes
            .push(format!("only the first {MAX_PACKAGES} source packages are read; add what the others lack with -c"));
    }
    for archive in archives.iter().take(MAX_PACKAGES) {
        match SourcePackage::in_archive(context, archive) {
            Ok(package) => found.packages.push(package),
            Err(cause) => found.notes.push(format!("cannot tell what {} needs: {cause}", archive.name())),
        }
    }
    Ok(found)
}
