//! What one run of cudaup starts from.

use std::path::{Path, PathBuf};

use crate::config::keys;
use crate::config::{HostCompiler, Settings};
use crate::environment::state::State;
use crate::event::FileEvent;
use crate::model::cuda_number;
use crate::model::version::Request;
use crate::project::{Project, lock, manifest};
use crate::python::{Place, PythonEnv};
use crate::store::locks::Lock;
use crate::store::preflight::root_for_this_processor;
use crate::store::views::View;
use crate::store::{Installed, PackageKind, Store};
use crate::util::error::{Result, error};
use crate::util::files;
use crate::util::vars::Vars;

#[derive(Debug, Clone)]
pub struct Context {
    pub vars: Vars,
    pub settings: Settings,
    /// The user's own store.
    pub store: Store,
    shared: Vec<Store>,
    cwd: Option<PathBuf>,
    uses_cached_lock: bool,
}

impl Context {
    pub fn load(vars: Vars) -> Result<Self> {
        let settings = Settings::load(&vars)?;
        let store = Store { root: root_for_this_processor(settings.store.clone()), shared: false };
        let shared = settings
            .shared_stores()?
            .into_iter()
            .map(|root| Store { root: root_for_this_processor(root), shared: true })
            .collect();
        let context =
            Self { vars, settings, store, shared, cwd: std::env::current_dir().ok(), uses_cached_lock: false };
        context.stores().try_for_each(Store::check_format)?;
        Ok(context)
    }

    /// With no store and no settings, so that `doctor` can go on when they are broken.
    pub fn without_settings(vars: Vars) -> Result<Self> {
        let mut blank = Vars::default();
        blank.set("CUDAUP_HOME", "/dev/null");
        Ok(Self { vars, ..Self::load(blank)? })
    }

    /// For the hook and the shims, which read only what selects a toolkit and change nothing.
    pub fn with_cached_lock(self) -> Self {
        Self { uses_cached_lock: true, ..self }
    }

    /// A build tool may have cleared the variable that names the store of the view that it calls.
    pub fn with_store_of(mut self, view: Option<&View>) -> Self {
        if let Some(View { store, .. }) = view
            && self.stores().all(|known| known.root != *store)
        {
            self.shared.push(Store { root: store.clone(), shared: true });
        }
        self
    }

    pub fn cwd(&self) -> Result<&Path> {
        self.cwd
            .as_deref()
            .ok_or_else(|| error!("the working directory no longer exists").hint("change to a folder that does"))
    }

    /// As if cudaup had been started in `folder`.
    pub fn at(self, folder: &Path) -> Result<Self> {
        Ok(Self { cwd: Some(fs_err::canonicalize(folder)?), ..self })
    }

    /// The user's own store, then the shared ones.
    pub fn stores(&self) -> impl Iterator<Item = &Store> {
        std::iter::once(&self.store).chain(&self.shared)
    }

    /// What every store has of a kind for this machine.
    pub fn installed(&self, kind: PackageKind) -> impl Iterator<Item = Installed> {
        self.stores().flat_map(move |store| store.contents(kind)).flatten().filter(Installed::fits_host)
    }

    /// The folders that only cudaup puts into variables.
    pub fn own_folders(&self) -> Vec<PathBuf> {
        let of_store = |store: &Store| {
            [
                store.folder_of(PackageKind::Toolkits),
                store.folder_of(PackageKind::Libraries),
                store.folder_of(PackageKind::Compat),
                store.root.join("links"),
                store.views(),
                store.compiler_shims(),
                store.borrowed(),
            ]
        };
        self.stores().flat_map(of_store).collect()
    }

    /// The Python environment to read. It may be one that nobody activated, so nothing from it may run.
    pub fn likely_python(&self) -> Option<PythonEnv> {
        let cwd = self.cwd.as_deref();
        Place { vars: &self.vars, cwd, project: cwd.and_then(Project::locate) }.likely_environment()
    }

    pub fn project(&self) -> Result<Option<Project>> {
        self.cwd.as_deref().map_or(Ok(None), |cwd| self.project_around(cwd))
    }

    /// The project of the nearest pin in `folder` or above.
    pub fn project_around(&self, folder: &Path) -> Result<Option<Project>> {
        let overrides = || {
            let typed = self.vars.text(VERSION_VARIABLE).into_iter().chain([State::read(&self.vars).toolkit]);
            typed.filter_map(|typed| typed.parse().ok()).collect()
        };
        let read = |folder| {
            if self.uses_cached_lock {
                Project::read_for_selection(folder, &self.vars, overrides)
            } else {
                Project::read(folder)
            }
        };
        Project::locate(folder).map(read).transpose()
    }

    /// `cu124` and its like are versions, unless a linked toolkit has that name.
    pub fn normalize_request(&self, request: Request) -> Request {
        if let Request::Linked(name) = &request
            && let Some(version) = cuda_number::spelled(name)
            && !self.has_link(name)
        {
            return Request::Version(version);
        }
        request
    }

    /// A link whose record cannot be read counts.
    pub fn has_link(&self, name: &str) -> bool {
        self.stores().any(|store| !matches!(store.link(name), Ok(None)))
    }

    /// Says which of a project's files do not apply here, because the nearest pin is not beside them.
    pub fn warn_of_ignored_files(&self) {
        let Some(cwd) = self.cwd.as_deref() else { return };
        let pinned = Project::locate(cwd);
        let nearest = |name: &&str| Some(files::ancestors_with(cwd, name).next()?.join(name));
        let is_ignored = |file: &PathBuf| {
            pinned
                .is_none_or(|pinned| file.parent().is_some_and(|folder| folder != pinned && folder.starts_with(pinned)))
        };
        for file in [manifest::FILE, lock::FILE].iter().filter_map(nearest).filter(is_ignored) {
            FileEvent::IgnoredWithoutPin { file: &file }.report();
        }
    }

    /// Makes this user's changes to the project here take turns.
    pub fn lock_project(&self) -> Result<Option<Lock>> {
        let Some(cwd) = self.cwd.as_deref() else { return Ok(None) };
        self.store.lock_project(Project::locate(cwd).unwrap_or(cwd))
    }

    pub fn require_project(&self) -> Result<Project> {
        self.project()?.ok_or_else(|| {
            error!("no .cuda-version here or above marks a project")
                .hint("run `cudaup use VERSION` in the project's folder first")
        })
    }

    /// A flag or variable beats `cudaup.toml`, which beats the settings files.
    pub fn host_compiler(&self, project: Option<&Project>) -> Result<HostCompiler> {
        let overridden = self.settings.origin(&keys::HOST_COMPILER).is_some_and(|origin| origin.is_for_this_command());
        match project.and_then(|project| project.manifest.host_compiler.clone()) {
            Some(wish) if !overridden => Ok(wish),
            _ => Ok(self.settings.value(&keys::HOST_COMPILER)?.unwrap_or_default()),
        }
    }
}

pub const VERSION_VARIABLE: &str = "CUDAUP_VERSION";
