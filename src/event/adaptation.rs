//! The ways in which `run` changes a build, so that it works unedited. `--as-written` turns them off.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Adaptation {
    /// `python` means that of the `.venv`.
    ProjectPython {
        venv: PathBuf,
    },
    NoIsolation {
        package: String,
        torch: String,
    },
    /// The isolated build takes the installed release.
    SameTorch {
        package: String,
        torch: String,
    },
    /// For the one that conda's variables name.
    HostCompilerForTorch {
        refused: u32,
        taken: u32,
    },
}
