//! Tries compilers with a toolkit, until one works.

use std::path::{Path, PathBuf};

use super::present::{is_writable, managed_root, present};
use super::trial;
use crate::apply::{Installer, glibc_patch};
use crate::environment::host_compiler::gcc_range;
use crate::event::InstallEvent;
use crate::host::compiler::{Family, gcc_major, identify};
use crate::project::lock::LockedToolkit;
use crate::selection::{Toolkit, ToolkitRequest};
use crate::store::Installed;
use crate::store::receipt::{CompilerChoice, CompilerKind};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::vars::Vars;
use crate::util::{files, text};

pub struct CompilerSearch<'a> {
    pub installer: &'a Installer<'a>,
    pub toolkit: &'a Toolkit,
    pub asked: &'a ToolkitRequest,
    pub vars: Vars,
    /// The newest gcc that the toolkit's header lets through.
    pub limit: Option<u32>,
}

/// Why the system's default compiler will not do.
struct Rejection {
    reason: String,
    /// The telling line of a trial that failed.
    failure: Option<String>,
}

impl CompilerSearch<'_> {
    /// A toolkit that is left without a compiler is a warning, because it is installed all the same.
    pub fn settle_automatically(&self, earlier: Option<CompilerChoice>) -> Result<()> {
        let name = &self.toolkit.name;
        let trouble = match self.ready_for_trials().map(|()| self.automatic(earlier)) {
            Ok(Ok(choice)) => return self.take(&choice),
            Ok(Err(cause)) if matches!(cause.kind, Kind::Checksum | Kind::Stale) => return Err(cause),
            Ok(Err(cause)) => error!("has no host compiler that works: {cause}").hint(format!(
                "it needs {}; install that, or reach conda-forge, then run `cudaup install {name}`",
                self.fitting()
            )),
            Err(cause) => cause,
        };
        InstallEvent::NoHostCompiler { toolkit: name, cause: &trouble }.report();

        Ok(())
    }

    fn take(&self, choice: &CompilerChoice) -> Result<()> {
        if self.installer.recorded(self.toolkit).as_ref() != Some(choice) {
            InstallEvent::HostCompiler { description: &choice.description, reason: &choice.reason }.report();
        }
        self.installer.record(self.toolkit, Some(choice))
    }

    /// Fails for what would fail every trial, so that no compiler is blamed or fetched for it.
    fn ready_for_trials(&self) -> Result<()> {
        const REPAIR: &str = "run `cudaup verify --repair`";
        if let Some(program) = self.toolkit.installed.as_ref().and_then(Installed::lost_program) {
            return Err(error!("{} is missing", program.display()).hint(REPAIR));
        }
        tempfile::tempdir().map_err(|cause| {
            error!("nvcc cannot write to the temporary folder {}: {}", std::env::temp_dir().display(), cause.kind())
                .hint(format!("set TMPDIR to a folder of yours, then run `cudaup install {}`", self.toolkit.name))
        })?;
        trial::nvcc_starts(&self.toolkit.root, &self.vars)
            .map_err(|cause| error!("its nvcc does not start: {cause}").hint(REPAIR))
    }

    fn automatic(&self, recorded: Option<CompilerChoice>) -> Result<CompilerChoice> {
        // One that still works stays, so that hosts which share a store do not take turns changing it.
        if let Some(choice) = recorded
            && choice.kind != CompilerKind::Default
            && self.trial(Some(&self.toolkit.root.join(&choice.path))).is_ok()
        {
            return Ok(choice);
        }
        let Rejection { reason, mut failure } = match self.systems_default() {
            Ok(choice) => return Ok(choice),
            Err(rejection) => rejection,
        };
        let present = present(self.installer.context, &self.vars, self.asked.locked());
        for (_, cxx) in present.into_iter().filter(|(major, _)| self.accepts(*major)) {
            match self.trial(Some(&cxx)) {
                Ok(()) => return Ok(self.choice(CompilerKind::System, &cxx, &reason)),
                Err(cause) => failure = Some(cause),
            }
        }
        if let Some(cause) = failure.filter(|cause| self.no_compiler_cures(cause)) {
            return Err(Error::new(cause));
        }
        self.fetched(&reason)
    }

    fn systems_default(&self) -> Result<CompilerChoice, Rejection> {
        let Some(cxx) = self.vars.program("gcc").and(self.vars.program("g++")) else {
            return Err(Rejection { reason: "this machine has no g++".into(), failure: None });
        };
        if let Some((Family::Gcc, gcc)) = identify(&cxx)
            && !self.accepts(gcc.major())
        {
            let reason =
                format!("the system's gcc {} is too new for CUDA {}", gcc.major(), self.toolkit.version.series());
            return Err(Rejection { reason, failure: None });
        }
        self.trial(None).map_err(|cause| Rejection {
            reason: "the system's gcc fails a trial compile".into(),
            failure: Some(cause),
        })?;
        Ok(self.choice(CompilerKind::Default, &cxx, "the system's default"))
    }

    fn fetched(&self, reason: &str) -> Result<CompilerChoice> {
        InstallEvent::SystemCompilerRejected { reason }.report();
        let locked = self.asked.locked().and_then(LockedToolkit::gcc_major);
        let newest = locked.or(self.limit).ok_or_else(|| error!("{reason}"))?;
        let mut failure = reason.to_owned();
        // Some releases fail on the newest gcc that their header admits.
        for major in [newest, newest.saturating_sub(1)] {
            let cxx = self.installer.managed_compiler(major, self.asked.locked())?;
            match self.trial(Some(&cxx)) {
                Ok(()) => return Ok(self.choice(CompilerKind::Managed, &cxx, reason)),
                Err(cause) if self.no_compiler_cures(&cause) => return Err(Error::new(cause)),
                Err(cause) => failure = cause,
            }
        }
        Err(Error::new(failure))
    }

    fn accepts(&self, gcc_major: u32) -> bool {
        self.limit.is_none_or(|limit| gcc_major <= limit)
    }

    pub fn gcc(&self, major: u32) -> Result<CompilerChoice> {
        if !self.accepts(major) {
            return Err(error!("CUDA {} does not accept gcc {major}", self.toolkit.name)
                .hint(format!("choose {}", self.fitting())));
        }
        self.ready_for_trials()?;
        let versioned = present(self.installer.context, &self.vars, self.asked.locked())
            .into_iter()
            .find(|(found, _)| *found == major);
        let is_that_gcc = |cxx: &PathBuf| gcc_major(cxx) == Some(major);
        let cxx = match versioned.map(|(_, cxx)| cxx).or_else(|| self.vars.program("g++").filter(is_that_gcc)) {
            Some(cxx) => cxx,
            None => self.installer.managed_compiler(major, self.asked.locked())?,
        };
        self.checked(&cxx, &format!("host-compiler is gcc@{major}"))
    }

    pub fn by_path(&self, path: &Path) -> Result<CompilerChoice> {
        let cxx = if path.is_dir() { path.join("g++") } else { path.to_owned() };
        if !files::is_executable(&cxx) {
            return Err(error!("the host compiler {} is not a program", text::typed(&cxx))
                .hint("give the path of a C++ compiler, or gcc@N"));
        }
        self.ready_for_trials()?;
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
        trial::compiles(&self.toolkit.root, cxx, &self.toolkit.version, &self.vars)
    }

    /// A clash with glibc in a header that cudaup may not mend, or trouble that is not the compiler's.
    fn no_compiler_cures(&self, failure: &str) -> bool {
        let header = std::fs::read_to_string(self.toolkit.root.join(glibc_patch::HEADER)).unwrap_or_default();
        (failure.contains("exception specification") && glibc_patch::first_clash(&header).is_some())
            || ["cuda_runtime.h: No such", "No space left", "Could not open output file"]
                .iter()
                .any(|sign| failure.contains(sign))
    }

    fn choice(&self, kind: CompilerKind, cxx: &Path, reason: &str) -> CompilerChoice {
        let (name, gcc) = match identify(cxx) {
            Some((Family::Gcc, version)) => (format!("gcc {version}"), Some(version.major())),
            Some((Family::Clang, version)) => (format!("clang {version}"), None),
            None => (files::name(cxx).to_owned(), None),
        };
        let (kind, description) = match managed_root(self.installer.context, cxx) {
            Some(_) => (CompilerKind::Managed, format!("{name} from conda-forge")),
            None => (kind, name),
        };
        let path = match cxx.strip_prefix(&self.installer.store().root) {
            Ok(within_store) if is_writable(self.toolkit) => Path::new("../..").join(within_store),
            _ => files::absolute(cxx),
        };
        CompilerChoice { kind, path, description, reason: reason.to_owned(), gcc }
    }

    fn fitting(&self) -> String {
        match (gcc_range(&self.toolkit.version), self.limit) {
            (Some((oldest, _)), Some(newest)) => format!("gcc {oldest} to {newest}"),
            (None, Some(newest)) => format!("gcc {newest} or older"),
            _ => "a gcc that NVIDIA supports for it".into(),
        }
    }
}
