//! The machines that will run what is built here.

use super::Environment;
use super::forward_compat::reach;
use crate::host::driver::{Driver, system_root};
use crate::model::compat::Hardware;
use crate::util::error::Result;
use crate::util::files;
use crate::util::vars::Vars;
use std::path::{Path, PathBuf};

impl Environment<'_> {
    pub(super) fn can_send_jobs(&self) -> bool {
        const SUBMITTERS: [&str; 8] = ["sbatch", "srun", "qsub", "bsub", "condor_submit", "flux", "oarsub", "pjsub"];
        // This machine's own programs say nothing about another root.
        let is_this_machine = system_root(&self.users_vars) == Path::new("/");
        let counts = |program: PathBuf| is_this_machine || !files::real(&program).starts_with("/usr");
        SUBMITTERS.iter().flat_map(|name| self.users_vars.programs(name)).any(counts)
    }

    /// The hardware to choose for. `examine` looks at this machine, without any package of cudaup's in front.
    pub fn hardware(&self, examine: fn(&Vars) -> Driver) -> Result<Hardware> {
        let driver = self.context.stand_in_machine()?.unwrap_or_else(|| examine(&self.users_vars));
        Ok(Hardware { reach: reach(self.context, &driver)?, ..driver.hardware() })
    }
}
