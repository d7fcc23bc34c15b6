//! Packages that call nvcc when they run.

use crate::diagnose::Severity::Note;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Command;
use crate::diagnose::{Finding, Id};
use crate::python::{jit, startup_file};
use crate::selection;

pub fn check(facts: &Facts) -> Vec<Finding> {
    without_toolkit(facts).into_iter().collect()
}

/// A service or a notebook has neither the hook nor this shell's variables.
fn without_toolkit(facts: &Facts) -> Option<Finding> {
    let python = facts
        .python
        .as_ref()
        .filter(|python| startup_file::path(python).is_some() && !python.prefix.join("bin/nvcc").exists())?;
    let pin = startup_file::pin(python).ok()?;
    if pin.is_some_and(|(request, _)| matches!(selection::find(facts.context, &request, None), Ok(Some(_)))) {
        return None;
    }
    if facts.selected().is_none() && facts.toolkit().is_some() {
        return None;
    }
    let (package, module) =
        facts.packages.iter().find_map(|package| Some((package, jit::compiling_module(package)?)))?;
    let message = format!("{} compiles CUDA when it runs, and this Python finds no toolkit by itself", package.name);
    Some(Note.finding(Id::RuntimeCompilerMissing, message).evidence(module.display()).fix(Command::UseInEnvironment))
}
