//! The pages of a simple index that holds only some wheels. pip and uv can read it too.

use std::collections::BTreeMap;
use std::path::Path;

use super::index::{Index, sha256, wheels_in_folder};
use crate::model::package::{Package, Product};
use crate::util::error::{Kind, Result, error};
use crate::util::{digest, files};

pub fn write_index(index: &Index, folder: &Path, packages: &[&Package]) -> Result<()> {
    for archive in packages.iter().flat_map(|package| &package.archives) {
        let (project, file) = archive.path.split_once('/').unwrap_or_default();
        let sha256 = archive.sha256.clone().map_or_else(|| digest::sha256_of_file(&folder.join(&archive.path)), Ok)?;
        add_to_page(folder, project, file, &sha256)?;
    }
    for toolkit in packages.iter().filter(|package| package.product == Product::Toolkit) {
        let wheel = index.metapackages()?.remove(&toolkit.version);
        let wheel = wheel.ok_or_else(|| error!("the index no longer lists {toolkit}").kind(Kind::Missing))?;
        let bytes = index.read_metapackage(&wheel)?;
        files::create_public_dir(&folder.join(&wheel.project))?;
        files::replace(&folder.join(&wheel.project).join(&wheel.file), &bytes, Some(0o644))?;
        add_to_page(folder, &wheel.project, &wheel.file, &digest::sha256(&bytes))?;
    }
    Ok(())
}

/// What the page lists already stays.
fn add_to_page(index: &Path, project: &str, file: &str, hash: &str) -> Result<()> {
    let folder = index.join(project);
    let mut hashes = BTreeMap::from([(file.to_owned(), hash.to_owned())]);
    for wheel in wheels_in_folder(project, &folder)?.into_iter().filter(|wheel| wheel.file != file) {
        hashes.extend(sha256(&wheel)?.map(|hash| (wheel.file, hash)));
    }
    let links: String =
        hashes.iter().map(|(file, hash)| format!("<a href=\"{file}#sha256={hash}\">{file}</a>\n")).collect();
    files::replace(&folder.join("index.html"), format!("<!DOCTYPE html>\n{links}"), Some(0o644))
}
