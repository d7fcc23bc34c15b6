//! Removes what nothing needs any more.

use std::path::{Path, PathBuf};

use crate::apply::fetch::download_lock;
use crate::config::{ForwardCompat, keys};
use crate::environment::host_compiler::OutsideChoice;
use crate::event::FileEvent;
use crate::model::compat::{DriverLevel, Fit};
use crate::selection::{self, Context};
use crate::store::compat_records::CompatRecord;
use crate::store::{Installed, PACKAGE_KINDS, PackageKind, Store, borrowed, removal};
use crate::util::error::Result;
use crate::util::files;
use crate::util::mode::Mode;

pub struct Removed {
    pub path: PathBuf,
    pub kind: &'static str,
    pub size: u64,
}

struct Pruner<'a> {
    store: &'a Store,
    mode: Mode,
    removed: Vec<Removed>,
}

pub fn prune(context: &Context, mode: Mode) -> Result<Vec<Removed>> {
    let mut pruner = Pruner { store: &context.store, mode, removed: Vec::new() };
    pruner.leftovers()?;
    pruner.downloads()?;
    pruner.borrowings()?;
    for (unused, kind) in [(unused_compilers(context), "compiler"), (unused_compat(context), "forward-compat")] {
        unused.iter().for_each(|prefix| crate::apply::dependents::name_users_of(context, &prefix.root));
        pruner.prefixes(&unused, kind)?;
    }
    Ok(pruner.removed)
}

impl Pruner<'_> {
    fn leftovers(&mut self) -> Result<()> {
        let store = self.store;
        if store.root.join("staging").exists() {
            for (folder, _lock) in store.abandoned_scratch()? {
                self.remove(&folder, "leftover", files::remove)?;
            }
        }
        let roots = PACKAGE_KINDS.into_iter().flat_map(|kind| files::children(&store.folder_of(kind)));
        for root in roots.filter(|root| removal::is_half_removed(root)) {
            let _lock = store.lock_prefix(&root)?;
            // Whoever held the lock may have finished the job.
            if removal::is_half_removed(&root) {
                self.remove(&root, "leftover", removal::finish_removal)?;
            }
        }
        Ok(())
    }

    fn downloads(&mut self) -> Result<()> {
        for download in self.store.kept_downloads() {
            if let Some(_unused) = self.store.try_lock(&download_lock(files::name(&download)))? {
                self.remove(&download, "download", files::remove)?;
            }
        }
        Ok(())
    }

    fn borrowings(&mut self) -> Result<()> {
        for (folder, _) in self.store.borrowings().iter().filter(|(_, record)| record.is_orphaned()) {
            self.remove(folder, "leftover", borrowed::remove)?;
        }
        Ok(())
    }

    fn prefixes(&mut self, unused: &[Installed], kind: &'static str) -> Result<()> {
        let store = self.store;
        for prefix in unused {
            let _lock = store.lock_prefix(&prefix.root)?;
            if store.open(&prefix.root)?.is_some() {
                self.remove(&prefix.root, kind, |root| store.remove(root))?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, path: &Path, kind: &'static str, delete: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let size = files::tree_size(path);
        FileEvent::Pruning { mode: self.mode, path, kind, size }.report();
        self.removed.push(Removed { path: path.to_owned(), kind, size });
        match self.mode {
            Mode::Real => delete(path),
            Mode::DryRun => Ok(()),
        }
    }
}

fn unused_compilers(context: &Context) -> Vec<Installed> {
    let store = &context.store;
    // A receipt that cannot be read may name any compiler.
    let Ok(toolkits) = store.contents(PackageKind::Toolkits).collect::<Result<Vec<_>>>() else { return Vec::new() };
    let mut choices: Vec<_> = toolkits.into_iter().filter_map(|toolkit| toolkit.header.host_compiler).collect();
    let known = selection::all_with_private(context);
    for record in files::children(&OutsideChoice::folder(store)).iter().filter_map(|path| OutsideChoice::read(path)) {
        if known.iter().any(|toolkit| toolkit.name == record.toolkit) {
            choices.push(record.choice);
        }
    }
    let is_used =
        |compiler: &Installed| choices.iter().any(|choice| choice.path.iter().any(|part| part == compiler.name()));
    store.contents(PackageKind::Compilers).flatten().filter(|compiler| !is_used(compiler)).collect()
}

/// Those that no kind of machine has chosen for anything that is still there, whichever machine this is.
fn unused_compat(context: &Context) -> Vec<Installed> {
    let toolkits = selection::all_with_private(context);
    let is_current = |record: &CompatRecord| {
        let level = DriverLevel { version: Some(record.driver.clone()), reported_cuda: None };
        toolkits.iter().any(|toolkit| record.outlasts_toolkits || level.fit(&toolkit.version) == Fit::TooOld)
    };
    let records = context.store.node_records().into_iter().map(|(_, record)| record);
    let chosen: Vec<String> = records.filter(is_current).filter_map(|record| record.chosen).collect();
    let is_forced = matches!(context.settings.value(&keys::FORWARD_COMPAT), Ok(Some(ForwardCompat::Always)));
    let packages = context.store.contents(PackageKind::Compat).flatten();
    packages.filter(|package| !is_forced && !chosen.iter().any(|name| name == package.name())).collect()
}
