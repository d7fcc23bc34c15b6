//! The compiler and the variables of a build for Arm on x86.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::Change;
use super::host_compiler::{gcc_range, major_in_name};
use crate::host::compiler::gcc_major;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::selection::{Context, Toolkit};
use crate::store::PackageKind;
use crate::util::error::{Result, error};
use crate::util::files;
use crate::util::vars::Vars;

/// The C++ driver inside a managed cross compiler's prefix.
pub const MANAGED_CXX: &str = "bin/aarch64-conda-linux-gnu-g++";
/// CMake's toolchain file, inside the toolkit.
pub const TOOLCHAIN: &str = "targets/sbsa-linux/cudaup-toolchain.cmake";
const SYSTEM_CXX: &str = "aarch64-linux-gnu-g++";

/// The system's if nvcc accepts it, else a managed one.
pub fn compiler(context: &Context, cuda: &Version) -> Option<PathBuf> {
    let names = [SYSTEM_CXX.to_owned()].into_iter().chain((7..=20).rev().map(|major| format!("{SYSTEM_CXX}-{major}")));
    let systems = names
        .filter_map(|name| context.vars.program(&name))
        .map(|cxx| (major_in_name(&cxx).or_else(|| gcc_major(&cxx)), cxx));
    let managed = context
        .installed(PackageKind::Compilers)
        .map(|gcc| (Some(gcc.header.version.major()), gcc.root.join(MANAGED_CXX)));
    let is_accepted = |gcc: Option<u32>| gcc.zip(gcc_range(cuda)).is_none_or(|(gcc, (_, newest))| gcc <= newest);
    systems.chain(managed).find(|(gcc, cxx)| is_accepted(*gcc) && cxx.exists()).map(|(_, cxx)| cxx)
}

/// nvcc takes the Arm side by itself once its host compiler is for Arm.
pub fn changes(context: &Context, toolkit: &Toolkit, users_vars: &Vars) -> Result<Vec<Change>> {
    let cxx = compiler(context, &toolkit.version).ok_or_else(|| {
        error!("there is no cross compiler that CUDA {} accepts", toolkit.version.series())
            .hint("install your distribution's g++-aarch64-linux-gnu")
    })?;
    let (cc, side) =
        (cxx.with_file_name(files::name(&cxx).replace("g++", "gcc")), toolkit.root.join(Platform::Sbsa.target_dir()));
    // A managed gcc may be newer than the libstdc++ of the machine that will run the program.
    let is_managed = cxx.ends_with(MANAGED_CXX);
    let flags = |name: &'static str, ours: &[(&str, PathBuf)], if_managed: Option<&str>| {
        let ours = ours.iter().map(|(flag, path)| OsString::from_iter([OsStr::new(flag), path.as_os_str()]));
        let ours = ours.chain(if_managed.filter(|_| is_managed).map(OsString::from));
        Change::Set(
            name,
            Vec::from_iter(users_vars.get(name).map(OsString::from).into_iter().chain(ours)).join(OsStr::new(" ")),
        )
    };
    let mut changes = vec![
        Change::Set("CC", cc.into()),
        flags("NVCC_PREPEND_FLAGS", &[("-ccbin=", cxx.clone())], Some("-Xcompiler=-static-libstdc++")),
        // A cross compiler reads no LIBRARY_PATH.
        flags("LDFLAGS", &[("-L", side.join("lib")), ("-L", side.join("lib/stubs"))], Some("-static-libstdc++")),
        flags("CPPFLAGS", &[("-I", side.join("include"))], None),
        // This machine's folders mean nothing there.
        Change::Set("CUDAUP_RPATH", "never".into()),
    ];
    changes.extend(["CXX", "CUDAHOSTCXX", "NVCC_CCBIN"].map(|name| Change::Set(name, cxx.clone().into())));
    if users_vars.get("CMAKE_TOOLCHAIN_FILE").is_none() {
        changes.push(Change::Set("CMAKE_TOOLCHAIN_FILE", toolkit.root.join(TOOLCHAIN).into()));
    }
    Ok(changes)
}
