//! Runs a command, and collects its output and the loader's record of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::FallocateFlags;

use super::log::{self, Log};
use crate::host::ld_debug::{self, LoaderLog};
use crate::util::error::Result;
use crate::util::vars::Vars;
use crate::util::{files, process};

const INTERVAL: Duration = Duration::from_millis(50);
/// More than a pipe holds.
const MAX_OUTPUT_AFTER_EXIT: usize = 1 << 20;

static SIGNAL: AtomicI32 = AtomicI32::new(0);

pub struct Watched {
    pub status: ExitStatus,
    pub log: Log,
    pub loader_log: LoaderLog,
}

/// The command's output goes to stderr, since stdout has the report.
pub fn run(program: &OsString, arguments: &[OsString], vars: &Vars) -> Result<Watched> {
    let (folder, (output, writer)) = (tempfile::Builder::new().prefix("cudaup-loader-").tempdir()?, io::pipe()?);
    let mut command = process::with_vars(program, arguments, vars);
    command.env("LD_DEBUG", ld_debug::TOPICS).env("LD_DEBUG_OUTPUT", files::absolute(folder.path()).join("log"));
    let _caught = CaughtSignals::new();
    let child = command
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()
        .map_err(|cause| process::cannot_run(program, &cause))?;
    drop(command);
    let records = Records { folder: folder.path().to_owned(), offsets: BTreeMap::new(), log: LoaderLog::default() };
    let mut watch = Watch {
        child,
        output: Some(output),
        records,
        last_look: Instant::now(),
        was_signalled: false,
        left_to_read: None,
    };
    let (log, status) = (log::scan(&mut watch)?, watch.child.wait()?);
    let log =
        Log { command: [std::slice::from_ref(program), arguments].concat(), has_failed: !status.success(), ..log };
    watch.records.collect();
    watch.records.log.settle_all();
    Ok(Watched { status, log, loader_log: watch.records.log })
}

/// A command that hangs is ended with Ctrl-C, and is then still explained.
struct CaughtSignals([(libc::c_int, libc::sighandler_t); 3]);

impl CaughtSignals {
    fn new() -> Self {
        extern "C" fn remember(signal: libc::c_int) {
            SIGNAL.store(signal, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores a number.
        Self([libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| unsafe {
            let former = libc::signal(signal, remember as *const () as libc::sighandler_t);
            if former == libc::SIG_IGN {
                libc::signal(signal, former);
            }
            (signal, former)
        }))
    }
}

impl Drop for CaughtSignals {
    fn drop(&mut self) {
        for (signal, former) in self.0 {
            // SAFETY: that is what it was before.
            unsafe { libc::signal(signal, former) };
        }
    }
}

/// Reads as the command's output, which ends with the command even if a child of it lives on.
struct Watch {
    child: Child,
    /// `None` once it is closed.
    output: Option<PipeReader>,
    records: Records,
    last_look: Instant,
    /// A second signal kills the command.
    was_signalled: bool,
    /// Set once the command has ended.
    left_to_read: Option<usize>,
}

impl Read for Watch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.look_at_command()?;
            let wait = if self.left_to_read.is_some() { Duration::ZERO } else { INTERVAL };
            let mut open = Vec::from_iter(self.output.iter().map(|output| PollFd::new(output, PollFlags::IN)));
            let is_ready =
                rustix::event::poll(&mut open, Timespec::try_from(wait).ok().as_ref()).is_ok_and(|ready| ready > 0);
            match &mut self.output {
                Some(output) if is_ready && self.left_to_read != Some(0) => match output.read(buffer)? {
                    0 => self.output = None,
                    length => {
                        let _ = io::stderr().write_all(&buffer[..length]);
                        self.left_to_read = self.left_to_read.map(|left| left.saturating_sub(length));
                        return Ok(length);
                    }
                },
                _ if self.left_to_read.is_some() => return Ok(0),
                _ => {}
            }
        }
    }
}

impl Watch {
    fn look_at_command(&mut self) -> io::Result<()> {
        if self.left_to_read.is_some() {
            return Ok(());
        }
        if let Some(signal) = rustix::process::Signal::from_named_raw(SIGNAL.swap(0, Ordering::Relaxed)) {
            let signal =
                if std::mem::replace(&mut self.was_signalled, true) { rustix::process::Signal::KILL } else { signal };
            let _ = rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal);
        }
        if self.last_look.elapsed() >= INTERVAL {
            self.records.collect();
            self.last_look = Instant::now();
        }
        self.left_to_read = self.child.try_wait()?.map(|_| MAX_OUTPUT_AFTER_EXIT);
        Ok(())
    }
}

/// The loader appends to one file for each process. What has been read gives its disk space back at once.
struct Records {
    folder: PathBuf,
    offsets: BTreeMap<PathBuf, u64>,
    log: LoaderLog,
}

impl Records {
    fn collect(&mut self) {
        for path in files::children(&self.folder) {
            let has_ended = !Path::new("/proc").join(path.extension().unwrap_or_default()).exists();
            let offset = self.offsets.remove(&path).unwrap_or(0);
            let offset = self.read_from(&path, offset).unwrap_or(offset);
            if has_ended {
                let _ = std::fs::remove_file(path);
            } else {
                self.offsets.insert(path, offset);
            }
        }
    }

    /// Returns the offset after the last whole line.
    fn read_from(&mut self, path: &Path, mut offset: u64) -> io::Result<u64> {
        let mut file = File::options().read(true).write(true).open(path)?;
        let length = file.metadata()?.len().saturating_sub(offset);
        file.seek(io::SeekFrom::Start(offset))?;
        let (mut lines, mut line) = (BufReader::new((&file).take(length)), Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.log.read_line(String::from_utf8_lossy(&line).trim_end());
            offset += std::mem::take(&mut line).len() as u64;
        }
        let _ = rustix::fs::fallocate(&file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, offset);
        Ok(offset)
    }
}
