//! A package that calls nvcc when it runs.

use crate::build_tools::in_venv;
use crate::stock::*;
use crate::support::*;

const BARE_PYTHON: &str =
    "env -i PATH=/usr/bin:/bin ../venv/bin/python -c 'import own_jit; print(own_jit.runtime_version())'";

fn with_package(sandbox: &Sandbox, others: &str) -> Sandbox {
    sandbox.sh(&format!("python3 -m venv ../venv; ../venv/bin/pip install -q ./jit {others}")).ok();
    let sandbox = in_venv(sandbox, &sandbox.path("venv")).at("elsewhere");
    sandbox.sh(BARE_PYTHON).fails().says("Could not find nvcc");
    sandbox.run("doctor").prints("runtime-compiler-missing").prints("cudaup use --env");
    sandbox
}

#[test]
#[ignore = "real toolkits"]
fn it_compiles_with_no_variable_once_its_environment_has_a_toolkit() {
    let sandbox = with_package(&stocked("12.4 --profile minimal"), "");
    sandbox.run("use --env 12.4").ok();
    sandbox.sh(BARE_PYTHON).prints_only("12040");
    sandbox.run("doctor --strict").ok();
}

#[test]
#[ignore = "real wheels"]
fn compiler_wheels_of_mixed_releases_make_a_toolkit_that_compiles() {
    let sandbox = with_package(&online().without("CUDAUP_SOURCE"), "'cuda-toolkit[nvcc,cccl]==13.0.2'");
    sandbox.run("use --env").ok().never("cuda_nvcc");
    sandbox.sh(BARE_PYTHON).prints_only("13000");
    sandbox.run("doctor --strict").ok();
}
