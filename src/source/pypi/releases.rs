//! Toolkit releases. The metapackage `cuda-toolkit` has a version for each, which pins the wheel of every component.

use std::collections::BTreeMap;
use std::io::Cursor;

use md5::{Digest, Md5};
use pep440_rs::{Operator, VersionSpecifiers};

use super::NAME;
use super::index::{Index, sha256};
use super::metadata;
use super::page::IndexFile;
use crate::event::ResolveEvent;
use crate::model::component::{self, Parts};
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::model::wheel::WheelName;
use crate::python::marker;
use crate::python::packages::normal_name;
use crate::python::requirement::RequirementLine;
use crate::source::interface::lacks;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::{digest, parallel};

const METAPACKAGE: &str = "cuda-toolkit";
const FIRST_WITH_NVCC: u32 = 13;
/// The real one is 3 kB, and its metadata 20 kB.
const MAX_METAPACKAGE: u64 = 1_000_000;

/// The wheel that a release has for a component.
#[derive(Debug, PartialEq)]
struct Pin {
    project: String,
    release: Version,
}

impl Index {
    pub fn releases(&self) -> Result<Vec<Version>> {
        Ok(self.metapackages()?.into_iter().filter(|(_, wheel)| !wheel.is_yanked).map(|(release, _)| release).collect())
    }

    pub fn newest_whole_release(&self, request: &Request, platform: Platform, parts: &Parts) -> Result<Package> {
        if let Some(version) = request.version().filter(|version| version.major() < FIRST_WITH_NVCC) {
            return Err(error!("it has no nvcc for CUDA {version}: NVIDIA's wheels have one only from 13.0 on")
                .kind(Kind::Missing));
        }
        let mut broken: Vec<Error> = Vec::new();
        for (version, wheel) in self.metapackages()?.iter().rev().filter(|(version, _)| request.admits(version)) {
            match self.release(version, wheel, platform.for_cuda(version.major()), parts) {
                Ok(release) => {
                    broken.iter().for_each(|cause| ResolveEvent::OlderRelease { version, cause }.report());
                    return Ok(release);
                }
                Err(cause) if cause.kind == Kind::Missing => {
                    let hint = "try another release or `--source`, or a smaller `--profile`";
                    broken.push(cause.within(format_args!("{version} is not whole")).hint(hint));
                }
                Err(cause) => return Err(cause),
            }
        }
        Err(broken.into_iter().next().unwrap_or_else(|| lacks(request, platform)))
    }

    /// By release. Some have a fourth part, as `13.0.3.0` does.
    pub(super) fn metapackages(&self) -> Result<BTreeMap<Version, IndexFile>> {
        let mut wheels = self.wheels(METAPACKAGE)?;
        wheels.retain(|wheel| wheel.release.major() >= FIRST_WITH_NVCC);
        wheels.sort_by_key(|wheel| (!wheel.is_yanked, wheel.version.clone()));
        let release = |wheel: &IndexFile| Version::new(&[0, 1, 2].map(|index| wheel.release.part(index)));
        Ok(wheels.into_iter().map(|wheel| (release(&wheel), wheel)).collect())
    }

    pub(super) fn read_metapackage(&self, wheel: &IndexFile) -> Result<Vec<u8>> {
        let bytes = self.client.read(&wheel.location, MAX_METAPACKAGE)?;
        let (algorithm, found, expected) = match sha256(wheel)? {
            Some(expected) => ("SHA-256", digest::sha256(&bytes), expected),
            None => ("MD5", hex::encode(Md5::digest(&bytes)), wheel.md5.clone().unwrap_or_default()),
        };
        if found != expected {
            return Err(error!("{} has the wrong checksum: {algorithm} {found}, expected {expected}", wheel.location)
                .kind(Kind::Checksum)
                .hint("try again, and if it repeats, check the mirror or use another `--source`"));
        }
        Ok(bytes)
    }

    fn release(
        &self,
        version: &Version,
        metapackage: &IndexFile,
        platform: Platform,
        parts: &Parts,
    ) -> Result<Package> {
        if metapackage.is_yanked {
            return Err(yanked(metapackage));
        }
        let metadata = metadata::of_wheel(Cursor::new(self.read_metapackage(metapackage)?))
            .ok_or_else(|| error!("{} has no metadata", metapackage.file).kind(Kind::Missing))?;
        let pins = pins(&metadata, platform);
        if !pins.contains_key("nvcc") {
            return Err(error!("it has no nvcc for {platform}").kind(Kind::Missing));
        }
        let parts = parts.in_release(version, &pins.keys().cloned().collect());
        let wanted: Vec<(&String, &Pin)> = pins.iter().filter(|(name, _)| parts.includes(name)).collect();
        let archives = parallel::map(&wanted, |(name, pin)| self.pinned_archive(name, pin, platform))?;
        let package = Package::new(Product::Toolkit, version.clone(), platform, NAME, archives);
        Ok(Package { offered: pins.into_keys().collect(), ..package })
    }

    fn pinned_archive(&self, component: &str, pin: &Pin, platform: Platform) -> Result<Archive> {
        let wheels = self.wheels(&pin.project)?;
        let fitting = wheels.iter().filter(|wheel| wheel.release.starts_with(&pin.release) && wheel.runs_on(platform));
        match fitting.max_by_key(|wheel| (!wheel.is_yanked, &wheel.version)) {
            Some(wheel) if wheel.is_yanked => Err(yanked(wheel)),
            Some(wheel) => self.archive(wheel, component),
            None => Err(error!("{} {} is missing for {platform}", pin.project, pin.release).kind(Kind::Missing)),
        }
    }
}

pub fn yanked(wheel: &IndexFile) -> Error {
    error!("{} {} is yanked", wheel.project, wheel.version).kind(Kind::Missing)
}

/// By component.
fn pins(metadata: &str, platform: Platform) -> BTreeMap<String, Pin> {
    metadata::requirements(metadata).filter_map(|requirement| pin(requirement, platform)).collect()
}

/// Of a range, the lower bound is the release's own.
fn pin(requirement: &str, platform: Platform) -> Option<(String, Pin)> {
    let line = RequirementLine::split(requirement);
    let condition = line.marker;
    if !marker::may_hold_on(condition, platform.cpu()) {
        return None;
    }
    let specifiers: VersionSpecifiers = line.specifiers().parse().ok()?;
    let is_lower_bound = |operator: &Operator| {
        matches!(operator, Operator::Equal | Operator::EqualStar | Operator::GreaterThanEqual | Operator::TildeEqual)
    };
    let bound = specifiers.iter().find(|specifier| is_lower_bound(specifier.operator()))?;
    let (project, release) = (normal_name(line.name), Version::leading(&bound.version().to_string())?);
    let name = WheelName::of(&project)?.part;
    // The first metapackages do not say which processors a wheel is for.
    if !condition.contains("platform_machine") && !component::is_usual_on(&name, platform.cpu()) {
        return None;
    }
    Some((name, Pin { project, release }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_pins_one_release_of_one_component() {
        let cases = [
            (" nvidia-cuda-runtime==13.0.48.*; sys_platform == 'linux' and extra == 'cudart'", Some("cudart 13.0.48")),
            (" nvidia-nvjitlink<14,>=13.4.92; extra == 'cufft'", Some("nvjitlink 13.4.92")),
            (" NVIDIA_cuBLAS (==13.1.0.3)", Some("cublas 13.1.0.3")),
            (" nvidia-cudla==13.4.92.*; (sys_platform == 'linux' and platform_machine == 'aarch64')", None),
            (" nvidia-cudla==13.2.51.*; sys_platform == 'linux'", None),
            (" nvidia-cudla==14.0.1.*; platform_machine == 'x86_64'", Some("cudla 14.0.1")),
            (" nvidia-cublas", None),
            (" nvidia-cublas<14", None),
            (" requests==2.0", None),
        ];
        for (requirement, expected) in cases {
            let found = pin(requirement, Platform::X86_64).map(|(name, pin)| format!("{name} {}", pin.release));
            assert_eq!(found.as_deref(), expected, "{requirement}");
        }
    }
}
