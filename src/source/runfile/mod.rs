//! The `runfile` source: the catalog, and NVIDIA's MD5 lists for releases that are newer.

pub mod catalog;
mod layout;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::{Destination, Unpacking};
use super::nvidia::{self, Nvidia};
use super::{Registration, Source};
use crate::archive::Format;
use crate::config::{Key, keys};
use crate::download::Location;
use crate::model::component::Parts;
use crate::model::component::WHOLE;
use crate::model::origin::{self, Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::source::interface::{Access, first_present, lacks};
use crate::util::error::{Kind, Result, error};
use crate::util::text;
use catalog::{Catalog, Runfile};

pub const NAME: SourceName = SourceName::new("runfile");
pub(super) const SOURCE: Registration =
    Registration { name: NAME, aliases: &[], description: "NVIDIA's complete installer, read as an archive", open };

/// No release has had more than five updates.
const MAX_UPDATE: u32 = 9;

struct Runfiles {
    nvidia: Arc<Nvidia>,
    catalog: Arc<Catalog>,
    downloads: PathBuf,
}

fn open(access: &Access) -> Result<Box<dyn Source>> {
    Ok(Box::new(Runfiles {
        nvidia: access.nvidia.clone(),
        catalog: access.catalog.clone(),
        downloads: access.downloads.clone(),
    }))
}

impl Source for Runfiles {
    fn name(&self) -> SourceName {
        NAME
    }

    fn mirror(&self) -> Option<(&'static Key<Location>, &'static str)> {
        Some((&keys::NVIDIA_MIRROR, ""))
    }

    fn is_all_in_one(&self) -> bool {
        true
    }

    fn versions(&self, platform: Platform) -> Result<Vec<Version>> {
        let mut versions: Vec<_> = self.catalog.on(platform).map(|runfile| runfile.version.clone()).collect();
        let newest = versions.last().cloned();
        versions.extend(self.nvidia.releases().into_iter().filter(|version| Some(version) > newest.as_ref()));
        Ok(versions)
    }

    fn toolkit(&self, request: &Request, platform: Platform, _: &Parts) -> Result<Package> {
        let known: Vec<&Runfile> =
            self.catalog.on(platform).filter(|runfile| request.admits(&runfile.version)).collect();
        let newer = self.uncatalogued(request, platform, known.last().map(|runfile| &runfile.version))?;
        let newest_first = newer.iter().chain(known.into_iter().rev());
        first_present(newest_first, |runfile| self.package(runfile), lacks(request, platform))
    }

    fn locate(&self, archive: &Archive) -> Result<Location> {
        let Some(runfile) = self.catalog.0.iter().find(|runfile| runfile.has_path(&archive.path)) else {
            return self.nvidia.locate(&archive.path);
        };
        match &runfile.location {
            Location::Url(url) if url.host().ends_with(".nvidia.com") && self.nvidia.is_mirrored() => {
                self.nvidia.locate(&archive.path)
            }
            elsewhere => Ok(elsewhere.clone()),
        }
    }

    fn could_give(&self, archive: &Archive, cuda: &Version) -> bool {
        let name = archive.path.strip_prefix(&format!("compute/cuda/{cuda}/local_installers/"));
        let is_catalogued =
            self.catalog.0.iter().any(|runfile| runfile.version == *cuda && runfile.has_path(&archive.path));
        archive.component == WHOLE && (is_catalogued || name.is_some_and(|name| is_runfile_name(name, cuda)))
    }

    fn format(&self, _: &Archive) -> Format {
        Format::Makeself
    }

    fn place(&self, unpacking: &Unpacking, name: &str) -> Option<Destination> {
        layout::place(name, unpacking.platform)
    }

    fn is_nested_archive(&self, name: &str) -> bool {
        layout::nested_toolkit(name) == Some("")
    }

    /// The catalog is the index, but for a release that it lacks.
    fn write_index(&self, folder: &Path, packages: &[&Package]) -> Result<()> {
        for package in packages {
            if self.catalog.on(package.platform).all(|runfile| runfile.version != package.version) {
                self.nvidia.copy_document(&md5_list(&package.version), folder)?;
            }
        }
        Ok(())
    }
}

impl Runfiles {
    fn package(&self, runfile: &Runfile) -> Result<Package> {
        let mut archive = Archive {
            component: WHOLE.into(),
            version: runfile.version.to_string(),
            source: NAME,
            path: runfile.path(),
            sha256: runfile.sha256.clone(),
            md5: runfile.md5.clone(),
            size: runfile.size,
        };
        if !archive.has_checksum() {
            archive.md5 = self.listed_runfile(&runfile.version, runfile.platform)?.md5;
        }
        // A kept download serves without a network. Otherwise, asking shows whether the file is there at all.
        let is_kept = self.downloads.join(archive.download_key()).exists();
        if !is_kept || archive.size.is_none() {
            let served = self.nvidia.client.probe(&self.locate(&archive)?)?;
            archive.size = archive.size.or(served);
        }
        let package = Package::new(Product::Toolkit, runfile.version.clone(), runfile.platform, NAME, vec![archive]);
        Ok(Package { offered: [WHOLE.into()].into(), ..package })
    }

    /// The newest release that fits and is newer than the catalog's `best`.
    fn uncatalogued(&self, request: &Request, platform: Platform, best: Option<&Version>) -> Result<Option<Runfile>> {
        let mut found = None;
        for version in self.worth_asking_for(request, platform, best) {
            match self.listed_runfile(&version, platform) {
                Ok(runfile) => found = Some(runfile),
                // A series can start at update 1, as 13.4 did.
                Err(cause) if cause.kind == Kind::Missing && version.part(2) == 0 => {}
                Err(cause) if cause.kind == Kind::Missing || best.is_some() => break,
                Err(cause) => return Err(cause),
            }
        }
        Ok(found)
    }

    /// Releases that may have come out since, oldest first. Old series get no updates, so they cost no request.
    fn worth_asking_for(&self, request: &Request, platform: Platform, best: Option<&Version>) -> Vec<Version> {
        let newest_series = self.catalog.on(platform).next_back().map(|runfile| runfile.version.series());
        let exact = request.version().filter(|version| version.parts().len() == 3);
        let is_settled = best.is_some_and(|best| exact.is_some() || Some(best.series()) < newest_series);
        if is_settled || request.nvcc_number_hint().is_some() {
            return Vec::new();
        }
        let indexed = || self.nvidia.releases().into_iter().filter(|version| request.admits(version)).max();
        let start = exact.cloned().or_else(|| indexed().max(best.cloned())).or(request.version().cloned());
        let Some(start) = start.filter(|start| start.major() >= 11) else { return Vec::new() };
        let last_update = exact.map_or(MAX_UPDATE, |exact| exact.part(2));
        let updates = (start.part(2)..=last_update).map(|update| Version::new(&[start.major(), start.part(1), update]));
        updates.filter(|version| Some(version) > best).collect()
    }

    /// The MD5 list also reveals the driver version in the runfile's name.
    fn listed_runfile(&self, version: &Version, platform: Platform) -> Result<Runfile> {
        let platform = platform.for_cuda(version.major());
        let list = text::decode(&self.nvidia.document(&md5_list(version))?);
        let ending =
            if platform == Platform::X86_64 { "_linux.run".into() } else { format!("_linux_{}.run", platform.arch()) };
        let lines = list.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
        let (md5, name) = lines
            .map(|(md5, name)| (md5, name.trim_start_matches([' ', '*'])))
            .find(|(md5, name)| text::is_hex(md5, 32) && is_runfile_name(name, version) && name.ends_with(&ending))
            .ok_or_else(|| {
                error!("NVIDIA's MD5 list for {version} has no runfile for {platform}").kind(Kind::Missing)
            })?;
        let location =
            Location::parse(nvidia::SERVER.as_ref())?.join(&format!("compute/cuda/{version}/local_installers/{name}"));
        Ok(Runfile {
            version: version.clone(),
            platform,
            location,
            sha256: None,
            md5: Some(md5.to_lowercase()),
            size: None,
        })
    }
}

fn md5_list(version: &Version) -> String {
    format!("compute/cuda/{version}/docs/sidebar/md5sum.txt")
}

fn is_runfile_name(name: &str, version: &Version) -> bool {
    name.starts_with(&format!("cuda_{version}_")) && origin::is_relative_path(name) && !name.contains('/')
}
