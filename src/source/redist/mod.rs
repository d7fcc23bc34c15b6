//! The `redist` source: NVIDIA's JSON manifests and the archives that they list.

mod layout;
mod libraries;
mod manifest;

use std::path::Path;
use std::sync::Arc;

use super::layout::{Destination, Unpacking};
use super::nvidia::{self, FIRST_MANIFEST, Nvidia};
use super::{LibraryQuery, Registration, Source};
use crate::archive::Format;
use crate::archive::Member;
use crate::config::{Key, keys};
use crate::download::Location;
use crate::model::component;
use crate::model::component::Parts;
use crate::model::library::{CUDNN, Library, LibraryRequest};
use crate::model::origin::{Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::source::interface::{Access, first_present, lacks};
use crate::util::error::{Kind, Result};
use crate::util::files;
pub use manifest::NAME;
pub use manifest::RedistManifest;

pub(super) const SOURCE: Registration =
    Registration { name: NAME, aliases: &[], description: "NVIDIA's archives, one for each component", open };

struct Redist {
    nvidia: Arc<Nvidia>,
}

fn open(access: &Access) -> Result<Box<dyn Source>> {
    Ok(Box::new(Redist { nvidia: access.nvidia.clone() }))
}

impl Source for Redist {
    fn name(&self) -> SourceName {
        NAME
    }

    fn mirror(&self) -> Option<(&'static Key<Location>, &'static str)> {
        Some((&keys::NVIDIA_MIRROR, ""))
    }

    fn versions(&self, _: Platform) -> Result<Vec<Version>> {
        Ok(self.nvidia.releases())
    }

    fn toolkit(&self, request: &Request, platform: Platform, _: &Parts) -> Result<Package> {
        let mut candidates = match request.version() {
            Some(version) if version.parts().len() == 3 => vec![version.clone()],
            _ => self.nvidia.releases(),
        };
        candidates.retain(|version| request.admits(version) && *version >= Version::new(&FIRST_MANIFEST));
        // The built-in list does not know newer releases, so its silence is no answer.
        if candidates.is_empty() && request.version().is_none_or(|version| version.major() >= 12) {
            self.nvidia.document(&nvidia::manifest_folder("cuda"))?;
        }
        let release = |version: &Version| self.manifest("cuda", &version.to_string())?.release(version, platform);
        first_present(candidates.iter().rev(), release, lacks(request, platform))
    }

    fn has_libraries(&self) -> bool {
        true
    }

    fn library(&self, query: &LibraryQuery) -> Result<Package> {
        Ok(self.newest_build(query)?.package)
    }

    fn compat_packages(&self, platform: Platform) -> Result<Vec<Package>> {
        Ok(self.labelled_compat(platform)?.into_iter().map(|(_, package)| package).collect())
    }

    fn locate(&self, archive: &Archive) -> Result<Location> {
        self.nvidia.locate(&archive.path)
    }

    fn could_give(&self, archive: &Archive, _: &Version) -> bool {
        let name = &archive.component;
        match archive.path.split('/').collect::<Vec<_>>()[..] {
            ["compute", "redist", CUDNN, ..] => name == CUDNN,
            ["compute", "machine-learning", folder, ..] => folder == name && Library::named(name).is_some(),
            ["compute", _, "redist", folder, ..] => {
                let is_that_library = Library::named(name).and_then(Library::manifest_key) == Some(folder);
                let is_that_component = component::canonical(folder) == *name && !component::is_driver_part(name);
                is_that_library || is_that_component || (folder == name && name == Product::Compat.name())
            }
            _ => false,
        }
    }

    fn format(&self, _: &Archive) -> Format {
        Format::Tar
    }

    fn place(&self, unpacking: &Unpacking, name: &str) -> Option<Destination> {
        let component = &unpacking.archive.component;
        let path = match unpacking.product {
            Product::Toolkit => layout::in_component(component, name, unpacking.platform),
            Product::Library { library, cuda } => super::layout::in_library(*library, name, cuda),
            Product::Compiler => None,
            Product::Compat => super::layout::in_compat(name),
        };
        Destination::new(path?, component)
    }

    fn amend(&self, archive: &Archive, members: &mut Vec<Member>) {
        layout::drop_packagers_launchers(&archive.component, members);
    }

    fn write_index(&self, folder: &Path, packages: &[&Package]) -> Result<()> {
        for package in packages {
            let product =
                if package.product == Product::Compat { Product::Toolkit.name() } else { package.product.name() };
            if let Some(label) = self.label_of(package)? {
                self.nvidia.copy_document(&nvidia::manifest_path(product, &label), folder)?;
                write_index_page(&folder.join(nvidia::manifest_folder(product)))?;
            }
        }
        Ok(())
    }
}

impl Redist {
    fn manifest(&self, product: &str, label: &str) -> Result<RedistManifest> {
        RedistManifest::parse(product, &self.nvidia.document(&nvidia::manifest_path(product, label))?)
    }

    /// Each with the label of its manifest. Before CUDA 13, the manifests have it for Jetson only.
    fn labelled_compat(&self, platform: Platform) -> Result<Vec<(String, Package)>> {
        let mut found = Vec::new();
        for release in self.nvidia.releases().into_iter().rev().filter(|release| release.major() >= 13) {
            match self.manifest("cuda", &release.to_string()) {
                Ok(manifest) => {
                    found.extend(manifest.compat(platform, &release).map(|package| (release.to_string(), package)))
                }
                Err(cause) if cause.kind == Kind::Missing => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(found)
    }

    /// The label of the manifest that lists a package; `None` for one from before manifests.
    fn label_of(&self, package: &Package) -> Result<Option<String>> {
        if package.product == Product::Compat {
            return Ok(self
                .labelled_compat(package.platform)?
                .into_iter()
                .find(|(_, other)| other == package)
                .map(|(label, _)| label));
        }
        let Product::Library { library, cuda } = &package.product else { return Ok(Some(package.version.to_string())) };
        let request = LibraryRequest { library: *library, version: Some(package.version.clone()) };
        let query = LibraryQuery { request: &request, cuda, platform: package.platform, runtime: None };
        if package.archives.iter().all(|archive| !archive.path.starts_with(&nvidia::manifest_folder(library.name()))) {
            return Ok(None);
        }
        Ok(self.newest_build(&query)?.label)
    }
}

/// Lists only the manifests that are in the mirror.
fn write_index_page(folder: &Path) -> Result<()> {
    let manifests = files::children(folder).into_iter().filter(|path| files::name(path).starts_with("redistrib_"));
    let links: String = manifests.map(|path| format!("<a href=\"{0}\">{0}</a>\n", files::name(&path))).collect();
    files::replace(&folder.join("index.html"), links, Some(0o644))
}
