//! What goes wrong between pip, PyTorch and a toolkit that is sound.

use super::Log;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, PackageInstall, RELOAD_SHELL, Step};
use crate::environment::{Environment, Purpose};

pub fn isolation(facts: &Facts, log: &Log, line: &str) -> Option<Finding> {
    let (torch, misses_torch) = (facts.package("torch"), line.contains("No module named"));
    let message = match torch {
        Some(_) if misses_torch => {
            "pip and uv build in an isolated environment, which lacks the torch that is installed"
        }
        None if misses_torch => {
            "this needs torch, which is not installed; build isolation would hide it from a build too"
        }
        _ if log.is_of_isolated_build => {
            "build isolation gave the build a torch of its own, for another CUDA than the toolkit"
        }
        _ => return None,
    };
    let finding = Error.finding(Id::BuildIsolation, message);
    let build = Fix::from(PackageInstall { no_isolation: true, ..PackageInstall::of(".") })
        .remark("or add that flag to your own pip or uv command");
    Some(match torch {
        Some(torch) => finding.evidence(torch.info.display()).fix(build),
        None => finding
            .evidence("the Python environment has no torch")
            .fix(Fix::from(PackageInstall::of("torch")).then(build)),
    })
}

pub fn architectures(facts: &Facts, _: &Log, _: &str) -> Option<Finding> {
    if facts.vars.get("TORCH_CUDA_ARCH_LIST").is_some() || !facts.driver.gpus.is_empty() {
        return None;
    }
    let finding = Error.finding(Id::ArchitecturesUnset, "PyTorch asks the GPU what to compile for, and there is none");
    Some(
        finding
            .evidence("TORCH_CUDA_ARCH_LIST is not set")
            .fix(Fix::from(Step::Set("TORCH_CUDA_ARCH_LIST", "8.0+PTX".into())).remark("`cudaup run` sets it")),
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
    let finding = Error.finding(Id::UnseenEnvironment, message);
    Some(
        finding
            .evidence(format!(
                "{site}, and {} on LD_LIBRARY_PATH{}",
                lib.display(),
                if is_on_path { "" } else { " under `cudaup exec`" }
            ))
            .fix(Fix::from(Step::Set("CUDAUP_LIBRARY_PATH", "never".into())).then(RELOAD_SHELL)),
    )
}
