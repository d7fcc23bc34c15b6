//! A model of how each build tool picks its toolkit.

use std::path::{Path, PathBuf};

use crate::host::toolkit_version;
use crate::model::version::Version;
use crate::selection::Toolkit;
use crate::store::views;
use crate::util::files;
use crate::util::vars::{self, Vars};

#[derive(Debug, Clone, Copy)]
enum Lookup {
    /// A variable that names the root.
    Root(&'static str),
    /// A variable that names nvcc.
    Program(&'static str),
    /// The folder of the C++ compiler.
    BesideCompiler,
    /// nvcc on `PATH`, asked for its root, which works through a shim.
    RunNvcc,
    /// Two levels above nvcc on `PATH`, which a shim misleads.
    AboveNvcc,
    UsrLocal,
}
use Lookup::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Nvcc,
    CMake,
    FindCudaToolkit,
    PyTorch,
    Meson,
    CcCrate,
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::CMake => "CMake",
            Self::FindCudaToolkit => "FindCUDAToolkit",
            Self::PyTorch => "PyTorch",
            Self::Meson => "Meson",
            Self::CcCrate => "the cc crate",
        }
    }
}

const TOOLS: [(Tool, &[Lookup]); 6] = [
    (Tool::Nvcc, &[RunNvcc]),
    (Tool::CMake, &[Program("CUDACXX"), BesideCompiler, RunNvcc, Root("CUDA_PATH")]),
    (Tool::FindCudaToolkit, &[Root("CUDAToolkit_ROOT"), Root("CUDA_PATH"), RunNvcc, UsrLocal]),
    (Tool::PyTorch, &[Root("CUDA_HOME"), Root("CUDA_PATH"), AboveNvcc, UsrLocal]),
    (Tool::Meson, &[Root("CUDA_PATH"), Root("CUDA_HOME"), Root("CUDA_ROOT"), UsrLocal]),
    (Tool::CcCrate, &[Program("NVCC"), AboveNvcc]),
];

#[derive(Debug, Clone)]
pub struct Pick {
    pub tool: Tool,
    pub root: PathBuf,
    /// The variable or rule that decided.
    by: Lookup,
    pub version: Option<Version>,
}

impl Pick {
    pub fn variable(&self) -> Option<&'static str> {
        match self.by {
            Root(name) | Program(name) => Some(name),
            BesideCompiler | RunNvcc | AboveNvcc | UsrLocal => None,
        }
    }

    pub fn is_by_path(&self) -> bool {
        matches!(self.by, RunNvcc | AboveNvcc)
    }
}

impl std::fmt::Display for Pick {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let by = match self.by {
            Root(name) | Program(name) => name,
            BesideCompiler => "the C++ compiler's folder",
            RunNvcc | AboveNvcc => "PATH",
            UsrLocal => "its usual place",
        };
        write!(f, "{} takes {} (by {by})", self.tool.name(), self.root.display())
    }
}

/// The first `nvcc` on `PATH`, shim or not.
pub fn first_nvcc(vars: &Vars) -> Option<PathBuf> {
    vars.list("PATH").iter().map(|folder| folder.join("nvcc")).find(|path| files::is_executable(path))
}

/// `selected` is where a shim would lead.
pub fn picks(vars: &Vars, system_root: &Path, selected: Option<&Toolkit>) -> Vec<Pick> {
    let pick = |&(tool, steps): &(Tool, &[Lookup])| {
        let (root, by) = steps.iter().find_map(|step| Some((step.root(vars, system_root, selected)?, *step)))?;
        let root = views::real_prefix(&root).unwrap_or(root);
        let known =
            selected.filter(|toolkit| files::same_file(&toolkit.root, &root)).map(|toolkit| toolkit.version.clone());
        Some(Pick { tool, version: known.or_else(|| toolkit_version::at(&root)), root, by })
    };
    TOOLS.iter().filter_map(pick).collect()
}

impl Lookup {
    fn root(self, vars: &Vars, system_root: &Path, selected: Option<&Toolkit>) -> Option<PathBuf> {
        match self {
            Root(name) => vars.path(name).map(Into::into),
            Program(name) => {
                let view = vars.path(name).and_then(two_levels_above).filter(|root| views::real_prefix(root).is_some());
                view.or_else(|| real_root(&vars.program(&vars.text(name)?)?))
            }
            BesideCompiler => {
                real_root(&vars.program(&vars.text("CXX").unwrap_or("c++".into()))?.with_file_name("nvcc"))
            }
            RunNvcc => match (first_nvcc(vars), selected) {
                (Some(nvcc), Some(toolkit)) if vars::is_shim(&nvcc) || nvcc.starts_with(&toolkit.bin) => {
                    Some(toolkit.root.clone())
                }
                _ => real_root(&vars.program("nvcc")?),
            },
            AboveNvcc => two_levels_above(&first_nvcc(vars)?),
            UsrLocal => Some(system_root.join("usr/local/cuda")).filter(|root| root.is_dir()),
        }
    }
}

fn two_levels_above(nvcc: &Path) -> Option<PathBuf> {
    Some(nvcc.parent()?.parent()?.to_owned())
}

fn real_root(nvcc: &Path) -> Option<PathBuf> {
    two_levels_above(&nvcc.canonicalize().ok()?)
}
