//! Turns what is asked for into exact packages with their archives. It reads the store and the sources, and writes nothing.

pub mod compat;
mod compiler;
pub mod from_file;
mod library;
mod local_archive;
pub mod lock;
mod offer;
pub mod parts;
mod repair;
mod search;
mod staleness;
mod toolkit;
pub mod validate_lock;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::model::compat::Hardware;
use crate::model::component::{Parts, Profile};
use crate::model::library::Library;
use crate::model::origin::SourceName;
use crate::model::package::Package;
use crate::model::version::Version;
use crate::selection::{Context, Toolkit, ToolkitRequest};
use crate::source::Sources;
use crate::store::ENVIRONMENT_COPY;
use crate::store::Installed;
use crate::util::error::Result;

pub use local_archive::LocalArchive;
use search::SourceSearch;
pub use toolkit::no_component;

/// What the command line says, beyond versions and settings.
#[derive(Debug, Clone, Default)]
pub struct Flags {
    pub profile: Option<Profile>,
    pub components: Vec<String>,
    /// Components that a scan has found. Unlike named ones, they do not make the profile `minimal`.
    pub detected: Vec<String>,
    /// Where nothing names a profile, it is `minimal`.
    pub least_profile: bool,
    /// Fail instead of going beyond the lock.
    pub locked: bool,
}

impl Flags {
    pub fn name_parts(&self) -> bool {
        self.profile.is_some() || !self.components.is_empty()
    }
}

/// A toolkit with a project's libraries.
#[derive(Debug, Clone)]
pub struct InstallRequest {
    pub asked: ToolkitRequest,
    pub toolkit: Freshness,
    /// Of the other libraries, what is installed will do.
    pub newest_libraries: Vec<Library>,
    /// It comes from a file, so no source is asked for it.
    pub library_from_file: Option<Library>,
}

impl From<ToolkitRequest> for InstallRequest {
    fn from(asked: ToolkitRequest) -> Self {
        Self { asked, toolkit: Freshness::Installed, newest_libraries: Vec::new(), library_from_file: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// What is there will do.
    Installed,
    /// Look for a newer one, unless a lock decides.
    Newest,
}

#[derive(Debug, Clone, Default)]
pub struct Resolution {
    /// The toolkit first, unless it is a linked one.
    pub packages: Vec<Resolved>,
    pub linked: Option<Toolkit>,
}

impl From<Resolved> for Resolution {
    fn from(resolved: Resolved) -> Self {
        Self { packages: vec![resolved], linked: None }
    }
}

#[derive(Debug, Clone)]
pub struct Resolved {
    pub package: Package,
    /// How much of it is wanted. Only a toolkit has a choice.
    pub parts: Parts,
    pub provenance: Provenance,
    /// The installed prefix that is meant, if there is one.
    pub copy: Option<PathBuf>,
    /// The source that a search came to, where another could take its place.
    pub found_at: Option<SourceName>,
}

/// Where this package's archive list came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Provenance {
    /// An installed prefix's receipt, with any archives that are to be added.
    Receipt,
    /// The receipt of a toolkit that came from a lock, now corrected by its source.
    ConfirmedReceipt,
    /// The first source that has it. A copy from any other would do as well.
    AnySource,
    /// The source that the request names.
    NamedSource,
    /// The wheels, for the private copy of this name.
    Environment(String),
    Lock,
    /// A file of the user's. Its version is known only once it has been read.
    LocalArchive(Box<LocalArchive>),
    /// The receipt of a prefix whose files are damaged, with the components that have to be fetched again.
    Repair(BTreeSet<String>),
}

impl Resolved {
    pub fn whole(package: Package, provenance: Provenance) -> Self {
        Self { package, parts: Parts::new(Profile::Full, []), provenance, copy: None, found_at: None }
    }

    pub fn parts_in_release(&self) -> Parts {
        self.parts.in_release(&self.package.version, &self.package.offered)
    }

    /// What follows the `+` in its name, if it is a Python environment's own toolkit.
    pub fn private_copy(&self) -> Option<&str> {
        if let Provenance::Environment(copy) = &self.provenance {
            return Some(copy);
        }
        Some(crate::util::files::name(self.copy.as_ref()?).split_once('+')?.1)
            .filter(|copy| copy.starts_with(ENVIRONMENT_COPY))
    }

    fn installed(installed: &Installed) -> Result<Self> {
        Ok(Self { copy: Some(installed.root.clone()), ..Self::whole(installed.package()?, Provenance::Receipt) })
    }
}

pub struct Resolver<'a> {
    pub context: &'a Context,
    pub sources: Sources,
    pub flags: Flags,
    pub search: SourceSearch,
    hardware: OnceCell<Result<Hardware>>,
}

impl<'a> Resolver<'a> {
    pub fn new(context: &'a Context, flags: Flags) -> Result<Self> {
        Ok(Self {
            context,
            sources: Sources::new(context)?,
            flags,
            search: SourceSearch::default(),
            hardware: OnceCell::new(),
        })
    }

    pub fn resolve(&self, needs: &InstallRequest) -> Result<Resolution> {
        let mut resolution = self.toolkit(&needs.asked, needs.toolkit)?;
        let Some(cuda) = resolution.cuda().cloned() else { return Ok(resolution) };
        resolution.packages.extend(self.libraries(needs, &cuda)?);
        if resolution.linked.is_none() && resolution.packages[0].parts.is_cross() {
            resolution.packages.extend(self.cross_compiler(&needs.asked, &cuda)?);
        }
        Ok(resolution)
    }

    pub fn libraries(&self, needs: &InstallRequest, cuda: &Version) -> Result<Vec<Resolved>> {
        // After `--from`, the toolkit may be another than the lock's.
        let locked = needs.asked.locked().filter(|locked| locked.version.major() == cuda.major());
        let mut libraries = Vec::new();
        for request in needs.asked.libraries().iter().filter(|request| Some(request.library) != needs.library_from_file)
        {
            let is_newest = needs.newest_libraries.contains(&request.library);
            let freshness = if is_newest { Freshness::Newest } else { Freshness::Installed };
            libraries.push(self.library(request, cuda, locked, freshness)?);
        }
        Ok(libraries)
    }
}

impl Resolution {
    /// The release of the toolkit.
    pub fn cuda(&self) -> Option<&Version> {
        let linked = self.linked.as_ref().map(|toolkit| &toolkit.version);
        linked.or(self.packages.first().map(|toolkit| &toolkit.package.version))
    }
}
