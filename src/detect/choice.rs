//! Works backwards from frameworks, driver and GPUs to one toolkit.

use super::builds::{self, Build};
use super::rationale::{Rationale, WhyBuild};
use super::requirement::Requirement;
use super::versions::Versions;
use crate::model::compat::{self, Fit, Hardware};
use crate::model::version::Version;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::text;

#[derive(Debug, Clone)]
pub struct Choice {
    pub cuda: Version,
    /// Every toolkit that the builds and the hardware work with, oldest first.
    pub workable: Vec<Version>,
    pub cudnn: Option<Version>,
    /// The cuDNN for cudaup to install, where the wheels bring none.
    pub cudnn_to_install: Option<Version>,
    pub builds: Vec<Build>,
    pub needs_forward_compat: bool,
    pub reasons: Vec<Rationale>,
}

/// The best toolkit for this hardware alone.
pub fn for_hardware(hardware: &Hardware) -> Result<Choice> {
    choose(&[], &Versions::default(), hardware)
}

/// `wanted` are the toolkits that the project asks for.
pub fn choose(requirements: &[Requirement], wanted: &Versions, hardware: &Hardware) -> Result<Choice> {
    let plain = choose_on(requirements, wanted, hardware);
    let Some(lifted_hardware) = hardware.lifted() else { return plain };
    let Ok(mut lifted) = choose_on(requirements, wanted, &lifted_hardware) else { return plain };
    // A plain `pip install` gives the default build, whatever the driver.
    let pip_gives_it =
        lifted.builds.iter().any(|build| build.is_default && hardware.driver.fit(&build.cuda) == Fit::TooOld);
    let builds_without = match plain {
        Ok(plain) if plain.builds.is_empty() => return Ok(Choice { workable: lifted.workable, ..plain }),
        Ok(plain) if !pip_gives_it => return Ok(plain),
        Ok(plain) => plain.builds,
        Err(_) => Vec::new(),
    };
    lifted.reasons.retain(|reason| !reason.is_about_hardware());
    lifted.reasons.push(Rationale::ForwardCompat { driver: hardware.driver.clone(), builds_without });
    Ok(Choice { needs_forward_compat: true, ..lifted })
}

fn choose_on(requirements: &[Requirement], wanted: &Versions, hardware: &Hardware) -> Result<Choice> {
    let mut options =
        requirements.iter().map(|requirement| fitting_builds(requirement, hardware)).collect::<Result<Vec<_>>>()?;
    if wanted.pinned().is_some() {
        options.iter_mut().for_each(|builds| builds.sort_by_key(|build| !wanted.contains(&build.cuda)));
    }
    let usable = usable_toolkits(hardware)?;
    let admitted = usable.iter().filter(|cuda| wanted.contains(cuda)).cloned().collect();
    let (builds, toolkits) =
        combine(&options, Vec::new(), admitted).ok_or_else(|| frameworks_conflict(requirements, &options))?;

    // A toolkit that knows the GPUs comes first. Then the first framework's own, unless the driver is behind it.
    // Where another framework rules that one out, the other's own is nearer to both than the newest is.
    let own = builds.first().map(|build| &build.cuda).filter(|cuda| cuda.parts().len() > 1);
    let is_torchs = builds.first().is_some_and(|build| build.framework.is_torch());
    let priority = |cuda: &Version| {
        let is_own = Some(cuda) == own;
        let knows_gpus = hardware.gpus.iter().all(|gpu| gpu.compiles_with(cuda));
        let is_of_a_build = builds.iter().any(|build| build.cuda == *cuda);
        (knows_gpus, is_own && is_torchs, hardware.driver.fit(cuda) == Fit::Full, is_own, is_of_a_build, cuda.clone())
    };
    let cuda = toolkits.into_iter().max_by_key(priority).ok_or_else(|| error!("no toolkit fits"))?;

    let mut reasons = Vec::new();
    for ((requirement, build), options) in requirements.iter().zip(&builds).zip(&options) {
        reasons.push(framework_reason(requirement, build, options));
        if let Some(Err(cause)) = &requirement.published {
            reasons.push(Rationale::TableOnly(cause.clone()));
        }
    }
    reasons.extend(hardware_reasons(hardware, &cuda));

    let cudnn = builds.iter().filter_map(|build| build.cudnn.clone()).max();
    let from_us = builds.iter().filter(|build| !build.self_contained).filter_map(|build| build.cudnn.as_ref()).max();
    let cudnn_to_install = from_us.map(|cudnn| {
        let last_for_gpus = hardware.gpus.iter().filter_map(|gpu| compat::last_cudnn_for(cudnn.major(), gpu)).min();
        last_for_gpus.unwrap_or(Version::new(&[cudnn.major()]))
    });
    let workable = usable.into_iter().filter(|cuda| builds.iter().all(|build| build.toolkits.contains(cuda))).collect();
    Ok(Choice { cuda, workable, cudnn, cudnn_to_install, builds, needs_forward_compat: false, reasons })
}

fn usable_toolkits(hardware: &Hardware) -> Result<Vec<Version>> {
    if let Some(gpu) = hardware.gpus.iter().find(|gpu| gpu.toolkits().is_none()) {
        return Err(error!("{gpu} is unknown: cudaup's table has no such GPU")
            .hint("check the number, or run `cudaup self update`"));
    }
    let mut toolkits = compat::all_series();
    toolkits.retain(|cuda| hardware.gpus.iter().all(|gpu| gpu.runs_code_from(cuda)));
    let needs = text::join(hardware.gpus.iter().map(|gpu| format!("{gpu} needs {}", gpu.range())));
    let oldest = toolkits
        .first()
        .cloned()
        .ok_or_else(|| error!("the GPUs conflict: {needs}").hint("choose a toolkit for each with --gpu"))?;
    toolkits.retain(|cuda| hardware.driver.fit(cuda) != Fit::TooOld);
    match toolkits.is_empty() {
        true if needs.is_empty() => {
            Err(error!("{} is older than every toolkit", hardware.driver.label()).hint(update_driver(&oldest)))
        }
        true => Err(error!("the GPU and the driver conflict: {needs}, which {} cannot run", hardware.driver.label())
            .hint(update_driver(&oldest))),
        false => Ok(toolkits),
    }
}

fn update_driver(cuda: &Version) -> String {
    format!(
        "update the driver{}",
        compat::oldest_driver(cuda).map(|driver| format!(" to {driver} or newer")).unwrap_or_default()
    )
}

/// The builds that the hardware can run, best first, or the conflict that leaves none.
fn fitting_builds(requirement: &Requirement, hardware: &Hardware) -> Result<Vec<Build>> {
    let (name, driver) = (requirement.framework.name(), &hardware.driver);
    let mut builds = builds::of(requirement);
    if let Some(cuda) = &requirement.cuda {
        let in_table = versions_of(&builds);
        builds.retain(|build| build.cuda.starts_with(cuda) || cuda.starts_with(&build.cuda));
        match requirement.versions.pinned() {
            // An installed or locked package that states its CUDA is no guess.
            Some(version) if builds.is_empty() && requirement.origin.is_some() => {
                let listed_instead = (!in_table.is_empty()).then_some(in_table);
                builds.push(Build { listed_instead, ..Build::new(requirement, version, cuda.clone()) })
            }
            _ if builds.is_empty() && !in_table.is_empty() => {
                return Err(error!("{requirement} has no build for CUDA {cuda}, only for {in_table}")
                    .hint("choose one of those, or another version"));
            }
            _ => {}
        }
    }
    if builds.is_empty() {
        return Err(error!(
            "{requirement} is unknown: cudaup's table of {} covers {name} {}{}",
            builds::date_of_table(),
            builds::known_range(requirement.framework),
            match &requirement.published {
                Some(Err(cause)) => format!(", and the index did not tell: {cause}"),
                Some(Ok(_)) | None => String::new(),
            }
        )
        .kind(Kind::Missing)
        .hint("install it and run `cudaup suggest` in that environment, which tells its own CUDA"));
    }
    let all = versions_of(&builds);
    let look_further = format!("`cudaup suggest {name}`, with the same --gpu and --driver, finds a version that fits");
    for gpu in &hardware.gpus {
        builds.retain(|build| build.has_code_for(gpu));
        if builds.is_empty() {
            return Err(error!(
                "{requirement} and the GPU conflict: no build of it (CUDA {all}) has code for {gpu}, which needs {}",
                gpu.range()
            )
            .hint(look_further));
        }
    }
    let (for_gpus, oldest) = (versions_of(&builds), builds.iter().map(|build| build.cuda.clone()).min());
    builds.retain(|build| build.toolkits.iter().any(|cuda| driver.fit(cuda) != Fit::TooOld));
    if let Some(oldest) = oldest
        && builds.is_empty()
    {
        let which = if for_gpus == all { "its builds" } else { "its builds for this GPU" };
        return Err(error!(
            "{requirement} and the driver conflict: {which} need CUDA {for_gpus}, which {} cannot run",
            driver.label()
        )
        .hint(format!("{}; or {look_further}", update_driver(&oldest))));
    }
    // Within the best release and major, a build that the driver supports fully beats the default one.
    let best = builds.first().map(|build| (build.version.clone(), build.cuda.major()));
    builds.sort_by_key(|build| {
        Some((build.version.clone(), build.cuda.major())) != best || driver.fit(&build.cuda) != Fit::Full
    });
    Ok(builds)
}

fn versions_of(builds: &[Build]) -> String {
    text::summary(builds.iter().map(|build| &build.cuda).collect::<std::collections::BTreeSet<_>>())
}

/// The first choice of a build for each framework that leaves a toolkit for all, and one cuDNN major.
fn combine(options: &[Vec<Build>], chosen: Vec<Build>, toolkits: Vec<Version>) -> Option<(Vec<Build>, Vec<Version>)> {
    let Some((builds, others)) = options.split_first() else { return Some((chosen, toolkits)) };
    let mut tried = Vec::new();
    builds.iter().find_map(|build| {
        let left: Vec<Version> = toolkits.iter().filter(|cuda| build.toolkits.contains(cuda)).cloned().collect();
        let cudnn = |build: &Build| build.cudnn.as_ref().map(Version::major);
        let same_cudnn = chosen.iter().all(|other| cudnn(other).zip(cudnn(build)).is_none_or(|(a, b)| a == b));
        let outcome = (left.clone(), cudnn(build));
        if left.is_empty() || !same_cudnn || tried.contains(&outcome) {
            return None;
        }
        tried.push(outcome);
        combine(others, [&chosen[..], std::slice::from_ref(build)].concat(), left)
    })
}

fn frameworks_conflict(requirements: &[Requirement], options: &[Vec<Build>]) -> Error {
    let mut pairs = (0..options.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    let clashing = pairs
        .find(|pair| combine(&pair.map(|index| options[index].clone()), Vec::new(), compat::all_series()).is_none());
    let needs = |index: usize| {
        let cudnn: std::collections::BTreeSet<u32> =
            options[index].iter().filter_map(|build| Some(build.cudnn.as_ref()?.major())).collect();
        let cudnn = if cudnn.is_empty() { String::new() } else { format!(" with cuDNN {}", text::join(cudnn)) };
        format!("{} needs CUDA {}{cudnn}", requirements[index], versions_of(&options[index]))
    };
    let involved: Vec<String> =
        clashing.map_or((0..options.len()).collect(), Vec::from).into_iter().map(needs).collect();
    error!("these conflict on this hardware: {}", involved.join(", and "))
        .hint("give each an environment of its own, or choose other versions")
}

fn framework_reason(requirement: &Requirement, build: &Build, options: &[Build]) -> Rationale {
    let siblings: Vec<Build> =
        builds::of(requirement).into_iter().filter(|other| other.version == build.version).collect();
    let why = if requirement.cuda.is_some() {
        WhyBuild::Named
    } else if siblings.len() == 1 {
        WhyBuild::Only
    } else if build.is_default {
        WhyBuild::Default
    } else if options.len() < siblings.len() {
        WhyBuild::BestForHardware
    } else {
        WhyBuild::BestFit
    };
    Rationale::Framework {
        requirement: requirement.clone().into(),
        build: build.clone(),
        why,
        all_builds: versions_of(&siblings),
    }
}

fn hardware_reasons(hardware: &Hardware, cuda: &Version) -> Vec<Rationale> {
    let driver =
        hardware.driver.is_known().then(|| Rationale::Driver { driver: hardware.driver.clone(), cuda: cuda.clone() });
    let gpus = hardware.gpus.iter().map(|gpu| Rationale::Gpu { gpu: gpu.clone(), cuda: cuda.clone() });
    driver.into_iter().chain(gpus).chain(hardware.doubt.clone().map(Rationale::UnknownGpu)).collect()
}
