//! Decides how each of the command's output streams can be seen without changing what it does.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};

use super::channel::{KEPT_BYTES, OutputChannel, has_reader};
use crate::util::files;

/// A pipe or a terminal gets a channel, and a regular file is read back. Anything else, such as a socket, is not seen.
#[derive(Default)]
pub struct Outputs {
    channels: Vec<OutputChannel>,
    /// Each opened for reading, at the place where the command's output starts.
    files: Vec<File>,
}

impl Outputs {
    /// One channel serves both streams where they are one file, which keeps their order.
    pub fn connect(command: &mut Command) -> io::Result<Self> {
        let mut outputs = Self::default();
        let (stdout, stderr) = (io::stdout(), io::stderr());
        let is_one_file = identity(stdout.as_fd())? == identity(stderr.as_fd())?;
        let for_stderr = outputs.watch(stderr.as_fd())?;
        let for_stdout = if is_one_file {
            for_stderr.as_ref().map(OwnedFd::try_clone).transpose()?
        } else {
            outputs.watch(stdout.as_fd())?
        };
        if let Some(end) = for_stderr {
            command.stderr(end);
        }
        if let Some(end) = for_stdout {
            command.stdout(end);
        }
        Ok(outputs)
    }

    /// Returns what the command gets in place of `stream`, if anything.
    fn watch(&mut self, stream: BorrowedFd) -> io::Result<Option<OwnedFd>> {
        let mut outgoing = File::from(stream.try_clone_to_owned()?);
        let metadata = outgoing.metadata()?;
        if metadata.is_file() {
            let appends = rustix::fs::fcntl_getfl(stream)?.contains(OFlags::APPEND);
            let start = if appends { metadata.len() } else { outgoing.stream_position()? };
            if let Ok(mut file) = File::open(format!("/proc/self/fd/{}", stream.as_raw_fd())) {
                file.seek(SeekFrom::Start(start))?;
                self.files.push(file);
            }
            return Ok(None);
        }
        let ends = if outgoing.is_terminal() {
            terminal_like(&outgoing).ok()
        } else if metadata.file_type().is_fifo() && has_reader(&outgoing) && !is_inherited_twice(stream) {
            pipe_with(PipeFlags::CLOEXEC).ok()
        } else {
            None
        };
        let Some((incoming, commands_end)) = ends else { return Ok(None) };
        self.channels.push(OutputChannel { incoming: incoming.into(), outgoing });
        Ok(Some(commands_end))
    }

    pub fn take_channels(&mut self) -> Vec<OutputChannel> {
        std::mem::take(&mut self.channels)
    }

    /// The end of what the command wrote to regular files.
    pub fn read_back(self) -> Vec<u8> {
        let mut output = Vec::new();
        for mut file in self.files {
            let (start, length) = (file.stream_position().unwrap_or(0), file.metadata().map_or(0, |it| it.len()));
            let _ = file.seek(SeekFrom::Start(start.max(length.saturating_sub(KEPT_BYTES as u64))));
            let _ = file.take(KEPT_BYTES as u64).read_to_end(&mut output);
            output.push(b'\n');
        }
        output
    }
}

/// Lets the other end of a pipe see when the command closes its own. stderr stays, for the explanation.
pub fn release_own_streams() {
    let Ok(null) = File::options().read(true).write(true).open("/dev/null") else { return };
    if !io::stdin().is_terminal() {
        let _ = rustix::stdio::dup2_stdin(&null);
    }
    if !io::stdout().is_terminal() {
        let _ = rustix::stdio::dup2_stdout(&null);
    }
}

fn identity(stream: BorrowedFd) -> io::Result<(u64, u64)> {
    let metadata = File::from(stream.try_clone_to_owned()?).metadata()?;
    Ok((metadata.dev(), metadata.ino()))
}

/// As after `3>&1`. What the command writes there would overtake what goes through a channel.
fn is_inherited_twice(stream: BorrowedFd) -> bool {
    let own = format!("/proc/self/fd/{}", stream.as_raw_fd());
    inherited_descriptors().any(|number| files::same_file(Path::new(&format!("/proc/self/fd/{number}")), own.as_ref()))
}

/// Those past stderr that a child would get.
pub fn inherited_descriptors() -> impl Iterator<Item = i32> {
    let numbers =
        files::children(Path::new("/proc/self/fd")).into_iter().filter_map(|it| files::name(&it).parse().ok());
    // SAFETY: the call only reads a descriptor's flags, and fails for a closed one.
    numbers.filter(|&number| number > 2 && unsafe { libc::fcntl(number, libc::F_GETFD) } == 0)
}

/// Both ends of a pseudo-terminal with the settings and the size of `real`.
fn terminal_like(real: &File) -> rustix::io::Result<(OwnedFd, OwnedFd)> {
    let mut settings = termios::tcgetattr(real)?;
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    let its = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags.into(), Mode::empty())?;
    // The real terminal turns line breaks into its own, and once is enough.
    settings.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&its, OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&ours, termios::tcgetwinsize(real)?)?;
    Ok((ours, its))
}
