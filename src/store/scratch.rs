//! Staging folders, on the same disk as their destination.

use std::path::{Path, PathBuf};

use super::Store;
use super::locks::Lock;
use crate::util::error::Result;
use crate::util::files;

const PREFIX: &str = "cudaup-staging-";

/// Deleted on drop, or by a later run if this one is killed.
pub struct Scratch {
    folder: tempfile::TempDir,
    _in_use: Option<Lock>,
}

impl Scratch {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Store {
    pub fn scratch(&self) -> Result<Scratch> {
        for (leftover, _lock) in self.abandoned_scratch()? {
            // What cannot be deleted now is tried again by the next run.
            let _ = files::remove(&leftover);
        }
        let _creating = self.lock("staging", "")?;
        let parent = self.root.join("staging");
        files::create_public_dir(&parent)?;
        let folder = tempfile::Builder::new().prefix(PREFIX).rand_bytes(10).tempdir_in(parent)?;
        files::open_to_others(folder.path())?;
        Ok(Scratch { _in_use: Lock::try_at(&folder.path().join("lock"))?, folder })
    }

    /// The staging folders of dead processes, each locked so that nobody else deletes it meanwhile.
    pub fn abandoned_scratch(&self) -> Result<Vec<(PathBuf, Lock)>> {
        let _listing = self.lock("staging", "")?;
        let abandoned = |folder: PathBuf| {
            let lock = Lock::try_at(&folder.join("lock")).ok()??;
            Some((folder, lock))
        };
        Ok(files::children(&self.root.join("staging"))
            .into_iter()
            .filter(|folder| files::name(folder).starts_with(PREFIX))
            .filter_map(abandoned)
            .collect())
    }
}
