//! The step that brings one package into the store. It is pure: what the stores hold comes as a value.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::inventory::Inventory;
use super::{Action, PackageStep, ReusedComponent};
use crate::model::component::WHOLE;
use crate::model::origin::Archive;
use crate::model::package::Product;
use crate::resolve::{Provenance, Resolution, Resolved};
use crate::store::receipt::{Header, hashes_of};
use crate::store::{Installed, PackageKind};

pub fn package_steps(resolution: &Resolution, inventory: &Inventory) -> Vec<PackageStep> {
    resolution.packages.iter().filter_map(|resolved| step(resolved, inventory)).collect()
}

/// `None` if the stores have all that is wanted of a package.
pub fn step(resolved: &Resolved, inventory: &Inventory) -> Option<PackageStep> {
    let Some(holder) = holder(resolved, inventory) else { return Some(create(resolved, None, inventory)) };
    if let Provenance::Repair(damaged) = &resolved.provenance {
        return Some(repair(resolved, holder, damaged));
    }
    if resolved.package.product != Product::Toolkit {
        return None;
    }
    let arriving = to_add(resolved, &holder.header);
    if holder.shared {
        return (!arriving.is_empty()).then(|| create(resolved, Some(holder), inventory));
    }
    if arriving.is_empty() && !corrects_record(resolved, &holder.header) {
        return None;
    }
    Some(filled(resolved, Action::Extend, holder.root.clone(), arriving, None, inventory))
}

/// The prefix that is this package, whole or in part.
pub fn holder<'a>(resolved: &Resolved, inventory: &'a Inventory) -> Option<&'a Installed> {
    let package = &resolved.package;
    let is_that_version = |installed: &&Installed| {
        let header = &installed.header;
        let is_visible = installed.is_private().then(|| installed.copy_name()) == resolved.private_copy();
        is_visible && header.product == package.product.name() && header.version == package.version
    };
    let mut candidates = inventory.prefixes.iter().filter(is_that_version);
    let is_the_one = |installed: &&Installed| resolved.copy.as_ref() == Some(&installed.root);
    let has_those_archives = |installed: &&Installed| installed.header.is_copy_of(&package.source, &package.archives);
    match (&resolved.provenance, &package.product) {
        (Provenance::LocalArchive(_), _) => None,
        (Provenance::Environment(_), _) => candidates.next(),
        (Provenance::Repair(_), _) => candidates.find(is_the_one),
        // A copy of the user's own hides a shared one of its name.
        (Provenance::Receipt | Provenance::ConfirmedReceipt, _) => {
            candidates.find(|installed| resolved.copy.as_ref().is_some_and(|copy| copy.ends_with(installed.name())))
        }
        (Provenance::AnySource, Product::Toolkit) => candidates.min_by_key(|installed| installed.is_beside_another()),
        (Provenance::Lock | Provenance::NamedSource, Product::Toolkit) => {
            candidates.find(|installed| is_the_one(installed) || has_those_archives(installed))
        }
        (
            Provenance::AnySource | Provenance::Lock | Provenance::NamedSource,
            Product::Library { .. } | Product::Compiler | Product::Compat,
        ) => candidates.find(|installed| installed.name() == package.folder_name()),
    }
}

/// The components that are wanted, can be had, and are absent or have to be replaced.
fn to_add(resolved: &Resolved, header: &Header) -> BTreeSet<String> {
    let package = &resolved.package;
    // Only reading an archive that holds everything tells what that is.
    let offered = if package.offered.contains(WHOLE) { &header.offered } else { &package.offered };
    let parts = resolved.parts_in_release();
    let mut names: BTreeSet<String> = offered
        .iter()
        .filter(|name| parts.includes(name) && !header.has(name) && package.supplies(name))
        .cloned()
        .collect();
    if resolved.provenance == Provenance::ConfirmedReceipt {
        let is_superseded = |name: &&String| {
            let hashes = hashes_of(name, &package.archives);
            !hashes.is_empty() && hashes != header.components[*name].sha256
        };
        names.extend(header.components.keys().filter(is_superseded).cloned());
    }
    names
}

/// Whether a source has told more about the release than the receipt knows.
fn corrects_record(resolved: &Resolved, header: &Header) -> bool {
    match resolved.provenance {
        Provenance::ConfirmedReceipt => header.unconfirmed || header.offered != resolved.package.offered,
        Provenance::Receipt => resolved.found_at.is_some() && header.offered != resolved.package.offered,
        Provenance::AnySource
        | Provenance::NamedSource
        | Provenance::Lock
        | Provenance::Environment(_)
        | Provenance::LocalArchive(_)
        | Provenance::Repair(_) => false,
    }
}

/// A copy that hides a `shared` toolkit starts as all of it, so that no other project loses anything.
fn create(resolved: &Resolved, shared: Option<&Installed>, inventory: &Inventory) -> PackageStep {
    let arriving = match shared {
        Some(shared) => shared.header.components.keys().cloned().chain(to_add(resolved, &shared.header)).collect(),
        None => {
            let parts = resolved.parts_in_release();
            let components = resolved.package.archives.iter().map(|archive| archive.component.clone());
            components.filter(|name| parts.includes(name)).collect()
        }
    };
    filled(resolved, Action::Create, new_root(resolved, shared, inventory), arriving, shared, inventory)
}

/// `12.4.1`; or, where that would hide or meet another copy of the release, `12.4.1+conda-forge`.
fn new_root(resolved: &Resolved, shared: Option<&Installed>, inventory: &Inventory) -> PathBuf {
    let package = &resolved.package;
    let kind = inventory.store.join(PackageKind::of(&package.product).folder());
    if package.product != Product::Toolkit {
        return kind.join(package.folder_name());
    }
    if let Some(copy) = resolved.private_copy() {
        return kind.join(format!("{}+{copy}", package.version));
    }
    let is_free =
        |root: &PathBuf| !inventory.taken.contains(root) && inventory.prefixes.iter().all(|other| other.root != *root);
    let is_installed = inventory.prefixes.iter().any(|other| {
        !other.is_private() && other.header.product == package.product.name() && other.header.version == package.version
    });
    let hides_link = resolved.provenance == Provenance::Lock && inventory.linked.contains(&package.version);
    let preferred = match shared {
        Some(shared) => Some(shared.name().to_owned()),
        None if is_installed || hides_link => None,
        None => Some(package.folder_name()),
    };
    let beside = format!("{}+{}", package.version, package.source);
    let numbered = (2..u16::MAX).map(|number| format!("{beside}.{number}"));
    let names = preferred.into_iter().chain([beside.clone()]).chain(numbered);
    names.map(|name| kind.join(name)).find(is_free).unwrap_or(kind.join(&beside))
}

/// Decides for each arriving component whether it is copied or fetched.
fn filled(
    resolved: &Resolved,
    action: Action,
    root: PathBuf,
    arriving: BTreeSet<String>,
    shared: Option<&Installed>,
    inventory: &Inventory,
) -> PackageStep {
    let mut reused = Vec::new();
    let mut to_fetch = BTreeSet::new();
    for component in &arriving {
        let original = shared.filter(|shared| shared.header.components.contains_key(component));
        match original.or_else(|| reusable(resolved, component, inventory)) {
            Some(from) => {
                let bytes = inventory.copy_costs.get(&(from.root.clone(), component.clone())).copied().unwrap_or(0);
                reused.push(ReusedComponent { component: component.clone(), from: from.clone(), bytes });
            }
            None => drop(to_fetch.insert(component.clone())),
        }
    }
    let archives = archives_with(&to_fetch, &resolved.package.archives);
    PackageStep { resolved: resolved.clone(), action, root, arriving, reused, archives }
}

/// A toolkit whose component came from the same archives.
fn reusable<'a>(resolved: &Resolved, component: &str, inventory: &'a Inventory) -> Option<&'a Installed> {
    if resolved.package.product != Product::Toolkit || component == WHOLE {
        return None;
    }
    let hashes = hashes_of(component, &resolved.package.archives);
    let has_it =
        |installed: &&Installed| installed.header.components.get(component).is_some_and(|part| part.sha256 == hashes);
    inventory.prefixes.iter().filter(|installed| !installed.is_private()).find(has_it)
}

/// Each component's own archives, and the one that holds everything if some component has none.
pub fn archives_with(components: &BTreeSet<String>, archives: &[Archive]) -> Vec<Archive> {
    let has_own = |name: &String| archives.iter().any(|archive| archive.component == *name);
    let needs_whole = !components.iter().all(has_own);
    let is_needed =
        |archive: &&Archive| components.contains(&archive.component) || (needs_whole && archive.component == WHOLE);
    archives.iter().filter(is_needed).cloned().collect()
}

fn repair(resolved: &Resolved, holder: &Installed, damaged: &BTreeSet<String>) -> PackageStep {
    let archives = archives_with(damaged, &resolved.package.archives);
    PackageStep {
        resolved: resolved.clone(),
        action: Action::Repair,
        root: holder.root.clone(),
        arriving: damaged.clone(),
        reused: Vec::new(),
        archives,
    }
}

#[cfg(test)]
mod tests;
