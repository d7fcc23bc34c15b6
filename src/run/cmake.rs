//! Stops a build whose CMake folder remembers another toolkit.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command_line::{is_build, may_start_cmake, words};
use crate::environment::cross;
use crate::event::RunEvent;
use crate::host::cmake_cache::Cache;
use crate::selection::Toolkit;
use crate::store::views;
use crate::util::error::{Error, Result, error};
use crate::util::{files, text};

const MAX_CACHES_AT_PROMPT: usize = 4;

/// `run_command` is how the user started `run`, up to the `--`.
pub fn check(
    command: &[OsString],
    cwd: &Path,
    toolkit: &Toolkit,
    private_folders: &[PathBuf],
    run_command: &str,
) -> Result<()> {
    let words = words(command);
    if renews(&words) {
        return Ok(());
    }
    let (caches, builds) = caches_of(command, cwd);
    let resolve = |path: &Path| {
        if private_folders.iter().any(|folder| path.starts_with(folder)) {
            toolkit.root.clone()
        } else {
            views::resolve(path)
        }
    };
    let stale = |cache: &Cache| Some(refusal(cache, cache.other_toolkit(&toolkit.root, resolve)?, toolkit));
    let Some((cache, cause)) = caches.iter().find_map(|cache| Some((cache, stale(cache)?))) else { return Ok(()) };
    let cause = cause.run(cache.renewal(run_command));
    // Some people keep a build folder for each toolkit, and their script picks one.
    let has_current_one = caches.iter().any(|cache| cache.names_toolkit() && stale(cache).is_none());
    if builds && !has_current_one {
        return Err(cause);
    }
    RunEvent::StaleCmakeFolder { cause: &cause }.report();
    Ok(())
}

/// CMake reads the variables that make it cross-compile only when it first configures a folder.
pub fn check_target(command: &[OsString], cwd: &Path, is_cross: bool, run_command: &str) -> Result<()> {
    if !is_build(command, cwd) {
        return Ok(());
    }
    let (caches, builds) = caches_of(command, cwd);
    // A toolchain file of the user's own may be for either side.
    let is_other = |cache: &Cache| match cache.value("CMAKE_TOOLCHAIN_FILE") {
        Some(file) => !is_cross && file.ends_with(cross::TOOLCHAIN),
        None => is_cross,
    };
    match caches.first() {
        Some(cache) if builds && !renews(&words(command)) && caches.iter().all(is_other) => {
            let side = if is_cross { "this machine" } else { "--target linux-sbsa" };
            Err(error!("the CMake build in {} was configured for {side}", text::typed(&cache.folder))
                .run(cache.renewal(run_command)))
        }
        _ => Ok(()),
    }
}

fn renews(words: &[String]) -> bool {
    words.iter().any(|word| ["--fresh", "rm"].contains(&&**word) || word.starts_with("-DCMAKE_CUDA_COMPILER"))
}

/// The build folders that a command may use, and whether it will start CMake.
fn caches_of(command: &[OsString], cwd: &Path) -> (Vec<Cache>, bool) {
    let words = words(command);
    let named = named_folders(&words, cwd);
    let names_build_tool = words.iter().any(|word| ["make", "ninja"].contains(&files::name(Path::new(word))));
    let builds = (names_build_tool && !named.is_empty()) || may_start_cmake(command, cwd);
    let caches = match Cache::read(cwd.to_owned()) {
        _ if !named.is_empty() => named.into_iter().filter_map(Cache::read).collect(),
        Some(here) => vec![here],
        None => Cache::near(cwd).collect(),
    };
    (caches, builds)
}

/// For `exec`, which looks at no folder unless the command may start CMake.
pub fn check_if_started(command: &[OsString], cwd: &Path, toolkit: &Toolkit, run_command: &str) -> Result<()> {
    if !may_start_cmake(command, cwd) {
        return Ok(());
    }
    check(command, cwd, toolkit, &[], run_command)
}

/// For the hook. A build that has only C++ takes the headers from the remembered toolkit, and calls no nvcc that would stop.
pub fn stale_folder(project: &Path, toolkit_root: &Path) -> Option<Cache> {
    let caches: Vec<Cache> = Cache::near(project).take(MAX_CACHES_AT_PROMPT).filter(Cache::names_toolkit).collect();
    let are_all_stale = caches.iter().all(|cache| cache.other_toolkit(toolkit_root, views::resolve).is_some());
    if are_all_stale { caches.into_iter().next() } else { None }
}

fn refusal(cache: &Cache, line: &str, toolkit: &Toolkit) -> Error {
    let folder = text::typed(&cache.folder);
    error!("CUDA {} applies here, but the CMake build in {folder} remembers another toolkit: {line}", toolkit.name)
}

/// The build folders that the command names, whether they exist yet or not.
fn named_folders(words: &[String], cwd: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for (position, word) in words.iter().enumerate().skip(1) {
        let follows_flag = ["-B", "--build"].contains(&&*words[position - 1]);
        let attached = word.strip_prefix("-B").or(word.strip_prefix("-C")).filter(|name| !name.is_empty());
        let folder = files::without_parent_steps(&cwd.join(attached.unwrap_or(word)));
        let is_cmakes_flag = (follows_flag || word.starts_with("-B")) && words.iter().any(|it| it.ends_with("cmake"));
        if word != "-B" && (is_cmakes_flag || folder.join("CMakeCache.txt").exists()) {
            folders.push(folder);
        }
    }
    folders
}
