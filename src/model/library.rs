//! The libraries that are installed beside a toolkit, and requests for them. Each is a row of `data/libraries.tsv`.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::version::Version;
use crate::util::error::{Result, error};
use crate::util::table::{self, Row};
use crate::util::text;

/// Sorts in the order of the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Library(Row<'static>);

impl Library {
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(include_str!("../../data/libraries.tsv")).map(Self)
    }

    pub fn names() -> Vec<&'static str> {
        Self::all().map(Self::name).collect()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|library| library.name() == name)
    }

    pub fn parse(typed: &str) -> Result<Self> {
        let word = typed.trim().to_lowercase();
        Self::named(word.trim_start_matches("lib")).ok_or_else(|| {
            error!("`{}` is not a library that cudaup knows", text::excerpt(typed))
                .hint(text::did_you_mean(&word, Self::names()))
        })
    }

    pub fn name(self) -> &'static str {
        self.0.get("name")
    }

    /// The toolkit components that it loads.
    pub fn needs(self) -> impl Iterator<Item = &'static str> {
        self.words("needs")
    }

    /// The variables in which build tools look for its prefix.
    pub fn variables(self) -> impl Iterator<Item = &'static str> {
        self.words("variables")
    }

    /// Its name in NVIDIA's manifests.
    pub fn manifest_key(self) -> Option<&'static str> {
        self.words("manifest_key").next()
    }

    /// The project of its wheels, less the `-cu12`.
    pub fn wheel(self) -> Option<&'static str> {
        self.words("wheel").next()
    }

    /// Its package in conda-forge, then those that come along where they exist.
    pub fn conda_packages(self) -> impl Iterator<Item = &'static str> {
        self.words("conda")
    }

    /// The name of its main file, without a version.
    pub fn soname(self) -> &'static str {
        self.0.get("soname")
    }

    /// The programs that go on `PATH`.
    pub fn tools(self) -> impl Iterator<Item = &'static str> {
        self.words("tools")
    }

    pub fn version_headers(self) -> impl Iterator<Item = &'static str> {
        self.words("version_headers")
    }

    /// The macros that may give a `part` of its version, such as `MAJOR`.
    pub fn version_macros(self, part: &str) -> impl Iterator<Item = String> {
        self.words("version_macros").map(move |pattern| pattern.replace('*', part))
    }

    /// Whether conda-forge compiles it, with a gcc whose libstdc++ it then needs.
    pub fn is_rebuilt_by_conda(self) -> bool {
        self.0.get("rebuilt_by_conda") == "yes"
    }

    pub fn licence(self) -> &'static str {
        self.0.get("licence")
    }

    fn words(self, column: &str) -> std::str::SplitWhitespace<'static> {
        self.0.get(column).split_whitespace()
    }
}

/// The name of the one library that frameworks, images and NVIDIA's older downloads treat specially.
pub const CUDNN: &str = "cudnn";

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.get("title"))
    }
}

impl Serialize for Library {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Library {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// `cudnn@9`; without a version, the newest that fits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LibraryRequest {
    pub library: Library,
    pub version: Option<Version>,
}

impl LibraryRequest {
    pub fn parse(typed: &str) -> Result<Self> {
        let (name, version) = typed.split_once(['@', '=']).unwrap_or((typed, "latest"));
        Self::new(name, version.trim_start_matches('='))
    }

    pub fn new(name: &str, version: &str) -> Result<Self> {
        let library = Library::parse(name)?;
        let word = version.trim().to_lowercase();
        let version = match word.trim_start_matches('v').trim_end_matches(".x").trim_end_matches(".*") {
            "latest" | "*" => None,
            number => Some(Version::parse(number).ok_or_else(|| {
                error!("`{}` is not a version of {library}", text::excerpt(version))
                    .hint("write a version such as 9 or 8.9, or `latest`")
            })?),
        };
        Ok(Self { library, version })
    }

    /// As `cudaup.toml` has it.
    pub fn version_text(&self) -> String {
        self.version.as_ref().map_or("latest".into(), Version::to_string)
    }

    pub fn admits(&self, version: &Version) -> bool {
        self.version.as_ref().is_none_or(|prefix| version.starts_with(prefix))
    }
}

impl fmt::Display for LibraryRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.library)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

/// The toolkits that a library built with `cuda` serves: a whole major from 11 on, one minor before.
pub fn served_by(cuda: &Version) -> Version {
    if cuda.major() >= 11 { Version::new(&[cuda.major()]) } else { cuda.series() }
}

/// Whether a file name is that of an NVIDIA library. Copies that a wheel renamed (`libcudart-1a2b.so`) are not.
pub fn is_cuda_soname(name: &str) -> bool {
    const FAMILIES: &str = "cudart. cublas cudnn cufft cufile curand cusolver cusparse cutensor cupti cudss nccl npp nvblas \
        nvrtc nvJitLink nvfatbin nvjpeg nvToolsExt nvvm nvshmem nvperf nvinfer nvonnxparser";
    let Some(rest) = name.strip_prefix("lib").filter(|rest| rest.contains(".so")) else { return false };
    name_before_renaming(name).is_none()
        && (FAMILIES.split_whitespace().any(|family| rest.starts_with(family)) || is_driver(name))
}

/// Whether it is an NVIDIA library that a wheel has bundled under a name of its own.
pub fn is_renamed_copy(name: &str) -> bool {
    name_before_renaming(name).is_some_and(|name| is_cuda_soname(&name))
}

fn name_before_renaming(name: &str) -> Option<String> {
    let (start, _) = stem(name).rsplit_once('-').filter(|(_, tail)| text::is_hex(tail, 8))?;
    Some(format!("{start}{}", &name[stem(name).len()..]))
}

/// The CUDA of a library that is numbered as CUDA is, also under a name that a wheel gave it.
pub fn cuda_of_soname(name: &str) -> Option<Version> {
    let is_numbered_so =
        ["libcudart", "libcublas", "libnvrtc", "libnvJitLink", "libnpp"].iter().any(|start| name.starts_with(start));
    let number = Version::parse(name.split_once(".so.")?.1).filter(|number| is_numbered_so && number.major() >= 8)?;
    Some(served_by(&number))
}

/// The CUDA that the name of a library's archive says it was built with.
pub fn cuda_in_name(file: &str) -> Option<Version> {
    if let Some((_, rest)) = file.split_once("cuda") {
        return Version::leading(rest.trim_start_matches('-')).filter(|cuda| cuda.major() < 100);
    }
    // Before 8.3: cudnn-10.2-linux-x64-v7.6.5.32.tgz
    let (cuda, _) = file.strip_prefix("cudnn-")?.split_once("-linux")?;
    Version::parse(cuda)
}

/// Whether a library that was built with `built_with` works with the toolkits `cuda`. Either may be just a major.
pub fn is_built_for(built_with: &Version, cuda: &Version) -> bool {
    cuda.starts_with(&served_by(built_with)) || cuda.starts_with(built_with)
}

pub fn is_driver(name: &str) -> bool {
    name.starts_with("libnvidia-") || super::driver_library::DriverLibrary::of(name).is_some()
}

/// `libcublas` for `libcublas.so.12`.
pub fn stem(soname: &str) -> &str {
    soname.split(".so").next().unwrap_or(soname)
}
