//! The toolkit that a Python environment calls for.

use super::Context;
use super::toolkit::{self, Toolkit};
use crate::model::framework::Framework;
use crate::model::version::{Request, Version, release_of_nvcc};
use crate::python::{PythonEnv, packages};
use crate::store::ENVIRONMENT_COPY;
use crate::util::{digest, files};

const NVCC_WHEEL: &str = "nvidia-cuda-nvcc";

/// The package that decides an environment's CUDA.
pub struct EnvironmentCuda {
    pub package: String,
    /// Just the major, where the package tells no more.
    pub cuda: Version,
}

/// By its first framework, else by NVIDIA's compiler wheel.
pub fn cuda_of(python: &PythonEnv) -> Option<EnvironmentCuda> {
    let starts: Vec<&str> = Framework::all().filter_map(|framework| framework.name().split('-').next()).collect();
    let mut installed = packages::starting_with(python, &starts);
    installed.sort_by_cached_key(|package| Framework::of(&package.name));
    let of_framework = installed
        .into_iter()
        .find_map(|package| Some(EnvironmentCuda { cuda: package.built_with()?, package: package.name }));
    of_framework.or_else(|| Some(EnvironmentCuda { cuda: nvcc_wheel(python)?.series(), package: NVCC_WHEEL.into() }))
}

/// Before CUDA 13, the wheel of that name has no nvcc.
fn nvcc_wheel(python: &PythonEnv) -> Option<Version> {
    let wheel = packages::starting_with(python, &["nvidia_cuda_nvcc-"]).into_iter().next()?;
    Version::leading(&wheel.version).filter(|nvcc| nvcc.major() >= 13)
}

/// What follows the `+` in the name of an environment's own toolkit.
pub fn copy_name(python: &PythonEnv) -> String {
    format!("{ENVIRONMENT_COPY}{}", &digest::sha256(files::real(&python.prefix).as_os_str().as_encoded_bytes())[..8])
}

/// The environment's own toolkit, if its wheels can make one of this CUDA and no installed toolkit will do.
pub fn from_wheels(context: &Context, python: &PythonEnv, cuda: &Version) -> Option<Request> {
    let nvcc = nvcc_wheel(python).filter(|nvcc| cuda.parts().len() < 3 && nvcc.starts_with(cuda))?;
    let own = Request::Copy(release_of_nvcc(&nvcc).unwrap_or_else(|| nvcc.series()), copy_name(python));
    let is_installed = |request: &Request| matches!(toolkit::find(context, request, None), Ok(Some(_)));
    (is_installed(&own) || !is_installed(&Request::Version(cuda.clone()))).then_some(own)
}

/// What the hook and the shims take for an environment's CUDA. `None` leaves the choice to the default.
pub fn instead_of_default(
    context: &Context,
    python: &PythonEnv,
    cuda: &Version,
    default: Option<&Request>,
) -> Option<Request> {
    let installed = |request: &Request| toolkit::find(context, request, None).ok().flatten();
    let of_default = default.and_then(installed).map(|toolkit: Toolkit| toolkit.version);
    if default == Some(&Request::System) || of_default.as_ref().is_some_and(|default| default.starts_with(cuda)) {
        return None;
    }
    let exact = Request::Version(cuda.clone());
    let fitting = from_wheels(context, python, cuda)
        .into_iter()
        .chain([exact.clone()])
        .find(|request| installed(request).is_some());
    if fitting.is_some() || of_default.is_some_and(|default| default.major() == cuda.major()) {
        return fitting;
    }
    let all: Vec<Version> = toolkit::all(context).iter().map(|toolkit| toolkit.version.series()).collect();
    let nearest = cuda.nearest(all.iter().filter(|series| series.major() == cuda.major()));
    // Without a default, the machine stays as it is. With one of another major, nvcc has to stop.
    nearest.cloned().map(Request::Version).or(default.and(Some(exact)))
}
