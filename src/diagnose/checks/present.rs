//! What is on this machine or in this project, and is not in effect.

use std::path::PathBuf;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Note, Warning};
use crate::diagnose::build_tools::Tool;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, InstallOptions, RELOAD_SHELL, Step};
use crate::host::{layout, toolkit_version};
use crate::model::version::Version;
use crate::selection;
use crate::util::{files, text};

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut findings = missing_stores(facts);
    findings.extend(
        [toolkit_off_path, better_toolkit, conda_without_activation, crate_limit]
            .iter()
            .filter_map(|check| check(facts)),
    );
    findings
}

fn missing_stores(facts: &Facts) -> Vec<Finding> {
    let finding = |root: &PathBuf| {
        let cause = std::fs::read_dir(root).err()?;
        let message = format!("the shared store {} cannot be read, so its toolkits are missing", root.display());
        let fix =
            Fix::advice("mount it on this machine, or correct `shared`; `cudaup config list` shows where that is set");
        Some(Warning.finding(Id::SharedStoreMissing, message).evidence(cause).fix(fix))
    };
    facts.context.stores().filter(|store| store.shared).filter_map(|store| finding(&store.root)).collect()
}

fn toolkit_off_path(facts: &Facts) -> Option<Finding> {
    if facts.pick(Tool::Nvcc).is_some() || !facts.selection.as_ref().is_ok_and(|selection| selection.toolkit.is_none())
    {
        return None;
    }
    let own = selection::all(facts.context).into_iter().rfind(|toolkit| facts.accepts(&toolkit.version));
    let (root, cuda, fix) = match own {
        Some(toolkit) => {
            let fix = facts.select(&toolkit.name, InstallOptions::default()).then(RELOAD_SHELL);
            (toolkit.root, toolkit.version, fix)
        }
        None => {
            let (root, cuda) = facts.foreign_toolkits().into_iter().next()?;
            let fix = if facts.accepts(&cuda) {
                Fix::from(Step::Prepend("PATH", root.join("bin").to_path_buf()))
            } else {
                facts.change_toolkit(|_| true)
            };
            (root, cuda, fix)
        }
    };
    let message =
        format!("CUDA {} is installed in {}, but builds look for nvcc on PATH", cuda.series(), root.display());
    Some(Note.finding(Id::ToolkitNotOnPath, message).evidence("no nvcc on PATH, and no pin").fix(fix))
}

/// A distribution's old nvcc often stands in front of the toolkit that the user has installed since.
fn better_toolkit(facts: &Facts) -> Option<Finding> {
    if facts.selected().is_some() {
        return None;
    }
    let (root, cuda) = facts.toolkit()?;
    let (better, newer) =
        facts.foreign_toolkits().into_iter().find(|(_, other)| other.major() > cuda.major() && facts.accepts(other))?;
    let message =
        format!("nvcc on PATH is CUDA {}, although CUDA {} is in {}", cuda.series(), newer.series(), better.display());
    Some(Note.finding(Id::BetterToolkitPresent, message).evidence(root.display()).fix(facts.link_and_use(
        &better,
        &newer,
        InstallOptions::default(),
    )))
}

/// Activation is what points CuPy, Numba and the compilers at the environment's own CUDA.
fn conda_without_activation(facts: &Facts) -> Option<Finding> {
    let python = facts.python.as_ref().filter(|python| !python.is_virtualenv)?;
    let conda = python.conda.as_ref()?;
    let header = layout::header(conda, "cuda.h")?;
    if facts.vars.path("CONDA_PREFIX").is_some_and(|active| files::same_file(active, conda)) {
        return None;
    }
    let own = toolkit_version::at(conda)?.series();
    let is_other_release = |version: &Version| version.series() != own;
    let external = facts.picks.iter().find(|pick| pick.version.as_ref().is_some_and(is_other_release));
    let outcome = match external {
        Some(pick) => format!("its packages get the headers of {} instead of its own CUDA {own}", pick.root.display()),
        None => format!("its packages may not find its CUDA {own}"),
    };
    let severity = if external.is_some() && facts.selected().is_none() { Warning } else { Note };
    Some(
        severity
            .finding(
                Id::CondaNotActivated,
                format!("Python runs from a conda environment that is not activated, so {outcome}"),
            )
            .evidence(format!("CONDA_PREFIX does not name the environment of {}", header.display()))
            .fix(Fix::system(format!("conda activate {}", text::typed(conda)))),
    )
}

fn crate_limit(facts: &Facts) -> Option<Finding> {
    let (limit, (_, cuda)) = (facts.crate_limit()?, facts.toolkit()?);
    if cuda.series() <= limit.newest_cuda {
        return None;
    }
    let message = format!(
        "cudarc {} knows CUDA up to {}, and the toolkit is {}",
        limit.release,
        limit.newest_cuda,
        cuda.series()
    );
    let fix = match facts.best_toolkit(|_| true) {
        Some(older) => facts.switch_to(&older, &[]).remark("or take a newer cudarc"),
        None => Fix::system("cargo update cudarc")
            .remark("no older toolkit suits this machine; raise its version in Cargo.toml if need be"),
    };
    Some(Warning.finding(Id::CrateLimitsToolkit, message).evidence(&limit.place).fix(fix))
}
