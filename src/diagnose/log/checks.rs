//! Causes that follow from the versions, paths and packages that a log itself states.

use std::path::Path;

use super::bounds::versions;
use super::{LogMatch, Symptom};
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::architecture::{self, Asker};
use crate::diagnose::faults::{cpu_only, driver, loadable, missing};
use crate::diagnose::fix::{Command, Fix, InstallOptions, RELOAD_SHELL};
use crate::host::loader::{Found, Rule};
use crate::model::compat::{self, Capability};
use crate::model::version::Version;
use crate::python::packages::normal_name;

/// For a known error that the checks of the machine alone have not explained.
pub const CHECKS: [fn(&Facts, &LogMatch) -> Option<Finding>; 13] = [
    refused_toolkit,
    super::stated::flag,
    named_compiler,
    ptx_compiler,
    super::sources::old_standard,
    torch_cuda,
    architecture,
    cudnn,
    old_runtime,
    cpu_only,
    no_toolkit,
    python_headers,
    companion,
];

/// The compiler that nvcc would pick is sound, so the build has handed it the default one.
fn named_compiler(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let limit = versions(log_match.line.split_once("later than")?.1).next()?.major();
    let default = facts.vars.program("g++")?;
    let gcc = crate::host::compiler::gcc_major(&default).filter(|gcc| *gcc > limit)?;
    let message =
        format!("nvcc accepts gcc up to {limit}, and the build hands it gcc {gcc} in place of its own choice");
    let own =
        facts.compiler.as_ref().filter(|compiler| compiler.gcc.as_ref().is_some_and(|gcc| gcc.major() <= limit))?;
    let fix = Fix::advice(format!(
        "give the build {} as CUDA's host compiler, or start it with `cudaup run --`",
        own.path.display()
    ));
    Some(Error.finding(Id::HostCompilerTooNew, message).evidence(default.display()).fix(fix))
}

/// The build has a list of releases, and does not say which. The newest that the project accepts is the likeliest.
fn refused_toolkit(facts: &Facts, _: &LogMatch) -> Option<Finding> {
    let (root, cuda) = facts.toolkit()?;
    let is_wanted = |other: &Version| {
        facts.crate_limit().is_some_and(|limit| other.major() == limit.newest_cuda.major()) && *other != cuda.series()
    };
    let fix = if facts.crate_limit().is_some() {
        facts.change_toolkit(is_wanted)
    } else {
        Fix::from(Command::Suggest(None)).remark("or take a release that the project's own instructions name")
    };
    Some(
        Error
            .finding(Id::SourceForAnotherCuda, format!("the build does not accept CUDA {}", cuda.series()))
            .evidence(root.display())
            .fix(fix),
    )
}

/// Error 221.
fn ptx_compiler(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let Symptom::Known(error) = log_match.symptom else { return None };
    error.causes().find(|id| *id == Id::CompatIncomplete)?;
    let soname = "libnvidia-ptxjitcompiler.so.1";
    (facts.driver.level.is_known() && facts.loader.find(soname, &[]).is_none()).then(|| driver::lacks(facts, soname))
}

/// PyTorch, DeepSpeed and Apex name the CUDA that torch was built with, in an environment that may not be this one.
fn torch_cuda(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let built = versions(&log_match.after).next().filter(|built| compat::all_series().contains(built))?;
    let found = facts.toolkit().map(|(_, cuda)| cuda.series());
    if found.as_ref() == Some(&built) {
        return None;
    }
    let found = found.map_or("no toolkit is in use".into(), |found| format!("the toolkit is {found}"));
    let finding =
        Error.finding(Id::TorchToolkitMismatch, format!("the build wants torch's own CUDA, {built}, and {found}"));
    Some(finding.evidence("the log names that CUDA").fix(facts.change_toolkit(|cuda| *cuda == built)))
}

fn architecture(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let mut quoted = log_match.line.split('\'').filter(|word| word.starts_with("sm_") || word.starts_with("compute_"));
    architecture::architecture(facts, &Capability::from_number(quoted.next()?)?, Asker::Log)
}

fn cudnn(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let mut stated = versions(log_match.after.lines().next()?).filter(|version| version.parts().len() == 3);
    let (loaded, wanted) = stated.next().zip(stated.next()).filter(|(loaded, wanted)| loaded < wanted)?;
    let name = format!("libcudnn.so.{}", loaded.major());
    let wheel = facts.python_copy(&name).and_then(|copy| facts.owner(&copy));
    let fix = missing::newer_cudnn(facts, wheel, &wanted);
    let finding = Error
        .finding(Id::CudnnTooOld, format!("the program needs cuDNN {} or newer, and gets {loaded}", wanted.series()));
    Some(finding.evidence("the log names both").fix(fix))
}

/// The loader's words are: PATH: version `NAME' not found (required by FILE).
fn old_runtime(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let (before, after) = log_match.line.split_once(": version `")?;
    let (path, version) = (Path::new(before.rsplit(' ').next()?), after.split('\'').next()?);
    let user = after.rsplit_once('/').map_or("the program", |(_, name)| name.trim_end_matches(')'));
    let on_path = facts.loader.find(crate::util::files::name(path), &[]).filter(|found| found.path == path);
    let provider = on_path.or_else(|| path.is_file().then(|| Found { path: path.to_owned(), rule: Rule::Path }))?;
    Some(loadable::old_runtime(facts, user, version, &provider))
}

/// The package is the one that the line or the traceback names.
pub fn cpu_only(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let words = log_match.line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.len() > 3);
    let names: Vec<String> =
        log_match.package.iter().cloned().chain(words.map(Into::into)).map(|name| normal_name(&name)).collect();
    let contents = names.iter().find_map(|name| {
        facts.inventory.iter().find(|contents| {
            let package = &contents.package.name;
            let is_named = package == name || package.starts_with(&format!("{name}-"));
            is_named && contents.library_files().next().is_some() && !contents.can_use_gpu(&facts.loader)
        })
    })?;
    Some(cpu_only::cpu_only(facts, contents, crate::model::framework::Framework::of(&contents.package.name)))
}

/// An error of nvcc's about the toolkit's own names, on a machine that is sound.
pub fn source_for_other_cuda(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    if !log_match.line.contains("): error") {
        return None;
    }
    let (root, cuda) = facts.toolkit()?;
    let is_undefined = |start: &&str| log_match.line.contains(&format!("identifier \"{start}"));
    // Hardly a name was removed before CUDA 11, so one that such a release lacks came later.
    if cuda.major() < 11 && is_undefined(&"cuda") && facts.best_toolkit(|other| other.major() > cuda.major()).is_some()
    {
        let finding = Warning.finding(
            Id::ToolkitTooOld,
            format!("the source uses a name of CUDA's that {} does not have yet", cuda.series()),
        );
        return Some(finding.evidence(root.display()).fix(facts.change_toolkit(|other| other.major() > cuda.major())));
    }
    let is_of_toolkit = ["cuda::std::", "thrust::", "cub::"].iter().any(|space| log_match.after.contains(space))
        || ["cuda", "CU", "cublas", "cusparse", "cusolver", "cufft", "__nv"].iter().any(is_undefined);
    let message = format!(
        "the source uses CUDA's headers in a way that {} does not accept, so it was probably written for another release",
        cuda.series()
    );
    let fix = Fix::from(Command::Suggest(None))
        .remark("take the release that the project states, an older one, or a newer version of the source");
    is_of_toolkit.then(|| Warning.finding(Id::SourceForAnotherCuda, message).evidence(root.display()).fix(fix))
}

fn no_toolkit(facts: &Facts, _: &LogMatch) -> Option<Finding> {
    let finding = Error.finding(
        Id::ToolkitMissing,
        "the build needs a CUDA toolkit, and none is in use; wheels bring only its libraries",
    );
    facts.toolkit().is_none().then(|| {
        finding
            .evidence("no nvcc on PATH, and no pin")
            .fix(facts.pin_detected(InstallOptions::default()).then(RELOAD_SHELL))
    })
}

fn python_headers(facts: &Facts, _: &LogMatch) -> Option<Finding> {
    let python = facts.python.as_ref()?.prefix.join("bin/python3").canonicalize().ok()?;
    let (include, name) = (python.ancestors().nth(2)?.join("include"), crate::util::files::name(&python));
    let finding = Error.finding(Id::PythonHeadersMissing, "this Python was installed without its headers");
    let fix = Fix::advice(format!(
        "install the package {name}-dev (or -devel), or make the environment with a Python from uv or conda"
    ));
    (!include.join(name).join("Python.h").exists()).then(|| finding.evidence(include.display()).fix(fix))
}

/// torchvision and torchaudio insist on torch's own minor.
fn companion(facts: &Facts, log_match: &LogMatch) -> Option<Finding> {
    let (torch, line) = (facts.torch_cuda()?, log_match.line.to_lowercase());
    let (package, built) = facts.inventory.iter().find_map(|contents| {
        let built = contents
            .built_for
            .as_ref()
            .filter(|built| !torch.starts_with(&built.cuda) && line.contains(&contents.package.name))?;
        Some((&contents.package, built))
    })?;
    let message =
        format!("{} is the wrong build: it is for CUDA {}, and torch is for CUDA {torch}", package.name, built.cuda);
    Some(Error.finding(Id::PackageWrongBuild, message).evidence(&built.evidence).fix(facts.fitting_build(package)))
}
