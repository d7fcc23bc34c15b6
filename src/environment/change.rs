//! One change to a variable.

use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Put entries at the front of a colon-separated list.
    Prepend(&'static str, Vec<PathBuf>),
    Set(&'static str, OsString),
    /// Set only a variable that is set already, because a stale value would outrank the others.
    Correct(&'static str, OsString),
}

impl Change {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Prepend(_, entries) if entries.is_empty())
    }
}
