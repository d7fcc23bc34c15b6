//! A toolkit that the user has activated by other means. The default yields to it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Context;
use crate::util::files;
use crate::util::vars::Vars;

/// Besides `CUDA_HOME`, the variables in which build tools look for a toolkit's root.
pub const ROOT_VARIABLES: [&str; 4] = ["CUDAToolkit_ROOT", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT", "CUDA_TOOLKIT_ROOT_DIR"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExternalToolkit {
    pub root: PathBuf,
    pub sign: Sign,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    CudaHome,
    Variable(&'static str),
    Conda,
    Path,
}

impl ExternalToolkit {
    /// `users_vars` lacks cudaup's own changes. `known` is the root that was found ahead on `PATH` earlier,
    /// when cudaup's entries were still there to compare with.
    pub fn find(context: &Context, users_vars: &Vars, known: Option<&Path>) -> Option<Self> {
        let own_folders = context.own_folders();
        let is_ours = |path: &Path| own_folders.iter().any(|folder| path.starts_with(folder));
        let value = |name: &str| users_vars.path(name).filter(|path| !is_ours(path));
        let external = |root: &Path, sign| Some(Self { root: root.to_owned(), sign });

        if let Some(root) = value("CUDA_HOME") {
            return external(root, Sign::CudaHome);
        }
        for name in ["CUDA_PATH"].into_iter().chain(ROOT_VARIABLES) {
            if let Some(root) = value(name).filter(|root| root.is_dir()) {
                return external(root, Sign::Variable(name));
            }
        }
        for name in ["CUDACXX", "NVCC"] {
            if let Some(nvcc) = value(name).filter(|nvcc| nvcc.is_absolute() && files::is_executable(nvcc)) {
                return external(nvcc.ancestors().nth(2)?, Sign::Variable(name));
            }
        }
        if let Some(prefix) = value("CONDA_PREFIX").filter(|prefix| prefix.join("bin/nvcc").exists()) {
            return external(prefix, Sign::Conda);
        }
        let nvcc = users_vars.program("nvcc")?;
        let (bin, root) = (nvcc.parent()?, nvcc.ancestors().nth(2)?);
        let is_from_module = users_vars.get("LOADEDMODULES").is_some() && !root.starts_with("/usr");
        let is_distributions = root == Path::new("/usr") || root == Path::new("/");
        let is_activated = known == Some(root) || is_from_module || is_ahead_of_cudaup(context, bin, &is_ours);
        if is_distributions || !is_activated {
            return None;
        }
        external(root, Sign::Path)
    }
}

fn is_ahead_of_cudaup(context: &Context, bin: &Path, is_ours: &dyn Fn(&Path) -> bool) -> bool {
    let entries = context.vars.list("PATH");
    let is_cudaups = |entry: &PathBuf| is_ours(entry) || context.stores().any(|store| *entry == store.shims());
    let Some(first_of_cudaup) = entries.iter().position(is_cudaups) else { return false };
    entries[..first_of_cudaup].iter().any(|entry| entry == bin)
}

impl fmt::Display for ExternalToolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root = self.root.display();
        match self.sign {
            Sign::CudaHome => write!(f, "CUDA_HOME={root}, which cudaup did not set"),
            Sign::Variable(name) => write!(f, "the toolkit in {root}, which {name} names"),
            Sign::Conda => write!(f, "the toolkit of the conda environment {root}"),
            Sign::Path => write!(f, "the toolkit in {root}, which was put on PATH"),
        }
    }
}
