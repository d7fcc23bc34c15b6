//! Keeps what the hook and the shims need of a long lock, so that its length costs them nothing.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::lock::{LockFile, LockedToolkit};
use crate::model::platform::Platform;
use crate::model::version::Request;
use crate::util::error::Result;
use crate::util::vars::Vars;
use crate::util::{digest, files, runtime_dir, text};

/// `requests` are all that may be looked up in it.
pub fn read(path: &Path, vars: &Vars, requests: impl FnOnce() -> Vec<Request>) -> Result<Option<LockFile>> {
    let Some(stem) = place_for(path, vars) else { return LockFile::read(path) };
    let requests = requests();
    let place = stem.with_added_extension(&digest::sha256(text::join(&requests))[..16]);
    if let Some(lock) = std::fs::read(&place).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        return Ok(Some(lock));
    }
    let Some(mut lock) = LockFile::read(path)? else { return Ok(None) };
    lock.toolkits.retain(|entry| entry.platform == Platform::host().for_cuda(entry.version.major()));
    // A name may turn out to be a version in another tool's spelling.
    let may_find = |request: &Request, entry: &LockedToolkit| {
        request.version().is_none() || *request == entry.request || request.admits(&entry.version)
    };
    lock.toolkits.retain(|entry| requests.iter().any(|request| may_find(request, entry)));
    for entry in &mut lock.toolkits {
        (entry.compiler, entry.forward_compat) = (None, Vec::new());
    }
    // Only for the file that was read. Failing costs the next call a parse.
    if place_for(path, vars).as_ref() == Some(&stem) {
        let _ = serde_json::to_vec(&lock).map(|json| files::replace(&place, json, Some(0o600)));
    }
    Ok(Some(lock))
}

/// Named for the file and the time of its last change, which nobody can set.
fn place_for(path: &Path, vars: &Vars) -> Option<PathBuf> {
    let file = path.metadata().ok().filter(|file| file.is_file() && file.len() > SHORT_FILE)?;
    let changed =
        SystemTime::UNIX_EPOCH + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    let name = format!(
        "lock-{}-{}-{}-{}.{}",
        env!("CARGO_PKG_VERSION"),
        file.dev(),
        file.ino(),
        file.ctime(),
        file.ctime_nsec()
    );
    if runtime_dir::is_too_fresh(changed, SystemTime::now()) {
        return None;
    }
    Some(runtime_dir::folder(vars)?.join(name))
}

/// A file of up to this many bytes is parsed as quickly as a digest of it is found.
pub const SHORT_FILE: u64 = 4_000;
