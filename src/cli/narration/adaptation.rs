//! The words for an `Adaptation`.

use crate::event::Adaptation::{self, *};
use crate::event::NoNamespace;
use crate::util::text;

pub fn describe(adaptation: &Adaptation) -> String {
    match adaptation {
        UsualFolder { folders, place } => {
            format!("For this command alone, {} is the chosen toolkit, because {place} names it", paths(folders))
        }
        UsualFolderByVariables { folders, place, variables, why } => {
            let why = match why {
                NoNamespace::Forbidden => "this machine forbids namespaces",
                NoNamespace::Unsuitable => "this command cannot run in a namespace",
                NoNamespace::NoBuild => "this command does not look like a build",
                NoNamespace::AsWritten => "of --as-written",
            };
            let rest = if variables.is_empty() {
                "point that line at $CUDA_HOME".into()
            } else {
                format!("make gets {} instead, and any other use of it is left", text::join(variables))
            };
            format!(
                "{place} names {}, which is not the chosen toolkit, and stays as it is because {why}; {rest}",
                paths(folders)
            )
        }
        HostCompilerFindsToolkit => "Letting the host compiler find the toolkit's headers, libraries and stubs".into(),
        ForceCuda => "Setting FORCE_CUDA=1, so that the build compiles CUDA without a GPU".into(),
        NvidiaSmi { gpu } => format!("Answering the build's nvidia-smi with a GPU of {gpu}"),
        DefaultArchitecture { gpus } => {
            format!("Compiling for {} where the build gives nvcc no architecture", text::join(gpus))
        }
        ArchitectureReplaced { dropped: Some(dropped), gpus } => {
            format!("Leaving out {dropped}, which this toolkit lacks; the code is built to run on {}", text::join(gpus))
        }
        ArchitectureReplaced { dropped: None, gpus } => {
            format!("Compiling for {}, because the build has found no GPU to ask", text::join(gpus))
        }
        WarpSynchronous { virtual_arch } => format!(
            "Compiling by way of compute_{}, which keeps a warp's threads in step as old code may expect",
            virtual_arch.packed()
        ),
        IndependentThreads => {
            "this code may expect a warp's threads to run in step, which only CUDA 12.9 and older can arrange".into()
        }
        NoCodeFor { gpu, flag, place } => format!(
            "the build's own architectures give no code that runs on {gpu}; add `{flag}` to them{}, and build again from clean",
            place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default()
        ),
        HostCompilerReplaced { named } => {
            format!("Giving nvcc its own host compiler in place of {named}, which is absent or too new for it")
        }
        StandardRaised { from, to } => format!("Compiling as C++{to} in place of C++{from}, which the headers refuse"),
        AtCheckDefined => "Defining AT_CHECK as TORCH_CHECK, its name in this torch".into(),
        IncludeMadeAbsolute { folder } => {
            format!("Giving the compiler the whole path of {folder}, since ninja starts it in another folder")
        }
        DevelopWithoutIsolation => {
            "Setting PIP_NO_BUILD_ISOLATION=0, so that `setup.py develop` gets the installed torch".into()
        }
        ProjectPython { venv } => format!("Starting the Python of {}, which is not activated", venv.display()),
        NoIsolation { package, torch } => {
            format!("Building {package} without isolation, so that it gets the installed torch {torch}")
        }
        SameTorch { package, torch } => {
            format!("Giving the isolated build of {package} torch {torch}, the release that is installed")
        }
        HostCompilerForTorch { refused, taken } => {
            format!("Setting CC and CXX to gcc {taken}, because PyTorch or nvcc would refuse conda's gcc {refused}")
        }
    }
}

/// Whether it tells of something that could not be adapted.
pub fn is_warning(adaptation: &Adaptation) -> bool {
    matches!(adaptation, UsualFolderByVariables { .. } | NoCodeFor { .. } | IndependentThreads)
}

fn paths(folders: &[std::path::PathBuf]) -> String {
    text::join(folders.iter().map(|folder| folder.display()))
}
