//! Loads every CUDA-using package of the Python environment in the loader model, and looks at the result.

mod symbols;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::loadable::LoadCheck;
use crate::diagnose::faults::missing::{self, Attempt};
use crate::diagnose::fix::{Fix, PackageInstall};
use crate::diagnose::inventory::Contents;
use crate::host::elf::Unusable;
use crate::host::loader::{Found, Loaded, Rule};
use crate::model::library::is_cuda_soname;
use crate::model::library::{is_driver, stem};
use crate::model::version::Version;
use crate::python::packages::Distribution;
use crate::util::{files, text};
use symbols::SymbolCheck;

struct LibraryCheck<'a> {
    facts: &'a Facts<'a>,
    findings: Vec<Finding>,
    symbols: SymbolCheck<'a>,
    loading: LoadCheck,
    /// The environment's libraries that lose to others, by the fix that cures it.
    displaced: Vec<(Fix, Found, BTreeSet<String>)>,
}

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut survey = LibraryCheck {
        facts,
        findings: Vec::new(),
        symbols: SymbolCheck::new(facts),
        loading: LoadCheck::default(),
        displaced: Vec::new(),
    };
    facts.inventory.iter().for_each(|contents| survey.package(contents));
    survey.opened_by_name();
    let LibraryCheck { mut findings, displaced, .. } = survey;
    for (fix, found, names) in displaced {
        let folder = found.path.parent().unwrap_or(&found.path).display().to_string();
        let message = format!("{folder} displaces the Python environment's own {}", text::summary(names));
        findings.push(Warning.finding(Id::LibraryDisplaced, message).evidence(found.rule).fix(fix));
    }
    findings.extend(cudnn_parts(facts));
    findings.extend(nvrtc_companions(facts));
    findings
}

impl LibraryCheck<'_> {
    fn package(&mut self, contents: &Contents) {
        self.findings.extend(damage(self.facts, contents));
        let attempts: Vec<Attempt> = contents.modules.iter().map(|module| self.attempt(contents, module)).collect();
        if !contents.is_nvidias() {
            self.findings.extend(missing::of_package(self.facts, contents, &attempts));
        }
    }

    fn attempt(&mut self, contents: &Contents, module: &Path) -> Attempt {
        let facts = self.facts;
        let process = facts.loader.load(Found { path: module.to_owned(), rule: Rule::Path });
        self.process(&contents.package, &process);
        if !contents.is_nvidias() {
            self.findings.extend(self.loading.runtime(facts, &process[0], &process));
        }
        let mut attempt = Attempt { module: module.to_owned(), lacks: BTreeSet::new(), gets: BTreeSet::new() };
        for loaded in process.iter().skip(1).filter(|loaded| is_cuda_soname(&loaded.name) && !is_driver(&loaded.name)) {
            self.findings.extend(self.loading.library(facts, loaded, &process));
            // Frameworks load the environment's wheels first, and extensions then find them loaded.
            if loaded.found.is_some() || facts.python_copy(&loaded.name).is_some() {
                attempt.gets.insert(stem(&loaded.name).to_owned());
            } else {
                attempt.lacks.insert(loaded.name.clone());
            }
        }
        attempt
    }

    /// Frameworks open cuDNN and NCCL at run time, so no file of theirs leads to these.
    fn opened_by_name(&mut self) {
        let loader = &self.facts.loader;
        let sonames =
            ["libcudnn.so.8", "libcudnn_cnn_infer.so.8", "libcudnn.so.9", "libcudnn_graph.so.9", "libnccl.so.2"];
        for found in
            sonames.iter().filter_map(|soname| loader.find(soname, &[])).filter(|found| loader.elf(&found.path).is_ok())
        {
            let process = loader.load(found);
            self.findings.extend(self.loading.library(self.facts, &process[0], &process));
        }
    }

    fn process(&mut self, package: &Distribution, process: &[Loaded]) {
        let facts = self.facts;
        for found in process.iter().filter_map(|loaded| loaded.found.as_ref()).skip(1) {
            let name = files::name(&found.path);
            let overrides = matches!(found.rule, Rule::LibraryPath(_) | Rule::Preload);
            if overrides && facts.python_copy(name).is_some_and(|own| !files::same_file(&own, &found.path)) {
                let fix = facts.get_rid_of(found);
                match self.displaced.iter_mut().find(|(known, ..)| *known == fix) {
                    Some((.., names)) => drop(names.insert(name.to_owned())),
                    None => self.displaced.push((fix, found.clone(), [name.to_owned()].into())),
                }
            }
        }
        let located = |start: &str| {
            process.iter().find(|loaded| loaded.name.starts_with(start)).and_then(|loaded| loaded.found.as_ref())
        };
        if let Some((blas, lt)) = located("libcublas.so")
            .zip(located("libcublasLt.so"))
            .filter(|(blas, lt)| !in_one_folder(&blas.path, &lt.path))
        {
            let intruder = if matches!(blas.rule, Rule::LibraryPath(_)) { blas } else { lt };
            self.findings.push(
                Error
                    .finding(Id::MixedLibraries, "cuBLAS and cuBLASLt come from different installations")
                    .evidence(format!(
                        "{} ({}) and {} ({})",
                        blas.path.display(),
                        blas.rule,
                        lt.path.display(),
                        lt.rule
                    ))
                    .fix(facts.get_rid_of(intruder)),
            );
        }
        for loaded in process {
            self.findings.extend(self.symbols.cuda(loaded, process));
        }
        if package.name != "torch" {
            self.findings.extend(self.symbols.torch(package, process));
        }
    }
}

fn damage(facts: &Facts, contents: &Contents) -> Vec<Finding> {
    let package = &contents.package;
    let broken = |what: &str, path: &Path| {
        Note.finding(Id::PackageDamaged, format!("{} {what}", package.name))
            .evidence(path.display())
            .fix(reinstall(package))
    };
    let is_framework = package.built_with().is_some();
    if contents.libraries.is_none()
        && (contents.is_nvidias() || is_framework)
        && !package.info.join("INSTALLER").exists()
        && !package.is_egg()
    {
        return vec![broken("is half installed: it has no file list", &package.info)];
    }
    let is_damaged = |library: &&Path| {
        (is_framework || is_cuda_soname(files::name(library)))
            && facts.loader.elf(library).err() == Some(Unusable::Corrupt)
    };
    let finding = |library: &Path| {
        let what = if library.exists() { "has a corrupt library" } else { "is half installed: a library is missing" };
        Finding { missing: vec![files::name(library).to_owned()], ..broken(what, library) }
    };
    contents.library_files().filter(is_damaged).map(finding).collect()
}

fn reinstall(package: &Distribution) -> Fix {
    PackageInstall { reinstall: true, no_deps: true, ..PackageInstall::replacing(&package.name, package.pinned()) }
        .into()
}

fn in_one_folder(a: &Path, b: &Path) -> bool {
    a.file_name().is_some_and(|name| files::same_file(a, &b.with_file_name(name)))
}

/// cuDNN opens its parts late and by name.
fn cudnn_parts(facts: &Facts) -> Option<Finding> {
    let main = (7..12).find_map(|major| facts.python_copy(&format!("libcudnn.so.{major}")))?;
    let size = |path: &Path| path.metadata().map(|file| file.len()).ok();
    files::children(main.parent()?).iter().filter(|part| files::name(part).starts_with("libcudnn_")).find_map(|part| {
        let found = facts.loader.find(files::name(part), &[&main]).filter(|found| size(&found.path) != size(part))?;
        Some(
            Warning
                .finding(Id::MixedCudnn, "the Python environment's cuDNN would open parts of another cuDNN")
                .evidence(format!("{} ({}) instead of {}", found.path.display(), found.rule, part.display()))
                .fix(facts.get_rid_of(&found)),
        )
    })
}

fn nvrtc_companions(facts: &Facts) -> Vec<Finding> {
    let sonames = ["libnvrtc.so.11.2", "libnvrtc.so.12", "libnvrtc.so.13"];
    let copies = sonames
        .iter()
        .flat_map(|soname| [facts.python_copy(soname), facts.loader.find(soname, &[]).map(|found| found.path)])
        .flatten();
    let check = |nvrtc: PathBuf| {
        let (real, wheel) = (nvrtc.canonicalize().ok()?, facts.owner(&nvrtc));
        let in_name = files::name(&real)
            .strip_prefix("libnvrtc.so.")
            .and_then(Version::parse)
            .filter(|version| version.parts().len() > 2);
        let series = in_name.or_else(|| Version::leading(&wheel?.version))?.series();
        let companion = format!("libnvrtc-builtins.so.{series}");
        let fix = match wheel {
            Some(wheel) => reinstall(wheel),
            None => facts.switch_to(&series, &["nvrtc"]),
        };
        (!real.with_file_name(&companion).exists() && facts.loader.find(&companion, &[&nvrtc]).is_none()).then(|| {
            Error
                .finding(Id::NvrtcBuiltinsMissing, format!("NVRTC {series} needs {companion}, which is missing"))
                .evidence(real.display())
                .fix(fix)
        })
    };
    copies.filter_map(check).collect()
}
