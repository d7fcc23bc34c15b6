//! Deletes what cudaup wrote, and nothing else. The store may be a folder that holds the user's own files too,
//! and people copy files of their own into a toolkit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::receipt::{self, Receipt};
use super::{PACKAGE_KINDS, PackageKind, Store, lease};
use crate::event::FileEvent;
use crate::util::error::Result;
use crate::util::{files, text};

/// The receipt's name in a prefix that is being deleted where it stands.
const TOMBSTONE: &str = ".cudaup-removed";

impl Store {
    /// Makes a prefix absent in one step, then deletes it. The caller holds its lock.
    pub fn remove(&self, root: &Path) -> Result<()> {
        let Some(strangers) = files_of_others(root, &root.join(receipt::FILE)) else {
            return self.set_aside(root, "has a damaged receipt, so cudaup cannot tell its files from yours");
        };
        if strangers.is_empty()
            && self.scratch().is_ok_and(|scratch| std::fs::rename(root, scratch.path().join("removed")).is_ok())
        {
            return Ok(());
        }
        // Also for a full disk, which has no room for a scratch folder, and for Docker, which cannot rename one
        // from a lower image layer.
        fs_err::rename(root.join(receipt::FILE), root.join(TOMBSTONE))?;
        finish_removal(root)
    }

    /// Makes room for a new prefix where a folder without a receipt lies, as after a purge or an `uninstall` that
    /// kept the user's files. The caller holds the lock.
    pub(super) fn clear_place(&self, root: &Path) -> Result<()> {
        if is_half_removed(root) {
            finish_removal(root)?;
        }
        if root.symlink_metadata().is_err() || root.join(receipt::FILE).exists() {
            return Ok(());
        }
        if !root.is_symlink() && leaves(root).iter().all(|leaf| is_link_within(root, leaf)) {
            return files::remove(root);
        }
        self.set_aside(root, "had files but no receipt")
    }

    fn set_aside(&self, root: &Path, cause: &str) -> Result<()> {
        let folder = self.root.join("set-aside");
        files::create_public_dir(&folder)?;
        let place = tempfile::Builder::new().prefix(&format!("{}-", files::name(root))).tempdir_in(folder)?.keep();
        fs_err::rename(root, place.join("files"))?;
        FileEvent::SetAside { root, cause, now_in: &place.join("files") }.report();
        Ok(())
    }

    /// The downloads that are kept: each a folder of numbered pieces, named for its checksum.
    pub fn kept_downloads(&self) -> Vec<PathBuf> {
        let is_ours = |folder: &PathBuf| {
            let is_checksum = text::is_hex(files::name(folder), 32) || text::is_hex(files::name(folder), 64);
            let is_piece = |piece: &PathBuf| files::name(piece).parse::<u32>().is_ok();
            is_checksum && folder.is_dir() && files::children(folder).iter().all(is_piece)
        };
        files::children(&self.downloads()).into_iter().filter(is_ours).collect()
    }

    /// Deletes all that cudaup put here.
    pub fn erase(&self) -> Result<()> {
        if !self.root.join("store.json").exists() {
            return Ok(());
        }
        self.migrate()?;
        for installed in PACKAGE_KINDS.into_iter().flat_map(|kind| self.contents(kind)).flatten() {
            let _lock = self.lock_prefix(&installed.root)?;
            self.remove(&installed.root)?;
        }
        for link in self.links() {
            self.remove_link(&link.name)?;
        }
        for (folder, _) in self.borrowings() {
            super::borrowed::remove(&folder)?;
        }
        let choices = self.folder_of(PackageKind::Compilers).join("choices");
        let mut records: Vec<PathBuf> = self.abandoned_scratch()?.into_iter().map(|(folder, _)| folder).collect();
        records.extend(self.kept_downloads().into_iter().chain(self.node_records().into_iter().map(|(path, _)| path)));
        records.extend(files::children(&choices).into_iter().filter(|path| is_compiler_choice(path)));
        records.extend(files::children(&self.root.join("locks")).into_iter().filter(|path| is_lock(path)));
        records.extend(self.known_projects().into_iter().map(|(record, _)| record));
        records.push(self.root.join("store.json"));
        records.iter().try_for_each(|path| files::remove(path))?;

        let others =
            ["downloads", "links", "locks", "nodes", "projects", "staging", ""].map(|name| self.root.join(name));
        for folder in [choices].into_iter().chain(PACKAGE_KINDS.map(|kind| self.folder_of(kind))).chain(others) {
            // Fails, as it should, where something else lies.
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}

pub fn is_half_removed(root: &Path) -> bool {
    root.join(TOMBSTONE).exists()
}

/// The tombstone goes last, so that a kill never leaves an unexplained folder.
pub fn finish_removal(root: &Path) -> Result<()> {
    let tombstone = root.join(TOMBSTONE);
    let Some(strangers) = files_of_others(root, &tombstone) else { return files::remove(&tombstone) };
    let mut kept: BTreeSet<&Path> = strangers.iter().flat_map(|file| file.ancestors()).collect();
    kept.insert(&tombstone);
    remove_all_but(root, &kept)?;
    files::remove(&tombstone)?;
    if strangers.is_empty() {
        return files::remove(root);
    }
    let names = strangers.iter().map(|file| file.strip_prefix(root).unwrap_or(file));
    FileEvent::ForeignFilesKept { root, files: &Vec::from_iter(names) }.report();
    Ok(())
}

fn remove_all_but(folder: &Path, kept: &BTreeSet<&Path>) -> Result<()> {
    for child in files::children(folder) {
        if !kept.contains(&*child) {
            files::remove(&child)?;
        } else if !child.is_symlink() {
            remove_all_but(&child, kept)?;
        }
    }
    Ok(())
}

/// The files in a prefix that its receipt does not account for. `None` if the receipt is too damaged to tell.
fn files_of_others(root: &Path, receipt: &Path) -> Option<Vec<PathBuf>> {
    let receipt = Receipt::read_file(receipt).ok()?;
    let is_accounted_for = |name: &Path| {
        // A copy that followed links has folders where the receipt has links.
        let is_or_was_link = |name: &Path| {
            let entry = name.to_str().and_then(|name| receipt.files.get(name).or(receipt.pending.get(name)));
            entry.is_some_and(|entry| entry.node != receipt::FileNode::Folder)
        };
        name.ancestors().any(is_or_was_link)
            || files::name(name).starts_with(".cudaup-")
            || name.iter().any(|part| part == "__pycache__")
    };
    Some(leaves(root).into_iter().filter(|leaf| !is_accounted_for(leaf.strip_prefix(root).unwrap_or(leaf))).collect())
}

/// Everything below `folder` that is no folder.
fn leaves(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return vec![folder.to_owned()];
    }
    let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
}

/// As all of cudaup's links are.
fn is_link_within(root: &Path, path: &Path) -> bool {
    path != root && path.read_link().is_ok_and(|target| target.is_relative())
}

fn is_compiler_choice(path: &Path) -> bool {
    files::name(path).get(..16).is_some_and(|start| text::is_hex(start, 16)) && files::name(path).ends_with(".json")
}

/// Locks are empty, and named for a prefix, a download or the staging folder.
fn is_lock(path: &Path) -> bool {
    if path.extension().is_some_and(|extension| extension == lease::EXTENSION) {
        return is_lock(&path.with_extension(""));
    }
    let name = files::name(path);
    let is_toolkits = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let ends_in_hash =
        name.rsplit_once('-').is_some_and(|(_, end)| [8, 32, 64].iter().any(|digits| text::is_hex(end, *digits)));
    let is_named_as_ours = name == "staging" || is_toolkits || ends_in_hash;
    is_named_as_ours && path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
}
