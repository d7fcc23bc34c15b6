//! Writes a fix for the user's shell, and for the installer of the Python environment.

use std::ffi::OsString;
use std::path::Path;

use super::facts::Facts;
use super::fix::{Command, Fix, InstallOptions, OtherMachine, PackageInstall, Step};
use crate::python::install_command::without_secrets;
use crate::shell;
use crate::util::{files, text};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Posix,
    Fish,
    Csh,
}

#[derive(Default)]
pub struct Renderer {
    pub dialect: Dialect,
    pub uses_uv: bool,
    /// The packages that conda installed. pip would overwrite them behind its back.
    pub from_conda: Vec<String>,
}

impl Renderer {
    pub fn for_user(facts: &Facts) -> Self {
        let name = facts.vars.text(shell::HOOKED).or(facts.vars.text("SHELL")).unwrap_or_default();
        let dialect = match files::name(Path::new(&name)) {
            "fish" => Dialect::Fish,
            "csh" | "tcsh" => Dialect::Csh,
            _ => Dialect::Posix,
        };
        let uses_uv = facts.python.as_ref().is_some_and(crate::python::PythonEnv::is_made_by_uv);
        let from_conda = facts.packages.iter().filter(|package| package.installer() == "conda");
        Self { dialect, uses_uv, from_conda: from_conda.map(|package| package.name.clone()).collect() }
    }

    /// One line of shell code, with any advice as a comment.
    pub fn line(&self, fix: &Fix) -> String {
        let steps: Vec<String> = fix.steps.iter().map(|step| self.step(step)).collect();
        let comment = fix.advice.iter().map(|advice| format!("# {advice}"));
        (!steps.is_empty()).then(|| steps.join(" && ")).into_iter().chain(comment).collect::<Vec<_>>().join("  ")
    }

    pub fn step(&self, step: &Step) -> String {
        use Dialect::{Csh, Fish, Posix};
        match (step, self.dialect) {
            (Step::Cudaup(command), _) => format!("cudaup {}", self.words(command.arguments())),
            (Step::ReloadShell { with_cc }, dialect) => {
                let flag = if *with_cc { " --with-cc" } else { "" };
                match dialect {
                    Posix => format!("eval \"$(cudaup env{flag})\""),
                    Fish => format!("cudaup env --format fish{flag} | source"),
                    Csh => format!("eval \"`cudaup env --format tcsh{flag}`\""),
                }
            }
            (Step::Set(name, value), Posix) => format!("export {name}={}", self.word(value)),
            (Step::Set(name, value), Fish) => format!("set -gx {name} {}", self.word(value)),
            (Step::Set(name, value), Csh) => format!("setenv {name} {}", self.word(value)),
            (Step::Unset(name), Posix) => format!("unset {name}"),
            (Step::Unset(name), Fish) => format!("set -e {name}"),
            (Step::Unset(name), Csh) => format!("unsetenv {name}"),
            (Step::Prepend(name, folder), dialect) => {
                let folder = self.word(folder);
                match dialect {
                    Posix => format!("export {name}={folder}\"${{{name}:+:${name}}}\""),
                    Fish => format!("set -gx {name} {folder} ${name}"),
                    Csh => format!("setenv {name} {folder}\"`printenv {name} | sed 's/^./:&/'`\""),
                }
            }
            (Step::AppendFlag(name, flag), dialect) => {
                let flag = self.word(flag);
                match dialect {
                    Posix => format!("export {name}=\"${{{name}:+${name} }}\"{flag}"),
                    Fish => format!("set -gx {name} ${name} {flag}"),
                    Csh => format!("setenv {name} \"`printenv {name}` \"{flag}"),
                }
            }
            (Step::InstallPackages(install), _) => self.install(install),
            (Step::UninstallPackages(names), _) if self.uses_uv => format!("uv pip uninstall {}", self.words(names)),
            (Step::UninstallPackages(names), _) => format!("pip uninstall -y {}", self.words(names)),
            (Step::System(command), _) | (Step::Script(command), Posix) => command.clone(),
            (Step::Script(command), Fish | Csh) => {
                format!("sh -c {}", self.word(format!("{command} && exec \"$SHELL\"")))
            }
        }
    }

    fn install(&self, install: &PackageInstall) -> String {
        let flags = [
            (install.upgrade, "--upgrade"),
            (install.reinstall, "--force-reinstall"),
            (install.no_deps, "--no-deps"),
            (install.no_cache, "--no-cache-dir"),
            (install.no_isolation, "--no-build-isolation"),
        ];
        let mut words = Vec::new();
        if install.from_source {
            words.extend(["cudaup", "run", "--"]);
        }
        words.extend(self.uses_uv.then_some("uv").into_iter().chain(["pip", "install"]));
        words.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag));
        if install.from_source {
            words.extend(install.replaces.iter().flat_map(|name| ["--no-binary", name]));
        }
        let by_pip = self.words(words.into_iter().chain(install.arguments.iter().map(String::as_str)));

        let Some(name) = install.replaces.as_ref().filter(|name| self.from_conda.contains(name)) else { return by_pip };
        let name = self.word(if name == "torch" { "pytorch" } else { name });
        if install.upgrade && install.arguments.len() == 1 {
            return format!("conda update {name}");
        }
        format!("conda remove --force {name} && {by_pip}")
    }

    fn words(&self, words: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
        words.into_iter().map(|word| self.word(word)).collect::<Vec<_>>().join(" ")
    }

    fn word(&self, word: impl AsRef<Path>) -> String {
        let (word, for_sh) = (word.as_ref(), text::typed(&word));
        let shell = match self.dialect {
            Dialect::Fish if word != Path::new(&for_sh) => shell::named("fish"),
            Dialect::Csh if word != Path::new(&for_sh) => shell::named("tcsh"),
            _ => None,
        };
        let quoted = shell.map(|shell| shell.language().word(word.as_os_str().as_encoded_bytes()));
        quoted.map_or(for_sh, |quoted| String::from_utf8_lossy(&quoted).into_owned())
    }
}

impl Command {
    pub fn arguments(&self) -> Vec<OsString> {
        let words = |words: &[&str]| words.iter().map(OsString::from).collect::<Vec<_>>();
        let optional = |word: &Option<String>| word.iter().map(OsString::from).collect::<Vec<_>>();
        match self {
            Self::Install(version, options) => [words(&["install"]), optional(version), options.flags()].concat(),
            Self::Use { version, options, project } => {
                let project = project.iter().flat_map(|folder| ["--project".into(), folder.into()]).collect();
                [words(&["use", version.as_deref().unwrap_or("--auto")]), options.flags(), project].concat()
            }
            Self::Default(version) => words(&["default", version]),
            Self::Link { name, root } => vec!["link".into(), name.into(), root.into()],
            Self::AddComponents(names) => {
                [words(&["component", "add"]), names.iter().map(Into::into).collect()].concat()
            }
            Self::AddLibrary(request) => words(&["library", "add", request]),
            Self::UseInEnvironment => words(&["use", "--env"]),
            Self::Run(command) => {
                words(&["run", "--"]).into_iter().chain(command.iter().map(without_secrets)).collect()
            }
            Self::Repair => words(&["verify", "--repair"]),
            Self::Setup => words(&["setup"]),
            Self::Suggest(requirement) => [words(&["suggest"]), optional(requirement)].concat(),
            Self::Doctor(machine) => [words(&["doctor"]), machine.flags()].concat(),
        }
    }
}

impl InstallOptions {
    fn flags(&self) -> Vec<OsString> {
        let values = [
            ("--profile", self.profile.map(|profile| profile.to_string())),
            ("-c", (!self.components.is_empty()).then(|| self.components.join(","))),
            ("--library-path", self.library_path.map(|when| when.to_string())),
            ("--host-compiler", self.host_compiler.as_ref().map(ToString::to_string)),
        ];
        let flags = values.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?.into()])).flatten();
        flags.chain(self.machine.iter().flat_map(OtherMachine::flags)).collect()
    }
}

impl OtherMachine {
    fn flags(&self) -> Vec<OsString> {
        vec!["--driver".into(), self.driver.to_string().into(), "--gpu".into(), self.gpus.join(",").into()]
    }
}
