//! Where a project takes its packages from, so that their names go to no other index.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::reading::LIMIT;
use super::toml_tree::{Document, TomlValue};
use crate::config::pip;
use crate::detect::constraint::{Claim, Constraint};
use crate::detect::dependency::DIRECT;
use crate::detect::tree::{Role, file_name};
use crate::python::packages::normal_name;
use crate::util::text;

/// What Poetry, PDM and Pipenv call the public index.
const PUBLIC_INDEX: &str = "pypi";
/// Public sites of CUDA builds. As extra indexes they hide no name from the default one.
const SITES_OF_BUILDS: [&str; 4] = ["pytorch.org", "nvidia.com", "pyg.org", "googleapis.com/jax-releases"];

#[derive(Clone, Default)]
pub struct PackageSources {
    /// The index that may serve any package.
    general: Option<Arc<str>>,
    by_name: BTreeMap<String, Arc<str>>,
}

impl PackageSources {
    /// The settings that lie in a folder, which hold for all lists in and below it.
    pub fn of_folder(folder: &Path) -> Self {
        let read = |name: &str| text::read_or_empty(&folder.join(name), LIMIT);
        let mut sources = Self::default();
        if let Ok(document) = Document::parse(&read("pyproject.toml")) {
            sources.take_pyproject(document.root());
        }
        if let Ok(document) = Document::parse(&read("uv.toml")) {
            sources.take_uv(document.root());
        }
        let files = ["pip.conf", ".pip/pip.conf", ".venv/pip.conf", "venv/pip.conf"];
        for ((_, key), value) in files.iter().flat_map(|name| pip::parse(&read(name))).flatten() {
            sources.take_option(&format!("--{key} {value}"));
        }
        sources
    }

    /// Takes what a file anywhere in the project says, whichever file lists the packages.
    pub fn take_file(&mut self, top: &Path, path: &str) {
        let name = file_name(path).to_lowercase();
        let content = || text::read_or_empty(&top.join(path), if name.ends_with(".lock") { 32 * LIMIT } else { LIMIT });
        match &*name {
            "pyproject.toml" | "setup.cfg" | "setup.py" => {
                content().lines().find_map(assigned_name).into_iter().for_each(|own| self.add_package(own, DIRECT));
            }
            "uv.lock" | "poetry.lock" => self.take_lock(&content()),
            _ if Role::of(path) != Role::Main => {}
            "requirements.txt" | "requirements.in" if !path.contains('/') => {
                content().lines().filter(|line| line.starts_with('-')).for_each(|line| self.take_option(line));
            }
            _ if name.contains("dockerfile") => {
                text::joined_lines(&content()).for_each(|(_, line)| self.take_command(&line));
            }
            _ => {}
        }
    }

    /// A lock is too long to parse for this, and both tools write a package's name before its source.
    fn take_lock(&mut self, lock: &str) {
        let mut package = "";
        for line in lock.lines() {
            package = assigned_name(line).unwrap_or(package);
            if line.starts_with("source = {") || line.starts_with("url = ") {
                self.add_package(package, line.split('"').nth(1).unwrap_or(DIRECT));
            }
        }
    }

    /// Takes a shell command, of which only the calls of pip and uv, and their variables, count.
    pub fn take_command(&mut self, line: &str) {
        for command in line.split(['&', ';', '|']) {
            let start = ["PIP_", "UV_", "pip ", "pip3 ", "uv "].iter().filter_map(|word| command.find(word)).min();
            start.into_iter().for_each(|start| self.take_option(&command[start..]));
        }
    }

    /// Takes a line of pip's options.
    pub fn take_option(&mut self, line: &str) {
        let mut words = line.split([' ', '\t', '=', '"', '\'']).filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let mut value_after = |flag: &str| match word.strip_prefix(flag) {
                Some("") | None => words.next().unwrap_or_default(),
                Some(attached) => attached,
            };
            match word {
                "--no-index" => self.add_index(DIRECT),
                "--index-url" | "--default-index" | "PIP_INDEX_URL" | "UV_INDEX_URL" | "UV_DEFAULT_INDEX" => {
                    self.add_index(value_after(word))
                }
                "--index" | "PIP_EXTRA_INDEX_URL" | "UV_EXTRA_INDEX_URL" | "UV_INDEX" => {
                    self.add_extra_index(value_after(word))
                }
                // pip takes any unique start of an option.
                _ if word.starts_with("--extra-i") || word.starts_with("--find") => {
                    self.add_extra_index(value_after(word))
                }
                _ if word.starts_with("-i") => self.add_index(value_after("-i")),
                _ if word.starts_with("-f") => self.add_extra_index(value_after("-f")),
                _ => {}
            }
        }
    }

    pub fn take_pyproject(&mut self, project: TomlValue) {
        self.take_uv(project.at("tool.uv"));
        for path in ["tool.poetry.source", "tool.pdm.source"] {
            self.take_named_indexes(project.at(path));
        }
    }

    fn take_uv(&mut self, settings: TomlValue) {
        for (name, source) in settings.get("sources").entries() {
            let named = source.get("index").text();
            let index = settings
                .get("index")
                .items()
                .into_iter()
                .find(|index| !named.is_empty() && index.get("name").text() == named);
            self.add_package(name, index.map_or(DIRECT, |index| index.get("url").text()));
        }
        self.take_named_indexes(settings.get("index"));
        for table in [settings, settings.get("pip")] {
            self.take_options(table, ["extra-index-url", "find-links"]);
        }
    }

    pub fn take_pixi(&mut self, manifest: TomlValue) {
        for feature in manifest.get("feature").entries().map(|(_, feature)| feature).chain([manifest]) {
            self.take_options(feature.get("pypi-options"), ["extra-index-urls", "find-links"]);
        }
    }

    fn take_options(&mut self, table: TomlValue, extra_keys: [&str; 2]) {
        if table.get("no-index").flag() == Some(true) {
            self.add_index(DIRECT);
        }
        table.get("index-url").texts().into_iter().for_each(|address| self.add_index(address));
        extra_keys.iter().flat_map(|key| table.get(key).texts()).for_each(|address| self.add_extra_index(address));
    }

    /// A list of tables, each with a name and a URL.
    pub fn take_named_indexes(&mut self, indexes: TomlValue) {
        for index in indexes.items() {
            let is_explicit = index.get("explicit").flag() == Some(true) || index.get("priority").text() == "explicit";
            let address = index.get("url").text();
            if index.get("default").flag() == Some(true) {
                self.add_index(address);
            } else if !is_explicit && !address.is_empty() {
                self.add_extra_index(address);
            }
        }
    }

    pub fn add_package(&mut self, name: &str, source: &str) {
        if !source.eq_ignore_ascii_case(PUBLIC_INDEX) && !is_public_index(source) {
            self.by_name.insert(normal_name(name), source.into());
        }
    }

    fn add_extra_index(&mut self, address: &str) {
        if !SITES_OF_BUILDS.iter().any(|site| address.contains(site)) {
            self.add_index(address);
        }
    }

    /// With two, a package may come from either, so neither counts as its index.
    fn add_index(&mut self, address: &str) {
        if is_public_index(address) {
            return;
        }
        let is_another = self.general.as_deref().is_some_and(|known| known != address);
        self.general = Some(if is_another { DIRECT } else { address }.into());
    }

    pub fn include(&mut self, other: &Self) {
        other.general.iter().for_each(|address| self.add_index(address));
    }

    pub fn has_source_of(&self, package: &crate::detect::dependency::Dependency) -> bool {
        package.source.is_some() || self.general.is_some() || self.by_name.contains_key(&package.name)
    }

    pub fn mark<'a>(&self, constraints: impl IntoIterator<Item = &'a mut Constraint>) {
        for constraint in constraints {
            if let Claim::Package(package) = &mut constraint.claim {
                package.source =
                    package.source.take().or(self.by_name.get(&package.name).or(self.general.as_ref()).cloned());
            }
        }
    }
}

/// Its names are no secret, so the user's copy of it may be asked.
fn is_public_index(address: &str) -> bool {
    let host = address.split('/').nth(2).unwrap_or_default();
    host.strip_suffix(".org").is_some_and(|name| name.trim_end_matches(".python") == PUBLIC_INDEX)
}

/// The value in `name = "value"`.
fn assigned_name(line: &str) -> Option<&str> {
    let value = line.trim_start().strip_prefix("name")?.trim_start().strip_prefix('=')?;
    Some(value.trim_matches([' ', '"', '\'', ',']))
}
