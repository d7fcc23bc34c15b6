//! Lets a pager or an editor work on the pseudo-terminal that it was given for its output.
//!
//! Such a program turns off line editing there, and some then read their keys there too.

use std::io::{self, IsTerminal};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// A program that reads the real terminal has taken its key by then.
const GRACE: Duration = Duration::from_millis(15);

pub fn is_in_foreground() -> bool {
    io::stdin().is_terminal()
        && termios::tcgetpgrp(io::stdin()).map_or(true, |group| group == rustix::process::getpgrp())
}

/// Returns when `exited` becomes readable, with the real terminal as it was.
pub fn serve(pseudo: &[BorrowedFd], exited: &OwnedFd) {
    let (stdin, mut original) = (io::stdin(), None::<Termios>);
    let is_raw = |settings: &Termios| !settings.local_modes.contains(LocalModes::ICANON);
    loop {
        let raw = pseudo.iter().find_map(|end| Some((end, termios::tcgetattr(end).ok().filter(is_raw)?)));
        let raw = if is_in_foreground() { raw } else { None };
        match (&raw, termios::tcgetattr(&stdin)) {
            (Some((_, wanted)), Ok(real)) if !is_raw(&real) => {
                let mut mirrored = wanted.clone();
                mirrored.output_modes = real.output_modes;
                let _ = termios::tcsetattr(&stdin, OptionalActions::Now, &mirrored);
                original = Some(real);
            }
            (None, _) => restore(&mut original),
            _ => {}
        }
        let mut waited_for = vec![PollFd::new(exited, PollFlags::IN)];
        if raw.is_some() && original.is_some() {
            waited_for.push(PollFd::new(&stdin, PollFlags::IN));
        }
        let _ = poll(&mut waited_for, Some(&TICK));
        if !waited_for[0].revents().is_empty() {
            return restore(&mut original);
        }
        if let Some((end, _)) = raw
            && waited_for.get(1).is_some_and(|keys| !keys.revents().is_empty())
        {
            std::thread::sleep(GRACE);
            pass_unread_keys(*end);
        }
    }
}

fn pass_unread_keys(to: BorrowedFd) {
    let mut keys = [0; 256];
    if rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|waiting| waiting > 0)
        && let Ok(length) = rustix::io::read(io::stdin(), &mut keys)
    {
        let _ = rustix::io::write(to, &keys[..length]);
    }
}

fn restore(original: &mut Option<Termios>) {
    if let Some(settings) = original.take_if(|_| is_in_foreground()) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &settings);
    }
}
