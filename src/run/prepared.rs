//! A command as `run` starts it.

use std::ffi::OsString;

use crate::environment::Change;
use crate::event::{Adaptation, RunEvent};
use crate::util::vars::Vars;

pub struct Prepared {
    pub command: Vec<OsString>,
    pub vars: Vars,
    /// Those that have been announced.
    pub adaptations: Vec<Adaptation>,
}

/// The user's command, with all that is changed for its sake.
pub struct Adapted {
    pub command: Vec<OsString>,
    pub changes: Vec<Change>,
    pub adaptations: Vec<Adaptation>,
}

impl Adapted {
    pub fn as_written(command: &[OsString]) -> Self {
        Self { command: command.to_vec(), changes: Vec::new(), adaptations: Vec::new() }
    }

    /// The folders that are the toolkit for this command.
    pub fn private_folders(&self) -> &[std::path::PathBuf] {
        self.adaptations
            .iter()
            .find_map(
                |adaptation| {
                    if let Adaptation::UsualFolder { folders, .. } = adaptation { Some(&folders[..]) } else { None }
                },
            )
            .unwrap_or_default()
    }

    pub fn announce(&self) {
        self.adaptations.iter().for_each(|adaptation| RunEvent::Adapted(adaptation).report());
    }
}
