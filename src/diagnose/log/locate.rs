//! For something that a log misses: what provides it, and where that is on this machine.

use std::path::{Path, PathBuf};

use super::not_found::{FileKind, NotFound};
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::missing::{User, missing_libraries};
use crate::diagnose::faults::{driver, loadable};
use crate::diagnose::fix::{Command, Fix, InstallOptions, RELOAD_SHELL, Step};
use crate::diagnose::remedies;
use crate::export::conda;
use crate::host::driver::Host;
use crate::host::layout;
use crate::model::component::{self, Profile};
use crate::model::library::Library;
use crate::model::library::{is_driver, stem};
use crate::model::version::Version;
use crate::python::{self, lending};
use crate::util::{files, text};

pub fn explain(facts: &Facts, not_found: &NotFound, line: &str, findings: &[Finding]) -> Vec<Finding> {
    if let Some(finding) = fixed_path(facts, not_found, line) {
        return vec![finding];
    }
    let related: &[Id] = match not_found.kind {
        FileKind::SharedLibrary => return at_run_time(facts, &not_found.name, findings),
        FileKind::Program => &[
            Id::RuntimeCompilerMissing,
            Id::CudaHomeInvalid,
            Id::SelectionBroken,
            Id::ToolkitDamaged,
            Id::NotActive,
            Id::ToolkitNotOnPath,
        ],
        FileKind::Target => &[Id::CmakeStaleCache, Id::CmakeOtherNvcc, Id::SelectionBroken, Id::ToolkitNotOnPath],
        FileKind::Header | FileKind::Library => &[Id::SelectionBroken],
    };
    let known: Vec<Finding> = findings.iter().filter(|finding| related.contains(&finding.id)).cloned().collect();
    if known.is_empty() { at_build_time(facts, not_found).into_iter().collect() } else { known }
}

/// A build that calls a tool by a path of its own, such as /usr/local/cuda/bin/nvcc.
fn fixed_path(facts: &Facts, not_found: &NotFound, line: &str) -> Option<Finding> {
    let mut words = line.split([' ', '\'', '"', ':']).map(Path::new);
    let path = words
        .find(|word| word.is_absolute() && word.ends_with(Path::new("bin").join(&not_found.name)) && !word.exists())?;
    let (root, _) = facts
        .toolkit()
        .filter(|(root, _)| not_found.kind == FileKind::Program && root.join("bin").join(&not_found.name).exists())?;
    if facts.vars.path("CUDA_HOME").is_some_and(|home| path.starts_with(home)) {
        return None;
    }
    let finding = Error.finding(
        Id::NotSearched,
        format!("the build calls {} by the path {}, where there is none", not_found.name, path.display()),
    );
    let fix = Fix::advice(
        "have the build take $CUDA_HOME instead; make often accepts NVCC=nvcc or CUDA_PATH=\"$CUDA_HOME\" as arguments",
    );
    Some(finding.evidence(format!("the toolkit is {}", root.display())).fix(fix))
}

fn at_build_time(facts: &Facts, not_found: &NotFound) -> Option<Finding> {
    let part = not_found.part()?;
    let Some((root, cuda)) = facts.toolkit() else {
        if let Some(folder) = facts.foreign_toolkits().iter().find_map(|(root, _)| folder_with(root, not_found)) {
            return not_searched(facts, not_found, &folder);
        }
        let finding =
            Error.finding(Id::ToolkitMissing, format!("{not_found} comes with a CUDA toolkit, and none is in use"));
        return Some(
            finding.evidence("no nvcc on PATH, and no pin").fix(with_part(part, |options| facts.pin_detected(options))),
        );
    };
    let libraries = facts.selection.iter().flat_map(|selection| &selection.libraries);
    let mut roots = [root].into_iter().chain(libraries.filter_map(|(_, installed)| Some(&*installed.as_ref()?.root)));
    match roots.find_map(|root| folder_with(root, not_found)) {
        Some(folder) => not_searched(facts, not_found, &folder),
        None => Some(absent(facts, not_found, part, (root, cuda))),
    }
}

/// The folder of a prefix that a build has to search.
fn folder_with(root: &Path, not_found: &NotFound) -> Option<PathBuf> {
    let name = not_found.name.trim_start_matches("CUDA::");
    let linkable = |name: &str| {
        let shared = format!("lib{name}.so");
        let real = layout::folder_of_library(root, &shared)
            .or_else(|| layout::folder_of_library(root, &format!("lib{name}.a")));
        real.or_else(|| layout::folder_of_stub(root, &shared))
    };
    match not_found.kind {
        FileKind::Header => layout::folder_of_header(root, name),
        FileKind::Program => Some(root.join("bin")).filter(|bin| bin.join(name).exists()),
        FileKind::Target if name == "cuda_driver" => linkable("cuda"),
        FileKind::Target => linkable(name).or_else(|| layout::folder_of_header(root, name)),
        FileKind::Library | FileKind::SharedLibrary => linkable(name),
    }
}

fn not_searched(facts: &Facts, not_found: &NotFound, folder: &Path) -> Option<Finding> {
    let (variable, who) =
        match not_found.kind {
            FileKind::Header => ("CPATH", "the compiler"),
            FileKind::Library | FileKind::SharedLibrary => ("LIBRARY_PATH", "the linker"),
            FileKind::Program => ("PATH", "the shell"),
            FileKind::Target => {
                let finding = Error.finding(
                    Id::NotSearched,
                    format!("the toolkit has what {not_found} stands for, but CMake did not look"),
                );
                return Some(finding.evidence(folder.display()).fix(Fix::advice(
                    "call find_package(CUDAToolkit) before the target is used, with a recent CMake",
                )));
            }
        };
    if facts.vars.list(variable).iter().any(|entry| files::same_file(entry, folder)) {
        return None;
    }
    let finding =
        Error.finding(Id::NotSearched, format!("{not_found} is in {}, where {who} does not look", folder.display()));
    Some(
        finding
            .evidence(format!("{variable} lacks that folder"))
            .fix(Fix::from(Step::Prepend(variable, folder.to_path_buf()))),
    )
}

fn absent(facts: &Facts, not_found: &NotFound, part: &'static str, (root, cuda): (&Path, &Version)) -> Finding {
    let sites = facts.python.as_ref().map(|python| &python.sites[..]).unwrap_or_default();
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
    let finding = Error.finding(
        Id::ComponentMissing,
        format!("{not_found} needs the part {part}, which CUDA {} lacks here", cuda.series()),
    );
    let ours = facts
        .selected()
        .filter(|toolkit| files::same_file(&toolkit.root, root))
        .and_then(|toolkit| toolkit.installed.as_ref());
    let (series, is_pinned) = (cuda.series(), facts.is_in_project());
    let fix = match (ours, &lender) {
        (Some(installed), _) if installed.header.has(part) && Library::named(part).is_none() => {
            let message = format!("the {part} of CUDA {series} from {} has no {not_found}", installed.header.source);
            return Finding { message, ..finding }.evidence(evidence).fix(
                Fix::from(Command::Repair)
                    .remark("if it is sound, the project needs another release, or NVIDIA's own archives"),
            );
        }
        (Some(_), _) if Library::named(part).is_some() && is_pinned => {
            Fix::from(Command::AddLibrary(part.into())).then(RELOAD_SHELL)
        }
        (Some(_), _)
            if Library::named(part).is_none()
                && let Some(toolkit) = facts.selected() =>
        {
            remedies::add_components(toolkit, &[part])
        }
        (None, Some(lender)) if not_found.kind == FileKind::Header => {
            Fix::from(Step::Prepend("CPLUS_INCLUDE_PATH", lender.folder.join("include").to_path_buf()))
        }
        (None, _)
            if python::is_conda(root)
                && let Some(package) = conda::package_of(part) =>
        {
            Fix::system(format!("conda install {package} cuda-version={series}"))
        }
        _ => with_part(part, |options| facts.pin(&series, options)),
    };
    Finding { addable: ours.map(|_| part), ..finding.evidence(evidence).fix(fix) }
}

/// A library that the log names is looked up even if no package needs it.
pub fn at_run_time(facts: &Facts, soname: &str, findings: &[Finding]) -> Vec<Finding> {
    let is_cause = |finding: &&Finding| match finding.id {
        Id::WslBareLibcuda => soname == "libcuda.so",
        // Numba and others open a library without a version by its path below CUDA_HOME.
        Id::CudaHomeInvalid => finding.severity == Error && soname.ends_with(".so") && !is_driver(soname),
        _ => finding.missing.iter().any(|name| name == soname),
    };
    let causes: Vec<Finding> = findings.iter().filter(is_cause).cloned().collect();
    if !causes.is_empty() {
        return causes;
    }
    if let Some(found) = facts.loader.find(soname, &[]) {
        let process = facts.loader.load(found);
        return loadable::LoadCheck::default().library(facts, &process[0], &process).into_iter().collect();
    }
    vec![match facts.python_copy(soname) {
        _ if is_driver(soname) => without_driver(facts, soname),
        Some(copy) => Error
            .finding(Id::LibraryMissing, format!("{soname} is in a wheel, where this program does not look"))
            .evidence(copy.display())
            .fix(Fix::from(Step::Prepend("LD_LIBRARY_PATH", copy.parent().unwrap_or(&copy).to_path_buf()))),
        None => missing_libraries(facts, User::Program, &[soname], "the loader does not find it"),
    }]
}

/// A build that only has to start a program, or link against a library, can do with the stub.
fn without_driver(facts: &Facts, soname: &str) -> Finding {
    let finding = Error.finding(Id::DriverMissing, format!("{soname} is part of the driver, which this machine lacks"));
    if facts.driver.level.is_known() || matches!(facts.driver.host, Host::Wsl2 | Host::Jetson) {
        return driver::lacks(facts, soname);
    }
    let name = format!("{}.so", stem(soname));
    let stubs = facts.toolkit().and_then(|(root, _)| layout::folder_of_stub(root, &name));
    let Some(stub) = stubs.map(|folder| folder.join(&name)) else {
        let fix = if facts.driver.host == Host::Container {
            driver::lacks(facts, soname).fix
        } else {
            Fix::advice("run it on a machine with NVIDIA's driver")
        };
        return finding.evidence("the loader does not find it").fix(fix);
    };
    let export = "export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$stubs\"";
    let link = format!("stubs=$(mktemp -d) && ln -s {} \"$stubs\"/{}", text::typed(&stub), text::typed(soname));
    finding
        .evidence(format!("the toolkit's stub, {}, can stand in for it during a build", stub.display()))
        .fix(Fix::from(Step::Script(format!("{link} && {export}"))).remark("for this build only; running needs a GPU"))
}

/// Pins a toolkit with the smallest install that has `part`.
fn with_part(part: &str, pin: impl FnOnce(InstallOptions) -> Fix) -> Fix {
    let minimal = InstallOptions::with_profile(Profile::Minimal);
    let pinned = match Library::named(part) {
        Some(_) => pin(minimal).then(Command::AddLibrary(part.into())),
        None if component::profile_of(part) == Profile::Minimal => pin(minimal),
        None => pin(InstallOptions::with_components(&[part])),
    };
    pinned.then(RELOAD_SHELL)
}

/// cudaup takes its own folders out of the variables before it sets them, so a fix must not put one there.
pub fn that_lasts(facts: &Facts, log: &super::Log, finding: Finding) -> Finding {
    let [Step::Prepend(variable, folder)] = &finding.fix.steps[..] else { return finding };
    let flag = match *variable {
        "CPATH" => "-I\"$CUDA_HOME/include\"",
        "LIBRARY_PATH" if folder.ends_with("stubs") => "-L\"$CUDA_HOME/lib64/stubs\"",
        "LIBRARY_PATH" => "-L\"$CUDA_HOME/lib64\"",
        _ => return finding,
    };
    if !facts.is_cudaups(folder) {
        return finding;
    }
    let or_else = if log.command.is_empty() { ", or start it with `cudaup run --`" } else { "" };
    finding.fix(Fix::advice(format!("add {flag} to the build's flags{or_else}")))
}
