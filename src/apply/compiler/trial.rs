//! The trial compile, which has the last word on whether nvcc and a compiler work together.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::launcher::REAL_NVCC;
use crate::model::version::Version;
use crate::util::process;
use crate::util::vars::Vars;

/// These two headers are where mismatched compilers and C libraries break. The device pass has the front end of the host
/// pass, so it need not read the larger one again.
const PROGRAM: &str = "#include <cmath>
__global__ void kernel(float *x) { *x = sqrtf(*x); }
#ifndef __CUDA_ARCH__
#include <functional>
int main() { std::function<int()> zero = [] { return 0; }; return zero(); }
#endif
";

fn nvcc(root: &Path, vars: &Vars) -> Command {
    let real = root.join(REAL_NVCC);
    let mut nvcc = Command::new(if real.exists() { real } else { root.join("bin/nvcc") });
    nvcc.env_clear().envs(vars.0.iter().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"NVCC_")));
    nvcc
}

/// The error is the telling line of the output.
fn run(command: &mut Command) -> Result<String, String> {
    let finished = process::run(command, Duration::from_secs(300)).map_err(|cause| cause.to_string())?;
    let telling =
        finished.output.lines().find(|line| ["error", "fatal", "not found"].iter().any(|word| line.contains(word)));
    let line = telling.or(finished.output.lines().next_back()).unwrap_or("it failed without a message");
    let line = line
        .rsplit_once("#error -- ")
        .map_or(line, |(_, message)| message.split(" The nvcc flag").next().unwrap_or(message));
    if finished.succeeded() { Ok(finished.output) } else { Err(line.trim().to_owned()) }
}

pub fn nvcc_starts(root: &Path, vars: &Vars) -> Result<(), String> {
    run(nvcc(root, vars).arg("--version")).map(drop)
}

/// Compiles and links with `compiler`, or with nvcc's own choice.
pub fn compiles(root: &Path, compiler: Option<&Path>, cuda: &Version, vars: &Vars) -> Result<(), String> {
    let folder = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    std::fs::write(folder.path().join("trial.cu"), PROGRAM).map_err(|cause| cause.to_string())?;
    let mut nvcc = nvcc(root, vars);
    if let Some(compiler) = compiler {
        nvcc.arg("-ccbin").arg(compiler);
    }
    // Before gcc 6, and in CUDA 8, C++11 is not the default.
    if cuda.major() < 11 {
        nvcc.arg("-std=c++11");
    }
    run(nvcc.args(["trial.cu", "-o", "trial"]).current_dir(folder.path())).map(drop)
}
