//! Whether a store's place can hold toolkits for this user and this processor.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, StatVfsMountFlags};

use super::{PACKAGE_KINDS, PackageKind, Store};
use crate::event::FileEvent;
use crate::model::platform::Platform;
use crate::util::error::{Result, error};
use crate::util::{files, text};

const ELSEWHERE: &str = "put the store on another disk with `cudaup config set home FOLDER`, or CUDAUP_HOME";

/// `root`, or a folder in it if `root` belongs to machines with another processor.
pub fn root_for_this_processor(root: PathBuf) -> PathBuf {
    let own = Platform::host().cpu();
    let by_receipt = || {
        let store = Store { root: root.clone(), shared: true };
        let first = store.contents(PackageKind::Toolkits).flatten().next()?;
        Some(first.header.platform.cpu().to_owned())
    };
    let by_marker = || {
        let marker: serde_json::Value = serde_json::from_slice(&std::fs::read(root.join("store.json")).ok()?).ok()?;
        Some(marker["processor"].as_str()?.to_owned())
    };
    match by_marker().or_else(by_receipt) {
        Some(owner) if owner != own => root.join(own),
        _ => root,
    }
}

pub fn is_noexec(path: &Path) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

impl Store {
    /// Whether this user could write to it, or make it.
    pub fn is_writable(&self) -> bool {
        let nearest = self.root.ancestors().find(|folder| folder.exists());
        nearest.is_some_and(|folder| rustix::fs::access(folder, Access::WRITE_OK).is_ok())
    }

    /// Names what would otherwise show only after a download, or as a bare "permission denied".
    pub(super) fn require_fit_place(&self) -> Result<()> {
        let Some((place, metadata)) = self.root.ancestors().find_map(|folder| Some((folder, folder.metadata().ok()?)))
        else {
            return Ok(());
        };
        if is_noexec(place) {
            return Err(error!(
                "{} is on a file system that is mounted noexec, so no tool could run from it",
                place.display()
            )
            .hint(ELSEWHERE));
        }
        let user = rustix::process::geteuid();
        match rustix::fs::access(place, Access::WRITE_OK) {
            Err(rustix::io::Errno::ROFS) => {
                return Err(error!("{} is on a read-only file system", place.display())
                    .hint(format!("{ELSEWHERE}; CUDAUP_SHARED keeps this one's toolkits in use")));
            }
            Err(rustix::io::Errno::ACCESS) if metadata.uid() == 0 => {
                return Err(error!("{} belongs to root, as after `sudo cudaup`, and you may not write to it", place.display()).hint(format!(
                    "if it is meant to be yours, run `sudo chown -R {} {}`; if it is the site's, name it in CUDAUP_SHARED instead",
                    user.as_raw(),
                    text::typed(place)
                )));
            }
            _ => {}
        }
        if user.is_root() && metadata.uid() != 0 && place != self.root {
            FileEvent::RootMakesStore { place }.report();
        }
        let is_apart = |folder: &PathBuf| folder.metadata().is_ok_and(|other| other.dev() != metadata.dev());
        match PACKAGE_KINDS
            .map(|kind| self.folder_of(kind))
            .into_iter()
            .chain([self.root.join("staging")])
            .find(is_apart)
        {
            Some(folder) => Err(error!(
                "{} is on another disk than its store, so nothing can be moved there in one step",
                files::described(&folder)
            )
            .hint("move the whole store to that disk, and name it with `cudaup config set home FOLDER`")),
            None => Ok(()),
        }
    }
}
