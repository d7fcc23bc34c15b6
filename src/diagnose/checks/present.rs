//! What is on this machine or in this project, and is not in effect.

use std::path::PathBuf;

use crate::diagnose::Finding;
use crate::diagnose::Severity::{Note, Warning};
use crate::diagnose::build_tools::Tool;
use crate::diagnose::machine::{APPLY, Machine};
use crate::host::{layout, toolkit_version, toolkits};
use crate::model::version::Version;
use crate::selection;
use crate::util::{files, text};

pub fn check(machine: &Machine) -> Vec<Finding> {
    let mut findings = missing_stores(machine);
    findings.extend(
        [toolkit_off_path, better_toolkit, conda_without_activation, crate_limit]
            .iter()
            .filter_map(|check| check(machine)),
    );
    findings
}

fn missing_stores(machine: &Machine) -> Vec<Finding> {
    let finding = |root: &PathBuf| {
        let cause = std::fs::read_dir(root).err()?;
        let message = format!("the shared store {} cannot be read, so its toolkits are missing", root.display());
        let fix = "# mount it on this machine, or correct `shared`; `cudaup config list` shows where that is set";
        Some(Warning.finding("shared-store-missing", message).evidence(cause).fix(fix))
    };
    machine.context.stores().filter(|store| store.shared).filter_map(|store| finding(&store.root)).collect()
}

/// The toolkits that others have installed, the one that suits this machine best first.
pub fn foreign_toolkits(machine: &Machine) -> Vec<(PathBuf, Version)> {
    let roots = toolkits::in_usual_places(machine.vars, &machine.system_root).into_iter().map(|(_, root)| root);
    let mut found: Vec<(PathBuf, Version)> =
        roots.filter_map(|root| Some((root.clone(), toolkit_version::at(&root)?))).collect();
    if found.len() > 1 {
        let best = machine.best_toolkit(|cuda| found.iter().any(|(_, version)| version.series() == *cuda));
        found.sort_by_key(|(_, version)| Some(version.series()) != best);
    }
    found
}

fn toolkit_off_path(machine: &Machine) -> Option<Finding> {
    if machine.pick(Tool::Nvcc).is_some()
        || !machine.selection.as_ref().is_ok_and(|selection| selection.toolkit.is_none())
    {
        return None;
    }
    let own = selection::all(machine.context).into_iter().rfind(|toolkit| machine.accepts(&toolkit.version));
    let (root, cuda, fix) = match own {
        Some(toolkit) => {
            let fix = format!("{} && {APPLY}", machine.select(&toolkit.name, ""));
            (toolkit.root, toolkit.version, fix)
        }
        None => {
            let (root, cuda) = foreign_toolkits(machine).into_iter().next()?;
            let fix = if machine.accepts(&cuda) {
                Machine::with_entry("PATH", &root.join("bin"))
            } else {
                machine.change_toolkit(|_| true)
            };
            (root, cuda, fix)
        }
    };
    let message =
        format!("CUDA {} is installed in {}, but builds look for nvcc on PATH", cuda.series(), root.display());
    Some(Note.finding("toolkit-not-on-path", message).evidence("no nvcc on PATH, and no pin").fix(fix))
}

/// A distribution's old nvcc often stands in front of the toolkit that the user has installed since.
fn better_toolkit(machine: &Machine) -> Option<Finding> {
    let (root, cuda) = machine.toolkit().filter(|_| machine.selected().is_none())?;
    let (better, newer) = foreign_toolkits(machine)
        .into_iter()
        .find(|(_, other)| other.major() > cuda.major() && machine.accepts(other))?;
    let message =
        format!("nvcc on PATH is CUDA {}, although CUDA {} is in {}", cuda.series(), newer.series(), better.display());
    Some(
        Note.finding("better-toolkit-present", message)
            .evidence(root.display())
            .fix(machine.link_and_use(&better, &newer, "")),
    )
}

/// Activation is what points CuPy, Numba and the compilers at the environment's own CUDA.
fn conda_without_activation(machine: &Machine) -> Option<Finding> {
    let python = machine.python.as_ref().filter(|python| !python.is_virtualenv)?;
    let conda = python.conda.as_ref()?;
    let header = layout::header(conda, "cuda.h")?;
    if machine.vars.path("CONDA_PREFIX").is_some_and(|active| files::same_file(active, conda)) {
        return None;
    }
    let own = toolkit_version::at(conda)?.series();
    let is_rival = |version: &Version| version.series() != own;
    let rival = machine.picks.iter().find(|pick| pick.version.as_ref().is_some_and(is_rival));
    let outcome = match rival {
        Some(pick) => format!("its packages get the headers of {} instead of its own CUDA {own}", pick.root.display()),
        None => format!("its packages may not find its CUDA {own}"),
    };
    let severity = if rival.is_some() && machine.selected().is_none() { Warning } else { Note };
    Some(
        severity
            .finding(
                "conda-not-activated",
                format!("Python runs from a conda environment that is not activated, so {outcome}"),
            )
            .evidence(format!("CONDA_PREFIX does not name the environment of {}", header.display()))
            .fix(format!("conda activate {}", text::typed(conda))),
    )
}

fn crate_limit(machine: &Machine) -> Option<Finding> {
    let (limit, (_, cuda)) = (machine.crate_limit()?, machine.toolkit()?);
    if cuda.series() <= limit.newest_cuda {
        return None;
    }
    let message = format!(
        "cudarc {} knows CUDA up to {}, and the toolkit is {}",
        limit.release,
        limit.newest_cuda,
        cuda.series()
    );
    let fix = match machine.best_toolkit(|_| true) {
        Some(older) => format!("{}  # or take a newer cudarc", machine.switch_to(&older, "")),
        None => {
            "cargo update cudarc  # no older toolkit suits this machine; raise its version in Cargo.toml if need be"
                .into()
        }
    };
    Some(Warning.finding("crate-limits-toolkit", message).evidence(&limit.place).fix(fix))
}
