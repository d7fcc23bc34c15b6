//! A command that `run` is to start, with all that the user said about it.

use crate::detect::source_packages::SourcePackages;
use crate::host::driver::Driver;
use crate::model::version::Request;
use crate::resolve::Flags;
use crate::selection::Context;
use crate::store::locks::Lock;
use crate::util::mode::Mode;
use std::cell::OnceCell;
use std::cell::RefCell;
use std::ffi::OsString;

pub struct Job<'a> {
    pub context: &'a Context,
    pub version: Option<Request>,
    /// Parts beyond those that the project uses. They are installed, and not recorded.
    pub flags: Flags,
    /// The machine that stands in for this one.
    pub described: Option<Driver>,
    pub command: &'a [OsString],
    pub mode: Mode,
    /// Nothing is adapted.
    pub as_written: bool,
    /// It builds for Arm.
    pub is_cross: bool,
    /// Parts that a failure has shown to be needed.
    pub more_parts: Vec<&'static str>,
    pub source_packages: OnceCell<SourcePackages>,
    /// Held while something is being installed for the command.
    pub install_lock: RefCell<Option<Lock>>,
}
