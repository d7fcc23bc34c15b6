//! The files that a repository holds. They choose versions and nothing else.

pub mod changes;
pub mod file;
pub mod lock;
mod lock_digest;
pub mod manifest;
pub mod pin;

use std::path::{Path, PathBuf};

use crate::model::version::Request;
use crate::util::error::{Result, error};
use crate::util::vars::Vars;
use crate::util::{digest, files};
use lock::LockFile;
pub use lock_digest::SHORT_FILE;
use manifest::Manifest;

#[derive(Debug, Clone)]
pub struct Project {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub lock: Option<LockFile>,
    /// Of its files as they were read.
    digest: String,
}

impl Project {
    /// The folder of the nearest pin.
    pub fn locate(start: &Path) -> Option<&Path> {
        files::ancestors_with(start, pin::FILE).next()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let digest = digest_of_files(folder);
        let (manifest, lock) =
            (Manifest::read(&folder.join(manifest::FILE))?, LockFile::read(&folder.join(lock::FILE))?);
        Ok(Self { folder: folder.to_owned(), manifest, lock, digest })
    }

    /// One without files, which is never written.
    pub fn in_memory(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), manifest: Manifest::default(), lock: None, digest: String::new() }
    }

    /// Another user's cudaup, or a pull, may have changed it during a download. Writing now would undo that.
    pub fn require_unchanged(&self) -> Result<()> {
        if digest_of_files(&self.folder) == self.digest {
            return Ok(());
        }
        Err(error!("the cudaup files in {} were changed while this command ran", self.folder.display())
            .hint("they are left as they are; run the command again"))
    }

    /// Its lock may lack all that does not select a prefix on this machine, so it must not be written.
    /// `overrides` are the requests that may count besides the pin.
    pub fn read_for_selection(folder: &Path, vars: &Vars, overrides: impl FnOnce() -> Vec<Request>) -> Result<Self> {
        let requests = || overrides().into_iter().chain(pin::read(&folder.join(pin::FILE)).ok()).collect();
        let manifest = Manifest::read(&folder.join(manifest::FILE))?;
        Ok(Self {
            folder: folder.to_owned(),
            manifest,
            lock: lock_digest::read(&folder.join(lock::FILE), vars, requests)?,
            digest: String::new(),
        })
    }

    /// Those of its files that are links.
    pub fn links(&self) -> Vec<PathBuf> {
        [self.pin_path(), self.manifest_path(), self.lock_path()].into_iter().filter(|path| path.is_symlink()).collect()
    }

    pub fn pin_path(&self) -> PathBuf {
        self.folder.join(pin::FILE)
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.folder.join(manifest::FILE)
    }

    pub fn lock_path(&self) -> PathBuf {
        self.folder.join(lock::FILE)
    }
}

fn digest_of_files(folder: &Path) -> String {
    let read = |name| files::read_start(&folder.join(name), 2 << 20).unwrap_or_default();
    digest::sha256([pin::FILE, manifest::FILE, lock::FILE].map(read).join(&0))
}
