//! Loads every CUDA-using package, and all that a watched command loaded, in the loader model, and looks at the result.

mod symbols;

use std::collections::BTreeSet;
use std::path::Path;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::loadable::LoadCheck;
use crate::diagnose::faults::missing::{self, Attempt};
use crate::diagnose::fix::Fix;
use crate::diagnose::inventory::Contents;
use crate::host::elf::Unusable;
use crate::host::loader::{Found, Loaded, Rule};
use crate::model::library::is_cuda_soname;
use crate::model::library::{is_driver, stem};
use crate::util::{files, text};
use symbols::SymbolCheck;

struct LibraryCheck<'a> {
    facts: &'a Facts<'a>,
    findings: Vec<Finding>,
    symbols: SymbolCheck<'a>,
    loading: LoadCheck,
    /// A run-time's own libraries that lose to others, by the fix that cures it and by whose they are.
    displaced: Vec<(Fix, String, Found, BTreeSet<String>)>,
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
    survey.outside_packages();
    let LibraryCheck { mut findings, displaced, .. } = survey;
    for (fix, owner, found, names) in displaced {
        let folder = found.path.parent().unwrap_or(&found.path).display().to_string();
        let message = format!("{folder} displaces the {} of {owner}", text::summary(names));
        findings.push(Warning.finding(Id::LibraryDisplaced, message).evidence(found.rule).fix(fix));
    }
    findings.extend(cudnn_parts(facts));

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
        let first = self.findings.len();
        self.process(&process);
        if contents.package.name != "torch" {
            self.findings.extend(self.symbols.torch(&contents.package, &process));
        }
        if contents.is_optional(module) {
            self.findings[first..].iter_mut().for_each(|finding| finding.severity = Note);
        }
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

    /// Frameworks open cuDNN and NCCL at run time, and other run-times open all of them so.
    fn outside_packages(&mut self) {
        let (facts, loader) = (self.facts, &self.facts.loader);
        let parts =
            ["libcudnn_cnn_infer.so.8", "libcudnn_graph.so.9"].iter().filter_map(|soname| loader.find(soname, &[]));
        let requests = loader
            .observed
            .iter()
            .flat_map(|log| log.requests.keys())
            .filter(|request| is_cuda_soname(&request.name) && !request.is_dlopen);
        let users = requests.filter_map(|request| facts.requester(&request.by));
        let roots =
            facts.copies().iter().cloned().chain(parts).chain(users.map(|path| Found { path, rule: Rule::Path }));
        let mut seen: BTreeSet<_> = facts.inventory.iter().flat_map(|contents| contents.modules.clone()).collect();
        for root in roots.filter(|root| loader.elf(&root.path).is_ok() && seen.insert(root.path.clone())) {
            let process = loader.load(root);
            self.findings.extend(self.loading.library(facts, &process[0], &process));
            self.process(&process);
        }
    }

    /// The copy that was meant for a library that lost it to a variable, with whose it is.
    fn displaced_copy(&self, loaded: &Loaded, process: &[Loaded]) -> Option<String> {
        let (facts, found) = (
            self.facts,
            loaded.found.as_ref().filter(|found| matches!(found.rule, Rule::LibraryPath(_) | Rule::Preload))?,
        );
        if let Some(own) = facts.python_copy(files::name(&found.path)) {
            return (!files::same_file(&own, &found.path)).then(|| "the Python environment".into());
        }
        let user =
            process[loaded.parent?].path().filter(|_| is_cuda_soname(&loaded.name) && !is_driver(&loaded.name))?;
        let own = facts.loader.candidates(&loaded.name, &[user]).find(|copy| matches!(copy.rule, Rule::Runpath(_)))?;
        (!files::same_file(&own.path, &found.path)).then(|| facts.supplier(&own.path).to_string())
    }

    fn process(&mut self, process: &[Loaded]) {
        let facts = self.facts;
        for loaded in &process[1..] {
            let Some((owner, found)) = self.displaced_copy(loaded, process).zip(loaded.found.as_ref()) else {
                continue;
            };
            let (fix, name) = (facts.get_rid_of(found), files::name(&found.path).to_owned());
            match self.displaced.iter_mut().find(|(known, whose, ..)| (known, whose) == (&fix, &owner)) {
                Some((.., names)) => drop(names.insert(name)),
                None => self.displaced.push((fix, owner, found.clone(), [name].into())),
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
    }
}

fn damage(facts: &Facts, contents: &Contents) -> Vec<Finding> {
    let package = &contents.package;
    let broken = |what: &str, path: &Path| {
        Note.finding(Id::PackageDamaged, format!("{} {what}", package.name))
            .evidence(path.display())
            .fix(crate::diagnose::remedies::reinstall(package))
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
