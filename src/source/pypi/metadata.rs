//! What a wheel requires, read without downloading all of it.

use std::io::{Cursor, Read, Seek};

use super::index::Index;
use super::page::IndexFile;
use crate::download::Location;
use crate::util::error::{Kind, Result, error};
use crate::util::text;

const MAX_METADATA: u64 = 2_000_000;
/// Up to this size one request is cheaper than several, and needs no server that knows ranges.
const SMALL_WHEEL: u64 = 2_000_000;
const MAX_WHEEL: u64 = 4_000_000_000;

impl Index {
    /// Its `Requires-Dist` lines.
    pub fn requirements(&self, wheel: &IndexFile) -> Result<Vec<String>> {
        let metadata = match self.client.read(&beside(&wheel.location), MAX_METADATA) {
            Ok(bytes) if bytes.starts_with(b"Metadata-Version") => Some(text::decode(&bytes)),
            _ => self.read_inside(wheel)?,
        };
        let metadata = metadata.ok_or_else(|| error!("{} has no metadata", wheel.file).kind(Kind::Missing))?;
        Ok(requirements(&metadata).map(str::to_owned).collect())
    }

    fn read_inside(&self, wheel: &IndexFile) -> Result<Option<String>> {
        Ok(match (&wheel.location, self.client.probe(&wheel.location)?) {
            (Location::File(path), _) => of_wheel(fs_err::File::open(path)?),
            (Location::Url(url), Some(size)) if size > SMALL_WHEEL => match of_wheel(self.client.seekable(url, size)) {
                None => self.read_whole(&wheel.location)?,
                metadata => metadata,
            },
            (location @ Location::Url(_), None) => self.read_whole(location)?,
            (location, _) => of_wheel(Cursor::new(self.client.read(location, SMALL_WHEEL)?)),
        })
    }

    /// For a server that knows no ranges.
    fn read_whole(&self, wheel: &Location) -> Result<Option<String>> {
        self.client.parse(wheel, |stream| {
            let mut copy = tempfile::tempfile()?;
            std::io::copy(&mut stream.take(MAX_WHEEL), &mut copy)?;
            Ok(of_wheel(copy))
        })
    }
}

/// Where PEP 658 puts a wheel's metadata.
fn beside(wheel: &Location) -> Location {
    match wheel {
        Location::File(path) => Location::File(path.with_added_extension("metadata")),
        Location::Url(url) => Location::Url(url.with_path(|path| format!("{path}.metadata"))),
    }
}

pub fn of_wheel(wheel: impl Read + Seek) -> Option<String> {
    let mut zip = zip::ZipArchive::new(wheel).ok()?;
    let is_its_own = |name: &str| name.ends_with(".dist-info/METADATA") && name.matches('/').count() == 1;
    let name = zip.file_names().flatten().find(|name| is_its_own(name))?.into_owned();
    let mut bytes = Vec::new();
    zip.by_name(&name).ok()?.take(MAX_METADATA).read_to_end(&mut bytes).ok()?;
    Some(text::decode(&bytes))
}

pub fn requirements(metadata: &str) -> impl Iterator<Item = &str> {
    metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist:")).map(str::trim)
}
