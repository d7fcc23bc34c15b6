//! The places that packages come from: what each has, where, and where its files go in a prefix. Installs nothing.
//!
//! A new source is a file that implements [`Source`], and a line in [`SOURCES`].

pub mod conda;
pub mod file;
pub mod layout;
mod nvidia;
pub mod pypi;
pub mod redist;
pub mod runfile;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::archive::{Format, Member};
use crate::config::{Key, Origin, Settings, keys};
use crate::download::{Client, Location};
use crate::host::runtime::{Runtime, UnmetRequirement};
use crate::model::component::Parts;
use crate::model::library::LibraryRequest;
use crate::model::origin::{Archive, SourceName};
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::selection::Context;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::text;
use crate::util::vars::Vars;
use layout::{Destination, Unpacking};
use nvidia::Nvidia;
use runfile::catalog::Catalog;

/// In the order in which they are tried for a whole toolkit.
pub const SOURCES: &[Registration] = &[runfile::SOURCE, redist::SOURCE, conda::SOURCE, pypi::SOURCE];

pub struct Registration {
    pub name: SourceName,
    pub aliases: &'static [&'static str],
    pub description: &'static str,
    open: fn(&Access) -> Result<Box<dyn Source>>,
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

    fn compiler(&self, major: u32, _platform: Platform) -> Result<Package> {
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
struct Access<'a> {
    settings: &'a Settings,
    vars: &'a Vars,
    client: Arc<Client>,
    nvidia: Arc<Nvidia>,
    catalog: Arc<Catalog>,
    /// The store's folder of kept downloads.
    downloads: PathBuf,
}

/// Every source, set up as the user's settings say.
pub struct Sources {
    pub client: Arc<Client>,
    pub catalog: Arc<Catalog>,
    all: Vec<Box<dyn Source>>,
    mirrored: BTreeSet<SourceName>,
    /// The user's own list.
    chosen: Option<(Vec<SourceName>, Origin)>,
}

impl Sources {
    pub fn new(context: &Context) -> Result<Self> {
        let settings = &context.settings;
        let client = Arc::new(settings.client(&context.vars)?);
        let catalog = Arc::new(Catalog::load(settings.value(&keys::CATALOG)?.as_deref())?);
        let nvidia = Arc::new(Nvidia::new(client.clone(), settings.value(&keys::NVIDIA_MIRROR)?));
        let access = Access {
            settings,
            vars: &context.vars,
            client: client.clone(),
            nvidia,
            catalog: catalog.clone(),
            downloads: context.store.downloads(),
        };
        let all = SOURCES.iter().map(|source| (source.open)(&access)).collect::<Result<Vec<_>>>()?;

        let is_mirrored = |source: &dyn Source| source.mirror().is_some_and(|(key, _)| settings.origin(key).is_some());
        let mirrored = all.iter().filter(|source| is_mirrored(&***source)).map(|source| source.name()).collect();
        let mut chosen = None;
        if let Some(setting) = settings.get(&keys::SOURCE)? {
            let names = setting.value.0.iter().map(|name| known_name(name.as_str())).collect::<Result<_>>();
            chosen = Some((names.map_err(|cause| cause.within(&setting.origin))?, setting.origin));
        }
        Ok(Self { client, catalog, all, mirrored, chosen })
    }

    pub fn all(&self) -> impl Iterator<Item = &dyn Source> {
        self.all.iter().map(|source| &**source)
    }

    pub fn get(&self, name: &SourceName) -> Result<&dyn Source> {
        if *name == file::NAME {
            return Ok(&file::LocalFile);
        }
        let found = self.all().find(|source| source.name() == *name);
        found.ok_or_else(|| error!("this cudaup has no source `{name}`").run("cudaup self update"))
    }

    /// The user's list, else all of them, with mirrored ones first.
    pub fn for_whole_toolkit(&self) -> Vec<&dyn Source> {
        self.ordered(|_| false)
    }

    /// Likewise, but a source that would have to send everything goes after those that need not.
    pub fn for_parts(&self) -> Vec<&dyn Source> {
        self.ordered(|source| source.is_all_in_one())
    }

    /// A standing choice of a source that has no libraries is about toolkits, so the first that has some stands in.
    pub fn for_libraries(&self) -> Vec<&dyn Source> {
        let order: Vec<_> = self.for_parts().into_iter().filter(|source| source.has_libraries()).collect();
        if !order.is_empty() {
            return order;
        }
        self.all().filter(|source| source.has_libraries()).take(1).collect()
    }

    pub fn for_compilers(&self) -> Result<&dyn Source> {
        let found = self.all().find(|source| source.has_compilers());
        found.ok_or_else(|| error!("no source has compilers"))
    }

    /// The sources that `--source` names.
    pub fn named_by_flag(&self) -> Option<&[SourceName]> {
        match &self.chosen {
            Some((names, Origin::Flag(_))) => Some(names),
            _ => None,
        }
    }

    /// Whether a flag or a variable rules a source out.
    pub fn is_excluded_now(&self, name: &SourceName) -> bool {
        self.chosen.as_ref().is_some_and(|(names, origin)| origin.is_for_this_command() && !names.contains(name))
    }

    fn ordered(&self, goes_last: impl Fn(&dyn Source) -> bool) -> Vec<&dyn Source> {
        if let Some((names, _)) = &self.chosen {
            return names.iter().filter_map(|name| self.get(name).ok()).collect();
        }
        let mut order: Vec<&dyn Source> = self.all().collect();
        order.sort_by_key(|source| {
            let is_mirrored = self.mirrored.contains(&source.name());
            (!is_mirrored, !(is_mirrored && source.leads_when_mirrored()), goes_last(*source))
        });
        order
    }
}

/// The name of the source that the user means.
pub fn known_name(typed: &str) -> Result<SourceName> {
    let word = typed.trim().to_lowercase();
    let found = SOURCES.iter().find(|source| source.name.as_str() == word || source.aliases.contains(&&*word));
    found.map(|source| source.name.clone()).ok_or_else(|| {
        let names = SOURCES.iter().map(|source| source.name.as_str());
        error!("`{}` is not a source", text::excerpt(typed)).hint(text::did_you_mean(&word, names))
    })
}

fn lacks(request: &Request, platform: Platform) -> Error {
    error!("it has no CUDA {request} for {platform}").kind(Kind::Missing)
}

/// The first candidate that a source turns out to have.
fn first_present<C, T>(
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
fn no_build(request: &LibraryRequest, cuda: &Version, fitting: impl IntoIterator<Item = Version>) -> Error {
    let series: BTreeSet<Version> = fitting.into_iter().map(|version| version.series()).collect();
    let none = error!("it has no {request} for CUDA {}", cuda.series()).kind(Kind::Missing);
    match series.last() {
        Some(newest) => error!("{none}, only {}", text::join(&series))
            .kind(Kind::Missing)
            .hint(format!("choose one of those, such as `cudaup library add {}@{newest}`", request.library.name())),
        None => none,
    }
}
