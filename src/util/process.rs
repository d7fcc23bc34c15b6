//! Runs a helper program that may hang.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::util::error::{Error, Kind, error};
use crate::util::vars::Vars;

const MAX_OUTPUT: u64 = 1 << 20;

static WAS_CHILD_SIGNAL_IGNORED: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Clone)]
pub struct Finished {
    /// `None` if it was killed or ran out of time.
    pub status: Option<i32>,
    pub timed_out: bool,
    /// stdout and stderr together.
    pub output: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }
}

pub fn run(command: &mut Command, limit: Duration) -> std::io::Result<Finished> {
    // The working directory may be a stranger's clone, which an empty entry of a search path would name.
    if command.get_current_dir().is_none() {
        command.current_dir("/");
    }
    // A file rather than a pipe, which a stuck grandchild could hold open.
    let mut log = std::fs::File::from(rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC)?);
    let mut child =
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).process_group(0).spawn()?;
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            // A process stuck in the driver cannot be reaped, so nothing waits for it.
            None if start.elapsed() > limit => {
                break kill_process_group(Pid::from_child(&child), Signal::KILL).ok().and(None);
            }
            None => std::thread::sleep(Duration::from_millis(2)),
            status => break status,
        }
    };
    let mut output = Vec::new();
    log.rewind()?;
    log.take(MAX_OUTPUT).read_to_end(&mut output)?;
    let output = String::from_utf8_lossy(&output).into_owned();
    Ok(Finished { status: status.and_then(|status| status.code()), timed_out: status.is_none(), output })
}

/// Gives an error the exit status of a command that is not there.
pub fn not_found(cause: Error) -> Error {
    cause.kind(Kind::Exit(127))
}

/// Replaces this process, so that signals and the exit status are the program's own. Returns only on failure.
pub fn become_program(program: &OsStr, arguments: &[OsString], vars: &Vars) -> Error {
    cannot_run(program, &with_vars(program, arguments, vars).exec())
}

pub fn with_vars(program: &OsStr, arguments: &[OsString], vars: &Vars) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&vars.0);
    if WAS_CHILD_SIGNAL_IGNORED.load(Ordering::Relaxed) {
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_IGN);
                Ok(())
            })
        };
    }
    command
}

/// While SIGCHLD is ignored, no child's exit status can be had. The user's own command inherits it as it was.
pub fn restore_child_signal() {
    // SAFETY: no handler is installed.
    let former = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    WAS_CHILD_SIGNAL_IGNORED.store(former == libc::SIG_IGN, Ordering::Relaxed);
}

/// The fields of `/proc/PID/stat` that follow the name: the state, the parent, and so on. None if it is not there.
pub fn status_fields(process: Pid) -> Vec<String> {
    let line = std::fs::read(format!("/proc/{}/stat", process.as_raw_pid())).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    line.rsplit_once(')').map_or("", |(_, rest)| rest).split_whitespace().map(str::to_owned).collect()
}

pub fn cannot_run(program: &OsStr, cause: &std::io::Error) -> Error {
    let error = error!("cannot run {}: {cause}", program.display());
    match cause.kind() {
        std::io::ErrorKind::NotFound => not_found(error.hint("check the name, and that it is on PATH")),
        _ => {
            error.hint("check that it is a program for this machine, and that you may execute it").kind(Kind::Exit(126))
        }
    }
}

/// The hook's `cudaup` function runs in a subshell when it is put in the background, and `kill $!` reaches only that.
pub fn end_with_subshell(vars: &mut Vars) {
    const SHELL_PID: &str = "_CUDAUP_SHELL_PID";
    let parent = rustix::process::getppid().map(|parent| parent.as_raw_nonzero().to_string());
    if vars.get(SHELL_PID).is_some() && vars.text(SHELL_PID) != parent {
        let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM));
    }
    vars.unset(SHELL_PID);
}
