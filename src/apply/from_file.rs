//! Publishes a file that the user supplied, under the version that it turns out to hold.

use std::path::PathBuf;

use super::execute::finish;
use super::{Installer, validate};
use crate::event::InstallEvent;
use crate::host::toolkit_version;
use crate::model::library::Library;
use crate::model::package::Product;
use crate::model::version::Version;
use crate::plan::PackageStep;
use crate::resolve::LocalArchive;
use crate::store::draft::Draft;
use crate::store::{Installed, PackageKind};
use crate::util::error::{Result, error};

impl Installer<'_> {
    /// Returns the prefix that holds it.
    pub(super) fn publish_local_archive(
        &self,
        mut draft: Draft,
        step: &PackageStep,
        local_archive: &LocalArchive,
    ) -> Result<PathBuf> {
        let product = &step.resolved.package.product;
        let named = match product {
            Product::Library { library, .. } => name_library(&mut draft, *library),
            Product::Toolkit | Product::Compiler | Product::Compat => {
                self.name_toolkit(&mut draft, step, local_archive)
            }
        };
        named.and_then(|()| check(&mut draft, product, local_archive)).map_err(|cause| local_archive.blamed(cause))?;

        let package = draft.receipt.header.package(draft.receipt.archives.clone())?;
        let root = self.store().folder_of(PackageKind::of(product)).join(package.folder_name());
        let _lock = self.store().lock_prefix(&root)?;
        if let Some(existing) = self.store().open(&root)? {
            existing.require_host()?;
            if *product == Product::Toolkit {
                InstallEvent::FileAlreadyInstalled { package: &package }.report();
                return Ok(root);
            }
            // This is also how a library from a file gets repaired.
            if !is_sound(&existing) {
                self.store().remove(&root)?;
            }
        }
        if step.resolved.package.product == Product::Toolkit {
            self.record_larger_toolkits(&mut draft.receipt.header, step.action);
        }
        draft.publish(&root)?;
        self.report_created(&root, product)?;
        Ok(root)
    }

    /// By the catalog if the file is in it, else by the toolkit's own files.
    fn name_toolkit(&self, draft: &mut Draft, step: &PackageStep, local_archive: &LocalArchive) -> Result<()> {
        let sha256 = draft.receipt.archives.first().and_then(|archive| archive.sha256.clone()).unwrap_or_default();
        let listed = self.resolver.sources.catalog.0.iter().find(|runfile| runfile.sha256.as_ref() == Some(&sha256));
        let Some(version) = listed
            .map(|runfile| runfile.version.clone())
            .or_else(|| version_inside(draft, local_archive.stated.clone()))
        else {
            // That it is no toolkit at all would be the better thing to say.
            finish(draft, &Product::Toolkit)?;
            return Err(error!("nothing in it tells its version").hint("name it: `cudaup install X.Y.Z --from FILE`"));
        };
        if let Some(runfile) = listed {
            draft.receipt.archives.iter_mut().for_each(|archive| archive.path = runfile.path());
        } else if !step.archives.iter().all(|archive| archive.has_checksum()) {
            InstallEvent::FileUnverified { sha256: &sha256 }.report();
        }
        draft.receipt.header.platform = draft.receipt.header.platform.for_cuda(version.major());
        set_version(draft, version);
        Ok(())
    }
}

fn name_library(draft: &mut Draft, library: Library) -> Result<()> {
    let version = validate::library_version(draft, library).ok_or_else(|| {
        error!("it holds no {library} headers").hint(format!("give the tar archive of {library} for Linux"))
    })?;
    set_version(draft, version);
    Ok(())
}

fn check(draft: &mut Draft, product: &Product, local_archive: &LocalArchive) -> Result<()> {
    finish(draft, product)?;
    let version = &draft.receipt.header.version;
    if let Some(claimed) = local_archive.claimed.as_ref().filter(|claimed| !version.starts_with(claimed)) {
        return Err(
            error!("it holds {product} {version}, not {claimed}").hint("leave out the version, or give the right file")
        );
    }
    validate::check_version(draft)
}

fn set_version(draft: &mut Draft, version: Version) {
    draft.receipt.header.components.values_mut().for_each(|component| component.version = version.to_string());
    draft.receipt.archives.iter_mut().for_each(|archive| archive.version = version.to_string());
    draft.receipt.header.version = version;
}

/// The release by the toolkit's own files. `stated` only fills in what they leave open.
fn version_inside(draft: &Draft, stated: Option<Version>) -> Option<Version> {
    let header = format!("{}/include/cuda.h", draft.receipt.header.platform.target_dir());
    let found = toolkit_version::of(|name| draft.read(if name == "include/cuda.h" { &header } else { name }));
    let version = match (found, stated) {
        (Some(found), Some(stated)) if stated.starts_with(&found) => stated,
        (found, stated) => found.or(stated)?,
    };
    Some(Version::new(&[version.major(), version.part(1), version.part(2)]))
}

fn is_sound(installed: &Installed) -> bool {
    installed.receipt().is_ok_and(|receipt| receipt.faults(&installed.root).is_empty())
}
