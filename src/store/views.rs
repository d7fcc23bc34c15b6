//! A view of each toolkit: links to its prefix, but its tools go through the shims.
//!
//! The variables name the view. They outlive the choice that made them, as do the paths in a build folder,
//! so every call of a tool has to pass cudaup's check, even as `$CUDA_HOME/bin/nvcc`.

use std::path::{Path, PathBuf};

use super::Store;
use crate::model::component;
use crate::util::error::Result;
use crate::util::vars::SHIM_MARKER;
use crate::util::{files, text};

/// The link to the real prefix. It is written last.
const REAL_PREFIX: &str = ".cudaup-toolkit";
/// Links to the shims. A shim learns its view from the path that it is called by.
const SHIM_LINKS: &str = ".cudaup-bin";
const VERSION_HEADER: &str = "cuda_runtime_api.h";

/// The real prefix, if `root` is a view.
pub fn real_prefix(root: &Path) -> Option<PathBuf> {
    root.join(REAL_PREFIX).read_link().ok()
}

/// `path` with a view replaced by its real prefix.
pub fn resolve(path: &Path) -> PathBuf {
    let in_real_prefix = |root: &Path| Some(real_prefix(root)?.join(path.strip_prefix(root).ok()?));
    path.ancestors().find_map(in_real_prefix).unwrap_or_else(|| path.to_owned())
}

/// A view that a shim was called through.
pub struct View {
    pub real_prefix: PathBuf,
    pub store: PathBuf,
}

impl View {
    pub fn of_shim(called: &Path) -> Option<Self> {
        let root = called.parent()?.parent().filter(|root| root.is_absolute())?;
        Some(Self { real_prefix: real_prefix(root)?, store: root.parent()?.parent()?.to_owned() })
    }
}

impl Store {
    pub fn views(&self) -> PathBuf {
        self.root.join("views")
    }

    /// `None` also where its shims lead to no cudaup.
    pub fn view(&self, name: &str, real: &Path) -> Option<PathBuf> {
        let view = self.views().join(name);
        (real_prefix(&view)? == real && view.join(SHIM_LINKS).join("nvcc").exists()).then_some(view)
    }

    /// Gives each of `toolkits`, a name and a prefix, its view, and writes only what differs.
    /// It takes no lock and ignores failure: the toolkit may be vanishing meanwhile, and it works without a view.
    pub fn write_views(&self, toolkits: &[(String, PathBuf)]) {
        let _ = self.remove_views(|real| !real.join("bin").exists());
        for (name, real) in toolkits {
            // A name that is linked anew has another prefix.
            let view = self.views().join(name);
            if let Some(former) = real_prefix(&view).filter(|former| former != real) {
                let _ = remove(&view, &former);
            }
            let _ = write(&view, real);
        }
    }

    /// Removes the views of the prefixes that `is_gone` picks.
    pub(super) fn remove_views(&self, is_gone: impl Fn(&Path) -> bool) -> Result<()> {
        for view in files::children(&self.views()) {
            if let Some(real) = real_prefix(&view).filter(|real| is_gone(real)) {
                remove(&view, &real)?;
                // Fails, as it should, unless that was the last.
                let _ = std::fs::remove_dir(self.views());
            }
        }
        Ok(())
    }
}

fn write(view: &Path, real: &Path) -> Result<()> {
    let (bin, shim_links) = (view.join("bin"), view.join(SHIM_LINKS));
    files::create_public_dir(&bin)?;
    files::create_public_dir(&shim_links)?;
    if !bin.join(SHIM_MARKER).exists() {
        files::replace(&bin.join(SHIM_MARKER), "", Some(0o644))?;
    }
    for (tool, _) in component::tools() {
        if real.join("bin").join(tool).exists() {
            files::replace_link(&shim_links.join(tool), &Path::new("../../../shims").join(tool))?;
            write_launcher(&bin.join(tool), &shim_links.join(tool))?;
        } else {
            remove_launcher(&bin.join(tool))?;
        }
    }
    // Meson searches the prefix for this header to learn the release, and follows no link to a folder.
    if real.join("include").join(VERSION_HEADER).exists() {
        files::replace_link(&shim_links.join(VERSION_HEADER), &real.join("include").join(VERSION_HEADER))?;
    }
    link_entries(&bin, &real.join("bin"))?;
    link_entries(view, real)?;
    files::replace_link(&view.join(REAL_PREFIX), real)
}

/// A script and not a link, because clang and others take the folder above a tool's real path for the toolkit.
fn write_launcher(path: &Path, shim: &Path) -> Result<()> {
    let script = [b"#!/bin/sh\nexec ", &*text::shell_word(shim.as_os_str().as_encoded_bytes()), b" \"$@\"\n"].concat();
    if !path.is_symlink() && std::fs::read(path).is_ok_and(|old| old == script) {
        return Ok(());
    }
    files::replace(path, script, Some(0o755))
}

/// `$CUDA_HOME/bin` is where people put programs of their own too.
fn remove_launcher(path: &Path) -> Result<()> {
    let is_shim = path.read_link().is_ok_and(|target| target.starts_with("../../../shims"));
    if is_shim || text::read_or_empty(path, 10_000).contains(SHIM_LINKS) { files::remove(path) } else { Ok(()) }
}

fn is_link_into(link: &Path, real: &Path) -> bool {
    link.read_link().is_ok_and(|target| target.starts_with(real))
}

/// Gives `folder` a link for each entry of `real` that it lacks, and drops the links to entries that are gone.
fn link_entries(folder: &Path, real: &Path) -> Result<()> {
    let is_shown = |entry: &PathBuf| !files::name(entry).is_empty() && !files::name(entry).starts_with('.');
    for link in files::children(folder).into_iter().filter(is_shown) {
        if is_link_into(&link, real) && !real.join(files::name(&link)).exists() {
            files::remove(&link)?;
        }
    }
    for entry in files::children(real).into_iter().filter(is_shown) {
        let link = folder.join(files::name(&entry));
        if entry.exists() && (link.is_symlink() || !link.exists()) {
            files::replace_link(&link, &entry)?;
        }
    }
    Ok(())
}

/// Whatever else someone has put there stays.
fn remove(view: &Path, real: &Path) -> Result<()> {
    let bin = view.join("bin");
    component::tools().try_for_each(|(tool, _)| remove_launcher(&bin.join(tool)))?;
    files::remove(&bin.join(SHIM_MARKER))?;
    files::remove(&view.join(SHIM_LINKS))?;
    for folder in [&bin, view] {
        files::children(folder).iter().filter(|it| is_link_into(it, real)).try_for_each(|link| files::remove(link))?;
        let _ = std::fs::remove_dir(folder);
    }
    Ok(())
}
