//! Which program a call of `nvcc`, or of another CUDA tool, really runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Launch;
use super::{Environment, Options, Purpose, runpath};
use crate::model::component;
use crate::project::{Project, pin};
use crate::selection::{Reason, Selection, Toolkit, ToolkitRequest, VERSION_VARIABLE};
use crate::store::views::{self, View};
use crate::store::{Installed, PackageKind};
use crate::util::error::{Error, Result, error};
use crate::util::vars::{self, Vars};
use crate::util::{files, text};

impl Environment<'_> {
    /// What applies to a tool that is started here, by a build that may have begun somewhere else.
    pub fn select_for_tools(&self) -> Result<Selection> {
        let named = self.users_vars.text(VERSION_VARIABLE);
        let inherited = match &self.state.folder {
            Some(_) if self.state.is_for_command && named.as_ref().is_none_or(|name| *name == self.state.toolkit) => {
                self.asked_by_outer_command()?
            }
            Some(folder) if named.is_none() => self.asked_by_outer_pin(folder)?,
            _ => None,
        };
        match inherited {
            Some(asked) => asked.select(self.context),
            None => self.select(None),
        }
    }

    /// The toolkit of the `run` or `exec` that this process runs under.
    pub(super) fn asked_by_outer_command(&self) -> Result<Option<ToolkitRequest>> {
        let (Some(folder), Ok(request)) = (&self.state.folder, self.state.toolkit.parse()) else { return Ok(None) };
        let project = self.context.project_around(folder)?;
        Ok(Some(ToolkitRequest { request, reason: Reason::Inherited, project }))
    }

    /// The pin that covers `folder` now. It also covers pinned folders below it, and folders without a pin.
    fn asked_by_outer_pin(&self, folder: &Path) -> Result<Option<ToolkitRequest>> {
        let cwd = self.context.cwd().unwrap_or(folder);
        if cwd == folder {
            return Ok(None);
        }
        let Some(outer) = Project::locate(folder) else { return Ok(None) };
        if Project::locate(cwd).is_some_and(|nearest| nearest == outer || !nearest.starts_with(outer)) {
            return Ok(None);
        }
        let pin = outer.join(pin::FILE);
        let request = self.context.normalize_request(pin::read(&pin)?);
        Ok(Some(ToolkitRequest { request, reason: Reason::Pin(pin), project: self.context.project_around(outer)? }))
    }

    /// What a shim runs.
    pub fn launch(&self, tool: &str, view: Option<&View>, arguments: &[OsString]) -> Result<Launch> {
        let mut selection = self.select_for_tools()?;
        if let Some(view) = view
            && selection.asked.reason == Reason::Nothing
        {
            // Nothing contradicts the toolkit that a build folder remembers.
            let all = crate::selection::all_with_private(self.context);
            selection.toolkit = all.into_iter().find(|toolkit| files::same_file(&toolkit.root, &view.real_prefix));
        }
        if component::is_compiler_tool(tool) {
            self.refuse_mixed_toolkits(&selection, view)?;
        }
        let program = self.tool_path(&selection, tool)?;
        self.require_complete(&selection)?;
        let vars = if self.has_variables_of(&selection) {
            self.with_this_nodes_driver(&selection)?
        } else {
            self.for_program(&selection, Options { command: arguments, ..Purpose::Shim.into() })?
        };
        let mut arguments = arguments.to_vec();
        if tool == "nvcc" && runpath::nvcc_links(&arguments) {
            arguments.extend(runpath::nvcc_flags(&self.runpath(&selection, &vars)?));
        }
        Ok(Launch { program, arguments, vars })
    }

    /// Whether cudaup's variables in this environment were made for this toolkit and these libraries.
    fn has_variables_of(&self, selection: &Selection) -> bool {
        let is_same_toolkit = selection.toolkit.as_ref().is_some_and(|toolkit| toolkit.name == self.state.toolkit);
        // `run` adds the libraries that it has detected.
        is_same_toolkit
            && (self.state.is_for_command
                || self.state.libraries == crate::environment::selected_state::libraries_digest(selection))
    }

    /// The rest of the build takes headers and libraries from the variables, or from the folder above the tool.
    fn refuse_mixed_toolkits(&self, selection: &Selection, view: Option<&View>) -> Result<()> {
        let is_selected =
            |root: &Path| selection.toolkit.as_ref().is_some_and(|toolkit| files::same_file(&toolkit.root, root));
        let in_variables = self.state.value_of("CUDA_HOME").map(|root| views::resolve(Path::new(root)));
        let is_in_variables = |root: &Path| in_variables.as_ref().is_some_and(|other| files::same_file(other, root));
        if let Some(View { real_prefix, .. }) = view
            && !is_selected(real_prefix)
            && !is_in_variables(real_prefix)
        {
            return Err(remembered_toolkit(selection, real_prefix));
        }
        // A default yields at once to a variable that is set for one command.
        let has_yielded = matches!(selection.asked.reason, Reason::Yielded(_));
        match in_variables {
            Some(root) if !has_yielded && !is_selected(&root) => Err(stale_variables(selection, &root)),
            Some(_) if !has_yielded && !self.has_variables_of(selection) => Err(stale_libraries(selection)),
            _ => Ok(()),
        }
    }

    /// The variables as they are, but for a forward-compatibility package that another machine chose or lacked.
    pub fn with_this_nodes_driver(&self, selection: &Selection) -> Result<Vars> {
        let mut vars = self.context.vars.clone();
        let kinds: Vec<PathBuf> = self.context.stores().map(|store| store.folder_of(PackageKind::Compat)).collect();
        if !kinds.iter().any(|kind| kind.exists()) {
            return Ok(vars);
        }
        let right = self.inputs(selection, Purpose::Shim.into())?.and_then(|inputs| inputs.forward_compat.folder());
        let mut others = vars.list("LD_LIBRARY_PATH");
        others.retain(|entry| !kinds.iter().any(|kind| entry.starts_with(kind)));
        let entries: Vec<PathBuf> = right.into_iter().chain(others).collect();
        if entries.is_empty() {
            vars.unset("LD_LIBRARY_PATH");
        } else {
            vars.set("LD_LIBRARY_PATH", vars::join_list(&entries));
        }
        Ok(vars)
    }

    /// The real program behind a tool's name.
    pub fn tool_path(&self, selection: &Selection, tool: &str) -> Result<PathBuf> {
        let Some(toolkit) = &selection.toolkit else { return self.systems_tool(&selection.asked.reason, tool) };
        let library = selection.libraries.iter().find(|(request, _)| request.library.tools().any(|name| name == tool));
        let path = match library {
            Some((_, Some(installed))) => installed.root.join("bin").join(tool),
            _ => toolkit.root.join("bin").join(tool),
        };
        if !tool.contains('/') && path.is_file() {
            return Ok(path);
        }
        // A mere default takes away no tool that worked before, but for those of the compiler.
        let is_default = selection.asked.reason.is_default() && !component::is_compiler_tool(tool);
        if (is_default || component::is_standalone_tool(tool))
            && let Some(on_path) = self.users_vars.command(tool)
        {
            return Ok(on_path);
        }
        Err(error!("CUDA {} has no {tool}", toolkit.name).hint(how_to_get(toolkit, tool)))
    }

    fn systems_tool(&self, reason: &Reason, tool: &str) -> Result<PathBuf> {
        if let Some(on_path) = self.users_vars.command(tool) {
            return Ok(on_path);
        }
        if let Reason::Yielded(external) = reason {
            let path = external.root.join("bin").join(tool);
            if files::is_executable(&path) && !vars::is_shim(&path) {
                return Ok(path);
            }
        }
        let cause = match reason {
            Reason::Nothing => "there is no pin and no default".to_owned(),
            _ => format!("chosen by {reason}"),
        };
        Err(error!("there is no {tool} on PATH, and no toolkit is selected ({cause})")
            .hint("run `cudaup use VERSION` or `cudaup default VERSION`"))
    }

    /// The program that this shell would run for `tool`, if that is neither cudaup's doing nor in `toolkit`.
    pub fn tool_ahead_of(&self, toolkit: &Toolkit, tool: &str) -> Option<PathBuf> {
        let mut candidates = self.context.vars.list("PATH").into_iter().map(|folder| folder.join(tool));
        let first = candidates.find(|path| files::is_executable(path))?;
        let is_toolkits =
            first.starts_with(&toolkit.bin) || files::same_file(&first, &toolkit.root.join("bin").join(tool));
        (!is_toolkits && !vars::is_shim(&first)).then_some(first)
    }
}

/// A version that the user has named also holds for nested calls of cudaup, whatever is pinned where they run.
pub fn pass_down(vars: &mut Vars, selection: &Selection) {
    if matches!(selection.asked.reason, Reason::Argument | Reason::Variable) {
        vars.set(VERSION_VARIABLE, selection.toolkit.as_ref().map_or("system", |toolkit| &toolkit.name));
    }
}

const REFRESH: &str = "put `cudaup exec --` before the build's command, or run `eval \"$(cudaup env)\"` in this folder";

fn what_applies(selection: &Selection) -> String {
    format!("{} asks for {}", selection.asked.reason, selection.asked.request)
}

fn stale_variables(selection: &Selection, root: &Path) -> Error {
    error!("{}, but this command's variables are still those of {}", what_applies(selection), root.display())
        .hint(REFRESH)
}

fn stale_libraries(selection: &Selection) -> Error {
    error!("{}, but this command's variables name other libraries than cudaup.toml does", what_applies(selection))
        .hint(REFRESH)
}

fn remembered_toolkit(selection: &Selection, root: &Path) -> Error {
    error!("{}, but this build was set up with {}", what_applies(selection), root.display()).hint(
        "configure it again (for CMake, after `rm -r CMakeCache.txt CMakeFiles` in the build folder), \
         or start it with the same `cudaup run` as when you set it up",
    )
}

fn how_to_get(toolkit: &Toolkit, tool: &str) -> String {
    let Some((_, part)) = component::tools().find(|(name, _)| *name == tool) else {
        return text::did_you_mean(tool, component::tools().map(|(name, _)| name).collect::<Vec<_>>());
    };
    match &toolkit.installed {
        Some(installed) if installed.header.components.contains_key(part) => "run `cudaup verify --repair`".to_owned(),
        Some(Installed { header, .. })
            if !header.unconfirmed && !header.offered.is_empty() && !header.offered.contains(part) =>
        {
            format!(
                "{} has no {part} for this release; `cudaup component list` shows what it has, and NVIDIA's own archives may have more",
                header.source
            )
        }
        Some(_) => format!("run `{}`", toolkit.command_to_add(&[part])),
        None => format!(
            "a linked toolkit is not changed; `cudaup install {}` gives one that can be",
            toolkit.version.series()
        ),
    }
}
