//! Tells builds which GPUs to compile for.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::Job;
use crate::config::{Origin, keys};
use crate::environment::Change;
use crate::event::RunEvent;
use crate::host::cmake_cache::Cache;
use crate::model::arch::Arch;
use crate::model::compat::{self, Capability};
use crate::model::gpu::Gpu;
use crate::model::version::Version;
use crate::python::torch::Torch;
use crate::util::text;
use crate::util::vars::Vars;

const FOR_TORCH: &str = "TORCH_CUDA_ARCH_LIST";
const FOR_CMAKE: &str = "CUDAARCHS";
pub const VARIABLES: [&str; 2] = [FOR_TORCH, FOR_CMAKE];
const IN_CMAKE_CACHE: &str = "CMAKE_CUDA_ARCHITECTURES";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GpuTarget {
    pub arch: Arch,
    /// It stands in for newer GPUs, whose driver compiles the PTX.
    needs_ptx: bool,
}

/// What a command builds for.
pub struct GpuTargets {
    /// Never empty, and the oldest first.
    pub targets: Vec<GpuTarget>,
    /// False if they only stand in for a GPU that nobody has named.
    pub are_known: bool,
}

impl GpuTargets {
    pub fn of(job: &Job, users_vars: &Vars, cuda: Option<&Version>) -> Self {
        let given: Vec<&str> = VARIABLES.into_iter().filter(|name| users_vars.get(name).is_some()).collect();
        if !given.is_empty() && has_gpu_flag(job) {
            RunEvent::VariableBeatsGpuFlag { variables: &given }.report();
        }
        // Whoever has chosen for one tool means the same for the others.
        let mut wanted: Vec<Arch> =
            given.iter().filter_map(|name| users_vars.text(name)).flat_map(|list| Arch::in_list(&list)).collect();
        if wanted.is_empty() || job.described.is_some() {
            let driver = job.driver();
            for unknown in driver.gpus.iter().filter(|gpu| gpu.capability.is_none()) {
                RunEvent::UnknownGpu { name: &unknown.name }.report();
            }
            wanted = driver.gpus.iter().filter_map(Gpu::arch).collect();
        }
        let targets = targets(
            &wanted,
            |arch| cuda.is_none_or(|cuda| arch.compiles_with(cuda)),
            |gpu| compat::nearest_target(gpu, cuda?),
        );
        if wanted.is_empty() && given.is_empty() {
            RunEvent::NoGpu { oldest: &targets[0].arch.gpu }.report();
        }
        for (cuda, target) in cuda.iter().flat_map(|cuda| targets.iter().map(move |target| (cuda, target))) {
            if !target.arch.gpu.compiles_with(cuda) {
                RunEvent::CannotTarget { cuda: &cuda.series(), gpu: &target.arch.gpu }.report();
            }
        }
        Self { targets, are_known: !wanted.is_empty() }
    }

    pub fn archs(&self) -> Vec<Arch> {
        self.targets.iter().map(|target| target.arch.clone()).collect()
    }

    pub fn changes(&self, job: &Job, users_vars: &Vars) -> Vec<Change> {
        let joined = |spelled: fn(&Arch) -> String, separator| {
            self.archs().iter().map(spelled).collect::<Vec<_>>().join(separator)
        };
        let mut values = vec![
            (FOR_TORCH, self.for_torch(job)),
            (FOR_CMAKE, joined(Arch::packed, ";")),
            // candle and other crates take one number.
            ("CUDA_COMPUTE_CAP", Arch::from(self.targets[0].arch.gpu.clone()).packed()),
        ];
        if job.described.is_some() && self.are_known {
            values.extend([
                ("FLASHINFER_CUDA_ARCH_LIST", joined(Arch::dotted, " ")),
                ("TCNN_CUDA_ARCHITECTURES", joined(|arch| Arch::from(arch.gpu.clone()).packed(), ";")),
            ]);
        }
        values
            .into_iter()
            .filter(|(name, _)| users_vars.get(name).is_none())
            .map(|(name, value)| Change::Set(name, value.into()))
            .collect()
    }

    /// PyTorch refuses an architecture that it does not know.
    fn for_torch(&self, job: &Job) -> String {
        let known = job.python().as_ref().and_then(Torch::of).map(|torch| torch.architectures()).unwrap_or_default();
        let nearest = |gpu: &Capability| {
            known.iter().map(|arch| arch.gpu.clone()).filter(|other| other <= gpu && !other.is_jetson()).max()
        };
        let accepted = targets(&self.archs(), |arch| known.is_empty() || known.contains(arch), nearest);
        let needs_ptx = |target: &GpuTarget| {
            target.needs_ptx || self.targets.iter().any(|own| own.arch == target.arch && own.needs_ptx)
        };
        accepted
            .iter()
            .map(|target| format!("{}{}", target.arch.dotted(), if needs_ptx(target) { "+PTX" } else { "" }))
            .collect::<Vec<_>>()
            .join(";")
    }
}

fn has_gpu_flag(job: &Job) -> bool {
    matches!(job.context.settings.origin(&keys::GPU), Some(Origin::Flag(_)))
}

/// CMake reads its variable only when it first configures a folder, so a later `--gpu` would be lost in silence.
pub fn warn_if_cmake_kept_others(job: &Job, vars: &Vars) {
    if !has_gpu_flag(job) {
        return;
    }
    let (Some(list), Ok(cwd)) = (vars.text(FOR_CMAKE), job.context.cwd()) else { return };
    let wanted = in_cmake_list(&list);
    let remembered = |cache: Cache| Some((in_cmake_list(cache.value(IN_CMAKE_CACHE)?), cache.folder));
    let builds: Vec<_> = Cache::near(cwd).filter_map(remembered).filter(|(gpus, _)| !gpus.is_empty()).collect();
    // Some people keep a build folder for each GPU.
    if builds.iter().any(|(gpus, _)| gpus.is_superset(&wanted)) {
        return;
    }
    let flag = text::join(&wanted).replace(' ', "");
    for (gpus, folder) in builds {
        let (option, folder) = (text::typed(format!("-D{IN_CMAKE_CACHE}={list}")), text::typed(folder));
        let command = format!("cudaup run --gpu {flag} -- cmake {option} {folder}");
        RunEvent::CmakeKeptGpus { folder: &folder, gpus: &gpus, command: &command }.report();
    }
}

/// Reads `80-real;90a`. Words such as `native` name no GPU.
fn in_cmake_list(list: &str) -> BTreeSet<Capability> {
    let numbers = list.split(';').map(|item| item.trim_end_matches(|letter: char| !letter.is_ascii_digit()));
    numbers.filter_map(Capability::from_number).collect()
}

/// Without a GPU it is the A100's generation, the oldest that most of today's kernels compile for.
fn targets(
    wanted: &[Arch],
    is_accepted: impl Fn(&Arch) -> bool,
    nearest: impl Fn(&Capability) -> Option<Capability>,
) -> Vec<GpuTarget> {
    let stand_in = [Arch::from(Capability(Version::new(&[8, 0])))];
    let mut chosen: BTreeMap<Arch, bool> = BTreeMap::new();
    for arch in if wanted.is_empty() { &stand_in } else { wanted } {
        let taken = if is_accepted(arch) { arch.clone() } else { nearest(&arch.gpu).map_or(arch.clone(), Arch::from) };
        *chosen.entry(taken.clone()).or_default() |= wanted.is_empty() || taken.gpu != arch.gpu;
    }
    chosen.into_iter().map(|(arch, needs_ptx)| GpuTarget { arch, needs_ptx }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_that_the_toolkit_does_not_know_gets_the_nearest_that_it_does() {
        let cases = [
            ("", "12.4", "sm_80+"),
            ("", "10.2", "sm_75+"),
            ("8.6 7.5", "12.4", "sm_75, sm_86"),
            ("12.0", "12.4", "sm_90+"),
            ("8.9", "11.3", "sm_86+"),
            ("9.0a", "12.4", "sm_90a"),
            ("9.0a", "11.8", "sm_90"),
        ];
        for (gpus, cuda, expected) in cases {
            let cuda = Version::parse(cuda).unwrap();
            let targets = targets(
                &Arch::in_list(gpus),
                |arch| arch.compiles_with(&cuda),
                |gpu| compat::nearest_target(gpu, &cuda),
            );
            assert_eq!(
                text::join(targets.iter().map(|it| format!("{}{}", it.arch, if it.needs_ptx { "+" } else { "" }))),
                expected
            );
        }
    }
}
