//! The names, folders and archives that a command asks for, directly or through files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::reading::SourcePackage;
use crate::detect::constraint::Priority;
use crate::detect::dependency::Dependency;
use crate::detect::project_files::PackageSources;
use crate::download::Location;
use crate::python::install_command::{Arguments, Frontend, InstallCommand};
use crate::util::{files, text};

const MAX_FILES: usize = 50;
const MAX_NAMES: usize = 300;
const ARCHIVES: [&str; 5] = [".tar.gz", ".tgz", ".zip", ".tar.bz2", ".tar.xz"];

#[derive(Default)]
pub struct Targets {
    pub names: Vec<Dependency>,
    pub folders: Vec<PathBuf>,
    pub archives: Vec<Location>,
    pub notes: Vec<String>,
    /// The indexes that files name. cudaup asks none of those, so their packages are not looked up.
    sources: PackageSources,
    files_read: BTreeSet<PathBuf>,
}

impl Targets {
    pub fn of(cwd: &Path, command: &InstallCommand) -> Self {
        let cwd = &cwd.join(command.arguments.directory.as_deref().unwrap_or("".as_ref()));
        let mut targets = Self::default();
        for target in &command.arguments.targets {
            targets.add(cwd, target, true);
        }
        for file in &command.arguments.requirements_files {
            targets.add_file(cwd, &cwd.join(file));
        }
        if command.frontend == Frontend::UvProject
            && let Some(project) = files::ancestors_with(cwd, "pyproject.toml").next()
        {
            targets.add_uv_project(project);
        }
        targets
    }

    /// An address is fetched only if the user has typed it.
    fn add(&mut self, cwd: &Path, target: &str, is_typed: bool) {
        let place = target.split_once(" @ ").map_or(target, |(_, address)| address).trim();
        let is_archive =
            ARCHIVES.iter().any(|ending| place.split('#').next().is_some_and(|name| name.ends_with(ending)));
        if place.contains("://") && !place.starts_with("file://") {
            match Location::parse(place.as_ref()) {
                Ok(address) if is_archive && is_typed => self.archives.push(address),
                _ if place.contains(".whl") => {}
                _ => self.notes.push(
                    "a package from a repository or an address is not read; if it lacks a component, add it with -c"
                        .into(),
                ),
            }
            return self.notes.dedup();
        }
        let path = cwd.join(place.trim_start_matches("file://").split('[').next().unwrap_or_default());
        if is_archive && path.is_file() {
            self.archives.push(Location::File(path));
        } else if path.is_dir() && (place.contains('/') || place.starts_with('.')) {
            self.folders.push(files::real(&path));
        } else {
            self.names.extend(Dependency::parse(target));
        }
    }

    fn add_file(&mut self, cwd: &Path, file: &Path) {
        if self.files_read.len() >= MAX_FILES || !self.files_read.insert(files::real(file)) {
            return;
        }
        if !file.is_file() || files::name(file).ends_with(".toml") {
            // It may be an address, whose lines may name an index.
            return self.sources.take_option("--no-index");
        }
        for (_, line) in text::joined_lines(&text::read_or_empty(file, 4_000_000)).take(20 * MAX_NAMES) {
            let line = line.split(" #").next().unwrap_or_default().trim();
            if line.starts_with('-') {
                self.sources.take_option(line);
                let arguments = Arguments::parse(&Vec::from_iter(line.split_whitespace())).unwrap_or_default();
                arguments.targets.iter().for_each(|target| self.add(cwd, target, false));
                arguments
                    .requirements_files
                    .iter()
                    .for_each(|included| self.add_file(cwd, &file.with_file_name(included)));
            } else if !line.is_empty() && !line.starts_with('#') {
                self.add(cwd, line, false);
            }
        }
    }

    /// Its lock says which packages have no wheel.
    fn add_uv_project(&mut self, project: &Path) {
        self.folders.push(project.to_owned());
        self.sources.take_file(project, "uv.lock");
        for package in text::read_or_empty(&project.join("uv.lock"), 32_000_000).split("[[package]]").skip(1) {
            let value = |start: &str| package.lines().find_map(|line| line.strip_prefix(start))?.split('"').nth(1);
            if let Some(folder) =
                value("source = { directory").or(value("source = { editable")).filter(|folder| *folder != ".")
            {
                self.folders.push(project.join(folder));
            } else if let Some((name, version)) = value("name =").zip(value("version ="))
                && (name == "torch" || !package.contains("\nwheels = ["))
                && value("source = { registry").is_some()
            {
                self.names.extend(Dependency::parse(&format!("{name}=={version}")));
            }
        }
    }

    /// Those that a folder's own `pyproject.toml` or `setup.py` requires.
    pub fn add_dependencies(&mut self, folder: &Path, package: &SourcePackage) {
        let mut sources = PackageSources::of_folder(folder);
        package.survey.statement_files.iter().for_each(|(top, path)| sources.take_file(top, path));
        for constraint in
            package.survey.constraints.iter().filter(|constraint| constraint.priority < Priority::Optional)
        {
            let is_own = ["pyproject.toml", "setup.py", "setup.cfg"].contains(&&*constraint.place.file);
            let is_new = |dependency: &&Dependency| {
                self.names.iter().chain(&package.build_requirements).all(|known| known.name != dependency.name)
            };
            if is_own
                && let Some(dependency) = constraint.package().filter(is_new)
                && !sources.has_source_of(dependency)
            {
                self.names.push(dependency.clone());
            }
        }
    }

    /// uv takes a project's settings from any folder above.
    pub fn names_for_index(&self, cwd: &Path, command: &InstallCommand) -> Vec<Dependency> {
        let settings: Vec<PackageSources> = if command.frontend == Frontend::Pip {
            Vec::new()
        } else {
            cwd.ancestors().map(PackageSources::of_folder).collect()
        };
        let is_elsewhere =
            |name: &Dependency| settings.iter().chain([&self.sources]).any(|sources| sources.has_source_of(name));
        self.names.iter().filter(|name| !is_elsewhere(name)).take(MAX_NAMES).cloned().collect()
    }
}
