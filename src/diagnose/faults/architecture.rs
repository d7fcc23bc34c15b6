//! A toolkit that cannot compile for a GPU.

use crate::detect::build_facts::BuildFact;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, Step};
use crate::model::arch::Arch;
use crate::model::compat::Capability;
use crate::model::version::Version;
use crate::util::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    Gpu,
    Variable(&'static str),
    Log,
}

pub fn architecture(facts: &Facts, gpu: &Capability, asker: Asker) -> Option<Finding> {
    let (root, cuda) = facts.toolkit().filter(|(_, cuda)| !gpu.compiles_with(cuda))?;
    let own_gpus = facts.driver.hardware().gpus;
    let suits_own = !own_gpus.is_empty() && own_gpus.iter().all(|own| own.compiles_with(cuda));
    let list = |spelled: fn(&Arch) -> String| {
        own_gpus.iter().map(|gpu| spelled(&gpu.clone().into())).collect::<Vec<_>>().join(";")
    };
    let place = if asker == Asker::Log {
        facts.place_of(|fact| matches!(fact, BuildFact::Architecture(arch) if arch.gpu == *gpu))
    } else {
        None
    };
    // A variable is proposed only where it is the one that asks.
    let narrow = match (asker, place) {
        (Asker::Variable(name), _) => {
            Step::Set(name, list(if name == "CUDAARCHS" { Arch::packed } else { Arch::dotted }).into()).into()
        }
        (_, Some(place)) => Fix::advice(format!(
            "in {place}, put {} in the place of {gpu}, or start the build with `cudaup run --`, which does that for you",
            text::join(&own_gpus)
        )),
        (_, None) => Fix::advice(format!(
            "give the build {} in the place of {gpu}, or start it with `cudaup run --`, which does that for you",
            text::join(&own_gpus)
        )),
    };
    let is_wanted = |cuda: &Version| gpu.compiles_with(cuda);
    let (origin, narrows) = match asker {
        Asker::Gpu => ("the GPU", false),
        Asker::Variable(name) => (name, suits_own && facts.best_toolkit(is_wanted).is_none()),
        Asker::Log => ("the log", suits_own && facts.best_toolkit(is_wanted).is_none()),
    };
    let origin = place.map_or(origin.to_owned(), ToString::to_string);
    let severity = if asker == Asker::Gpu && gpu.runs_code_from(cuda) { Warning } else { Error };
    Some(
        severity
            .finding(
                Id::ArchitectureUnsupported,
                format!("CUDA {} cannot compile for {gpu}, which needs {}", cuda.series(), gpu.range()),
            )
            .evidence(format!("{gpu} is from {origin}; the toolkit is {}", root.display()))
            .fix(if narrows { narrow } else { facts.change_toolkit(is_wanted) }),
    )
}
