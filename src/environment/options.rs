//! What an environment is made for.

use crate::util::vars::Vars;
use std::ffi::OsString;
use std::path::PathBuf;

/// Who the environment is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The hook, which follows the user into any folder unasked.
    Shell,
    /// A tool that is called through its shim.
    Shim,
    /// `run`, `exec` and `env`, which are the user's own act in this project.
    Command,
    /// A file that works without cudaup, and must not depend on today's Python.
    Export,
    /// Likewise, but for one conda environment.
    CondaExport,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub purpose: Purpose,
    pub with_cc: bool,
    /// The command that is about to run.
    pub command: &'a [OsString],
    /// The result is kept as text, which another machine may read.
    pub is_fixed_text: bool,
}

impl From<Purpose> for Options<'_> {
    fn from(purpose: Purpose) -> Self {
        Self { purpose, with_cc: false, command: &[], is_fixed_text: false }
    }
}

/// Whether the hook has run in this shell before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    First,
    Later,
}

/// A program with its arguments and its environment.
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub vars: Vars,
}
