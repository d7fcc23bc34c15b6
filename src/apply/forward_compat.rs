//! Gets a forward-compatibility package where a driver is too old, and tries it before anything relies on it.

use super::Installer;
use crate::config::{ForwardCompat, keys};
use crate::environment::Environment;
use crate::environment::forward_compat::{self, Compat, own_level, record_of};
use crate::event::InstallEvent;
use crate::host::compat_note;
use crate::host::driver::{self, Driver, Host, host_name};
use crate::model::compat::{self, Fit};
use crate::model::forward::{self, Node, Refusal};
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::resolve::compat::{could_run, known_support};
use crate::resolve::{Provenance, Resolved};
use crate::selection::ToolkitRequest;
use crate::store::compat_records::CompatRecord;
use crate::util::error::{Error, Result, error};
use crate::util::files;
use crate::util::mode::Mode;
use crate::util::vars::join_list;

/// With these, `cuInit` rejects the package for this driver or GPU. Any other status is about the node or the job,
/// as 802 is while Fabric Manager starts.
const REJECTIONS: [i32; 3] = [35, 803, 804];

/// The search for one machine.
struct CompatSearch<'a> {
    installer: &'a Installer<'a>,
    machine: &'a Driver,
    node: Node<'a>,
    record: CompatRecord,
    refusals: Vec<Refusal>,
    /// Why a package could not be looked at.
    trouble: Option<Error>,
}

impl Installer<'_> {
    pub(super) fn forward_compat(&self, asked: &ToolkitRequest, toolkit: &Version) -> Result<()> {
        let (needed, setting) = (
            Environment::of(self.context).needed_cuda(asked, toolkit),
            self.context.settings.value(&keys::FORWARD_COMPAT)?.unwrap_or_default(),
        );
        let machines = self.machines(&needed)?;
        for machine in &machines {
            warn_of_unsupported_gpus(machine, toolkit);
            let is_too_old =
                own_level(machine).fit(&needed) == Fit::TooOld && machine.level.fit(&needed) == Fit::TooOld;
            match machine.node() {
                Some(node) if setting == ForwardCompat::Always || (is_too_old && setting == ForwardCompat::Auto) => {
                    let record = CompatRecord::new(node, &needed, needed != toolkit.series() || !is_too_old);
                    CompatSearch { installer: self, machine, node, record, refusals: Vec::new(), trouble: None }
                        .run(asked)?;
                }
                _ if is_too_old => {
                    warn_of_old_driver(machine, &needed, "forward compatibility is off, or not for this kind of driver")
                }
                _ => {}
            }
        }
        if setting == ForwardCompat::Always
            && Compat::all(self.context).is_empty()
            && self.mode == Mode::Real
            && !self.resolver.flags.locked
        {
            let newest = self.resolver.compat_packages(Platform::host()).0.into_iter().next();
            newest.map_or(Ok(None), |package| self.fetch_compat(&Resolved::whole(package, Provenance::AnySource)))?;
        }
        Ok(())
    }

    /// For a pin that nothing is installed with.
    pub fn warn_if_it_cannot_run(&self, toolkit: &Version) -> Result<()> {
        for machine in self.machines(toolkit)? {
            warn_of_unsupported_gpus(&machine, toolkit);
            let reach = forward_compat::reach(self.context, &machine)?;
            if machine.level.fit(toolkit) == Fit::TooOld && reach.is_none_or(|reach| reach.major() < toolkit.major()) {
                warn_of_old_driver(&machine, toolkit, "no forward-compatibility package is known to help");
            }
        }
        Ok(())
    }

    /// The described one and this one. Files tell nothing on WSL2 or Jetson, and overlook a `libcuda` of the user's.
    fn machines(&self, needed: &Version) -> Result<Vec<Driver>> {
        let vars = Environment::of(self.context).users_vars;
        let mut own = Driver::from_files(&vars);
        let is_hidden = matches!(own.host, Host::Wsl2 | Host::Jetson) || driver::is_hidden_from_proc(&vars);
        if is_hidden || own.level.fit(needed) == Fit::TooOld {
            own = Driver::probe(&vars);
        }
        Ok(self.context.described_machine()?.into_iter().chain([own]).collect())
    }

    /// `None` in a dry run.
    fn fetch_compat(&self, package: &Resolved) -> Result<Option<Compat>> {
        self.resolve_and_install(|_| Ok(package.clone().into()))?;
        Ok(self.holder_of(package).and_then(Compat::of))
    }
}

impl CompatSearch<'_> {
    fn run(mut self, asked: &ToolkitRequest) -> Result<()> {
        let (context, needed) = (self.installer.context, self.record.needed.clone());
        self.refusals.extend(forward::refusal_of_all(self.node, &needed));
        let found = if self.refusals.is_empty() { self.find(asked)? } else { None };
        let level = own_level(self.machine).label();
        match &found {
            Some(cuda) => {
                InstallEvent::ForwardCompatServes {
                    driver: &level,
                    cuda,
                    needed: &needed,
                    gpu: self.node.gpus.first().map(|gpu| &*gpu.name),
                }
                .report();
            }
            None if own_level(self.machine).fit(&needed) != Fit::TooOld => {}
            None => warn_of_old_driver(
                self.machine,
                &needed,
                &format!("forward compatibility cannot help, because {}", self.cause()),
            ),
        }
        if self.installer.mode == Mode::DryRun {
            return Ok(());
        }
        // Under the names that the files give, which is all that a prompt has.
        let by_files = Driver::from_files(&context.vars);
        let node = if self.machine.host == Host::Described { self.node } else { by_files.node().unwrap_or(self.node) };
        let earlier = record_of(context, node);
        self.record.was_out_of_reach = found.is_none() && self.trouble.is_some();
        if self.record.was_out_of_reach && earlier.is_some() {
            return Ok(());
        }
        if !self.record.failed.is_empty() {
            self.record.tried_on = host_name(&context.vars);
            // The other nodes of this kind keep theirs.
            let kept = earlier.as_ref().and_then(|earlier| earlier.chosen.clone());
            self.record.chosen = self.record.chosen.take().or(kept).or(self.record.failed.keys().next_back().cloned());
        }
        self.record.outlasts_toolkits |= earlier.is_some_and(|earlier| earlier.outlasts_toolkits);
        context.store.write_compat_record(node, &self.record)
    }

    fn cause(&self) -> String {
        match (self.refusals.iter().min(), &self.trouble) {
            (Some(refusal @ (Refusal::Ineligible(_) | Refusal::DroppedGpu(..) | Refusal::TrialFailed(_))), _) => {
                refusal.to_string()
            }
            (None, Some(trouble)) => trouble.one_line(),
            (Some(refusal), Some(trouble)) => format!("{refusal}, and {}", trouble.message),
            (refusal, None) => refusal.map_or("no source has the package".into(), ToString::to_string),
        }
    }

    /// Tries what is installed, then what the lock has, then the sources. Returns the CUDA of the one that serves.
    fn find(&mut self, asked: &ToolkitRequest) -> Result<Option<Version>> {
        let resolver = &self.installer.resolver;
        let installed = Compat::all(self.installer.context);
        if let Some(package) = installed.iter().find(|package| self.accepts(package)) {
            return Ok(Some(package.support.cuda.clone()));
        }
        let mut seen: Vec<Version> = installed.into_iter().map(|package| package.support.driver).collect();
        let locked = asked.locked().map(|locked| resolver.locked_compat(locked)).transpose()?.unwrap_or_default();
        if let Some(cuda) = self.first_of(locked, &mut seen)? {
            return Ok(Some(cuda));
        }
        if resolver.flags.locked {
            self.trouble = Some(error!("cudaup.lock has no package that fits").run("cudaup lock --upgrade"));
            return Ok(None);
        }
        let (packages, failure) = resolver.compat_packages(Platform::host());
        if packages.is_empty() && self.trouble.is_none() {
            self.trouble = failure;
        }
        self.first_of(
            packages.into_iter().map(|package| Resolved::whole(package, Provenance::AnySource)).collect(),
            &mut seen,
        )
    }

    fn first_of(&mut self, candidates: Vec<Resolved>, seen: &mut Vec<Version>) -> Result<Option<Version>> {
        let needed = self.record.needed.clone();
        for candidate in candidates {
            let (package, known) = (&candidate.package, known_support(&candidate.package));
            let mut refusal = known.as_ref().and_then(|support| support.refusal(self.node, &needed));
            refusal = refusal.or((!could_run(package, &needed)).then(|| Refusal::TooOldFor(needed.clone())));
            refusal = refusal.or((package.version <= *self.node.driver).then_some(Refusal::NotNewer));
            if refusal.is_some() || seen.contains(&package.version) {
                self.refusals.extend(refusal);
                continue;
            }
            match self.installer.fetch_compat(&candidate) {
                Ok(None) => return Ok(Some(known.map_or(needed, |support| support.cuda))),
                Ok(Some(fetched)) if self.accepts(&fetched) => return Ok(Some(fetched.support.cuda)),
                Ok(Some(useless)) => self.discard(&useless)?,
                Err(cause) if cause.allows_another_source() => {
                    self.trouble = Some(cause);
                    continue;
                }
                Err(cause) => return Err(cause),
            }
            seen.push(package.version.clone());
        }
        Ok(None)
    }

    fn accepts(&mut self, package: &Compat) -> bool {
        let refusal = package
            .support
            .refusal(self.node, &self.record.needed)
            .or_else(|| self.trial(package).map(Refusal::TrialFailed));
        match &refusal {
            None => {
                self.record.chosen = Some(package.installed.name().to_owned());
                let absent = compat_note::absent_libraries(&files::real(&package.folder().join("libcuda.so.1")));
                if !absent.is_empty() {
                    InstallEvent::ForwardCompatIncomplete { absent: &absent }.report();
                }
            }
            Some(Refusal::TrialFailed(cause)) => {
                drop(self.record.failed.insert(package.installed.name().to_owned(), cause.clone()))
            }
            Some(_) => {}
        }
        self.refusals.extend(refusal.clone());
        refusal.is_none()
    }

    /// Why it fails, if it can be tried here and does.
    fn trial(&self, package: &Compat) -> Option<String> {
        if self.machine.host == Host::Described || self.installer.mode == Mode::DryRun {
            return None;
        }
        let mut vars = Environment::of(self.installer.context).users_vars;
        vars.set("LD_LIBRARY_PATH", join_list(&[vec![package.folder()], vars.list("LD_LIBRARY_PATH")].concat()));
        match self.machine.try_to_start(&vars) {
            Ok(status) if REJECTIONS.contains(&status) => {
                Some(format!("cuInit returns {status} with cuda-compat {}", package.support.driver))
            }
            Ok(_) => None,
            Err(cause) => Some(cause),
        }
    }

    /// One that failed its trial stays, so that the next install need not fetch it to try again.
    fn discard(&self, package: &Compat) -> Result<()> {
        if self.record.failed.contains_key(package.installed.name()) {
            return Ok(());
        }
        InstallEvent::ForwardCompatDiscarded.report();
        let store = self.installer.store();
        let _lock = store.lock_prefix(&package.installed.root)?;
        store.remove(&package.installed.root)
    }
}

fn warn_of_old_driver(machine: &Driver, needed: &Version, cause: &str) {
    let hardware = machine.hardware();
    let runs = |cuda: &Version| {
        hardware.driver.fit(cuda) == Fit::Full && hardware.gpus.iter().all(|gpu| gpu.runs_code_from(cuda))
    };
    let newest = compat::all_series().into_iter().rfind(runs);
    InstallEvent::DriverTooOld {
        cuda: &needed.series(),
        driver: &machine.level.label(),
        cause,
        newest: newest.as_ref(),
    }
    .report();
}

fn warn_of_unsupported_gpus(machine: &Driver, toolkit: &Version) {
    for gpu in machine.hardware().gpus.iter().filter(|gpu| !gpu.runs_code_from(toolkit)) {
        InstallEvent::GpuUnsupported { cuda: &toolkit.series(), gpu }.report();
    }
}
