//! Ties the output of a failed build or run to what is wrong with this machine.

mod bounds;
mod builds;
mod checks;
mod explanation;
pub mod known;
mod linking;
mod locate;
mod matches;
pub mod not_found;
mod patterns;
mod scan;
mod sources;
mod stated;
mod watched;

use super::facts::Facts;
use super::{Finding, Severity};
use crate::diagnose::Id;
use crate::diagnose::fix::Fix;
pub use explanation::Explanation;
pub use matches::{Log, LogMatch, Symptom};
pub use scan::scan;

/// Finds a cause that only a log can show.
type LogCheck = fn(&Facts, &Log, &str) -> Option<Finding>;

const LOG_CHECKS: &[LogCheck] = &[
    builds::unseen_environment,
    builds::other_python,
    builds::isolation,
    builds::build_requirement,
    builds::out_of_memory,
    sources::absent_compiler,
    sources::old_torch,
    builds::architectures,
];
/// Notes that are harmless until something fails at their stage.
const DORMANT: [Id; 6] = [
    Id::RuntimeCompilerMissing,
    Id::ToolkitNotOnPath,
    Id::BetterToolkitPresent,
    Id::NotActive,
    Id::CondaNotActivated,
    Id::ShimsOnly,
];

impl Log {
    /// Whether `explain` could find anything.
    pub fn has_symptoms(&self) -> bool {
        self.matches.iter().any(|log_match| {
            self.mentions_cuda
                || matches!(log_match.symptom, Symptom::Api(_) | Symptom::Bound(_) | Symptom::Unbound(_))
                || log_match.unconfirmed().is_some()
        })
    }

    pub fn has_known_error(&self) -> bool {
        self.matches.iter().any(|log_match| matches!(log_match.symptom, Symptom::Known(_) | Symptom::NotFound(_)))
    }

    /// `findings` are those about the machine alone.
    pub fn explain(&self, facts: &Facts, findings: &[Finding]) -> Explanation {
        let (mut explanation, mut doubts) = (Explanation::default(), Vec::new());
        let findings = &Vec::from_iter(findings.iter().filter(|finding| !self.disproves(finding)).cloned());
        for (position, log_match) in self.matches.iter().enumerate() {
            if self.matches[..position].iter().any(|earlier| earlier.line == log_match.line) {
                continue;
            }
            let mut on_line: Vec<&LogMatch> =
                self.matches.iter().filter(|other| other.line == log_match.line).collect();
            // The name of a library says most, and then a known message says more than a general shape.
            on_line.sort_by_key(|log_match| match &log_match.symptom {
                Symptom::NotFound(not_found) if not_found.kind == not_found::FileKind::SharedLibrary => 0,
                Symptom::Known(_) => 1,
                _ => 2,
            });
            let mut all_causes = on_line.iter().map(|log_match| self.causes(log_match, facts, findings));
            if let Some(causes) = all_causes.find(|causes| !causes.is_empty()) {
                explanation.add(&log_match.line, causes, Severity::Error, findings);
            } else if let Some(doubt) = on_line.iter().find_map(|log_match| log_match.unconfirmed()) {
                explanation.lines.push((log_match.line.clone(), Vec::new()));
                doubts.push(doubt);
            }
        }
        if explanation.findings.is_empty() && self.mentions_cuda {
            self.tie_by_stage(&mut explanation, facts, findings);
        }
        if explanation.findings.is_empty() && self.has_failed {
            watched::explain(&mut explanation, facts, findings);
        }
        if explanation.findings.is_empty() {
            let component = |log_match: &LogMatch| {
                if let Symptom::Component(file) = log_match.symptom {
                    stated::failed_component(facts, file, &log_match.line)
                } else {
                    None
                }
            };
            explanation.findings.extend(self.matches.iter().find_map(component));
        }
        explanation.findings = explanation
            .findings
            .into_iter()
            .map(|finding| super::pins::respected(facts, finding))
            .chain(doubts)
            .collect();
        explanation
    }

    fn disproves(&self, finding: &Finding) -> bool {
        self.disproofs.iter().any(|disproof| disproof.rules_out(finding.id))
    }

    fn causes(&self, log_match: &LogMatch, facts: &Facts, findings: &[Finding]) -> Vec<Finding> {
        match &log_match.symptom {
            Symptom::NotFound(not_found) => locate::explain(facts, not_found, &log_match.line, findings)
                .into_iter()
                .map(|finding| locate::that_lasts(facts, self, finding))
                .collect(),
            Symptom::Known(error) => {
                let is_cause = |finding: &Finding| error.causes().any(|id| id == finding.id);
                let from_log = LOG_CHECKS.iter().filter_map(|check| check(facts, self, &log_match.line));
                let mut causes: Vec<Finding> = from_log.chain(findings.iter().cloned()).filter(is_cause).collect();
                drop_notes_beside_faults(&mut causes);
                if causes.is_empty() {
                    causes.extend(
                        checks::CHECKS
                            .iter()
                            .filter_map(|check| check(facts, log_match))
                            .find(|cause| is_cause(cause) && !self.disproves(cause)),
                    );
                }
                causes
            }
            Symptom::Unlinked { library } => linking::explain(facts, library, log_match).into_iter().collect(),
            Symptom::Unbound(symbol) => {
                findings.iter().filter(|finding| finding.evidence.contains(symbol)).cloned().collect()
            }
            Symptom::Api(api) => sources::lacking_api(facts, *api).into_iter().collect(),
            Symptom::Bound(bound) => stated::beyond(facts, bound, &log_match.line).into_iter().collect(),
            Symptom::Status(_) | Symptom::Stage(_) | Symptom::Component(_) => Vec::new(),
        }
    }

    /// A fault that bites at the stage where the log fails is its likely cause.
    fn tie_by_stage(&self, explanation: &mut Explanation, facts: &Facts, findings: &[Finding]) {
        for log_match in &self.matches {
            let Symptom::Stage(stage) = log_match.symptom else { continue };
            let is_fault = |finding: &&Finding| finding.severity != Severity::Note || DORMANT.contains(&finding.id);
            let bites = |finding: &&Finding| stage.findings().any(|id| id == finding.id);
            let mut causes: Vec<Finding> = findings.iter().filter(is_fault).filter(bites).cloned().collect();
            drop_notes_beside_faults(&mut causes);
            if causes.iter().all(|cause| cause.severity == Severity::Note) {
                let asks_for_gpu = ["cuda", "gpu"].iter().any(|word| log_match.line.to_lowercase().contains(word));
                let without_cuda = || {
                    if asks_for_gpu && log_match.package.is_some() { checks::cpu_only(facts, log_match) } else { None }
                };
                causes.splice(0..0, checks::source_for_other_cuda(facts, log_match).or_else(without_cuda));
            }
            if !causes.is_empty() {
                explanation.lines.retain(|(line, _)| *line != log_match.line);
                explanation.add(&log_match.line, causes, Severity::Warning, findings);
                explanation.by_stage = Some(stage);
                return;
            }
        }
    }
}

fn drop_notes_beside_faults(causes: &mut Vec<Finding>) {
    if causes.iter().any(|cause| cause.severity == Severity::Error) {
        causes.retain(|cause| cause.severity != Severity::Note);
    }
}

impl LogMatch {
    /// For an error whose known causes are all absent here. `None` for a sign that is no error by itself.
    fn unconfirmed(&self) -> Option<Finding> {
        let (meaning, remedy) = match &self.symptom {
            Symptom::Known(error) => (error.meaning().to_owned(), error.remedy()),
            Symptom::NotFound(not_found) => {
                (format!("{not_found} is found here and now."), "Check the build's own search paths.")
            }
            Symptom::Status(status) => (
                format!("It is {status}, which a program usually brings about itself."),
                "CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer shows the call that fails.",
            ),
            Symptom::Unlinked { library } => {
                (format!("That function belongs to -l{library}."), "Link it after the objects.")
            }
            Symptom::Api(_) | Symptom::Bound(_) | Symptom::Unbound(_) | Symptom::Component(_) | Symptom::Stage(_) => {
                return None;
            }
        };
        let message = format!("a known error, but none of its known causes is present here. {meaning}");
        let finding = Severity::Note.finding(Id::LogUnconfirmed, message);
        Some(finding.evidence(&self.line).fix(Fix::advice(format!(
            "{remedy} If it failed on another machine or in another shell, run doctor there."
        ))))
    }
}

/// For a log in which nothing was recognised.
pub fn unknown(log: &std::path::Path) -> Finding {
    Severity::Note
        .finding(Id::LogUnknown, "the log has no error that cudaup recognises")
        .evidence(log.display())
        .fix(Fix::advice("none is known; other findings are about this machine, and may be unrelated"))
}
