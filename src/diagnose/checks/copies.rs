//! Whichever copy of a library loads: its age, and the parts that it opens by name.

use std::path::Path;

use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::driver;
use crate::diagnose::faults::missing::{User, missing_libraries};
use crate::diagnose::fix::{Fix, PackageInstall, Step};
use crate::diagnose::suppliers::Supplier;
use crate::diagnose::{Finding, Id, remedies};
use crate::host::loader::Found;
use crate::model::compat::{self, Fit};
use crate::model::library::{cuda_of_soname, is_renamed_copy, stem};
use crate::model::version::Version;
use crate::python::packages;
use crate::util::files;

pub fn check(facts: &Facts) -> Vec<Finding> {
    let of_copy = |copy: &Found| match stem(files::name(&copy.path))
        .split('-')
        .next()
        .filter(|_| !files::name(&copy.path).contains("builtins"))
    {
        Some("libcudart" | "libnvJitLink") => [age(facts, copy), None],
        Some("libnvrtc") => [age(facts, copy), nvrtc_builtins(facts, &copy.path)],
        Some("libcudnn") => [cudnn_parts(facts, &copy.path), None],
        _ => [None, None],
    };
    facts.copies().iter().flat_map(of_copy).flatten().collect()
}

/// The runtime needs a driver of its major. NVRTC and nvJitLink write PTX, which needs one of their minor too.
fn age(facts: &Facts, copy: &Found) -> Option<Finding> {
    let (name, level, supplier) = (files::name(&copy.path), facts.effective_level(), facts.supplier(&copy.path));
    let cuda = facts.version_of(&copy.path).map(|version| version.series()).or_else(|| cuda_of_soname(name))?;
    let is_observed = facts.loader.observed.is_some();
    let is_judged_elsewhere = match &supplier {
        Supplier::Toolkit(root) => facts.toolkit().is_some_and(|(current, _)| files::same_file(current, root)),
        Supplier::Wheel(_) => {
            level.fit(&cuda) == Fit::TooOld && facts.frameworks().iter().any(|(_, built)| built.major() == cuda.major())
        }
        _ => false,
    };
    let (severity, id, outcome) = match level.fit(&cuda) {
        _ if is_judged_elsewhere => return None,
        Fit::TooOld => (
            if is_observed { Error } else { Note },
            Id::DriverTooOld,
            format!("it needs {}", compat::driver_needed_by(&cuda)),
        ),
        Fit::MinorAhead if !name.starts_with("libcudart") => {
            (Note, Id::DriverBehindToolkit, "the driver rejects the PTX that it writes".into())
        }
        _ => return None,
    };
    let message = format!("CUDA {cuda} from {supplier} is ahead of {}: {outcome}", level.label());
    let newer_driver = driver::update(facts, "");
    let fix = match older_copy(facts, copy, &supplier, &level.cuda()?) {
        Some(fix) if !fix.steps.is_empty() => fix.remark(format!("or {newer_driver}")),
        Some(fix) => fix,
        None => Fix::advice(newer_driver),
    };
    Some(severity.finding(id, message).evidence(format!("{} ({})", copy.path.display(), copy.rule)).fix(fix))
}

fn older_copy(facts: &Facts, copy: &Found, supplier: &Supplier, cuda: &Version) -> Option<Fix> {
    match supplier {
        Supplier::Conda(prefix) => {
            let name =
                if packages::conda_version(prefix, "cudatoolkit").is_some() { "cudatoolkit" } else { "cuda-version" };
            Some(Fix::system(format!("conda install -p {} {name}={cuda}", crate::util::text::typed(prefix))))
        }
        Supplier::Wheel(wheel)
            if wheel.name.starts_with("nvidia-") && Version::leading(&wheel.version)?.major() == cuda.major() =>
        {
            Some(PackageInstall::replacing(&wheel.name, format!("{}=={cuda}.*", wheel.name)).into())
        }
        Supplier::Julia => {
            Some(Fix::advice(format!("in Julia, call CUDA.set_runtime_version!(v\"{cuda}\"), and start it again")))
        }
        Supplier::Toolkit(_) | Supplier::Folder(_)
            if facts.loader.candidates(files::name(&copy.path), &[]).count() > 1 =>
        {
            Some(facts.get_rid_of(copy))
        }
        _ => None,
    }
}

fn nvrtc_builtins(facts: &Facts, nvrtc: &Path) -> Option<Finding> {
    let (real, series) = (files::real(nvrtc), facts.version_of(nvrtc)?.series());
    let builtins = format!("libnvrtc-builtins.so.{series}");
    let is_beside = |file: &std::path::PathBuf| {
        files::name(file).starts_with("libnvrtc-builtins") && files::name(file).contains(&format!(".so.{series}"))
    };
    if files::children(real.parent()?).iter().any(is_beside) || facts.loader.find(&builtins, &[nvrtc]).is_some() {
        return None;
    }
    let fix = match facts.supplier(nvrtc) {
        Supplier::Wheel(wheel) if wheel.name.starts_with("nvidia-") => remedies::reinstall(wheel),
        _ => facts.switch_to(&series, &["nvrtc"]),
    };
    let finding = Error.finding(Id::NvrtcBuiltinsMissing, format!("NVRTC {series} needs {builtins}, which is missing"));
    Some(finding.evidence(real.display()).fix(fix))
}

/// From 8 on, `libcudnn` is only a front. A wheel that bundles it often leaves the parts out.
fn cudnn_parts(facts: &Facts, front: &Path) -> Option<Finding> {
    let major = Version::leading(files::name(front).split_once(".so.")?.1)?.major();
    let part = match major {
        ..8 => return None,
        8 => "libcudnn_ops_infer.so.8".to_owned(),
        _ => format!("libcudnn_ops.so.{major}"),
    };
    let (supplier, real) = (facts.supplier(front), files::real(front));
    let is_beside = files::children(real.parent()?).iter().any(|file| files::name(file).starts_with("libcudnn_"));
    let is_at_risk = is_renamed_copy(files::name(front)) || facts.loader.observed.is_some();
    if is_beside || !is_at_risk || facts.loader.find(&part, &[front]).is_some() {
        return None;
    }
    let message = format!("the cuDNN {major} from {supplier} opens its parts by name, and does not find {part}");
    let finding = match facts.python_copy(&part) {
        Some(copy) => Warning
            .finding(Id::CudnnNotOnPath, message)
            .fix(Step::Prepend("LD_LIBRARY_PATH", copy.parent()?.to_owned())),
        None => Finding { severity: Warning, message, ..missing_libraries(facts, User::Program, &[&part], "") },
    };
    Some(Finding { missing: vec![part], ..finding.evidence(front.display()) })
}
