//! `pyproject.toml` with the tables of uv, Poetry, PDM and pixi; `pixi.toml`; and `Pipfile`.

use std::collections::BTreeSet;

use super::list::List;
use super::toml_tree::{Document, TomlValue};
use crate::detect::constraint::{Constraint, Priority};
use crate::detect::dependency::Dependency;
use crate::model::platform::Platform;
use crate::util::error::Result;

/// Leaves each constraint the rank that its exactness gives it.
const REQUIRED: Priority = Priority::Installed;

pub fn of_pyproject(text: &str) -> Result<Vec<Constraint>> {
    let document = Document::parse(text)?;
    let (project, mut list) = (document.root(), List::default());
    for path in ["project.dependencies", "build-system.requires"] {
        take_lines(&mut list, project.at(path), REQUIRED);
    }
    for path in ["project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"] {
        project.at(path).entries().for_each(|(_, group)| take_lines(&mut list, group, Priority::Optional));
    }
    take_lines(&mut list, project.at("tool.uv.dev-dependencies"), Priority::Optional);
    let mut limits = List::default();
    take_lines(&mut limits, project.at("tool.uv.constraint-dependencies"), REQUIRED);
    take_lines(&mut limits, project.at("tool.uv.override-dependencies"), REQUIRED);
    list.constrain(limits.conclude());

    take_table(&mut list, project.at("tool.poetry.dependencies"), REQUIRED);
    take_table(&mut list, project.at("tool.poetry.dev-dependencies"), Priority::Optional);
    for (_, group) in project.at("tool.poetry.group").entries() {
        take_table(&mut list, group.get("dependencies"), Priority::Optional);
    }
    take_pixi(&mut list, project.at("tool.pixi"));
    list.sources.take_pyproject(project);
    indexes_of_torch(project).into_iter().for_each(|address| list.take_index(address));
    Ok(list.conclude())
}

pub fn of_pixi(text: &str) -> Result<Vec<Constraint>> {
    let mut list = List::default();
    take_pixi(&mut list, Document::parse(text)?.root());
    Ok(list.conclude())
}

pub fn of_pipfile(text: &str) -> Result<Vec<Constraint>> {
    let document = Document::parse(text)?;
    let (pipfile, mut list) = (document.root(), List::default());
    take_table(&mut list, pipfile.get("packages"), REQUIRED);
    take_table(&mut list, pipfile.get("dev-packages"), Priority::Optional);
    list.sources.take_named_indexes(pipfile.get("source"));
    pipfile.get("source").items().into_iter().for_each(|source| list.take_index(source.get("url").text()));
    Ok(list.conclude())
}

fn take_lines(list: &mut List, lines: TomlValue, priority: Priority) {
    for line in lines.items() {
        list.take_at_best(line.text(), line.line(), priority);
    }
}

/// A table that has a key for each package, turned into lines that pip would read.
fn take_table(list: &mut List, table: TomlValue, priority: Priority) {
    for (name, wishes) in table.entries().filter(|(name, _)| name.len() < 100 && *name != "python") {
        for wish in wishes.items().into_iter().filter(|wish| matches!(wish.get("platform").text(), "" | "linux")) {
            let address = ["url", "file", "git", "path"]
                .into_iter()
                .map(|key| wish.get(key).text())
                .find(|text| !text.is_empty());
            let version = address
                .map_or(format!("{} {}", wish.version(), wish.get("build").text()), |address| format!("@ {address}"));
            let (extras, markers) = (wish.get("extras").texts().join(","), wish.get("markers").text());
            let priority = if wish.get("optional").flag() == Some(true) { Priority::Optional } else { priority };
            list.take_at_best(&format!("{name}[{extras}] {version}; {markers}"), wish.line(), priority);
            list.take_index(wish.get("index").text());
            for index in ["index", "source"].iter().flat_map(|key| wish.get(key).texts()) {
                list.sources.add_package(name, index);
            }
        }
    }
}

/// A feature counts as required if the default environment has it.
fn take_pixi(list: &mut List, manifest: TomlValue) {
    list.sources.take_pixi(manifest);
    let default = manifest.at("environments.default");
    let in_default: BTreeSet<&str> = [default.texts(), default.get("features").texts()].concat().into_iter().collect();
    let features = manifest.get("feature").entries();
    let features = features
        .map(|(name, feature)| (feature, if in_default.contains(name) { REQUIRED } else { Priority::Optional }));
    for (feature, priority) in [(manifest, REQUIRED)].into_iter().chain(features) {
        for target in [feature, feature.get("target").get(Platform::host().conda_subdir()), feature.at("target.linux")]
        {
            for key in ["dependencies", "host-dependencies", "build-dependencies", "pypi-dependencies"] {
                take_table(list, target.get(key), priority);
            }
        }
        feature.at("pypi-options.extra-index-urls").texts().into_iter().for_each(|address| list.take_index(address));
        // pixi solves for this driver, which runs no later major.
        let driver = feature.at("system-requirements.cuda");
        if let Some(major) = driver.text().split('.').next().and_then(|major| major.parse::<u8>().ok()) {
            list.take_at_best(&format!("cuda-version<{}", u32::from(major) + 1), driver.line(), priority);
        }
    }
}

/// The addresses of the indexes that are named for torch, else of those that serve any package.
fn indexes_of_torch(project: TomlValue<'_>) -> Vec<&str> {
    let sources =
        ["tool.uv.sources.torch", "tool.poetry.dependencies.torch"].map(|path| project.at(path).items()).concat();
    let mut named: BTreeSet<&str> =
        sources.iter().flat_map(|source| ["index", "source"].map(|key| source.get(key).text())).collect();
    named.remove("");
    let serves_torch = |index: &TomlValue| {
        if named.is_empty() { !index.get("explicit").exists() } else { named.contains(index.get("name").text()) }
    };
    let indexes =
        ["tool.uv.index", "tool.poetry.source", "tool.pdm.source"].map(|path| project.at(path).items()).concat();
    let listed = indexes.into_iter().filter(serves_torch).chain(sources).map(|index| index.get("url").text());
    listed.chain(project.at("tool.uv.extra-index-url").texts()).collect()
}

/// What `pyproject.toml` says of a package's build.
pub struct BuildSystem {
    pub project: Option<String>,
    pub requirements: Vec<Dependency>,
}

impl BuildSystem {
    pub fn read(text: &str) -> Self {
        let document = Document::parse(text).ok();
        let at = |path| document.iter().flat_map(|document| document.root().at(path).texts()).collect::<Vec<_>>();
        // Without the table, pip and uv take setuptools.
        let lines = if document.as_ref().is_some_and(|document| document.root().get("build-system").exists()) {
            at("build-system.requires")
        } else {
            vec!["setuptools"]
        };
        Self {
            project: at("project.name").first().map(ToString::to_string),
            requirements: lines.into_iter().take(100).filter_map(Dependency::parse).collect(),
        }
    }
}
