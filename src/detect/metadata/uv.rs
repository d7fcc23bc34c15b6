//! Lets the user's uv choose the releases. pip is not asked, because its dry run downloads every wheel.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use crate::config::uv;
use crate::detect::constraint::Claim;
use crate::detect::dependency::Dependency;
use crate::download::Location;
use crate::model::version::Version;
use crate::selection::Context;
use crate::source::pypi::index::Index;
use crate::util::process;

const PATIENCE: Duration = Duration::from_secs(60);

/// The release of each package that leads to CUDA. `None` without uv, and where it finds no answer among the wheels.
pub fn resolve<'a>(
    context: &Context,
    index: &Index,
    packages: impl Iterator<Item = &'a Dependency>,
    private: &BTreeSet<&str>,
) -> Option<BTreeMap<String, Version>> {
    let roots = index.roots().ok().filter(|roots| !roots.need_pip)?;
    let mut uv = Command::new(context.vars.program("uv")?);
    let folder = tempfile::tempdir().ok()?;
    // Names and versions alone, so that no option, address or path of a project reaches uv.
    let wanted: String = packages.map(|package| format!("{package}\n")).collect();
    std::fs::write(folder.path().join("wanted.txt"), wanted).ok()?;
    // A marker that never holds keeps uv from asking, should a public package require one of them.
    let overrides: String = private.iter().map(|name| format!("{name}; sys_platform == 'none'\n")).collect();
    std::fs::write(folder.path().join("private.txt"), overrides).ok()?;

    uv.args(["pip", "compile", "wanted.txt", "--overrides", "private.txt", "--no-build", "--no-python-downloads"]);
    uv.args(["--no-header", "--annotation-style", "line", "--color", "never", "--quiet"]).current_dir(folder.path());
    match uv::files(&context.vars).ok()?.first() {
        Some(file) => uv.arg("--config-file").arg(file),
        None => uv.arg("--no-config"),
    };
    // In variables, where other users cannot read a password.
    let revealed = |index: &Location| match index {
        Location::Url(url) => url.reveal(),
        Location::File(folder) => folder.to_string_lossy().into_owned(),
    };
    uv.env("UV_DEFAULT_INDEX", revealed(&roots.default)).env_remove("UV_EXTRA_INDEX_URL");
    uv.env("UV_INDEX", roots.preferred.iter().map(revealed).collect::<Vec<_>>().join(" "));
    if !roots.all().any(Location::is_remote) {
        uv.arg("--offline");
    }
    let finished = process::run(uv.env_remove("UV_INDEX_URL"), PATIENCE).ok().filter(process::Finished::succeeded)?;
    Some(leading_to_cuda(&finished.output))
}

/// Reads lines such as `torch==2.7.0  # via torchaudio, vllm`.
fn leading_to_cuda(output: &str) -> BTreeMap<String, Version> {
    let mut packages = BTreeMap::new();
    let mut waiting = Vec::new();
    for line in output.lines() {
        let (requirement, via) = line.split_once("# via ").unwrap_or((line, ""));
        let Some(package) = Dependency::parse(requirement) else { continue };
        let Some(version) = package.versions.pinned() else { continue };
        if !matches!(Claim::of(package.clone()), Claim::Package(_)) {
            waiting.push(package.name.clone());
        }
        packages.insert(package.name, (version, via));
    }
    let mut leading = BTreeMap::new();
    while let Some(name) = waiting.pop() {
        if let Some((version, via)) = packages.remove(&name) {
            waiting.extend(via.split(',').map(|user| user.trim().to_owned()));
            leading.insert(name, version);
        }
    }
    leading
}
