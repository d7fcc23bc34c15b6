//! Packages whose native code is built together, and whose versions have drifted apart.

use std::str::FromStr;

use pep440_rs::VersionSpecifiers;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Warning;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, PackageInstall};
use crate::diagnose::inventory::Contents;
use crate::model::framework::Framework;
use crate::python::packages::RequiresDist;

pub fn check(facts: &Facts) -> Vec<Finding> {
    let is_native = |contents: &&Contents| contents.links_torch || Framework::of(&contents.package.name).is_some();
    facts.inventory.iter().filter(is_native).filter_map(|contents| clash(facts, contents)).collect()
}

fn clash(facts: &Facts, contents: &Contents) -> Option<Finding> {
    let (package, dependencies) = (&contents.package, contents.package.dependencies());
    let family = Framework::of(&package.name);
    // An extra's bound counts for a framework's own plug-in, which that extra installs.
    let binds = |dependency: &&RequiresDist| {
        Framework::of(&dependency.name).is_some_and(|framework| !dependency.is_extra || Some(framework) == family)
    };
    dependencies.iter().filter(binds).find_map(|dependency| {
        let other = facts.package(&dependency.name)?;
        let installed = pep440_rs::Version::from_str(&other.version).ok()?;
        let admits = |line: &RequiresDist| {
            VersionSpecifiers::from_str(&line.versions).map_or(true, |versions| versions.contains(&installed))
        };
        if dependencies.iter().filter(|line| line.name == dependency.name).any(admits) {
            return None;
        }
        let message = format!(
            "{} {} goes with {}{}, and {} is installed",
            package.name, package.version, other.name, dependency.versions, other.version
        );
        let fix = match family {
            Some(_) => PackageInstall::replacing(&other.name, format!("{}{}", other.name, dependency.versions)).into(),
            None => {
                let arguments = vec![package.name.clone(), other.pinned()];
                Fix::from(PackageInstall { arguments, upgrade: true, ..PackageInstall::replacing(&package.name, "") })
                    .remark("takes the release that goes with it")
            }
        };
        let finding =
            Warning.finding(Id::PackageVersionsClash, message).evidence(package.info.join("METADATA").display());
        Some(finding.fix(fix))
    })
}
