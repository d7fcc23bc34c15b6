//! An exact thing to install, whichever kind it is.

use std::collections::BTreeSet;
use std::fmt;

use super::component::WHOLE;
use super::library::Library;
use super::origin::{Archive, SourceName};
use super::platform::Platform;
use super::version::Version;
use crate::util::digest;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Product {
    Toolkit,
    /// `cuda` is the toolkits that it serves: `12` or `10.2`.
    Library {
        library: Library,
        cuda: Version,
    },
    Compiler,
    /// NVIDIA's forward-compatibility package. Its version is that of the driver that it was taken from.
    Compat,
}

impl Product {
    /// As receipts have it. For all but a toolkit, this is also its only component.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Toolkit => "cuda",
            Self::Library { library, .. } => library.name(),
            Self::Compiler => "gcc",
            Self::Compat => "cuda_compat",
        }
    }

    pub fn licence(&self) -> String {
        match self {
            Self::Toolkit => "NVIDIA's CUDA Toolkit EULA, https://docs.nvidia.com/cuda/eula/".into(),
            Self::Library { library, .. } => format!("{}, in the prefix's licenses folder", library.licence()),
            Self::Compat => "NVIDIA's licence for the driver, in the prefix's licenses folder".into(),
            Self::Compiler => "GPL-3.0 with the GCC Runtime Library Exception".into(),
        }
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Toolkit => f.write_str("CUDA"),
            Self::Library { library, .. } => library.fmt(f),
            Self::Compiler => f.write_str("gcc"),
            Self::Compat => f.write_str("cuda-compat"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    pub product: Product,
    pub version: Version,
    pub platform: Platform,
    pub source: SourceName,
    /// Every component that a toolkit's release has, with an archive here or not.
    pub offered: BTreeSet<String>,
    pub archives: Vec<Archive>,
}

impl Package {
    /// One that has no parts to choose from.
    pub fn new(
        product: Product,
        version: Version,
        platform: Platform,
        source: SourceName,
        archives: Vec<Archive>,
    ) -> Self {
        Self { product, version, platform, source, offered: BTreeSet::new(), archives }
    }

    /// Whether one of the archives holds a component.
    pub fn supplies(&self, component: &str) -> bool {
        self.archives.iter().any(|archive| archive.component == component || archive.component == WHOLE)
    }

    /// The name of its folder. For a library or a compiler, a hash tells apart builds of one version.
    pub fn folder_name(&self) -> String {
        let (name, version) = (self.product.name(), &self.version);
        match &self.product {
            Product::Toolkit => version.to_string(),
            Product::Library { cuda, .. } => format!("{name}-{version}-cuda{cuda}-{}", digest(&self.archives)),
            Product::Compiler | Product::Compat => format!("{name}-{version}-{}", digest(&self.archives)),
        }
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.product, self.version)
    }
}

/// A short name for a set of archives.
pub fn digest(archives: &[Archive]) -> String {
    let hashes: BTreeSet<&str> = archives.iter().map(Archive::download_key).collect();
    digest::sha256(hashes.into_iter().collect::<String>())[..8].to_owned()
}
