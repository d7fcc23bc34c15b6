//! The index of a channel that holds only some packages.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::record::PackageRecord;
use crate::store::receipt::to_json;
use crate::util::error::Result;
use crate::util::files;

/// What the channel lists already stays.
pub fn add_to_index(channel: &Path, records: Vec<PackageRecord>) -> Result<()> {
    let mut indexes: BTreeMap<String, Value> = BTreeMap::new();
    for record in records {
        let index =
            indexes.entry(record.subdir.clone()).or_insert_with(|| existing_index(&channel.join(&record.subdir)));
        let section = if record.file.ends_with(".conda") { "packages.conda" } else { "packages" };
        index[section][&record.file] = json!(record);
    }
    for (subdir, mut index) in indexes {
        index.sort_all_objects();
        files::create_public_dir(&channel.join(&subdir))?;
        files::replace(&channel.join(subdir).join("repodata.json"), to_json(&index)?, Some(0o644))?;
    }
    Ok(())
}

fn existing_index(subdir: &Path) -> Value {
    let index: Value =
        serde_json::from_slice(&std::fs::read(subdir.join("repodata.json")).unwrap_or_default()).unwrap_or_default();
    if index["packages"].is_object() && index["packages.conda"].is_object() {
        return index;
    }
    json!({"packages": {}, "packages.conda": {}})
}
