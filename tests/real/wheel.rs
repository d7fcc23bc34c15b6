//! cudaup's own wheel.

use crate::stock::*;
use crate::support::*;

#[test]
#[ignore = "needs uv from the index"]
fn shims_and_hooks_outlive_the_environment_or_the_cache_that_cudaup_came_from() {
    let uv = venv("uv", "uv").join("bin");
    for (install, discard, cudaup) in [
        ("python3 -m venv env; env/bin/pip install -q --no-index *.whl", "rm -r env", "env/bin/cudaup"),
        (":", "uv cache clean", "uvx --offline --from *.whl cudaup"),
    ] {
        let sandbox = Sandbox::new().first_on_path(&uv);
        sandbox.publish_redist("12.4.1");
        let script = format!(
            "rm ../bin/cudaup; python3 '{REPOSITORY}/scripts/make_wheel.py' '{CUDAUP}' . >&2; {install}
            {cudaup} use 12.4; {cudaup} setup bash; {discard}
            bash -lic 'nvcc; printenv CUDA_HOME; cudaup --version'"
        );
        sandbox.sh(&script).ok().prints("nvcc 12.4.1").prints("views/12.4.1\ncudaup ");
    }
    let sandbox = Sandbox::new().first_on_path(&uv);
    let script = format!(
        "python3 '{REPOSITORY}/scripts/make_wheel.py' '{CUDAUP}' .; uv tool install --offline *.whl; ~/.local/bin/cudaup self update"
    );
    sandbox.sh(&script).fails().says("uv tool upgrade cudaup");
}
