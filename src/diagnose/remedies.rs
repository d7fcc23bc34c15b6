//! Fixes that change the toolkit, a package or the library path, as this machine and project allow.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::facts::Facts;
use super::fix::{Command, Fix, InstallOptions, OtherMachine, PackageInstall, RELOAD_SHELL, Step};
use super::toolkit_choice::CompatState;
use crate::detect::requirement::Requirement;
use crate::detect::versions::Versions;
use crate::detect::{builds, choice};
use crate::environment::Environment;
use crate::host::driver::Host;
use crate::host::loader::{Found, Rule};
use crate::model::compat::Fit;
use crate::model::component::Profile;
use crate::model::framework::Framework;
use crate::model::version::Version;
use crate::project::Project;
use crate::python::packages::Distribution;
use crate::selection::{self, Toolkit};
use crate::util::files;
use crate::util::vars::join_list;

impl Facts<'_> {
    /// Installs what is selected here.
    pub fn install(&self, options: InstallOptions) -> Fix {
        let version = self.selection.as_ref().ok().and_then(|selection| selection.asked.version_to_name());
        Command::Install(version, options).into()
    }

    /// Selects the best toolkit that passes `is_wanted`, or else says why there is none.
    pub fn change_toolkit(&self, is_wanted: impl Fn(&Version) -> bool) -> Fix {
        let Some(best) = self.best_toolkit(&is_wanted) else { return self.without_a_toolkit() };
        let is_installed = selection::all(self.context).iter().any(|toolkit| toolkit.version.series() == best);
        let will_do = |(_, cuda): &(_, Version)| is_wanted(&cuda.series()) && self.accepts(cuda);
        if !is_installed && let Some((root, cuda)) = self.foreign_toolkits().into_iter().find(will_do) {
            return self.link_and_use(&root, &cuda, InstallOptions::default());
        }
        self.switch_to(&best, &[])
    }

    fn without_a_toolkit(&self) -> Fix {
        match self.package("torch").zip(self.torch_cuda()) {
            Some((torch, cuda)) if !self.suits_hardware(&cuda) => self.fitting_build(torch),
            _ => Fix::from(Command::Suggest(None))
                .remark("no toolkit suits all of this machine and project; it says what conflicts"),
        }
    }

    /// Selects someone else's toolkit, which saves a download.
    pub fn link_and_use(&self, root: &Path, cuda: &Version, options: InstallOptions) -> Fix {
        let name = format!("found-{}", cuda.series());
        let select = self.select(&name, options);
        Fix::from(Command::Link { name, root: root.to_owned() }).then(select).then(RELOAD_SHELL)
    }

    /// Changes the choice that applies here: the pin if there is one, else the default.
    pub fn select(&self, request: impl Display, options: InstallOptions) -> Fix {
        // A default would yield to the toolkit that is active.
        if self.pinned_folder().is_some() || Environment::of(self.context).external().is_some() {
            return self.pin(request, options);
        }
        Fix::from(Command::Install(Some(request.to_string()), options)).then(Command::Default(request.to_string()))
    }

    /// Changes the nearest pin, or else starts a project here.
    pub fn pin(&self, request: impl Display, options: InstallOptions) -> Fix {
        Command::Use { version: Some(request.to_string()), options, project: self.project_above() }.into()
    }

    pub fn pin_detected(&self, options: InstallOptions) -> Fix {
        Command::Use { version: None, options, project: self.project_above() }.into()
    }

    fn project_above(&self) -> Option<PathBuf> {
        self.pinned_folder().filter(|folder| self.context.cwd().is_ok_and(|cwd| cwd != *folder)).map(Path::to_owned)
    }

    pub fn pinned_folder(&self) -> Option<&Path> {
        Project::locate(self.context.cwd().ok()?)
    }

    /// Selects a toolkit and applies it to this shell.
    pub fn switch_to(&self, cuda: &Version, components: &[&str]) -> Fix {
        // Unless the project says how much it wants, the new toolkit is as small as the old.
        let project = self.context.project().ok().flatten();
        let says_profile = project.is_some_and(|project| project.manifest.profile.is_some());
        let current = self.selected().and_then(|toolkit| Some(toolkit.installed.as_ref()?.header.profile()));
        let profile = current.filter(|profile| !says_profile && *profile != Profile::Full);
        let options = InstallOptions {
            profile,
            machine: self.described_for(cuda),
            ..InstallOptions::with_components(components)
        };
        self.select(cuda, options).then(RELOAD_SHELL)
    }

    /// The described machine, if an install has to know of it to fetch the forward-compatibility package.
    pub fn described_for(&self, cuda: &Version) -> Option<OtherMachine> {
        if self.driver.host != Host::Described || self.driver.level.fit(cuda) != Fit::TooOld {
            return None;
        }
        let node = self.driver.node()?;
        Some(OtherMachine { driver: node.driver.clone(), gpus: node.gpus.iter().map(|gpu| gpu.name.clone()).collect() })
    }

    pub fn use_forward_compat(&self, cuda: &Version) -> Option<Fix> {
        let options = InstallOptions { machine: self.described_for(cuda), ..InstallOptions::default() };
        let get = match (self.forward_compat_for(cuda)?, self.selected()) {
            (CompatState::Installed, _) => {
                let remark = "puts the forward-compatibility package, which is installed, in front";
                return Some(Fix::from(RELOAD_SHELL).remark(remark));
            }
            (CompatState::Obtainable, Some(_)) => self.install(options),
            (CompatState::Obtainable, None) => {
                self.pin(cuda, InstallOptions { profile: Some(Profile::Minimal), ..options })
            }
        };
        Some(get.then(RELOAD_SHELL).remark("adds NVIDIA's forward-compatibility package, without root"))
    }

    /// Installs a build of a package that this machine runs: of the same release, else of any.
    pub fn fitting_build(&self, package: &Distribution) -> Fix {
        let release = package.version.split('+').next().unwrap_or_default();
        let reinstall = |arguments| PackageInstall {
            arguments,
            reinstall: true,
            replaces: Some(package.name.clone()),
            ..PackageInstall::default()
        };
        if self.driver.host == Host::Jetson && Framework::of(&package.name).is_some() {
            return Fix::advice(format!(
                "install NVIDIA's build of {} for this JetPack; the usual wheels are not for Jetson",
                package.name
            ));
        }
        if ["torchvision", "torchaudio"].contains(&&*package.name)
            && let Some(cuda) = self.torch_cuda()
        {
            let arguments =
                vec![format!("{}=={release}", package.name), "--index-url".into(), builds::torch_index(&cuda)];
            return PackageInstall { no_deps: true, ..reinstall(arguments) }.into();
        }
        let Some(name) = Framework::of(&package.name).map(Framework::name) else {
            return self.build_from_source(package, "");
        };
        let attempt = |text: String| {
            choice::choose(&[Requirement::parse(&text)?], &Versions::default(), &self.driver.hardware())
                .ok()?
                .builds
                .pop()
        };
        match attempt(format!("{name}=={release}")).or_else(|| attempt(name.into())) {
            Some(build) => Fix { advice: build.pip_remark(), ..reinstall(build.pip_arguments()).into() },
            None => Fix::from(Command::Suggest(Some(name.into()))).remark("explains why no build fits"),
        }
    }

    /// `condition` starts the remark.
    pub fn build_from_source(&self, package: &Distribution, condition: &str) -> Fix {
        let cuda = self.torch_cuda().or_else(|| self.best_toolkit(|_| true));
        let wheel = cuda.map_or("another wheel".into(), |cuda| format!("its wheel for CUDA {cuda}"));
        Fix::from(PackageInstall { from_source: true, ..rebuild(package) })
            .remark(format!("{condition}or, quicker, take {wheel} if its makers have one"))
    }

    /// Afterwards `found` is no longer the copy that wins.
    pub fn get_rid_of(&self, found: &Found) -> Fix {
        match (&found.rule, self.owner(&found.path), self.python_copy(files::name(&found.path))) {
            (_, Some(wheel), _) => {
                PackageInstall { upgrade: true, ..PackageInstall::replacing(&wheel.name, &wheel.name) }.into()
            }
            (Rule::LibraryPath(entry), ..) => self.without_entry("LD_LIBRARY_PATH", entry),
            (Rule::Preload, ..) => self.without_preload(found),
            (_, _, Some(own)) if own != found.path => {
                Step::Prepend("LD_LIBRARY_PATH", own.parent().unwrap_or(&own).into()).into()
            }
            _ => self.pin_detected(InstallOptions::default()).then(RELOAD_SHELL),
        }
    }

    /// Takes one entry out of a list variable.
    pub fn without_entry(&self, variable: &'static str, entry: &Path) -> Fix {
        set_list(variable, self.vars.list(variable).into_iter().filter(|other| other != entry))
    }

    fn without_preload(&self, found: &Found) -> Fix {
        let list = self.vars.text("LD_PRELOAD").unwrap_or_default();
        let entries = list.split([' ', ':']).map(PathBuf::from);
        set_list("LD_PRELOAD", entries.filter(|entry| entry.file_name() != found.path.file_name()))
    }
}

fn set_list(variable: &'static str, entries: impl Iterator<Item = PathBuf>) -> Fix {
    let entries: Vec<PathBuf> = entries.filter(|entry| !entry.as_os_str().is_empty()).collect();
    if entries.is_empty() { Step::Unset(variable).into() } else { Step::Set(variable, join_list(&entries)).into() }
}

/// Installs a package again, compiled against the torch that is there if it has to be compiled.
pub fn rebuild(package: &Distribution) -> PackageInstall {
    let install = PackageInstall::replacing(&package.name, &package.name);
    PackageInstall { reinstall: true, no_deps: true, no_cache: true, no_isolation: true, ..install }
}

/// A shared toolkit cannot be changed, so the user gets a copy.
pub fn add_components(toolkit: &Toolkit, names: &[&str]) -> Fix {
    let options = InstallOptions::with_components(names);
    if toolkit.is_shared() {
        return Command::Install(Some(toolkit.version.to_string()), options).into();
    }
    Command::AddComponents(options.components).into()
}

pub fn reinstall(package: &Distribution) -> Fix {
    PackageInstall { reinstall: true, no_deps: true, ..PackageInstall::replacing(&package.name, package.pinned()) }
        .into()
}
