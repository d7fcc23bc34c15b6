//! The causes that a log has been tied to.

use super::known::Stage;
use crate::diagnose::{Finding, Id, Severity, root_cause};

#[derive(Default)]
pub struct Explanation {
    /// Each recognised line with the ids of its causes.
    pub lines: Vec<(String, Vec<Id>)>,
    /// Each cause is followed by its symptoms.
    pub findings: Vec<Finding>,
    /// Set if the causes are tied to the log by nothing more than its stage.
    pub by_stage: Option<Stage>,
}

impl Explanation {
    /// A note that explains a failure is `raised_to` more than a note. Each cause brings its group in `findings` along.
    pub(super) fn add(&mut self, line: &str, causes: Vec<Finding>, raised_to: Severity, findings: &[Finding]) {
        let mut ids: Vec<Id> = causes.iter().map(|cause| cause.id).collect();
        ids.dedup();
        self.lines.push((line.to_owned(), ids));
        for cause in causes {
            let group =
                root_cause::groups(findings).find(|group| group.iter().any(|finding| finding.is_same_fault(&cause)));
            for finding in group.unwrap_or(std::slice::from_ref(&cause)) {
                let is_raised =
                    finding.severity == Severity::Note && finding.is_same_fault(&cause) && finding.id != Id::NoGpu;
                if !self.findings.iter().any(|earlier| earlier.is_same_fault(finding)) {
                    self.findings.push(Finding {
                        severity: if is_raised { raised_to } else { finding.severity },
                        ..finding.clone()
                    });
                }
            }
        }
    }

    pub fn has_cause(&self) -> bool {
        self.lines.iter().any(|(_, causes)| !causes.is_empty())
    }
}
