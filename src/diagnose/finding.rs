//! One thing that is wrong, with its evidence and its fix.

use serde::Serialize;
use std::path::PathBuf;

use super::Id;
use super::fix::{Fix, Step};
use crate::util::error::{Error, Remedy};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// Stable: scripts may depend on it.
    pub id: Id,
    pub severity: Severity,
    pub message: String,
    pub evidence: String,
    pub fix: Fix,
    /// The id of the finding that this one is a symptom of.
    pub caused_by: Option<Id>,
    /// The file that it finds fault with.
    pub faulty_file: Option<PathBuf>,
    /// The files that it accounts for, so that findings which blame them are its symptoms.
    pub breaks_files: Vec<PathBuf>,
    /// The sonames that it says are missing.
    pub missing: Vec<String>,
    /// A component or library whose addition cures it.
    pub addable: Option<&'static str>,
}

impl Severity {
    pub fn finding(self, id: Id, message: impl Into<String>) -> Finding {
        Finding {
            id,
            severity: self,
            message: message.into(),
            evidence: String::new(),
            fix: Fix::default(),
            caused_by: None,
            faulty_file: None,
            breaks_files: Vec::new(),
            missing: Vec::new(),
            addable: None,
        }
    }
}

impl Finding {
    pub fn of_error(id: Id, cause: &Error) -> Self {
        let fix = match cause.remedy.clone() {
            Some(Remedy::Install(request)) => Step::install(request).into(),
            Some(Remedy::Command(command)) => Fix::system(command),
            None => Fix::advice(cause.hint.as_deref().unwrap_or_default().replace('\n', " ")),
        };
        Severity::Error.finding(id, &cause.message).evidence("`cudaup show` fails in the same way").fix(fix)
    }

    pub fn evidence(self, evidence: impl std::fmt::Display) -> Self {
        Self { evidence: evidence.to_string(), ..self }
    }

    pub fn is_same_fault(&self, other: &Self) -> bool {
        (self.id, &self.message) == (other.id, &other.message)
    }

    pub fn fix(self, fix: impl Into<Fix>) -> Self {
        Self { fix: fix.into(), ..self }
    }
}
