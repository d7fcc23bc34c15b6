//! Stores identical large files once.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::receipt::{FileNode, node_of};
use super::{PACKAGE_KINDS, Store};
use crate::archive::blobs::Blob;
use crate::util::files;

pub const WORTH_SHARING: u64 = 1_000_000;

/// Whether a file of a shared store is linked to instead of copied. Build tools find their toolkit by nvcc's real path.
pub fn is_worth_linking(name: &str, size: u64) -> bool {
    size >= 16_000 && !name.starts_with("nvcc")
}

/// The large files that a store holds already, by size and execute bit. Receipts differ in their kind of hash.
pub struct Deduplicator(HashMap<(u64, bool), Vec<PathBuf>>);

impl Deduplicator {
    pub fn of(store: &Store) -> Self {
        let mut dedup = HashMap::<_, Vec<_>>::new();
        for installed in PACKAGE_KINDS.into_iter().flat_map(|kind| store.contents(kind)).flatten() {
            for (name, entry) in installed.receipt().into_iter().flat_map(|receipt| receipt.files) {
                if let FileNode::File { size: size @ WORTH_SHARING.., executable, .. } = entry.node {
                    dedup.entry((size, executable)).or_default().push(installed.root.join(name));
                }
            }
        }
        Self(dedup)
    }

    /// Puts a file that shares the storage of `blob`'s twin at `spare`. False if there is no sound twin.
    pub fn share(&self, blob: &Blob, spare: &Path) -> bool {
        let is_twin = |path: &&PathBuf| {
            !path.is_symlink() && !files::same_file(path, &blob.path) && node_of(blob).fault(path).is_none()
        };
        let twin = self.0.get(&(blob.size, blob.executable)).into_iter().flatten().find(is_twin);
        twin.is_some_and(|twin| share_storage(twin, spare, blob.executable))
    }
}

/// Makes `new` a reflink of `existing`, else a hard link. False if the file system can do neither.
pub fn share_storage(existing: &Path, new: &Path, executable: bool) -> bool {
    let mode = if executable { 0o755 } else { 0o644 };
    let reflink = || -> std::io::Result<()> {
        let copy = std::fs::File::create_new(new)?;
        rustix::fs::ioctl_ficlone(&copy, std::fs::File::open(existing)?)?;
        copy.set_permissions(PermissionsExt::from_mode(mode))?;
        copy.sync_data()
    };
    // Read-only, because an edit through one name would change the other toolkit too.
    let hard_link = || {
        std::fs::hard_link(existing, new)?;
        std::fs::set_permissions(new, PermissionsExt::from_mode(mode & 0o555))
    };
    let clean_up = |result: std::io::Result<()>| result.inspect_err(|_| drop(std::fs::remove_file(new))).is_ok();
    clean_up(reflink()) || clean_up(hard_link())
}
