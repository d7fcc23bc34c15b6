//! How much of a toolkit is wanted.

use super::Flags;
use crate::config::{Settings, keys};
use crate::model::component::{Parts, Profile};
use crate::project::lock::LockedToolkit;
use crate::selection::ToolkitRequest;
use crate::util::error::Result;

/// All that has a say.
#[derive(Debug, Clone, Default)]
pub struct ProfileSettings {
    flag: Option<Profile>,
    variable: Option<Profile>,
    project_file: Option<Profile>,
    lock: Option<Profile>,
    settings_file: Option<Profile>,
    named: Vec<String>,
    named_in_lock: Vec<String>,
    pub detected: Vec<String>,
    /// What the project's libraries load.
    loaded: Vec<&'static str>,
}

impl ProfileSettings {
    /// Those that are the same for everyone who clones the project.
    pub fn of_project(asked: &ToolkitRequest, locked: Option<&LockedToolkit>) -> Self {
        let manifest = asked.project.as_ref().map(|project| &project.manifest);
        Self {
            project_file: manifest.and_then(|manifest| manifest.profile),
            lock: locked.map(|locked| locked.profile),
            named: manifest.map(|manifest| manifest.components.clone()).unwrap_or_default(),
            named_in_lock: locked.iter().flat_map(|locked| locked.components.clone()).collect(),
            loaded: asked.libraries().iter().flat_map(|request| request.library.needs()).collect(),
            ..Self::default()
        }
    }

    pub fn with_users(mut self, flags: &Flags, settings: &Settings) -> Result<Self> {
        self.flag = flags.profile;
        self.project_file = self.project_file.or(flags.least_profile.then_some(Profile::Minimal));
        self.named.extend(flags.components.iter().cloned());
        self.detected.clone_from(&flags.detected);
        self.variable = settings.value_for_this_command(&keys::PROFILE)?;
        self.settings_file = settings.value(&keys::PROFILE)?;
        Ok(self)
    }

    pub fn for_new_toolkit(&self) -> Parts {
        self.parts([self.flag, self.variable, self.project_file, self.lock, self.settings_file, self.usual()])
    }

    /// A settings file does not enlarge what is there.
    pub fn for_installed_toolkit(&self) -> Parts {
        self.parts([self.flag, self.variable, self.project_file, self.lock])
    }

    /// The project comes before anything of its author's. `installed` is the profile that its toolkit was given.
    pub fn for_lock(&self, installed: Option<Profile>) -> Parts {
        let installed = if self.named.is_empty() { installed } else { None };
        self.parts([self.flag, self.project_file, self.lock, self.variable, installed, self.usual()])
    }

    /// Naming components alone means those and no more.
    fn usual(&self) -> Option<Profile> {
        self.named.is_empty().then_some(Profile::Full)
    }

    /// The first of the profiles that is set wins.
    fn parts<const N: usize>(&self, profiles: [Option<Profile>; N]) -> Parts {
        let profile = profiles.into_iter().flatten().next().unwrap_or(Profile::Minimal);
        // `--profile` starts afresh.
        let kept = if self.flag.is_none() { &self.named_in_lock[..] } else { &[] };
        let detected = self.detected.iter().filter(|name| !profile.serves_builds_with(name));
        let mut parts = Parts::new(profile, self.named.iter().chain(kept).chain(detected).cloned());
        self.loaded.iter().for_each(|name| parts.imply(name));
        parts.on(crate::model::platform::Platform::host())
    }
}

#[cfg(test)]
mod tests {
    use super::Profile::{Full, Libraries, Minimal};
    use super::*;

    #[test]
    fn each_purpose_weighs_the_wishes_in_its_own_order() {
        let none = ProfileSettings::default;
        let cublas = || vec!["cublas".to_owned()];
        // For a new toolkit, an installed one, and a lock beside a toolkit that was given `libraries`.
        let cases = [
            (none(), [Full, Minimal, Libraries]),
            (ProfileSettings { named: cublas(), ..none() }, [Minimal, Minimal, Minimal]),
            (ProfileSettings { settings_file: Some(Minimal), ..none() }, [Minimal, Minimal, Libraries]),
            (ProfileSettings { settings_file: Some(Full), named: cublas(), ..none() }, [Full, Minimal, Minimal]),
            (ProfileSettings { variable: Some(Full), project_file: Some(Minimal), ..none() }, [Full, Full, Minimal]),
            (ProfileSettings { project_file: Some(Full), lock: Some(Minimal), ..none() }, [Full, Full, Full]),
            (ProfileSettings { flag: Some(Minimal), variable: Some(Full), ..none() }, [Minimal, Minimal, Minimal]),
        ];
        for (wishes, expected) in cases {
            let found = [wishes.for_new_toolkit(), wishes.for_installed_toolkit(), wishes.for_lock(Some(Libraries))];
            assert_eq!(found.map(|parts| parts.profile), expected, "{wishes:?}");
        }
    }
}
