//! What a Python environment has installed.

use super::constraint::{Claim, Constraint, FileLine, Priority};
use super::project_files::merged;
use super::requirement::Requirement;
use crate::model::framework::WITH_WHEELS;
use crate::python::packages::{self, Distribution};
use crate::python::{FoundBy, PythonEnv};

/// `stated` are the project's own constraints. A Python that is merely on `PATH` counts if it has what those ask for.
pub fn constraints(python: &PythonEnv, stated: &[Constraint]) -> Vec<Constraint> {
    let packages = packages::installed(python);
    let has_wheels = packages.iter().any(|package| package.name.starts_with("nvidia-cublas"));
    let frameworks = packages.iter().filter_map(requirement_of).map(|mut requirement| {
        requirement.extras = [if has_wheels { WITH_WHEELS } else { "local" }.into()].into();
        Constraint::new(Claim::Framework(requirement), 0)
    });
    let mut constraints = merged(frameworks.collect());
    let in_conda = |name: &&str| packages::conda_version(python.conda.as_ref()?, name);
    constraints
        .extend(["cuda-version", "cudatoolkit"].iter().find_map(in_conda).map(|cuda| Constraint::cuda(&cuda, 0)));

    for constraint in &mut constraints {
        let counts =
            python.found_by != FoundBy::Path || constraint.framework().is_some_and(|it| is_asked_for(it, stated));
        constraint.priority = if counts { Priority::Installed } else { Priority::OnPath };
        constraint.place = FileLine { file: format!("installed in {}", python.prefix.display()), line: 0 };
    }
    constraints
}

fn requirement_of(package: &Distribution) -> Option<Requirement> {
    let mut requirement = Requirement::parse(&format!("{}=={}", package.name, package.version))?;
    requirement.cuda = package.built_with().or(requirement.cuda);
    requirement.cpu_only =
        requirement.cuda.is_none() && matches!(&*package.name, "torch" | "jax" | "jaxlib" | "tensorflow");
    Some(requirement)
}

/// pip keeps what is there if it meets the requirements.
fn is_asked_for(installed: &Requirement, stated: &[Constraint]) -> bool {
    let declared = stated
        .iter()
        .filter(|constraint| matches!(constraint.priority, Priority::Locked | Priority::Exact | Priority::Range));
    let same: Vec<&Requirement> =
        declared.filter_map(Constraint::framework).filter(|it| it.framework == installed.framework).collect();
    !same.is_empty() && same.iter().all(|wanted| wanted.and(installed).is_some() && !wanted.names_series())
}
