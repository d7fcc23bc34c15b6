//! The lock files of uv, Poetry, PDM and Pipenv, and `pylock.toml`.

use std::collections::{BTreeSet, HashMap};

use super::list::{List, merged};
use super::reading::LIMIT;
use super::toml_tree::{Document, TomlValue};
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::model::cuda_number;
use crate::model::framework::WITH_WHEELS;
use crate::model::version::Version;
use crate::python::marker;
use crate::util::error::{Result, error};

pub fn of_toml(text: &str) -> Result<Vec<Constraint>> {
    // The lists of wheels are most of the file and say nothing of CUDA.
    let text = text.lines().map(|line| if is_wheel_entry(line) { "" } else { line }).collect::<Vec<_>>().join("\n");
    if text.len() as u64 > 2 * LIMIT {
        return Err(error!("it is larger than the limit of 2 MB besides its lists of wheels"));
    }
    let document = Document::parse(&text)?;
    let packages = ["package", "packages"].map(|key| document.root().get(key).items()).concat();
    let versions: HashMap<&str, &str> = packages.iter().map(|package| (name(*package), package.version())).collect();
    let has_wheels = versions.keys().any(|name| name.starts_with("nvidia-cublas"));
    let (required, only_runtime) = (required_in_uv(&packages), only_runtime(&versions));

    let mut constraints = Vec::new();
    for package in packages.into_iter().filter(|package| is_for_this_platform(*package)) {
        let claim = Claim::parse(&format!("{}=={}", name(package), package.version()));
        let Some(Claim::Framework(mut requirement)) = claim else { continue };
        let index = ["source.registry", "source.url", "index"].map(|path| package.at(path).text()).concat();
        requirement.cuda = requirement.cuda.or(cuda_number::in_name(&index)).or_else(|| runtime_of(package, &versions));
        if requirement.framework.is_torch() && !package.get("dependencies").exists() {
            requirement.cuda = requirement.cuda.or(only_runtime.clone());
        }
        requirement.cpu_only |= index.contains("/whl/cpu");
        if has_wheels {
            requirement.extras.insert(WITH_WHEELS.into());
        }
        let is_required = required.as_ref().map_or(is_in_main_group(package), |names| names.contains(name(package)));
        let priority = if is_required { Priority::Locked } else { Priority::Optional };
        constraints
            .push(Constraint::new(Claim::Framework(requirement), package.get("name").line()).with_priority(priority));
    }
    Ok(merged(constraints))
}

fn name(package: TomlValue<'_>) -> &str {
    package.get("name").text()
}

fn is_wheel_entry(line: &str) -> bool {
    let line = line.trim();
    ["{ url = ", "{url = ", "{file = ", "{ name = "].iter().any(|start| line.starts_with(start))
        && line.ends_with("},")
        && (line.contains("url = ") || line.contains("hash = "))
}

fn is_for_this_platform(package: TomlValue) -> bool {
    let markers = ["resolution-markers", "markers", "marker"].map(|key| package.get(key).texts()).concat();
    markers.is_empty() || markers.into_iter().any(marker::may_hold)
}

/// How Poetry and PDM mark what a plain install takes.
fn is_in_main_group(package: TomlValue) -> bool {
    let groups = ["groups", "category"].map(|key| package.get(key).texts()).concat();
    package.get("optional").flag() != Some(true)
        && (groups.is_empty() || groups.iter().any(|group| matches!(*group, "main" | "default")))
}

/// The packages that the project's own `dependencies` lead to. `None` if the lock does not hold the project.
fn required_in_uv<'a>(packages: &[TomlValue<'a>]) -> Option<BTreeSet<&'a str>> {
    let mut by_name: HashMap<&str, Vec<TomlValue>> = HashMap::new();
    packages.iter().for_each(|package| by_name.entry(name(*package)).or_default().push(*package));
    let is_own =
        |package: &&TomlValue| ["source.editable", "source.virtual"].iter().any(|path| package.at(path).exists());
    let mut waiting: Vec<(&str, &str)> = packages.iter().filter(is_own).map(|package| (name(*package), "")).collect();
    waiting.first()?;

    // Each package with an extra of it, or with none.
    let mut seen = BTreeSet::new();
    while let Some((wanted, extra)) = waiting.pop() {
        if !seen.insert((wanted, extra)) {
            continue;
        }
        for package in by_name.get(wanted).into_iter().flatten().take(10) {
            let list = if extra.is_empty() {
                package.get("dependencies")
            } else {
                package.get("optional-dependencies").get(extra)
            };
            for dependency in list.items() {
                waiting.extend(
                    dependency.get("extra").texts().into_iter().chain([""]).map(|extra| (name(dependency), extra)),
                );
            }
        }
    }
    Some(seen.into_iter().map(|(name, _)| name).collect())
}

fn is_runtime(name: &str) -> bool {
    name.starts_with("nvidia-cuda-runtime") || name == "cuda-toolkit"
}

fn series(version: &str) -> Option<Version> {
    let version = version.trim_start_matches('=');
    Some(Version::leading(version.get(..64).unwrap_or(version))?.series())
}

/// The series of the CUDA runtime that a package depends on. uv lists dependencies, and Poetry has a table of them.
fn runtime_of(package: TomlValue, versions: &HashMap<&str, &str>) -> Option<Version> {
    let dependencies = package.get("dependencies");
    let listed = dependencies.items().into_iter().map(|dependency| (name(dependency), dependency));
    let (name, runtime) = listed.chain(dependencies.entries()).find(|(name, _)| is_runtime(name))?;
    series(runtime.version()).or_else(|| series(versions.get(name)?))
}

/// For a lock that does not say which package needs which.
fn only_runtime(versions: &HashMap<&str, &str>) -> Option<Version> {
    let all: BTreeSet<Version> =
        versions.iter().filter(|(name, _)| is_runtime(name)).filter_map(|(_, version)| series(version)).collect();
    if all.len() == 1 { all.into_iter().next() } else { None }
}

/// Pipenv writes JSON with one key on a line, and a parser would not tell the lines.
pub fn of_pipfile(text: &str) -> Result<Vec<Constraint>> {
    let (mut list, mut priority, mut package) = (List::default(), Priority::Locked, ("", 0));
    for (index, line) in text.lines().enumerate() {
        match line.trim().split('"').take(5).collect::<Vec<_>>()[..] {
            [_, "default", _] => priority = Priority::Locked,
            [_, "develop", _] => priority = Priority::Optional,
            [_, name, rest] if rest.ends_with('{') && name.len() < 100 => package = (name, index + 1),
            [_, "url", _, address, _] => list.take_index(address),
            [_, "version", _, version, _] => list.take_at_best(&format!("{}{version}", package.0), package.1, priority),
            _ => {}
        }
    }
    Ok(as_locked(list))
}

/// A lock lists all that its packages bring, so their metadata has nothing to add.
pub fn as_locked(list: List) -> Vec<Constraint> {
    let telling = list.conclude().into_iter().filter(|constraint| constraint.package().is_none());
    telling
        .map(|constraint| {
            if constraint.priority == Priority::Exact { constraint.with_priority(Priority::Locked) } else { constraint }
        })
        .collect()
}
