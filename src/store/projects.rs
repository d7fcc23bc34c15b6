//! The projects in which this store was used, so that a removal can say whom it affects.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::Store;
use crate::util::error::Result;
use crate::util::{digest, files};

impl Store {
    /// Each record with the folder that it holds. It is named for that folder's hash.
    pub fn known_projects(&self) -> Vec<(PathBuf, PathBuf)> {
        let read = |record: PathBuf| {
            let folder = PathBuf::from(OsString::from_vec(files::read_bounded(&record, 10_000).ok()??));
            (files::name(&record) == name_of(&folder)).then_some((record, folder))
        };
        files::children(&self.root.join("projects")).into_iter().filter_map(read).collect()
    }

    pub fn remember_project(&self, folder: &Path) -> Result<()> {
        let record = self.root.join("projects").join(name_of(folder));
        if record.exists() || !self.root.join("store.json").exists() {
            return Ok(());
        }
        files::create_public_dir(&self.root.join("projects"))?;
        files::replace(&record, folder.as_os_str().as_bytes(), Some(0o644))
    }
}

fn name_of(folder: &Path) -> String {
    digest::sha256(folder.as_os_str().as_bytes())[..16].to_owned()
}
