//! Folders of links into a Python environment's wheels, laid out as a prefix. Each serves one project with one series of CUDA.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Store;
use super::receipt::to_json;
use crate::model::version::{Request, Version};
use crate::util::error::Result;
use crate::util::{digest, files};

const RECORD: &str = ".cudaup-borrowed.json";

/// Whom a folder is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Borrower {
    pub project: Option<PathBuf>,
    /// Not the release, which another project's install can move on.
    pub series: Version,
    /// The prefix of the Python environment.
    pub python: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BorrowRecord {
    pub borrower: Borrower,
    /// What was asked for, to find the toolkit again.
    pub request: Request,
    pub sites: Vec<PathBuf>,
    /// The `.dist-info` folder of each wheel, by the part that it lends.
    pub wheels: BTreeMap<String, PathBuf>,
}

impl BorrowRecord {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&files::read_bounded(&folder.join(RECORD), 100_000).ok()??).ok()
    }

    /// Whether the project or the environment is gone.
    pub fn is_orphaned(&self) -> bool {
        let Borrower { project, python, .. } = &self.borrower;
        project.iter().chain([python]).any(|folder| !folder.exists())
    }
}

impl Store {
    pub fn borrowed(&self) -> PathBuf {
        self.root.join("borrowed")
    }

    /// The name outlasts upgrades, because build folders record it.
    pub fn borrowed_by(&self, borrower: &Borrower) -> PathBuf {
        let folders = borrower.project.iter().chain([&borrower.python]);
        let key: Vec<&[u8]> = folders.map(|folder| folder.as_os_str().as_encoded_bytes()).collect();
        self.borrowed().join(format!("{}-{}", borrower.series, &digest::sha256(key.join(&0))[..12]))
    }

    pub fn borrowings(&self) -> Vec<(PathBuf, BorrowRecord)> {
        let with_record = |folder: PathBuf| BorrowRecord::read(&folder).map(|record| (folder, record));
        files::children(&self.borrowed()).into_iter().filter_map(with_record).collect()
    }

    /// Writes only what differs, and the record last.
    pub fn write_borrowed(&self, record: &BorrowRecord, links: &BTreeMap<String, PathBuf>) -> Result<()> {
        let folder = self.borrowed_by(&record.borrower);
        remove_links(&folder, |name| !links.contains_key(name))?;
        for (name, target) in links {
            let link = folder.join(name);
            files::create_public_dir(link.parent().unwrap_or(&folder))?;
            files::replace_link(&link, target)?;
        }
        if BorrowRecord::read(&folder).as_ref() != Some(record) {
            files::create_public_dir(&folder)?;
            files::replace(&folder.join(RECORD), to_json(record)?, Some(0o644))?;
        }
        Ok(())
    }
}

/// Whatever else someone has put there stays.
pub fn remove(folder: &Path) -> Result<()> {
    remove_links(folder, |_| true)?;
    files::remove(&folder.join(RECORD))?;
    for empty in [&folder.join("include"), &folder.join("lib"), folder].into_iter().chain(folder.parent()) {
        let _ = std::fs::remove_dir(empty);
    }
    Ok(())
}

fn remove_links(folder: &Path, is_over: impl Fn(&str) -> bool) -> Result<()> {
    for kind in ["include", "lib"] {
        for link in files::children(&folder.join(kind)) {
            if link.is_symlink() && is_over(&format!("{kind}/{}", files::name(&link))) {
                files::remove(&link)?;
            }
        }
    }
    Ok(())
}
