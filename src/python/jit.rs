//! Recognises packages that compile CUDA when they run.

use std::path::PathBuf;

use super::packages::Distribution;
use crate::model::framework::Framework;
use crate::util::{files, text};

const MAX_MODULES: usize = 300;
/// In the path of a module, these suggest that it builds something. Such modules are read first.
const BUILDER_WORDS: [&str; 6] = ["jit", "build", "compil", "cpp_ext", "backend", "load"];

/// The module with which a package compiles the CUDA sources that it has brought along.
pub fn compiling_module(package: &Distribution) -> Option<PathBuf> {
    if package.name.starts_with("nvidia-") || Framework::of(&package.name).is_some() {
        return None;
    }
    let record = text::read_or_empty(&package.info.join("RECORD"), 16 << 20);
    if !record.contains(".cu,") && !record.contains(".cuh,") {
        return None;
    }
    let mut modules = package.files()?;
    modules.retain(|file| files::name(file).ends_with(".py") && files::name(file) != "setup.py");
    modules.sort_by_cached_key(|module| {
        let path = module.strip_prefix(&package.site).unwrap_or(module).to_string_lossy();
        BUILDER_WORDS.iter().position(|word| path.contains(word)).unwrap_or(BUILDER_WORDS.len())
    });
    modules.into_iter().take(MAX_MODULES).find(|module| {
        let code = text::read_or_empty(module, 1 << 20);
        ["nvcc\"", "nvcc'", "cpp_extension import load", "cpp_extension.load"].iter().any(|sign| code.contains(sign))
    })
}
