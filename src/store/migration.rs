//! Brings a store that an earlier release wrote to today's layout. Records are brought up to date as they are read.

use std::path::PathBuf;

use super::Store;
use super::receipt::CompilerChoice;
use crate::model::version::Version;
use crate::util::error::Result;
use crate::util::{files, text};

impl Store {
    pub(super) fn migrate(&self) -> Result<()> {
        self.rename_defaults_to_views()?;
        self.remove_scans()
    }

    /// The link keeps the paths in existing build folders alive.
    fn rename_defaults_to_views(&self) -> Result<()> {
        let former = self.root.join("defaults");
        let has_views = files::children(&former).iter().any(|view| super::views::real_prefix(view).is_some());
        // Fails if another cudaup has just done it.
        if has_views && !former.is_symlink() && std::fs::rename(&former, self.views()).is_ok() {
            files::replace_link(&former, "views".as_ref())?;
        }
        Ok(())
    }

    fn remove_scans(&self) -> Result<()> {
        let folder = self.root.join("scans");
        let is_scan = |path: &PathBuf| files::name(path).strip_suffix(".json").is_some_and(|id| text::is_hex(id, 16));
        files::children(&folder).into_iter().filter(is_scan).try_for_each(|scan| files::remove(&scan))?;
        let _ = std::fs::remove_dir(folder);
        Ok(())
    }

    /// Removes what the migration has left behind.
    pub(super) fn remove_migration_links(&self) -> Result<()> {
        let link = self.root.join("defaults");
        if link.read_link().is_ok_and(|target| target.as_os_str() == "views") {
            files::remove(&link)?;
        }
        Ok(())
    }
}

impl CompilerChoice {
    /// The first release recorded gcc's version in the description alone.
    pub fn migrate(&mut self) {
        self.gcc = self.gcc.or_else(|| Some(Version::leading(self.description.strip_prefix("gcc ")?)?.major()));
    }
}
