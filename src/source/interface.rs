//! What each source has to provide, and what it is made from.

use super::layout::{Destination, Unpacking};
use super::nvidia::Nvidia;
use super::runfile::catalog::Catalog;
use crate::archive::{Format, Member};
use crate::config::{Key, Settings};
use crate::download::{Client, Location};
use crate::host::runtime::{Runtime, UnmetRequirement};
use crate::model::component::Parts;
use crate::model::library::LibraryRequest;
use crate::model::origin::{Archive, SourceName};
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::text;
use crate::util::vars::Vars;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Registration {
    pub name: SourceName,
    pub aliases: &'static [&'static str],
    pub description: &'static str,
    pub(super) open: fn(&Access) -> Result<Box<dyn Source>>,
}

pub trait Source: Sync {
    fn name(&self) -> SourceName;

    /// The setting that names a mirror of it, and its folder within one that `cudaup mirror` fills.
    fn mirror(&self) -> Option<(&'static Key<Location>, &'static str)>;

    /// Whether its mirror goes ahead of the other sources' too.
    fn leads_when_mirrored(&self) -> bool {
        false
    }

    /// Whether one archive holds every component, so that a part costs as much as the whole.
    fn is_all_in_one(&self) -> bool {
        false
    }

    /// Whether it has the headers and link stubs of the libraries without the libraries.
    fn has_stubs_apart(&self) -> bool {
        false
    }

    fn versions(&self, platform: Platform) -> Result<Vec<Version>>;

    /// The newest release that fits, with at least the archives for `parts`.
    fn toolkit(&self, request: &Request, platform: Platform, parts: &Parts) -> Result<Package>;

    fn has_libraries(&self) -> bool {
        false
    }

    /// The newest build that fits, and if possible one that loads.
    fn library(&self, query: &LibraryQuery) -> Result<Package> {
        Err(no_build(query.request, query.cuda, []))
    }

    /// What one of its library builds needs, by its metadata, that `runtime` lacks.
    fn unmet_requirement(&self, _library: &Package, _runtime: &Runtime) -> Option<UnmetRequirement> {
        None
    }

    fn has_compilers(&self) -> bool {
        false
    }

    /// One that runs on `platform`, and compiles for `target`.
    fn compiler(&self, major: u32, _platform: Platform, _target: Platform) -> Result<Package> {
        Err(error!("it has no gcc {major}").kind(Kind::Missing))
    }

    /// Every forward-compatibility package that it has. Only each one's own files tell which drivers it serves.
    fn compat_packages(&self, _platform: Platform) -> Result<Vec<Package>> {
        Ok(Vec::new())
    }

    fn locate(&self, archive: &Archive) -> Result<Location>;

    /// Whether it could itself have given `archive` for that component. A lock may name any path.
    fn could_give(&self, archive: &Archive, cuda: &Version) -> bool;

    fn format(&self, archive: &Archive) -> Format;

    /// Where a member of an archive goes; `None` leaves it out. The name alone decides, so the order does not matter.
    fn place(&self, unpacking: &Unpacking, name: &str) -> Option<Destination>;

    /// Whether a member is an archive itself, whose members count.
    fn is_nested_archive(&self, _name: &str) -> bool {
        false
    }

    /// Drops or adds members, where only the whole list shows the need.
    fn amend(&self, _archive: &Archive, _members: &mut Vec<Member>) {}

    /// Whether an archive only supports its component, and has a version of its own.
    fn is_support(&self, _archive: &Archive) -> bool {
        false
    }

    /// Writes into its `folder` of a mirror what an install without a lock reads to find these packages.
    fn write_index(&self, folder: &Path, packages: &[&Package]) -> Result<()>;
}

pub struct LibraryQuery<'a> {
    pub request: &'a LibraryRequest,
    pub cuda: &'a Version,
    pub platform: Platform,
    /// What it has to load with.
    pub runtime: Option<&'a Runtime>,
}

/// What sources are made from.
pub(super) struct Access<'a> {
    pub(super) settings: &'a Settings,
    pub(super) vars: &'a Vars,
    pub(super) client: Arc<Client>,
    pub(super) nvidia: Arc<Nvidia>,
    pub(super) catalog: Arc<Catalog>,
    /// The store's folder of kept downloads.
    pub(super) downloads: PathBuf,
}

pub(super) fn lacks(request: &Request, platform: Platform) -> Error {
    error!("it has no CUDA {request} for {platform}").kind(Kind::Missing)
}

/// The first candidate that a source turns out to have.
pub(super) fn first_present<C, T>(
    candidates: impl IntoIterator<Item = C>,
    mut attempt: impl FnMut(C) -> Result<T>,
    none: Error,
) -> Result<T> {
    let mut absent = None;
    for candidate in candidates {
        match attempt(candidate) {
            Err(cause) if cause.kind == Kind::Missing => absent = absent.or(Some(cause)),
            result => return result,
        }
    }
    Err(absent.unwrap_or(none))
}

/// Says that a source has no such build of a library, and lists those that it has.
pub(super) fn no_build(request: &LibraryRequest, cuda: &Version, fitting: impl IntoIterator<Item = Version>) -> Error {
    let series: BTreeSet<Version> = fitting.into_iter().map(|version| version.series()).collect();
    let none = error!("it has no {request} for CUDA {}", cuda.series()).kind(Kind::Missing);
    match series.last() {
        Some(newest) => error!("{none}, only {}", text::join(&series))
            .kind(Kind::Missing)
            .hint(format!("choose one of those, such as `cudaup library add {}@{newest}`", request.library.name())),
        None => none,
    }
}
