//! Writes a project's pin in the forms that other tools read.

pub mod clangd;
pub mod conda;
pub mod docker;
pub mod jupyter;
pub mod modulefile;

use std::path::Path;

use crate::detect::parts;
use crate::environment::{Change, Environment, Options, Purpose};
use crate::event::ExportEvent;
use crate::model::compat;
use crate::model::component::Parts;
use crate::model::library::LibraryRequest;
use crate::model::version::{Request, Version};
use crate::project::changes::Changes;
use crate::resolve::parts::ProfileSettings;
use crate::selection::Context;
use crate::selection::{self, ToolkitRequest};
use crate::selection::{Reason, Selection, VERSION_VARIABLE};
use crate::util::error::{Result, error};

/// What a project asks for, in terms that mean the same on another machine.
pub struct Portable {
    /// As exact as the pin or the lock has it.
    pub cuda: Version,
    pub parts: Parts,
    pub libraries: Vec<LibraryRequest>,
}

impl Portable {
    pub fn of(context: &Context, asked: &ToolkitRequest) -> Result<Self> {
        let locked = asked.locked();
        let cuda = match locked.map(|locked| &locked.version).or(asked.request.version()) {
            Some(version) => version.clone(),
            None => selection::find(context, &asked.request, None)?
                .map(|toolkit| toolkit.version.series())
                .ok_or_else(|| {
                    error!("`{}` (chosen by {}) means nothing on another machine", asked.request, asked.reason)
                        .hint("name a version, or pin one with `cudaup use 12.4`")
                })?,
        };
        warn_if_unknown(&cuda);
        let exact = |request: &LibraryRequest| {
            let version = locked.and_then(|locked| locked.library(request)).map(|build| build.version.clone());
            LibraryRequest { version: version.or(request.version.clone()), ..*request }
        };
        let mut found = Changes::default();
        if let (Some(project), None) = (&asked.project, locked) {
            let used = parts::found_by_scan(&context.clone().at(&project.folder)?, asked)?;
            parts::add(&mut found, used, &project.manifest);
        }
        let mut wishes = ProfileSettings::of_project(asked, locked);
        wishes.detected = found.added_components;
        let libraries = asked.libraries().iter().chain(&found.added_libraries).map(exact).collect();
        Ok(Self { cuda, parts: wishes.for_new_toolkit(), libraries })
    }

    /// For the versions that are named, else those of the lock and the pin, else all that are installed.
    pub fn matrix(context: &Context, asked: &ToolkitRequest, mut requests: Vec<Request>) -> Result<Vec<Self>> {
        if requests.is_empty() {
            requests = match &asked.project {
                Some(project) => project.lock.iter().flat_map(|lock| lock.requests()).collect(),
                None => {
                    selection::all(context).iter().map(|toolkit| Request::Version(toolkit.version.series())).collect()
                }
            };
            if asked.project.is_some() || requests.is_empty() {
                requests.push(asked.request.clone());
            }
        }
        requests.into_iter().map(|request| Self::of(context, &ToolkitRequest { request, ..asked.clone() })).collect()
    }
}

fn warn_if_unknown(cuda: &Version) {
    let known = compat::all_series();
    if !known.iter().any(|series| cuda.starts_with(series) || series.starts_with(cuda)) {
        ExportEvent::UnknownRelease { cuda, nearest: cuda.nearest(&known) }.report();
    }
}

/// The changes for a file that outlives this shell, whose variables must therefore not leak into it.
pub fn standalone_changes(context: &Context, selection: &Selection, conda: Option<&Path>) -> Result<Vec<Change>> {
    let mut environment = Environment::of(context);
    for name in
        ["VIRTUAL_ENV", "CONDA_DEFAULT_ENV", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CUDAHOSTCXX"]
    {
        environment.users_vars.unset(name);
    }
    conda.iter().for_each(|prefix| environment.users_vars.set("CONDA_PREFIX", prefix));
    // The file names this toolkit, whatever chose it today.
    let selection = &Selection {
        asked: ToolkitRequest { reason: Reason::Argument, ..selection.asked.clone() },
        ..selection.clone()
    };
    environment.require_complete(selection)?;
    let purpose = if conda.is_some() { Purpose::CondaExport } else { Purpose::Export };
    let mut changes = environment.changes(selection, Options { is_fixed_text: true, ..purpose.into() })?;
    // For those who have the hook and see this store: it would otherwise take these entries for its own leftovers.
    changes.push(Change::Set(VERSION_VARIABLE, selection.require_toolkit()?.name.clone().into()));
    Ok(changes)
}

/// JSON's quoting is YAML's too.
fn yaml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
