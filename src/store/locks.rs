//! Locks between writers. Each is a kernel lock, which dies with its process, and a lease for where that is not enough.

use std::fs::TryLockError;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Store;
use super::lease::{Contender, Lease};
use crate::event::FileEvent;
use crate::util::error::Result;
use crate::util::{digest, files};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// Released on drop, the lease first.
pub struct Lock {
    _lease: Option<Lease>,
    _file: fs_err::File,
}

impl Lock {
    /// `None` while another process holds it.
    pub fn try_at(path: &Path) -> Result<Option<Self>> {
        Self::attempt(path, &mut Contender::new(path))
    }

    fn attempt(path: &Path, contender: &mut Contender) -> Result<Option<Self>> {
        let file = open(path)?;
        if matches!(file.file().try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(None);
        }
        match contender.try_acquire() {
            Ok(lease) => Ok(lease.map(|lease| Self { _lease: Some(lease), _file: file })),
            // Making room must not need any.
            Err(cause) if matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                Ok(Some(Self { _lease: None, _file: file }))
            }
            Err(cause) => Err(cause.into()),
        }
    }
}

impl Store {
    /// Held by whoever creates, changes or removes the prefix at `root`, or another copy of its release.
    pub fn lock_prefix(&self, root: &Path) -> Result<Lock> {
        let name = files::name(root).split('+').next().unwrap_or_default();
        self.lock(name, name)
    }

    /// Waits for a lock. `purpose` names what the holder works on; a wait that is always brief has none.
    pub fn lock(&self, name: &str, purpose: &str) -> Result<Lock> {
        let path = self.lock_path(name)?;
        let (mut contender, mut pause) = (Contender::new(&path), FIRST_PAUSE);
        loop {
            if let Some(lock) = Lock::attempt(&path, &mut contender)? {
                return Ok(lock);
            }
            if pause == FIRST_PAUSE && !purpose.is_empty() {
                FileEvent::WaitingForLock { purpose }.report();
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        Lock::try_at(&self.lock_path(name)?)
    }

    /// Held from before a project's files are read until they are written. `None` where there is no store to hold it.
    pub fn lock_project(&self, folder: &Path) -> Result<Option<Lock>> {
        if !self.root.join("store.json").exists() || !self.is_writable() {
            return Ok(None);
        }
        let name = format!("project-{}", &digest::sha256(folder.as_os_str().as_encoded_bytes())[..8]);
        self.lock(&name, &folder.display().to_string()).map(Some)
    }

    fn lock_path(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.join("locks");
        files::create_public_dir(&folder)?;
        Ok(folder.join(name))
    }
}

fn open(path: &Path) -> Result<fs_err::File> {
    match files::append_shared(path) {
        // Another administrator's. Local disks lock it all the same.
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied && path.exists() => Ok(fs_err::File::open(path)?),
        opened => Ok(opened?),
    }
}
