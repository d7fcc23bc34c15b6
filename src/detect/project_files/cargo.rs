//! `Cargo.toml` and `Cargo.lock`. cudarc names its toolkit and its libraries in features, and fails on a toolkit
//! that is newer than itself.

use super::toml_tree::{Document, TomlValue};
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::detect::versions::Versions;
use crate::model::version::Version;
use crate::model::{compat, providers};
use crate::util::error::Result;

const CUDARC: &str = "cudarc";
/// What its default features link, if it links at all. Otherwise it opens a library when that is first used.
const LINKED_BY_DEFAULT: [&str; 3] = ["cublas", "curand", "nvrtc"];

pub fn of_manifest(text: &str) -> Result<Vec<Constraint>> {
    let document = Document::parse(text)?;
    let mut constraints = Vec::new();
    for (_, cudarc) in dependencies(document.root()).into_iter().filter(|(name, _)| *name == CUDARC) {
        let features = cudarc.get("features").texts();
        constraints.extend(
            features
                .iter()
                .filter_map(|feature| in_feature(feature))
                .map(|cuda| Constraint::cuda(&cuda, cudarc.line())),
        );
        // Cargo takes the newest patch, unless told otherwise.
        let release = match cudarc.version().strip_prefix('=') {
            Some(exact) => Version::leading(exact.trim()),
            None => Version::leading(cudarc.version().trim_start_matches(['^', '~'])).map(|release| release.series()),
        };
        constraints.extend(release.and_then(|release| bound(&release, cudarc.line())));
    }
    for item in document.root().get("features").entries().flat_map(|(_, feature)| feature.items()) {
        let cuda = item.text().split_once('/').and_then(|(_, feature)| in_feature(feature));
        constraints.extend(cuda.map(|cuda| Constraint::cuda(&cuda, item.line()).with_priority(Priority::Optional)));
    }
    constraints.extend(bound_of_cudarc_itself(document.root()));
    Ok(constraints)
}

/// A clone or a vendored copy of cudarc has a feature for each CUDA that it knows.
fn bound_of_cudarc_itself(manifest: TomlValue<'_>) -> Option<Constraint> {
    if manifest.at("package.name").text() != CUDARC {
        return None;
    }
    let known = manifest.get("features").entries().filter_map(|(name, node)| Some((in_feature(name)?, node.line())));
    let (newest, line) = known.max()?;
    Some(at_most(&newest, line))
}

pub fn of_lock(text: &str) -> Result<Vec<Constraint>> {
    Ok(locked_cudarc(text).and_then(|(release, line)| bound(&release, line)).into_iter().collect())
}

/// Its release and its line.
pub fn locked_cudarc(lock: &str) -> Option<(Version, usize)> {
    let mut lines = lock.lines().map(str::trim).enumerate().skip_while(|(_, line)| *line != "name = \"cudarc\"");
    let (index, version) = lines.nth(1)?;
    Some((Version::leading(version.strip_prefix("version = \"")?)?, index + 1))
}

/// The components and libraries that a manifest's crates link, each with its line.
pub fn parts(manifest: &str) -> Vec<(&'static str, usize)> {
    let Ok(document) = Document::parse(manifest) else { return Vec::new() };
    let mut parts = Vec::new();
    for (name, dependency) in dependencies(document.root()) {
        let mut names = Vec::from_iter(name.strip_suffix("-sys"));
        if name == CUDARC {
            names = dependency.get("features").texts();
            let links = names.iter().any(|feature| feature.ends_with("-linking"));
            if links && dependency.get("default-features").flag() != Some(false) {
                names.extend(LINKED_BY_DEFAULT);
            }
        }
        let found = names.into_iter().filter_map(|name| providers::of_library(name.trim_end_matches("lt")));
        parts.extend(found.map(|part| (part, dependency.line())));
    }
    parts
}

fn dependencies(manifest: TomlValue<'_>) -> Vec<(&str, TomlValue<'_>)> {
    let targets = manifest.get("target").entries().map(|(_, target)| target);
    let holders = [manifest, manifest.get("workspace")].into_iter().chain(targets);
    holders
        .flat_map(|holder| ["dependencies", "build-dependencies"].map(|key| holder.get(key)))
        .flat_map(TomlValue::entries)
        .collect()
}

/// `12.4` for `cuda-12040`.
fn in_feature(feature: &str) -> Option<Version> {
    let number: u32 = feature.strip_prefix("cuda-")?.parse().ok().filter(|number| *number >= 10_000)?;
    Some(Version::new(&[number / 1000, number % 1000 / 10]))
}

fn bound(cudarc: &Version, line: usize) -> Option<Constraint> {
    let newest = compat::newest_cuda_of_cudarc(cudarc)?;
    Some(Constraint { through: Some(format!("{CUDARC} {cudarc}")), ..at_most(&newest, line) })
}

fn at_most(newest: &Version, line: usize) -> Constraint {
    Constraint::new(Claim::Cuda(Versions::parse(&format!("<={newest}"))), line)
}
