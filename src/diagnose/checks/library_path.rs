//! What cudaup's own handling of `LD_LIBRARY_PATH` costs this project.

use crate::detect;
use crate::diagnose::Finding;
use crate::diagnose::Severity::{Note, Warning};
use crate::diagnose::facts::Facts;

use crate::config::LibraryPath;
use crate::diagnose::Id;
use crate::diagnose::fix::{InstallOptions, RELOAD_SHELL};
use crate::environment::library_path::Verdict;

pub fn check(facts: &Facts) -> Vec<Finding> {
    left_off(facts).into_iter().collect()
}

fn left_off(facts: &Facts) -> Option<Finding> {
    let (selection, Verdict::SparesUnseen(sign)) = (facts.selection.as_ref().ok()?, facts.library_path.as_ref()?)
    else {
        return None;
    };
    let builds = detect::builds_at_a_glance(facts.context);
    let finding = match builds.iter().find(|build| !build.self_contained) {
        Some(build) => Warning.finding(
            Id::ToolkitLeftOff,
            format!("{} loads the toolkit's libraries, which are not on LD_LIBRARY_PATH here", build.framework.name()),
        ),
        None => Note.finding(
            Id::ToolkitLeftOff,
            "the toolkit's libraries are not on LD_LIBRARY_PATH here; that matters only to programs that load them",
        ),
    };
    let evidence = format!("they could displace libraries that this project brings ({})", sign.display());
    Some(
        finding.evidence(evidence).fix(
            facts
                .pin(
                    &selection.asked.request,
                    InstallOptions { library_path: Some(LibraryPath::Always), ..InstallOptions::default() },
                )
                .then(RELOAD_SHELL),
        ),
    )
}
