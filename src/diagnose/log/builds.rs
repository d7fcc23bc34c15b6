//! What goes wrong between pip, PyTorch and a toolkit that is sound.

use super::Log;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Command;
use crate::diagnose::fix::{Fix, PackageInstall, RELOAD_SHELL, Step};
use crate::environment::{Environment, Purpose};
use crate::python::FoundBy;
use crate::python::install_command::InstallCommand;
use crate::util::text;

pub fn isolation(facts: &Facts, log: &Log, line: &str) -> Option<Finding> {
    let install = InstallCommand::parse(&log.command);
    if install.is_none() && !log.command.is_empty() && !log.is_of_isolated_build {
        return None;
    }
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
    let build = match install {
        Some(install) => Command::Run(install.with_options(&log.command, &["--no-build-isolation"])).into(),
        None => Fix::from(PackageInstall { no_isolation: true, ..PackageInstall::of(".") })
            .remark("or add that flag to your own pip or uv command"),
    };
    Some(match torch {
        Some(torch) => finding.evidence(torch.info.display()).fix(build),
        None => finding
            .evidence("the Python environment has no torch")
            .fix(Fix::from(PackageInstall::of("torch")).then(build)),
    })
}

/// A program that is no build misses a package that the `.venv` has.
pub fn other_python(facts: &Facts, log: &Log, _: &str) -> Option<Finding> {
    let venv =
        facts.python.as_ref().filter(|python| python.found_by == FoundBy::ProjectVenv && !log.is_of_isolated_build)?;
    let finding = Error
        .finding(Id::OtherPython, "torch is in the project's .venv, which is not activated, so another Python ran");
    let fix = Fix::advice(format!(
        "activate {}, or start {}",
        venv.prefix.display(),
        text::typed(venv.prefix.join("bin/python"))
    ));
    Some(finding.evidence(facts.package("torch")?.info.display()).fix(fix))
}

/// Without isolation, a build has only what the environment has.
pub fn build_requirement(facts: &Facts, log: &Log, line: &str) -> Option<Finding> {
    let name = match line.split_once("No module named") {
        Some((_, module)) => module.split(['\'', '.']).nth(1)?.to_lowercase().replace('_', "-"),
        None if line.contains("bdist_wheel") => "wheel".into(),
        None if line.contains("Ninja is required") || line.contains("'ninja'") => "ninja".into(),
        None => "setuptools".into(),
    };
    if facts.package(&name).is_some() {
        return None;
    }
    let finding = Error.finding(Id::BuildRequirementMissing, format!("the build needs {name}, which is not installed"));
    let again = if log.command.is_empty() { Fix::default() } else { Command::Run(log.command.clone()).into() };
    Some(
        finding
            .evidence(format!("{} has no {name}", facts.python.as_ref()?.prefix.display()))
            .fix(Fix::from(PackageInstall::of(name)).then(again)),
    )
}

pub fn out_of_memory(facts: &Facts, _: &Log, _: &str) -> Option<Finding> {
    let jobs = facts.vars.text("MAX_JOBS").and_then(|jobs| jobs.trim().parse::<u32>().ok());
    let fewer = std::ffi::OsString::from(jobs.map_or(2, |jobs| (jobs / 2).max(1)).to_string());
    let fix = match jobs {
        Some(1) => Fix::advice(
            "give the job more memory, or compile for fewer GPUs; if you pass make or ninja a -j, lower that",
        ),
        _ => Fix::from(Step::Set("MAX_JOBS", fewer.clone()))
            .then(Step::Set("CMAKE_BUILD_PARALLEL_LEVEL", fewer))
            .remark("for make or ninja, lower -j"),
    };
    let evidence = jobs.map_or("MAX_JOBS is not set, so a build may start a compiler on every core".into(), |jobs| {
        format!("MAX_JOBS={jobs}")
    });
    Some(
        Error
            .finding(Id::OutOfMemory, "a compiler was killed, most likely because the jobs together ran out of memory")
            .evidence(evidence)
            .fix(fix),
    )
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
