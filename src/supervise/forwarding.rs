//! Decides which of the supervisor's signals the command has yet to get.
//!
//! A signal does not tell whether it went to a whole group, or to every process of a job. The relay is in both, so a
//! signal that reaches it too has reached the command as well.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::signals::send;

/// A scheduler signals the processes of a job one after another.
const GRACE: Duration = Duration::from_millis(50);
/// Nothing announces SIGSTOP, so the processes' states are looked at this often.
pub const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
struct Arrival {
    signal: c_int,
    sender: Option<Pid>,
    time: Instant,
}

pub struct Forwarder {
    supervisor: Pid,
    command: Pid,
    at_supervisor: VecDeque<Arrival>,
    at_relay: Vec<Arrival>,
    /// The supervisor has stopped itself, because the command has stopped.
    pub follows_stop: bool,
    was_stopped_alone: bool,
}

impl Forwarder {
    pub fn new(supervisor: Pid, command: Pid) -> Self {
        let (at_supervisor, at_relay) = Default::default();
        Self { supervisor, command, at_supervisor, at_relay, follows_stop: false, was_stopped_alone: false }
    }

    pub fn reached_supervisor(&mut self, signal: c_int, sender: Option<Pid>) {
        self.at_supervisor.push_back(Arrival { signal, sender, time: Instant::now() });
    }

    pub fn reached_relay(&mut self, signal: c_int, sender: Option<Pid>) {
        self.at_relay.push(Arrival { signal, sender, time: Instant::now() });
    }

    /// Forwards what is due, and returns how long until the next may be.
    pub fn forward(&mut self) -> Duration {
        while let Some(arrival) = self.at_supervisor.pop_front_if(|arrival| arrival.time.elapsed() >= GRACE) {
            let is_same = |other: &Arrival| (other.signal, other.sender) == (arrival.signal, arrival.sender);
            let was_for_all = self.at_relay.iter().position(is_same).map(|index| self.at_relay.remove(index)).is_some();
            if !was_for_all && arrival.sender == Some(self.command) {
                // The command means its parent, which under `exec` is the supervisor's.
                parent_of(self.supervisor).into_iter().for_each(|parent| send(parent, arrival.signal));
            } else if !was_for_all || (arrival.signal == libc::SIGCONT && is_stopped(self.command)) {
                send(self.command, arrival.signal);
            }
        }
        self.at_relay.retain(|arrival| arrival.time.elapsed() < 20 * GRACE);
        self.at_supervisor.front().map_or(TICK, |next| GRACE.saturating_sub(next.time.elapsed()))
    }

    /// Keeps the two processes both stopped or both running. It takes two looks, since others signal them in turn.
    pub fn align_stops(&mut self) {
        let is_stopped_alone = is_stopped(self.supervisor) && !is_stopped(self.command);
        if is_stopped_alone && self.was_stopped_alone {
            if self.follows_stop {
                send(self.supervisor, libc::SIGCONT);
            } else {
                send(self.command, libc::SIGSTOP);
            }
        }
        self.was_stopped_alone = is_stopped_alone;
    }
}

fn is_stopped(process: Pid) -> bool {
    crate::util::process::status_fields(process).first().is_some_and(|state| state == "T")
}

fn parent_of(process: Pid) -> Option<Pid> {
    Pid::from_raw(crate::util::process::status_fields(process).get(1)?.parse().ok()?)
}
