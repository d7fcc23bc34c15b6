//! Toolkits that cudaup did not install. Only the record is cudaup's; the toolkit is never written to.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, receipt};
use crate::model::component;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::error::{Result, error};
use crate::util::{files, text};

#[derive(Debug, Clone)]
pub struct Link {
    pub name: String,
    pub root: PathBuf,
    pub version: Version,
    /// Launchers for the CUDA tools, where the toolkit's own `bin` holds other software too.
    pub launchers: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct LinkRecord {
    format: u32,
    version: Version,
    platform: Platform,
}

impl Store {
    fn link_dir(&self, name: &str) -> PathBuf {
        self.root.join("links").join(name)
    }

    pub fn link(&self, name: &str) -> Result<Option<Link>> {
        let folder = self.link_dir(name);
        let path = folder.join("link.json");
        let Ok(json) = std::fs::read(&path) else { return Ok(None) };
        let record: LinkRecord = receipt::parse(&path, &json)?;
        // The target of a symlink can be any bytes, which JSON cannot hold.
        let root = fs_err::read_link(folder.join("root"))?;
        let launchers = Some(folder.join("bin")).filter(|bin| bin.is_dir());
        Ok((record.platform == Platform::host()).then(|| Link {
            name: name.into(),
            root,
            version: record.version,
            launchers,
        }))
    }

    pub fn links(&self) -> Vec<Link> {
        files::children(&self.root.join("links"))
            .iter()
            .filter_map(|folder| self.link(files::name(folder)).ok()?)
            .collect()
    }

    pub fn add_link(&self, name: &str, root: &Path, version: &Version, mixed_with_other_software: bool) -> Result<()> {
        let scratch = self.scratch()?;
        let folder = scratch.path().join("link");
        files::create_public_dir(&folder)?;
        fs_err::os::unix::fs::symlink(root, folder.join("root"))?;
        let tools = component::tools().map(|(tool, _)| (tool, root.join("bin").join(tool)));
        for (tool, real) in tools.filter(|(_, real)| mixed_with_other_software && real.exists()) {
            files::create_public_dir(&folder.join("bin"))?;
            let script =
                [b"#!/bin/sh\nexec ", &*text::shell_word(real.as_os_str().as_encoded_bytes()), b" \"$@\"\n"].concat();
            files::replace(&folder.join("bin").join(tool), script, Some(0o755))?;
        }
        let record = LinkRecord { format: 1, version: version.clone(), platform: Platform::host() };
        files::replace(&folder.join("link.json"), receipt::to_json(&record)?, Some(0o644))?;
        files::create_public_dir(&self.root.join("links"))?;
        if self.link_dir(name).exists() && self.link(name).is_ok_and(|link| link.is_none()) {
            return Err(error!("`{name}` names a toolkit of another platform")
                .hint("use a store for each platform, or another name"));
        }
        self.remove_link(name)?;
        Ok(fs_err::rename(folder, self.link_dir(name))?)
    }

    pub fn remove_link(&self, name: &str) -> Result<()> {
        files::remove(&self.link_dir(name).join("link.json"))?;
        files::remove(&self.link_dir(name))
    }
}
