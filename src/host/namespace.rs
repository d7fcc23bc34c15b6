//! A mount namespace in which `/usr/local` has other entries. Nothing outside it changes.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::mount::{self, MountFlags, MountPropagationFlags};

use crate::util::{files, process};

pub const PARENT: &str = "/usr/local";
/// The hidden command that calls [`enter`] and then starts the user's. A process with threads cannot enter one.
pub const COMMAND: &str = "in-namespace";

/// The words that go before a command, so that each of `names` is a link to `target` for it.
pub fn wrapper(target: &Path, names: &BTreeSet<String>) -> io::Result<Vec<OsString>> {
    Ok(vec![
        std::env::current_exe()?.into(),
        COMMAND.into(),
        target.into(),
        Vec::from_iter(names.iter().cloned()).join(":").into(),
    ])
}

/// Without a command, the wrapper only enters the namespace.
pub fn works(wrapper: &[OsString]) -> bool {
    process::run(Command::new(&wrapper[0]).args(&wrapper[1..]), Duration::from_secs(10))
        .is_ok_and(|trial| trial.succeeded())
}

pub fn enter(target: &Path, names: &[&str]) -> io::Result<()> {
    unshare(libc::CLONE_NEWNS).or_else(|_| unshare_as_user())?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    let former = std::fs::File::open(PARENT)?;
    let entries = files::children(&PathBuf::from(format!("/proc/self/fd/{}", former.as_raw_fd())));
    mount::mount("cudaup", PARENT, "tmpfs", MountFlags::empty(), c"mode=755")?;
    for entry in entries.iter().filter(|entry| !names.contains(&files::name(entry))) {
        let place = Path::new(PARENT).join(entry.file_name().unwrap_or_default());
        if let Ok(link) = entry.read_link() {
            std::os::unix::fs::symlink(link, place)?;
            continue;
        }
        if entry.is_dir() { std::fs::create_dir(&place) } else { std::fs::write(&place, "") }?;
        mount::mount_bind_recursive(entry, &place)?;
    }
    names.iter().try_for_each(|name| std::os::unix::fs::symlink(target, Path::new(PARENT).join(name)))?;
    // A new entry would vanish with the namespace, so it is refused.
    Ok(mount::mount_remount(PARENT, MountFlags::RDONLY, "")?)
}

/// The user keeps their own ids, and so loses the new capabilities with the next program.
fn unshare_as_user() -> io::Result<()> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

fn unshare(flags: libc::c_int) -> io::Result<()> {
    // SAFETY: these flags leave the process's memory and descriptors as they are.
    if unsafe { libc::unshare(flags) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
