//! The relay: a process beside the command, which outlives it for as long as its children write.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;
use rustix::termios;

use super::channel::OutputChannel;
use super::forwarding::{Forwarder, TICK};
use super::signals::{self, Blocked};
use super::{keyboard, output};
use crate::util::vars::Vars;

/// The command's words follow it and "cudaup" does not, so that `pkill -f` hits the relay just when it hits the command.
pub const NAME: &str = "output-relay";
/// The numbers of the socket, and then of each channel's two ends.
const DESCRIPTORS: &str = "_CUDAUP_RELAY";

/// From the supervisor.
#[derive(Clone, Copy)]
pub enum Message {
    Started(Pid),
    Received(i32, Option<Pid>),
    Stopping,
    Resumed,
    Exited { has_failed: bool },
}

impl Message {
    pub fn send(self, socket: &mut UnixStream) -> io::Result<()> {
        let numbers = match self {
            Self::Started(pid) => [0, 0, pid.as_raw_pid()],
            Self::Received(signal, sender) => [1, signal, Pid::as_raw(sender)],
            Self::Stopping => [2, 0, 0],
            Self::Resumed => [3, 0, 0],
            Self::Exited { has_failed } => [4, has_failed.into(), 0],
        };
        socket.write_all(numbers.map(i32::to_ne_bytes).as_flattened())
    }

    /// `None` once the supervisor has gone.
    fn receive(socket: &mut UnixStream) -> Option<Self> {
        let mut bytes = [[0; 4]; 3];
        socket.read_exact(bytes.as_flattened_mut()).ok()?;
        Some(match bytes.map(i32::from_ne_bytes) {
            [0, _, pid] => Self::Started(Pid::from_raw(pid)?),
            [1, signal, sender] => Self::Received(signal, Pid::from_raw(sender)),
            [2, ..] => Self::Stopping,
            [3, ..] => Self::Resumed,
            [_, has_failed, _] => Self::Exited { has_failed: has_failed != 0 },
        })
    }
}

/// Returns once the relay is ready. The caller has blocked all signals, and the relay inherits that.
pub(super) fn start(command: &Command, channels: Vec<OutputChannel>) -> io::Result<(Child, UnixStream)> {
    let (mut ours, its) = UnixStream::pair()?;
    let ends = channels.iter().flat_map(|channel| [channel.incoming.as_raw_fd(), channel.outgoing.as_raw_fd()]);
    let passed: Vec<RawFd> = [its.as_raw_fd()].into_iter().chain(ends).collect();
    let others: Vec<RawFd> = output::inherited_descriptors().collect();

    let mut relay = Command::new("/proc/self/exe");
    relay.arg0(NAME).arg(command.get_program()).args(command.get_args()).current_dir("/");
    relay.env_clear().env(DESCRIPTORS, passed.iter().map(|number| format!("{number} ")).collect::<String>());
    relay.stdout(Stdio::null()).stderr(Stdio::null());
    if !io::stdin().is_terminal() {
        relay.stdin(Stdio::null());
    }
    // SAFETY: the closure only changes the flags of descriptors, and allocates nothing.
    unsafe {
        relay.pre_exec(move || {
            passed.iter().for_each(|&number| _ = libc::fcntl(number, libc::F_SETFD, 0));
            others.iter().for_each(|&number| _ = libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC));
            Ok(())
        })
    };
    let child = relay.spawn()?;
    drop(its);
    ours.read_exact(&mut [0])?;
    Ok((child, ours))
}

/// The relay's own main function.
pub fn serve(vars: &Vars) -> io::Result<()> {
    let _ = rustix::thread::set_name(c"output-relay");
    let numbers = vars.text(DESCRIPTORS).unwrap_or_default();
    // SAFETY: the supervisor has opened each for this process, and names it once.
    let mut passed = numbers.split(' ').flat_map(str::parse).map(|number| unsafe { OwnedFd::from_raw_fd(number) });
    let mut socket = UnixStream::from(passed.next().ok_or(io::ErrorKind::InvalidInput)?);
    let channels: Vec<OutputChannel> =
        std::iter::from_fn(|| Some(OutputChannel { incoming: passed.next()?.into(), outgoing: passed.next()?.into() }))
            .collect();
    let terminals = channels.iter().filter(|channel| channel.outgoing.is_terminal());
    let terminals: Vec<(File, File)> = terminals
        .map(|channel| Ok((channel.incoming.try_clone()?, channel.outgoing.try_clone()?)))
        .collect::<io::Result<_>>()?;
    let (signals, (exited, announce_exit)) = (Blocked::all()?, pipe_with(PipeFlags::CLOEXEC)?);

    std::thread::scope(|scope| {
        let exited = &exited;
        let start = |channel: OutputChannel| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move || channel.carry(exited, sender));
            receiver
        };
        let drained: Vec<mpsc::Receiver<Vec<u8>>> = channels.into_iter().map(start).collect();
        let has_failed = std::thread::scope(|scope| {
            if !terminals.is_empty() && io::stdin().is_terminal() {
                scope.spawn(|| keyboard::serve(&Vec::from_iter(terminals.iter().map(|it| it.0.as_fd())), exited));
            }
            let has_failed = forward_signals(&mut socket, &signals, &terminals);
            drop(announce_exit);
            has_failed
        });
        drop(terminals);
        for output in drained.iter().filter_map(|receiver| receiver.recv().ok()) {
            if has_failed == Some(true) {
                let _ = socket.write_all(&output).and_then(|()| socket.write_all(b"\n"));
            }
        }
        drop(socket);
    });
    Ok(())
}

/// Returns at the command's exit, with whether it failed; `None` if the supervisor has gone.
fn forward_signals(socket: &mut UnixStream, signals: &Blocked, terminals: &[(File, File)]) -> Option<bool> {
    let supervisor = rustix::process::getppid()?;
    socket.write_all(&[0]).ok()?;
    let Message::Started(command) = Message::receive(socket)? else { return None };
    // What came before the command existed has not reached it.
    signals.discard_pending();
    socket.write_all(&[0]).ok()?;
    let (mut forwarder, mut last_look) = (Forwarder::new(supervisor, command), Instant::now());
    let mut timeout = TICK;
    loop {
        let mut waited_for = [PollFd::new(signals, PollFlags::IN), PollFd::new(&*socket, PollFlags::IN)];
        let _ = poll(&mut waited_for, Timespec::try_from(timeout).ok().as_ref());
        let [has_signal, has_message] = waited_for.map(|file| !file.revents().is_empty());
        if has_signal {
            let received = signals.next().ok()?;
            if received.signal == libc::SIGWINCH && copy_sizes(terminals) {
                // The command may have read the old size at the terminal's own signal.
                signals::send(command, libc::SIGWINCH);
            }
            forwarder.reached_relay(received.signal, received.sender);
        } else if has_message {
            match Message::receive(socket)? {
                Message::Received(signal, sender) => forwarder.reached_supervisor(signal, sender),
                Message::Stopping => forwarder.follows_stop = true,
                Message::Resumed => forwarder.follows_stop = false,
                Message::Exited { has_failed } => return Some(has_failed),
                Message::Started(_) => {}
            }
        } else if last_look.elapsed() >= TICK {
            forwarder.align_stops();
            last_look = Instant::now();
        }
        timeout = forwarder.forward();
    }
}

/// Gives each pseudo-terminal the size of its real one. Returns whether any changed.
fn copy_sizes(terminals: &[(File, File)]) -> bool {
    let mut has_changed = false;
    for (pseudo, real) in terminals {
        if let (Ok(old), Ok(new)) = (termios::tcgetwinsize(pseudo), termios::tcgetwinsize(real)) {
            has_changed |= (old.ws_row, old.ws_col) != (new.ws_row, new.ws_col);
            let _ = termios::tcsetwinsize(pseudo, new);
        }
    }
    has_changed
}
