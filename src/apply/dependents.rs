//! The known projects that a removal would affect.

use std::path::{Path, PathBuf};

use crate::environment::{Environment, Purpose};
use crate::event::InstallEvent;
use crate::selection::{Context, Reason, Selection, VERSION_VARIABLE};

/// Names each project that gets its toolkit, a library, its compiler or its driver package from `prefix`.
pub fn name_users_of(context: &Context, prefix: &Path) {
    let uses_prefix = |environment: &Environment, selection: &Selection| {
        paths_used(environment, selection).is_some_and(|paths| paths.iter().any(|path| path.starts_with(prefix)))
    };
    if let Some(projects) = list_projects(context, uses_prefix) {
        InstallEvent::ProjectsUse { prefix, projects: &projects }.report();
    }
}

/// Names each project that asks for one of the components that `toolkit` has just lost.
pub fn name_those_lacking(context: &Context, toolkit: &Path, removed: &[String]) {
    let lacks_one = |_: &Environment, selection: &Selection| {
        selection.toolkit.as_ref().is_some_and(|own| own.root == toolkit)
            && selection.missing_components().iter().any(|name| removed.contains(name))
    };
    if let Some(projects) = list_projects(context, lacks_one) {
        InstallEvent::ProjectsLack { names: removed, projects: &projects }.report();
    }
}

/// The known projects that are affected.
fn list_projects(context: &Context, is_affected: impl Fn(&Environment, &Selection) -> bool) -> Option<Vec<PathBuf>> {
    let mut folders: Vec<PathBuf> = context.store.known_projects().into_iter().map(|(_, folder)| folder).collect();
    folders.retain(|folder| {
        let Ok(mut context) = context.clone().at(folder) else { return false };
        context.vars.unset(VERSION_VARIABLE);
        let environment = Environment::of(&context);
        environment
            .select(None)
            .is_ok_and(|selection| is_pinned_in(folder, &selection) && is_affected(&environment, &selection))
    });
    folders.sort();
    (!folders.is_empty()).then_some(folders)
}

fn is_pinned_in(folder: &Path, selection: &Selection) -> bool {
    matches!(&selection.asked.reason, Reason::Pin(pin) if pin.parent() == Some(folder))
}

fn paths_used(environment: &Environment, selection: &Selection) -> Option<Vec<PathBuf>> {
    let inputs = environment.inputs(selection, Purpose::Export.into()).ok()??;
    let libraries = inputs.libraries.iter().map(|(_, installed)| installed.root.clone());
    let others = inputs.compiler.map(|compiler| compiler.cxx).into_iter().chain(inputs.forward_compat.folder());
    Some([inputs.toolkit.root.clone()].into_iter().chain(libraries).chain(others).collect())
}
