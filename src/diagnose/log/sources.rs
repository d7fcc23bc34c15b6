//! Errors of a project that was written for another year or another machine.

use super::LogMatch;
use crate::detect::build_facts::BuildFact;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Fix;
use crate::diagnose::{Finding, Id};
use crate::model::api::Api;
use crate::model::version::Version;

/// The line names something that this release has removed, or does not have yet.
pub fn lacking_api(facts: &Facts, api: Api) -> Option<Finding> {
    let (root, cuda) = facts.toolkit().filter(|(_, cuda)| !api.is_in(cuda))?;
    let span = api.last().map_or_else(
        || format!("came with {}", api.first().unwrap_or(cuda.clone())),
        |last| format!("ended with {last}"),
    );
    let message = format!("the source uses {}, which {span}, and the toolkit is {}", api.name(), cuda.series());
    let evidence =
        facts.place_of(|fact| *fact == BuildFact::Uses(api)).map_or(root.display().to_string(), ToString::to_string);
    Some(
        Error
            .finding(Id::SourceForAnotherCuda, message)
            .evidence(evidence)
            .fix(facts.change_toolkit(|cuda| api.is_in(cuda))),
    )
}

pub fn old_standard(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let needed = log_match.line.split("C++").skip(1).filter_map(Version::leading).map(|year| year.major()).max()?;
    let place = facts.place_of(|fact| matches!(fact, BuildFact::Standard(year) if *year < needed));
    let fix = Fix::advice(format!(
        "in {}, raise the standard to -std=c++{needed}, or start the build with `cudaup run --`, which does that for you",
        place.map_or("the build's flags".into(), ToString::to_string)
    ));
    let finding = Error
        .finding(Id::StandardTooOld, format!("the headers need C++{needed}, and the build asks for an older standard"));
    Some(finding.evidence(place.map_or(log_match.line.clone(), ToString::to_string)).fix(fix))
}

/// The build names a compiler of its own, so installing the usual one would not help.
pub fn absent_compiler(facts: &Facts, _: &super::Log, line: &str) -> Option<Finding> {
    if !line.contains("host compiler") {
        return None;
    }
    let (named, place) = facts.build_facts().iter().find_map(|(fact, place)| match fact {
        BuildFact::HostCompiler(name) if facts.vars.program(name).is_none() => Some((name, place)),
        _ => None,
    })?;
    let finding =
        Error.finding(Id::HostCompilerMissing, format!("the build gives nvcc the compiler {named}, which is not here"));
    let fix = Fix::advice(format!(
        "in {place}, name g++ instead, or start the build with `cudaup run --`, which does that for you"
    ));
    Some(finding.evidence(place).fix(fix))
}

/// The line is about torch's C libraries TH and THC.
pub fn old_torch(facts: &Facts, _: &super::Log, line: &str) -> Option<Finding> {
    let torch = facts.package("torch")?;
    Version::leading(&torch.version).filter(|release| *release >= Version::new(&[1, 11]))?;
    let message = format!("the source uses TH or THC, which ended with torch 1.10, and torch is {}", torch.version);
    let fix =
        Fix::advice("build it in an environment with Python 3.9 and torch 1.10, or take a fork that has moved to ATen");
    Some(Error.finding(Id::SourceForAnotherTorch, message).evidence(line.trim()).fix(fix))
}
