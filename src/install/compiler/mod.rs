//! Finds a host compiler that a toolkit accepts, and records the choice.

pub mod launcher;
pub mod managed;
mod trial;

use std::path::{Path, PathBuf};

use super::{Installer, glibc_patch};
use crate::environment::Environment;
use crate::environment::host_compiler::{self, OutsideChoice, gcc_limit, gcc_range};
use crate::error::{Error, Kind, Result, error};
use crate::selection::{Asked, Toolkit};
use crate::settings::HostCompiler;
use crate::store::Shelf;
use crate::store::draft::Draft;
use crate::store::receipt::{CompilerChoice, CompilerKind, to_json};
use crate::vars::Vars;
use crate::{files, text, ui};

struct Search<'a> {
    installer: &'a Installer<'a>,
    toolkit: &'a Toolkit,
    asked: &'a Asked,
    vars: Vars,
    /// The newest gcc that the toolkit's header lets through.
    limit: Option<u32>,
}

impl Installer<'_> {
    /// Unless `recheck`, a choice that was made before and still looks right is not tried again.
    /// With `auto`, a toolkit that is left without a compiler is a warning, because it is installed all the same.
    pub fn host_compiler(&self, toolkit: &Toolkit, asked: &Asked, recheck: bool) -> Result<()> {
        let wish = self.context.host_compiler(asked.project.as_ref())?;
        let vars = Environment::of(self.context).users_vars;
        let recorded = recorded(self, toolkit);
        let given_now = self.context.settings.get("host-compiler").is_some_and(|setting| setting.is_from_variable());
        // A project's wish reaches nvcc through the environment, and must not change the toolkit for other projects.
        let for_project_only =
            !given_now && asked.project.as_ref().is_some_and(|project| project.manifest.host_compiler.is_some());
        let settled = wish == HostCompiler::Auto
            && !given_now
            && host_compiler::current(self.context, &vars, toolkit, &wish).is_some();
        if self.options.dry_run
            || (settled && !recheck)
            || (wish == HostCompiler::None && (for_project_only || recorded.is_none()))
        {
            return Ok(());
        }
        let search =
            Search { installer: self, toolkit, asked, vars, limit: gcc_limit(&toolkit.root, &toolkit.version) };
        let found = match &wish {
            HostCompiler::None => return self.record(toolkit, None),
            HostCompiler::Auto => search.automatic(recorded.clone().filter(|_| !given_now)),
            HostCompiler::Gcc(major) => search.gcc(*major),
            HostCompiler::Path(path) => search.by_path(path),
        };
        match found {
            Ok(choice) if recorded.as_ref() == Some(&choice) => Ok(()),
            Ok(choice) => {
                ui::say!("Host compiler: {} ({})", choice.description, choice.reason);
                if for_project_only && wish != HostCompiler::Auto && recorded.is_some() {
                    Ok(())
                } else {
                    self.record(toolkit, Some(&choice))
                }
            }
            Err(cause)
                if (wish == HostCompiler::Auto && cause.kind != Kind::Checksum) || cause.kind == Kind::Unreachable =>
            {
                ui::warning!("CUDA {} is installed, but has no host compiler that works: {cause}", toolkit.name);
                ui::labelled(
                    "hint",
                    ui::CYAN,
                    &format!(
                        "it needs {}; install that, or reach conda-forge, then run `cudaup install {}`",
                        search.fitting(),
                        toolkit.name
                    ),
                );
                Ok(())
            }
            Err(cause) => Err(cause),
        }
    }

    /// In the toolkit if it is the user's to write to, else beside it in the store.
    fn record(&self, toolkit: &Toolkit, choice: Option<&CompilerChoice>) -> Result<()> {
        let outside = OutsideChoice::path(self.store(), toolkit);
        self.store().prepare()?;
        files::remove(&outside)?;
        if is_writable(toolkit) {
            let _lock = self.store().lock_prefix(&toolkit.root)?;
            let mut draft = Draft::change(self.store(), &toolkit.root)?;
            launcher::write(&mut draft, choice)?;
            return draft.commit();
        }
        let Some(choice) = choice.cloned() else { return Ok(()) };
        files::create_public_dir(&OutsideChoice::folder(self.store()))?;
        files::replace(
            &outside,
            to_json(&OutsideChoice { format: 1, toolkit: toolkit.name.clone(), choice })?,
            Some(0o644),
        )
    }
}

fn is_writable(toolkit: &Toolkit) -> bool {
    toolkit.own().is_some() && rustix::fs::access(toolkit.root.join("bin"), rustix::fs::Access::WRITE_OK).is_ok()
}

fn recorded(installer: &Installer, toolkit: &Toolkit) -> Option<CompilerChoice> {
    let outside = OutsideChoice::read(&OutsideChoice::path(installer.store(), toolkit)).map(|record| record.choice);
    outside.or_else(|| toolkit.installed.as_ref()?.header.host_compiler.clone())
}

impl Search<'_> {
    fn automatic(&self, recorded: Option<CompilerChoice>) -> Result<CompilerChoice> {
        trial::nvcc_starts(&self.toolkit.root, &self.vars).map_err(|cause| error!("nvcc does not start ({cause})"))?;
        // One that still works stays, so that hosts which share a store do not take turns changing it.
        let earlier = recorded.filter(|choice| choice.kind != CompilerKind::Default);
        if let Some(choice) = earlier.filter(|choice| self.trial(Some(&self.toolkit.root.join(&choice.path))).is_ok()) {
            return Ok(choice);
        }
        let default = self.vars.program("gcc").and(self.vars.program("g++"));
        let (reason, mut failure) = match default.as_ref().map(|cxx| (cxx, trial::identify(cxx))) {
            Some((_, Some((true, gcc)))) if self.limit.is_some_and(|limit| gcc.major() > limit) => (
                format!("the system's gcc {} is too new for CUDA {}", gcc.major(), self.toolkit.version.series()),
                None,
            ),
            Some((cxx, _)) => match self.trial(None) {
                Ok(()) => return Ok(self.choice(CompilerKind::Default, cxx, "the system's default")),
                Err(cause) => ("the system's gcc fails a trial compile".to_owned(), Some(cause)),
            },
            None => ("this machine has no g++".to_owned(), None),
        };
        let fits = |major: u32| self.limit.is_none_or(|limit| major <= limit);
        for (_, cxx) in host_compiler::present(self.installer.context, &self.vars)
            .into_iter()
            .filter(|(major, cxx)| fits(*major) && self.agrees_with_lock(cxx))
        {
            match self.trial(Some(&cxx)) {
                Ok(()) => return Ok(self.choice(CompilerKind::System, &cxx, &reason)),
                Err(cause) => failure = Some(cause),
            }
        }
        if let Some(cause) = failure.as_ref().filter(|cause| self.no_compiler_cures(cause)) {
            return Err(error!("{cause}"));
        }
        ui::say!("{}{}", reason[..1].to_uppercase(), &reason[1..]);
        let locked = self.asked.locked().and_then(|locked| Some(locked.compiler.as_ref()?.gcc.major()));
        let newest = locked.or(self.limit).ok_or_else(|| error!("{reason}"))?;
        // Some releases fail on the newest gcc that their header admits.
        for major in [newest, newest.saturating_sub(1)] {
            let cxx = self.installer.managed_compiler(major, self.asked.locked())?;
            match self.trial(Some(&cxx)) {
                Ok(()) => return Ok(self.choice(CompilerKind::Managed, &cxx, &reason)),
                Err(cause) if self.no_compiler_cures(&cause) => return Err(error!("{cause}")),
                Err(cause) => failure = Some(cause),
            }
        }
        Err(Error::new(failure.unwrap_or(reason)))
    }

    fn gcc(&self, major: u32) -> Result<CompilerChoice> {
        let reason = format!("host-compiler is gcc@{major}");
        if self.limit.is_some_and(|limit| major > limit) {
            return Err(error!("CUDA {} does not accept gcc {major}", self.toolkit.name)
                .hint(format!("choose {}", self.fitting())));
        }
        let default = self
            .vars
            .program("g++")
            .filter(|cxx| trial::identify(cxx).is_some_and(|(is_gcc, version)| is_gcc && version.major() == major));
        let present = host_compiler::present(self.installer.context, &self.vars)
            .into_iter()
            .find(|(found, cxx)| *found == major && self.agrees_with_lock(cxx));
        let cxx = present
            .map(|(_, cxx)| cxx)
            .or(default)
            .map_or_else(|| self.installer.managed_compiler(major, self.asked.locked()), Ok)?;
        self.checked(&cxx, &reason)
    }

    fn by_path(&self, path: &Path) -> Result<CompilerChoice> {
        let cxx = if path.is_dir() { path.join("g++") } else { path.to_owned() };
        if !files::is_executable(&cxx) {
            return Err(error!("the host compiler {} is not a program", text::typed(&cxx))
                .hint("give the path of a C++ compiler, or gcc@N"));
        }
        // nvcc links with the driver that it is given, and only the C++ one brings libstdc++.
        let sibling = cxx.with_file_name(files::name(&cxx).replace("gcc", "g++"));
        self.checked(if files::is_executable(&sibling) { &sibling } else { &cxx }, "host-compiler names it")
    }

    fn checked(&self, cxx: &Path, reason: &str) -> Result<CompilerChoice> {
        self.trial(Some(cxx)).map_err(|cause| {
            error!("CUDA {} fails a trial compile with {}: {cause}", self.toolkit.name, cxx.display())
                .hint(format!("choose {}, or `--host-compiler auto`", self.fitting()))
        })?;
        Ok(self.choice(CompilerKind::System, cxx, reason))
    }

    fn trial(&self, cxx: Option<&Path>) -> Result<(), String> {
        trial::compiles(&self.toolkit.root, cxx, self.toolkit.version.major() < 11, &self.vars)
    }

    /// A clash with glibc in a header that cudaup may not mend, or trouble that is not the compiler's.
    fn no_compiler_cures(&self, failure: &str) -> bool {
        let header = std::fs::read_to_string(self.toolkit.root.join(glibc_patch::HEADER)).unwrap_or_default();
        (failure.contains("exception specification") && glibc_patch::first_clash(&header).is_some())
            || ["cuda_runtime.h: No such", "No space left", "Could not open output file"]
                .iter()
                .any(|sign| failure.contains(sign))
    }

    fn managed_root(&self, cxx: &Path) -> Option<PathBuf> {
        let is_shelf =
            |folder: &Path| self.installer.context.stores().any(|store| folder == store.shelf(Shelf::Compilers));
        cxx.ancestors().find(|root| root.parent().is_some_and(is_shelf)).map(Path::to_owned)
    }

    fn agrees_with_lock(&self, cxx: &Path) -> bool {
        let locked = self.asked.locked().and_then(|locked| locked.compiler.as_ref());
        locked
            .zip(self.managed_root(cxx))
            .is_none_or(|(build, root)| files::name(&root).ends_with(&super::digest(&build.archives)))
    }

    fn choice(&self, kind: CompilerKind, cxx: &Path, reason: &str) -> CompilerChoice {
        let name = trial::identify(cxx).map_or(files::name(cxx).to_owned(), |(is_gcc, version)| {
            format!("{} {version}", if is_gcc { "gcc" } else { "clang" })
        });
        let (kind, description) = if self.managed_root(cxx).is_some() {
            (CompilerKind::Managed, format!("{name} from conda-forge"))
        } else {
            (kind, name)
        };
        let within_store = cxx.strip_prefix(&self.installer.store().root).ok().filter(|_| is_writable(self.toolkit));
        let path =
            within_store.map_or_else(|| crate::settings::absolute(cxx), |relative| Path::new("../..").join(relative));
        CompilerChoice { kind, path, description, reason: reason.to_owned() }
    }

    fn fitting(&self) -> String {
        match (gcc_range(&self.toolkit.version), self.limit) {
            (Some((oldest, _)), Some(newest)) => format!("gcc {oldest} to {newest}"),
            (None, Some(newest)) => format!("gcc {newest} or older"),
            _ => "a gcc that NVIDIA supports for it".into(),
        }
    }
}
