//! Takes components from installed toolkits that came from the same archives, instead of fetching them again.

use std::collections::BTreeSet;

use crate::archive::blobs::Blob;
use crate::context::Context;
use crate::error::Result;
use crate::origin::{Archive, Source};
use crate::store::draft::Draft;
use crate::store::receipt::{Entry, Node, hashes_of};
use crate::store::twins::{WORTH_SHARING, share_storage};
use crate::store::{Installed, Shelf};

/// Returns the archives that still have to be fetched.
pub fn take_what_is_installed(draft: &mut Draft, context: &Context, archives: &[Archive]) -> Result<Vec<Archive>> {
    let toolkits: Vec<Installed> = context.installed(Shelf::Toolkits).collect();
    let names: BTreeSet<&str> = archives
        .iter()
        .filter(|archive| archive.source != Source::Runfile)
        .map(|archive| &*archive.component)
        .collect();
    let mut remaining = archives.to_vec();
    for name in names {
        let hashes = hashes_of(name, archives);
        for donor in toolkits
            .iter()
            .filter(|toolkit| toolkit.header.components.get(name).is_some_and(|part| part.sha256 == hashes))
        {
            if take_component(draft, donor, name)? {
                draft.receipt.archives.extend(remaining.extract_if(.., |archive| archive.component == name));
                break;
            }
        }
    }
    Ok(remaining)
}

/// False, with the draft unchanged, if the donor's copy is damaged or clashes with the draft.
fn take_component(draft: &mut Draft, donor: &Installed, component: &str) -> Result<bool> {
    let Ok(receipt) = donor.receipt() else { return Ok(false) };
    let entries: Vec<(&String, &Entry)> =
        receipt.files.iter().filter(|(_, entry)| entry.components.contains(component)).collect();
    let is_usable = |(name, entry): &(&String, &Entry)| {
        entry.node.fault(&donor.root.join(name)).is_none()
            && draft.receipt.files.get(*name).is_none_or(|ours| ours.node == entry.node)
    };
    if !entries.iter().all(is_usable) {
        return Ok(false);
    }
    for (name, entry) in entries {
        let (source, owners) = (donor.root.join(name), BTreeSet::from([component.to_owned()]));
        // The donor's launcher is for its own host compiler.
        let name = if name == super::compiler::launcher::REAL_NVCC { "bin/nvcc" } else { name };
        match (draft.receipt.files.get_mut(name), entry.node.clone()) {
            (Some(ours), _) => ours.components.extend(owners),
            (None, Node::File { sha256, size, executable }) => {
                let path = draft.blobs.unused_path();
                let blob = match size >= WORTH_SHARING && !donor.shared && share_storage(&source, &path, executable) {
                    true => Blob { path, sha256, size, executable },
                    false => draft.blobs.write(&mut fs_err::File::open(&source)?, size, executable)?,
                };
                draft.put_blob(name, blob, owners);
            }
            (None, node) => draft.put(name, node, owners),
        }
    }
    draft
        .receipt
        .header
        .components
        .extend(receipt.header.components.get(component).map(|part| (component.to_owned(), part.clone())));
    Ok(true)
}
