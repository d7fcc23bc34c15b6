//! What cudaup's own handling of `LD_LIBRARY_PATH` costs this project.

use crate::detect;
use crate::diagnose::Finding;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::{APPLY, Facts};
use crate::diagnose::log::Log;
use crate::environment::library_path::Verdict;
use crate::environment::{Environment, Purpose};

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
            "toolkit-left-off",
            format!("{} loads the toolkit's libraries, which are not on LD_LIBRARY_PATH here", build.framework.name()),
        ),
        None => Note.finding(
            "toolkit-left-off",
            "the toolkit's libraries are not on LD_LIBRARY_PATH here; that matters only to programs that load them",
        ),
    };
    let evidence = format!("they could displace libraries that this project brings ({})", sign.display());
    Some(
        finding
            .evidence(evidence)
            .fix(format!("{} && {APPLY}", facts.pin(&selection.asked.request, " --library-path always"))),
    )
}

/// For a line of a log in which a library got the wrong neighbour: the toolkit displaced a wheel of an environment
/// that cudaup cannot see, as one that `uvx` or `uv run --with` makes.
pub fn unseen_environment(facts: &Facts, _: &Log, line: &str) -> Option<Finding> {
    let lib = facts.selected()?.lib.as_ref()?;
    let under_exec = Environment::of(facts.context).inputs(facts.selection.as_ref().ok()?, Purpose::Command.into());
    let is_on_path = facts.vars.list("LD_LIBRARY_PATH").contains(lib);
    if !is_on_path && !under_exec.ok()??.library_path.folders.contains(lib) {
        return None;
    }
    let (before, _) = line.split_once("/site-packages/")?;
    let site = format!("{}/site-packages", &before[before.find('/')?..]);
    let known_sites = facts.python.iter().flat_map(|python| &python.sites);
    if known_sites.into_iter().any(|known| site.ends_with(&*known.to_string_lossy())) {
        return None;
    }
    let message =
        "the toolkit displaces a wheel in an environment that cudaup cannot see, such as one of uvx or `uv run --with`";
    let finding = Error.finding("unseen-environment", message);
    Some(
        finding
            .evidence(format!(
                "{site}, and {} on LD_LIBRARY_PATH{}",
                lib.display(),
                if is_on_path { "" } else { " under `cudaup exec`" }
            ))
            .fix(format!("export CUDAUP_LIBRARY_PATH=never && {APPLY}")),
    )
}
