//! What can be checked of a lock's package before anything is fetched. A lock is a stranger's word.

use super::Resolver;
use crate::model::component;
use crate::model::library;
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::version::{self, Version};
use crate::selection::ToolkitRequest;
use crate::util::error::{Error, Result, error};
use crate::util::text;

impl Resolver<'_> {
    /// The package with only the archives whose component is `wanted`, each checked to be what it claims.
    pub fn validated(&self, mut package: Package, cuda: &Version, wanted: impl Fn(&str) -> bool) -> Result<Package> {
        package.archives.retain(|archive| wanted(&archive.component));
        for archive in &package.archives {
            if !self.sources.get(&archive.source)?.could_give_for_either_side(archive, cuda) {
                let (path, component) = (&archive.path, &archive.component);
                return Err(bad_lock(format!(
                    "cudaup.lock gives {path} for {component}, which is not an archive of it"
                )));
            }
        }
        if let Some(archive) = misnamed_archive(&package) {
            return Err(bad_lock(format!(
                "cudaup.lock gives {} for {}, which it is no part of",
                archive.file_name(),
                title(&package)
            )));
        }
        if package.archives.is_empty() {
            return Err(bad_lock(format!("cudaup.lock has no archive for {package}")));
        }
        Ok(package)
    }

    /// For a command in which `--source` is about the toolkit.
    pub fn require_locked_source_allowed(&self, asked: &ToolkitRequest) -> Result<()> {
        asked.locked().map_or(Ok(()), |locked| self.require_source_allowed(&locked.toolkit(), "cudaup.lock has"))
    }

    /// Fails if `--source` rules out where a package has to come from. `reason` says why it has to.
    pub(super) fn require_source_allowed(&self, package: &Package, reason: &str) -> Result<()> {
        match self.sources.named_by_flag() {
            Some(named) if !named.contains(&package.source) => Err(error!(
                "--source {} cannot be honoured: {reason} {package} from {}",
                text::join(named),
                package.source
            )
            .hint("leave out --source")),
            _ => Ok(()),
        }
    }
}

/// An archive whose own name says that it belongs to something else.
pub fn misnamed_archive(package: &Package) -> Option<&Archive> {
    package.archives.iter().find(|archive| !fits_by_name(archive, package))
}

pub fn title(package: &Package) -> String {
    match &package.product {
        Product::Library { cuda, .. } => format!("{package} for CUDA {cuda}"),
        Product::Toolkit | Product::Compiler | Product::Compat => package.to_string(),
    }
}

fn fits_by_name(archive: &Archive, package: &Package) -> bool {
    match &package.product {
        Product::Toolkit => archive.version_in_name().is_none_or(|found| {
            let is_other_nvcc =
                archive.component == "nvcc" && version::is_nvcc_of_another_release(&found, &package.version);
            component::can_belong_to(&archive.component, &found, &package.version) && !is_other_nvcc
        }),
        Product::Library { cuda, .. } => {
            library::cuda_in_name(archive.file_name()).is_none_or(|built_with| library::is_built_for(&built_with, cuda))
        }
        Product::Compat => archive.version_in_name().is_none_or(|found| found == package.version),
        Product::Compiler => {
            let is_gcc_itself = ["gcc", "gxx"].iter().any(|name| archive.file_name().starts_with(name));
            !is_gcc_itself || archive.version_in_name().is_none_or(|found| found == package.version)
        }
    }
}

fn bad_lock(message: String) -> Error {
    Error::new(message).hint("restore the lock from version control, or delete it and run `cudaup lock`")
}
