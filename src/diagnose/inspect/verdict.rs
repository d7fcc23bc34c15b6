//! Whether a machine runs what was inspected.

use super::needs::Needs;
use crate::host::binary::Binary;
use crate::host::driver::{Driver, Host};
use crate::model::arch::Arch;
use crate::model::compat::{self, Capability, Fit};
use crate::model::library::{is_cuda_soname, is_renamed_copy};
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::{files, text};

#[derive(serde::Serialize)]
pub struct Obstacle {
    pub cause: String,
    pub fix: String,
}

pub fn obstacles(needs: &Needs, machine: &Driver) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    if let Some(cpu) =
        needs.processors().into_iter().find(|cpu| machine.host != Host::Described && *cpu != Platform::host().cpu())
    {
        obstacles.push(Obstacle {
            cause: format!("it is for {cpu}"),
            fix: "run it on such a machine, which --gpu and --driver can describe".into(),
        });
    }
    if let Some(cuda) = needs.cuda().filter(|cuda| machine.level.fit(cuda) == Fit::TooOld) {
        let cause =
            format!("CUDA {cuda} needs {}, and that is {}", compat::driver_needed_by(cuda), machine.level.label());
        let fix = release_for(machine).map_or("update the driver".into(), |older| {
            format!("build it with `cudaup run {older} --`, or update the driver")
        });
        obstacles.push(Obstacle { cause, fix });
    }
    let mut gpus = machine.hardware().gpus;
    // Without machine code, the driver has to compile the PTX whatever the GPU.
    if gpus.is_empty() && needs.architectures(false).is_empty() {
        gpus.extend(needs.architectures(true).last().map(|arch| arch.gpu.clone()));
    }
    obstacles.extend(gpus.iter().filter_map(|gpu| on_gpu(needs, machine, gpu)));
    if !needs.damaged().is_empty() {
        obstacles.push(Obstacle {
            cause: format!("{} is damaged", text::summary(needs.damaged())),
            fix: "copy or build it again".into(),
        });
    }
    obstacles
}

fn release_for(machine: &Driver) -> Option<Version> {
    let gpus = machine.hardware().gpus;
    compat::all_series()
        .into_iter()
        .rfind(|cuda| machine.level.fit(cuda) == Fit::Full && gpus.iter().all(|gpu| gpu.compiles_with(cuda)))
}

/// Each program has to run. Of the libraries one is enough, since packages have some for one generation of GPUs.
fn on_gpu(needs: &Needs, machine: &Driver, gpu: &Capability) -> Option<Obstacle> {
    let has = |binary: &Binary, is_ptx: bool| {
        binary.images.iter().any(|image| image.is_ptx == is_ptx && image.arch.runs_on(gpu, is_ptx))
    };
    let compiles_ptx =
        |binary: &Binary| binary.cuda.as_ref().is_none_or(|cuda| machine.level.fit(cuda) != Fit::MinorAhead);
    let runs = |binary: &Binary| has(binary, false) || (has(binary, true) && compiles_ptx(binary));
    let fails = |(_, binary): &&(String, Binary)| !runs(binary);
    // NVIDIA's libraries, which have code for everything, must not speak for those that they travel with.
    let is_nvidias =
        |name: &str| is_cuda_soname(files::name(name.as_ref())) || is_renamed_copy(files::name(name.as_ref()));
    let has_own = needs.binaries.iter().any(|(name, binary)| !binary.images.is_empty() && !is_nvidias(name));
    let counts = |name: &str| !has_own || !is_nvidias(name);
    let with_code = needs.binaries.iter().filter(|(name, binary)| !binary.images.is_empty() && counts(name));
    let (programs, libraries): (Vec<_>, Vec<_>) = with_code.partition(|(_, binary)| binary.elf.is_program);
    let (name, binary) =
        programs.into_iter().find(fails).or(libraries.first().copied().filter(|_| libraries.iter().all(fails)))?;
    let cause = match &binary.cuda {
        Some(cuda) if has(binary, true) => {
            format!("{name} has only PTX for {gpu}, and {} cannot compile that of CUDA {cuda}", machine.level.label())
        }
        _ => format!("{name} has no code that runs on {gpu}"),
    };
    let real = Arch::from(gpu.clone());
    let is_old_code = binary.images.iter().all(|image| image.arch.is_before_volta());
    let source = match &binary.cuda {
        Some(cuda) if is_old_code => real.warp_synchronous_source(cuda),
        _ => None,
    };
    let flag = format!("-gencode arch=compute_{},code={real}", source.as_ref().unwrap_or(&real).packed());
    let fix = match binary.cuda.as_ref().filter(|cuda| !gpu.compiles_with(cuda)) {
        Some(_) => format!("build it with {} and {flag}", gpu.range()),
        None => format!("build it with {flag}"),
    };
    Some(Obstacle { cause, fix })
}
