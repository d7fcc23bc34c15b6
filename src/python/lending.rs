//! NVIDIA's wheels in an environment, as far as a compiler and a linker can use them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::packages::Distribution;
use crate::model::origin;
use crate::model::version::Version;
use crate::model::wheel::{WheelName, link_name};
use crate::util::files;

#[derive(Debug, Clone)]
pub struct Lender {
    /// The component or library that it is.
    pub part: String,
    pub package: Distribution,
    /// The folder above its `include` and `lib`. From CUDA 13 on, wheels share one.
    pub folder: PathBuf,
}

/// Those for this CUDA major, one for each part. This runs at every prompt, so it goes by names and opens no file.
pub fn lenders(sites: &[PathBuf], cuda_major: u32) -> Vec<Lender> {
    let mut lenders: BTreeMap<String, Lender> = BTreeMap::new();
    for site in sites {
        let wheels = nvidias_packages(site);
        for (name, package) in &wheels {
            let Some(folder) = folder_of(name, package, cuda_major) else { continue };
            // Two wheels of one part may have overwritten each other's files, as cuDNN's for CUDA 12 and 13 do.
            let shares_folder = |(other_name, other): &(WheelName, Distribution)| {
                other.info != package.info
                    && other_name.part == name.part
                    && folder_of(other_name, other, other_name.cuda_major.unwrap_or(cuda_major)).as_ref()
                        == Some(&folder)
            };
            if !wheels.iter().any(shares_folder) {
                let lender = Lender { part: name.part.clone(), package: package.clone(), folder };
                lenders.entry(name.part.clone()).or_insert(lender);
            }
        }
    }
    lenders.into_values().collect()
}

/// A wheel of the runtime that has the soname of this toolkit's, and lacks its newer functions.
pub fn runtime_older_than(sites: &[PathBuf], toolkit: &Version) -> Option<Distribution> {
    let is_older = |package: &Distribution| {
        Version::leading(&package.version)
            .is_some_and(|version| version.major() == toolkit.major() && version.series() < toolkit.series())
    };
    let mut wheels = sites.iter().flat_map(|site| nvidias_packages(site));
    wheels.find(|(name, package)| name.part == "cudart" && is_older(package)).map(|(_, package)| package)
}

fn nvidias_packages(site: &Path) -> Vec<(WheelName, Distribution)> {
    /// A framework brings about fifteen.
    const MAX_WHEELS: usize = 100;
    if !super::wheels::has_nvidias(site) {
        return Vec::new();
    }
    let names = std::fs::read_dir(site).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let candidates = names
        .filter(|name| ["nvidia_", "cu"].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())));
    let packages = candidates.filter_map(|name| Distribution::at(site.join(name))).take(MAX_WHEELS);
    packages.filter_map(|package| Some((WheelName::of(&package.name)?, package))).collect()
}

/// `None` if the wheel is for another major, or has no headers.
fn folder_of(name: &WheelName, package: &Distribution, cuda_major: u32) -> Option<PathBuf> {
    let shared = format!("nvidia/cu{cuda_major}");
    let candidates = match name.cuda_major {
        None => vec![shared],
        Some(major) if major == cuda_major => {
            let own = package.name.rsplit_once('-')?.0.trim_start_matches("nvidia-").replace('-', "_");
            vec![format!("nvidia/{own}"), own, shared]
        }
        Some(_) => return None,
    };
    candidates.into_iter().map(|folder| package.site.join(folder)).find(|folder| folder.join("include").is_dir())
}

impl Lender {
    /// The names that a prefix would have for it, such as `include/cublas.h` and `lib/libcublas.so`, each with its file.
    pub fn names(&self) -> BTreeMap<String, PathBuf> {
        let mut names = BTreeMap::new();
        for (kind, entry) in self.entries() {
            let path = self.folder.join(kind).join(&entry);
            if kind == "lib"
                && let Some(for_linker) = link_name(&entry)
            {
                names.entry(format!("lib/{for_linker}")).or_insert(path.clone());
            }
            names.insert(format!("{kind}/{entry}"), path);
        }
        names
    }

    /// Its own entries at the top of `include` and `lib`. In a shared folder, only its record tells which those are.
    fn entries(&self) -> BTreeSet<(&'static str, String)> {
        /// cuDNN has about twenty, and NPP thirty.
        const MAX_ENTRIES: usize = 500;
        let own_files = self.package.files();
        let mut entries = BTreeSet::new();
        for kind in ["include", "lib"] {
            let folder = self.folder.join(kind);
            let paths = own_files.clone().unwrap_or_else(|| files::children(&folder));
            let tops = paths.iter().filter_map(|path| path.strip_prefix(&folder).ok()?.iter().next()?.to_str());
            let plain = tops.filter(|name| origin::is_relative_path(name) && !name.starts_with(['_', '.']));
            entries.extend(plain.map(|name| (kind, name.to_owned())));
        }
        entries.into_iter().take(MAX_ENTRIES).collect()
    }
}
