//! The folder that holds what cudaup installed. Reading it takes no lock and writes nothing.

pub mod borrowed;
pub mod compat_records;
pub mod dedup;
pub mod draft;
mod lease;
pub mod links;
pub mod locks;
mod migration;
pub mod preflight;
mod projects;
pub mod receipt;
pub mod removal;
pub mod scratch;
pub mod shims;
pub mod views;

use std::path::{Path, PathBuf};

use crate::config;
use crate::model::component::{Profile, profile_of};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::util::error::{Result, error};
use crate::util::files;
use receipt::{Header, Receipt};

const FORMAT: u32 = 1;
/// Starts the name of a copy that was made from the wheels of one Python environment.
pub const ENVIRONMENT_COPY: &str = "env-";

#[derive(Debug, Clone)]
pub struct Store {
    pub root: PathBuf,
    /// Someone else's store, which is only read.
    pub shared: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PackageKind {
    Toolkits,
    Libraries,
    Compilers,
    Compat,
}

pub const PACKAGE_KINDS: [PackageKind; 4] =
    [PackageKind::Toolkits, PackageKind::Libraries, PackageKind::Compilers, PackageKind::Compat];

impl PackageKind {
    pub fn of(product: &Product) -> Self {
        match product {
            Product::Toolkit => Self::Toolkits,
            Product::Library { .. } => Self::Libraries,
            Product::Compiler => Self::Compilers,
            Product::Compat => Self::Compat,
        }
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Toolkits => "toolkits",
            Self::Libraries => "libraries",
            Self::Compilers => "compilers",
            Self::Compat => "compat",
        }
    }
}

/// A prefix with a receipt.
#[derive(Debug, Clone)]
pub struct Installed {
    pub root: PathBuf,
    pub header: Header,
    pub shared: bool,
}

impl Installed {
    pub fn name(&self) -> &str {
        files::name(&self.root)
    }

    /// Whether it is a further copy of its release, named like `12.4.1+conda-forge`.
    pub fn is_beside_another(&self) -> bool {
        self.name().contains('+')
    }

    /// Whether it is one Python environment's own. Its files came from there, so nothing else may rely on them.
    pub fn is_private(&self) -> bool {
        self.copy_name().starts_with(ENVIRONMENT_COPY)
    }

    /// What follows the `+` in a request for just this copy.
    pub fn copy_name(&self) -> &str {
        self.name().split_once('+').map_or(self.header.source.as_str(), |(_, copy)| copy)
    }

    pub fn receipt(&self) -> Result<Receipt> {
        Receipt::read(&self.root)
    }

    pub fn package(&self) -> Result<Package> {
        let receipt = self.receipt()?;
        receipt.header.package(receipt.archives)
    }

    /// A program of the compiler that the receipt lists and that is gone. Quick, unlike a check of every file.
    pub fn lost_program(&self) -> Option<PathBuf> {
        let files = self.receipt().ok()?.files.into_iter().filter(|(name, entry)| {
            (name.starts_with("bin/") || name.starts_with("nvvm/bin/"))
                && entry.components.iter().any(|component| profile_of(component) == Profile::Minimal)
        });
        files.map(|(name, _)| self.root.join(name)).find(|path| !path.exists())
    }

    pub fn fits_host(&self) -> bool {
        let major = self.header.cuda.as_ref().unwrap_or(&self.header.version).major();
        self.header.platform.for_cuda(major) == Platform::host().for_cuda(major)
    }

    pub fn require_host(&self) -> Result<()> {
        if self.fits_host() {
            return Ok(());
        }
        Err(error!("{} is for {}, and this machine is {}", self.root.display(), self.header.platform, Platform::host())
            .hint("use a store for each platform: export CUDAUP_HOME=~/.cudaup-$(uname -m)"))
    }
}

impl Store {
    pub fn folder_of(&self, kind: PackageKind) -> PathBuf {
        self.root.join(kind.folder())
    }

    pub fn downloads(&self) -> PathBuf {
        self.root.join("downloads")
    }

    pub fn check_format(&self) -> Result<()> {
        let path = self.root.join("store.json");
        std::fs::read(&path).map_or(Ok(()), |bytes| receipt::check_format(&path, &bytes, FORMAT))
    }

    /// Makes the store ready to be written to.
    pub fn prepare(&self) -> Result<()> {
        config::refuse_colon(&self.root)?;
        self.check_format()?;
        self.require_fit_place()?;
        files::create_public_dir(&self.root)?;
        let marker = self.root.join("store.json");
        if !marker.exists() {
            let content = serde_json::json!({"format": FORMAT, "processor": Platform::host().cpu()});
            files::replace(&marker, format!("{content}\n"), Some(0o644))?;
        }
        self.migrate()
    }

    /// `None` if the folder has no receipt, which means that nothing is installed there.
    pub fn open(&self, root: &Path) -> Result<Option<Installed>> {
        Ok(Header::read(root)?.map(|header| Installed { root: root.to_owned(), header, shared: self.shared }))
    }

    /// What is of a kind, with an error for each receipt that cannot be read.
    pub fn contents(&self, kind: PackageKind) -> impl Iterator<Item = Result<Installed>> + use<'_> {
        files::children(&self.folder_of(kind)).into_iter().filter_map(|root| self.open(&root).transpose())
    }
}
