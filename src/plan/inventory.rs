//! What the stores hold, as a value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Action, PackageStep};
use crate::model::component::WHOLE;
use crate::model::package::Product;
use crate::model::version::Version;
use crate::resolve::Resolved;
use crate::selection::Context;
use crate::store::dedup::WORTH_SHARING;
use crate::store::receipt::{FileNode, Header, hashes_of};
use crate::store::{Installed, PACKAGE_KINDS};

#[derive(Debug, Clone, Default)]
pub struct Inventory {
    /// The user's own store.
    pub store: PathBuf,
    /// The user's own first.
    pub prefixes: Vec<Installed>,
    /// The folders that hold something for another platform.
    pub taken: BTreeSet<PathBuf>,
    pub linked: Vec<Version>,
    /// By prefix and component, the bytes that taking a component from there would write.
    pub copy_costs: BTreeMap<(PathBuf, String), u64>,
}

impl Inventory {
    /// Whole receipts are long, so only those that could lend to `packages` are read.
    pub fn survey(context: &Context, packages: &[Resolved]) -> Self {
        let mut inventory = Self { store: context.store.root.clone(), ..Self::default() };
        for store in context.stores() {
            inventory.linked.extend(store.links().into_iter().map(|link| link.version));
            for installed in PACKAGE_KINDS.into_iter().flat_map(|kind| store.contents(kind)).flatten() {
                if !installed.fits_host() {
                    inventory.taken.insert(installed.root);
                    continue;
                }
                if packages.iter().any(|resolved| may_be_reused(&installed, resolved)) {
                    inventory.add_copy_costs(&installed);
                }
                inventory.prefixes.push(installed);
            }
        }
        inventory
    }

    fn add_copy_costs(&mut self, installed: &Installed) {
        for (name, entry) in installed.receipt().into_iter().flat_map(|receipt| receipt.files) {
            let (FileNode::File { size, .. }, Some(component)) = (entry.node, entry.components.first()) else {
                continue;
            };
            // Within one store, large files share their storage.
            let is_linked = installed.shared
                && crate::store::dedup::is_worth_linking(name.rsplit('/').next().unwrap_or(&name), size);
            if !is_linked && (installed.shared || size < WORTH_SHARING) {
                let cost = self.copy_costs.entry((installed.root.clone(), component.clone())).or_default();
                *cost = cost.saturating_add(size);
            }
        }
    }

    /// Takes a step for done, so that a dry run plans what follows it as the real run will.
    pub fn assume(&mut self, step: &PackageStep) {
        let package = &step.resolved.package;
        if step.action == Action::Create {
            let own = self.prefixes.iter().filter(|installed| !installed.shared).count();
            self.prefixes
                .insert(own, Installed { root: step.root.clone(), header: Header::new(package), shared: false });
        }
        let Some(installed) = self.prefixes.iter_mut().find(|installed| installed.root == step.root) else { return };
        installed.header.offered.clone_from(&package.offered);
        installed.header.unconfirmed = false;
        for name in &step.arriving {
            let whole = hashes_of(WHOLE, &package.archives);
            let own = Some(hashes_of(name, &package.archives)).filter(|hashes| !hashes.is_empty());
            installed.header.components.entry(name.clone()).or_default().sha256 = own.unwrap_or(whole);
        }
    }
}

fn may_be_reused(installed: &Installed, resolved: &Resolved) -> bool {
    let is_the_one = resolved.copy.as_ref() == Some(&installed.root);
    let has_archive =
        |hash: &String| installed.header.components.values().any(|component| component.sha256.contains(hash));
    let shares_an_archive =
        resolved.package.archives.iter().filter_map(|archive| archive.sha256.as_ref()).any(has_archive);
    resolved.package.product == Product::Toolkit && shares_an_archive && (installed.shared || !is_the_one)
}
