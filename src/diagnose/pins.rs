//! Keeps a fix from installing what another package's pin forbids.

use std::str::FromStr;

use pep440_rs::{Version, VersionSpecifiers};

use super::Finding;
use super::facts::Facts;
use super::fix::{Fix, PackageInstall, Step};
use crate::python::packages::{Distribution, normal_name};
use crate::python::requirement::RequirementLine;

pub fn respected(facts: &Facts, finding: Finding) -> Finding {
    let [Step::InstallPackages(install)] = &finding.fix.steps[..] else { return finding };
    match within_pins(facts, install) {
        Some(fix) => finding.fix(fix),
        None => finding,
    }
}

/// `None` if no pin stands in the way.
fn within_pins(facts: &Facts, install: &PackageInstall) -> Option<Fix> {
    let package = facts.package(install.replaces.as_ref()?)?;
    let (holder, pinned) = pin_of(facts, package)?;
    let lines = || install.arguments.iter().map(|argument| RequirementLine::split(argument));
    let wanted =
        VersionSpecifiers::from_str(&lines().find(|line| normal_name(line.name) == package.name)?.specifiers()).ok()?;
    let is_installed = Version::from_str(&package.version).ok()?.without_local() == pinned.clone().without_local();
    if (wanted.contains(&pinned) && !install.upgrade) || lines().any(|line| normal_name(line.name) == holder.name) {
        return None;
    }
    if !is_installed && wanted.contains(&pinned) {
        let restore = PackageInstall::replacing(&package.name, format!("{}=={pinned}", package.name));
        return Some(Fix::from(restore).remark(format!("the release that {} pins", holder.name)));
    }
    let mut arguments = install.arguments.clone();
    arguments.insert(0, holder.name.clone());
    let together = PackageInstall { arguments, upgrade: true, no_deps: false, ..install.clone() };
    Some(Fix::from(together).remark(format!("{} pins {} {pinned}, so both have to change", holder.name, package.name)))
}

/// An extra's pin counts where a metapackage such as `cuda-toolkit` has nothing else.
fn pin_of<'a>(facts: &'a Facts, package: &Distribution) -> Option<(&'a Distribution, Version)> {
    let (holder, pinned) = facts.packages.iter().find_map(|holder| {
        let dependencies = holder.dependencies();
        let counts = |is_extra: bool| !is_extra || dependencies.iter().all(|dependency| dependency.is_extra);
        let pin =
            dependencies.iter().find(|dependency| dependency.name == package.name && counts(dependency.is_extra))?;
        Some((holder, Version::from_str(pin.versions.strip_prefix("==")?.trim_end_matches(".*")).ok()?))
    })?;
    let is_metapackage = holder.dependencies().iter().all(|dependency| dependency.is_extra);
    let above = facts.packages.iter().find(|other| is_metapackage && other.requirements().contains(&holder.name));
    Some((above.unwrap_or(holder), pinned))
}
