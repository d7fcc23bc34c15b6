//! Adds the members of an archive to a draft.
//!
//! An archive with the right checksum is the publisher's, oddities included, so those cost a warning and not the
//! download. One that had no checksum to meet is refused for them.

use std::collections::BTreeSet;

use crate::archive::{Content, Member, normal_name};
use crate::event::InstallEvent;
use crate::model::component::WHOLE;
use crate::model::origin::Archive;
use crate::model::package::Product;
use crate::source::Source;
use crate::source::layout::{Destination, Unpacking};
use crate::store::draft::Draft;
use crate::store::receipt::FileNode;
use crate::store::receipt::node_of;
use crate::util::error::{Result, error};
use crate::util::text;

pub struct Unpacked<'a> {
    pub source: &'a dyn Source,
    pub unpacking: Unpacking<'a>,
    /// With the hash and size that it turned out to have.
    pub archive: Archive,
    pub members: Vec<Member>,
    /// The components that it holds, taken or not.
    pub offered: BTreeSet<String>,
}

enum LinkTarget {
    To(String),
    ToItself,
    Outside,
}

impl Unpacked<'_> {
    pub fn merge_into(self, draft: &mut Draft) -> Result<()> {
        let placed = self.placed();
        let paths: BTreeSet<String> = placed.iter().map(|(place, _)| place.path.clone()).collect();
        let is_all_in_one = self.source.is_all_in_one();
        // Such an archive brings the components that are already there too.
        let present: BTreeSet<String> = draft.receipt.header.components.keys().cloned().collect();
        let mut components =
            if is_all_in_one { BTreeSet::new() } else { BTreeSet::from([self.archive.component.clone()]) };
        let mut duplicates = Vec::new();
        for (place, member) in placed {
            if is_all_in_one && present.contains(&place.component) {
                continue;
            }
            let Some(node) = self.node(member, &place.path, &paths)? else { continue };
            if !put(draft, &place, member, node) && !place.path.starts_with("licenses/") {
                duplicates.push(place.path);
            }
            components.insert(place.component);
        }
        // Within one archive, components repeat files such as LICENSE, and NVIDIA's installer keeps one too.
        if !duplicates.is_empty() && !is_all_in_one {
            InstallEvent::DuplicateFiles { archive: self.archive.file_name(), files: &duplicates }.report();
        }
        self.record(draft, components);
        Ok(())
    }

    /// Sorted, so that the order within the archive settles nothing.
    fn placed(&self) -> Vec<(Destination, &Member)> {
        let mut placed: Vec<(Destination, &Member)> =
            self.members.iter().filter_map(|member| Some((self.place(&member.name)?, member))).collect();
        placed.sort_by(|a, b| a.1.name.cmp(&b.1.name));
        // A toolkit from before there were components comes in one piece.
        if self.offered.contains(WHOLE) {
            placed.iter_mut().for_each(|(place, _)| place.component = WHOLE.into());
        }
        placed
    }

    fn place(&self, name: &str) -> Option<Destination> {
        self.source.destination(&self.unpacking, name)
    }

    /// `None` for a member that is left out.
    fn node(&self, member: &Member, path: &str, paths: &BTreeSet<String>) -> Result<Option<FileNode>> {
        let name = text::excerpt(&member.name);
        let oddity = match &member.content {
            Content::File(blob) => return Ok(Some(node_of(blob))),
            Content::Folder => return Ok(Some(FileNode::Folder)),
            Content::HardLink(_) => format!("its entry `{name}` is a hard link to nothing in it"),
            Content::Symlink(target) => match self.relink(&member.name, path, target, paths) {
                LinkTarget::To(target) => return Ok(Some(FileNode::Link { target })),
                LinkTarget::ToItself => return Ok(None),
                // A sysroot's links are absolute within that root.
                LinkTarget::Outside if *self.unpacking.product == Product::Compiler => return Ok(None),
                LinkTarget::Outside => {
                    format!("its link `{name}` points outside the toolkit's folder, to `{}`", text::excerpt(target))
                }
            },
        };
        if !self.unpacking.archive.has_checksum() {
            return Err(error!("{}: {oddity}", self.archive.file_name())
                .hint("do not trust this file; get it from NVIDIA again"));
        }
        InstallEvent::MemberSkipped { archive: self.archive.file_name(), oddity: &oddity }.report();
        Ok(None)
    }

    /// The target of a link after both ends have moved into the prefix: only `..` steps, then plain names,
    /// which cannot lead outside.
    fn relink(&self, name: &str, path: &str, target: &str, paths: &BTreeSet<String>) -> LinkTarget {
        let seen_from = |link: &str| normal_name(&format!("{link}/../{target}"));
        let Some(original) = seen_from(name) else { return LinkTarget::Outside };
        if target.starts_with('/') {
            return LinkTarget::Outside;
        }
        let is_in_archive = |moved: &String| {
            paths.range(moved.clone()..).take(64).any(|path| path == moved || path.starts_with(&format!("{moved}/")))
        };
        let (moved, unmoved) = (self.place(&original).map(|place| place.path), seen_from(path));
        let moved = moved.filter(|moved| unmoved.is_some() || is_in_archive(moved));
        match moved.or(unmoved) {
            Some(destination) if destination == path => LinkTarget::ToItself,
            Some(destination) => LinkTarget::To(relative(path, &destination)),
            None => LinkTarget::Outside,
        }
    }

    fn record(self, draft: &mut Draft, components: BTreeSet<String>) {
        let header = &mut draft.receipt.header;
        for name in components {
            let record = header.components.entry(name).or_default();
            record.sha256.extend(self.archive.sha256.clone());
            if !self.source.is_support(&self.archive) {
                record.version.clone_from(&self.archive.version);
            }
        }
        if self.source.is_all_in_one() {
            header.offered = if self.offered.contains(WHOLE) { [WHOLE.into()].into() } else { self.offered };
        }
        draft.receipt.archives.push(self.archive);
    }
}

/// False if a component has put something else there, which then stays.
fn put(draft: &mut Draft, place: &Destination, member: &Member, node: FileNode) -> bool {
    if let Some(entry) = draft.receipt.files.get_mut(&place.path) {
        if node == FileNode::Folder {
            return true;
        }
        // The entry may have another kind of hash.
        let has_same_bytes =
            || matches!(&member.content, Content::File(blob) if entry.node.fault(&blob.path).is_none());
        if entry.node == node || (!entry.components.is_empty() && has_same_bytes()) {
            entry.components.insert(place.component.clone());
            return true;
        }
        if entry.node != FileNode::Folder && !entry.components.is_empty() {
            return false;
        }
    }
    let owners = BTreeSet::from([place.component.clone()]);
    match &member.content {
        Content::File(blob) => draft.put_blob(&place.path, blob.clone(), owners),
        Content::Symlink(_) | Content::HardLink(_) | Content::Folder => draft.put(&place.path, node, owners),
    }
    true
}

fn relative(link: &str, destination: &str) -> String {
    let folder = std::path::Path::new(link).parent().unwrap_or("".as_ref());
    let steps = pathdiff::diff_paths(destination.trim_start_matches('/'), folder).unwrap_or_default();
    if steps.as_os_str().is_empty() { ".".into() } else { steps.to_string_lossy().into_owned() }
}

/// Drops broken links and needless folder entries. Of a name that is both a file and a folder, the folder stays.
pub fn tidy(draft: &mut Draft) {
    let parents: Vec<String> =
        draft.receipt.files.keys().filter(|name| draft.below(name).next().is_some()).cloned().collect();
    for name in parents {
        if draft.receipt.files.remove(&name).is_some_and(|entry| matches!(entry.node, FileNode::File { .. })) {
            InstallEvent::FileAndFolder { name: &name }.report();
        }
    }
    let broken: BTreeSet<String> = draft.receipt.files.keys().filter(|name| !draft.has(name)).cloned().collect();
    draft.receipt.files.retain(|name, _| !broken.contains(name));
}
