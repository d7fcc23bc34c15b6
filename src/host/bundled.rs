//! Run-times other than a visible Python environment, as far as they bring NVIDIA's libraries of their own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::elf::Elf;
use crate::model::library::is_cuda_soname;
use crate::util::vars::Vars;
use crate::util::{files, text};

/// They mark a Julia project in their folder and below.
pub const JULIA_PROJECT_FILES: [&str; 2] = ["Project.toml", "JuliaProject.toml"];

/// The file or command that shows that such a run-time may start here.
pub fn with_own_libraries(vars: &Vars, cwd: &Path, command: &[OsString]) -> Option<PathBuf> {
    if brings_own_environment(command) {
        return command.first().map(PathBuf::from);
    }
    let project = JULIA_PROJECT_FILES.iter().find_map(|name| Some(files::ancestors_with(cwd, name).next()?.join(name)));
    let has_cuda = |manifest: &PathBuf| text::read_or_empty(manifest, 4 << 20).contains("deps.CUDA_Runtime_jll]]");
    project.or_else(|| julias_shared_manifests(vars).into_iter().find(has_cuda))
}

/// The folder of the environments that `julia` takes outside a project.
pub fn julias_shared_environments(vars: &Vars) -> Option<PathBuf> {
    let named = vars.list("JULIA_DEPOT_PATH").into_iter().next().filter(|depot| depot.is_absolute());
    Some(named.or_else(|| Some(vars.path("HOME")?.join(".julia")))?.join("environments"))
}

pub fn julias_shared_manifests(vars: &Vars) -> Vec<PathBuf> {
    let environments = julias_shared_environments(vars).map(|folder| files::children(&folder)).unwrap_or_default();
    environments.into_iter().map(|environment| environment.join("Manifest.toml")).collect()
}

fn brings_own_environment(command: &[OsString]) -> bool {
    let Some((program, arguments)) = command.split_first() else { return false };
    let adds_packages = |word: &OsString| {
        let word = word.to_string_lossy();
        let is_script_with_dependencies = || {
            files::read_start(Path::new(&*word), 64_000)
                .is_ok_and(|start| text::decode(&start).contains("# /// script"))
        };
        ["tool", "-w", "--isolated", "--script"].contains(&&*word)
            || word.starts_with("--with")
            || (word.ends_with(".py") && is_script_with_dependencies())
    };
    match files::name(Path::new(program)) {
        "julia" | "uvx" | "pipx" => true,
        "uv" => arguments.iter().any(adds_packages),
        _ => false,
    }
}

/// Whether the command is a program that was linked with one of NVIDIA's libraries, and embeds no framework.
pub fn is_native_cuda_program(vars: &Vars, command: &[OsString]) -> bool {
    let Some(program) = command.first() else { return false };
    let name = program.to_string_lossy();
    let path = if name.contains('/') { Some(program.into()) } else { vars.command(&name) };
    let needed = path.and_then(|path| Elf::read(&path).ok()).map(|elf| elf.needed).unwrap_or_default();
    let is_frameworks = |name: &String| ["libpython", "libtorch", "libc10"].iter().any(|start| name.starts_with(start));
    needed.iter().any(|name| is_cuda_soname(name)) && !needed.iter().any(is_frameworks)
}

/// The `lib` of each artifact, if this is a Julia project or Julia's shared environment has CUDA.
pub fn julias_library_folders(vars: &Vars, cwd: &Path) -> Vec<PathBuf> {
    let environments = with_own_libraries(vars, cwd, &[]).and(julias_shared_environments(vars));
    let artifacts = environments.map(|folder| files::children(&folder.with_file_name("artifacts"))).unwrap_or_default();
    artifacts.into_iter().map(|artifact| artifact.join("lib")).collect()
}
