//! Finds out what is wrong with a machine's CUDA. Changes nothing and imports no framework.

mod autofix;
mod build_tools;
pub mod checks;
pub mod facts;
mod host;
mod inventory;
pub mod log;
mod remedies;
pub mod root_cause;
pub mod stack;
pub mod trace;

use std::path::PathBuf;

use serde::Serialize;

use crate::host::driver::Driver;
use crate::selection::Context;
use facts::Facts;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// Stable: scripts may depend on it.
    pub id: &'static str,
    pub severity: Severity,
    pub message: String,
    pub evidence: String,
    /// A shell command, with any remark as a comment.
    pub fix: String,
    /// The id of the finding that this one is a symptom of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<&'static str>,
    /// The file that it finds fault with.
    #[serde(skip)]
    pub faulty_file: Option<PathBuf>,
    /// The files that it accounts for, so that findings which blame them are its symptoms.
    #[serde(skip)]
    pub breaks_files: Vec<PathBuf>,
    /// The sonames that it says are missing.
    #[serde(skip)]
    pub missing: Vec<String>,
    /// A component or library whose addition cures it.
    #[serde(skip)]
    pub addable: Option<&'static str>,
}

impl Severity {
    pub fn finding(self, id: &'static str, message: impl Into<String>) -> Finding {
        Finding {
            id,
            severity: self,
            message: message.into(),
            evidence: String::new(),
            fix: String::new(),
            caused_by: None,
            faulty_file: None,
            breaks_files: Vec::new(),
            missing: Vec::new(),
            addable: None,
        }
    }
}

impl Finding {
    pub fn evidence(self, evidence: impl std::fmt::Display) -> Self {
        Self { evidence: evidence.to_string(), ..self }
    }

    pub fn is_same_fault(&self, other: &Self) -> bool {
        (self.id, &self.message) == (other.id, &other.message)
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }
}

/// Runs every check. `described` stands for this machine's driver and GPUs.
pub fn examine(context: &Context, described: Option<Driver>) -> (Facts<'_>, Vec<Finding>) {
    std::thread::scope(|scope| {
        let driver = scope.spawn(|| described.unwrap_or_else(|| Driver::probe(&context.vars)));
        let mut facts = Facts::survey(context);
        facts.driver = driver.join().unwrap_or_default();
        let findings = root_cause::fold(checks::run(&facts));
        (facts, findings)
    })
}
