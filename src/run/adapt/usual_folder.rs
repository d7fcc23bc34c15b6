//! Makes `/usr/local/cuda` the chosen toolkit, for a build that spells that folder out.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::detect::build_facts::{BuildFact, BuildFacts};
use crate::environment::{Change, Environment};
use crate::event::{Adaptation, NoNamespace};
use crate::host::{bundled, namespace};
use crate::run::command_line;
use crate::run::job::Job;
use crate::run::prepared::Adapted;
use crate::selection::Toolkit;
use crate::store::views;
use crate::util::error::Result;
use crate::util::files;

/// A repository names the variable, and these would steer make itself.
fn is_for_toolkit(variable: &str) -> bool {
    !variable.starts_with("MAKE") && !["SHELL", "PATH", "VPATH"].contains(&variable)
}

pub fn adapt(job: &Job, toolkit: Option<&Toolkit>, facts: &BuildFacts, adapted: &mut Adapted) -> Result<()> {
    let (mut names, mut variables, mut first_place) = (BTreeSet::new(), BTreeSet::new(), None);
    for (fact, place) in facts {
        let BuildFact::UsualFolder { name, variable } = fact else { continue };
        if toolkit.is_none_or(|toolkit| !is_toolkit(&Path::new(namespace::PARENT).join(name), toolkit)) {
            names.insert(name.clone());
            variables.extend(variable.clone().filter(|variable| is_for_toolkit(variable)));
            first_place.get_or_insert(place);
        }
    }
    let Some(place) = first_place.map(ToString::to_string) else { return Ok(()) };
    let environment = Environment::of(job.context);
    let root = toolkit.map_or(PathBuf::from("/"), |toolkit| environment.view(toolkit).unwrap_or(toolkit.root.clone()));
    let folders: Vec<PathBuf> = names.iter().map(|name| Path::new(namespace::PARENT).join(name)).collect();
    let wrapper = namespace::wrapper(&root, &names)?;
    let why = if job.as_written {
        NoNamespace::AsWritten
    } else if command_line::needs_own_namespace(job.command, job.context.cwd()?, &environment.users_vars)
        || root.starts_with(&folders[0])
    {
        NoNamespace::Unsuitable
    } else if !namespace::works(&wrapper) {
        NoNamespace::Forbidden
    } else {
        adapted.command.splice(0..0, wrapper);
        adapted.adaptations.push(Adaptation::UsualFolder { folders, place });
        return Ok(());
    };
    // make would split a path at its spaces, and expand its dollar signs.
    if job.as_written || root.to_string_lossy().contains([' ', '$']) {
        variables.clear();
    }
    if !variables.is_empty() {
        let mut flags: OsString = environment.users_vars.get("MAKEFLAGS").unwrap_or_default().into();
        variables.iter().for_each(|variable| flags.extend([format!(" {variable}=").as_ref(), root.as_os_str()]));
        adapted.changes.push(Change::Set("MAKEFLAGS", flags));
    }
    adapted.adaptations.push(Adaptation::UsualFolderByVariables {
        folders,
        place,
        variables: Vec::from_iter(variables),
        why,
    });
    Ok(())
}

/// A command that looks like no build may still start one, which would get the machine's other toolkit.
pub fn left_as_it_is(job: &Job, toolkit: &Toolkit, facts: &BuildFacts) -> Option<Adaptation> {
    let (folder, place) = facts.iter().find_map(|(fact, place)| {
        let BuildFact::UsualFolder { name, .. } = fact else { return None };
        let folder = Path::new(namespace::PARENT).join(name);
        (folder.join("bin/nvcc").exists() && !is_toolkit(&folder, toolkit)).then_some((folder, place.to_string()))
    })?;
    let warning = Adaptation::UsualFolderByVariables {
        folders: vec![folder],
        place,
        variables: Vec::new(),
        why: NoNamespace::NoBuild,
    };
    (!bundled::is_native_cuda_program(&job.context.vars, job.command)).then_some(warning)
}

fn is_toolkit(folder: &Path, toolkit: &Toolkit) -> bool {
    files::same_file(&views::resolve(&files::real(folder)), &toolkit.root)
}
