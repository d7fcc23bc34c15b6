//! Resolves a gcc for nvcc. Which one is needed, if any, is for a trial compile to say.

use super::{Provenance, Resolved, Resolver};
use crate::config::HostCompiler;
use crate::environment::cross;
use crate::environment::host_compiler::gcc_range;
use crate::model::package::Product;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::project::lock::LockedToolkit;
use crate::selection::ToolkitRequest;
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
        Ok(Resolved::whole(
            self.sources.for_compilers()?.compiler(major, Platform::host(), Platform::host())?,
            Provenance::AnySource,
        ))
    }

    /// `None` if one that nvcc accepts is there.
    pub(super) fn cross_compiler(&self, asked: &ToolkitRequest, cuda: &Version) -> Result<Option<Resolved>> {
        /// What it builds then loads with the libstdc++ of Ubuntu 22.04 and RHEL 9.
        const USUAL: u32 = 11;
        if cross::compiler(self.context, cuda).is_some()
            || self.context.host_compiler(asked.project.as_ref())? == HostCompiler::None
        {
            return Ok(None);
        }
        let newest = gcc_range(cuda).map_or(USUAL, |(_, newest)| newest);
        let install = "install your distribution's g++-aarch64-linux-gnu";
        if self.flags.locked {
            return Err(error!("this machine has no cross compiler for CUDA {cuda}, and a lock holds none")
                .hint(format!("{install}, or leave out --locked")));
        }
        let (source, oldest) = (self.sources.for_compilers()?, newest.min(USUAL));
        let of_major = |major| source.compiler(major, Platform::host(), Platform::Sbsa);
        // A mirror may hold only the later ones.
        let found = match of_major(oldest) {
            Ok(package) => Ok(package),
            Err(cause) => (oldest + 1..=newest).find_map(|major| of_major(major).ok()).ok_or(cause),
        };
        let package = found.map_err(|cause| cause.within("cannot get a cross compiler").hint(install))?;
        Ok(Some(Resolved::whole(package, Provenance::AnySource)))
    }
}
