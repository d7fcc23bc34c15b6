//! A prefix that is being assembled or changed. Nothing shows in the store until it is committed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Store;
use super::dedup::{Deduplicator, WORTH_SHARING};
use super::receipt::node_of;
use super::receipt::{Entry, FileNode, Header, Receipt};
use super::scratch::Scratch;
use crate::archive::blobs::{Blob, Blobs};
use crate::archive::normal_name;
use crate::util::digest::Digest;
use crate::util::error::{Result, error};
use crate::util::files;

pub struct Draft<'a> {
    pub receipt: Receipt,
    pub blobs: Blobs,
    store: &'a Store,
    /// New content, by name in the prefix.
    staged: BTreeMap<String, Blob>,
    /// The prefix that is being changed, and its receipt as it was.
    base: Option<(PathBuf, Receipt)>,
    scratch: Scratch,
}

impl<'a> Draft<'a> {
    pub fn new(store: &'a Store, header: Header) -> Result<Self> {
        let scratch = store.scratch()?;
        let receipt = Receipt { header, archives: Vec::new(), files: BTreeMap::new(), pending: BTreeMap::new() };
        Ok(Self { receipt, blobs: Blobs::new(scratch.path())?, store, staged: BTreeMap::new(), base: None, scratch })
    }

    /// Starts a change to an installed prefix. The caller holds its lock.
    pub fn change(store: &'a Store, root: &Path) -> Result<Self> {
        let mut receipt = Receipt::read(root)?;
        let was = receipt.clone();
        // A killed change is undone where it added files and kept where it replaced them.
        for (name, entry) in std::mem::take(&mut receipt.pending) {
            match receipt.files.get_mut(&name) {
                None => remove_entry(root, &name)?,
                Some(listed) if entry.node.fault(&root.join(&name)).is_none() => *listed = entry,
                Some(_) => {}
            }
        }
        if receipt != was {
            receipt.write(root)?;
        }
        Ok(Self {
            base: Some((root.to_owned(), receipt.clone())),
            receipt: receipt.clone(),
            ..Self::new(store, receipt.header)?
        })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn put_blob(&mut self, name: &str, blob: Blob, components: BTreeSet<String>) {
        self.put(name, node_of(&blob), components);
        self.staged.insert(name.to_owned(), blob);
    }

    pub fn put(&mut self, name: &str, node: FileNode, components: BTreeSet<String>) {
        self.staged.remove(name);
        self.receipt.files.insert(name.to_owned(), Entry { node, components });
    }

    /// Writes a file of cudaup's making, or a new version of a component's.
    pub fn put_text(&mut self, name: &str, text: &[u8]) -> Result<()> {
        self.put_content(name, text, 0o644)
    }

    pub fn put_script(&mut self, name: &str, text: &[u8]) -> Result<()> {
        self.put_content(name, text, 0o755)
    }

    fn put_content(&mut self, name: &str, text: &[u8], mode: u32) -> Result<()> {
        let executable = mode & 0o111 != 0;
        let node = FileNode::File { digest: Digest::of(text), size: text.len() as u64, executable };
        let components = self.receipt.files.get(name).map(|entry| entry.components.clone()).unwrap_or_default();
        if self.content_path(name, &node).is_some_and(|path| node.fault(&path).is_none()) {
            self.receipt.files.insert(name.to_owned(), Entry { node, components });
        } else {
            self.put_blob(name, self.blobs.write(&mut &*text, text.len() as u64, executable)?, components);
        }
        Ok(())
    }

    pub fn put_link(&mut self, name: &str, target: &str) {
        self.put(name, FileNode::Link { target: target.to_owned() }, BTreeSet::new());
    }

    fn content_path(&self, name: &str, node: &FileNode) -> Option<PathBuf> {
        let on_disk =
            || self.base.as_ref().filter(|(_, was)| was.files.get(name).is_some_and(|entry| entry.node == *node));
        self.staged.get(name).map(|blob| blob.path.clone()).or_else(|| on_disk().map(|(root, _)| root.join(name)))
    }

    /// Where the bytes of a file in the draft are now.
    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        let name = self.resolve(name)?;
        self.content_path(&name, &self.receipt.files.get(&name)?.node)
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        self.locate(name)
            .filter(|path| path.metadata().is_ok_and(|file| file.len() < 16 << 20))
            .and_then(|path| std::fs::read(path).ok())
    }

    pub fn has(&self, name: &str) -> bool {
        self.resolve(name).is_some()
    }

    /// Follows the draft's links to the name of something that exists in it.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let mut name = name.to_owned();
        for _ in 0..40 {
            let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
            let mut links = ends.filter_map(|end| match &self.receipt.files.get(&name[..end])?.node {
                FileNode::Link { target } => Some((end, target)),
                _ => None,
            });
            let Some((end, target)) = links.next() else {
                let exists =
                    name.is_empty() || self.receipt.files.contains_key(&name) || self.below(&name).next().is_some();
                return exists.then_some(name);
            };
            name = normal_name(&format!("{}/../{target}{}", &name[..end], &name[end..]))?;
        }
        None
    }

    /// The names inside a folder, at any depth.
    pub fn below(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.receipt.files.range(format!("{folder}/")..format!("{folder}0")).map(|(name, _)| &**name)
    }

    /// Drops a component's claim on its files, and the files that nothing else claims.
    pub fn remove_component(&mut self, component: &str) {
        self.receipt.files.retain(|_, entry| !entry.components.remove(component) || !entry.components.is_empty());
        self.receipt.header.components.remove(component);
        let still_used: BTreeSet<_> = self.receipt.header.components.values().flat_map(|other| &other.sha256).collect();
        self.receipt.archives.retain(|archive| archive.sha256.as_ref().is_some_and(|hash| still_used.contains(hash)));
    }

    /// Publishes a new prefix with one rename. If another process got there first, its copy stands.
    pub fn publish(self, root: &Path) -> Result<()> {
        let store = self.store;
        let ready = self.seal()?;
        let tree = ready.scratch.path().join("prefix");
        files::create_public_dir(&tree)?;
        for (name, entry) in &ready.receipt.files {
            ready.place(&tree, name, &entry.node)?;
        }
        ready.receipt.write(&tree)?;
        files::create_public_dir(root.parent().unwrap_or(root))?;
        store.clear_place(root)?;
        match fs_err::rename(&tree, root) {
            Err(_) if Header::read(root)?.is_some() => Ok(()),

            result => Ok(result?),
        }
    }

    /// Applies a change in place, a rename for each file, so that a running build is not disturbed.
    /// At every moment the receipt describes only files that are whole.
    pub fn commit(mut self) -> Result<()> {
        let Some((root, was)) = self.base.take() else { return Err(error!("there is no prefix to change")) };
        let ready = self.seal()?;
        let new = &ready.receipt;
        let arrives = |(name, entry): &(&String, &Entry)| match entry.node {
            FileNode::File { .. } => ready.staged.contains_key(*name),
            _ => entry.node.fault(&root.join(name)).is_some(),
        };
        let mut arriving: Vec<_> = new.files.iter().filter(arrives).collect();
        // Links come after what they point to, and programs after what they need.
        arriving.sort_by_key(|(name, entry)| (name.starts_with("bin/"), matches!(entry.node, FileNode::Link { .. })));
        let leaving: BTreeMap<_, _> =
            was.files.clone().into_iter().filter(|(name, _)| !new.files.contains_key(name)).collect();
        if !arriving.is_empty() {
            let pending = arriving.iter().map(|&(name, entry)| (name.clone(), entry.clone())).collect();
            Receipt { pending, ..was.clone() }.write(&root)?;
            arriving.iter().try_for_each(|(name, entry)| ready.place(&root, name, &entry.node))?;
        }
        if !leaving.is_empty() {
            Receipt { pending: leaving.clone(), ..new.clone() }.write(&root)?;
            leaving.keys().rev().try_for_each(|name| remove_entry(&root, name))?;
        }
        if *new != was || !arriving.is_empty() { new.write(&root) } else { Ok(()) }
    }

    fn seal(mut self) -> Result<Sealed> {
        self.staged.retain(|name, _| self.receipt.files.contains_key(name));
        let mut large = self.staged.values_mut().filter(|blob| blob.size >= WORTH_SHARING).peekable();
        if large.peek().is_some() {
            let dedup = Deduplicator::of(self.store);
            for blob in large {
                let spare = self.blobs.unused_path();
                if dedup.share(blob, &spare) {
                    blob.path = spare;
                }
            }
        }
        let sizes = self
            .receipt
            .files
            .values()
            .map(|entry| if let FileNode::File { size, .. } = entry.node { size } else { 0 });
        self.receipt.header.size = sizes.sum();
        self.receipt.archives.sort_by(|a, b| a.path.cmp(&b.path));
        self.receipt.archives.dedup();
        self.blobs.sync()?;
        Ok(Sealed { receipt: self.receipt, staged: self.staged, scratch: self.scratch })
    }
}

struct Sealed {
    receipt: Receipt,
    staged: BTreeMap<String, Blob>,
    scratch: Scratch,
}

impl Sealed {
    fn place(&self, root: &Path, name: &str, node: &FileNode) -> Result<()> {
        let path = root.join(name);
        files::create_public_dir(path.parent().unwrap_or(root))?;
        let source = match (node, self.staged.get(name)) {
            (FileNode::Folder, _) => return files::create_public_dir(&path),
            (FileNode::File { .. }, Some(blob)) => blob.path.clone(),
            (FileNode::File { .. }, None) => return Err(error!("{name} has no content")),
            (FileNode::Link { target }, _) => {
                let link = self.scratch.path().join("link");
                fs_err::os::unix::fs::symlink(target, &link)?;
                if !path.is_symlink() && path.is_dir() {
                    dissolve_copy(&path, &path.with_file_name("").join(target))?;
                }
                link
            }
        };
        Ok(fs_err::rename(source, path)?)
    }
}

/// Removes a folder that stands where a link to `original` belongs, as after `cp -rL`. What only the copy has moves over.
fn dissolve_copy(copy: &Path, original: &Path) -> Result<()> {
    for child in files::children(copy) {
        let twin = original.join(child.file_name().unwrap_or_default());
        if twin.symlink_metadata().is_err() {
            files::create_public_dir(original)?;
            fs_err::rename(&child, twin)?;
        } else if !child.is_symlink() && child.is_dir() {
            dissolve_copy(&child, &twin)?;
        }
    }
    files::remove(copy)
}

/// Deletes a file or link, and the folders that this leaves empty.
fn remove_entry(root: &Path, name: &str) -> Result<()> {
    let path = root.join(name);
    if path.is_symlink() || !path.is_dir() {
        files::remove(&path)?;
    }
    let _ = std::fs::remove_dir(&path);
    let _ = path.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(std::fs::remove_dir);
    Ok(())
}
