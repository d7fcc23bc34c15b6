//! Tells builds which GPUs to compile for.

use std::collections::BTreeSet;

use super::Job;
use crate::config::{Origin, keys};
use crate::environment::Change;
use crate::event::RunEvent;
use crate::host::cmake_cache::Cache;
use crate::model::compat::{self, Capability};
use crate::model::version::Version;
use crate::util::text;
use crate::util::vars::Vars;

const FOR_TORCH: &str = "TORCH_CUDA_ARCH_LIST";
const FOR_CMAKE: &str = "CUDAARCHS";
pub const VARIABLES: [&str; 2] = [FOR_TORCH, FOR_CMAKE];
const IN_CMAKE_CACHE: &str = "CMAKE_CUDA_ARCHITECTURES";

#[derive(Debug, PartialEq, Eq)]
struct GpuTarget {
    gpu: Capability,
    /// It stands in for newer GPUs, whose driver compiles the PTX.
    needs_ptx: bool,
}

pub fn changes(vars: &Vars, job: &Job, cuda: Option<&Version>) -> Vec<Change> {
    let (given, unset): (Vec<&'static str>, Vec<&'static str>) =
        VARIABLES.iter().partition(|name| vars.get(name).is_some());
    if !given.is_empty() && has_gpu_flag(job) {
        RunEvent::VariableBeatsGpuFlag { variables: &given }.report();
    }
    if unset.is_empty() {
        return Vec::new();
    }
    // Whoever has chosen for one tool means the same for the other.
    let chosen = given.iter().filter_map(|name| vars.text(name)).flat_map(|list| Capability::in_list(&list));
    let mut gpus: Vec<Capability> = chosen.collect();
    if gpus.is_empty() || job.described.is_some() {
        let driver = job.driver();
        for unknown in driver.gpus.iter().filter(|gpu| gpu.capability.is_none()) {
            RunEvent::UnknownGpu { name: &unknown.name }.report();
        }
        gpus = driver.hardware().gpus;
    }
    let targets = targets(&gpus, cuda);
    if gpus.is_empty() && given.is_empty() {
        RunEvent::NoGpu { oldest: &targets[0].gpu }.report();
    }
    if let Some(cuda) = cuda {
        for target in targets.iter().filter(|target| !target.gpu.compiles_with(cuda)) {
            RunEvent::CannotTarget { cuda: &cuda.series(), gpu: &target.gpu }.report();
        }
    }
    let for_torch = |target: &GpuTarget| format!("{}{}", target.gpu.0, if target.needs_ptx { "+PTX" } else { "" });
    let for_cmake = |target: &GpuTarget| target.gpu.0.to_string().replace('.', "");
    let change = |name| {
        let spelled = if name == FOR_TORCH { for_torch } else { for_cmake };
        Change::Set(name, targets.iter().map(spelled).collect::<Vec<_>>().join(";").into())
    };
    unset.into_iter().map(change).collect()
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
fn targets(gpus: &[Capability], cuda: Option<&Version>) -> Vec<GpuTarget> {
    let stand_in = [Capability(Version::new(&[8, 0]))];
    let compilable = |gpu: &Capability| cuda.and_then(|cuda| compat::nearest_target(gpu, cuda)).unwrap_or(gpu.clone());
    let wanted = if gpus.is_empty() { &stand_in } else { gpus };
    let chosen: BTreeSet<Capability> = wanted.iter().map(compilable).collect();
    let stands_in =
        |target: &Capability| gpus.is_empty() || gpus.iter().any(|gpu| gpu != target && compilable(gpu) == *target);
    chosen.into_iter().map(|gpu| GpuTarget { needs_ptx: stands_in(&gpu), gpu }).collect()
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
        ];
        for (gpus, cuda, expected) in cases {
            let targets = targets(&Capability::in_list(gpus), Version::parse(cuda).as_ref());
            assert_eq!(
                text::join(targets.iter().map(|it| format!("{}{}", it.gpu, if it.needs_ptx { "+" } else { "" }))),
                expected
            );
        }
    }
}
