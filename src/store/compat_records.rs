//! What came of the search for a forward-compatibility package, for each kind of machine that uses a store.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Store;
use super::receipt::{parse, to_json};
use crate::model::forward::Node;
use crate::model::version::Version;
use crate::util::error::Result;
use crate::util::{digest, files};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CompatRecord {
    format: u32,
    pub driver: Version,
    /// The CUDA that was asked for.
    pub needed: Version,
    /// Whether more than a toolkit asked for it: a framework, or the user.
    pub outlasts_toolkits: bool,
    /// The name of the package's folder.
    pub chosen: Option<String>,
    /// The packages whose trial failed, each with the cause.
    pub failed: BTreeMap<String, String>,
    /// The host of those trials.
    #[serde(default)]
    pub tried_on: String,
    /// Whether the sources gave no package to look at. That may pass, so it settles nothing.
    #[serde(default)]
    pub was_out_of_reach: bool,
}

impl CompatRecord {
    /// Whether no package has passed its trial here. That may pass, so it settles nothing.
    pub fn has_failed_choice(&self) -> bool {
        !self.failed.is_empty() && self.chosen.as_ref().is_none_or(|name| self.failed.contains_key(name))
    }

    pub fn new(node: Node, needed: &Version, outlasts_toolkits: bool) -> Self {
        let (driver, needed) = (node.driver.clone(), needed.clone());
        Self {
            format: 1,
            driver,
            needed,
            outlasts_toolkits,
            chosen: None,
            failed: BTreeMap::new(),
            tried_on: String::new(),
            was_out_of_reach: false,
        }
    }
}

impl Store {
    fn node_path(&self, node: Node) -> PathBuf {
        let mut names: Vec<&str> = node.gpus.iter().map(|gpu| &*gpu.name).collect();
        names.dedup();
        self.root.join("nodes").join(format!("{}-{}.json", node.driver, &digest::sha256(names.join("\n"))[..8]))
    }

    pub fn node_record(&self, node: Node) -> Option<CompatRecord> {
        read(self.node_path(node)).map(|(_, record)| record)
    }

    pub fn node_records(&self) -> Vec<(PathBuf, CompatRecord)> {
        files::children(&self.root.join("nodes")).into_iter().filter_map(read).collect()
    }

    pub fn write_compat_record(&self, node: Node, record: &CompatRecord) -> Result<()> {
        if self.node_record(node).as_ref() == Some(record) || !self.is_writable() {
            return Ok(());
        }
        self.prepare()?;
        files::create_public_dir(&self.root.join("nodes"))?;
        files::replace(&self.node_path(node), to_json(record)?, Some(0o644))
    }
}

fn read(path: PathBuf) -> Option<(PathBuf, CompatRecord)> {
    let record = parse(&path, &files::read_bounded(&path, 100_000).ok()??).ok()?;
    Some((path, record))
}
