//! A package that was built without CUDA.

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, Step};
use crate::diagnose::inventory::Contents;
use crate::model::framework::Framework;

pub fn cpu_only(facts: &Facts, contents: &Contents, framework: Option<Framework>) -> Finding {
    let package = &contents.package;
    let fix = match framework {
        Some(framework) => {
            let for_gpu = crate::python::packages::Distribution { name: framework.name().into(), ..package.clone() };
            let is_replaced = Framework::of(&package.name).is_some();
            let removal =
                if is_replaced { Fix::default() } else { Step::UninstallPackages(vec![package.name.clone()]).into() };
            removal.then(facts.fitting_build(&for_gpu))
        }
        None => facts.build_from_source(package, "with its own switch for CUDA on; "),
    };
    let message = format!("{} {} was built without CUDA, and cannot use the GPU", package.name, package.version);
    Error
        .finding(Id::CpuOnlyBuild, message)
        .evidence(format!("no library of {} has any CUDA", package.info.display()))
        .fix(fix)
}
