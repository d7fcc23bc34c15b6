//! Copies resolutions into a folder that can stand in for their sources.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::apply::fetch::{self, Download, Downloader};
use crate::event::FileEvent;
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::project::lock::LockedToolkit;
use crate::resolve::Resolver;
use crate::resolve::lock::{Aim, Locker};
use crate::selection::ToolkitRequest;
use crate::source::Source;
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::{digest, files, parallel};

pub struct Mirror<'a> {
    pub resolver: Resolver<'a>,
}

impl Mirror<'_> {
    fn store(&self) -> &Store {
        &self.resolver.context.store
    }

    /// Returns the settings that make cudaup use the mirror, each with its value.
    pub fn fill(
        &self,
        folder: &Path,
        all_asked: &[ToolkitRequest],
        platforms: &[Platform],
    ) -> Result<BTreeMap<&'static str, PathBuf>> {
        let mut packages = Vec::new();
        for asked in all_asked {
            for entry in self.entries_to_mirror(asked, platforms)? {
                packages.extend(self.packages_of(&entry)?.into_iter().flat_map(crate::source::cross::by_side));
            }
        }
        self.copy_archives(folder, &packages)?;

        let mut settings = BTreeMap::new();
        for source in self.resolver.sources.all() {
            let Some((key, _)) = source.mirror() else { continue };
            let own: Vec<&Package> = packages.iter().filter(|package| package.source == source.name()).collect();
            // The archives serve the lock all the same, and its source may have dropped the release.
            if !own.is_empty()
                && let Err(cause) = source.write_index(&folder_of(source, folder), &own)
            {
                FileEvent::MirrorLacksIndex { source: &source.name(), cause: &cause }.report();
            }
            // An empty folder keeps a site's machines from asking the real source, but should not be asked first.
            if !own.is_empty() || !source.leads_when_mirrored() {
                settings.insert(key.any.name, folder_of(source, folder));
            }
        }
        Ok(settings)
    }

    /// What `install` would take on each platform: the lock's release where there is one.
    fn entries_to_mirror(&self, asked: &ToolkitRequest, platforms: &[Platform]) -> Result<Vec<LockedToolkit>> {
        let lock = asked.project.as_ref().and_then(|project| project.lock.clone()).unwrap_or_default();
        let request = asked.locked().map_or(&asked.request, |locked| &locked.request).clone();
        self.resolver.require_locked_source_allowed(asked)?;
        let mut locker = Locker::new(&self.resolver, &lock, Aim::Mirror);
        locker.required = platforms.to_vec();
        let mut entries = locker.entries(&ToolkitRequest { request, ..asked.clone() })?;
        entries.retain(|entry| {
            platforms.iter().any(|platform| platform.for_cuda(entry.version.major()) == entry.platform)
        });
        Ok(entries)
    }

    fn packages_of(&self, entry: &LockedToolkit) -> Result<Vec<Package>> {
        entry.packages().into_iter().map(|package| self.resolver.validated(package, &entry.version, |_| true)).collect()
    }

    fn copy_archives(&self, folder: &Path, packages: &[Package]) -> Result<()> {
        let mut copies = BTreeMap::new();
        for archive in packages.iter().flat_map(|package| &package.archives) {
            let source = self.resolver.sources.get(&archive.source)?;
            let location = source.locate(archive).map_err(|cause| {
                cause
                    .within("a mirror cannot hold everything")
                    .hint("copy that file yourself, and mirror the rest from outside the project")
            })?;
            copies.insert(
                folder_of(source, folder).join(&archive.path),
                Download { archive: archive.clone(), source, location, installed: None },
            );
        }
        copies.retain(|path, download| {
            download.archive.sha256.is_none() || digest::sha256_of_file(path).ok() != download.archive.sha256
        });
        let (paths, downloads): (Vec<PathBuf>, Vec<Download>) = copies.into_iter().unzip();
        let total = downloads.iter().map(|download| download.archive.bounded_size()).sum();
        FileEvent::Mirroring { count: downloads.len(), size: total, folder }.report();
        if downloads.is_empty() {
            return Ok(());
        }

        let store = self.store();
        store.prepare()?;
        let scratch = store.scratch()?;
        let downloader = Downloader::new((store, &self.resolver.sources.client), scratch.path(), &downloads);
        parallel::map(&paths.iter().zip(&downloads).collect::<Vec<_>>(), |(path, download)| {
            copy(&downloader, download, path)?;
            fetch::discard_downloads(store, std::slice::from_ref(download))
        })?;
        Ok(())
    }
}

fn folder_of(source: &dyn Source, mirror: &Path) -> PathBuf {
    files::absolute(&mirror.join(source.mirror().map_or("", |(_, folder)| folder)))
}

fn copy(downloader: &Downloader, download: &Download, path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    files::create_public_dir(parent)?;
    let copy = downloader.stream(download, |stream| {
        let mut copy = tempfile::Builder::new().prefix(".cudaup-new-").tempfile_in(parent)?;
        std::io::copy(stream, &mut copy)?;
        copy.flush()?;
        copy.as_file().set_permissions(PermissionsExt::from_mode(0o644))?;
        copy.as_file().sync_all()?;
        Ok(copy)
    })?;
    copy.value.persist(path).map_err(|cause| Error::from(cause.error))?;
    Ok(())
}
