//! The `pypi` source: NVIDIA's wheels, from a simple index. An archive's path is `PROJECT/FILE`, whichever index has it.

pub mod index;
mod layout;
mod metadata;
mod mirror;
pub mod page;
mod releases;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::layout::{Destination, Unpacking, in_library};
use super::{LibraryQuery, Registration, Source};
use crate::archive::{Format, Member};
use crate::config::python_index::Indexes;
use crate::config::{Key, keys};
use crate::download::Location;
use crate::event::ResolveEvent;
use crate::host::runtime::{Runtime, UnmetRequirement};
use crate::model::component::Parts;
use crate::model::library::served_by;
use crate::model::origin::{Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::model::wheel::WheelName;
use crate::source::interface::{Access, no_build};
use crate::util::error::{Error, Kind, Result};
use index::Index;
use page::IndexFile;
pub use page::NAME;

pub(super) const SOURCE: Registration = Registration {
    name: NAME,
    aliases: &["pip", "wheels"],
    description: "NVIDIA's wheels, from the index of your uv or pip",
    open,
};

struct Pypi {
    index: Index,
    /// The store's folder of kept downloads.
    downloads: PathBuf,
}

fn open(access: &Access) -> Result<Box<dyn Source>> {
    let (mirror, vars) = (access.settings.value(&keys::PYPI_MIRROR)?.map(Indexes::only), access.vars.clone());
    let index =
        Index::new(access.client.clone(), move || mirror.clone().map_or_else(|| Indexes::find(&vars, None), Ok));
    Ok(Box::new(Pypi { index, downloads: access.downloads.clone() }))
}

impl Source for Pypi {
    fn name(&self) -> SourceName {
        NAME
    }

    fn mirror(&self) -> Option<(&'static Key<Location>, &'static str)> {
        Some((&keys::PYPI_MIRROR, "pypi"))
    }

    fn leads_when_mirrored(&self) -> bool {
        true
    }

    fn versions(&self, _: Platform) -> Result<Vec<Version>> {
        self.index.releases()
    }

    fn toolkit(&self, request: &Request, platform: Platform, parts: &Parts) -> Result<Package> {
        self.index.newest_whole_release(request, platform, parts)
    }

    fn has_libraries(&self) -> bool {
        true
    }

    fn library(&self, query: &LibraryQuery) -> Result<Package> {
        let LibraryQuery { request, cuda, .. } = *query;
        let platform = query.platform.for_cuda(cuda.major());
        if platform == Platform::Jetson {
            return Err(no_build(request, cuda, []));
        }
        let stem = request.library.wheel().ok_or_else(|| no_build(request, cuda, []))?;
        let project = format!("{stem}-cu{}", cuda.major());
        let mut wheels = self.index.wheels(&project)?;
        wheels.retain(|wheel| wheel.runs_on(platform));
        let lacks_glibc =
            |wheel: &IndexFile| query.runtime.and_then(|runtime| unmet_requirement(&wheel.file, runtime)).is_some();
        wheels.sort_by_key(|wheel| {
            (lacks_glibc(wheel), Reverse(wheel.release.clone()), wheel.is_yanked, Reverse(wheel.version.clone()))
        });

        let product = Product::Library { library: request.library, cuda: served_by(cuda) };
        let mut passed_over: Option<Error> = None;
        for wheel in wheels.iter().filter(|wheel| request.admits(&wheel.release)) {
            let archive = if wheel.is_yanked {
                Err(releases::yanked(wheel))
            } else {
                self.index.archive(wheel, request.library.name())
            };
            match archive {
                Ok(archive) => {
                    let package = Package::new(product, wheel.release.clone(), platform, NAME, vec![archive]);
                    if let Some(cause) = passed_over {
                        ResolveEvent::OlderWheel { package: &package, cause: &cause }.report();
                    }
                    return Ok(package);
                }
                Err(cause) if cause.kind == Kind::Missing => passed_over = passed_over.or(Some(cause)),
                Err(cause) => return Err(cause),
            }
        }
        let usable = wheels.iter().filter(|wheel| !wheel.is_yanked).map(|wheel| wheel.release.clone());
        Err(passed_over.map_or_else(|| no_build(request, cuda, usable), |cause| cause.hint("choose another version")))
    }

    fn unmet_requirement(&self, library: &Package, runtime: &Runtime) -> Option<UnmetRequirement> {
        library.archives.iter().find_map(|archive| unmet_requirement(archive.file_name(), runtime))
    }

    fn locate(&self, archive: &Archive) -> Result<Location> {
        let is_kept = self.downloads.join(archive.download_key()).exists();
        match self.index.listed(archive) {
            Ok(wheel) => Ok(wheel.location),
            // A download that was kept whole needs no request, so any address will do.
            Err(cause) if cause.kind == Kind::Unreachable && is_kept => {
                Ok(self.index.roots()?.default.join(&archive.path))
            }
            Err(cause) => Err(cause),
        }
    }

    fn could_give(&self, archive: &Archive, cuda: &Version) -> bool {
        let Some((project, file)) = archive.path.split_once('/') else { return false };
        let is_that_part = |name: WheelName| {
            name.part == archive.component && name.cuda_major.is_none_or(|major| major == cuda.major())
        };
        page::is_wheel_of(project, file) && WheelName::of(project).is_some_and(is_that_part)
    }

    fn format(&self, _: &Archive) -> Format {
        Format::Wheel
    }

    fn place(&self, unpacking: &Unpacking, name: &str) -> Option<Destination> {
        let path = match unpacking.product {
            Product::Toolkit => layout::in_toolkit(unpacking, name),
            Product::Library { library, cuda } => in_library(*library, name, cuda),
            Product::Compiler | Product::Compat => None,
        };
        Destination::new(path?, &unpacking.archive.component)
    }

    fn amend(&self, _: &Archive, members: &mut Vec<Member>) {
        super::layout::add_link_names(members);
    }

    fn write_index(&self, folder: &Path, packages: &[&Package]) -> Result<()> {
        mirror::write_index(&self.index, folder, packages)
    }
}

fn unmet_requirement(file: &str, runtime: &Runtime) -> Option<UnmetRequirement> {
    page::oldest_glibc(file).filter(|needed| *needed > runtime.glibc).map(UnmetRequirement::Glibc)
}
