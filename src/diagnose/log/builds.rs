//! What goes wrong between pip, PyTorch and a toolkit that is sound.

use super::Log;
use crate::diagnose::Finding;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;

const WITHOUT_ISOLATION: &str = "pip install --no-build-isolation .  # or add that flag to your own pip or uv command";

pub fn isolation(facts: &Facts, log: &Log, line: &str) -> Option<Finding> {
    let (torch, misses_torch) = (facts.package("torch"), line.contains("No module named"));
    let message = match torch {
        Some(_) if misses_torch => {
            "pip and uv build in an isolated environment, which lacks the torch that is installed"
        }
        None if misses_torch => {
            "this needs torch, which is not installed; build isolation would hide it from a build too"
        }
        _ if log.is_of_isolated_build => {
            "build isolation gave the build a torch of its own, for another CUDA than the toolkit"
        }
        _ => return None,
    };
    let finding = Error.finding("build-isolation", message);
    Some(match torch {
        Some(torch) => finding.evidence(torch.info.display()).fix(WITHOUT_ISOLATION),
        None => finding
            .evidence("the Python environment has no torch")
            .fix(format!("pip install torch && {WITHOUT_ISOLATION}")),
    })
}

pub fn architectures(facts: &Facts, _: &Log, _: &str) -> Option<Finding> {
    if facts.vars.get("TORCH_CUDA_ARCH_LIST").is_some() || !facts.driver.gpus.is_empty() {
        return None;
    }
    let finding = Error.finding("architectures-unset", "PyTorch asks the GPU what to compile for, and there is none");
    Some(
        finding
            .evidence("TORCH_CUDA_ARCH_LIST is not set")
            .fix("export TORCH_CUDA_ARCH_LIST=8.0+PTX  # `cudaup run` sets it"),
    )
}
