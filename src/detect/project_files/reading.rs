//! What the readers of a project's files share.

use crate::detect::constraint::Constraint;
use crate::util::files;
use std::path::Path;

pub(super) const LIMIT: u64 = 1_000_000;

/// Names the file in constraints that have none yet.
pub(super) fn placed(mut constraints: Vec<Constraint>, top: &Path, file: &Path) -> Vec<Constraint> {
    // The words of a file that is not the project's must not reach the index as names of packages.
    if !constraints.is_empty() && !files::real(file).starts_with(files::real(top)) {
        constraints.retain(|constraint| constraint.package().is_none());
    }
    let plain = files::without_parent_steps(file);
    let name = plain.strip_prefix(top).unwrap_or(&plain).display().to_string();
    for constraint in constraints.iter_mut().filter(|constraint| constraint.place.file.is_empty()) {
        constraint.place.file.clone_from(&name);
    }
    constraints
}

pub(super) const REQUIREMENTS_LIMIT: u64 = 4 * LIMIT;
