//! Carries out one step: fill a draft, finish it, check it, and commit it.

use std::collections::BTreeSet;

use super::compiler::{launcher, managed};
use super::fetch::{self, Download};
use super::{Installer, prefix, reuse, validate};
use crate::event::InstallEvent;
use crate::host::libstdcxx;
use crate::model::component::WHOLE;
use crate::model::origin::Archive;
use crate::model::package::Product;
use crate::plan::{self, Action, PackageStep};
use crate::resolve::{Provenance, Resolved, no_component};
use crate::selection::{self, Toolkit};
use crate::store::draft::Draft;
use crate::store::receipt::{self, Header};
use crate::util::error::{Kind, Result};
use crate::util::files;

impl Installer<'_> {
    /// Returns the step as it turned out; `None` if another process has done the work meanwhile.
    pub(super) fn execute(&self, planned: &PackageStep) -> Result<Option<PackageStep>> {
        self.store().prepare()?;
        // Where a supplied file goes is known only once it has been read, and it is locked then.
        let is_from_file = matches!(planned.resolved.provenance, Provenance::LocalArchive(_));
        let _lock = if is_from_file { None } else { Some(self.store().lock_prefix(&planned.root)?) };
        let inventory = self.inventory(std::slice::from_ref(&planned.resolved));
        let Some(mut step) = plan::step(&planned.resolved, &inventory) else { return Ok(None) };
        self.announce(&step)?;

        let mut draft = self.open_draft(&step)?;
        let not_copied = reuse::copy_reused(&mut draft, &step);
        step.archives.extend(not_copied);
        let downloads = self.downloads(&step.resolved, &step.archives)?;
        self.fill(&mut draft, &step, &downloads)?;
        match &step.resolved.provenance {
            Provenance::LocalArchive(local_archive) => {
                step.root = self.publish_local_archive(draft, &step, local_archive)?
            }
            _ => self.commit(draft, &step)?,
        }
        if !self.keep_downloads {
            fetch::discard_downloads(self.store(), &downloads)?;
        }
        Ok(Some(step))
    }

    pub(super) fn downloads(&self, resolved: &Resolved, archives: &[Archive]) -> Result<Vec<Download<'_>>> {
        let download = |archive: &Archive| {
            let source = self.resolver.sources.get(&archive.source)?;
            let location = match &resolved.provenance {
                Provenance::LocalArchive(local_archive) => local_archive.location.clone(),
                _ => source.locate(archive)?,
            };
            Ok(Download {
                archive: archive.clone(),
                source,
                location,
                installed: self.installed_wheel(resolved, archive),
            })
        };
        archives.iter().map(download).collect()
    }

    fn open_draft(&self, step: &PackageStep) -> Result<Draft<'_>> {
        if step.action == Action::Create {
            return Draft::new(self.store(), Header::new(&step.resolved.package));
        }
        let mut draft = Draft::change(self.store(), &step.root)?;
        let replaced: BTreeSet<String> =
            step.arriving.iter().filter(|name| draft.receipt.header.components.contains_key(*name)).cloned().collect();
        // A damaged file that several components share would otherwise count as present.
        draft.receipt.files.retain(|name, entry| {
            entry.components.is_disjoint(&replaced)
                || entry.components.is_subset(&replaced)
                || entry.node.fault(&step.root.join(name)).is_none()
        });
        replaced.iter().for_each(|name| draft.remove_component(name));
        Ok(draft)
    }

    fn fill(&self, draft: &mut Draft, step: &PackageStep, downloads: &[Download]) -> Result<()> {
        let offered_before = draft.receipt.header.offered.clone();
        let fetched = fetch::fetch_into(draft, (self.store(), &self.resolver.sources.client), downloads, step);
        fetched.map_err(|cause| match &step.resolved.provenance {
            Provenance::LocalArchive(local_archive)
                if cause.kind == Kind::Checksum && local_archive.sha256.is_none() =>
            {
                cause.hint("download it again; if you changed the file on purpose, give its hash with --sha256")
            }
            _ => cause,
        })?;
        if step.resolved.package.product == Product::Toolkit {
            let in_archive = std::mem::replace(&mut draft.receipt.header.offered, offered_before);
            if downloads.iter().any(|download| download.source.is_all_in_one())
                && step.action != Action::Repair
                && draft.has("bin/nvcc")
                && let Some(name) =
                    step.resolved.parts.lacking(&in_archive).filter(|name| !draft.receipt.header.has(name))
            {
                return Err(no_component(&step.resolved.package.version, name));
            }
            record_extent(&mut draft.receipt.header, step, in_archive);
        }
        Ok(())
    }

    fn commit(&self, mut draft: Draft, step: &PackageStep) -> Result<()> {
        finish(&mut draft, &step.resolved.package.product)?;
        if step.action == Action::Repair {
            return draft.commit();
        }
        validate::check_version(&draft).map_err(|cause| match step.resolved.provenance {
            Provenance::Lock => cause.hint(
                "nothing was installed; restore the lock from version control, or delete it and run `cudaup lock`",
            ),
            _ => cause.kind(Kind::Missing),
        })?;
        if step.resolved.package.product == Product::Toolkit {
            self.record_larger_toolkits(&mut draft.receipt.header, step.action);
        }
        if step.action == Action::Create {
            draft.publish(&step.root)?;
            return self.report_created(&step.root, &step.resolved.package.product);
        }
        let added: Vec<String> = step.arriving.iter().filter(|name| draft.receipt.header.has(name)).cloned().collect();
        draft.commit()?;
        if !added.is_empty() {
            InstallEvent::ComponentsAdded { toolkit: files::name(&step.root), names: &added }.report();
        }
        Ok(())
    }

    /// Other projects may use those by a request such as `12.4`, which this release fits too.
    pub(super) fn record_larger_toolkits(&self, header: &mut Header, action: Action) {
        let counts = |older: &Toolkit| {
            let is_candidate = action == Action::Create || header.yields_to.contains(&older.name);
            is_candidate && older.version < header.version && older.has_more_than(header)
        };
        header.yields_to = selection::all(self.context).into_iter().filter(counts).map(|older| older.name).collect();
    }

    pub(super) fn report_created(&self, root: &std::path::Path, product: &Product) -> Result<()> {
        let installed = self.store().open(root)?.ok_or_else(|| receipt::just_removed(root))?;
        installed.require_host()?;
        InstallEvent::Installed { product, version: &installed.header.version, root, size: installed.header.size }
            .report();
        if let Product::Library { library, .. } = product
            && let Some(version) = libstdcxx::lacks_for(&root.join("lib").join(library.soname()))
        {
            InstallEvent::LibstdcxxTooOld { version: &version }.report();
        }
        Ok(())
    }
}

/// Adds what cudaup itself puts into a prefix.
pub(super) fn finish(draft: &mut Draft, product: &Product) -> Result<()> {
    match product {
        Product::Toolkit => {
            prefix::finish_toolkit(draft)?;
            let choice = draft.receipt.header.host_compiler.clone();
            launcher::write(draft, choice.as_ref())
        }
        Product::Library { library, .. } => prefix::finish_library(draft, *library),
        Product::Compiler => managed::finish(draft),
        Product::Compat => prefix::finish_compat(draft),
    }
}

/// Records what the release offers, on whose word, and how much of it was asked for.
/// `in_archive` is what the release turned out to have, where one archive holds it all.
fn record_extent(header: &mut Header, step: &PackageStep, in_archive: BTreeSet<String>) {
    let Resolved { package, parts, provenance, .. } = &step.resolved;
    let original =
        step.reused.iter().map(|reuse| &reuse.from).find(|from| Some(&from.root) == step.resolved.copy.as_ref());
    let is_locked = *provenance == Provenance::Lock;
    match step.action {
        Action::Repair => return,
        Action::Create => {
            header.profile = Some(parts.profile).max(original.map(|original| original.header.profile()));
            header.unconfirmed = original.is_some_and(|original| original.header.unconfirmed);
            if package.offered.contains(WHOLE) {
                header.offered = original.map_or(in_archive, |original| original.header.offered.clone());
            }
        }
        Action::Extend => {
            header.profile = Some(header.profile().max(parts.profile));
            if !is_locked && !package.offered.contains(WHOLE) {
                header.offered.clone_from(&package.offered);
            }
        }
    }
    // A lock can hide nothing in an archive that holds everything.
    let took_locks_word = is_locked && package.archives.iter().any(|archive| archive.component != WHOLE);
    header.unconfirmed = (header.unconfirmed || took_locks_word) && *provenance != Provenance::ConfirmedReceipt;
}
