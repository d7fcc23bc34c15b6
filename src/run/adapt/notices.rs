//! Carries word of an adaptation from a shim to the `run` above it. A build tool may hide the shim's own output.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::event::{Adaptation, RunEvent};
use crate::util::vars::Vars;
use crate::util::{runtime_dir, text};

pub const VARIABLE: &str = "_CUDAUP_NOTICES";

/// The file goes with this value.
pub struct Notices(tempfile::TempPath);

impl Notices {
    pub fn new(vars: &Vars) -> Option<Self> {
        Some(Self(
            tempfile::Builder::new().prefix("notices-").tempfile_in(runtime_dir::folder(vars)?).ok()?.into_temp_path(),
        ))
    }

    pub fn path(&self) -> PathBuf {
        self.0.to_path_buf()
    }

    /// Reports each that the shims have left, but for those in `known`.
    pub fn announce(self, known: &[Adaptation]) {
        let mut said = known.to_vec();
        for adaptation in read(&self.0) {
            if !said.contains(&adaptation) {
                RunEvent::Adapted(&adaptation).report();
                said.push(adaptation);
            }
        }
    }
}

fn read(path: &Path) -> Vec<Adaptation> {
    text::read_or_empty(path, 1 << 20).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Without a `run` that waits, the shim says it itself.
pub fn leave(vars: &Vars, adaptations: &[Adaptation]) {
    for adaptation in adaptations {
        let append = |path: &Path| match read(path).contains(adaptation) {
            true => Ok(()),
            false => std::fs::File::options()
                .append(true)
                .open(path)?
                .write_all(format!("{}\n", serde_json::to_string(adaptation)?).as_bytes()),
        };
        if vars.path(VARIABLE).is_none_or(|path| append(path).is_err()) {
            RunEvent::Adapted(adaptation).report();
        }
    }
}
