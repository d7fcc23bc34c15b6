//! Registers toolkits that cudaup did not install.

use std::path::Path;

use crate::environment::Environment;
use crate::event::FileEvent;
use crate::host::{toolkit_version, toolkits};
use crate::selection::{self, Context, Toolkit};
use crate::util::error::{Result, error};
use crate::util::files;
use crate::{config, python};

pub fn link(context: &Context, name: &str, root: &Path) -> Result<Toolkit> {
    config::refuse_colon(root)?;
    let version = toolkits::version_of(root).ok_or_else(|| {
        error!("cannot tell the version of {}", root.display())
            .hint("it needs a version.json, an include/cuda.h or an nvcc that runs")
    })?;
    // All of /usr/bin or of a conda environment at the front of PATH would shadow the user's python and gcc.
    let mixed = python::is_conda(root)
        || ["bin/sh", "bin/gcc", "bin/python3"].iter().any(|program| root.join(program).exists());
    context.store.prepare()?;
    context.store.add_link(name, root, &version, mixed)?;
    context.write_shims()?;
    FileEvent::Linked { name, version: &version, root }.report();
    context
        .store
        .link(name)?
        .map(Toolkit::from)
        .ok_or_else(|| error!("another cudaup has just removed the link {name}"))
}

/// Links each toolkit in the usual places that is not known yet. One that cannot be linked costs a warning.
pub fn scan(context: &Context) -> Vec<Toolkit> {
    let mut linked = Vec::new();
    for (place, root) in toolkits::in_usual_places(&Environment::of(context).users_vars, Path::new("/")) {
        let known = selection::all(context);
        if known.iter().any(|toolkit| files::same_file(&toolkit.root, &root)) {
            continue;
        }
        let Some(version) = toolkit_version::at(&root) else { continue };
        let plain = format!("{place}-{}", version.series());
        let numbered = (2..100).map(|number| format!("{plain}-{number}"));
        let is_free = |name: &String| known.iter().all(|toolkit| toolkit.name != *name);
        let Some(name) = [plain.clone()].into_iter().chain(numbered).find(is_free) else { continue };
        match link(context, &name, &root) {
            Ok(toolkit) => linked.push(toolkit),
            Err(cause) => FileEvent::NotLinked { cause: &cause }.report(),
        }
    }
    linked
}
