//! The file of `--from`.

use crate::download::Location;
use crate::model::version::Version;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::text;
use std::path::Path;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LocalArchive {
    pub location: Location,
    pub sha256: Option<String>,
    /// What the user says that it holds.
    pub claimed: Option<Version>,
    /// What its name says, else what the user does.
    pub stated: Option<Version>,
}

impl LocalArchive {
    pub fn new(from: &Path, sha256: Option<&str>) -> Result<Self> {
        let sha256 = sha256.map(|hash| hash.trim().to_lowercase().trim_start_matches("sha256:").to_owned());
        if let Some(hash) = sha256.as_ref().filter(|hash| !text::is_hex(hash, 64)) {
            return Err(error!("`{}` is not a SHA-256", text::excerpt(hash))
                .kind(Kind::Usage)
                .hint("give the 64 hex digits that `sha256sum` prints"));
        }
        Ok(Self { location: Location::parse(from)?, sha256, claimed: None, stated: None })
    }

    /// Makes an error about the file name it. No source can take its place.
    pub fn blamed(&self, cause: Error) -> Error {
        cause.within(&self.location).kind(Kind::Failure)
    }
}
