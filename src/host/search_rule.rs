//! A library that the loader has found, and the rule by which it did.

use std::path::{Path, PathBuf};

use crate::util::files;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rule {
    Path,
    Preload,
    /// Of this file.
    Rpath(PathBuf),
    /// This entry.
    LibraryPath(PathBuf),
    Runpath(PathBuf),
    Cache,
    Default,
}

impl Rule {
    pub fn id(&self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Preload => "LD_PRELOAD",
            Self::Rpath(_) => "RPATH",
            Self::LibraryPath(_) => "LD_LIBRARY_PATH",
            Self::Runpath(_) => "RUNPATH",
            Self::Cache => "ld.so.cache",
            Self::Default => "default folders",
        }
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Rpath(file) | Self::Runpath(file) => write!(f, "{} of {}", self.id(), files::name(file)),
            Self::LibraryPath(entry) => write!(f, "LD_LIBRARY_PATH entry {}", entry.display()),
            _ => f.write_str(self.id()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Found {
    pub path: PathBuf,
    pub rule: Rule,
}

/// Resolves the `..` steps that RPATHs are full of, and keeps the file's own name.
pub fn tidy(path: &Path) -> PathBuf {
    let has_steps =
        path.components().any(|part| !matches!(part, std::path::Component::Normal(_) | std::path::Component::RootDir));
    if !has_steps {
        return path.components().collect();
    }
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(path.file_name()).map_or_else(|| path.components().collect(), |(folder, name)| folder.join(name))
}
