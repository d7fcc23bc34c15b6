//! The settings that there are, each with the type of its value.

use std::marker::PhantomData;
use std::path::PathBuf;

use super::values::{
    DriverVersion, Folders, ForwardCompat, Gpus, HostCompiler, LibraryPath, Rpath, Seconds, SourceList, StoreFolder,
    Switch, Value,
};
use crate::download::Location;
use crate::model::component::Profile;
use crate::model::version::Request;
use crate::util::error::{Result, error};
use crate::util::{text, toml_file};

pub const HOME: Key<StoreFolder> = Key::new("home", Some("CUDAUP_HOME"), "The store, say on a scratch disk");
pub const DEFAULT: Key<Request> = Key::new("default", None, "The version to use where nothing is pinned");
pub const PROFILE: Key<Profile> =
    Key::new("profile", Some("CUDAUP_PROFILE"), "`minimal`, `build`, `libraries` or `full`");
pub const SOURCE: Key<SourceList> = Key::new(
    "source",
    Some("CUDAUP_SOURCE"),
    "Sources to try, in order: a comma list of the names that `--source` takes",
);
pub const HOST_COMPILER: Key<HostCompiler> =
    Key::new("host-compiler", Some("CUDAUP_HOST_COMPILER"), "`auto`, `none`, `gcc@N` or the path of a C++ compiler");
pub const NVIDIA_MIRROR: Key<Location> = Key::new(
    "nvidia-mirror",
    Some("CUDAUP_NVIDIA_MIRROR"),
    "A URL or folder that replaces scheme and host in NVIDIA's URLs",
);
pub const CONDA_MIRROR: Key<Location> =
    Key::new("conda-mirror", Some("CUDAUP_CONDA_MIRROR"), "The URL or folder of a conda-forge channel");
pub const PYPI_MIRROR: Key<Location> =
    Key::new("pypi-mirror", Some("CUDAUP_PYPI_MIRROR"), "The URL or folder of a simple index with NVIDIA's wheels");
pub const CATALOG: Key<PathBuf> =
    Key::new("catalog", Some("CUDAUP_CATALOG"), "A file of runfile rows that add to or replace the built-in ones");
pub const SHARED: Key<Folders> =
    Key::new("shared", Some("CUDAUP_SHARED"), "Read-only stores to search after your own, separated by colons");
pub const LIBRARY_PATH: Key<LibraryPath> = Key::new(
    "library-path",
    Some("CUDAUP_LIBRARY_PATH"),
    "Put the toolkit on `LD_LIBRARY_PATH`: `auto`, `always` or `never`",
);
pub const RPATH: Key<Rpath> = Key::new(
    "rpath",
    Some("CUDAUP_RPATH"),
    "Record in what is built where the toolkit's libraries are: `auto` or `never`",
);
pub const FORWARD_COMPAT: Key<ForwardCompat> = Key::new(
    "forward-compat",
    Some("CUDAUP_FORWARD_COMPAT"),
    "Use NVIDIA's newer `libcuda` over an old driver: `auto`, `always` or `never`",
);
pub const DRIVER: Key<DriverVersion> = Key::new(
    "driver",
    Some("CUDAUP_DRIVER"),
    "The driver version of the machines that run the code, as for `--driver`",
);
pub const GPU: Key<Gpus> = Key::new("gpu", Some("CUDAUP_GPU"), "Their GPUs, as for `--gpu`");
pub const TIMEOUT: Key<Seconds> =
    Key::new("timeout", Some("CUDAUP_TIMEOUT"), "Seconds of silence before a download is retried (120)");
pub const OFFLINE: Key<Switch> = Key::new("offline", Some("CUDAUP_OFFLINE"), "`true` makes no request");

pub const KEYS: &[AnyKey] = &[
    HOME.any,
    DEFAULT.any,
    PROFILE.any,
    SOURCE.any,
    HOST_COMPILER.any,
    NVIDIA_MIRROR.any,
    CONDA_MIRROR.any,
    PYPI_MIRROR.any,
    CATALOG.any,
    SHARED.any,
    LIBRARY_PATH.any,
    RPATH.any,
    FORWARD_COMPAT.any,
    DRIVER.any,
    GPU.any,
    TIMEOUT.any,
    OFFLINE.any,
];

pub struct Key<T> {
    pub any: AnyKey,
    value: PhantomData<T>,
}

/// A key of whichever type, as `cudaup config` handles it.
#[derive(Clone, Copy)]
pub struct AnyKey {
    pub name: &'static str,
    pub variable: Option<&'static str>,
    pub meaning: &'static str,
    pub(super) separator: &'static str,
    stored: fn(&str) -> Result<String>,
}

impl<T: Value> Key<T> {
    const fn new(name: &'static str, variable: Option<&'static str>, meaning: &'static str) -> Self {
        Self { any: AnyKey { name, variable, meaning, separator: T::SEPARATOR, stored: T::stored }, value: PhantomData }
    }
}

impl AnyKey {
    pub fn find(typed: &str) -> Result<&'static Self> {
        let name = toml_file::normal_key(typed);
        let unknown = || error!("`{}` is not a setting", text::excerpt(typed)).hint(text::did_you_mean(&name, names()));
        KEYS.iter().find(|key| key.name == name).ok_or_else(unknown)
    }

    /// Checks a value before it is stored, and returns it in the form to store.
    pub fn check(&self, typed: &str) -> Result<String> {
        if typed.trim().is_empty() {
            return Err(error!("the value is empty").run(format!("cudaup config unset {}", self.name)));
        }
        (self.stored)(typed)
    }

    pub fn is<T>(&self, key: &Key<T>) -> bool {
        self.name == key.any.name
    }
}

pub(super) fn names() -> impl Iterator<Item = &'static str> + Clone {
    KEYS.iter().map(|key| key.name)
}
