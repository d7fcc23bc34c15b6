//! `cudaup hook`, and the refresh that the hook calls.

use std::ffi::OsString;
use std::time::SystemTime;

use crate::environment::state::{self, State};
use crate::environment::watch_list::WatchList;
use crate::environment::{Environment, Refresh};
use crate::project::{self, Project};
use crate::selection::Context;
use crate::shell::{self, Language, Shell};
use crate::store::shims;
use crate::util::error::{Error, Result};
use crate::util::vars::Vars;
use crate::util::{runtime_dir, ui};

/// The hidden command that prints what has to change in the calling shell.
pub const REFRESH: &str = "hook-refresh";

/// The hidden command that corrects an inherited forward-compatibility package, for a login shell without a prompt.
pub const REFRESH_DRIVER: &str = "hook-refresh-driver";

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the code
    #[arg(value_parser = super::flags::shell_parser())]
    shell: &'static dyn Shell,
}

pub fn print(vars: &Vars, args: &Args) -> Result<()> {
    let executable = match Context::load(vars.clone()) {
        Ok(context) => context.store.executable(vars)?,
        Err(_) => shims::executable(vars)?,
    };
    ui::print(shell::hook_script(args.shell, &executable))
}

/// Never fails: whatever is wrong costs one line, once, and leaves a usable shell.
///
/// The arguments are the shell, then `--fresh`, `--watch` or nothing, then `LD_LIBRARY_PATH` if it is set. The hook
/// moves that variable here because the loader would search each of its folders for cudaup's own libraries.
pub fn refresh(mut vars: Vars, arguments: &[OsString]) -> Result<()> {
    let started = SystemTime::now();
    let argument = |index: usize| arguments.get(index).and_then(|word| word.to_str()).unwrap_or_default();
    match arguments.get(2) {
        Some(value) => vars.set("LD_LIBRARY_PATH", value),
        // csh cannot set a variable for one command.
        None if argument(0) == "tcsh" => {}
        None => vars.unset("LD_LIBRARY_PATH"),
    }
    let refresh = if argument(1) == "--fresh" { Refresh::First } else { Refresh::Later };
    let (new, complaint) = next_vars(&vars, refresh);
    if let Some(cause) = &complaint
        && State::read(&vars).complaint != state::digest(&cause.message)
    {
        ui::labelled("cudaup", ui::YELLOW, &cause.one_line());
    }
    if new.path("CUDA_HOME") != vars.path("CUDA_HOME") {
        warn_of_stale_cmake_folder(&new);
    }
    let language = shell::language_of(argument(0));
    let mut code = shell::difference(language, &vars, &new)?;
    // The check reads the project twice more, and a long file that is faulty has no digest to make that cheap.
    let is_costly = complaint.is_some() && has_long_project_file();
    if !argument(1).is_empty() && !is_costly {
        code.extend(watch_list_check(language, &new, refresh, started).unwrap_or_default());
    }
    ui::print(code)
}

/// The argument is the shell.
pub fn refresh_driver(vars: Vars, arguments: &[OsString]) -> Result<()> {
    let context = Context::load(vars)?.with_cached_lock();
    let environment = Environment::of(&context);
    let new = environment.with_this_nodes_driver(&environment.select_for_tools()?)?;
    let language = shell::language_of(arguments.first().and_then(|name| name.to_str()).unwrap_or_default());
    ui::print(shell::difference(language, &context.vars, &new)?)
}

fn warn_of_stale_cmake_folder(vars: &Vars) {
    let cwd = std::env::current_dir().unwrap_or_default();
    let root = vars.path("CUDA_HOME").and_then(crate::store::views::real_prefix);
    if let Some(cache) =
        Project::locate(&cwd).zip(root).and_then(|(project, root)| crate::run::cmake::stale_folder(project, &root))
    {
        let (folder, removal) = (cache.folder.display(), cache.removal());
        ui::labelled(
            "cudaup",
            ui::YELLOW,
            &format!("the CMake build in {folder} remembers another toolkit; run `{removal}` and configure again"),
        );
    }
}

fn has_long_project_file() -> bool {
    let cwd = std::env::current_dir().unwrap_or_default();
    let Some(folder) = Project::locate(&cwd) else { return false };
    let is_long = |name: &&str| folder.join(name).metadata().is_ok_and(|file| file.len() > project::SHORT_FILE);
    [project::manifest::FILE, project::lock::FILE].iter().any(is_long)
}

fn next_vars(vars: &Vars, refresh: Refresh) -> (Vars, Option<Error>) {
    match Context::load(vars.clone()) {
        Ok(context) => Environment::of(&context.with_cached_lock()).for_shell(refresh),
        Err(cause) => {
            let mut new = State::read(vars).undo(vars, &[]);
            State::for_complaint(&cause.message).write(&mut new);
            (new, Some(cause))
        }
    }
}

/// `None` unless another refresh would leave `vars` as they are.
fn watch_list_check(language: &dyn Language, vars: &Vars, refresh: Refresh, started: SystemTime) -> Option<Vec<u8>> {
    let folder = runtime_dir::folder(vars)?;
    if refresh == Refresh::First {
        runtime_dir::sweep(&folder);
    }
    let ((again, _), mut names) = Vars::read_by(|| next_vars(vars, Refresh::Later));
    if again != *vars {
        return None;
    }
    // The library that finds the settings reads these itself.
    names.extend(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(Into::into));
    let context = Context::load(vars.clone()).ok()?.with_cached_lock();
    language.watch_list_check(&WatchList::of(&Environment::of(&context), names, started)?, &folder)
}
