//! Chooses the packages of a toolkit, a library or a compiler.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::NAME;
use super::index::ChannelIndex;
use super::names::{self, METAPACKAGES};
use super::record::PackageRecord;
use super::record::Spec;
use crate::host::runtime::{Runtime, UnmetRequirement};
use crate::model::component::STUBS;
use crate::model::library::served_by;
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::source::LibraryQuery;
use crate::source::interface::{lacks, no_build};
use crate::util::error::{Kind, Result, error};

/// Helper packages are chosen to run on the oldest clusters, and alike on every host, so that locks agree.
const OLDEST_GLIBC: &str = "2.17";
/// Used only where the host has no C library headers. The oldest that CUDA 13's libraries link with.
const SYSROOT: &str = "2.28";

/// The packages found for some specs and their dependencies, and the names that nothing satisfied.
struct Closure<'a> {
    chosen: BTreeMap<String, &'a PackageRecord>,
    missing: BTreeSet<String>,
}

impl ChannelIndex {
    pub fn versions(&self) -> Vec<Version> {
        let versions: BTreeSet<_> =
            self.builds("cuda-toolkit").filter_map(|record| Version::parse(&record.version)).collect();
        let for_this_platform = |version: &Version| self.platform.for_cuda(version.major()) != Platform::Jetson;
        versions.into_iter().filter(|version| version.major() >= 12 && for_this_platform(version)).collect()
    }

    pub fn release(&self, request: &Request) -> Result<Package> {
        let mut candidates = self.versions().into_iter().rev().filter(|version| request.admits(version));
        candidates.find_map(|version| self.exact_release(version)).ok_or_else(|| lacks(request, self.platform))
    }

    fn exact_release(&self, version: Version) -> Option<Package> {
        let component_of = |package: &str| names::component_of(package, &version);
        let Closure { chosen, missing } = self.toolkit_closure(&version);
        let incomplete: BTreeSet<String> = missing.iter().filter_map(|package| component_of(package)).collect();
        let platform = self.platform.for_cuda(version.major());
        let mut release = Package::new(Product::Toolkit, version.clone(), platform, NAME, Vec::new());
        for record in chosen.values().filter(|record| !names::is_conda_glue(&record.name)) {
            let Some(name) = component_of(&record.name).filter(|name| !incomplete.contains(name)) else { continue };
            release.archives.push(record.archive(&name));
            if names::has_stubs(&record.name, &version) {
                release.archives.push(record.archive(STUBS));
                release.offered.insert(STUBS.into());
            }
            if name == "gdb" {
                release.archives.extend(self.debugger_support(record).iter().map(|support| support.archive(&name)));
            }
            release.offered.insert(name);
        }
        release.offered.extend(incomplete);
        release.supplies("nvcc").then_some(release)
    }

    fn debugger_support(&self, debugger: &PackageRecord) -> Vec<&PackageRecord> {
        let needed_by = |record: &PackageRecord, is_wanted: fn(&str) -> bool| -> Vec<&PackageRecord> {
            record.specs().filter(|spec| is_wanted(&spec.name)).filter_map(|spec| self.best(&spec, |_| true)).collect()
        };
        let mut support = needed_by(debugger, names::is_debugger_support);
        // Newer builds of Python keep their shared library in a package of its own.
        let python = support.iter().copied().find(|record| record.name == "python");
        support.extend(python.into_iter().flat_map(|python| needed_by(python, |name| name == "libpython")));
        support
    }

    /// The metapackages of a release, and the packages of its components.
    fn toolkit_closure(&self, version: &Version) -> Closure<'_> {
        let component_of = |package: &str| names::component_of(package, version);
        let root = Spec::parse(&format!("cuda-toolkit =={version}"));
        let metapackages = self.closure(vec![root], |name| METAPACKAGES.contains(&name), |_| true).chosen;
        let listed = || {
            metapackages.values().flat_map(|record| record.specs()).filter(|spec| component_of(&spec.name).is_some())
        };

        // Left to its own dependencies, cuSPARSE would take the newest nvJitLink of the major.
        let pins: BTreeMap<String, Spec> =
            listed().filter_map(|spec| Some((component_of(&spec.name)?, spec))).collect();
        let series = version.series().to_string();
        let fits = |record: &PackageRecord| {
            let pin = component_of(&record.name).and_then(|name| pins.get(&name));
            record.tolerates("cuda-version", &series) && pin.is_none_or(|pin| pin.admits_version(&record.version))
        };
        let headers = listed()
            .map(|spec| Spec::parse(&format!("{}-dev", spec.name)))
            .filter(|spec| self.builds(&spec.name).any(fits));
        let mut closure = self.closure(listed().chain(headers).collect(), |name| component_of(name).is_some(), fits);
        closure.chosen.extend(metapackages.clone());
        closure
    }

    /// The records with which a channel of its own would give just this package, though this one may have newer builds.
    pub fn records_behind(&self, package: &Package) -> Result<Vec<PackageRecord>> {
        let mut records = match package.product {
            Product::Toolkit => self.toolkit_closure(&package.version).chosen,
            Product::Library { .. } | Product::Compiler | Product::Compat => BTreeMap::new(),
        };
        for archive in &package.archives {
            let record = self
                .record_of(archive)
                .ok_or_else(|| error!("the channel no longer lists {}", archive.path).kind(Kind::Missing))?;
            records.insert(record.name.clone(), record);
        }
        Ok(records.into_values().cloned().collect())
    }

    pub fn library(&self, query: &LibraryQuery) -> Result<Package> {
        let LibraryQuery { request, cuda, .. } = *query;
        let (library, series) = (request.library, cuda.series().to_string());
        let fits = |record: &PackageRecord| {
            ["cuda-version", "cudatoolkit"].iter().all(|toolkit| record.tolerates(toolkit, &series))
        };
        let (platform, mut packages) = (self.platform.for_cuda(cuda.major()), library.conda_packages());
        if platform == Platform::Jetson {
            return Err(no_build(request, cuda, []));
        }
        let main = packages.next().ok_or_else(|| no_build(request, cuda, []))?;
        let optional: Vec<&str> = packages.collect();

        let mut builds = Vec::new();
        for record in self.builds(main).filter(|record| fits(record)) {
            let Some(version) = Version::parse(&record.version) else { continue };
            let mut roots = vec![Spec::parse(&format!("{main} =={version} {}", record.build))];
            roots.extend(optional.iter().map(|name| Spec::parse(&format!("{name} =={version}"))));
            let closure = self.closure(roots, |package| names::library_of(package) == Some(library.name()), fits);
            if closure.missing.iter().all(|name| optional.contains(&&**name)) {
                let archives = closure.chosen.values().map(|record| record.archive(library.name())).collect();
                builds.push(Package::new(
                    Product::Library { library, cuda: served_by(cuda) },
                    version,
                    platform,
                    NAME,
                    archives,
                ));
            }
        }
        let none = no_build(request, cuda, builds.iter().map(|build| build.version.clone()));
        builds.retain(|build| request.admits(&build.version));
        builds
            .into_iter()
            .min_by_key(|build| query.runtime.and_then(|runtime| self.unmet_requirement(build, runtime)))
            .ok_or(none)
    }

    pub fn unmet_requirement(&self, build: &Package, runtime: &Runtime) -> Option<UnmetRequirement> {
        // Where conda-forge only repackages NVIDIA's binaries, its metadata asks for a libstdc++ that they do not need.
        let is_rebuilt = matches!(build.product, Product::Library { library, .. } if library.is_rebuilt_by_conda());
        let unmet_requirement = |record: &PackageRecord| {
            let gcc = (runtime.gcc..99).find(|gcc| record.tolerates("libstdcxx", &format!("{gcc}.9")));
            let glibc = (runtime.glibc.part(1)..99).find(|minor| record.tolerates("__glibc", &format!("2.{minor}")));
            let too_new_gcc = gcc.filter(|gcc| is_rebuilt && *gcc > runtime.gcc).map(UnmetRequirement::LibstdcxxOfGcc);
            let too_new_glibc = glibc.map(|minor| Version::new(&[2, minor])).filter(|glibc| *glibc > runtime.glibc);
            too_new_gcc.or(too_new_glibc.map(UnmetRequirement::Glibc))
        };
        build.archives.iter().filter_map(|archive| unmet_requirement(self.record_of(archive)?)).max()
    }

    fn record_of(&self, archive: &Archive) -> Option<&PackageRecord> {
        self.builds(names::package_name(&archive.path)).find(|record| record.path() == archive.path)
    }

    pub fn compiler(&self, major: u32, target: Platform) -> Result<Package> {
        let target = target.conda_subdir();
        let builds = self
            .builds(&format!("gxx_impl_{target}"))
            .filter_map(|record| Some((Version::parse(&record.version)?, record)));
        for (gcc, record) in builds.filter(|(version, _)| version.major() == major) {
            let roots = [format!("sysroot_{target} <={SYSROOT}"), format!("{} =={gcc} {}", record.name, record.build)];
            let closure =
                self.closure(roots.iter().map(|root| Spec::parse(root)).collect(), names::is_compiler_part, |_| true);
            if closure.missing.is_empty() {
                let archives = closure.chosen.values().map(|record| record.archive("gcc")).collect();
                return Ok(Package::new(Product::Compiler, gcc, self.platform, NAME, archives));
            }
        }
        Err(error!("conda-forge has no gcc {major} for {}", self.platform)
            .kind(Kind::Missing)
            .hint("choose another gcc@N"))
    }

    pub fn compat_packages(&self) -> Vec<Package> {
        let package = |record: &PackageRecord| {
            let archives = vec![record.archive(Product::Compat.name())];
            Some(Package::new(Product::Compat, Version::parse(&record.version)?, self.platform, NAME, archives))
        };
        let mut packages: Vec<Package> = self.builds(names::COMPAT).filter_map(package).collect();
        packages.dedup_by(|a, b| a.version == b.version);
        packages
    }

    fn best(&self, spec: &Spec, fits: impl Fn(&PackageRecord) -> bool) -> Option<&PackageRecord> {
        let mut builds = self.builds(&spec.name).filter(|record| spec.admits(record) && fits(record)).peekable();
        let newest = *builds.peek()?;
        let is_helper = names::is_compiler_part(&spec.name) || names::is_debugger_support(&spec.name);
        Some(builds.find(|record| !is_helper || record.tolerates("__glibc", OLDEST_GLIBC)).unwrap_or(newest))
    }

    /// Follows the dependencies whose names pass `follow`. A later, stricter spec replaces an earlier choice, once.
    fn closure(
        &self,
        roots: Vec<Spec>,
        follow: impl Fn(&str) -> bool,
        fits: impl Fn(&PackageRecord) -> bool,
    ) -> Closure<'_> {
        let mut closure = Closure { chosen: BTreeMap::new(), missing: BTreeSet::new() };
        let (mut queue, mut replaced) = (VecDeque::from(roots), BTreeSet::new());
        while let Some(spec) = queue.pop_front() {
            let earlier = closure.chosen.get(&spec.name).copied();
            if earlier.is_some_and(|record| spec.admits(record) || !replaced.insert(spec.name.clone())) {
                continue;
            }
            match self.best(&spec, &fits) {
                Some(record) => {
                    closure.chosen.insert(spec.name, record);
                    queue.extend(record.specs().filter(|spec| follow(&spec.name)));
                }
                None if earlier.is_none() => drop(closure.missing.insert(spec.name)),
                None => {}
            }
        }
        closure.missing.retain(|name| !closure.chosen.contains_key(name));
        closure
    }
}
