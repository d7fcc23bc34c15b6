//! Downloads and unpacks archives into a draft: several at once, biggest first.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::io::BufRead;
use std::path::Path;

use super::merge::Unpacked;
use crate::archive::blobs::Blobs;
use crate::archive::{self, Content, Member, Take};
use crate::download::{Client, Expected, Fetch, Fetched, Location, Progress};
use crate::model::component::Parts;
use crate::model::origin::Archive;
use crate::plan::PackageStep;
use crate::python::packages::Distribution;
use crate::source::Source;
use crate::source::layout::Unpacking;
use crate::store::Store;
use crate::store::draft::Draft;
use crate::util::error::Result;
use crate::util::{files, parallel};

/// An archive and where it is.
pub struct Download<'a> {
    pub archive: Archive,
    pub source: &'a dyn Source,
    pub location: Location,
    /// The same wheel, where a Python environment has it.
    pub installed: Option<Distribution>,
}

pub struct Downloader<'a> {
    store: &'a Store,
    client: &'a Client,
    progress: Progress,
    /// For the downloads that no other run could resume.
    scratch: &'a Path,
}

impl<'a> Downloader<'a> {
    pub fn new((store, client): (&'a Store, &'a Client), scratch: &'a Path, downloads: &[Download]) -> Self {
        let size = |download: &Download| download.archive.bounded_size();
        let progress = Progress::new(
            downloads.iter().filter(|download| download.location.is_remote()).map(size).sum(),
            downloads.iter().map(size).sum(),
        );
        Self { store, client, progress, scratch }
    }

    /// Runs `consume` on the verified stream, keeping what arrives so that a later run can resume.
    pub fn stream<T>(
        &self,
        download: &Download,
        consume: impl FnMut(&mut (dyn BufRead + Send)) -> Result<T>,
    ) -> Result<Fetched<T>> {
        let (archive, key) = (&download.archive, download.archive.download_key());
        let mut lock = None;
        if download.location.is_remote() && archive.has_checksum() {
            lock = Some(self.store.lock(&download_lock(key), archive.file_name())?);
        }
        let is_resumable = lock.is_some();
        let partial =
            if is_resumable { self.store.downloads().join(key) } else { self.scratch.join(format!("download-{key}")) };
        let expected = Expected { sha256: archive.sha256.as_deref(), md5: archive.md5.as_deref(), size: archive.size };
        let fetch = Fetch {
            client: self.client,
            location: &download.location,
            expected,
            partial: &partial,
            progress: &self.progress,
        };
        let result = fetch.run(consume);
        // Fails, as it should, if anything has arrived.
        let _ = std::fs::remove_dir(&partial);
        result
    }
}

/// Fetches every job and merges it into `draft`.
pub fn fetch_into(
    draft: &mut Draft,
    access: (&Store, &Client),
    downloads: &[Download],
    step: &PackageStep,
) -> Result<()> {
    let (product, platform, parts) = (&step.resolved.package.product, draft.receipt.header.platform, step.parts());
    let mut biggest_first: Vec<&Download> = downloads.iter().collect();
    biggest_first
        .sort_by_key(|download| (std::cmp::Reverse(download.archive.bounded_size()), download.archive.download_key()));
    // A library's headers belong to `stubs` too. Side by side, the two would wait for each other's lock.
    let by_file: Vec<_> = biggest_first.chunk_by(|a, b| a.archive.download_key() == b.archive.download_key()).collect();
    let (downloader, blobs) = (Downloader::new(access, draft.scratch(), downloads), &draft.blobs);
    let unpacked = parallel::map(&by_file, |same_file| {
        let unpacked = same_file.iter().map(|&download| {
            unpack(download, Unpacking { product, archive: &download.archive, platform }, &parts, &downloader, blobs)
        });
        unpacked.collect::<Result<Vec<_>>>()
    })?;
    drop(downloader);
    unpacked.into_iter().flatten().try_for_each(|unpacked| unpacked.merge_into(draft))
}

fn unpack<'a>(
    download: &Download<'a>,
    unpacking: Unpacking<'a>,
    parts: &Parts,
    downloader: &Downloader,
    blobs: &Blobs,
) -> Result<Unpacked<'a>> {
    let source = download.source;
    let has_place = |name: &str| source.destination(&unpacking, name).is_some();
    if let Some(mut members) =
        download.installed.as_ref().and_then(|wheel| super::installed_wheels::members(wheel, blobs, &has_place))
    {
        source.amend(&download.archive, &mut members);
        return Ok(Unpacked {
            source,
            unpacking,
            archive: download.archive.clone(),
            members,
            offered: BTreeSet::new(),
        });
    }
    let read = |keeps: &dyn Fn(&str) -> bool| {
        let take = |name: &str| {
            // `keeps` also notes what the archive offers, so it sees every name.
            let is_kept = keeps(name);
            if source.is_nested_archive(name) {
                Take::Open
            } else if is_kept {
                Take::Keep
            } else {
                Take::Skip
            }
        };
        downloader.stream(download, |stream| archive::unpack(source.format(&download.archive), stream, blobs, &take))
    };

    let offered = RefCell::new(BTreeSet::new());
    let fetched = read(&|name| {
        let Some(place) = source.destination(&unpacking, name) else { return false };
        let is_wanted = !source.is_all_in_one() || parts.includes(&place.component);
        offered.borrow_mut().insert(place.component);
        is_wanted
    })?;
    let mut members = fetched.value;

    // A hard link can name a member that was skipped. Its bytes then take a second pass over the download.
    let skipped = skipped_originals(&members);
    let spare = if skipped.is_empty() { Vec::new() } else { read(&|name| skipped.contains(name))?.value };
    resolve_hard_links(&mut members, &spare, blobs)?;
    source.amend(&download.archive, &mut members);

    let archive =
        Archive { sha256: Some(fetched.sha256), size: Some(fetched.size), md5: None, ..download.archive.clone() };
    Ok(Unpacked { source, unpacking, archive, members, offered: offered.into_inner() })
}

fn skipped_originals(members: &[Member]) -> BTreeSet<String> {
    let kept: BTreeSet<&String> = members.iter().map(|member| &member.name).collect();
    let original = |member: &Member| match &member.content {
        Content::HardLink(target) if !kept.contains(target) => Some(target.clone()),
        _ => None,
    };
    members.iter().filter_map(original).collect()
}

/// One that leads to nothing stays a hard link.
fn resolve_hard_links(members: &mut [Member], spare: &[Member], blobs: &Blobs) -> Result<()> {
    let is_hard_link = |member: &Member| matches!(member.content, Content::HardLink(_));
    if !members.iter().any(is_hard_link) {
        return Ok(());
    }
    let originals = members.iter().chain(spare).filter(|member| !is_hard_link(member));
    let originals: HashMap<String, Content> =
        originals.map(|member| (member.name.clone(), member.content.clone())).collect();
    for member in members {
        let Content::HardLink(target) = &member.content else { continue };
        match originals.get(target) {
            Some(Content::File(blob)) => member.content = Content::File(blobs.duplicate(blob)?),
            Some(link @ Content::Symlink(_)) => member.content = link.clone(),
            Some(Content::HardLink(_) | Content::Folder) | None => {}
        }
    }
    Ok(())
}

pub fn download_lock(key: &str) -> String {
    format!("download-{key}")
}

/// Deletes the downloads behind a finished install, unless another process is reading them.
pub fn discard_downloads(store: &Store, downloads: &[Download]) -> Result<()> {
    for key in downloads
        .iter()
        .map(|download| download.archive.download_key())
        .filter(|key| store.downloads().join(key).exists())
    {
        if let Some(_unused) = store.try_lock(&download_lock(key))? {
            files::remove(&store.downloads().join(key))?;
        }
    }
    Ok(())
}
