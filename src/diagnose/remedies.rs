//! Fixes that change the toolkit or a package, checked against the driver, the GPUs, the frameworks and the sources.

use std::fmt::Display;

use super::checks::present::foreign_toolkits;
use super::facts::{APPLY, Facts};
use crate::config::keys;
use crate::detect::requirement::{Framework, Requirement};
use crate::detect::versions::Versions;
use crate::detect::{builds, choice};
use crate::environment::Environment;
use crate::model::compat::{self, Capability, Fit};
use crate::model::component::Profile;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::project::Project;
use crate::python::packages::Package;
use crate::selection::{self, Context};
use crate::source::Sources;
use crate::util::text;

/// The releases that the sources are known to have, without asking a server.
#[derive(Default)]
pub struct Stock {
    series: Vec<Version>,
    /// Whether no source can have others.
    is_complete: bool,
}

impl Stock {
    fn of(context: &Context) -> Self {
        let mut offline = context.clone();
        offline.settings.set_by_flag(&keys::OFFLINE, "true");
        let Ok(sources) = Sources::new(&offline) else { return Self::default() };
        let (sources, mut is_complete) = (sources.for_whole_toolkit(), true);
        for (position, source) in sources.iter().enumerate() {
            match source.versions(Platform::host()) {
                Ok(versions) if versions.is_empty() => {}
                // Reading a later source's index would take longer than the rest of `doctor`.
                Ok(versions) => {
                    let series = versions.iter().map(Version::series).collect();
                    return Self { series, is_complete: is_complete && position + 1 == sources.len() };
                }
                Err(_) => is_complete = false,
            }
        }
        Self::default()
    }
}

impl Facts<'_> {
    pub fn torch_cuda(&self) -> Option<Version> {
        self.package("torch")?.built_with()
    }

    /// The architectures that variables ask for, each with its variable.
    pub fn asked_architectures(&self) -> Vec<(Capability, &'static str)> {
        let of = |name| {
            Capability::in_list(&self.vars.text(name).unwrap_or_default()).into_iter().map(move |gpu| (gpu, name))
        };
        ["TORCH_CUDA_ARCH_LIST", "CUDAARCHS"].into_iter().flat_map(of).collect()
    }

    /// The best of the toolkits that pass `is_wanted`, if any would give no new error here.
    pub fn best_toolkit(&self, is_wanted: impl Fn(&Version) -> bool) -> Option<Version> {
        let (level, hardware, torch) = (self.effective_level(), self.driver.hardware(), self.torch_cuda());
        let (asked, limit) = (self.asked_architectures(), self.crate_limit());
        let fits = |cuda: &Version| {
            is_wanted(cuda)
                && (level.fit(cuda) != Fit::TooOld || self.forward_compat_for(cuda).is_some())
                && hardware.gpus.iter().all(|gpu| gpu.runs_code_from(cuda))
                && asked.iter().all(|(gpu, _)| gpu.compiles_with(cuda))
                && torch.as_ref().is_none_or(|torch| torch.major() == cuda.major())
                && limit.as_ref().is_none_or(|limit| *cuda <= limit.newest_cuda)
        };
        let installed: Vec<Version> =
            selection::all(self.context).iter().map(|toolkit| toolkit.version.series()).collect();
        let stock = self.stock.get_or_init(|| Stock::of(self.context));
        let is_listed = |cuda: &Version| installed.contains(cuda) || stock.series.contains(cuda);
        let usual = choice::for_hardware(&hardware).ok().map(|choice| choice.cuda);
        let merit = |cuda: &Version| {
            let is_native = hardware.gpus.iter().all(|gpu| gpu.compiles_with(cuda));
            let suits_machine = (level.fit(cuda) != Fit::TooOld, is_native, level.fit(cuda) == Fit::Full);
            let is_near = self.toolkit().is_some_and(|(_, current)| current.major() == cuda.major());
            let is_handy = (is_listed(cuda), is_near, installed.contains(cuda), usual.as_ref() == Some(cuda));
            (torch.as_ref() == Some(cuda), suits_machine, is_handy, cuda.clone())
        };
        let candidates = compat::all_series().into_iter().filter(|cuda| is_listed(cuda) || !stock.is_complete);
        candidates.filter(fits).max_by_key(merit)
    }

    /// The command that selects the best toolkit that passes `is_wanted`, or else says why there is none.
    pub fn change_toolkit(&self, is_wanted: impl Fn(&Version) -> bool) -> String {
        let Some(best) = self.best_toolkit(&is_wanted) else { return self.without_a_toolkit() };
        let is_installed = selection::all(self.context).iter().any(|toolkit| toolkit.version.series() == best);
        let will_do = |(_, cuda): &(_, Version)| is_wanted(&cuda.series()) && self.accepts(cuda);
        if !is_installed && let Some((root, cuda)) = foreign_toolkits(self).into_iter().find(will_do) {
            return self.link_and_use(&root, &cuda, "");
        }
        self.switch_to(&best, "")
    }

    /// Whether a toolkit of this series would give no new error here.
    pub fn accepts(&self, cuda: &Version) -> bool {
        self.best_toolkit(|series| *series == cuda.series()).is_some()
    }

    /// The fix where no toolkit will do.
    fn without_a_toolkit(&self) -> String {
        match self.package("torch").zip(self.torch_cuda()) {
            Some((torch, cuda)) if !self.suits_hardware(&cuda) => self.fitting_build(torch),
            _ => "cudaup suggest  # no toolkit suits all of this machine and project; it says what conflicts".into(),
        }
    }

    fn suits_hardware(&self, cuda: &Version) -> bool {
        let is_sibling = |other: &Version| other.major() == cuda.major();
        let has_toolkit =
            |gpu: &Capability| compat::all_series().iter().any(|other| is_sibling(other) && gpu.compiles_with(other));
        self.effective_level().fit(cuda) != Fit::TooOld && self.driver.hardware().gpus.iter().all(has_toolkit)
    }

    /// The command that selects someone else's toolkit, which saves a download.
    pub fn link_and_use(&self, root: &std::path::Path, cuda: &Version, flags: &str) -> String {
        let name = format!("found-{}", cuda.series());
        format!("cudaup link {name} {} && {} && {APPLY}", text::typed(root), self.select(&name, flags))
    }

    /// The command that changes the choice which applies here: the pin if there is one, else the default.
    pub fn select(&self, request: impl Display, flags: &str) -> String {
        // A default would yield to the toolkit that is active.
        if self.pinned_folder().is_some() || Environment::of(self.context).external().is_some() {
            return self.pin(request, flags);
        }
        format!("cudaup install {request}{flags} && cudaup default {request}")
    }

    /// The command that changes the nearest pin, or else starts a project here. `request` may be `--auto`.
    pub fn pin(&self, request: impl Display, flags: &str) -> String {
        let above = self.pinned_folder().filter(|folder| self.context.cwd().is_ok_and(|cwd| cwd != *folder));
        let project = above.map(|folder| format!(" --project {}", text::typed(folder))).unwrap_or_default();
        format!("cudaup use {request}{flags}{project}")
    }

    pub fn pinned_folder(&self) -> Option<&std::path::Path> {
        Project::locate(self.context.cwd().ok()?)
    }

    /// The command that selects a toolkit and applies it to this shell.
    pub fn switch_to(&self, cuda: &Version, flags: &str) -> String {
        // Unless the project says how much it wants, the new toolkit is as small as the old.
        let says_profile = self
            .context
            .project()
            .is_ok_and(|project| project.is_some_and(|project| project.manifest.profile.is_some()));
        let current =
            self.selected().and_then(|toolkit| toolkit.installed.as_ref()).map(|installed| installed.header.profile());
        let profile = current
            .filter(|profile| !says_profile && *profile != Profile::Full)
            .map(|profile| format!(" --profile {profile}"));
        let flags = format!("{}{flags}{}", profile.unwrap_or_default(), self.describing_flags_for(cuda));
        format!("{} && {APPLY}", self.select(cuda, &flags))
    }

    /// The command that installs a build of a package that this machine runs: of the same release, else of any.
    pub fn fitting_build(&self, package: &Package) -> String {
        if let Some(cuda) = self.torch_cuda().filter(|_| ["torchvision", "torchaudio"].contains(&&*package.name)) {
            let release =
                text::typed(format!("{}=={}", package.name, package.version.split('+').next().unwrap_or_default()));
            return format!(
                "pip install --force-reinstall --no-deps {release} --index-url {}",
                builds::torch_index(&cuda)
            );
        }
        let Some(framework) = Framework::of(&package.name) else { return self.build_from_source(package) };
        let (name, release) = (framework.name(), package.version.split('+').next().unwrap_or_default());
        let attempt = |text: String| {
            choice::choose(&[Requirement::parse(&text)?], &Versions::default(), &self.driver.hardware())
                .ok()?
                .builds
                .pop()
        };
        match attempt(format!("{name}=={release}")).or_else(|| attempt(name.into())) {
            Some(build) => build.pip_command().replacen("pip install", "pip install --force-reinstall", 1),
            None => format!("cudaup suggest {name}  # explains why no build fits"),
        }
    }

    pub fn build_from_source(&self, package: &Package) -> String {
        let name = text::typed(&package.name);
        let cuda = self.torch_cuda().or_else(|| self.best_toolkit(|_| true));
        let wheel = cuda.map_or("another wheel".into(), |cuda| format!("its wheel for CUDA {cuda}"));
        format!(
            "cudaup run -- pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation --no-binary {name} {name}  \
             # or, quicker, take {wheel} if its makers have one"
        )
    }
}
