//! The components and libraries that a project needs and cannot borrow.

use std::collections::BTreeSet;

use super::Answer;
use super::survey::Survey;
use crate::config::LibraryPath;
use crate::model::component::Profile;
use crate::model::library::{CUDNN, Library, LibraryRequest};
use crate::model::version::Version;
use crate::project::changes::Changes;
use crate::project::manifest::Manifest;
use crate::python::lending::lenders;
use crate::python::{FoundBy, PythonEnv, packages};
use crate::selection::{Context, ToolkitRequest};
use crate::util::error::Result;

/// The components whose headers every PyTorch extension includes.
pub const EXTENSION_COMPONENTS: [&str; 3] = ["cublas", "cusolver", "cusparse"];

/// Those of `parts` that the environment's wheels do not lend to a toolkit of this release.
pub fn not_lent(
    parts: impl IntoIterator<Item = String>,
    python: Option<&PythonEnv>,
    cuda: &Version,
) -> BTreeSet<String> {
    let lent = python.map(|python| lenders(&python.sites, cuda.major())).unwrap_or_default();
    parts.into_iter().filter(|part| lent.iter().all(|lender| lender.part != *part)).collect()
}

/// What the sources around the working directory use, and the environment's wheels do not lend.
pub fn found_by_scan(context: &Context, asked: &ToolkitRequest) -> Result<BTreeSet<String>> {
    let used = Survey::of_sources(context)?.usage.into_keys();
    Ok(match asked.request.version() {
        Some(cuda) => not_lent(used, context.likely_python().as_ref(), cuda),
        None => used.collect(),
    })
}

/// Adds parts to `changes`, unless the manifest has them.
pub fn add(changes: &mut Changes, parts: BTreeSet<String>, manifest: &Manifest) {
    let profile = changes.profile.or(manifest.profile).unwrap_or(Profile::Minimal);
    for part in parts {
        let Some(library) = Library::named(&part) else {
            changes
                .added_components
                .extend((profile <= Profile::Build && !profile.serves_builds_with(&part)).then_some(part));
            continue;
        };
        if manifest.libraries.iter().chain(&changes.added_libraries).all(|request| request.library != library) {
            changes.added_libraries.push(LibraryRequest { library, version: None });
        }
    }
}

impl Answer {
    /// What the sources use, and what an extension of its framework would.
    pub fn parts(&self, python: Option<&PythonEnv>, cuda: &Version) -> BTreeSet<String> {
        let mut parts: Vec<String> = self.survey.usage.keys().cloned().collect();
        if let Some(torch) = self.choice.builds.iter().find(|build| build.framework.is_torch()) {
            let has_torch = |python: &PythonEnv| {
                python.found_by != FoundBy::Path
                    && packages::installed(python).iter().any(|package| package.name == "torch")
            };
            // The wheels that are still to come will lend them.
            if python.is_some_and(has_torch) || !torch.depends_on_wheels() {
                parts.extend(EXTENSION_COMPONENTS.map(str::to_owned));
            }
        }
        not_lent(parts, python, cuda)
    }

    /// What `cudaup.toml` lacks for it. `profile` is the one that the user asks for.
    pub fn changes_to(&self, manifest: &Manifest, profile: Option<Profile>, parts: BTreeSet<String>) -> Changes {
        let mut changes = Changes::default();
        let least = if self.needs_toolkit_on_path() { Profile::Libraries } else { Profile::Minimal };
        let knows_its_needs = !self.choice.builds.is_empty() || self.survey.has_sources;
        if knows_its_needs && manifest.profile < Some(least) {
            changes.profile = profile.or(Some(least));
        }
        if self.needs_toolkit_on_path() && manifest.library_path.is_none() {
            changes.library_path = Some(LibraryPath::Always);
        }
        if let Some((version, library)) = self.choice.cudnn_to_install.clone().zip(Library::named(CUDNN)) {
            let fits = |own: &LibraryRequest| {
                own.library == library && own.version.as_ref().is_some_and(|own| own.starts_with(&version))
            };
            if !manifest.libraries.iter().any(fits) {
                changes.added_libraries.push(LibraryRequest { library, version: Some(version) });
            }
        }
        add(&mut changes, parts, manifest);
        changes
    }
}
