//! A toolkit that cannot compile for a GPU.

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, Step};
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
    let list = |as_text: fn(&Capability) -> String| own_gpus.iter().map(as_text).collect::<Vec<_>>().join(";");
    let (for_torch, for_cmake) = (list(|gpu| gpu.0.to_string()), list(|gpu| gpu.0.to_string().replace('.', "")));
    let narrow = Fix::from(Step::Set("TORCH_CUDA_ARCH_LIST", for_torch.into()))
        .then(Step::Set("CUDAARCHS", (&for_cmake).into()))
        .remark("or give these to the build's own setting");
    let lists =
        facts.context.cwd().map(|cwd| text::read_or_empty(&cwd.join("CMakeLists.txt"), 1 << 20)).unwrap_or_default();
    // A plain `set` beats both the variable and -D.
    let fixed_at = lists.lines().position(|line| line.to_uppercase().starts_with("SET(CMAKE_CUDA_ARCHITECTURES"));
    let narrow = fixed_at.map_or(narrow, |index| {
        Fix::advice(format!("in CMakeLists.txt:{}, set CMAKE_CUDA_ARCHITECTURES to {for_cmake}", index + 1))
    });
    let is_wanted = |cuda: &Version| gpu.compiles_with(cuda);
    let (origin, narrows) = match asker {
        Asker::Gpu => ("the GPU", false),
        Asker::Variable(name) => (name, suits_own && facts.best_toolkit(is_wanted).is_none()),
        Asker::Log => ("the log", suits_own),
    };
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
