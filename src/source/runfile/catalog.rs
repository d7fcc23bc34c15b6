//! The table of runfiles: built in, and extended by the `catalog` setting.

use std::path::Path;

use crate::download::Location;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::error::{Result, error};
use crate::util::table::{self, Row};
use crate::util::text;

#[derive(Debug, Clone)]
pub struct Runfile {
    pub version: Version,
    pub platform: Platform,
    pub location: Location,
    pub sha256: Option<String>,
    pub md5: Option<String>,
    pub size: Option<u64>,
}

impl Runfile {
    /// The URL without scheme, host and tokens.
    pub fn path(&self) -> String {
        match &self.location {
            Location::Url(url) => url.public_path(),
            file => file.name(),
        }
    }

    pub fn has_path(&self, path: &str) -> bool {
        match &self.location {
            Location::Url(url) => url.has_path(path),
            file => file.name() == path,
        }
    }
}

/// Oldest first.
pub struct Catalog(pub Vec<Runfile>);

impl Catalog {
    pub fn load(extra: Option<&Path>) -> Result<Self> {
        let mut runfiles = parse(include_str!("../../../data/runfiles.tsv"), Path::new("runfiles.tsv"))?;
        if let Some(path) = extra {
            let text = text::read(path, 4_000_000)?.ok_or_else(|| {
                error!("the catalog {} does not exist", path.display())
                    .hint("correct CUDAUP_CATALOG or the `catalog` setting")
            })?;
            for runfile in parse(&text, path)? {
                runfiles.retain(|known| (&known.version, known.platform) != (&runfile.version, runfile.platform));
                runfiles.push(runfile);
            }
        }
        runfiles.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(Self(runfiles))
    }

    pub fn on(&self, platform: Platform) -> impl DoubleEndedIterator<Item = &Runfile> {
        self.0.iter().filter(move |runfile| runfile.platform == platform.for_cuda(runfile.version.major()))
    }
}

fn parse(text: &str, path: &Path) -> Result<Vec<Runfile>> {
    let folder = path.parent().unwrap_or(path);
    let runfile = |row: Row| {
        runfile(&row, folder)
            .map_err(|cause| cause.within(format_args!("{}:{}", path.display(), row.number)))
            .transpose()
    };
    table::rows(text).filter_map(runfile).collect()
}

fn runfile(row: &Row, folder: &Path) -> Result<Option<Runfile>> {
    let invalid = |column: &str| {
        error!("`{}` is not a valid {column}", text::excerpt(row.get(column)))
            .hint("a catalog is tab-separated, under a header row that names version, arch, url and sha256")
    };
    let hash = |column: &str, digits| match row.get(column) {
        "" => Ok(None),
        hash if text::is_hex(hash, digits) => Ok(Some(hash.to_lowercase())),
        _ => Err(invalid(column)),
    };
    let version = Version::parse(row.get("version")).ok_or_else(|| invalid("version"))?;
    let platform = match &*row.get("arch").to_lowercase() {
        "x86_64" | "amd64" => Platform::X86_64,
        "sbsa" | "arm64" | "aarch64" => Platform::Sbsa,
        "ppc64le" => return Ok(None),
        _ => return Err(invalid("arch")),
    };
    let location = match row.get("url") {
        "" => return Err(invalid("url")),
        url if url.contains("://") => Location::parse(url.as_ref())?,
        path => Location::File(folder.join(path)),
    };
    let size = Some(row.get("size_bytes")).filter(|size| !size.is_empty());
    let size = size.map(|size| size.parse().map_err(|_| invalid("size_bytes"))).transpose()?;
    Ok(Some(Runfile { version, platform, location, sha256: hash("sha256", 64)?, md5: hash("md5", 32)?, size }))
}
