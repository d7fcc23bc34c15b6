//! Removes toolkits and libraries, and forgets linked toolkits.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::apply::dependents::name_users_of;
use crate::config::{self, keys};
use crate::event::FileEvent;
use crate::model::library::LibraryRequest;
use crate::model::version::{Request, Version};
use crate::selection::{self, Context};
use crate::store::{Installed, PackageKind, Store, receipt};
use crate::util::error::{Error, Result, error};
use crate::util::mode::Mode;
use crate::util::{files, text};

#[derive(PartialEq)]
enum Removal {
    Prefix(PathBuf),
    Link(String),
}

/// Returns the names of what is removed.
pub fn uninstall(context: &Context, typed: &[String], mode: Mode) -> Result<Vec<String>> {
    // All are looked up first, so that a typo in the last does not come after the first is gone.
    let mut targets = Vec::new();
    for typed in typed {
        for target in find(context, typed)? {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
    }
    for target in &targets {
        match target {
            Removal::Prefix(root) => name_users_of(context, root),
            Removal::Link(name) => {
                context.store.link(name).ok().flatten().iter().for_each(|link| name_users_of(context, &link.root))
            }
        }
    }
    let default = context.settings.value(&keys::DEFAULT).ok().flatten();
    let default_exists =
        || default.as_ref().is_some_and(|request| !matches!(selection::find(context, request, None), Ok(None)));
    let had_default = default_exists();
    let names = targets.iter().map(|target| remove(&context.store, target, mode)).collect::<Result<_>>()?;
    if mode == Mode::Real {
        context.store.write_views(&[]);
    }
    if had_default && !default_exists() && config::unset(&context.settings.file, keys::DEFAULT.any.name)? {
        FileEvent::DefaultRemoved.report();
    }
    Ok(names)
}

fn remove(store: &Store, target: &Removal, mode: Mode) -> Result<String> {
    match target {
        Removal::Prefix(root) => {
            if mode == Mode::Real {
                let _lock = store.lock_prefix(root)?;
                if root.join(receipt::FILE).exists() {
                    store.remove(root)?;
                }
            }
            FileEvent::Removed { mode, path: root }.report();
            Ok(files::name(root).to_owned())
        }
        Removal::Link(name) => {
            if mode == Mode::Real {
                store.remove_link(name)?;
            }
            FileEvent::Unlinked { mode, name }.report();
            Ok(name.clone())
        }
    }
}

fn find(context: &Context, typed: &str) -> Result<Vec<Removal>> {
    let store = &context.store;
    if let Ok(Request::Linked(name)) = typed.parse()
        && !matches!(store.link(&name), Ok(None))
    {
        return Ok(vec![Removal::Link(name)]);
    }
    if let Ok(library) = LibraryRequest::parse(typed) {
        let builds = library_builds(store, &library, typed)?;
        if builds.is_empty() {
            return Err(absent(store, &library));
        }
        return Ok(builds.into_iter().map(Removal::Prefix).collect());
    }
    if typed.starts_with("gcc@") {
        return Err(error!("{} is a host compiler, which toolkits share", text::excerpt(typed))
            .hint("`cudaup prune` removes those that no toolkit uses"));
    }
    Ok(vec![Removal::Prefix(toolkit(store, &context.normalize_request(typed.parse()?))?)])
}

/// By the folder's name, so that a toolkit whose receipt is damaged can still go.
fn toolkit(store: &Store, request: &Request) -> Result<PathBuf> {
    let fits = |root: &PathBuf| {
        let is_that_copy = match request {
            Request::Copy(_, copy) => {
                files::name(root).ends_with(&format!("+{copy}"))
                    || store.open(root).ok().flatten().is_some_and(|installed| installed.copy_name() == copy)
            }
            _ => true,
        };
        let is_admitted = Version::leading(files::name(root)).is_some_and(|version| request.admits(&version));
        is_admitted && root.join(receipt::FILE).exists() && is_that_copy
    };
    let mut roots: Vec<PathBuf> =
        files::children(&store.folder_of(PackageKind::Toolkits)).into_iter().filter(fits).collect();
    if let Some(exact) = roots.iter().find(|root| files::name(root) == request.to_string()) {
        roots = vec![exact.clone()];
    }
    match &roots[..] {
        [] => Err(absent(store, &format_args!("CUDA {request}"))),
        [root] => {
            store.open(root).ok().flatten().map_or(Ok(()), |installed| installed.require_host())?;
            Ok(root.clone())
        }
        _ => Err(error!("{request} could mean {}", text::join(roots.iter().map(|root| files::name(root))))
            .hint("name each one to remove in full")),
    }
}

/// A version names all of its builds, and `latest` the newest alone. A bare name has to be unambiguous.
fn library_builds(store: &Store, request: &LibraryRequest, typed: &str) -> Result<Vec<PathBuf>> {
    let fits = |installed: &Installed| {
        installed.header.product == request.library.name()
            && request.admits(&installed.header.version)
            && installed.fits_host()
    };
    let mut builds: Vec<Installed> = store.contents(PackageKind::Libraries).flatten().filter(fits).collect();
    builds.sort_by_key(|build| std::cmp::Reverse((build.header.version.clone(), build.header.cuda.clone())));
    let versions: BTreeSet<String> =
        builds.iter().map(|build| format!("{}@{}", build.header.product, build.header.version)).collect();
    if typed.trim().to_lowercase().ends_with("latest") {
        builds.truncate(1);
    } else if request.version.is_none() && versions.len() > 1 && !typed.ends_with('*') {
        return Err(error!("{typed} could mean {}", text::join(versions)).hint("name each one to remove"));
    }
    Ok(builds.into_iter().map(|build| build.root).collect())
}

fn absent(store: &Store, what: &dyn std::fmt::Display) -> Error {
    error!("{what} is not installed in {}", store.root.display())
        .hint("`cudaup list` shows what is; a linked toolkit goes by its name")
}
