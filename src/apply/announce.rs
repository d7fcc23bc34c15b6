//! Says what a step is: how much it fetches, whether that fits, and under which licence it comes.

use super::Installer;
use super::fetch::Download;
use crate::event::InstallEvent;
use crate::model::package::Product;
use crate::plan::{Action, PackageStep};
use crate::resolve::Provenance;
use crate::util::error::{MAKE_ROOM, Result, error};
use crate::util::{files, text, ui};

impl Installer<'_> {
    pub(super) fn announce(&self, step: &PackageStep) -> Result<()> {
        if step.action == Action::Extend && step.arriving.is_empty() {
            return Ok(());
        }
        InstallEvent::Started { mode: self.mode, title: &title(step) }.report();
        if step.resolved.parts.takes_libraries_for_stubs(&step.resolved.package.offered) && !step.archives.is_empty() {
            InstallEvent::LibrariesForStubs.report();
        }
        let (at_hand, downloads): (Vec<_>, Vec<_>) =
            self.downloads(&step.resolved, &step.archives)?.into_iter().partition(|job| job.installed.is_some());
        if !at_hand.is_empty() {
            InstallEvent::WheelsAtHand { count: at_hand.len() }.report();
        }
        let sizes_are_known = downloads.iter().all(|job| job.archive.size.is_some());
        if !downloads.is_empty() {
            let names: Vec<String> = downloads.iter().map(|job| job.location.name()).collect();
            InstallEvent::Download { size: sizes_are_known.then(|| total_size(&downloads)), files: &names }.report();
        }
        if !step.reused.is_empty() {
            let origins: std::collections::BTreeSet<&str> = step.reused.iter().map(|reuse| reuse.from.name()).collect();
            InstallEvent::Reused { count: step.reused.len(), of: step.arriving.len(), from: &origins }.report();
        }
        if sizes_are_known && !step.arriving.is_empty() {
            self.announce_disk(step, &downloads)?;
        }
        if !downloads.is_empty() && step.action != Action::Repair {
            InstallEvent::Licence { product: &step.resolved.package.product }.report();
        }
        if downloads.iter().any(|job| job.archive.sha256.is_none() && job.archive.md5.is_some()) {
            InstallEvent::OnlyMd5.report();
        }
        Ok(())
    }

    fn announce_disk(&self, step: &PackageStep, downloads: &[Download]) -> Result<()> {
        let store = self.store();
        let Some(free) = files::free_space(&store.root) else { return Ok(()) };
        let to_download = |job: &Download| {
            let held = files::tree_size(&store.downloads().join(job.archive.download_key()));
            job.archive.bounded_size().saturating_sub(held)
        };
        let download: u64 = downloads.iter().filter(|job| job.location.is_remote()).map(to_download).sum();
        let copied = step.reused.iter().map(|reuse| reuse.bytes.min(1 << 40)).sum::<u64>();
        // The gzip of a runfile halves the files, and the xz or zstd of the others quarters them.
        let unpacked: u64 = downloads
            .iter()
            .map(|job| job.archive.bounded_size() * if job.source.is_all_in_one() { 2 } else { 4 })
            .sum();

        let (at_least, likely) = (download + copied + total_size(downloads), download + copied + unpacked);
        if free < at_least {
            let figures = format!("about {} needed, {} free", ui::size(likely), ui::size(free));
            return Err(error!("not enough disk space in {}: {figures}", store.root.display()).hint(MAKE_ROOM));
        }
        InstallEvent::Disk { needed: likely, free }.report();
        Ok(())
    }
}

fn title(step: &PackageStep) -> String {
    let package = &step.resolved.package;
    let source = step.archives.first().map_or(&package.source, |archive| &archive.source);
    if let Provenance::LocalArchive(local_archive) = &step.resolved.provenance {
        return format!("{} from {}", package.product, local_archive.location);
    }
    match (step.action, &package.product) {
        (Action::Repair, _) => format!("sound copies of the damaged files in {}", step.root.display()),
        (Action::Extend, _) => {
            format!("{} into CUDA {} from {source}", text::summary(&step.arriving), files::name(&step.root))
        }
        (Action::Create, Product::Toolkit) => format!("{package} ({}) from {source}", step.resolved.parts),
        (Action::Create, Product::Library { cuda, .. }) => format!("{package} for CUDA {cuda} from {source}"),
        (Action::Create, Product::Compat) => format!("{package} from {source}, for forward compatibility"),
        (Action::Create, Product::Compiler) => format!("{package} from {source}, for nvcc alone"),
    }
}

fn total_size(downloads: &[Download]) -> u64 {
    downloads.iter().map(|job| job.archive.bounded_size()).sum()
}
