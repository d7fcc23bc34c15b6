//! For something that a log misses: what provides it, and where that is on this machine.

use std::path::{Path, PathBuf};

use super::lack::{Kind, Lack};
use crate::diagnose::Finding;
use crate::diagnose::Severity::Error;
use crate::diagnose::checks::libraries::is_driver;
use crate::diagnose::checks::missing::{User, missing_libraries};
use crate::diagnose::checks::{loadable, present};
use crate::diagnose::machine::{APPLY, Machine};
use crate::export::conda;
use crate::host::layout;
use crate::model::component::{self, Profile};
use crate::model::library::Library;
use crate::model::version::Version;
use crate::python::{self, lending};
use crate::util::{files, text};

pub fn explain(machine: &Machine, lack: &Lack, line: &str, findings: &[Finding]) -> Vec<Finding> {
    if let Some(finding) = fixed_path(machine, lack, line) {
        return vec![finding];
    }
    let related: &[&str] = match lack.kind {
        Kind::SharedLibrary => return at_run_time(machine, &lack.name, findings),
        Kind::Program => {
            &["cuda-home-invalid", "selection-broken", "toolkit-damaged", "not-active", "toolkit-not-on-path"]
        }
        Kind::Target => &["cmake-stale-cache", "cmake-other-nvcc", "selection-broken", "toolkit-not-on-path"],
        Kind::Header | Kind::Library => &["selection-broken"],
    };
    let known: Vec<Finding> = findings.iter().filter(|finding| related.contains(&finding.id)).cloned().collect();
    if known.is_empty() { at_build_time(machine, lack).into_iter().collect() } else { known }
}

/// A build that calls a tool by a path of its own, such as /usr/local/cuda/bin/nvcc.
fn fixed_path(machine: &Machine, lack: &Lack, line: &str) -> Option<Finding> {
    let mut words = line.split([' ', '\'', '"', ':']).map(Path::new);
    let path =
        words.find(|word| word.is_absolute() && word.ends_with(Path::new("bin").join(&lack.name)) && !word.exists())?;
    let (root, _) = machine
        .toolkit()
        .filter(|(root, _)| lack.kind == Kind::Program && root.join("bin").join(&lack.name).exists())?;
    if machine.vars.path("CUDA_HOME").is_some_and(|home| path.starts_with(home)) {
        return None;
    }
    let finding = Error.finding(
        "not-searched",
        format!("the build calls {} by the path {}, where there is none", lack.name, path.display()),
    );
    let fix = "# have the build take $CUDA_HOME instead; make often accepts NVCC=nvcc or CUDA_PATH=\"$CUDA_HOME\" as arguments";
    Some(finding.evidence(format!("the toolkit is {}", root.display())).fix(fix))
}

fn at_build_time(machine: &Machine, lack: &Lack) -> Option<Finding> {
    let part = lack.part()?;
    let Some((root, cuda)) = machine.toolkit() else {
        if let Some(folder) = present::foreign_toolkits(machine).iter().find_map(|(root, _)| folder_with(root, lack)) {
            return not_searched(machine, lack, &folder);
        }
        let finding = Error.finding("toolkit-missing", format!("{lack} comes with a CUDA toolkit, and none is in use"));
        return Some(finding.evidence("no nvcc on PATH, and no pin").fix(format!(
            "{}{} && {APPLY}",
            machine.pin("--auto", ""),
            flag_for(part)
        )));
    };
    let libraries = machine.selection.iter().flat_map(|selection| &selection.libraries);
    let mut roots = [root].into_iter().chain(libraries.filter_map(|(_, installed)| Some(&*installed.as_ref()?.root)));
    match roots.find_map(|root| folder_with(root, lack)) {
        Some(folder) => not_searched(machine, lack, &folder),
        None => Some(absent(machine, lack, part, (root, cuda))),
    }
}

/// The folder of a prefix that a build has to search.
fn folder_with(root: &Path, lack: &Lack) -> Option<PathBuf> {
    let name = lack.name.trim_start_matches("CUDA::");
    let linkable = |name: &str| {
        let shared = format!("lib{name}.so");
        let real = layout::folder_of_library(root, &shared)
            .or_else(|| layout::folder_of_library(root, &format!("lib{name}.a")));
        real.or_else(|| layout::folder_of_stub(root, &shared))
    };
    match lack.kind {
        Kind::Header => layout::folder_of_header(root, name),
        Kind::Program => Some(root.join("bin")).filter(|bin| bin.join(name).exists()),
        Kind::Target if name == "cuda_driver" => linkable("cuda"),
        Kind::Target => linkable(name).or_else(|| layout::folder_of_header(root, name)),
        Kind::Library | Kind::SharedLibrary => linkable(name),
    }
}

fn not_searched(machine: &Machine, lack: &Lack, folder: &Path) -> Option<Finding> {
    let (variable, who) = match lack.kind {
        Kind::Header => ("CPATH", "the compiler"),
        Kind::Library | Kind::SharedLibrary => ("LIBRARY_PATH", "the linker"),
        Kind::Program => ("PATH", "the shell"),
        Kind::Target => {
            let finding = Error
                .finding("not-searched", format!("the toolkit has what {lack} stands for, but CMake did not look"));
            return Some(
                finding
                    .evidence(folder.display())
                    .fix("# call find_package(CUDAToolkit) before the target is used, with a recent CMake"),
            );
        }
    };
    if machine.vars.list(variable).iter().any(|entry| files::same_file(entry, folder)) {
        return None;
    }
    let finding =
        Error.finding("not-searched", format!("{lack} is in {}, where {who} does not look", folder.display()));
    Some(finding.evidence(format!("{variable} lacks that folder")).fix(Machine::with_entry(variable, folder)))
}

fn absent(machine: &Machine, lack: &Lack, part: &'static str, (root, cuda): (&Path, &Version)) -> Finding {
    let sites = machine.python.as_ref().map(|python| &python.sites[..]).unwrap_or_default();
    let lender = lending::lenders(sites, cuda.major()).into_iter().find(|lender| lender.part == part);
    let evidence = match &lender {
        Some(lender) => format!(
            "{} lacks it; the wheel {} has it in {}",
            root.display(),
            lender.package.name,
            lender.folder.display()
        ),
        None => format!("{} lacks it", root.display()),
    };
    let finding = Error
        .finding("component-missing", format!("{lack} needs the part {part}, which CUDA {} lacks here", cuda.series()));
    let ours = machine
        .selected()
        .filter(|toolkit| files::same_file(&toolkit.root, root))
        .and_then(|toolkit| toolkit.installed.as_ref());
    let (series, is_pinned) = (cuda.series(), machine.is_in_project());
    let fix = match (ours, &lender) {
        (Some(installed), _) if installed.header.has(part) && Library::named(part).is_none() => {
            let message = format!("the {part} of CUDA {series} from {} has no {lack}", installed.header.source);
            return Finding { message, ..finding }.evidence(evidence).fix(
                "cudaup verify --repair  # if it is sound, the project needs another release, or NVIDIA's own archives",
            );
        }
        (Some(_), _) if Library::named(part).is_some() && is_pinned => format!("cudaup library add {part} && {APPLY}"),
        (Some(_), _) if let Some(toolkit) = machine.selected().filter(|_| Library::named(part).is_none()) => {
            toolkit.command_to_add(&[part])
        }
        (None, Some(lender)) if lack.kind == Kind::Header => {
            Machine::with_entry("CPLUS_INCLUDE_PATH", &lender.folder.join("include"))
        }
        (None, _)
            if python::is_conda(root)
                && let Some(package) = conda::package_of(part) =>
        {
            format!("conda install {package} cuda-version={series}")
        }
        _ => format!("{}{} && {APPLY}", machine.pin(&series, ""), flag_for(part)),
    };
    Finding { addable: ours.map(|_| part), ..finding.evidence(evidence).fix(fix) }
}

/// What follows `cudaup use VERSION` to get a part.
fn flag_for(part: &str) -> String {
    match Library::named(part) {
        Some(_) => format!(" --profile minimal && cudaup library add {part}"),
        None if component::profile_of(part) == Profile::Minimal => " --profile minimal".into(),
        None => format!(" -c {part}"),
    }
}

/// A library that the log names is looked up even if no package needs it.
fn at_run_time(machine: &Machine, soname: &str, findings: &[Finding]) -> Vec<Finding> {
    let is_cause = |finding: &&Finding| match finding.id {
        "driver-missing" | "wsl-bare-libcuda" => is_driver(soname),
        // Numba and others open a library without a version by its path below CUDA_HOME.
        "cuda-home-invalid" => finding.severity == Error && soname.ends_with(".so") && !is_driver(soname),
        _ => finding.missing.iter().any(|name| name == soname),
    };
    let causes: Vec<Finding> = findings.iter().filter(is_cause).cloned().collect();
    if !causes.is_empty() {
        return causes;
    }
    if let Some(found) = machine.loader.find(soname, &[]) {
        let process = machine.loader.load(found);
        return loadable::LoadCheck::default().library(machine, &process[0], &process).into_iter().collect();
    }
    vec![match machine.python_copy(soname) {
        _ if is_driver(soname) => without_driver(machine, soname),
        Some(copy) => Error
            .finding("library-missing", format!("{soname} is in a wheel, where this program does not look"))
            .evidence(copy.display())
            .fix(Machine::with_entry("LD_LIBRARY_PATH", copy.parent().unwrap_or(&copy))),
        None => missing_libraries(machine, User::Program, &[soname], "the loader does not find it"),
    }]
}

/// A build that only has to start a program, or link against a library, can do with the stub.
fn without_driver(machine: &Machine, soname: &str) -> Finding {
    let finding = Error.finding("driver-missing", format!("{soname} is part of the driver, which this machine lacks"));
    let name = format!("{}.so", crate::diagnose::checks::libraries::stem(soname));
    let stubs = machine.toolkit().and_then(|(root, _)| layout::folder_of_stub(root, &name));
    let Some(stub) = stubs.map(|folder| folder.join(&name)).filter(|_| machine.driver.module.is_none()) else {
        return finding.evidence("the loader does not find it").fix("# run it on a machine with NVIDIA's driver");
    };
    let link = format!("stubs=$(mktemp -d) && ln -s {} \"$stubs\"/{}", text::typed(&stub), text::typed(soname));
    finding.evidence(format!("the toolkit's stub, {}, can stand in for it during a build", stub.display())).fix(format!(
        "{link} && export LD_LIBRARY_PATH=\"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}$stubs\"  # for this build only; running needs a GPU"
    ))
}
