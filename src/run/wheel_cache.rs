//! Gives pip and uv a cache of built wheels for each CUDA, torch and GPU. They would reuse a wheel whatever it was for.
//!
//! Each is a folder inside the tool's own cache, with links to the parts of that cache which hold downloads.

use std::path::{Path, PathBuf};

use crate::config::{pip, uv};
use crate::environment::Change;
use crate::util::vars::Vars;
use crate::util::{digest, files};

const PREFIX: &str = "cudaup-";

struct CachingTool {
    variable: &'static str,
    /// The cache that the user's settings name.
    cache: fn(&Vars) -> Option<PathBuf>,
    /// Where ours go inside it, such that the tool's own command to clear the cache removes them too.
    parent: &'static str,
    /// How the names of the folders with built wheels start.
    built: &'static [&'static str],
}

const TOOLS: [CachingTool; 2] = [
    CachingTool { variable: "PIP_CACHE_DIR", cache: pip::cache, parent: "wheels", built: &["wheels"] },
    CachingTool {
        variable: "UV_CACHE_DIR",
        cache: uv::cache,
        parent: "",
        // The environments of scripts and of `uvx` hold what was built for them.
        built: &["sdists-", "built-wheels-", "builds-", "environments-"],
    },
];

/// `target` is all that a built wheel depends on. A cache that cannot be written is left as it is.
pub fn changes(users_vars: &Vars, target: &str) -> Vec<Change> {
    let name = format!("{PREFIX}{}", &digest::sha256(target)[..12]);
    let redirect = |tool: &CachingTool| {
        let folder = tool.prepare(&(tool.cache)(users_vars)?, &name).ok()?;
        Some(Change::Set(tool.variable, folder.into()))
    };
    TOOLS.iter().filter_map(redirect).collect()
}

impl CachingTool {
    fn prepare(&self, cache: &Path, name: &str) -> std::io::Result<PathBuf> {
        let parent = cache.join(self.parent);
        let folder = parent.join(name);
        std::fs::create_dir_all(&folder)?;
        // The tool starts a new kind of download in our folder, since its name is not known beforehand.
        for earlier in files::children(&parent).iter().filter(|path| files::name(path).starts_with(PREFIX)) {
            for downloads in self.downloads_in(earlier) {
                let shared = cache.join(files::name(&downloads));
                if !downloads.is_symlink() && !shared.exists() && std::fs::rename(&downloads, &shared).is_ok() {
                    let _ = std::os::unix::fs::symlink(&shared, &downloads);
                }
            }
        }
        for link in files::children(&folder).iter().filter(|link| link.is_symlink() && !link.exists()) {
            let _ = std::fs::remove_file(link);
        }
        for shared in self.downloads_in(cache) {
            // Fails where it is there already.
            let _ = std::os::unix::fs::symlink(&shared, folder.join(files::name(&shared)));
        }
        Ok(folder)
    }

    fn downloads_in(&self, cache: &Path) -> Vec<PathBuf> {
        let is_other = |name: &str| self.built.iter().chain(&[PREFIX, "."]).any(|start| name.starts_with(start));
        files::children(cache).into_iter().filter(|path| path.is_dir() && !is_other(files::name(path))).collect()
    }
}
