//! Resolves a gcc for nvcc. Which one is needed, if any, is for a trial compile to say.

use super::{Provenance, Resolved, Resolver};
use crate::model::package::Product;
use crate::model::platform::Platform;
use crate::project::lock::LockedToolkit;
use crate::util::error::{Kind, Result, error};

impl Resolver<'_> {
    pub fn compiler(&self, major: u32, locked: Option<&LockedToolkit>) -> Result<Resolved> {
        if let Some(locked) = locked
            && let Some(package) = locked.compiler_package()
            && package.version.major() == major
        {
            let package = self.validated(package, &locked.version, |name| name == Product::Compiler.name())?;
            return Ok(Resolved::whole(package, Provenance::Lock));
        }
        if self.flags.locked {
            return Err(error!("cudaup.lock has no gcc {major}, which this machine needs")
                .kind(Kind::Stale)
                .hint(format!("run `cudaup lock` where conda-forge can be reached; to choose this gcc, first put `host-compiler = \"gcc@{major}\"` into cudaup.toml")));
        }
        Ok(Resolved::whole(self.sources.for_compilers()?.compiler(major, Platform::host())?, Provenance::AnySource))
    }
}
