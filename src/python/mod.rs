//! Reads Python environments, without running Python.

mod find;
pub mod inactive_venv;
pub mod install_command;
pub mod jit;
pub mod lending;
pub mod marker;
pub mod packages;
pub mod requirement;
pub mod startup_file;
pub mod tokens;
pub mod torch;
pub mod tracked;
pub mod wheels;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::util::vars::Vars;
use crate::util::{files, text};
pub use find::{Place, markers};

#[derive(Debug, Clone)]
pub struct PythonEnv {
    pub prefix: PathBuf,
    pub found_by: FoundBy,
    /// Its `site-packages` folders, in import order.
    pub sites: Vec<PathBuf>,
    /// Those that its first `pip install` would make.
    pub future_sites: Vec<PathBuf>,
    /// The conda environment that it is, or stands on.
    pub conda: Option<PathBuf>,
    pub is_virtualenv: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FoundBy {
    Command,
    VirtualEnv,
    CondaPrefix,
    ProjectVenv,
    Path,
}

impl fmt::Display for FoundBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command => "the command's path",
            Self::VirtualEnv => "VIRTUAL_ENV",
            Self::CondaPrefix => "CONDA_PREFIX",
            Self::ProjectVenv => "the project's .venv",
            Self::Path => "the first python3 on PATH",
        })
    }
}

impl PythonEnv {
    pub fn at(prefix: &Path, found_by: FoundBy, vars: &Vars) -> Option<Self> {
        prefix.is_dir().then(|| Self::of_version(prefix, &version_of(prefix).unwrap_or_default(), found_by, vars))
    }

    /// `version` is a folder name such as `python3.11`.
    fn of_version(prefix: &Path, version: &str, found_by: FoundBy, vars: &Vars) -> Self {
        let config = VenvConfig::read(prefix);
        let mut prefixes = Vec::new();
        let installation = match &config {
            Some(config) => {
                prefixes.push(prefix.to_owned());
                config.visible_base()
            }
            None => Some(prefix),
        };
        if let Some(installation) = installation {
            prefixes.extend(user_base(vars));
            if installation == Path::new("/usr") {
                prefixes.push("/usr/local".into());
            }
            prefixes.push(installation.to_owned());
        }
        let usual_site = |prefix: &PathBuf| {
            let name = if prefix == Path::new("/usr/local") { "dist-packages" } else { "site-packages" };
            prefix.join("lib").join(version).join(name)
        };
        Self {
            prefix: prefix.to_owned(),
            found_by,
            future_sites: prefixes.iter().map(usual_site).filter(|site| !site.exists()).collect(),
            sites: sites_below(&prefixes, version),
            conda: installation.filter(|installation| is_conda(installation)).map(Path::to_owned),
            is_virtualenv: config.is_some(),
        }
    }

    /// The tag of the wheels for it, such as `cp311`.
    pub fn tag(&self) -> Option<String> {
        Some(format!("cp{}", files::name(self.sites.first()?.parent()?).strip_prefix("python")?.replace('.', "")))
    }

    pub fn is_made_by_uv(&self) -> bool {
        VenvConfig::read(&self.prefix).is_some_and(|config| config.get("uv").is_some())
    }

    /// Whether the user asked for it. A `.venv` that merely lies there may have come with a clone.
    pub fn is_chosen(&self) -> bool {
        self.found_by != FoundBy::ProjectVenv
    }
}

/// A virtualenv's `pyvenv.cfg`.
pub struct VenvConfig(String);

impl VenvConfig {
    pub fn read(prefix: &Path) -> Option<Self> {
        text::read(&prefix.join("pyvenv.cfg"), 64_000).ok()?.map(Self)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let mut pairs = self.0.lines().filter_map(|line| line.split_once('='));
        pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
    }

    fn includes_system_packages(&self) -> bool {
        self.get("include-system-site-packages").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The installation that it was made from, if it sees that one's packages.
    fn visible_base(&self) -> Option<&Path> {
        if !self.includes_system_packages() {
            return None;
        }
        Path::new(self.get("home")?).parent()
    }
}

pub fn is_conda(prefix: &Path) -> bool {
    prefix.join("conda-meta").is_dir()
}

fn user_base(vars: &Vars) -> Option<PathBuf> {
    if vars.get("PYTHONNOUSERSITE").is_some() {
        return None;
    }
    vars.path("PYTHONUSERBASE").map(Into::into).or_else(|| Some(vars.path("HOME")?.join(".local")))
}

fn sites_below(prefixes: &[PathBuf], version: &str) -> Vec<PathBuf> {
    let mut sites: Vec<PathBuf> = Vec::new();
    for prefix in prefixes {
        for (lib, name) in [("lib", "site-packages"), ("lib", "dist-packages"), ("lib64", "site-packages")] {
            let site = prefix.join(lib).join(version).join(name);
            if site.is_dir() && !sites.iter().any(|known| files::same_file(known, &site)) {
                sites.push(site);
            }
        }
    }
    sites
}

fn version_of(prefix: &Path) -> Option<String> {
    let has_site =
        |name: &str| name.starts_with("python3.") && prefix.join("lib").join(name).join("site-packages").is_dir();
    // Following the interpreter's link spares listing a conda environment's large `lib`.
    let linked = prefix.join("bin/python3").canonicalize().ok().map(|real| files::name(&real).to_owned());
    linked.filter(|name| has_site(name)).or_else(|| {
        let folders = files::children(&prefix.join("lib"));
        folders
            .iter()
            .rev()
            .filter(|folder| !folder.is_symlink())
            .map(|folder| files::name(folder))
            .find(|name| has_site(name))
            .map(Into::into)
    })
}
