//! Libraries that the loader finds, and then cannot load.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::HostCompiler;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Command, Fix, InstallOptions, RELOAD_SHELL};
use crate::diagnose::inventory::is_torch;
use crate::host::elf::SymbolVersions;
use crate::host::loader::{Found, Loaded, Rule};
use crate::model::library::is_cuda_soname;
use crate::model::library::stem;
use crate::python;
use crate::util::{files, text};

/// Every system has these, so a root that lacks them is a partial copy.
const OF_EVERY_SYSTEM: [&str; 9] =
    ["libc", "libm", "libdl", "librt", "libpthread", "libutil", "libgcc_s", "libstdc++", "libgomp"];

#[derive(Default)]
pub struct LoadCheck {
    versions: HashMap<PathBuf, Rc<SymbolVersions>>,
}

impl LoadCheck {
    pub fn library(&mut self, facts: &Facts, loaded: &Loaded, process: &[Loaded]) -> Option<Finding> {
        let found = loaded.found.as_ref()?;
        if loaded.elf.is_none() {
            // A wheel's own damage is reported with that wheel.
            return facts.owner(&found.path).is_none().then(|| corrupt(facts, found));
        }
        let is_absent = |need: &&Loaded| {
            let is_checked_elsewhere = is_cuda_soname(&need.name) || is_torch(&need.name);
            need.found.is_none()
                && !is_checked_elsewhere
                && !need.name.starts_with("ld-")
                && !OF_EVERY_SYSTEM.contains(&stem(&need.name))
        };
        let Some(absent) = loaded.needs.iter().map(|&position| &process[position]).find(is_absent) else {
            return self.runtime(facts, loaded, process);
        };
        let finding = Error
            .finding(
                Id::LibraryUnloadable,
                format!("{} is there, but needs {}, which is missing", loaded.name, absent.name),
            )
            .evidence(format!("{} ({})", found.path.display(), found.rule))
            .fix(Fix::advice(format!("install your distribution's or conda's package that has {}", absent.name)));
        Some(Finding { missing: vec![loaded.name.clone(), absent.name.clone()], ..finding })
    }

    /// Whether the C and C++ run-time libraries that it gets are new enough.
    pub fn runtime(&mut self, facts: &Facts, loaded: &Loaded, process: &[Loaded]) -> Option<Finding> {
        let needs = self.versions_of(loaded.path()?);
        let (version, provider) =
            needs.needed.iter().filter(|(file, _)| OF_EVERY_SYSTEM.contains(&stem(file))).find_map(
                |(file, version)| {
                    let provider = process.iter().find(|other| other.name == *file)?.found.as_ref()?;
                    (!self.versions_of(&provider.path).defined.contains(version)).then_some((version, provider))
                },
            )?;
        Some(Finding { missing: vec![loaded.name.clone()], ..old_runtime(facts, &loaded.name, version, provider) })
    }

    fn versions_of(&mut self, path: &Path) -> Rc<SymbolVersions> {
        self.versions
            .entry(path.to_owned())
            .or_insert_with(|| SymbolVersions::read(path).unwrap_or_default().into())
            .clone()
    }
}

pub fn corrupt(facts: &Facts, found: &Found) -> Finding {
    let name = files::name(&found.path);
    let is_cudaups = facts.is_cudaups(&found.path);
    let fix = if is_cudaups { Command::Repair.into() } else { facts.get_rid_of(found) };
    let finding = Error
        .finding(Id::LibraryUnloadable, format!("{name} is there, but is cut short or is no library"))
        .evidence(format!("{} ({})", found.path.display(), found.rule));
    Finding { missing: vec![name.to_owned()], ..finding.fix(fix) }
}

/// `user` needs the symbol version `version`, which `provider` lacks.
pub fn old_runtime(facts: &Facts, user: &str, version: &str, provider: &Found) -> Finding {
    let name = files::name(&provider.path);
    let has_it =
        |found: &Found| SymbolVersions::read(&found.path).is_some_and(|versions| versions.defined.contains(version));
    let newer = facts.loader.candidates(name, &[]).find(has_it);
    let conda = provider.path.ancestors().find(|folder| python::is_conda(folder));
    let is_cudaups = facts.is_cudaups(&provider.path);
    let fix = match (&provider.rule, conda, newer) {
        _ if version.starts_with("GLIBC_") => {
            Fix::advice("take a build for an older Linux, build it here, or use a container")
        }
        _ if is_cudaups => facts
            .install(InstallOptions { host_compiler: Some(HostCompiler::Auto), ..InstallOptions::default() })
            .then(RELOAD_SHELL),
        (_, Some(conda), _) => {
            Fix::system(format!("conda install -p {} -c conda-forge libstdcxx-ng", text::typed(conda)))
        }
        (Rule::LibraryPath(entry), _, Some(_)) => facts.without_entry("LD_LIBRARY_PATH", entry),
        _ => Fix::advice(format!(
            "load the {name} of the compiler that built it, or build it again with the system's gcc"
        )),
    };
    Error
        .finding(Id::LibraryUnloadable, format!("{user} needs {version}, and gets an older {name}"))
        .evidence(provider.path.display())
        .fix(fix)
}
