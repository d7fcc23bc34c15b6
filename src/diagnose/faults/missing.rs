//! CUDA libraries that nothing provides: whether that matters to an import, and the smallest way to get them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::LibraryPath;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Command, Fix, InstallOptions, PackageInstall, RELOAD_SHELL, Step};
use crate::diagnose::inventory::{Contents, python_name};
use crate::diagnose::remedies;
use crate::environment::library_path::Verdict;
use crate::host::driver::Host;
use crate::host::layout;
use crate::model::compat::{self, Fit};
use crate::model::component::{Profile, STUBS};
use crate::model::framework::Framework;
use crate::model::library::stem;
use crate::model::library::{Library, cuda_of_soname};
use crate::model::providers;
use crate::model::version::Version;
use crate::python::packages::Distribution;
use crate::util::{files, text};

/// What came of loading one library of a package.
pub struct Attempt {
    pub module: PathBuf,
    pub lacks: BTreeSet<String>,
    /// The stems of the CUDA libraries that it gets.
    pub gets: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub enum User<'a> {
    Package(&'a Distribution),
    Program,
}

pub fn of_package(facts: &Facts, contents: &Contents, attempts: &[Attempt]) -> Vec<Finding> {
    let package = &contents.package;
    let is_variant = |soname: &String| attempts.iter().any(|attempt| attempt.gets.contains(stem(soname)));
    let failures: Vec<&Attempt> =
        attempts.iter().filter(|attempt| !attempt.lacks.is_empty() && !attempt.lacks.iter().any(is_variant)).collect();
    let main = main_module(contents, attempts, &failures);
    let (essential, optional): (Vec<&Attempt>, Vec<&Attempt>) =
        failures.iter().partition(|attempt| Some(&attempt.module) == main || is_imported(package, &attempt.module));
    let mut reported = BTreeSet::new();
    let mut finding_for = |attempts: &[&Attempt]| {
        let lacks = attempts.iter().flat_map(|attempt| &attempt.lacks).filter(|name| reported.insert((*name).clone()));
        let sonames: Vec<&str> = lacks.map(String::as_str).collect();
        if sonames.is_empty() {
            return None;
        }
        let module = attempts.first()?.module.clone();
        let finding = missing_libraries(facts, User::Package(package), &sonames, &module.display().to_string());
        Some(Finding { faulty_file: Some(module), ..finding })
    };
    let is_certain = Framework::of(&package.name).is_some()
        || essential.iter().any(|attempt| python_name(&attempt.module).is_some());
    let error = finding_for(&essential)
        .map(|finding| Finding { severity: if is_certain { Error } else { Warning }, ..finding });
    let as_note = |finding: Finding| Finding {
        severity: Note,
        message: format!("an optional module of {}", finding.message),
        ..finding
    };
    let note = finding_for(&optional).map(as_note);
    error.into_iter().chain(note).collect()
}

/// The largest module that fails. `None` if a CUDA library of at least half its size loads, since that one then does the main job.
fn main_module<'a>(contents: &Contents, attempts: &[Attempt], failures: &[&'a Attempt]) -> Option<&'a PathBuf> {
    let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
    let largest = &failures.iter().max_by_key(|attempt| size(&attempt.module))?.module;
    let works = |library: &&Path| match attempts.iter().find(|attempt| attempt.module == *library) {
        Some(attempt) if !attempt.lacks.is_empty() => false,
        Some(attempt) if !attempt.gets.is_empty() => true,
        _ => files::name(library).contains("cuda"),
    };
    let has_stand_in = contents.library_files().filter(works).any(|library| size(library) * 2 >= size(largest));
    (!has_stand_in && !contents.has_variants).then_some(largest)
}

/// Whether importing the package imports the module, outside any function or `try`.
fn is_imported(package: &Distribution, module: &Path) -> bool {
    let top = module.strip_prefix(&package.site).ok().and_then(|inside| inside.iter().next());
    let Some((name, top)) = python_name(module).zip(top) else { return false };
    let mut is_conditional = false;
    text::read_or_empty(&package.site.join(top).join("__init__.py"), 1 << 20).lines().any(|line| {
        if line.starts_with(|c: char| c.is_ascii_alphabetic()) {
            is_conditional = ["def ", "class ", "try", "except", "with ", "if TYPE_CHECKING"]
                .iter()
                .any(|start| line.starts_with(start));
        }
        let mut words = line.split(|c: char| !c.is_alphanumeric() && !"_#".contains(c)).filter(|word| !word.is_empty());
        !is_conditional && matches!(words.next(), Some("import" | "from")) && words.any(|word| word == name)
    })
}

pub fn missing_libraries(facts: &Facts, user: User, sonames: &[&str], evidence: &str) -> Finding {
    let name = match user {
        User::Package(package) => &package.name,
        User::Program => "the program",
    };
    if let Some(finding) = in_another_package(facts, name, sonames) {
        return finding;
    }
    let major_of_package = || {
        let contents =
            facts.inventory.iter().find(|contents| contents.package.name == name && contents.built_for.is_some())?;
        Some(Version::new(&[contents.built_for.as_ref()?.cuda.major()]))
    };
    let cuda = sonames.iter().find_map(|soname| cuda_of_soname(soname)).or_else(major_of_package);
    let (by_wheels, by_toolkit) = (own_wheels(facts, user), from_present_toolkit(facts, sonames));
    let lack = if by_wheels.is_none() && by_toolkit.is_some() {
        "which is not on the loader's path"
    } else {
        "which nothing provides"
    };
    let cure = by_wheels.or(by_toolkit);
    let finding = match (cure.or_else(|| from_cudaup(facts, sonames, cuda.as_ref())), user) {
        (Some(fix), _) => {
            Error.finding(Id::LibraryMissing, format!("{name} needs {}, {lack}", text::summary(sonames))).fix(fix)
        }
        (None, user) => {
            let cuda = cuda.map_or("another CUDA".into(), |cuda| format!("CUDA {cuda}"));
            let message = format!(
                "{name} is the wrong build: it needs {} of {cuda}, which does not suit this machine",
                text::summary(sonames)
            );
            Error.finding(Id::PackageWrongBuild, message).fix(match user {
                User::Package(package) => facts.fitting_build(package),
                User::Program => {
                    Fix::advice("build it here, or take its build for the CUDA that `cudaup suggest` names")
                }
            })
        }
    };
    let has_only_stubs = |part: &&str| {
        facts
            .selected()
            .and_then(|toolkit| toolkit.installed.as_ref())
            .is_some_and(|installed| installed.header.has(STUBS) && !installed.header.has(part))
    };
    let addable = sonames.first().and_then(|soname| providers::of_soname(soname)).filter(has_only_stubs);
    Finding { addable, missing: sonames.iter().map(ToString::to_string).collect(), ..finding.evidence(evidence) }
}

/// Wheels such as TensorRT's keep their libraries in a folder that nothing else searches.
fn in_another_package(facts: &Facts, user: &str, sonames: &[&str]) -> Option<Finding> {
    let has_all = |library: &&Path| {
        sonames.first() == Some(&files::name(library))
            && sonames.iter().all(|soname| library.with_file_name(soname).is_file())
    };
    let (owner, library) = facts
        .inventory
        .iter()
        .find_map(|contents| Some((&contents.package, contents.library_files().find(has_all)?)))?;
    let message =
        format!("{user} needs {}, which {} has where the loader does not look", text::summary(sonames), owner.name);
    let finding = Error.finding(Id::LibraryMissing, message).evidence(library.display());
    let missing = sonames.iter().map(ToString::to_string).collect();
    Some(Finding {
        missing,
        ..finding.fix(Fix::from(Step::Prepend("LD_LIBRARY_PATH", library.parent()?.to_path_buf())))
    })
}

/// A package that asks for NVIDIA's wheels, some of which are not installed.
fn own_wheels(facts: &Facts, user: User) -> Option<Fix> {
    let User::Package(package) = user else { return None };
    let absent =
        package.requirements().into_iter().find(|name| name.starts_with("nvidia-") && facts.package(name).is_none())?;
    Some(Fix::from(PackageInstall::of(package.pinned())).remark(format!("brings back {absent}")))
}

/// Someone else's toolkit that has them all, and would displace no wheel.
fn from_present_toolkit(facts: &Facts, sonames: &[&str]) -> Option<Fix> {
    if facts.selected().is_some() {
        return None;
    }
    let folder = facts.foreign_toolkits().into_iter().find_map(|(root, cuda)| {
        let folder = layout::folder_of_library(&root, sonames.first()?)?;
        let is_whole = sonames.iter().all(|soname| folder.join(soname).exists());
        let displaces =
            files::children(&folder).iter().any(|library| facts.python_copy(files::name(library)).is_some());
        let runs = facts.effective_level().fit(&cuda) != Fit::TooOld;
        (is_whole && runs && !displaces).then_some(folder)
    })?;
    Some(Fix::from(Step::Prepend("LD_LIBRARY_PATH", folder.to_path_buf())))
}

/// `None` if no toolkit of that CUDA suits this machine.
fn from_cudaup(facts: &Facts, sonames: &[&str], cuda: Option<&Version>) -> Option<Fix> {
    let parts: BTreeSet<&str> = sonames.iter().filter_map(|soname| providers::of_soname(soname)).collect();
    let components: Vec<&str> = parts.iter().copied().filter(|part| Library::named(part).is_none()).collect();
    let add = |soname: &&str| {
        let (_, number) = soname.split_once(".so.")?;
        let library = Library::all().find(|library| {
            soname.starts_with(stem(library.soname())) || providers::of_soname(soname) == Some(library.name())
        })?;
        // Most of these libraries keep one soname over many releases.
        let follows_release = Version::parse(number).filter(|major| major.major() > 1);
        Some(format!("{}{}", library.name(), follows_release.map(|major| format!("@{major}")).unwrap_or_default()))
    };
    let additions: BTreeSet<String> = sonames.iter().filter_map(add).collect();
    if components.is_empty() && additions.is_empty() {
        return Some(Fix::advice(format!(
            "cudaup has no source for {}; the package's own instructions name one",
            text::summary(sonames)
        )));
    }
    // Before CUDA 12, a Jetson's driver runs only the release of its own JetPack.
    if facts.driver.host == Host::Jetson
        && cuda.is_some_and(|cuda| cuda.major() < 12 && facts.toolkit().is_some_and(|(_, own)| !own.starts_with(cuda)))
    {
        return None;
    }
    let toolkit = toolkit_steps(facts, sonames, &components, cuda)?;
    Some(additions.into_iter().map(Command::AddLibrary).fold(toolkit, Fix::then).then(RELOAD_SHELL))
}

/// The commands after which a pinned toolkit of that CUDA has the components, and its libraries are on the path.
fn toolkit_steps(facts: &Facts, sonames: &[&str], components: &[&str], cuda: Option<&Version>) -> Option<Fix> {
    let is_of_major = |series: &Version| cuda.is_none_or(|cuda| series.major() == cuda.major());
    let serves =
        |series: &Version| is_of_major(series) && sonames.iter().all(|soname| compat::has_soname(series, soname));
    let is_left_off = matches!(facts.library_path, Some(Verdict::SparesUnseen(_) | Verdict::SparesNative(_)));
    let onto_path =
        InstallOptions { library_path: is_left_off.then_some(LibraryPath::Always), ..InstallOptions::default() };
    let current = facts.selected().and_then(|toolkit| toolkit.installed.as_ref());
    let Some(installed) = current.filter(|installed| serves(&installed.header.version)) else {
        let best = facts.best_toolkit(serves)?;
        let is_unconstrained =
            !facts.driver.level.is_known() && facts.driver.gpus.is_empty() && facts.torch_cuda().is_none();
        let framework = facts.frameworks().first().map(|(_, cuda)| Version::new(&[cuda.major()]));
        let newest_serves =
            |major: &Version| compat::all_series().iter().rfind(|series| series.starts_with(major)).is_some_and(serves);
        let version =
            cuda.cloned().or(framework).filter(|major| is_unconstrained && newest_serves(major)).unwrap_or(best);
        let profile = Some(if components.is_empty() { Profile::Minimal } else { Profile::Libraries });
        return Some(
            facts.pin(&version, InstallOptions { profile, machine: facts.described_for(&version), ..onto_path }),
        );
    };
    let mut fix = Fix::default();
    if is_left_off || !facts.is_in_project() {
        fix = facts.pin(installed.header.version.series(), onto_path);
    }
    let absent: Vec<&str> = components.iter().copied().filter(|part| !installed.header.has(part)).collect();
    if !absent.is_empty() {
        fix = fix.then(remedies::add_components(facts.selected()?, &absent));
    }
    Some(fix)
}

/// A library belongs to a project, so the fix starts by making one where there is none.
pub fn add_library(facts: &Facts, request: &str, cuda: Option<&Version>) -> Fix {
    let in_use = facts.toolkit().map(|(_, version)| version.series());
    let major = cuda.or(in_use.as_ref()).map(|cuda| Version::new(&[cuda.major()]));
    let steps = toolkit_steps(facts, &[], &[], major.as_ref()).unwrap_or_default();
    steps.then(Command::AddLibrary(request.into())).then(RELOAD_SHELL)
}

/// `wheel` is the one that has the present cuDNN, if any has.
pub fn newer_cudnn(facts: &Facts, wheel: Option<&Distribution>, wanted: &Version) -> Fix {
    match wheel {
        Some(wheel) => PackageInstall::replacing(
            &wheel.name,
            format!("{}>={},<{}", wheel.name, wanted.series(), wanted.major() + 1),
        )
        .into(),
        None => add_library(facts, &format!("cudnn@{}", wanted.series()), None),
    }
}
