//! Turns a selection into a list of changes. Shims, `exec`, `env`, the hooks and the exports all render that list.

pub mod borrowing;
mod change;
pub mod compiler_cache;
pub mod cross;
pub mod forward_compat;
pub mod host_compiler;
pub mod library_path;
mod machines;
mod options;
pub mod python_in_use;
pub mod runpath;
pub mod selected_state;
pub mod state;
pub mod tools;
pub mod watch_list;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::keys;
use crate::config::{self, HostCompiler};
use crate::event::ExportEvent;
use crate::host::bundled;
use crate::model::library::Library;
use crate::model::version::Request;
use crate::model::version::Version;
use crate::python::{Place, lending, wheels};
use crate::selection::Context;
use crate::selection::{ExternalToolkit, ROOT_VARIABLES, Reason, Selection, Sign, Toolkit, ToolkitRequest};
use crate::store::{Installed, Store};
use crate::util::error::{Error, Result, error};
use crate::util::vars::Vars;
use borrowing::Borrowing;
pub use change::Change;
use host_compiler::Compiler;
use library_path::Decision;
pub use options::Launch;
pub use options::{Options, Purpose, Refresh};
use python_in_use::PythonInUse;
use state::State;

/// Everything that the changes depend on.
pub struct Inputs<'a> {
    pub toolkit: &'a Toolkit,
    pub libraries: Vec<(Library, &'a Installed)>,
    pub library_path: Decision,
    pub forward_compat: forward_compat::CompatDecision,
    pub borrowing: Option<Borrowing>,
    pub compiler: Option<Compiler>,
    /// The user's own flags for nvcc.
    pub nvcc_flags: Option<OsString>,
    pub with_cc: bool,
    /// JAX finds libdevice by `CUDA_ROOT` alone.
    pub serves_jax: bool,
    /// What goes on `PATH`.
    pub bin: Vec<PathBuf>,
    /// What the variables give as the toolkit's prefix.
    pub root: PathBuf,
    pub compiler_cache: Option<Change>,
}

pub fn changes(inputs: &Inputs) -> Vec<Change> {
    let Inputs { toolkit, libraries, root, .. } = inputs;
    let nvcc = root.join("bin/nvcc");
    let in_libraries =
        |folder: &str| libraries.iter().map(|(_, installed)| installed.root.join(folder)).collect::<Vec<_>>();
    let with_tools = libraries.iter().filter(|(library, _)| library.tools().next().is_some());
    let programs = inputs.bin.iter().cloned().chain(with_tools.map(|(_, installed)| installed.root.join("bin")));
    let mut changes = vec![
        Change::Prepend("PATH", programs.collect()),
        Change::Set("CUDA_HOME", root.into()),
        Change::Set("CUDA_PATH", root.into()),
        Change::Set("CUDACXX", (&nvcc).into()),
        Change::Prepend(
            "LD_LIBRARY_PATH",
            inputs.forward_compat.folder().into_iter().chain(inputs.library_path.folders.clone()).collect(),
        ),
        Change::Prepend("PKG_CONFIG_PATH", toolkit.lib.iter().map(|_| toolkit.root.join("pkgconfig")).collect()),
        Change::Prepend("CPATH", in_libraries("include")),
        Change::Prepend("LIBRARY_PATH", in_libraries("lib")),
        Change::Prepend("CMAKE_PREFIX_PATH", libraries.iter().map(|(_, installed)| installed.root.clone()).collect()),
        Change::Correct("NVCC", nvcc.into()),
    ];
    changes.extend(ROOT_VARIABLES.map(|name| match name {
        "CUDA_ROOT" if inputs.serves_jax => Change::Set(name, root.into()),
        _ => Change::Correct(name, root.into()),
    }));
    for (library, installed) in libraries {
        changes.extend(library.variables().map(|name| Change::Set(name, (&installed.root).into())));
    }
    if let Some(compiler) = &inputs.compiler {
        changes.extend(compiler.changes(&toolkit.version, inputs.nvcc_flags.as_deref(), inputs.with_cc));
    }
    changes.extend(inputs.compiler_cache.clone());
    for borrowed in inputs.borrowing.iter().flat_map(Borrowing::changes) {
        append(&mut changes, borrowed);
    }
    changes.retain(|change| !change.is_empty());
    changes
}

/// Entries for a list that has some already go after those.
fn append(changes: &mut Vec<Change>, new: Change) {
    for change in changes.iter_mut() {
        if let (Change::Prepend(name, entries), Change::Prepend(same, more)) = (change, &new)
            && name == same
        {
            return entries.extend(more.iter().cloned());
        }
    }
    changes.push(new);
}

/// The environment of a run, split into the user's own variables and what cudaup added to them.
pub struct Environment<'a> {
    pub context: &'a Context,
    pub users_vars: Vars,
    pub state: State,
}

impl<'a> Environment<'a> {
    pub fn of(context: &'a Context) -> Self {
        let state = State::read(&context.vars);
        // Entries in cudaup's folders are its own even without a record, as when `deactivate` restores an old `PATH`.
        Self { context, users_vars: state.undo(&context.vars, &context.own_folders()), state }
    }

    pub fn asked(&self, explicit: Option<&Request>) -> Result<ToolkitRequest> {
        let here = ToolkitRequest::here(self.context, &self.users_vars, explicit, || self.external())?;
        if (here.reason.is_fallback() || matches!(here.reason, Reason::EnvironmentPin(_))) && self.state.is_for_command
        {
            return Ok(self.asked_by_outer_command()?.unwrap_or(here));
        }
        Ok(here)
    }

    /// What this project pins. The default is not a reason to download.
    pub fn pinned(&self) -> Result<ToolkitRequest> {
        let asked = self.asked(None)?;
        match asked.reason {
            Reason::Pin(_) | Reason::EnvironmentPin(_) | Reason::Variable => Ok(asked),
            _ => Err(error!("no .cuda-version here or above says which version")
                .hint("name a version, or pin one with `cudaup use 12.4`")),
        }
    }

    pub fn select(&self, explicit: Option<&Request>) -> Result<Selection> {
        self.asked(explicit)?.select(self.context)
    }

    pub fn external(&self) -> Option<ExternalToolkit> {
        ExternalToolkit::find(self.context, &self.users_vars, self.state.external.as_deref())
    }

    pub fn python(&self, asked: &ToolkitRequest, options: Options) -> PythonInUse {
        if options.purpose == Purpose::Export {
            return PythonInUse::default();
        }
        let project = asked.project.as_ref().map(|project| &*project.folder);
        let place = Place { vars: &self.users_vars, cwd: self.context.cwd().ok(), project };
        PythonInUse::find(place, options.purpose, options.command.first().map(Path::new))
    }

    /// What `exec` and `env` would borrow here. Unlike the hook, they also take a `.venv` that nobody activated.
    pub fn borrowing_of_commands(&self, asked: &ToolkitRequest, toolkit: &Toolkit) -> Option<Borrowing> {
        let python = self.python(asked, Purpose::Command.into()).trusted?;
        Some(Borrowing::of(&self.context.store, asked, toolkit, &python))
    }

    /// `None` if the selection leaves the machine as it is.
    pub fn inputs<'s>(&self, selection: &'s Selection, options: Options) -> Result<Option<Inputs<'s>>> {
        let Some(toolkit) = &selection.toolkit else { return Ok(None) };
        let libraries: Vec<_> = selection
            .libraries
            .iter()
            .filter_map(|(request, installed)| Some((request.library, installed.as_ref()?)))
            .collect();
        let lib_folders: Vec<PathBuf> =
            libraries.iter().map(|(_, installed)| installed.root.join("lib")).chain(toolkit.lib.clone()).collect();
        let wish = self.context.host_compiler(selection.asked.project.as_ref())?;
        let mut compiler = host_compiler::current(self.context, &self.users_vars, toolkit, &wish);
        if let Some(compiler) = &mut compiler {
            compiler.needs_flag &= !host_compiler::user_chose(&self.users_vars, options.command);
        }
        let is_export = matches!(options.purpose, Purpose::Export | Purpose::CondaExport);
        let (bin, root) =
            if is_export { (vec![toolkit.bin.clone()], toolkit.root.clone()) } else { self.checked_folders(toolkit) };
        let python = self.python(&selection.asked, options);
        let borrowing =
            python.trusted.as_ref().map(|python| Borrowing::of(&self.context.store, &selection.asked, toolkit, python));
        let has_jax = python.trusted.iter().flat_map(|python| &python.sites).any(|site| site.join("jax").exists());
        let mut forward_compat = forward_compat::decide(self.context, &toolkit.version, &python)?;
        if options.is_fixed_text && forward_compat.folder().is_some() {
            ExportEvent::ForwardCompatLeftOut.report();
            forward_compat = forward_compat::CompatDecision::TurnedOff;
        }
        if options.purpose == Purpose::Shell && forward_compat.folder().is_some() && self.can_send_jobs() {
            forward_compat = forward_compat::CompatDecision::LeftToCommands;
        }
        let library_path = self.library_path(selection, &lib_folders, python, options)?;
        Ok(Some(Inputs {
            serves_jax: library_path.suits_jax() && (has_jax || !selection.asked.reason.is_default()),
            library_path,
            forward_compat,
            borrowing,
            toolkit,
            libraries,
            compiler,
            nvcc_flags: self.users_vars.get("NVCC_PREPEND_FLAGS").map(Into::into),
            with_cc: options.with_cc,
            bin,
            root,
            compiler_cache: if is_export { None } else { compiler_cache::changes(&self.users_vars) },
        }))
    }

    fn library_path(
        &self,
        selection: &Selection,
        ours: &[PathBuf],
        python: PythonInUse,
        options: Options,
    ) -> Result<Decision> {
        let setting = self.context.settings.value(&keys::LIBRARY_PATH)?.unwrap_or_default();
        if let Some(decision) = library_path::by_setting(setting, ours) {
            return Ok(decision);
        }
        let Selection { asked, toolkit, .. } = selection;
        let command = if options.purpose == Purpose::Command { options.command } else { &[] };
        let cwd = if options.purpose == Purpose::Export { None } else { self.context.cwd().ok() };
        let conditions = library_path::Conditions {
            projects_setting: asked.project.as_ref().and_then(|it| it.manifest.library_path).unwrap_or_default(),
            is_mere_default: asked.reason.is_default() && command.is_empty(),
            python_needs_toolkit: python.trusted.as_ref().is_some_and(wheels::needs_toolkit),
            older_runtime: python.trusted.as_ref().zip(toolkit.as_ref()).and_then(|(python, toolkit)| {
                lending::runtime_older_than(&python.sites, &toolkit.version).map(|package| package.info)
            }),
            is_native_command: bundled::is_native_cuda_program(&self.users_vars, command),
            other_runtime: cwd.and_then(|cwd| bundled::with_own_libraries(&self.users_vars, cwd, command)),
        };
        Ok(library_path::decide(&conditions, ours, python))
    }

    /// The entries for `PATH` and the prefix to name, such that every call of a tool passes a shim.
    fn checked_folders(&self, toolkit: &Toolkit) -> (Vec<PathBuf>, PathBuf) {
        match self.view(toolkit) {
            Some(view) => ([view.join("bin")].into_iter().chain(self.guard_against_other_nvcc()).collect(), view),
            None => {
                let shims = self.context.stores().map(Store::shims).find(|shims| shims.join("nvcc").exists());
                (shims.into_iter().chain([toolkit.bin.clone()]).collect(), toolkit.root.clone())
            }
        }
    }

    pub fn view(&self, toolkit: &Toolkit) -> Option<PathBuf> {
        self.context.stores().find_map(|store| store.view(&toolkit.name, &toolkit.root))
    }

    /// Fails if a library or compiler that is asked for is absent: using some other would be a silent fall-through.
    pub fn require_complete(&self, selection: &Selection) -> Result<()> {
        selection.require_libraries()?;
        match (&selection.toolkit, self.context.host_compiler(selection.asked.project.as_ref())?) {
            (Some(toolkit), wish @ HostCompiler::Gcc(_))
                if host_compiler::current(self.context, &self.users_vars, toolkit, &wish).is_none() =>
            {
                Err(error!("host-compiler is {wish}, which is not installed")
                    .install(Some(selection.asked.request.to_string())))
            }
            _ => Ok(()),
        }
    }

    pub fn changes(&self, selection: &Selection, options: Options) -> Result<Vec<Change>> {
        let changes = self.inputs(selection, options)?.as_ref().map(changes).unwrap_or_default();
        for change in &changes {
            if let Change::Prepend(_, entries) = change {
                entries.iter().try_for_each(|entry| config::refuse_colon(entry))?;
            }
        }
        Ok(changes)
    }

    /// The variables for a program, with cudaup's entries first.
    pub fn for_program(&self, selection: &Selection, options: Options) -> Result<Vars> {
        self.for_program_with(selection, options, |_| Ok(Vec::new()))
    }

    /// Likewise, with `more` changes that depend on the first ones. A nested cudaup takes those out again too.
    pub fn for_program_with(
        &self,
        selection: &Selection,
        options: Options,
        more: impl FnOnce(&Vars) -> Result<Vec<Change>>,
    ) -> Result<Vars> {
        self.require_complete(selection)?;
        let mut changes = self.changes(selection, options)?;
        let first = State::default().apply(&self.users_vars, &changes, |_, _| 0);
        for change in more(&first)?.into_iter().filter(|change| !change.is_empty()) {
            append(&mut changes, change);
        }
        let mut state = self.next_state(selection);
        state.is_for_command |= options.purpose == Purpose::Command && !options.command.is_empty();
        let mut vars = state.apply(&self.users_vars, &changes, |_, _| 0);
        state.write(&mut vars);
        Ok(vars)
    }

    /// The variables for an interactive shell, and what is wrong, if anything.
    pub fn for_shell(&self, refresh: Refresh) -> (Vars, Option<Error>) {
        let planned =
            self.select(None).and_then(|selection| Ok((self.changes(&selection, Purpose::Shell.into())?, selection)));
        let (mut state, changes, complaint) = match planned {
            Ok((changes, selection)) => (self.next_state(&selection), changes, self.require_complete(&selection).err()),
            Err(cause) => {
                let guard = self.guard_against_other_nvcc().map(|shims| Change::Prepend("PATH", vec![shims]));
                (State::default(), guard.into_iter().collect(), Some(cause))
            }
        };
        let python = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| self.users_vars.text(name).unwrap_or_default());
        state.python = state::digest(&python.join("\n"));
        state.complaint = complaint.as_ref().map(|cause| state::digest(&cause.message)).unwrap_or_default();

        // The user's order stands until the toolkit or the Python environment changes, or another nvcc gets ahead.
        let is_settled = refresh == Refresh::Later
            && (&state.toolkit, state.is_default, &state.python)
                == (&self.state.toolkit, self.state.is_default, &self.state.python);
        let position = |name: &str, users_entries: &[PathBuf]| {
            let former = self.state.position(name, &self.context.vars.list(name), users_entries).unwrap_or(0);
            let first_competitor = if name == "PATH" {
                users_entries.iter().position(|entry| entry.is_absolute() && entry.join("nvcc").exists())
            } else if is_settled {
                None
            } else {
                Some(0)
            };
            former.min(first_competitor.unwrap_or(former))
        };
        let mut vars = state.apply(&self.users_vars, &changes, position);
        state.write(&mut vars);
        (vars, complaint)
    }

    /// The folder for `PATH` that keeps another nvcc from standing in for a toolkit that is missing, or that goes.
    fn guard_against_other_nvcc(&self) -> Option<PathBuf> {
        self.users_vars.program("nvcc")?;
        self.context.stores().map(Store::compiler_shims).find(|shims| shims.join("nvcc").exists())
    }

    fn next_state(&self, selection: &Selection) -> State {
        let mut state = State::for_selection(selection);
        if selection.asked.reason == Reason::Inherited {
            (state.folder, state.is_for_command) = (self.state.folder.clone(), true);
        } else {
            state.folder = self.context.cwd().ok().map(Into::into);
        }
        let is_still_on_path =
            |root: &PathBuf| self.users_vars.list("PATH").iter().any(|entry| entry.parent() == Some(root));
        state.external = match &selection.asked.reason {
            Reason::Yielded(ExternalToolkit { root, sign: Sign::Path }) => Some(root.clone()),
            _ => self.state.external.clone().filter(is_still_on_path),
        };
        state
    }
}

impl Environment<'_> {
    /// The newest CUDA that the toolkit, or a framework beside it, asks of the driver.
    pub fn needed_cuda(&self, asked: &ToolkitRequest, toolkit: &Version) -> Version {
        forward_compat::needed(toolkit, &self.python(asked, Purpose::Command.into()))
    }
}
