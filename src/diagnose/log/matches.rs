//! What the scanner has recognised in a log.

use super::bounds::Bound;
use super::known::{Disproof, KnownError, Stage};
use super::not_found::NotFound;
use crate::model::status::Status;

#[derive(Default)]
pub struct Log {
    /// The first match of each symptom, in the order of the log.
    pub matches: Vec<LogMatch>,
    pub is_of_isolated_build: bool,
    pub mentions_cuda: bool,
    pub disproofs: Vec<Disproof>,
    /// A watched command ended with an error.
    pub has_failed: bool,
    /// The command that failed; empty if it is not known.
    pub command: Vec<std::ffi::OsString>,
}

pub struct LogMatch {
    pub symptom: Symptom,
    pub line: String,
    /// What follows the words that were recognised, on later lines too.
    pub after: String,
    /// The last Python package, other than torch, whose file the log had named.
    pub package: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Symptom {
    Known(KnownError),
    NotFound(NotFound),
    /// An error of CUDA's that no installation is known to cause.
    Status(Status),
    Unlinked {
        library: String,
    },
    Bound(Bound),
    /// The loader finds no such symbol.
    Unbound(String),
    /// A tool or a library, by the name of its file, says that it has failed.
    Component(&'static str),
    /// A name that some releases lack.
    Api(crate::model::api::Api),
    Stage(Stage),
}
