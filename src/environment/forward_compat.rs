//! Whether a forward-compatibility package goes ahead of this machine's driver. It reads files and starts nothing.

use std::fmt;
use std::path::PathBuf;

use super::python_in_use::PythonInUse;
use crate::config::{ForwardCompat, keys};
use crate::host::compat_note;
use crate::host::driver::{Driver, Host, host_name};
use crate::model::compat::{DriverLevel, Fit};
use crate::model::forward::{self, Node, Refusal, Support};
use crate::model::version::Version;
use crate::python::packages;
use crate::selection::Context;
use crate::store::compat_records::CompatRecord;
use crate::store::{Installed, PackageKind};
use crate::util::error::Result;

#[derive(Debug, Clone)]
pub struct Compat {
    pub installed: Installed,
    pub support: Support,
}

#[derive(Debug, Clone)]
pub enum CompatDecision {
    Used {
        package: Box<Compat>,
        over: Option<Version>,
    },
    TurnedOff,
    /// Jobs inherit a shell's variables, and may land on a newer driver.
    LeftToCommands,
    NoneInstalled,
    /// WSL2 and Jetson have drivers of their own kind.
    OtherDriver,
    NoGpu,
    NotNeeded,
    Refused(Refusal),
}

impl Compat {
    pub fn of(installed: Installed) -> Option<Self> {
        let support = compat_note::support(&installed.root.join("lib/libcuda.so.1"), &installed.header.version)?;
        Some(Self { installed, support })
    }

    /// Newest first.
    pub fn all(context: &Context) -> Vec<Self> {
        let mut all: Vec<Self> = context.installed(PackageKind::Compat).filter_map(Self::of).collect();
        all.sort_by(|a, b| b.support.driver.cmp(&a.support.driver));
        all
    }

    pub fn folder(&self) -> PathBuf {
        self.installed.root.join("lib")
    }

    /// Also heeds a trial that failed on this very machine.
    pub fn refusal(&self, node: Node, needed: &Version, record: Option<&CompatRecord>) -> Option<Refusal> {
        let failed = record.and_then(|record| record.failed.get(self.installed.name()));
        self.support.refusal(node, needed).or(failed.cloned().map(Refusal::TrialFailed))
    }
}

pub fn record_of(context: &Context, node: Node) -> Option<CompatRecord> {
    let mut record = context.stores().find_map(|store| store.node_record(node))?;
    // A trial can fail for a fault of one node's.
    if record.tried_on != host_name(&context.vars) {
        record.failed.clear();
    }
    Some(record)
}

pub fn decide(context: &Context, toolkit: &Version, python: &PythonInUse) -> Result<CompatDecision> {
    let setting = context.settings.value(&keys::FORWARD_COMPAT)?.unwrap_or_default();
    if setting == ForwardCompat::Never {
        return Ok(CompatDecision::TurnedOff);
    }
    let packages = Compat::all(context);
    let Some(newest) = packages.first() else { return Ok(CompatDecision::NoneInstalled) };
    let driver = Driver::from_files(&context.vars);
    let used =
        |package: &Compat| CompatDecision::Used { package: package.clone().into(), over: driver.level.version.clone() };
    let needed = needed(toolkit, python);
    if setting == ForwardCompat::Always {
        let fits =
            |package: &&Compat| driver.node().is_some_and(|node| package.support.refusal(node, &needed).is_none());
        return Ok(used(packages.iter().find(fits).unwrap_or(newest)));
    }
    if matches!(driver.host, Host::Wsl2 | Host::Jetson) {
        return Ok(CompatDecision::OtherDriver);
    }
    let Some(node) = driver.node() else { return Ok(CompatDecision::NoGpu) };
    if driver.level.fit(&needed) != Fit::TooOld {
        return Ok(CompatDecision::NotNeeded);
    }
    let record = record_of(context, node);
    // Some containers hide the GPUs' names. An install, which may start the driver, has then seen them.
    if node.gpus.is_empty() && record.as_ref().is_none_or(|record| record.chosen.is_none()) {
        return Ok(CompatDecision::NoGpu);
    }
    let refusal = |package: &Compat| package.refusal(node, &needed, record.as_ref());
    Ok(match packages.iter().find(|package| refusal(package).is_none()) {
        Some(package) => used(package),
        None => {
            packages.iter().filter_map(refusal).min().map_or(CompatDecision::NoneInstalled, CompatDecision::Refused)
        }
    })
}

/// The newest CUDA of the toolkit and the frameworks.
pub fn needed(toolkit: &Version, python: &PythonInUse) -> Version {
    let installed = python.trusted.iter().flat_map(packages::installed);
    let inactive = python.inactive.iter().flat_map(|inactive| inactive.libraries.keys());
    let runtimes = inactive.filter_map(|name| Version::parse(name.strip_prefix("libcudart.so.")?));
    installed.filter_map(|package| package.built_with()).chain(runtimes).fold(toolkit.series(), Ord::max)
}

/// The newest CUDA that an installed or a known package would give a machine.
pub fn reach(context: &Context, driver: &Driver) -> Result<Option<Version>> {
    let is_off = context.settings.value(&keys::FORWARD_COMPAT)? == Some(ForwardCompat::Never);
    let is_known = |node: &Node| !node.gpus.is_empty() && node.gpus.iter().all(|gpu| gpu.brand().is_some());
    let Some(node) = driver.node().filter(|node| !is_off && is_known(node)) else { return Ok(None) };
    if record_of(context, node).is_some_and(|record| record.has_failed_choice()) {
        return Ok(None);
    }
    let all = Compat::all(context)
        .into_iter()
        .map(|package| package.support)
        .chain(forward::known().map(|(support, _)| support));
    Ok(all.filter(|support| support.refusal(node, &support.cuda).is_none()).map(|support| support.cuda).max())
}

/// A driver's own level, whichever `libcuda` a probe has met.
pub fn own_level(driver: &Driver) -> DriverLevel {
    driver
        .node()
        .map_or(driver.level.clone(), |node| DriverLevel { version: Some(node.driver.clone()), reported_cuda: None })
}

impl CompatDecision {
    pub fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Used { package, .. } => Some(package.folder()),
            _ => None,
        }
    }
}

impl fmt::Display for CompatDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Used { package, over } => {
                write!(f, "cuda-compat {} (CUDA {}) goes ahead of ", package.support.driver, package.support.cuda)?;
                f.write_str(&over.as_ref().map_or("the driver".into(), |driver| format!("driver {driver}")))
            }
            Self::TurnedOff => f.write_str("not used, because forward-compat is `never`"),
            Self::LeftToCommands => f.write_str(
                "used under `cudaup run`, `exec` and `env` only, because jobs from this shell would carry it to other nodes",
            ),
            Self::NoneInstalled => f.write_str("not used, because no package is installed"),
            Self::OtherDriver => f.write_str("not used, because WSL2 and Jetson have drivers of their own kind"),
            Self::NoGpu => f.write_str("not used, because this machine shows no GPU"),
            Self::NotNeeded => f.write_str("not used, because the driver is new enough"),
            Self::Refused(refusal) => write!(f, "not used, because {refusal}"),
        }
    }
}
