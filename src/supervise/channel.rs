//! Carries one stream of the command's output to the pipe or terminal that it was meant for.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc::Sender;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::{PIPE_BUF, SpliceFlags, fcntl_getpipe_size, fcntl_setpipe_size, splice};

/// How much of the end of a stream is searched for errors.
pub const KEPT_BYTES: usize = 4 << 20;
const BLOCK: usize = 64 << 10;
/// Our pieces fill a pipe less tightly than the command's own writes, and a reader may wait for the exit first.
const PIPE_SIZE: usize = 4 * BLOCK;

pub struct OutputChannel {
    pub incoming: File,
    pub outgoing: File,
}

pub fn has_reader(pipe: &File) -> bool {
    let mut waited_for = [PollFd::new(pipe, PollFlags::empty())];
    poll(&mut waited_for, Some(&Timespec::default())) == Ok(0)
}

impl OutputChannel {
    /// Goes on until the last writer has gone, which may be days after the command. If the reader goes, so does the
    /// channel, and the writers get the error that they would have got.
    ///
    /// Once `exited` is readable and all that came before has been passed on, `drained` gets the end of the output.
    pub fn carry(mut self, exited: &OwnedFd, drained: Sender<Vec<u8>>) {
        let is_pipe = !self.outgoing.is_terminal();
        if fcntl_getpipe_size(&self.outgoing).is_ok_and(|size| size < PIPE_SIZE) {
            let _ = fcntl_setpipe_size(&self.outgoing, PIPE_SIZE);
        }
        let (mut kept, mut block) = (VecDeque::new(), vec![0; BLOCK]);
        let mut is_open = true;
        while is_open && self.wait(Some(exited), None) {
            is_open = self.pass_some(&mut block, &mut kept, is_pipe).is_ok_and(|length| length > 0);
        }
        // A terminal does not tell how much is on its way.
        let mut left = if is_pipe { self.pending() } else { 2 * BLOCK };
        while is_open && left > 0 && self.wait(None, Some(&Timespec::default())) {
            let passed = self.pass_some(&mut block, &mut kept, is_pipe).unwrap_or(0);
            (is_open, left) = (passed > 0, left.saturating_sub(passed));
        }
        let _ = drained.send(std::mem::take(&mut kept).into());
        drop(drained);
        while is_open && self.wait(None, None) {
            is_open = self.pass_some(&mut block, &mut kept, is_pipe).is_ok_and(|length| length > 0);
            kept.clear();
        }
    }

    /// Whether there is something to read. False once the reader has gone, `until` is readable, or the time is up.
    fn wait(&self, until: Option<&OwnedFd>, timeout: Option<&Timespec>) -> bool {
        let mut waited_for =
            vec![PollFd::new(&self.incoming, PollFlags::IN), PollFd::new(&self.outgoing, PollFlags::empty())];
        waited_for.extend(until.map(|until| PollFd::new(until, PollFlags::IN)));
        while poll(&mut waited_for, timeout) == Err(rustix::io::Errno::INTR) {}
        !waited_for[0].revents().is_empty() && waited_for[1..].iter().all(|other| other.revents().is_empty())
    }

    fn pending(&self) -> usize {
        rustix::io::ioctl_fionread(&self.incoming).unwrap_or(0) as usize
    }

    /// Returns how much it passed on; 0 at the end.
    fn pass_some(&mut self, block: &mut [u8], kept: &mut VecDeque<u8>, is_pipe: bool) -> io::Result<usize> {
        // So much so fast is data, which the kernel moves without a copy.
        if is_pipe && kept.len() >= KEPT_BYTES && self.pending() >= PIPE_BUF {
            let _ = fcntl_setpipe_size(&self.incoming, PIPE_SIZE);
            if let Ok(length) = splice(&self.incoming, None, &self.outgoing, None, PIPE_SIZE, SpliceFlags::MOVE) {
                return Ok(length);
            }
        }
        let length = self.incoming.read(block)?;
        let mut rest = &block[..length];
        while !rest.is_empty() {
            let written = self.write(if is_pipe { whole_lines(rest) } else { rest })?;
            rest = &rest[written..];
        }
        kept.extend(&block[..length]);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
        Ok(length)
    }

    /// Another program may have made the stream non-blocking, since all that share it share that flag.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.outgoing.write(bytes) {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                let _ = poll(&mut [PollFd::new(&self.outgoing, PollFlags::OUT)], None);
                Ok(0)
            }
            result => result,
        }
    }
}

/// As much as a pipe takes in one piece, so that another writer of that pipe cannot land in the middle of a line.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    match bytes.get(..PIPE_BUF) {
        Some(most) => memchr::memrchr(b'\n', most).map_or(most, |end| &most[..=end]),
        None => bytes,
    }
}
