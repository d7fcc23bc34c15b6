//! A model of glibc's dynamic loader. It reads files and runs nothing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::ld_cache;
use super::ld_debug::LoaderLog;
pub use super::search_rule::{Found, Rule, tidy};
use crate::host::elf::{Elf, Unusable};
use crate::model::platform::Platform;
use crate::util::files;
use crate::util::vars::Vars;

/// One library of a process.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub name: String,
    /// `None` if the loader would stop at "cannot open shared object file".
    pub found: Option<Found>,
    /// `None` if the file is missing or corrupt.
    pub elf: Option<Rc<Elf>>,
    /// The first to ask for it.
    pub parent: Option<usize>,
    /// All that it needs, as positions in the process.
    pub needs: Vec<usize>,
}

impl Loaded {
    pub fn path(&self) -> Option<&Path> {
        self.found.as_ref().map(|found| &*found.path)
    }
}

pub struct Loader {
    library_path: Vec<PathBuf>,
    preload: Vec<String>,
    cache: HashMap<String, Vec<PathBuf>>,
    defaults: [PathBuf; 6],
    /// The program that loads a library, whose RPATH counts too.
    program: Option<PathBuf>,
    /// What the real loader did for a command. It overrules the model.
    pub observed: Option<LoaderLog>,
    files: RefCell<HashMap<PathBuf, Result<Rc<Elf>, Unusable>>>,
}

impl Loader {
    pub fn new(vars: &Vars, system_root: &Path, program: Option<PathBuf>) -> Self {
        let mut cache: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for (name, path) in ld_cache::parse(&std::fs::read(system_root.join("etc/ld.so.cache")).unwrap_or_default()) {
            cache.entry(name).or_default().push(path);
        }
        let preload = vars
            .text("LD_PRELOAD")
            .unwrap_or_default()
            .split([' ', ':'])
            .filter(|name| !name.is_empty())
            .map(Into::into)
            .collect();
        let program = program.and_then(|program| program.canonicalize().ok());
        let multiarch = format!("lib/{}-linux-gnu", Platform::host().cpu());
        let defaults = [&*multiarch, &format!("usr/{multiarch}"), "lib64", "usr/lib64", "lib", "usr/lib"]
            .map(|folder| system_root.join(folder));
        Self {
            library_path: vars.list("LD_LIBRARY_PATH"),
            preload,
            cache,
            defaults,
            program,
            observed: None,
            files: RefCell::default(),
        }
    }

    pub fn elf(&self, path: &Path) -> Result<Rc<Elf>, Unusable> {
        self.files.borrow_mut().entry(path.to_owned()).or_insert_with(|| Elf::read(path).map(Rc::new)).clone()
    }

    /// What loading `file` brings in, breadth first as the loader goes. `file` comes first.
    pub fn load(&self, file: Found) -> Vec<Loaded> {
        let mut process = vec![self.entry(files::name(&file.path).to_owned(), Some(file), None)];
        for name in &self.preload {
            let found = self.find(name, &[]).map(|found| Found { rule: Rule::Preload, ..found });
            process.extend(found.is_some().then(|| self.entry(name.clone(), found, Some(0))));
        }
        let mut next = 0;
        while next < process.len() {
            for name in process[next].elf.clone().iter().flat_map(|elf| &elf.needed) {
                let is_it = |loaded: &Loaded| {
                    loaded.found.is_some()
                        && (loaded.name == *name
                            || loaded.elf.as_ref().is_some_and(|elf| elf.soname.as_ref() == Some(name)))
                };
                let position = process.iter().position(is_it).unwrap_or_else(|| {
                    let found = self.find(name, &requesters(&process, next));
                    let same_file = |loaded: &Loaded| {
                        loaded.path().zip(found.as_ref()).is_some_and(|(path, found)| {
                            path.file_name() != found.path.file_name() && files::same_file(path, &found.path)
                        })
                    };
                    process.iter().position(same_file).unwrap_or_else(|| {
                        process.push(self.entry(name.clone(), found, Some(next)));
                        process.len() - 1
                    })
                });
                process[next].needs.push(position);
            }
            next += 1;
        }
        process
    }

    fn entry(&self, name: String, found: Option<Found>, parent: Option<usize>) -> Loaded {
        Loaded {
            name,
            elf: found.as_ref().and_then(|found| self.elf(&found.path).ok()),
            found,
            parent,
            needs: Vec::new(),
        }
    }

    /// `requesters` is the file that asks, then the one that loaded it, and so on.
    pub fn find(&self, name: &str, requesters: &[&Path]) -> Option<Found> {
        let observed = self.observed.as_ref().and_then(|log| log.answer(name, requesters.first().copied()));
        observed.cloned().or_else(|| self.candidates(name, requesters).next())
    }

    /// Every copy on the search path, the winner first.
    pub fn candidates(&self, name: &str, requesters: &[&Path]) -> impl Iterator<Item = Found> {
        let mut places = Vec::new();
        let runs_itself = requesters
            .last()
            .is_some_and(|root| self.elf(root).is_ok_and(|elf| elf.is_program && elf.soname.is_none()));
        let mut chain = requesters.to_vec();
        if !runs_itself {
            chain.extend(self.program.as_deref());
        }
        let runpath = chain.first().and_then(|file| Some((*file, self.elf(file).ok()?.runpath.clone()?)));
        // A RUNPATH in the file that asks switches off every RPATH.
        let with_rpath = if runpath.is_none() { &chain[..] } else { &[] };
        for file in with_rpath {
            let rpath = self.elf(file).ok().filter(|elf| elf.runpath.is_none()).and_then(|elf| elf.rpath.clone());
            places.extend(
                rpath
                    .iter()
                    .flat_map(|list| expand(list, file))
                    .map(|folder| (folder.join(name), Rule::Rpath((*file).into()))),
            );
        }
        places.extend(
            self.library_path
                .iter()
                .map(|folder| (Path::new(".").join(folder).join(name), Rule::LibraryPath(folder.clone()))),
        );
        if let Some((file, list)) = &runpath {
            places.extend(
                expand(list, file).into_iter().map(|folder| (folder.join(name), Rule::Runpath((*file).into()))),
            );
        }
        places.extend(self.cache.get(name).into_iter().flatten().map(|path| (path.clone(), Rule::Cache)));
        places.extend(self.defaults.iter().map(|folder| (folder.join(name), Rule::Default)));
        if name.contains('/') {
            places = vec![(name.into(), Rule::Path)];
        }
        let present =
            places.into_iter().filter(|(path, _)| path.is_file()).map(|(path, rule)| Found { path: tidy(&path), rule });
        present.filter(|found| self.elf(&found.path).err() != Some(Unusable::Foreign))
    }
}

/// The file at `position`, then those that led to it.
pub fn requesters(process: &[Loaded], position: usize) -> Vec<&Path> {
    std::iter::successors(Some(position), |&child| process[child].parent)
        .filter_map(|position| process[position].path())
        .collect()
}

fn expand(list: &str, file: &Path) -> Vec<PathBuf> {
    let origin = file.parent().unwrap_or(file).as_os_str();
    let entry = |entry: &str| {
        let entry = entry
            .replace("${ORIGIN}", "$ORIGIN")
            .replace("${LIB}", "lib64")
            .replace("$LIB", "lib64")
            .replace("$PLATFORM", Platform::host().cpu());
        Path::new(".").join(entry.split("$ORIGIN").map(OsStr::new).collect::<Vec<_>>().join(origin))
    };
    list.split(':').map(entry).collect()
}
