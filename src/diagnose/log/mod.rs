//! Ties the output of a failed build or run to what is wrong with this machine.

mod builds;
pub mod known;
pub mod lack;
mod linking;
mod scan;
mod signs;
mod stated;
mod whereabouts;

use super::checks::library_path;
use super::machine::Machine;
use super::{Finding, Severity, folding};
use crate::model::status::Status;
use crate::model::version::Version;
use known::{KnownError, Stage};
use lack::Lack;
pub use scan::scan;

/// Finds a cause that only a log can show.
type LogCheck = fn(&Machine, &Log, &str) -> Option<Finding>;

const LOG_CHECKS: &[LogCheck] = &[library_path::unseen_environment, builds::isolation, builds::architectures];
/// Notes that are harmless until something fails at their stage.
const DORMANT: [&str; 5] =
    ["toolkit-not-on-path", "better-toolkit-present", "not-active", "conda-not-activated", "shims-only"];

#[derive(Default)]
pub struct Log {
    /// The first sighting of each sign, in the order of the log.
    pub sightings: Vec<Sighting>,
    pub is_of_isolated_build: bool,
    pub mentions_cuda: bool,
}

pub struct Sighting {
    pub sign: Sign,
    pub line: String,
    /// What follows the words that were recognised, on later lines too.
    pub after: String,
    /// The last Python package, other than torch, whose file the log had named.
    pub package: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sign {
    Known(KnownError),
    Lacks(Lack),
    /// An error of CUDA's that no installation is known to cause.
    Status(Status),
    Unlinked {
        library: String,
    },
    /// The oldest CUDA that the build accepts.
    Floor(Version),
    Stage(Stage),
}

#[derive(Default)]
pub struct Explanation {
    /// Each recognised line with the ids of its causes.
    pub lines: Vec<(String, Vec<&'static str>)>,
    /// Each cause is followed by its symptoms.
    pub findings: Vec<Finding>,
    /// Set if the causes are tied to the log by nothing more than its stage.
    pub by_stage: Option<Stage>,
}

impl Log {
    /// Whether `explain` could find anything.
    pub fn has_signs(&self) -> bool {
        self.sightings.iter().any(|sighting| self.mentions_cuda || sighting.unconfirmed().is_some())
    }

    /// `findings` are those about the machine alone.
    pub fn explain(&self, machine: &Machine, findings: &[Finding]) -> Explanation {
        let (mut explanation, mut doubts) = (Explanation::default(), Vec::new());
        for (position, sighting) in self.sightings.iter().enumerate() {
            if self.sightings[..position].iter().any(|earlier| earlier.line == sighting.line) {
                continue;
            }
            let mut on_line: Vec<&Sighting> =
                self.sightings.iter().filter(|other| other.line == sighting.line).collect();
            // The name of a library says most, and then a known message says more than a general shape.
            on_line.sort_by_key(|sighting| match &sighting.sign {
                Sign::Lacks(lack) if lack.kind == lack::Kind::SharedLibrary => 0,
                Sign::Known(_) => 1,
                _ => 2,
            });
            let mut all_causes = on_line.iter().map(|sighting| self.causes(sighting, machine, findings));
            if let Some(causes) = all_causes.find(|causes| !causes.is_empty()) {
                explanation.add(&sighting.line, causes, Severity::Error, findings);
            } else if let Some(doubt) = on_line.iter().find_map(|sighting| sighting.unconfirmed()) {
                explanation.lines.push((sighting.line.clone(), Vec::new()));
                doubts.push(doubt);
            }
        }
        if explanation.findings.is_empty() {
            self.tie_by_stage(&mut explanation, machine, findings);
        }
        explanation.findings.extend(doubts);
        explanation
    }

    fn causes(&self, sighting: &Sighting, machine: &Machine, findings: &[Finding]) -> Vec<Finding> {
        match &sighting.sign {
            Sign::Lacks(lack) => whereabouts::explain(machine, lack, &sighting.line, findings),
            Sign::Known(error) => {
                let is_cause = |finding: &Finding| error.causes().any(|id| id == finding.id);
                let from_log = LOG_CHECKS.iter().filter_map(|check| check(machine, self, &sighting.line));
                let mut causes: Vec<Finding> = from_log.chain(findings.iter().cloned()).filter(is_cause).collect();
                drop_notes_beside_faults(&mut causes);
                if causes.is_empty() {
                    causes.extend(stated::CHECKS.iter().filter_map(|check| check(machine, sighting)).find(is_cause));
                }
                causes
            }
            Sign::Unlinked { library } => linking::explain(machine, library, sighting).into_iter().collect(),
            Sign::Floor(floor) => stated::below_floor(machine, floor).into_iter().collect(),
            Sign::Status(_) | Sign::Stage(_) => Vec::new(),
        }
    }

    /// A fault that bites at the stage where the log fails is its likely cause.
    fn tie_by_stage(&self, explanation: &mut Explanation, machine: &Machine, findings: &[Finding]) {
        for sighting in self.sightings.iter().filter(|_| self.mentions_cuda) {
            let Sign::Stage(stage) = sighting.sign else { continue };
            let is_fault = |finding: &&Finding| finding.severity != Severity::Note || DORMANT.contains(&finding.id);
            let bites = |finding: &&Finding| stage.findings().any(|id| id == finding.id);
            let mut causes: Vec<Finding> = findings.iter().filter(is_fault).filter(bites).cloned().collect();
            drop_notes_beside_faults(&mut causes);
            if causes.iter().all(|cause| cause.severity == Severity::Note) {
                let asks_for_gpu = ["cuda", "gpu"].iter().any(|word| sighting.line.to_lowercase().contains(word));
                let without_cuda =
                    || stated::cpu_only(machine, sighting).filter(|_| asks_for_gpu && sighting.package.is_some());
                causes.splice(0..0, stated::source_of_another_time(machine, sighting).or_else(without_cuda));
            }
            if !causes.is_empty() {
                explanation.lines.retain(|(line, _)| *line != sighting.line);
                explanation.add(&sighting.line, causes, Severity::Warning, findings);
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

impl Explanation {
    /// A note that explains a failure is `raised_to` more than a note. Each cause brings its group in `findings` along.
    fn add(&mut self, line: &str, causes: Vec<Finding>, raised_to: Severity, findings: &[Finding]) {
        let mut ids: Vec<&str> = causes.iter().map(|cause| cause.id).collect();
        ids.dedup();
        self.lines.push((line.to_owned(), ids));
        for cause in causes {
            let group =
                folding::groups(findings).find(|group| group.iter().any(|finding| finding.is_same_fault(&cause)));
            for finding in group.unwrap_or(std::slice::from_ref(&cause)) {
                let is_raised =
                    finding.severity == Severity::Note && finding.is_same_fault(&cause) && finding.id != "no-gpu";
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

impl Sighting {
    /// For an error whose known causes are all absent here. `None` for a sign that is no error by itself.
    fn unconfirmed(&self) -> Option<Finding> {
        let (meaning, remedy) = match &self.sign {
            Sign::Known(error) => (error.meaning().to_owned(), error.remedy()),
            Sign::Lacks(lack) => (format!("{lack} is found here and now."), "Check the build's own search paths."),
            Sign::Status(status) => (
                format!("It is {status}, which a program usually brings about itself."),
                "CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer shows the call that fails.",
            ),
            Sign::Unlinked { library } => {
                (format!("That function belongs to -l{library}."), "Link it after the objects.")
            }
            Sign::Floor(_) | Sign::Stage(_) => return None,
        };
        let message = format!("a known error, but none of its known causes is present here. {meaning}");
        let finding = Severity::Note.finding("log-unconfirmed", message);
        Some(
            finding
                .evidence(&self.line)
                .fix(format!("# {remedy} If it failed on another machine or in another shell, run doctor there.")),
        )
    }
}

/// For a log in which nothing was recognised.
pub fn unknown(log: &std::path::Path) -> Finding {
    Severity::Note
        .finding("log-unknown", "the log has no error that cudaup recognises")
        .evidence(log.display())
        .fix("# none is known; other findings are about this machine, and may be unrelated")
}
