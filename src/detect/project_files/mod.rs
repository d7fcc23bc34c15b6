//! Reads what a project's files say about CUDA and frameworks. None of them is ever run.

pub mod cargo;
mod cmake;
mod conda;
mod docker_and_ci;
mod images;
mod list;
mod locks;
mod package_sources;
pub mod pyproject;
mod reading;
mod readme;
mod requirements_txt;
mod setuptools;
mod toml_tree;

use std::collections::BTreeSet;
use std::path::Path;

use super::constraint::{Claim, Constraint, Priority};
use super::tree::{Role, Tree, file_name};
use crate::util::error::{Result, error};
use crate::util::{files, text};
use requirements_txt::Includes;

pub use list::merged;
pub use package_sources::PackageSources;
use reading::{LIMIT, REQUIREMENTS_LIMIT, placed};

const MAX_FILES: usize = 2_000;
const MAX_BYTES: usize = 64_000_000;
const MAX_CONSTRAINTS: usize = 20_000;

/// Gives the constraints in a file's text, each with its line. An error starts with a line's number.
type Parser = fn(&str) -> Result<Vec<Constraint>>;

#[derive(Clone, Copy)]
enum FileFormat {
    /// It may include other files.
    Requirements,
    Plain(Parser),
    Lock(Parser),
}

/// Every parser, for the fuzzer.
pub const PARSERS: [Parser; 16] = [
    locks::of_toml,
    locks::of_pipfile,
    pyproject::of_pyproject,
    pyproject::of_pipfile,
    pyproject::of_pixi,
    setuptools::of_script,
    setuptools::of_settings,
    conda::of_environment,
    conda::of_addresses,
    docker_and_ci::of_dockerfile,
    docker_and_ci::of_container,
    docker_and_ci::of_ci,
    cmake::read,
    cargo::of_manifest,
    cargo::of_lock,
    readme::read,
];

impl FileFormat {
    fn of(path: &str) -> Option<Self> {
        let path = path.to_lowercase();
        let name = file_name(&path);
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let (is_yaml, is_text) = (matches!(extension, "yml" | "yaml"), matches!(extension, "txt" | "in"));
        let is_called = |words: &[&str]| words.iter().any(|word| stem.contains(word));
        let lies_in = |folders: &[&str]| path.rsplit('/').skip(1).any(|folder| folders.contains(&folder));
        Some(match name {
            "uv.lock" | "poetry.lock" | "pdm.lock" => Self::Lock(locks::of_toml),
            "pipfile.lock" => Self::Lock(locks::of_pipfile),
            "pixi.lock" => Self::Lock(conda::of_addresses),
            "cargo.lock" => Self::Lock(cargo::of_lock),
            "pyproject.toml" => Self::Plain(pyproject::of_pyproject),
            "pipfile" => Self::Plain(pyproject::of_pipfile),
            "pixi.toml" => Self::Plain(pyproject::of_pixi),
            "setup.py" => Self::Plain(setuptools::of_script),
            "setup.cfg" => Self::Plain(setuptools::of_settings),
            "cmakelists.txt" => Self::Plain(cmake::read),
            "cargo.toml" => Self::Plain(cargo::of_manifest),
            "jenkinsfile" => Self::Plain(docker_and_ci::of_ci),
            _ if extension == "cmake" && !stem.starts_with("find") => Self::Plain(cmake::read),
            _ if extension == "toml" && stem.starts_with("pylock") => Self::Lock(locks::of_toml),
            _ if is_dockerfile(name, extension) => Self::Plain(docker_and_ci::of_dockerfile),
            _ if is_yaml && (lies_in(CI_FOLDERS) || is_called(CI_FILES)) => Self::Plain(docker_and_ci::of_ci),
            _ if is_yaml && (is_called(&["compose"]) || stem == "cog") => Self::Plain(docker_and_ci::of_container),
            _ if is_called(&["devcontainer", "docker-bake", "singularity", "apptainer"])
                && !matches!(extension, "md" | "py" | "sif") =>
            {
                Self::Plain(docker_and_ci::of_container)
            }
            _ if is_called(&["conda-lock", "spec-file", "conda-linux-64"]) => Self::Lock(conda::of_addresses),
            _ if is_text && (is_called(&["requirements"]) || lies_in(&["requirements"])) => Self::Requirements,
            _ if is_yaml && (is_called(&["env", "conda"]) || lies_in(CONDA_FOLDERS) || !path.contains('/')) => {
                Self::Plain(conda::of_environment)
            }
            _ if extension == "def" => Self::Plain(docker_and_ci::of_container),
            _ if matches!(stem, "readme" | "install")
                && matches!(extension, "md" | "rst" | "txt" | "")
                && path.matches('/').count() < 2 =>
            {
                Self::Plain(readme::read)
            }
            _ => return None,
        })
    }

    fn limit(self) -> u64 {
        match self {
            Self::Requirements => REQUIREMENTS_LIMIT,
            Self::Plain(_) => LIMIT,
            Self::Lock(_) => 32 * LIMIT,
        }
    }
}

const CONDA_FOLDERS: &[&str] =
    &["conda", ".conda", "env", "envs", "environment", "environments", "requirements", "install", "setup", "docker"];
const CI_FOLDERS: &[&str] = &[".github", ".gitlab", ".circleci", ".buildkite", ".azure-pipelines", ".azure", ".ci"];
const CI_FILES: &[&str] = &[".gitlab-ci", "azure-pipelines", ".travis", "bitbucket-pipelines"];

fn is_dockerfile(name: &str, extension: &str) -> bool {
    (name.contains("dockerfile") || name.contains("containerfile"))
        && !matches!(extension, "md" | "py" | "sh" | "dockerignore" | "yml" | "yaml")
}

pub fn is_statement(path: &str) -> bool {
    FileFormat::of(path).is_some()
}

#[derive(Default)]
pub struct Statements {
    pub constraints: Vec<Constraint>,
    /// The files that could not be read, each with the reason.
    pub skipped: Vec<(String, String)>,
}

pub fn read_all(tree: &Tree) -> Statements {
    let (mut statements, mut includes, mut bytes) = (Statements::default(), Includes::new(&tree.top), 0);
    for (count, (path, format)) in tree.files.iter().filter_map(|path| Some((path, FileFormat::of(path)?))).enumerate()
    {
        if count >= MAX_FILES
            || bytes > MAX_BYTES
            || statements.constraints.len() > MAX_CONSTRAINTS
            || tree.is_out_of_time()
        {
            let reason = format!("it and those after it are past the limit of {MAX_FILES} such files or 64 MB");
            statements.skipped.push((path.clone(), reason));
            break;
        }
        bytes += tree.top.join(path).metadata().map_or(0, |file| file.len().min(format.limit()) as usize);
        match read(&tree.top, path, format, &mut includes) {
            Ok(constraints) => statements
                .constraints
                .extend(constraints.into_iter().map(|constraint| constraint.at_best(best_priority_in(path)))),
            Err(cause) => statements.skipped.push((path.clone(), cause.message)),
        }
    }
    demote_matrices(&mut statements.constraints);
    statements
}

/// A file that the user names. One of an unknown name is told by its ending.
pub fn read_one(path: &Path) -> Result<Vec<Constraint>> {
    let (name, folder) = (files::name(path), path.parent().unwrap_or(path));
    if !path.exists() {
        return Err(error!("{} does not exist", path.display()).hint("check the path"));
    }
    let below_its_folders = path.to_string_lossy();
    let format =
        FileFormat::of(&below_its_folders).or_else(|| FileFormat::of(name)).unwrap_or(match name.rsplit('.').next() {
            Some("toml") => FileFormat::Plain(pyproject::of_pyproject),
            Some("lock") => FileFormat::Lock(locks::of_toml),
            _ => FileFormat::Requirements,
        });
    let mut constraints = read(folder, name, format, &mut Includes::new(folder)).map_err(|cause| {
        cause.within(path.display()).hint("correct it, or name the framework: `cudaup suggest torch==2.4`")
    })?;
    demote_matrices(&mut constraints);
    Ok(constraints)
}

fn read(top: &Path, path: &str, format: FileFormat, includes: &mut Includes) -> Result<Vec<Constraint>> {
    let (FileFormat::Plain(parse) | FileFormat::Lock(parse)) = format else {
        return Ok(includes.read(&top.join(path))?.constraints);
    };
    let constraints = parse(&text::read(&top.join(path), format.limit())?.unwrap_or_default())?;
    Ok(placed(constraints, top, &top.join(path)))
}

/// What a file's place and name say about how much the project depends on it.
fn best_priority_in(path: &str) -> Priority {
    const OPTIONAL: &str = "dev test tests testing doc docs lint optional extra extras nightly \
        cpu rocm hip amd tpu xpu npu hpu neuron mac macos osx win windows jetson l4t tegra";
    let lower = path.to_lowercase();
    if lower.split('/').any(|folder| CI_FOLDERS.contains(&folder)) {
        return if Role::of(path) == Role::Main { Priority::Ci } else { Priority::Example };
    }
    if Role::of(path) != Role::Main {
        return Priority::Example;
    }
    let mut words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    if words.any(|word| OPTIONAL.split(' ').any(|optional| optional == word)) {
        Priority::Optional
    } else {
        Priority::Installed
    }
}

/// A CI that tries several releases says that each works, and chooses none.
fn demote_matrices(constraints: &mut [Constraint]) {
    let in_ci = || constraints.iter().filter(|constraint| constraint.priority == Priority::Ci);
    let toolkits: BTreeSet<_> = in_ci()
        .filter_map(|constraint| match &constraint.claim {
            Claim::Cuda(versions) => versions.pinned(),
            Claim::Framework(requirement) => requirement.cuda.clone(),
            Claim::Package(_) => None,
        })
        .map(|cuda| cuda.series())
        .collect();
    let releases: BTreeSet<_> = in_ci().filter_map(|constraint| constraint.framework()?.versions.pinned()).collect();
    if toolkits.len() > 1 || releases.len() > 1 {
        constraints
            .iter_mut()
            .filter(|constraint| constraint.priority == Priority::Ci)
            .for_each(|constraint| constraint.priority = Priority::Matrix);
    }
}
