//! The ways in which `run` changes a build, so that it works unedited. `--as-written` turns them off.

use crate::model::arch::Arch;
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
    /// In a mount namespace, these folders are the toolkit. `place` names the first.
    UsualFolder {
        folders: Vec<PathBuf>,
        place: String,
    },
    /// There is no namespace, so only variables lead the build away from them.
    UsualFolderByVariables {
        folders: Vec<PathBuf>,
        place: String,
        variables: Vec<String>,
        why: NoNamespace,
    },
    HostCompilerFindsToolkit,
    ForceCuda,
    NvidiaSmi {
        gpu: Arch,
    },
    /// nvcc was given no architecture.
    DefaultArchitecture {
        gpus: Vec<Arch>,
    },
    /// Without `dropped`, the build has left the number out.
    ArchitectureReplaced {
        dropped: Option<Arch>,
        gpus: Vec<Arch>,
    },
    WarpSynchronous {
        virtual_arch: Arch,
    },
    /// The toolkit has no way left to keep a warp's threads in step.
    IndependentThreads,
    /// Nothing is changed, and the program will not start there. `flag` would mend that, at `place`.
    NoCodeFor {
        gpu: Arch,
        flag: String,
        place: Option<String>,
    },
    HostCompilerReplaced {
        named: String,
    },
    StandardRaised {
        from: u32,
        to: u32,
    },
    AtCheckDefined,
    /// Under ninja, the compiler does not start in the folder of `setup.py`.
    IncludeMadeAbsolute {
        folder: String,
    },
    /// `setup.py develop` calls pip, which would hide torch from it.
    DevelopWithoutIsolation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoNamespace {
    Forbidden,
    /// In one, sudo cannot work, and ranks cannot read each other's memory.
    Unsuitable,
    NoBuild,
    AsWritten,
}
