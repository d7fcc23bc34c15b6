//! The folder of links to the cudaup executable.

use std::path::{Path, PathBuf};

use super::Store;
use crate::event::FileEvent;
use crate::host::release;
use crate::model::component;
use crate::util::error::Result;
use crate::util::files;
use crate::util::vars::{SHIM_MARKER, Vars};

/// The names under which compilers look for a linker.
pub const LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];

/// What `CC` and `CXX` name where the host compiler's flags have to be adapted.
pub const HOST_COMPILERS: [&str; 2] = ["cudaup-gcc", "cudaup-g++"];
pub const NVIDIA_SMI: &str = "nvidia-smi";

impl Store {
    /// Only `run` leads a build to these.
    pub fn adapter_shim(&self, name: &str) -> PathBuf {
        self.root.join("adapters").join(name)
    }

    pub fn shims(&self) -> PathBuf {
        self.root.join("shims")
    }

    /// Shims of the compiler's tools alone. Behind a view on `PATH`, they stop a build whose toolkit has been removed.
    pub fn compiler_shims(&self) -> PathBuf {
        self.root.join("compiler-shims")
    }

    /// Those that lie outside `shims/`.
    fn other_shims(&self) -> impl Iterator<Item = PathBuf> {
        let tools = component::tools().filter(|(tool, _)| component::is_compiler_tool(tool));
        tools
            .map(|(tool, _)| self.compiler_shims().join(tool))
            .chain(LINKERS.map(|linker| self.linker_shim(linker)))
            .chain(HOST_COMPILERS.into_iter().chain([NVIDIA_SMI]).map(|name| self.adapter_shim(name)))
    }

    /// Each has a folder of its own, so that `PATH` shows no linker that the machine lacks.
    pub fn linker_shim(&self, linker: &str) -> PathBuf {
        self.root.join("linkers").join(linker).join(linker)
    }

    fn kept_executable(&self) -> PathBuf {
        self.root.join("executable/cudaup")
    }

    /// Says that the store serves a site's users, who cannot run an administrator's own copy of cudaup.
    fn site_marker(&self) -> PathBuf {
        self.root.join("executable/for-site")
    }

    pub fn mark_as_sites(&self) -> Result<()> {
        files::create_public_dir(&self.root.join("executable"))?;
        files::replace(&self.site_marker(), "", Some(0o644))
    }

    /// The path for shims, hooks and start-up files, which have to outlive a Python environment.
    pub fn executable(&self, vars: &Vars) -> Result<PathBuf> {
        let kept = self.kept_executable();
        if kept.exists() && self.needs_copy(vars)? { Ok(kept) } else { executable(vars) }
    }

    fn needs_copy(&self, vars: &Vars) -> Result<bool> {
        let paths = [std::env::current_exe()?, executable(vars)?];
        let is_personal = |path: &PathBuf| {
            let is_at_home = vars.path("HOME").is_some_and(|home| path.starts_with(home));
            is_at_home || files::closed_to_others(path).is_some()
        };
        Ok(release::is_transient(&paths[0]) || (self.site_marker().exists() && paths.iter().any(is_personal)))
    }

    fn keep_executable(&self, vars: &Vars) -> Result<()> {
        let (running, kept) = (std::env::current_exe()?, self.kept_executable());
        if !self.needs_copy(vars)? {
            return Ok(());
        }
        let bytes = fs_err::read(running)?;
        if std::fs::read(&kept).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        files::create_public_dir(kept.parent().unwrap_or(&kept))?;
        files::replace(&kept, bytes, Some(0o755))
    }

    pub fn remove_shims(&self) -> Result<()> {
        self.migrate()?;
        self.remove_views(|_| true)?;
        self.remove_migration_links()?;
        for shim in self.other_shims() {
            files::remove(&shim)?;
            files::remove(&shim.with_file_name(SHIM_MARKER))?;
            let _ =
                shim.ancestors().skip(1).take_while(|folder| *folder != self.root).try_for_each(std::fs::remove_dir);
        }
        for (tool, _) in component::tools() {
            let shim = self.shims().join(tool);
            if !is_someone_elses(&shim) {
                files::remove(&shim)?;
            }
        }
        files::remove(&self.shims().join(SHIM_MARKER))?;
        let _ = std::fs::remove_dir(self.shims());
        files::remove(&self.kept_executable())?;
        files::remove(&self.site_marker())?;
        let _ = self.kept_executable().parent().map(std::fs::remove_dir);
        Ok(())
    }

    /// Creates the shims, and mends those that point to nothing or to another copy of cudaup.
    pub fn write_shims(&self, vars: &Vars) -> Result<()> {
        self.keep_executable(vars)?;
        let executable = self.executable(vars)?;
        let tools = component::tools().map(|(tool, _)| self.shims().join(tool));
        tools.chain(self.other_shims()).try_for_each(|shim| write_shim(&shim, &executable))
    }
}

fn write_shim(shim: &Path, executable: &Path) -> Result<()> {
    let marker = shim.with_file_name(SHIM_MARKER);
    if !marker.exists() {
        files::create_public_dir(shim.parent().unwrap_or(shim))?;
        files::replace(&marker, "", Some(0o644))?;
    }
    if is_someone_elses(shim) {
        FileEvent::ShimKept { shim }.report();
    } else if !files::same_file(shim, executable) {
        files::replace_link(shim, executable)?;
    }
    Ok(())
}

/// A file of its own, or a link to the real tool.
fn is_someone_elses(shim: &Path) -> bool {
    shim.canonicalize()
        .is_ok_and(|real| real.file_name() == shim.file_name() && !files::same_file(&real, Path::new("/proc/self/exe")))
}

/// The path that cudaup was called by. A package manager's link outlives the versioned file behind it.
pub fn executable(vars: &Vars) -> Result<PathBuf> {
    let real = std::env::current_exe()?;
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let candidates = match called.parent() {
        Some(folder) if folder != Path::new("") => vec![called],
        _ => vars.list("PATH").iter().map(|folder| folder.join(&called)).collect(),
    };
    Ok(candidates.iter().find(|path| files::same_file(path, &real)).map_or(real.clone(), |path| files::absolute(path)))
}
