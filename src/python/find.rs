//! Finds the Python environment and the Python project that a command runs in.

use std::path::{Path, PathBuf};

use super::{FoundBy, PythonEnv, is_conda, version_of};
use crate::util::files;
use crate::util::vars::Vars;

/// uv, Poetry and pixi look for these in every folder above.
const INHERITED_MARKERS: [&str; 2] = ["pyproject.toml", "pixi.toml"];
/// These count in the working directory and beside the pin.
const LOCAL_MARKERS: [&str; 6] =
    ["requirements.txt", "setup.py", "Pipfile", "environment.yml", "environment.yaml", "uv.lock"];

/// The files that count in a folder. `is_local` is for the working directory and the pin's.
pub fn markers(is_local: bool) -> impl Iterator<Item = &'static str> {
    INHERITED_MARKERS.into_iter().chain(LOCAL_MARKERS.into_iter().filter(move |name| is_local || *name == "uv.lock"))
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub vars: &'a Vars,
    pub cwd: Option<&'a Path>,
    /// The folder of the pin.
    pub project: Option<&'a Path>,
}

impl Place<'_> {
    /// The environment that the user most likely means, chosen or not.
    pub fn likely_environment(&self) -> Option<PythonEnv> {
        let of_project = || PythonEnv::at(&self.project_venv()?, FoundBy::ProjectVenv, self.vars);
        self.activated().or_else(of_project).or_else(|| self.ambient())
    }

    /// The environment of a program that is given by its path.
    pub fn environment_of(&self, program: &Path) -> Option<PythonEnv> {
        if program.components().count() <= 2 {
            return None;
        }
        let prefix = files::absolute(program.parent()?.parent()?);
        if !prefix.join("pyvenv.cfg").exists() && !is_conda(&prefix) {
            return None;
        }
        PythonEnv::at(&prefix, FoundBy::Command, self.vars)
    }

    /// The environment that a variable names, or the project's `.venv` if it is first on `PATH`.
    pub fn activated(&self) -> Option<PythonEnv> {
        if let Some(environment) = self.named_by("VIRTUAL_ENV", FoundBy::VirtualEnv) {
            return Some(environment);
        }
        // conda activates `base` in every shell, which says nothing about the project.
        let conda_is_base = self.vars.get("CONDA_DEFAULT_ENV").is_some_and(|name| name == "base");
        if !conda_is_base && let Some(environment) = self.named_by("CONDA_PREFIX", FoundBy::CondaPrefix) {
            return Some(environment);
        }
        let venv = self.project_venv()?;
        let first_bin = self.vars.program("python3")?.parent()?.to_owned();
        // By the prefix and not by `bin`, which a clone could link to the system's.
        if !files::same_file(first_bin.parent()?, &venv) || !first_bin.with_file_name("pyvenv.cfg").exists() {
            return None;
        }
        PythonEnv::at(first_bin.parent()?, FoundBy::Path, self.vars)
    }

    /// What `python` is when nothing was activated.
    pub fn ambient(&self) -> Option<PythonEnv> {
        self.named_by("CONDA_PREFIX", FoundBy::CondaPrefix).or_else(|| self.on_path())
    }

    pub fn project_venv(&self) -> Option<PathBuf> {
        let cwd = self.cwd?;
        let top = self.project.unwrap_or(cwd);
        let folders = files::ancestors_with(cwd, ".venv").take_while(|folder| folder.starts_with(top));
        folders.take(1).map(|folder| folder.join(".venv")).find(|venv| venv.is_dir())
    }

    /// The file that makes this a Python project.
    pub fn project_marker(&self) -> Option<PathBuf> {
        let cwd = self.cwd?;
        let inherited = |name: &&str| Some(files::ancestors_with(cwd, name).next()?.join(name));
        let local =
            [cwd].into_iter().chain(self.project).flat_map(|folder| LOCAL_MARKERS.map(|name| folder.join(name)));
        INHERITED_MARKERS
            .iter()
            .find_map(inherited)
            .or_else(|| local.into_iter().find(|path| path.symlink_metadata().is_ok()))
    }

    /// The lock of the uv project that this is, and the environment that `uv run` takes whichever one is active.
    pub fn uv_project(&self) -> Option<(PathBuf, PathBuf)> {
        let folder = files::ancestors_with(self.cwd?, "uv.lock").next()?;
        let environment = folder.join(self.vars.path("UV_PROJECT_ENVIRONMENT").unwrap_or(Path::new(".venv")));
        Some((folder.join("uv.lock"), environment))
    }

    fn named_by(&self, variable: &str, found_by: FoundBy) -> Option<PythonEnv> {
        PythonEnv::at(self.vars.path(variable).filter(|prefix| prefix.is_absolute())?, found_by, self.vars)
    }

    fn on_path(&self) -> Option<PythonEnv> {
        let python = self.vars.programs("python3").find_map(|python| match pyenv_root(&python) {
            Some(root) => pyenv_python(root, self.vars, self.cwd),
            None => Some(python),
        })?;
        self.installation_of(&python)
    }

    /// Whatever an interpreter belongs to, the system's Python included.
    pub fn installation_of(&self, python: &Path) -> Option<PythonEnv> {
        let real = python.canonicalize().ok()?;
        let virtualenv = python.parent()?.parent().filter(|prefix| prefix.join("pyvenv.cfg").exists());
        let prefix = virtualenv.or(real.parent()?.parent())?;
        let version = match files::name(&real) {
            name if name.starts_with("python3.") => name.to_owned(),
            _ => version_of(prefix).unwrap_or_default(),
        };
        Some(PythonEnv::of_version(prefix, &version, FoundBy::Path, self.vars))
    }
}

fn pyenv_root(python: &Path) -> Option<&Path> {
    python.parent().filter(|folder| folder.ends_with("shims"))?.parent().filter(|root| root.join("versions").is_dir())
}

/// The interpreter that a pyenv shim would start; `None` for `system`.
fn pyenv_python(root: &Path, vars: &Vars, cwd: Option<&Path>) -> Option<PathBuf> {
    let nearest = cwd.and_then(|cwd| files::ancestors_with(cwd, ".python-version").next());
    let local = nearest.map(|folder| folder.join(".python-version")).into_iter();
    let from_file =
        || local.chain([root.join("version")]).find_map(|file| crate::util::text::read(&file, 4096).ok()?);
    let wanted = vars.text("PYENV_VERSION").or_else(from_file)?;
    let wanted = wanted.split([':', '\n', ' ']).next()?;
    let versions = files::children(&root.join("versions"));
    let fits = |folder: &&PathBuf| {
        files::name(folder).strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let newest =
        versions.iter().filter(fits).max_by_key(|folder| crate::model::version::Version::leading(files::name(folder)));
    Some(newest?.join("bin/python3"))
}
