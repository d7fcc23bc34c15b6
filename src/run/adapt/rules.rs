//! What `run` tells the shims, so that they can adapt a compiler's flags.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::environment::compiler_cache::RULES_VARIABLE;
use crate::model::arch::Arch;
use crate::model::version::Version;
use crate::util::vars::Vars;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rules {
    pub cuda: Version,
    /// The toolkit compiles for each. The oldest comes first.
    pub gpus: Vec<Arch>,
    /// False if they only stand in for a GPU that nobody has named.
    pub are_gpus_known: bool,
    /// They are another machine's, so `-arch=native` cannot find them.
    pub is_gpu_described: bool,
    pub is_warp_synchronous: bool,
    /// The first line of a build file that names an architecture.
    pub place_of_architectures: Option<String>,
    /// nvcc's host compiler, if the machine's default will not do.
    pub own_compiler: Option<PathBuf>,
    pub newest_gcc: Option<u32>,
    /// The C++ standard that the toolkit's headers need, as far as the project uses them.
    pub oldest_standard: Option<u32>,
    pub oldest_standard_of_torch: Option<u32>,
    /// The project uses `AT_CHECK`, and its torch no longer has that name.
    pub lacks_at_check: bool,
    /// The commands that `CC` and `CXX` would be, if they did not name shims.
    pub host_compilers: [Vec<String>; 2],
}

impl Rules {
    /// `None` outside `run`, and under `--as-written`.
    pub fn of(vars: &Vars) -> Option<Self> {
        serde_json::from_str(&vars.text(RULES_VARIABLE)?).ok().filter(|rules: &Self| !rules.gpus.is_empty())
    }
}
