//! All that the hook's result depends on, in a form that a shell can check with its builtins.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Environment, Purpose};
use crate::host::bundled;
use crate::project::{self, Project};
use crate::python::{self, Place};
use crate::store::{PACKAGE_KINDS, PackageKind, receipt};
use crate::util::runtime_dir;
use crate::util::vars::Vars;

/// Looked for in every folder from the working directory upwards.
const INHERITED: [&str; 3] = [project::pin::FILE, ".venv", ".python-version"];
/// Past this depth, checking costs as much as asking.
const MAX_DEPTH: usize = 100;

pub struct WatchList {
    /// When cudaup began to read.
    pub since: SystemTime,
    pub cwd: PathBuf,
    pub variables: BTreeMap<String, Option<OsString>>,
    /// Files and folders, each with the time of its last change.
    pub unchanged: BTreeMap<PathBuf, SystemTime>,
    pub present: BTreeSet<PathBuf>,
    /// What must not appear, by folder.
    pub absent: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

impl WatchList {
    /// `names` are the variables that were read. `None` if something is too new, or too odd, to be watched.
    pub fn of(environment: &Environment, names: BTreeSet<String>, since: SystemTime) -> Option<Self> {
        let context = environment.context;
        let cwd = context.cwd().ok().filter(|cwd| cwd.ancestors().count() < MAX_DEPTH)?;
        let value = |name: String| {
            let value = context.vars.raw(&name).map(Into::into);
            (name, value)
        };
        let variables = names.into_iter().map(value).collect();
        let mut watch_list = Self {
            since,
            cwd: cwd.into(),
            variables,
            unchanged: BTreeMap::new(),
            present: BTreeSet::new(),
            absent: BTreeMap::new(),
        };
        watch_list.watch_project(cwd);
        watch_list.watch_stores(environment);
        watch_list.watch_python(environment, cwd);
        watch_list.watch_julia(&environment.users_vars);
        watch_list.unchanged.values().all(|time| !runtime_dir::is_too_fresh(*time, since)).then_some(watch_list)
    }

    fn watch(&mut self, path: PathBuf) {
        match path.metadata().and_then(|metadata| metadata.modified()) {
            Ok(time) => drop(self.unchanged.insert(path, time)),
            Err(_) => self.watch_for(path),
        }
    }

    /// Only whether it exists counts.
    fn watch_for(&mut self, path: PathBuf) {
        let folder = path.parent().unwrap_or(&path).to_owned();
        match path.symlink_metadata() {
            Err(_) => drop(self.absent.entry(folder).or_default().insert(path)),
            Ok(_) if path.exists() => drop(self.present.insert(path)),
            // A link that leads nowhere can be mended at either end.
            Ok(_) => {
                self.absent.entry(folder.clone()).or_default().insert(path);
                self.watch(folder);
            }
        }
    }

    fn watch_project(&mut self, cwd: &Path) {
        let pinned = Project::locate(cwd);
        for folder in cwd.ancestors() {
            let is_above_pin = pinned.is_some_and(|pinned| !folder.starts_with(pinned));
            INHERITED
                .iter()
                .filter(|name| !is_above_pin || **name == ".python-version")
                .for_each(|name| self.watch(folder.join(name)));
            let markers = python::markers(folder == cwd || Some(folder) == pinned).chain(bundled::JULIA_PROJECT_FILES);
            markers.for_each(|name| self.watch_for(folder.join(name)));
        }
        for name in [project::manifest::FILE, project::lock::FILE] {
            pinned.iter().for_each(|folder| self.watch(folder.join(name)));
        }
    }

    fn watch_stores(&mut self, environment: &Environment) {
        let context = environment.context;
        self.watch(context.settings.file.clone());
        for store in context.stores() {
            let parts = ["config.toml", "store.json", "links", "nodes"].map(|name| store.root.join(name));
            let others = [store.views(), store.borrowed(), store.folder_of(PackageKind::Compilers).join("choices")];
            parts
                .into_iter()
                .chain(others)
                .chain(PACKAGE_KINDS.map(|kind| store.folder_of(kind)))
                .for_each(|path| self.watch(path));
        }
        let Ok(selection) = environment.select(None) else {
            // A linked toolkit may come back.
            return context
                .stores()
                .flat_map(|store| store.links())
                .for_each(|link| self.watch_for(link.root.join("bin/nvcc")));
        };
        let Ok(Some(inputs)) = environment.inputs(&selection, Purpose::Shell.into()) else { return };
        match &inputs.toolkit.installed {
            Some(installed) => self.watch(installed.root.join(receipt::FILE)),
            None => self.watch_for(inputs.toolkit.root.join("bin/nvcc")),
        }
        inputs.libraries.iter().for_each(|(_, installed)| self.watch(installed.root.join(receipt::FILE)));
        if let Some(borrowing) = inputs.borrowing.filter(|borrowing| !borrowing.lenders.is_empty()) {
            self.watch(context.store.borrowed_by(&borrowing.record.borrower));
        }
    }

    fn watch_python(&mut self, environment: &Environment, cwd: &Path) {
        let place = Place { vars: &environment.users_vars, cwd: Some(cwd), project: Project::locate(cwd) };
        for name in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
            environment.users_vars.path(name).iter().for_each(|prefix| self.watch_for(prefix.join("bin/nvcc")));
            environment.users_vars.path(name).iter().for_each(|prefix| self.watch_for(prefix.to_path_buf()));
        }
        let in_use = place.activated().or_else(|| place.ambient());
        let mut sites: Vec<PathBuf> = in_use.iter().flat_map(|python| python.sites.clone()).collect();
        in_use.iter().flat_map(|python| &python.future_sites).for_each(|site| self.watch_for(site.clone()));
        in_use
            .iter()
            .filter(|python| python.is_virtualenv || python.conda.is_some())
            .for_each(|python| self.watch(python.prefix.join("lib")));
        if let Some(venv) =
            place.project_venv().filter(|venv| in_use.as_ref().is_none_or(|python| python.prefix != *venv))
        {
            // It may be a stranger's, so only a few names are read.
            let versions = std::fs::read_dir(venv.join("lib")).into_iter().flatten().flatten().take(4);
            sites.extend(versions.map(|version| version.path().join("site-packages")));
            [venv.join("lib"), venv.join("pyvenv.cfg")].into_iter().for_each(|path| self.watch(path));
        }
        for site in sites {
            let wheels = site.join("nvidia");
            [site].into_iter().chain(wheels.exists().then_some(wheels)).for_each(|path| self.watch(path));
        }
    }

    fn watch_julia(&mut self, vars: &Vars) {
        bundled::julias_shared_environments(vars).into_iter().for_each(|folder| self.watch(folder));
        bundled::julias_shared_manifests(vars).into_iter().for_each(|manifest| self.watch(manifest));
    }

    /// The time of a folder whose entries are sure to be the same as long as that time is.
    pub fn settled_time(&self, folder: &Path) -> Option<SystemTime> {
        let time = folder.metadata().and_then(|metadata| metadata.modified()).ok()?;
        (time < self.since && !runtime_dir::is_too_fresh(time, self.since)).then_some(time)
    }
}
