//! Takes components from installed toolkits that came from the same archives, instead of fetching them again.

use std::collections::BTreeSet;
use std::path::Path;

use super::compiler::launcher::REAL_NVCC;
use crate::archive::blobs::Blob;
use crate::model::origin::Archive;
use crate::plan::{PackageStep, archives_with};
use crate::store::Installed;
use crate::store::dedup::{WORTH_SHARING, is_worth_linking, share_storage};
use crate::store::draft::Draft;
use crate::store::receipt::{FileNode, Receipt};
use crate::util::files;

/// Returns the archives that have to be fetched after all, because a lender's copy is damaged or has gone.
pub fn copy_reused(draft: &mut Draft, step: &PackageStep) -> Vec<Archive> {
    let mut not_copied = Vec::new();
    for reuse in &step.reused {
        let component = BTreeSet::from([reuse.component.clone()]);
        let receipt = reuse.from.receipt().ok();
        let lenders_archives =
            receipt.as_ref().map(|receipt| archives_with(&component, &receipt.archives)).unwrap_or_default();
        if receipt.is_some_and(|receipt| take_component(draft, &reuse.from, &receipt, &reuse.component).is_some()) {
            draft.receipt.archives.extend(lenders_archives);
            continue;
        }
        let own_archives = archives_with(&component, &step.resolved.package.archives);
        for archive in if own_archives.is_empty() { lenders_archives } else { own_archives } {
            if !step.archives.contains(&archive) && !not_copied.contains(&archive) {
                not_copied.push(archive);
            }
        }
    }
    not_copied
}

/// `None`, with the draft unchanged, if the lender's copy is damaged, goes away, or clashes with the draft.
fn take_component(draft: &mut Draft, from: &Installed, receipt: &Receipt, component: &str) -> Option<()> {
    let mut taken = Vec::new();
    for (name, entry) in receipt.files.iter().filter(|(_, entry)| entry.components.contains(component)) {
        let source = from.root.join(name);
        // The lender's launcher is for its own host compiler.
        let name = if name == REAL_NVCC { "bin/nvcc" } else { name };
        let blob = match (draft.receipt.files.get(name), &entry.node) {
            (Some(ours), node) if ours.node != *node && ours.node.fault(&source).is_some() => return None,
            (None, FileNode::File { .. }) => Some(copy(draft, &source, &entry.node, from)?),
            _ => None,
        };
        taken.push((name, &entry.node, blob));
    }
    let record = receipt.header.components.get(component)?.clone();
    for (name, node, blob) in taken {
        let owners = BTreeSet::from([component.to_owned()]);
        match (draft.receipt.files.get_mut(name), blob) {
            (Some(ours), _) => ours.components.extend(owners),
            (None, Some(blob)) => draft.put_blob(name, blob, owners),
            (None, None) => draft.put(name, node.clone(), owners),
        }
    }
    draft.receipt.header.components.insert(component.to_owned(), record);
    Some(())
}

/// A blob with the content of `source`, if that is what `node` says.
fn copy(draft: &Draft, source: &Path, node: &FileNode, from: &Installed) -> Option<Blob> {
    let FileNode::File { digest, size, executable } = node.clone() else { return None };
    let path = draft.blobs.unused_path();
    if (from.shared || source.is_symlink()) && is_worth_linking(files::name(source), size) {
        let is_linked = node.fault(source).is_none() && std::os::unix::fs::symlink(files::real(source), &path).is_ok();
        return is_linked.then_some(Blob { path, digest, size, executable });
    }
    if size >= WORTH_SHARING && !from.shared && !source.is_symlink() && share_storage(source, &path, executable) {
        return node.fault(&path).is_none().then_some(Blob { path, digest, size, executable });
    }
    draft
        .blobs
        .write(&mut std::fs::File::open(source).ok()?, size, executable)
        .ok()
        .filter(|blob| blob.digest == digest || node.fault(&blob.path).is_none())
}
