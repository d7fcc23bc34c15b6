//! The checks, by what they look at. `docs/troubleshooting.md` lists their findings.

mod borrowing;
mod companions;
mod compiling;
mod copies;
mod device_code;
mod driver;
mod frameworks;
mod jit;
mod libraries;
mod library_path;
mod packages;
mod present;
mod setup;
mod toolkits;

use super::Finding;
use super::facts::Facts;

/// Of two findings with one fix, the earlier is shown as the cause.
const CHECKS: [fn(&Facts) -> Vec<Finding>; 15] = [
    setup::check,
    jit::check,
    present::check,
    toolkits::check,
    packages::check,
    companions::check,
    compiling::check,
    libraries::check,
    library_path::check,
    frameworks::check,
    borrowing::check,
    driver::check,
    copies::check,
    device_code::check,
    compiling::architectures,
];

pub fn run(facts: &Facts) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for finding in CHECKS.iter().flat_map(|check| check(facts)) {
        let finding = super::pins::respected(facts, unless_idle(facts, finding));
        match findings.iter_mut().find(|earlier| earlier.is_same_fault(&finding)) {
            Some(earlier) => earlier.severity = earlier.severity.min(finding.severity),
            None => findings.push(finding),
        }
    }
    findings
}

/// A fault in a file that the watched command did not load is no cause of its failure.
fn unless_idle(facts: &Facts, finding: Finding) -> Finding {
    let is_idle = facts
        .loader
        .observed
        .as_ref()
        .zip(finding.faulty_file.as_ref())
        .is_some_and(|(log, file)| !log.is_incomplete && !log.has_loaded(file));
    if is_idle { Finding { severity: super::Severity::Note, ..finding } } else { finding }
}
