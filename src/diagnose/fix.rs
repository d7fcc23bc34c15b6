//! What cures a finding, as data. `render` turns it into the user's shell code.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::config::{HostCompiler, LibraryPath};
use crate::model::component::Profile;
use crate::model::version::Version;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fix {
    pub steps: Vec<Step>,
    /// A remark on the steps, or without any, what to do by hand.
    pub advice: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Cudaup(Command),
    /// Does for one shell what the hook does for all.
    ReloadShell {
        with_cc: bool,
    },
    Set(&'static str, OsString),
    Unset(&'static str),
    /// Puts a folder at the front of a list variable.
    Prepend(&'static str, PathBuf),
    /// Adds a word to a variable of flags.
    AppendFlag(&'static str, OsString),
    InstallPackages(PackageInstall),
    UninstallPackages(Vec<String>),
    /// A command of the system's, which reads the same in every shell. Its paths are quoted already.
    System(String),
    /// Likewise, but in the syntax of sh.
    Script(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Without a version, what the project pins.
    Install(Option<String>, InstallOptions),
    /// Without a version, the detected one.
    Use {
        version: Option<String>,
        options: InstallOptions,
        project: Option<PathBuf>,
    },
    Default(String),
    Link {
        name: String,
        root: PathBuf,
    },
    AddComponents(Vec<String>),
    AddLibrary(String),
    /// Gives the Python environment a toolkit.
    UseInEnvironment,
    /// The user's own command, under `run`.
    Run(Vec<OsString>),
    Repair,
    Setup,
    Suggest(Option<String>),
    Doctor(OtherMachine),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct InstallOptions {
    pub profile: Option<Profile>,
    pub components: Vec<String>,
    pub library_path: Option<LibraryPath>,
    pub host_compiler: Option<HostCompiler>,
    pub machine: Option<OtherMachine>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OtherMachine {
    pub driver: Version,
    pub gpus: Vec<String>,
}

/// For whichever installer the Python environment has.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PackageInstall {
    /// Requirements, and the options that name their index.
    pub arguments: Vec<String>,
    /// The installed package that it replaces.
    pub replaces: Option<String>,
    pub upgrade: bool,
    pub reinstall: bool,
    pub no_deps: bool,
    pub no_cache: bool,
    pub no_isolation: bool,
    /// Under `cudaup run`, and taking no wheel.
    pub from_source: bool,
}

pub const RELOAD_SHELL: Step = Step::ReloadShell { with_cc: false };

impl Fix {
    pub fn advice(text: impl Into<String>) -> Self {
        Self::default().remark(text)
    }

    pub fn system(command: impl Into<String>) -> Self {
        Step::System(command.into()).into()
    }

    pub fn remark(self, text: impl Into<String>) -> Self {
        Self { advice: Some(text.into()), ..self }
    }

    pub fn then(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        self.steps.extend(next.steps);
        Self { advice: next.advice.or(self.advice), ..self }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.steps.iter().filter_map(|step| if let Step::Cudaup(command) = step { Some(command) } else { None })
    }

    /// Whether `doctor --fix` may apply it: it changes only cudaup's store and the project's cudaup files.
    pub fn is_automatic(&self) -> bool {
        let is_own = |step: &Step| match step {
            Step::Cudaup(command) => matches!(
                command,
                Command::Install(..)
                    | Command::Use { .. }
                    | Command::Default(_)
                    | Command::Link { .. }
                    | Command::AddComponents(_)
                    | Command::AddLibrary(_)
                    | Command::Repair
            ),
            step => *step == RELOAD_SHELL,
        };
        self.steps.iter().all(is_own) && self.commands().next().is_some()
    }

    pub fn pins(&self) -> bool {
        self.commands().any(|command| matches!(command, Command::Use { .. }))
    }
}

impl<T: Into<Step>> From<T> for Fix {
    fn from(step: T) -> Self {
        Self { steps: vec![step.into()], advice: None }
    }
}

impl From<Command> for Step {
    fn from(command: Command) -> Self {
        Self::Cudaup(command)
    }
}

impl From<PackageInstall> for Step {
    fn from(install: PackageInstall) -> Self {
        Self::InstallPackages(install)
    }
}

impl Step {
    pub fn install(version: Option<String>) -> Self {
        Command::Install(version, InstallOptions::default()).into()
    }
}

impl InstallOptions {
    pub fn with_profile(profile: Profile) -> Self {
        Self { profile: Some(profile), ..Self::default() }
    }

    pub fn with_components(names: &[&str]) -> Self {
        Self { components: names.iter().map(ToString::to_string).collect(), ..Self::default() }
    }
}

impl PackageInstall {
    pub fn of(requirement: impl Into<String>) -> Self {
        Self { arguments: vec![requirement.into()], ..Self::default() }
    }

    pub fn replacing(name: &str, requirement: impl Into<String>) -> Self {
        Self { replaces: Some(name.to_owned()), ..Self::of(requirement) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fix_that_is_all_cudaups_is_automatic() {
        let install = || Fix::from(Step::install(None));
        let cases = [
            (install().then(Command::AddLibrary("cudnn@9".into())).then(RELOAD_SHELL).remark("why"), true),
            (Fix::from(Command::Setup).then(RELOAD_SHELL), false),
            (RELOAD_SHELL.into(), false),
            (install().then(Step::ReloadShell { with_cc: true }), false),
            (Fix::from(Step::Unset("NVCC_CCBIN")).then(install()), false),
            (PackageInstall::of("vllm").into(), false),
            (Fix::advice("cudaup install"), false),
        ];
        for (fix, is_automatic) in cases {
            assert_eq!(fix.is_automatic(), is_automatic, "{fix:?}");
        }
    }
}
