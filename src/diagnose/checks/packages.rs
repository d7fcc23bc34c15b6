//! Each package's build, held against the driver, the GPUs and the other packages.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::detect::builds;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::cpu_only::cpu_only;
use crate::diagnose::fix::{Fix, PackageInstall, Step};
use crate::diagnose::inventory::Contents;
use crate::host::fatbin::{self, Code};
use crate::model::compat::{Capability, Fit};
use crate::model::framework::Framework;
use crate::model::library::is_renamed_copy;
use crate::model::version::Version;
use crate::util::{files, text};

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut findings = overlaps(facts);
    for contents in facts.inventory.iter().filter(|contents| !contents.is_nvidias()) {
        findings.extend(bundled_driver(facts, contents));
        let faults = [other_major_than_torch, ahead_of_driver, lacks_gpu, cpu_only_framework];
        findings.extend(faults.iter().find_map(|fault| fault(facts, contents)));
    }
    findings
}

/// Two distributions that own one library, where either has to do with CUDA.
fn overlaps(facts: &Facts) -> Vec<Finding> {
    let mut owners: HashMap<&Path, &Contents> = HashMap::new();
    let mut pairs: Vec<([&Contents; 2], Vec<PathBuf>)> = Vec::new();
    for contents in &facts.inventory {
        for library in contents.library_files() {
            let Some(other) =
                owners.insert(library, contents).filter(|other| other.package.name != contents.package.name)
            else {
                continue;
            };
            match pairs
                .last_mut()
                .filter(|([first, second], _)| std::ptr::eq(*first, other) && std::ptr::eq(*second, contents))
            {
                Some((_, shared)) => shared.push(library.to_owned()),
                None => pairs.push(([other, contents], vec![library.to_owned()])),
            }
        }
    }
    pairs.into_iter().filter_map(|(pair, shared)| overlap(facts, pair, shared)).collect()
}

fn overlap(facts: &Facts, pair: [&Contents; 2], mut shared: Vec<PathBuf>) -> Option<Finding> {
    let [first, second] = pair.map(|contents| &contents.package);
    let hashes = [first.hashes(), second.hashes()];
    shared.retain(|file| hashes[0].get(file).is_none_or(|hash| hashes[1].get(file) != Some(hash)));
    let wanted = facts.frameworks().first().map(|(_, cuda)| cuda.major());
    let merit = |contents: &&Contents| {
        let name = &contents.package.name;
        let is_wanted = wanted.is_some_and(|major| name.ends_with(&format!("-cu{major}")));
        (contents.is_nvidias() || name.ends_with("-gpu") || contents.can_use_gpu(&facts.loader), is_wanted)
    };
    let kept = &pair.into_iter().max_by_key(merit).filter(|kept| merit(kept).0)?.package;
    let message =
        format!("{} and {} install the same files, and one has overwritten the other", first.name, second.name);
    // Removing one deletes the files of both.
    let fix = Fix::from(Step::UninstallPackages(vec![first.name.clone(), second.name.clone()]))
        .then(PackageInstall { no_deps: true, ..PackageInstall::of(kept.pinned()) });
    let finding = Error.finding(Id::WheelsOverlap, message).evidence(shared.first()?.display()).fix(fix);
    Some(Finding { breaks_files: shared, ..finding })
}

/// A tool that repairs wheels copies in whatever they link, the driver too.
fn bundled_driver(facts: &Facts, contents: &Contents) -> Option<Finding> {
    let copy = contents
        .library_files()
        .find(|library| files::name(library).starts_with("libcuda-") && is_renamed_copy(files::name(library)))?;
    let message = format!(
        "{} bundles a copy of the driver's libcuda, which cannot work beside this machine's",
        contents.package.name
    );
    let fix = facts.build_from_source(&contents.package, "with the step that repairs its wheel turned off; ");
    Some(Warning.finding(Id::DriverMismatch, message).evidence(copy.display()).fix(fix))
}

/// Whether it is one of several builds, such as `nixl-cu12` and `nixl-cu13`, of which another package picks one.
fn has_sibling(facts: &Facts, contents: &Contents) -> bool {
    let base = |name: &str| name.rsplit_once("-cu").map(|(base, _)| base.to_owned());
    let own = base(&contents.package.name);
    own.is_some() && facts.packages.iter().filter(|package| base(&package.name) == own).count() > 1
}

fn other_major_than_torch(facts: &Facts, contents: &Contents) -> Option<Finding> {
    let (built, torch) = (contents.built_for.as_ref()?, facts.torch_cuda()?);
    if !contents.links_torch || built.cuda.major() == torch.major() {
        return None;
    }
    let package = &contents.package;
    let runtime = format!("libcudart.so.{}", built.cuda.major());
    let may_load = facts.python_copy(&runtime).is_some() && facts.effective_level().fit(&built.cuda) != Fit::TooOld;
    let message =
        format!("{} is the wrong build: it is for CUDA {}, and torch is for CUDA {torch}", package.name, built.cuda);
    let finding = if may_load { Warning } else { Error }.finding(Id::PackageWrongBuild, message);
    Some(Finding {
        breaks_files: contents.modules.clone(),
        ..finding.evidence(&built.evidence).fix(facts.fitting_build(package))
    })
}

fn ahead_of_driver(facts: &Facts, contents: &Contents) -> Option<Finding> {
    let (package, built, level) = (&contents.package, contents.built_for.as_ref()?, facts.effective_level());
    if level.fit(&built.cuda) != Fit::TooOld || has_sibling(facts, contents) {
        return None;
    }
    let needed = crate::model::compat::driver_needed_by(&built.cuda);
    let message = format!("{} for CUDA {} needs {needed}, and this is {}", package.name, built.cuda, level.label());
    // Only a framework or the toolkit makes cudaup fetch the forward-compatibility package.
    let is_followed =
        package.built_with().is_some() || facts.torch_cuda().is_some_and(|torch| torch.major() == built.cuda.major());
    let lift = if is_followed { facts.use_forward_compat(&built.cuda) } else { None };
    let leader = if contents.links_torch { facts.package("torch").unwrap_or(package) } else { package };
    let rebuild = || facts.fitting_build(leader);
    Some(Error.finding(Id::DriverTooOld, message).evidence(&built.evidence).fix(lift.unwrap_or_else(rebuild)))
}

fn lacks_gpu(facts: &Facts, contents: &Contents) -> Option<Finding> {
    let package = &contents.package;
    let (gpu, evidence) = facts.driver.hardware().gpus.into_iter().find_map(|gpu| {
        let evidence = lacking_by_table(contents, &gpu).or_else(|| lacking_by_files(contents, &gpu))?;
        Some((gpu, evidence))
    })?;
    let severity = match Framework::of(&package.name) {
        Some(_) => Error,
        // Large packages depend on kernels for several GPUs, and use those that fit.
        None if facts.packages.iter().any(|other| other.requirements().contains(&package.name)) => Note,
        None => Warning,
    };
    let cuda = contents.built_for.as_ref().map(|built| format!(" for CUDA {}", built.cuda)).unwrap_or_default();
    let release = package.version.split('+').next().unwrap_or_default();
    let message =
        format!("{} {release}{cuda} has no code for {gpu}; another toolkit would change nothing", package.name);
    Some(severity.finding(Id::FrameworkLacksGpu, message).evidence(evidence).fix(facts.fitting_build(package)))
}

/// PyTorch's files also hold others' code, for more GPUs than its own.
fn lacking_by_table(contents: &Contents, gpu: &Capability) -> Option<String> {
    let torch = Some(&contents.package).filter(|package| package.name == "torch")?;
    let (version, cuda) = Version::leading(&torch.version).zip(torch.built_with())?;
    (!builds::torch_has_code_for(&version, &cuda, gpu))
        .then(|| torch.site.join("torch/version.py").display().to_string())
}

fn lacking_by_files(contents: &Contents, gpu: &Capability) -> Option<String> {
    let (mut targets, mut example) = (BTreeSet::new(), None);
    for library in contents.library_files() {
        match fatbin::code_for(library, gpu) {
            Code::Runs => return None,
            Code::OnlyFor(others) => {
                targets.extend(others);
                example = Some(library);
            }
            Code::Unknown => {}
        }
    }
    Some(format!("{} has code for {}", example?.display(), text::join(targets)))
}

fn cpu_only_framework(facts: &Facts, contents: &Contents) -> Option<Finding> {
    let package = &contents.package;
    let framework = Framework::of_cpu_package(&package.name)?;
    let is_gpu_part =
        |other: &Contents| Framework::of(&other.package.name) == Some(framework) && other.can_use_gpu(&facts.loader);
    let has_gpu_package = facts.package(&format!("{}-gpu", package.name)).is_some();
    let is_core = framework.is_torch() || contents.library_files().next().is_some();
    if !is_core || has_gpu_package || contents.can_use_gpu(&facts.loader) || facts.inventory.iter().any(is_gpu_part) {
        return None;
    }
    let extension =
        facts.inventory.iter().find(|other| framework.is_torch() && other.links_torch && other.built_for.is_some());
    let severity = match extension {
        Some(_) => Error,
        None if facts.driver.gpus.is_empty() => return None,
        // Beside a framework that does use the GPU, this one may be meant for the CPU.
        None if facts.frameworks().is_empty() => Warning,
        None => Note,
    };
    let breaks_files = extension.map(|extension| extension.modules.clone()).unwrap_or_default();
    Some(Finding { severity, breaks_files, ..cpu_only(facts, contents, Some(framework)) })
}
