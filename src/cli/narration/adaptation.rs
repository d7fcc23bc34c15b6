//! The words for an `Adaptation`.

use crate::event::Adaptation::{self, *};

pub fn describe(adaptation: &Adaptation) -> String {
    match adaptation {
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
