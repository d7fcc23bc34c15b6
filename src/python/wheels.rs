//! Where wheels keep NVIDIA's libraries.

use std::path::{Path, PathBuf};

use super::PythonEnv;
use crate::model::library::is_cuda_soname;
use crate::util::files;

/// Packages outside `nvidia/` whose `lib` is NVIDIA's.
pub const STANDALONE: [&str; 2] = ["cusparselt", "cutensor"];
/// Older releases of this package bundle the CUDA libraries in their own `lib`.
pub const BUNDLING: &str = "torch";

/// The folders of a `site-packages` that hold NVIDIA's libraries under their usual names.
pub fn library_folders(site: &Path) -> Vec<PathBuf> {
    let packages = files::children(&site.join("nvidia")).into_iter().chain(STANDALONE.map(|name| site.join(name)));
    let mut folders: Vec<PathBuf> = packages.map(|package| package.join("lib")).filter(|lib| lib.is_dir()).collect();
    let bundled = site.join(BUNDLING).join("lib");
    if files::children(&bundled).iter().any(|file| is_cuda_soname(files::name(file))) {
        folders.push(bundled);
    }
    folders
}

pub fn has_nvidias(site: &Path) -> bool {
    ["nvidia"].iter().chain(&STANDALONE).any(|name| site.join(name).is_dir())
}

/// Whether the environment has a package that loads the toolkit's libraries by their bare names.
pub fn needs_toolkit(python: &PythonEnv) -> bool {
    const ALWAYS: [&str; 6] =
        ["cupy", "onnxruntime/capi/libonnxruntime_providers_cuda.so", "pycuda", "mxnet", "numba_cuda", "tensorrt"];
    /// These find NVIDIA's wheels by themselves.
    const WITHOUT_WHEELS: [&str; 4] = ["tensorflow", "jax", "jax_plugins", "paddle"];
    let has_any = |names: &[&str]| python.sites.iter().any(|site| names.iter().any(|name| site.join(name).exists()));
    has_any(&ALWAYS) || (has_any(&WITHOUT_WHEELS) && !has_any(&["nvidia/cublas", "nvidia/cu13"]))
}
