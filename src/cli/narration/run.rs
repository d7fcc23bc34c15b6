//! The words for `RunEvent`.

use super::adaptation::{describe, is_warning};
use super::once::say_once;
use crate::event::RunEvent::{self, *};
use crate::util::{text, ui};

pub fn narrate(event: RunEvent) {
    match event {
        VariableBeatsGpuFlag { variables } => ui::warning!("{} is set, and wins over --gpu", text::join(variables)),
        UnknownGpu { name } => {
            ui::warning!("cudaup does not know the GPU `{name}`; give its architecture, as in --gpu sm_90")
        }
        NoGpu { oldest } => {
            ui::say!("No GPU is known, so PyTorch and CMake will build for {oldest} and newer; --gpu names another")
        }
        CannotTarget { cuda, gpu } => ui::warning!("CUDA {cuda} cannot compile for {gpu}, which needs {}", gpu.range()),
        CmakeKeptGpus { folder, gpus, command } => ui::warning!(
            "the CMake build in {folder} is still for {}; run `{command}` and build again",
            text::join(gpus)
        ),
        StaleCmakeFolder { cause } => ui::warning!("{}", cause.one_line()),
        PartUnavailable { part } => ui::warning!(
            "no source that can be reached has {part} for this release; `cudaup list --available` shows the others"
        ),
        Skipped { note } => ui::warning!("{note}"),
        Detected { cuda, is_guess, evidence } => {
            let certainty = if is_guess { " as a guess" } else { "" };
            ui::say!(
                "Using CUDA {cuda}{certainty}, because the project calls for {evidence}; `cudaup use --auto` pins it"
            );
        }
        PinContradicted { pin, request, evidence } => ui::warning!(
            "{} pins CUDA {request}, but the project calls for {evidence}; `cudaup use --auto` changes the pin",
            pin.display()
        ),
        Guessed { cuda } => ui::say!(
            "Using CUDA {cuda} as a guess, because nothing here says which it needs; `cudaup use VERSION` pins one"
        ),
        Deviation { reason } => ui::say!("{reason}"),
        UsingDefault { request, reason } => {
            ui::say!("Using CUDA {request}, {reason}, because nothing here says which it needs")
        }
        Adapted(adaptation) if is_warning(adaptation) => ui::warning!("{}", describe(adaptation)),
        Adapted(adaptation) => say_once(&describe(adaptation)),
        AsksTorchForGpu { place } => ui::warning!(
            "{place} asks torch for a GPU, and there is none, so the build may fail or leave CUDA out; run it on a machine with one"
        ),
        LacksApi { name, place, cuda } => ui::warning!("{place} uses {name}, which CUDA {cuda} lacks"),
        BuildRequirementsMissing { package, command } => ui::warning!(
            "without isolation, the build of {package} lacks some of what it needs; if it fails, run `{command}`"
        ),
        OtherTorch { package, wanted, installed } => ui::warning!(
            "{package} is built against {wanted}, so its build does not get the installed torch {installed}"
        ),
        CompilerRefused { gcc, accepted } => ui::warning!(
            "CC or CXX names gcc {gcc}, and this PyTorch and toolkit take {} to {}; unset both to let cudaup choose",
            accepted.start(),
            accepted.end()
        ),
        UsingSystem => ui::say!("Using this machine's own toolkit, because nothing here says which CUDA it needs"),
        Doubt { doubt } => ui::warning!("this toolkit may not fit, because {doubt}"),
    }
}
