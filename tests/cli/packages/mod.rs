//! Python packages that compile CUDA, when they are installed or when they run.

mod environment;
mod source_builds;
mod torch;

use crate::doctor::machine;
use crate::support::*;

/// An active virtualenv, three releases to choose from, and a pip and a uv that print their arguments.
fn with_installers() -> Sandbox {
    let sandbox = machine();
    for version in ["11.8.0", "12.4.1", "13.0.2"] {
        sandbox.publish_redist(version);
    }
    for installer in ["pip", "uv"] {
        sandbox.script(format!("bin/{installer}"), r#"echo "$* $UV_BUILD_CONSTRAINT"; ls "$CUDA_HOME/include""#);
    }
    sandbox.with("UV_DEFAULT_INDEX", sandbox.path("index")).with("XDG_RUNTIME_DIR", sandbox.dir("runtime"))
}
