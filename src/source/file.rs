//! A library's archive that the user supplied. Nothing can be looked up here, and `--source` cannot name it.

use std::path::Path;

use super::Source;
use super::layout::{self, Destination, Unpacking};
use crate::archive::{Format, Member};
use crate::config::Key;
use crate::download::Location;
use crate::model::component::Parts;
use crate::model::origin::{Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::source::interface::lacks;
use crate::util::error::{Result, error};

pub const NAME: SourceName = SourceName::new("file");

pub struct LocalFile;

impl Source for LocalFile {
    fn name(&self) -> SourceName {
        NAME
    }

    fn mirror(&self) -> Option<(&'static Key<Location>, &'static str)> {
        None
    }

    fn versions(&self, _: Platform) -> Result<Vec<Version>> {
        Ok(Vec::new())
    }

    fn toolkit(&self, request: &Request, platform: Platform, _: &Parts) -> Result<Package> {
        Err(lacks(request, platform))
    }

    fn locate(&self, archive: &Archive) -> Result<Location> {
        Err(error!("{} {} came from the file {}", archive.component, archive.version, archive.path)
            .hint(format!("run `cudaup library add {} --from FILE` with that file", archive.component)))
    }

    fn could_give(&self, _: &Archive, _: &Version) -> bool {
        true
    }

    fn format(&self, archive: &Archive) -> Format {
        match archive.path.rsplit('.').next() {
            Some("conda") => Format::Conda,
            Some("whl") => Format::Wheel,
            _ => Format::Tar,
        }
    }

    fn amend(&self, archive: &Archive, members: &mut Vec<Member>) {
        if self.format(archive) == Format::Wheel {
            layout::add_link_names(members);
        }
    }

    fn place(&self, unpacking: &Unpacking, name: &str) -> Option<Destination> {
        let Product::Library { library, cuda } = unpacking.product else { return None };
        Destination::new(layout::in_library(*library, name, cuda)?, library.name())
    }

    fn write_index(&self, _: &Path, _: &[&Package]) -> Result<()> {
        Ok(())
    }
}
