//! The checks, by what they look at. `docs/troubleshooting.md` lists their findings.

mod borrowing;
mod companions;
mod compiling;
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
const CHECKS: [fn(&Facts) -> Vec<Finding>; 13] = [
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
    compiling::architectures,
];

pub fn run(facts: &Facts) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for finding in CHECKS.iter().flat_map(|check| check(facts)) {
        if !findings.iter().any(|earlier| earlier.is_same_fault(&finding)) {
            findings.push(finding);
        }
    }
    findings
}
