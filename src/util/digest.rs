//! Hashes: SHA-256, in which archives are published, and BLAKE3 for installed files, which is fast on any processor.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Of an installed file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Digest {
    Blake3(String),
    /// What receipts of format 1 hold.
    Sha256(String),
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn matches_file(&self, path: &Path) -> io::Result<bool> {
        Ok(match self {
            Self::Blake3(_) => {
                *self == blake3::Hasher::new().update_reader(fs_err::File::open(path)?)?.finalize().into()
            }
            Self::Sha256(expected) => *expected == sha256_of_file(path)?,
        })
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self::Blake3(hash.to_string())
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()))
}

pub fn sha256_of_file(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(256 << 10, fs_err::File::open(path)?);
    let mut hasher = ring::digest::Context::new(&ring::digest::SHA256);
    while let length @ 1.. = reader.fill_buf()?.len() {
        hasher.update(reader.buffer());
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finish()))
}
