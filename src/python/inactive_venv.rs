//! Looks into a `.venv` that nobody activated. It may be a stranger's, and this runs at every prompt,
//! so no link in it is followed and only so many names are read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{VenvConfig, wheels};
use crate::model::library::is_cuda_soname;
use crate::util::files;

/// The wheels of a framework come to about 200.
const MAX_NAMES: usize = 2_000;

#[derive(Debug, Clone)]
pub struct InactiveVenv {
    pub prefix: PathBuf,
    /// NVIDIA's libraries in it, by file name.
    pub libraries: BTreeMap<String, PathBuf>,
    pub made_by_uv: bool,
}

impl InactiveVenv {
    /// `None` if it is no whole virtualenv, or if some of it is out of sight.
    pub fn survey(prefix: &Path) -> Option<Self> {
        let real = prefix.canonicalize().ok()?;
        let config = VenvConfig::read(&real)?;
        if config.includes_system_packages() {
            return None;
        }
        let mut lister = Lister { names_left: MAX_NAMES };
        let mut libraries = BTreeMap::new();
        for version in lister.list(&real, "lib")? {
            for file in lister.files_of_wheels(&version.join("site-packages"))? {
                if is_cuda_soname(files::name(&file)) {
                    libraries.insert(files::name(&file).to_owned(), file);
                }
            }
        }
        Some(Self { prefix: prefix.to_owned(), libraries, made_by_uv: config.get("uv").is_some() })
    }
}

struct Lister {
    names_left: usize,
}

impl Lister {
    fn files_of_wheels(&mut self, site: &Path) -> Option<Vec<PathBuf>> {
        if site.parent()?.is_symlink() {
            return None;
        }
        let mut packages = self.list(site, "nvidia")?;
        packages.extend(wheels::STANDALONE.iter().chain([&wheels::BUNDLING]).map(|name| site.join(name)));
        let mut found = Vec::new();
        for package in packages {
            found.extend(self.list(&package, "lib")?);
        }
        Some(found)
    }

    /// The entries of `parent/name`; none if that is no folder. `None` if either is a link, or the allowance is spent.
    fn list(&mut self, parent: &Path, name: &str) -> Option<Vec<PathBuf>> {
        let folder = parent.join(name);
        if parent.is_symlink() || folder.is_symlink() {
            return None;
        }
        let entries = match std::fs::read_dir(&folder) {
            Ok(entries) => entries,
            Err(_) if !folder.is_dir() => return Some(Vec::new()),
            Err(_) => return None,
        };
        let paths: Vec<PathBuf> = entries.flatten().take(self.names_left + 1).map(|entry| entry.path()).collect();
        self.names_left = self.names_left.checked_sub(paths.len())?;
        Some(paths)
    }
}
