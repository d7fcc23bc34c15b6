//! The frameworks that decide a project's CUDA, as `data/frameworks.tsv` describes them.

use super::version::Version;
use crate::util::table::{self, Row};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Framework(Row<'static>);

/// Where its metadata names its CUDA.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum CudaInMetadata {
    #[default]
    Runtime,
    Lowest,
    Plugin,
    Name,
}

impl Framework {
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(include_str!("../../data/frameworks.tsv")).map(Self)
    }

    pub fn of(package: &str) -> Option<Self> {
        let matches = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => package.starts_with(start) && package.ends_with(end),
            None => pattern == package,
        };
        Self::all().find(|framework| framework.0.get("packages").split(' ').any(matches))
    }

    /// The framework whose native code a package has in a build that may lack CUDA.
    pub fn of_cpu_package(package: &str) -> Option<Self> {
        Self::all().find(|framework| framework.0.get("cpu_package") == package)
    }

    pub fn name(self) -> &'static str {
        self.0.get("name")
    }

    /// PyTorch has indexes, bounds on compilers and an extension builder of its own.
    pub fn is_torch(self) -> bool {
        self.name() == "torch"
    }

    pub fn serves_whole_major(self) -> bool {
        self.has_trait("whole-major")
    }

    pub fn lists_toolkits(self) -> bool {
        self.has_trait("lists-toolkits")
    }

    pub fn uses_xla(self) -> bool {
        self.has_trait("xla")
    }

    fn has_trait(self, name: &str) -> bool {
        self.0.get("traits").split(' ').any(|listed| listed == name)
    }

    /// The Python file in which an installed copy states its CUDA, and the variable. Without one, its name does.
    pub fn file_with_cuda(self) -> Option<(&'static str, &'static str)> {
        self.0.get("states_cuda").split_once(':')
    }

    pub fn cuda_in_metadata(self) -> CudaInMetadata {
        self.0.get("metadata").parse().unwrap_or_default()
    }

    /// Whether a release brings NVIDIA's wheels with these extras.
    pub fn brings_wheels<'a>(self, release: &Version, mut extras: impl Iterator<Item = &'a str>) -> bool {
        let has_them = Version::parse(self.0.get("wheels_since")).is_some_and(|first| *release >= first);
        match (self.0.get("wheels_extra"), self.0.get("local_extra")) {
            ("", "") => has_them,
            ("", local) => has_them && !extras.any(|extra| extra.ends_with(local)),
            (needed, _) => has_them && extras.any(|extra| extra == needed || extra == WITH_WHEELS),
        }
    }

    /// The oldest toolkit that goes with a release that was built with `cuda`.
    pub fn oldest_toolkit(self, release: &Version, cuda: &Version) -> Version {
        let floor = self
            .0
            .get("floor")
            .split_once('=')
            .and_then(|(since, floor)| Version::parse(since).zip(Version::parse(floor)));
        match floor {
            Some((since, floor)) if *release >= since && floor.major() == cuda.major() => floor,
            _ if self.0.get("toolkits") == "minor" => cuda.series(),
            _ => Version::new(&[cuda.major(), 0]),
        }
    }

    /// The name that an index has it under.
    pub fn package_for(self, cuda_major: u32) -> String {
        match self.cuda_in_metadata() {
            CudaInMetadata::Name => format!("{}-cuda{cuda_major}x", self.name()),
            _ => self.name().to_owned(),
        }
    }
}

/// An extra which says that the wheels with NVIDIA's libraries come along, whichever extra brought them.
pub const WITH_WHEELS: &str = "with-cuda";
