//! Which Python environment may put folders on `LD_LIBRARY_PATH`, and which others have to be spared.

use std::path::{Path, PathBuf};

use super::Purpose;
use crate::python::inactive_venv::InactiveVenv;
use crate::python::tracked::is_tracked;
use crate::python::{FoundBy, Place, PythonEnv};
use crate::util::files;

#[derive(Debug, Clone, Default)]
pub struct PythonInUse {
    /// Its folders may go on the path.
    pub trusted: Option<PythonEnv>,
    /// A `.venv` that is only read.
    pub inactive: Option<InactiveVenv>,
    /// The sign of an environment that cudaup cannot see, or that does not exist yet.
    pub unseen: Option<PathBuf>,
}

impl PythonInUse {
    pub fn find(place: Place, purpose: Purpose, program: Option<&Path>) -> Self {
        if let Some(environment) = program.and_then(|program| place.environment_of(program)) {
            return Self { trusted: Some(environment), ..Self::default() };
        }
        if let Some(environment) = place.activated() {
            let passed_over = place.uv_project().filter(|(_, uvs)| !files::same_file(uvs, &environment.prefix));
            return Self { trusted: Some(environment), inactive: None, unseen: passed_over.map(|(lock, _)| lock) };
        }
        match place.project_venv() {
            Some(venv) if purpose == Purpose::Command && files::is_users_own(&venv) && !is_tracked(&venv) => {
                Self::with_own_venv(place, &venv)
            }
            Some(venv) => Self::beside_inactive_venv(place, venv),
            None => Self::without_venv(place),
        }
    }

    fn with_own_venv(place: Place, venv: &Path) -> Self {
        let trusted = PythonEnv::at(venv, FoundBy::ProjectVenv, place.vars);
        let is_made = trusted.as_ref().is_some_and(|environment| !environment.sites.is_empty());
        Self { trusted, inactive: None, unseen: if is_made { None } else { place.project_marker() } }
    }

    fn beside_inactive_venv(place: Place, venv: PathBuf) -> Self {
        let inactive = InactiveVenv::survey(&venv);
        // `uv run` fills the environment just before it starts Python, and no prompt comes between.
        let may_change = inactive.as_ref().is_none_or(|inactive| inactive.made_by_uv);
        let unseen = if may_change { Some(venv) } else { place.uv_project().map(|(lock, _)| lock) };
        Self { trusted: place.ambient(), inactive, unseen }
    }

    fn without_venv(place: Place) -> Self {
        let trusted = place.ambient();
        let is_put_first = trusted.as_ref().is_some_and(|environment| environment.is_virtualenv);
        let unseen = if is_put_first { place.uv_project().map(|(lock, _)| lock) } else { place.project_marker() };
        Self { trusted, inactive: None, unseen }
    }
}
