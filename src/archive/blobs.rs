//! Numbered files in a scratch folder, hashed as they are written and synced in the background.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use fs_err::File;

use super::errors::malformed;
use super::pipe;
use crate::util::digest::Digest;
use crate::util::error::{Result, error};

/// File systems merge the commits of syncs that wait together.
const SYNC_THREADS: usize = 16;
/// The files that one thread syncs together. They stay open, so all batches have to fit the usual limit of 1024.
const SYNC_BATCH: usize = 24;

#[derive(Debug, Clone)]
pub struct Blob {
    pub path: PathBuf,
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
}

impl Blob {
    pub fn make_executable(&mut self) -> Result<()> {
        self.executable = true;
        Ok(fs_err::set_permissions(&self.path, PermissionsExt::from_mode(0o755))?)
    }
}

pub struct Blobs {
    folder: PathBuf,
    next: AtomicU64,
    to_sync: SyncSender<File>,
    syncers: Vec<JoinHandle<io::Result<()>>>,
}

impl Blobs {
    pub fn new(folder: &Path) -> Result<Self> {
        let (to_sync, queue) = sync_channel::<File>(64);
        let queue = Arc::new(Mutex::new(queue));
        let start = |_| {
            let queue = Arc::clone(&queue);
            std::thread::Builder::new()
                .spawn(move || sync_in_batches(std::iter::from_fn(|| queue.lock().ok()?.recv().ok())))
        };
        let syncers = (0..SYNC_THREADS).map(start).collect::<io::Result<_>>()?;
        Ok(Self { folder: folder.to_owned(), next: AtomicU64::new(0), to_sync, syncers })
    }

    pub fn unused_path(&self) -> PathBuf {
        self.folder.join(self.next.fetch_add(1, Ordering::Relaxed).to_string())
    }

    pub fn write(&self, content: &mut dyn Read, size: u64, executable: bool) -> Result<Blob> {
        let path = self.unused_path();
        let mut file = File::create_new(&path)?;
        file.set_permissions(PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }))?;
        let mut buffer = vec![0; size.min(pipe::BLOCK as u64 / 2) as usize];
        let (mut hasher, mut written) = (blake3::Hasher::new(), 0);
        while written < size {
            let length = content.read(&mut buffer)?;
            if length == 0 {
                return Err(malformed("it is truncated: it ends inside a file"));
            }
            hasher.update(&buffer[..length]);
            file.write_all(&buffer[..length])?;
            written += length as u64;
        }
        self.to_sync.send(file).map_err(|_| error!("cannot sync {}", path.display()))?;
        Ok(Blob { path, digest: hasher.finalize().into(), size, executable })
    }

    /// A second name for a blob's content, which can be moved on its own.
    pub fn duplicate(&self, blob: &Blob) -> Result<Blob> {
        let path = self.unused_path();
        match std::fs::hard_link(&blob.path, &path) {
            Ok(()) => Ok(Blob { path, ..blob.clone() }),
            Err(_) => self.write(&mut File::open(&blob.path)?, blob.size, blob.executable),
        }
    }

    /// Waits until all is on disk. On network file systems, this is where a full quota shows.
    pub fn sync(self) -> Result<()> {
        drop(self.to_sync);
        for syncer in self.syncers {
            syncer.join().map_err(|_| error!("cannot sync {}", self.folder.display()))??;
        }
        Ok(())
    }
}

/// Starts each file's writeback at once and waits for it later, by when a sync has little left to do.
fn sync_in_batches(mut files: impl Iterator<Item = File>) -> io::Result<()> {
    let mut result = Ok(());
    loop {
        let batch: Vec<File> = files.by_ref().take(SYNC_BATCH).inspect(start_writeback).collect();
        if batch.is_empty() {
            return result;
        }
        // Keep draining after a failure: a closed queue would fail the writers with an error that hides this one.
        for file in batch {
            result = result.and(file.sync_data());
        }
    }
}

/// Its result is ignored, because the later sync reports any failure.
fn start_writeback(file: &File) {
    // SAFETY: it takes an open descriptor and no memory.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}
