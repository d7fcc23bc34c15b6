//! Causes that an error spells out: a bound, a flag, or at least the component that failed.

use super::LogMatch;
use super::bounds::{Bound, Subject};
use crate::diagnose::Severity::{Error, Warning};
use crate::diagnose::facts::{Facts, LooksFirst};
use crate::diagnose::faults::{driver, missing};
use crate::diagnose::fix::{Fix, PackageInstall, Step};
use crate::diagnose::suppliers::Supplier;
use crate::diagnose::{Finding, Id};
use crate::model::arch::Arch;
use crate::model::compat::{self, Capability};
use crate::model::library::stem;
use crate::model::version::Version;
use crate::util::files;

/// What an error says, with the flag of nvcc's that answers it.
const FLAGS: [(&str, &str); 5] = [
    ("recompile with -fPI", "-Xcompiler=-fPIC"),
    ("expt-relaxed-constexpr", "--expt-relaxed-constexpr"),
    ("extended-lambda", "--extended-lambda"),
    ("separate compilation mode", "-rdc=true"),
    ("Unresolved extern function", "-rdc=true"),
];

pub fn beyond(facts: &Facts, bound: &Bound, line: &str) -> Option<Finding> {
    let (wanted, level) = (&bound.version, facts.effective_level());
    let old_driver = |needed: &Version| {
        let finding = Error.finding(
            Id::DriverTooOld,
            format!("the program needs driver {needed} or newer, and this is {}", level.label()),
        );
        finding.evidence(line).fix(Fix::advice(format!(
            "{}, or take an older build of the program",
            driver::update(facts, &format!(" to {needed} or newer"))
        )))
    };
    match bound.subject {
        Subject::Cuda => toolkit(facts, bound),
        Subject::Driver => (level.version.as_ref()? < wanted).then(|| old_driver(wanted)),
        Subject::DriversCuda => compat::native_driver(wanted)
            .filter(|_| level.cuda().is_some_and(|cuda| cuda < *wanted))
            .map(|needed| old_driver(&needed)),
        Subject::Cudnn => {
            let (found, version) = (7..12)
                .rev()
                .find_map(|major| facts.cudnn(major, LooksFirst::InWheels))
                .filter(|(_, version)| version < wanted)?;
            let finding = Error
                .finding(Id::CudnnTooOld, format!("the program needs cuDNN {wanted} or newer, and gets {version}"));
            Some(finding.evidence(found.path.display()).fix(missing::newer_cudnn(
                facts,
                facts.owner(&found.path),
                wanted,
            )))
        }
        Subject::Gpu => gpu(facts, &Capability(wanted.clone()), line),
    }
}

fn toolkit(facts: &Facts, Bound { version, is_upper, .. }: &Bound) -> Option<Finding> {
    let meets = |cuda: &Version| if *is_upper { cuda.series() <= *version } else { cuda.series() >= *version };
    let (root, cuda) = facts.toolkit().filter(|(_, cuda)| !meets(cuda))?;
    let (id, direction) = if *is_upper { (Id::ToolkitTooNew, "older") } else { (Id::ToolkitTooOld, "newer") };
    let message = format!("the build needs CUDA {version} or {direction}, and the toolkit is {}", cuda.series());
    Some(Error.finding(id, message).evidence(root.display()).fix(facts.change_toolkit(meets)))
}

/// With a GPU that is new enough, it is the build that has asked for an older one.
fn gpu(facts: &Facts, needed: &Capability, line: &str) -> Option<Finding> {
    let own = facts.driver.hardware().gpus.into_iter().min();
    if let Some(own) = own.as_ref().filter(|own| *own < needed) {
        let finding = Error.finding(
            Id::GpuTooOld,
            format!("this code needs a GPU of {needed} or newer, and this one is {own}; no toolkit changes that"),
        );
        return Some(
            finding
                .evidence(line)
                .fix(Fix::advice("turn that feature off, take an older release of the program, or use a newer GPU")),
        );
    }
    let arch = Arch::from(own.unwrap_or(needed.clone()));
    let finding = Error.finding(
        Id::FlagMissing,
        format!("this code needs {needed} or newer, and the build also compiles for an older GPU"),
    );
    let fix = Fix::advice(format!(
        "give nvcc -arch={arch} and no older architecture; `cudaup run --gpu {arch} --` does that where the build names none"
    ));
    line.contains(".target").then(|| finding.evidence(line).fix(fix))
}

pub fn flag(_: &Facts, LogMatch { line, .. }: &LogMatch) -> Option<Finding> {
    let (_, flag) = FLAGS.iter().find(|(words, _)| line.contains(words))?;
    let finding = Error.finding(Id::FlagMissing, format!("nvcc has to compile this code with {flag}"));
    Some(
        finding.evidence(line).fix(
            Fix::from(Step::AppendFlag("NVCC_APPEND_FLAGS", flag.into()))
                .remark("then build from clean; or add the flag to the build"),
        ),
    )
}

/// The last resort. `file` is `nvcc`, or a library's name without its ending.
pub fn failed_component(facts: &Facts, file: &str, line: &str) -> Option<Finding> {
    let (version, place, newer) = if file == "cmake" {
        let version = Version::leading(
            line.strip_prefix("CMake Error at")?.split_once("cmake-").filter(|_| facts.toolkit().is_some())?.1,
        )?;
        (
            version,
            line.to_owned(),
            Some((
                "today's CMake".into(),
                Fix::advice(
                    "if the lines below that error name no fault of nvcc's, install a newer CMake, as from pip or conda",
                ),
            )),
        )
    } else if file == "nvcc" {
        let (root, cuda) = facts.toolkit()?;
        (cuda.series(), root.display().to_string(), newer_toolkit(facts, cuda))
    } else {
        let copy = facts
            .copies()
            .iter()
            .map(|copy| copy.path.clone())
            .find(|copy| stem(files::name(copy)).split('-').next() == Some(file));
        let copy = copy.or_else(|| (9..14).rev().find_map(|major| facts.python_copy(&format!("{file}.so.{major}"))))?;
        let (version, supplier) = (facts.version_of(&copy)?, facts.supplier(&copy));
        let newer = newer_library(facts, file, &version, &supplier);
        (version, format!("{}, from {supplier}", copy.display()), newer)
    };
    let offer = newer.as_ref().map_or("cudaup knows of no newer one that suits this machine".into(), |(name, _)| {
        format!("{name} is newer, and worth a try")
    });
    let finding = Warning.finding(
        Id::ComponentFailed,
        format!("{file} {version} is what failed, for no reason that cudaup knows; {offer}"),
    );
    let fix = newer.map_or(Fix::advice("look the error up in that component's release notes"), |(_, fix)| fix);
    Some(finding.evidence(place).fix(fix))
}

fn newer_toolkit(facts: &Facts, cuda: &Version) -> Option<(String, Fix)> {
    let is_newer = |other: &Version| *other > cuda.series();
    Some((format!("CUDA {}", facts.best_toolkit(is_newer)?), facts.change_toolkit(is_newer)))
}

fn newer_library(facts: &Facts, file: &str, version: &Version, supplier: &Supplier) -> Option<(String, Fix)> {
    if file == "libcudnn" && !matches!(supplier, Supplier::Conda(_) | Supplier::Julia | Supplier::JetPack) {
        let hardware = facts.driver.hardware();
        let runs = |cudnn: &Version| {
            hardware.gpus.iter().all(|gpu| compat::last_cudnn_for(cudnn.major(), gpu).is_none_or(|last| *cudnn <= last))
        };
        let newest = compat::cudnn_series()
            .into_iter()
            .rfind(|cudnn| cudnn.major() == version.major() && *cudnn > version.series() && runs(cudnn))?;
        let wheel = if let Supplier::Wheel(wheel) = supplier {
            Some(*wheel).filter(|wheel| wheel.name.starts_with("nvidia-"))
        } else {
            None
        };
        return Some((format!("cuDNN {newest}"), missing::newer_cudnn(facts, wheel, &newest)));
    }
    match supplier {
        Supplier::Toolkit(root) => newer_toolkit(facts, &crate::host::toolkit_version::at(root)?),
        Supplier::Wheel(wheel) => {
            let cuda = facts.frameworks().into_iter().next()?.1;
            let newest =
                compat::all_series().into_iter().rfind(|other| other.major() == cuda.major() && *other > cuda)?;
            Some((
                format!("that of CUDA {newest}"),
                PackageInstall { upgrade: true, ..PackageInstall::replacing(&wheel.name, &wheel.name) }.into(),
            ))
        }
        _ => None,
    }
}
