//! Tests that each make a Python environment of 5 GB, and remove it. `.ci/run` runs them first, before the
//! other tests fill `target/tmp`.

use crate::diagnosis::assert_healthy;
use crate::pypi::builds_with_borrowed_cublas;
use crate::stock::*;
use crate::support::*;

/// The environment is the returned sandbox's working directory, and is removed with it.
fn temporary_venv(requirements: &str) -> Sandbox {
    let folder = with_registries(&Sandbox::new()).at("venv");
    make_venv(&folder, requirements);
    folder
}

#[test]
#[ignore = "real wheels"]
fn an_environment_with_jax_gives_no_warning() {
    let venv = temporary_venv("'jax[cuda12]==0.10.2'");
    assert_healthy(&stocked("12.4 --profile minimal"), &venv.cwd);
}

#[test]
#[ignore = "real wheels"]
fn an_extension_and_cmake_borrow_from_a_torch_for_cuda_13() {
    let venv = temporary_venv("torch==2.16.0 numpy setuptools");
    builds_with_borrowed_cublas(&venv.cwd, "13");
}
