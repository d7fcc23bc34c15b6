//! A lock that is a file's existence. It works where `flock` is missing, or reaches only one node.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::Pid;

use crate::util::{digest, files, process};

pub const EXTENSION: &str = "lease";
/// The holder touches the file this often.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// A waiter that has seen no heartbeat for this long takes over. It goes by its own clock.
const SILENCE: Duration = Duration::from_secs(20);
/// Whoever does not wait has only the file's time, so this allows for clocks that differ.
const SURELY_DEAD: Duration = Duration::from_secs(600);

/// Processes can see each other if they have the same one.
static PID_NAMESPACE: LazyLock<String> = LazyLock::new(|| {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    digest::sha256(format!("{host} {boot} {}", namespace.display()))
});

/// Released on drop.
pub struct Lease {
    path: PathBuf,
    holder: String,
    _stop_heartbeat: mpsc::Sender<()>,
}

/// One process's attempts to get a lease.
pub struct Contender {
    path: PathBuf,
    last_change: Option<(Observation, Instant)>,
    /// For the lease that guards a takeover, whose holder can fall silent too.
    takeover: Option<Box<Contender>>,
}

#[derive(Clone, PartialEq)]
struct Observation {
    holder: String,
    touched: SystemTime,
}

impl Contender {
    pub fn new(lock: &Path) -> Self {
        Self { path: lock.with_added_extension(EXTENSION), last_change: None, takeover: None }
    }

    /// `None` while another process holds it.
    pub fn try_acquire(&mut self) -> io::Result<Option<Lease>> {
        let Some(seen) = observe(&self.path) else { return Lease::create(&self.path) };
        if !self.is_abandoned(&seen) {
            return Ok(None);
        }
        // Of several who find it abandoned, a later one must not remove the lease that the first has made since.
        let takeover = self.takeover.get_or_insert_with(|| Box::new(Self::new(&self.path)));
        let Some(_takeover) = takeover.try_acquire()? else { return Ok(None) };
        if observe(&self.path) == Some(seen) {
            fs_err::remove_file(&self.path)?;
        }
        Lease::create(&self.path)
    }

    fn is_abandoned(&mut self, seen: &Observation) -> bool {
        if let Some(pid) = seen.holder.strip_prefix(&*PID_NAMESPACE).and_then(|rest| rest.split_whitespace().next())
            && let Some(pid) = pid.parse().ok().and_then(Pid::from_raw)
        {
            // Another user's process may be hidden, and is then judged as one on another host.
            match identity(pid) {
                Some(running) => return running != seen.holder,
                None if rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::PERM) => return true,
                None => {}
            }
        }
        if self.last_change.as_ref().is_none_or(|(last, _)| last != seen) {
            self.last_change = Some((seen.clone(), Instant::now()));
        }
        let is_silent = self.last_change.as_ref().is_some_and(|(_, since)| since.elapsed() > SILENCE);
        is_silent || seen.touched.elapsed().is_ok_and(|age| age > SURELY_DEAD)
    }
}

impl Lease {
    /// The file gets its name last, so that a kill cannot leave a lease that names no holder.
    fn create(path: &Path) -> io::Result<Option<Self>> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        // On a full disk it stays empty, and only its heartbeat speaks for it.
        let holder = identity(rustix::process::getpid()).filter(|holder| file.write_all(holder.as_bytes()).is_ok());
        let _ = files::open_to_others(file.path());
        match file.persist_noclobber(path).map_err(|failure| failure.error) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            result => result?,
        };
        let (stop, is_stopped) = mpsc::channel();
        let beating = path.to_owned();
        std::thread::spawn(move || {
            while is_stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ =
                    File::options().write(true).open(&beating).and_then(|file| file.set_modified(SystemTime::now()));
            }
        });
        Ok(Some(Self { path: path.to_owned(), holder: holder.unwrap_or_default(), _stop_heartbeat: stop }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Another process has taken over if this one was suspended for long.
        if observe(&self.path).is_some_and(|seen| seen.holder == self.holder) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

/// Opening the file makes a network file system ask its server.
fn observe(path: &Path) -> Option<Observation> {
    let (file, mut holder) = (File::open(path).ok()?, String::new());
    let touched = file.metadata().ok()?.modified().ok()?;
    let _ = file.take(200).read_to_string(&mut holder);
    Some(Observation { holder, touched })
}

/// With its start time, since a pid is used again. `None` for a process that has ended.
fn identity(pid: Pid) -> Option<String> {
    const START_TIME: usize = 19;
    let fields = process::status_fields(pid);
    let started = fields.get(START_TIME)?;
    (fields[0] != "Z").then(|| format!("{} {} {started}", *PID_NAMESPACE, pid.as_raw_pid()))
}
