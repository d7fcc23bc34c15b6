//! File system helpers that several layers share.

use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::util::error::{Error, Result, error};
use crate::util::ui;

const SETGID: u32 = 0o2000;

/// Reads a regular file of at most `limit` bytes, and never waits for a writer. `None` if there is no such file.
pub fn read_bounded(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        error!("cannot read {}: {cause}", described(path)).hint("make it a readable text file, or remove it")
    };
    let metadata = match std::fs::symlink_metadata(path) {
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(entry) if entry.is_symlink() => std::fs::metadata(path),
        entry => entry,
    };
    let metadata = metadata.map_err(|cause| unreadable(&cause))?;
    if !metadata.is_file() {
        return Err(unreadable(&"it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(error!("{} is larger than the limit of {}", described(path), ui::size(limit))
            .hint("shorten the file, or remove it"));
    }
    read_start(path, limit).map(Some).map_err(|cause| unreadable(&cause))
}

/// The first `limit` bytes of a regular file, without ever waiting for a writer.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Files below /proc call themselves regular and empty, and some never end. So the stated size is all that is read.
    let length = metadata.len().min(limit);
    let mut bytes = Vec::with_capacity(length as usize);
    let file =
        std::fs::File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path)?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A path for a message, with its target if it is a link.
pub fn described(path: &Path) -> String {
    match path.read_link() {
        Ok(target) => format!("{} (a link to {})", path.display(), target.display()),
        Err(_) => path.display().to_string(),
    }
}

/// Replaces a file so that a reader, or a full disk, sees the old content or the new and nothing between.
/// Without a `mode`, an existing file keeps its own and a new one follows the umask.
pub fn replace(path: &Path, content: impl AsRef<[u8]>, mode: Option<u32>) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut temporary = tempfile::Builder::new()
            .prefix(".cudaup-new-")
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        let existing = std::fs::metadata(path).ok().map(|metadata| metadata.permissions());
        if let Some(permissions) = mode.map(PermissionsExt::from_mode).or(existing) {
            temporary.as_file().set_permissions(permissions)?;
        }
        temporary.write_all(content.as_ref())?;
        temporary.as_file().sync_all()?;
        temporary.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::from(cause).within(format_args!("cannot write {}", path.display())))
}

/// Like [`replace`], but writes through a link, as into a checkout of dotfiles.
pub fn replace_target(path: &Path, content: impl AsRef<[u8]>, mode: Option<u32>) -> Result<()> {
    replace(&real(path), content, mode)
}

/// Creates folders that everyone can read whatever the umask, so that any store can be shared.
pub fn create_public_dir(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        create_public_dir(parent)?;
    }
    match fs_err::create_dir(path) {
        Err(_) if path.is_dir() => Ok(()),
        result => {
            result?;
            open_to_others(path)
        }
    }
}

/// The group of a folder that several administrators look after.
pub fn group_in_charge(folder: &Path) -> Option<u32> {
    let metadata = folder.metadata().ok()?;
    let is_groups = metadata.mode() & 0o022 == 0o020;
    // Many systems give each user a group of their own, and make all folders writable for it.
    let is_on_purpose = metadata.mode() & SETGID != 0 || metadata.gid() != rustix::process::getegid().as_raw();
    (is_groups && is_on_purpose).then_some(metadata.gid())
}

/// Lets everyone read a new file or folder, and the group in charge of its parent change it.
pub fn open_to_others(path: &Path) -> Result<()> {
    let metadata = fs_err::metadata(path)?;
    let (for_all, for_group) = if metadata.is_dir() { (0o755, 0o020 | SETGID) } else { (0o644, 0o020) };
    let group = path
        .parent()
        .and_then(group_in_charge)
        .filter(|group| std::os::unix::fs::chown(path, None, Some(*group)).is_ok());
    let mode = metadata.mode() | for_all | if group.is_some() { for_group } else { 0 };
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(mode))?)
}

/// Opens a file for appending, which the store's other administrators can open too.
pub fn append_shared(path: &Path) -> io::Result<fs_err::File> {
    let is_new = path.symlink_metadata().is_err();
    let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
    if is_new {
        // Fails if another administrator has just made it, and then it is open already.
        let _ = open_to_others(path);
    }
    Ok(file)
}

/// Removes a file, link or tree. One that is already gone is no error.
pub fn remove(path: &Path) -> Result<()> {
    let is_dir = std::fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
    match if is_dir { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) } {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause.into()),
        _ => Ok(()),
    }
}

/// The sorted entries of a folder; none if it cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

/// The ancestors of the absolute path `start`, itself included and nearest first, that have an entry called `name`.
pub fn ancestors_with<'a>(start: &'a Path, name: &str) -> impl Iterator<Item = &'a Path> {
    use rustix::fs::{AtFlags, Mode, OFlags, open, statat};
    // Looking from a folder at most this far up keeps the cost linear in the depth, at every prompt.
    const STRIDE: usize = 8;
    let mut anchor = None;
    start.ancestors().enumerate().filter_map(move |(height, folder)| {
        if height % STRIDE == 0 {
            let top = folder.ancestors().take(STRIDE).last()?;
            anchor =
                open(top, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok().map(|fd| (top.as_os_str().len(), fd));
        }
        let (length, top) = anchor.as_ref()?;
        let below = [b"./", &folder.as_os_str().as_encoded_bytes()[*length..], b"/", name.as_bytes()].concat();
        statat(top, below, AtFlags::SYMLINK_NOFOLLOW).is_ok().then_some(folder)
    })
}

/// The last part of a path; empty if it is not text.
pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn tree_size(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).flat_map(|entry| entry.metadata()).map(|file| file.len()).sum()
}

pub fn is_executable(path: &Path) -> bool {
    std::fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Whether this user owns `path`, and the link too if it is one.
pub fn is_users_own(path: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    [path.symlink_metadata(), path.metadata()].iter().all(|found| found.as_ref().is_ok_and(|found| found.uid() == user))
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| std::fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(a).is_some_and(|first| Some(first) == identity(b))
}

/// Bytes that this user may still write on the file system that holds, or will hold, `path`.
pub fn free_space(path: &Path) -> Option<u64> {
    let status = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    // Some network file systems report no sizes at all.
    (status.f_blocks > 0).then(|| status.f_bavail.saturating_mul(status.f_frsize))
}

/// The path with its links resolved; as it is, if it leads nowhere.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).map_or_else(|_| path.to_owned(), |path| path.components().collect())
}

/// Makes `link` point to `target`, in one step.
pub fn replace_link(link: &Path, target: &Path) -> Result<()> {
    if link.read_link().is_ok_and(|current| current == target) {
        return Ok(());
    }
    let folder = link.parent().unwrap_or(link);
    let new = tempfile::Builder::new()
        .prefix(".cudaup-new-")
        .make_in(folder, |path| std::os::unix::fs::symlink(target, path))?;
    new.persist(link).map_err(|cause| cause.error)?;
    Ok(())
}

/// Resolves each `..` by the names alone.
pub fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != std::path::Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

/// The outermost folder on the way to `path`, or `path` itself, that only its owner and group may enter or run.
pub fn closed_to_others(path: &Path) -> Option<&Path> {
    path.ancestors()
        .filter(|path| path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o001 == 0))
        .last()
}
