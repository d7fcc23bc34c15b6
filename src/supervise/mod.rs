//! Runs a command so that it behaves as under `exec`, and keeps the end of its output to explain a failure.
//!
//! The command stays in this process's group. This process waits for it, and reports each signal that it gets to the
//! relay. The relay is a second child, which carries the output and tells a signal for the group from one for us alone.

mod channel;
mod forwarding;
pub mod keyboard;
mod output;
pub mod relay;
mod signals;

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions};

use output::Outputs;
use relay::Message;
use signals::Blocked;

pub struct SupervisedRun {
    pub status: ExitStatus,
    /// The end of its output, as far as that could be seen. Empty after a success.
    pub output: Vec<u8>,
}

pub fn run(mut command: Command) -> io::Result<SupervisedRun> {
    let mut outputs = Outputs::connect(&mut command)?;
    let signals = Blocked::all()?;
    let (mut relay, mut socket) = relay::start(&command, outputs.take_channels())?;
    let (mask, mut to_relay) = (signals.former_mask(), socket.try_clone()?);
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            // The relay forgets the signals that it has had so far. The command must not start before that.
            let _ = Message::Started(rustix::process::getpid())
                .send(&mut to_relay)
                .and_then(|()| to_relay.read_exact(&mut [0]));
            signals::set_mask(&mask);
            Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
        })
    };
    let mut child = command.spawn()?;
    drop(command);
    output::release_own_streams();

    let (pid, relay_pid) = (Pid::from_child(&child), Pid::from_child(&relay));

    let has_failed = wait(pid, relay_pid, &signals, &mut socket)?;
    drop(signals);

    // The answer comes once all that the command wrote has been passed on. Until then its pid must stay taken.
    let mut output = Vec::new();
    let _ = Message::Exited { has_failed }.send(&mut socket).and_then(|()| socket.read_to_end(&mut output));
    let status = child.wait()?;
    let _ = relay.try_wait();
    if has_failed {
        output.write_all(&outputs.read_back())?;
    }
    Ok(SupervisedRun { status, output })
}

/// Returns whether the command failed, and leaves it unreaped.
fn wait(child: Pid, relay: Pid, signals: &Blocked, socket: &mut UnixStream) -> io::Result<bool> {
    let peek = |options| rustix::process::waitid(WaitId::Pid(child), options | WaitIdOptions::NOHANG);
    loop {
        let received = signals.next()?;
        let is_own_doing = [relay, rustix::process::getpid()].map(Some).contains(&received.sender);
        if received.is_about_child {
            if let Some(status) = peek(WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)? {
                return Ok(status.exit_status() != Some(0));
            }
            if let Some(signal) = peek(WaitIdOptions::STOPPED).ok().flatten().and_then(|it| it.stopping_signal())
                && !signals::is_pending(libc::SIGCONT)
            {
                let _ = Message::Stopping.send(socket);
                signals::raise_with_default_action(signal);
                let _ = Message::Resumed.send(socket);
            }
        } else if !is_own_doing {
            // It may have been stopped with the whole group, and on a busy machine may not show that yet.
            if received.signal == libc::SIGCONT {
                signals::send(relay, libc::SIGCONT);
            }
            if Message::Received(received.signal, received.sender).send(socket).is_err() {
                signals::send(child, received.signal);
            }
        }
    }
}

/// Ends this process by the signal that ended the command, if one did.
pub fn die_alike(status: ExitStatus) {
    if let Some(signal) = status.signal() {
        // The command has left its own core, if any.
        let _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        signals::raise_with_default_action(signal);
    }
}
