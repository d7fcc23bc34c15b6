//! Resolves a damaged prefix to the package that its receipt names.

use std::collections::BTreeSet;

use super::{Provenance, Resolved, Resolver};
use crate::model::component::{Parts, Profile};
use crate::store::Installed;
use crate::store::receipt::FileNode;
use crate::util::error::Result;

impl Resolver<'_> {
    pub fn repair(&self, installed: &Installed, damaged_files: &[String]) -> Result<Resolved> {
        let receipt = installed.receipt()?;
        let entries = damaged_files.iter().filter_map(|name| receipt.files.get(name));
        // Links, and files of cudaup's own making, come back without a download.
        let with_content = entries.filter(|entry| matches!(entry.node, FileNode::File { .. }));
        let components: BTreeSet<String> = with_content.filter_map(|entry| entry.components.first().cloned()).collect();

        let parts = Parts::new(Profile::Minimal, components.iter().cloned());
        let resolved =
            Resolved { parts, provenance: Provenance::Repair(components), ..Resolved::installed(installed)? };
        self.require_source_allowed(&resolved.package, "a repair takes the same archives, and the receipt has")?;
        Ok(resolved)
    }
}
