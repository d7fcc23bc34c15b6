//! The `conda-forge` source. A release's own metapackages fix every version, so no solver is needed.

mod index;
mod layout;
mod mirror;
mod names;
mod packages;
mod record;
mod repodata;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rattler_conda_types::ChannelConfig;

use super::layout::{Destination, Unpacking, in_library};
use super::{LibraryQuery, Registration, Source};
use crate::archive::Format;
use crate::config::condarc::{self, CHANNEL};
use crate::config::{Key, keys};
use crate::download::Client;
use crate::download::Location;
use crate::host::runtime::{Runtime, UnmetRequirement};
use crate::model::component::Parts;
use crate::model::origin::{Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::source::interface::Access;
use crate::util::error::Result;
use crate::util::vars::Vars;
use index::ChannelIndex;
pub use names::NAME;

pub(super) const SOURCE: Registration =
    Registration { name: NAME, aliases: &["conda"], description: "The conda-forge channel; needs no conda", open };

struct Channel {
    client: Arc<Client>,
    /// A failure to find it stops only what needs this source.
    root: Result<Location>,
    indexes: Mutex<BTreeMap<Platform, Result<Arc<ChannelIndex>>>>,
    base_urls: Mutex<BTreeMap<String, Option<Location>>>,
}

fn open(access: &Access) -> Result<Box<dyn Source>> {
    let root = access.settings.value(&keys::CONDA_MIRROR)?.map_or_else(|| channel_of_conda(access.vars), Ok);
    Ok(Box::new(Channel {
        client: access.client.clone(),
        root,
        indexes: Mutex::default(),
        base_urls: Mutex::default(),
    }))
}

/// Where the user's conda would look.
fn channel_of_conda(vars: &Vars) -> Result<Location> {
    condarc::channel(vars, ChannelConfig::default_with_root_dir("/".into()).channel_alias.as_str())
}

impl Channel {
    fn index(&self, platform: Platform) -> Result<Arc<ChannelIndex>> {
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        indexes
            .entry(platform)
            .or_insert_with(|| ChannelIndex::load(&self.client, &self.root.clone()?, platform).map(Arc::new))
            .clone()
    }

    /// Where the index says that a subdir's packages lie. An install from a lock reads it only if `sample` is absent.
    fn base_url(&self, subdir: &str, sample: &Location) -> Option<Location> {
        let mut known = self.base_urls.lock().unwrap_or_else(PoisonError::into_inner);
        let look_up = || {
            let loaded: Vec<_> =
                self.indexes.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect();
            if let Some(base) = loaded.iter().flatten().find_map(|index| index.base_urls.get(subdir)) {
                return base.clone();
            }
            self.client.probe(sample).err().filter(index::is_absence)?;
            self.index(Platform::host()).ok()?.base_urls.get(subdir)?.clone()
        };
        known.entry(subdir.to_owned()).or_insert_with(look_up).clone()
    }
}

impl Source for Channel {
    fn name(&self) -> SourceName {
        NAME
    }

    fn mirror(&self) -> Option<(&'static Key<Location>, &'static str)> {
        Some((&keys::CONDA_MIRROR, CHANNEL))
    }

    fn has_stubs_apart(&self) -> bool {
        true
    }

    fn versions(&self, platform: Platform) -> Result<Vec<Version>> {
        Ok(self.index(platform)?.versions())
    }

    fn toolkit(&self, request: &Request, platform: Platform, _: &Parts) -> Result<Package> {
        self.index(platform)?.release(request)
    }

    fn has_libraries(&self) -> bool {
        true
    }

    fn library(&self, query: &LibraryQuery) -> Result<Package> {
        self.index(query.platform)?.library(query)
    }

    fn unmet_requirement(&self, library: &Package, runtime: &Runtime) -> Option<UnmetRequirement> {
        self.index(library.platform).ok()?.unmet_requirement(library, runtime)
    }

    fn has_compilers(&self) -> bool {
        true
    }

    fn compiler(&self, major: u32, platform: Platform, target: Platform) -> Result<Package> {
        self.index(platform)?.compiler(major, target)
    }

    fn compat_packages(&self, platform: Platform) -> Result<Vec<Package>> {
        Ok(self.index(platform)?.compat_packages())
    }

    fn locate(&self, archive: &Archive) -> Result<Location> {
        let usual = self.root.clone()?.join(&archive.path);
        let (subdir, file) = archive.path.split_once('/').unwrap_or_default();
        Ok(self.base_url(subdir, &usual).map_or(usual, |base| base.join(file)))
    }

    fn could_give(&self, archive: &Archive, cuda: &Version) -> bool {
        names::is_package_of(archive, cuda)
    }

    fn format(&self, archive: &Archive) -> Format {
        if archive.path.ends_with(".conda") { Format::Conda } else { Format::Tar }
    }

    fn place(&self, unpacking: &Unpacking, name: &str) -> Option<Destination> {
        let path = match unpacking.product {
            Product::Toolkit => layout::in_toolkit(unpacking, name),
            Product::Library { library, cuda } => in_library(*library, name, cuda),
            Product::Compiler => layout::in_compiler(unpacking, name),
            Product::Compat => super::layout::in_compat(name),
        };
        Destination::new(path?, &unpacking.archive.component)
    }

    fn is_support(&self, archive: &Archive) -> bool {
        names::is_debugger_support(names::package_name(&archive.path))
    }

    fn write_index(&self, folder: &Path, packages: &[&Package]) -> Result<()> {
        let mut records = Vec::new();
        for package in packages {
            records.extend(self.index(package.platform)?.records_behind(package)?);
        }
        mirror::add_to_index(folder, records)
    }
}
