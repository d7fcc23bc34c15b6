//! A folder of this user's on this machine, for small files that only save time.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files;
use super::vars::Vars;

const KEPT_FOR_SECONDS: i64 = 24 * 3600;

/// `None` if it cannot be made, or if anyone else could write to it.
pub fn folder(vars: &Vars) -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let in_runtime = vars.path("XDG_RUNTIME_DIR").filter(|folder| folder.is_absolute() && files::is_users_own(folder));
    let folder = in_runtime.unwrap_or(Path::new("/tmp")).join(format!("cudaup-{user}"));
    let made = || std::fs::DirBuilder::new().mode(0o700).create(&folder).and_then(|()| folder.symlink_metadata());
    let metadata = folder.symlink_metadata().or_else(|_| made()).ok()?;
    (metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0).then_some(folder)
}

/// Whoever still needs an old file makes it again.
pub fn sweep(folder: &Path) {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.metadata().is_ok_and(|metadata| now - metadata.ctime() > KEPT_FOR_SECONDS) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

/// An empty file that was last changed at `time`, for a shell to compare others with.
pub fn stamp(folder: &Path, time: SystemTime) -> Option<PathBuf> {
    let path = folder.join(format!("{:x}", time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos()));
    if !path.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|found| found == time) {
        std::fs::File::create(&path).and_then(|file| file.set_modified(time)).ok()?;
    }
    Some(path)
}

/// Whether a file that was changed at `time` could change again after `since`, and keep that time.
pub fn is_too_fresh(time: SystemTime, since: SystemTime) -> bool {
    let has_fraction = time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|age| age.subsec_nanos() != 0);
    let tick = Duration::from_millis(if has_fraction { 12 } else { 2_000 });
    time + tick > since && time < since + Duration::from_secs(5)
}
