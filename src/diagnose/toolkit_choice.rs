//! Which toolkit would do here, by the driver, the GPUs, the frameworks and the sources.

use super::facts::Facts;
use super::stock::Stock;
use crate::detect::choice;
use crate::environment::forward_compat::{self, Compat};
use crate::host::driver::{Driver, Host};
use crate::host::{toolkit_version, toolkits};
use crate::model::compat::{self, Capability, Fit};
use crate::model::version::Version;
use crate::selection::{self};
use std::path::PathBuf;

/// How far a forward-compatibility package is from serving.
#[derive(Clone, Copy)]
pub enum CompatState {
    Installed,
    Obtainable,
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

    /// Whether a toolkit of this series would give no new error here.
    pub fn accepts(&self, cuda: &Version) -> bool {
        self.best_toolkit(|series| *series == cuda.series()).is_some()
    }

    pub fn suits_hardware(&self, cuda: &Version) -> bool {
        let is_sibling = |other: &Version| other.major() == cuda.major();
        let has_toolkit =
            |gpu: &Capability| compat::all_series().iter().any(|other| is_sibling(other) && gpu.compiles_with(other));
        self.effective_level().fit(cuda) != Fit::TooOld && self.driver.hardware().gpus.iter().all(has_toolkit)
    }

    /// The toolkits that others have installed, the one that suits this machine best first.
    pub fn foreign_toolkits(&self) -> Vec<(PathBuf, Version)> {
        let roots = toolkits::in_usual_places(self.vars, &self.system_root).into_iter().map(|(_, root)| root);
        let mut found: Vec<(PathBuf, Version)> =
            roots.filter_map(|root| Some((root.clone(), toolkit_version::at(&root)?))).collect();
        if found.len() > 1 {
            let best = self.best_toolkit(|cuda| found.iter().any(|(_, version)| version.series() == *cuda));
            found.sort_by_key(|(_, version)| Some(version.series()) != best);
        }
        found
    }

    /// `None` unless the driver is too old for this CUDA, and a forward-compatibility package would run it.
    pub fn forward_compat_for(&self, cuda: &Version) -> Option<CompatState> {
        let reach = forward_compat::reach(self.context, &self.driver).ok()??;
        // Records go by what the files say of a machine.
        let by_files = Driver::from_files(self.vars);
        let node = if self.driver.host == Host::Described {
            self.driver.node()
        } else {
            by_files.node().or(self.driver.node())
        }?;
        let record = forward_compat::record_of(self.context, node);
        if record.as_ref().is_some_and(|record| record.was_out_of_reach)
            || self.effective_level().fit(cuda) != Fit::TooOld
        {
            return None;
        }
        let is_ready = |package: &Compat| package.refusal(node, cuda, record.as_ref()).is_none();
        if self.selected().is_some() && Compat::all(self.context).iter().any(is_ready) {
            return Some(CompatState::Installed);
        }
        (reach.major() >= cuda.major()).then_some(CompatState::Obtainable)
    }
}
