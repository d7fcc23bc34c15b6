//! The C and C++ run-time libraries that a build has to load with.

use std::fmt;

use super::libstdcxx;
use crate::model::version::Version;

#[derive(Debug, Clone)]
pub struct Runtime {
    /// The newest gcc whose programs its libstdc++ serves.
    pub gcc: u32,
    pub glibc: Version,
}

/// What a build needs and a runtime lacks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnmetRequirement {
    LibstdcxxOfGcc(u32),
    Glibc(Version),
}

impl Runtime {
    /// That of Ubuntu 22.04, which Debian 12 meets too. A lock is made for it, whatever its author runs.
    pub fn common() -> Self {
        Self { gcc: 12, glibc: Version::new(&[2, 35]) }
    }

    pub fn of_host() -> Self {
        let common = Self::common();
        Self { gcc: libstdcxx::newest_gcc().unwrap_or(common.gcc), glibc: glibc().unwrap_or(common.glibc) }
    }
}

#[cfg(target_env = "gnu")]
fn glibc() -> Option<Version> {
    unsafe extern "C" {
        safe fn gnu_get_libc_version() -> *const std::ffi::c_char;
    }
    // SAFETY: glibc returns a static string that ends in NUL.
    let version = unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) };
    Version::leading(version.to_str().ok()?)
}

#[cfg(not(target_env = "gnu"))]
fn glibc() -> Option<Version> {
    None
}

impl fmt::Display for UnmetRequirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LibstdcxxOfGcc(gcc) => write!(f, "the libstdc++ of gcc {gcc}"),
            Self::Glibc(version) => write!(f, "glibc {version}"),
        }
    }
}
