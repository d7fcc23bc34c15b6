//! Signals as data: all are blocked, and read from a descriptor.

use std::ffi::c_int;
use std::io;
use std::mem::{size_of, zeroed};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

/// On drop, what is still pending is discarded and the former mask comes back.
pub struct Blocked {
    descriptor: OwnedFd,
    former_mask: libc::sigset_t,
}

pub struct Received {
    pub signal: c_int,
    /// `None` for the kernel, and for a process outside this namespace.
    pub sender: Option<Pid>,
    /// The kernel's notice that a child has exited, stopped or continued.
    pub is_about_child: bool,
}

impl Blocked {
    pub fn all() -> io::Result<Self> {
        // SAFETY: both sets are plain data that outlive the calls, and the new descriptor has no other owner.
        unsafe {
            let (mut all, mut former_mask) = (zeroed(), zeroed());
            libc::sigfillset(&mut all);
            let descriptor = libc::signalfd(-1, &all, libc::SFD_CLOEXEC);
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut former_mask);
            Ok(Self { descriptor: OwnedFd::from_raw_fd(descriptor), former_mask })
        }
    }

    pub fn former_mask(&self) -> libc::sigset_t {
        self.former_mask
    }

    pub fn discard_pending(&self) {
        let is_readable = || poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
        while is_readable() && self.next().is_ok() {}
    }

    /// Waits for a signal.
    pub fn next(&self) -> io::Result<Received> {
        // SAFETY: the record is plain data, and the read fills no more than its size.
        let info = unsafe {
            let mut info: libc::signalfd_siginfo = zeroed();
            if libc::read(self.descriptor.as_raw_fd(), (&raw mut info).cast(), size_of::<libc::signalfd_siginfo>()) < 0
            {
                return Err(io::Error::last_os_error());
            }
            info
        };
        let signal = info.ssi_signo as c_int;
        let is_about_child = signal == libc::SIGCHLD && info.ssi_code > 0;
        Ok(Received { signal, sender: Pid::from_raw(info.ssi_pid as i32), is_about_child })
    }
}

impl AsFd for Blocked {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        self.discard_pending();
        set_mask(&self.former_mask);
    }
}

pub fn is_pending(signal: c_int) -> bool {
    // SAFETY: the set is plain data that outlives the calls.
    unsafe {
        let mut pending = zeroed();
        libc::sigpending(&mut pending);
        libc::sigismember(&pending, signal) == 1
    }
}

pub fn set_mask(mask: &libc::sigset_t) {
    // SAFETY: the set is only read.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, null_mut()) };
}

/// By number, so that real-time signals work too.
pub fn send(process: Pid, signal: c_int) {
    // SAFETY: it touches no memory of this process.
    unsafe { libc::kill(process.as_raw_pid(), signal) };
}

/// Ends or stops this process, whether the signal is blocked or ignored here.
pub fn raise_with_default_action(signal: c_int) {
    // SAFETY: the sets are plain data, and the action that is put back is the one that was there.
    unsafe {
        let (mut just_it, mut mask) = (zeroed(), zeroed());
        libc::sigemptyset(&mut just_it);
        libc::sigaddset(&mut just_it, signal);
        let action = libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &just_it, &mut mask);
        set_mask(&mask);
        libc::signal(signal, action);
    }
}
