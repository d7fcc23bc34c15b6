//! The compilers that this machine and the stores have.

use crate::environment::host_compiler::{self};
use crate::model::package::digest;
use crate::project::lock::LockedToolkit;
use crate::selection::{Context, Toolkit};
use crate::store::PackageKind;
use crate::util::files;
use crate::util::vars::Vars;
use std::path::{Path, PathBuf};

pub(super) fn is_writable(toolkit: &Toolkit) -> bool {
    toolkit.own().is_some() && rustix::fs::access(toolkit.root.join("bin"), rustix::fs::Access::WRITE_OK).is_ok()
}

/// The versioned and managed compilers that are there, less managed ones that the lock does not have.
pub(super) fn present(context: &Context, vars: &Vars, locked: Option<&LockedToolkit>) -> Vec<(u32, PathBuf)> {
    let mut present = host_compiler::present(context, vars);
    if let Some(build) = locked.and_then(|locked| locked.compiler.as_ref()) {
        let is_locked_build = |root: PathBuf| files::name(&root).ends_with(&digest(&build.archives));
        present.retain(|(_, cxx)| managed_root(context, cxx).is_none_or(is_locked_build));
    }
    present
}

pub(super) fn managed_root(context: &Context, cxx: &Path) -> Option<PathBuf> {
    let is_package_folder =
        |folder: &Path| context.stores().any(|store| folder == store.folder_of(PackageKind::Compilers));
    cxx.ancestors().find(|root| root.parent().is_some_and(is_package_folder)).map(Into::into)
}
