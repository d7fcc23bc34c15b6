//! Works out the CUDA that a project needs, and which parts of it.

pub mod build_facts;
pub mod builds;
pub mod choice;
mod cmake_syntax;
mod commit_date;
pub mod constraint;
pub mod dependency;
mod installed;
mod metadata;
pub mod parts;
pub mod pinning;
mod pip_arguments;
pub mod project_files;
mod rationale;
pub mod requirement;
mod solve;
pub mod source_packages;
pub mod survey;
mod tree;
pub mod usage;
pub mod versions;
mod weighing;

use rationale::Rationale;
use source_packages::SourcePackage;
use std::cmp::Ordering;
use std::path::Path;

use serde::Serialize;

use crate::model::compat::{self, Hardware};
use crate::model::version::{Request, Version};
use crate::project::Project;
use crate::python::PythonEnv;
use crate::selection::Context;
use crate::util::error::{Error, Result, error};
use crate::util::text;
use builds::Build;
use choice::Choice;
use constraint::{Claim, Constraint, Priority};
use metadata::Metadata;
use requirement::Requirement;
use solve::Solution;
use std::ffi::OsString;
use survey::Survey;
use tree::{Reach, Tree};

const MAX_OVERRULED: usize = 5;

/// What an answer rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Installed,
    /// A file or an argument names the release.
    Declared,
    /// It follows from a range, from another package's metadata or from a weak constraint.
    Inferred,
    Guess,
}

pub struct Answer {
    pub choice: Choice,
    pub basis: Basis,
    /// The strongest constraint behind it.
    pub evidence: Option<Constraint>,
    pub reasons: Vec<Rationale>,
    /// The toolkits that would work too, the nearest first.
    pub substitutes: Vec<Version>,
    /// Set if any release within these bounds would do.
    pub open_range: Option<versions::Versions>,
    pub survey: Survey,
}

impl Answer {
    pub fn min_driver(&self) -> Option<Version> {
        compat::oldest_driver(&self.choice.cuda)
    }

    pub fn summary(&self) -> String {
        let cudnn = self.choice.cudnn.as_ref().map(|cudnn| format!(", cuDNN {cudnn}")).unwrap_or_default();
        let driver = self.min_driver().map(|driver| format!(", driver {driver} or newer")).unwrap_or_default();
        let headline = format!(
            "CUDA {}{cudnn}{driver}{}",
            self.choice.cuda,
            if self.basis == Basis::Guess { " (a guess)" } else { "" }
        );
        self.reasons.iter().fold(headline, |text, reason| format!("{text}\n  - {reason}"))
    }

    /// The reasons why the release is not simply the one that the evidence names.
    pub fn deviations(&self) -> impl Iterator<Item = String> {
        let is_deviation = |reason: &&Rationale| matches!(reason, Rationale::Nearest { .. } | Rationale::Dated(_));
        self.reasons.iter().filter(is_deviation).map(ToString::to_string)
    }

    /// Neither a guess nor bounds are a reason to leave a default that meets them.
    pub fn leaves_room_for(&self, context: &Context, default: &Request) -> bool {
        let installed = || Some(crate::selection::find(context, default, None).ok()??.version.series());
        let meets = |range: &versions::Versions| {
            installed().is_some_and(|cuda| range.contains(&cuda) && self.choice.workable.contains(&cuda))
        };
        self.evidence.is_none() || self.open_range.as_ref().is_some_and(meets)
    }

    /// Whether a framework loads the toolkit's libraries when it runs.
    pub fn needs_toolkit_on_path(&self) -> bool {
        self.choice.builds.iter().any(|build| !build.self_contained)
    }

    /// False if the toolkit is only for building extensions.
    pub fn needs_toolkit(&self) -> bool {
        self.choice.builds.is_empty() || self.needs_toolkit_on_path()
    }
}

/// The answer for the project in the working directory.
pub fn for_project(context: &Context, hardware: &Hardware) -> Result<Answer> {
    answer(context, Survey::of_project(context, context.likely_python().as_ref())?, "", hardware)
}

/// Likewise, for a command that runs in `python` and builds `packages`. Its options may name the project's index.
pub fn for_command(
    context: &Context,
    command: &[OsString],
    python: Option<&PythonEnv>,
    packages: &[SourcePackage],
    hardware: &Hardware,
) -> Result<Answer> {
    let mut survey = Survey::of_project(context, python)?;
    packages
        .iter()
        .for_each(|package| survey.include(&package.survey, &package.label, package.required_torch().is_some()));
    answer(context, survey, &command.join(" ".as_ref()).to_string_lossy(), hardware)
}

/// The answer for typed requirements and named files, and nothing else.
pub fn for_arguments(context: &Context, typed: &[String], files: &[&Path], hardware: &Hardware) -> Result<Answer> {
    let mut survey = Survey { constraints: typed_constraints(typed)?, ..Survey::default() };
    for file in files {
        survey.constraints.extend(project_files::read_one(file)?);
    }
    let packages: Vec<String> = survey.constraints[..]
        .iter()
        .take(typed.len())
        .filter_map(Constraint::package)
        .map(|it| it.name.clone())
        .collect();
    let answer = answer(context, survey, "", hardware)?;
    match packages.first() {
        Some(name) if answer.basis == Basis::Guess => Err(brings_no_cuda(name, &answer.survey)),
        _ => Ok(answer),
    }
}

/// The frameworks' builds by the environment and the files at the project's top, without a request.
pub fn builds_at_a_glance(context: &Context) -> Vec<Build> {
    let Ok(cwd) = context.cwd() else { return Vec::new() };
    let mut constraints = Vec::new();
    for folder in [cwd].into_iter().chain(Project::locate(cwd).filter(|pinned| *pinned != cwd)) {
        constraints.extend(
            project_files::read_all(&Tree::list(folder, Reach::TopOnly, project_files::is_statement)).constraints,
        );
    }
    constraints.extend(context.likely_python().iter().flat_map(|python| installed::constraints(python, &[])));
    let solution = solve::solve(&constraints, &Hardware::default(), &|_| Err(error!("it was not asked")));
    solution.map(|solution| solution.choice.builds).unwrap_or_default()
}

/// The project's strongest exact constraint, if no toolkit of this major can meet it. It makes no request.
pub fn contradiction(survey: &Survey, major: u32) -> Option<Constraint> {
    let solution =
        solve::solve(&survey.constraints, &Hardware::default(), &|_| Err(error!("it was not asked"))).ok()?;
    let constraint = solution
        .taken
        .into_iter()
        .find(|constraint| constraint.priority < Priority::Range && constraint.claim.is_exact())?;
    let has_build = |requirement: &Requirement| {
        requirement.cuda.is_none() && builds::of(requirement).iter().any(|build| build.cuda.major() == major)
    };
    (solution.choice.cuda.major() != major && !constraint.framework().is_some_and(has_build)).then_some(constraint)
}

fn answer(context: &Context, mut survey: Survey, command: &str, hardware: &Hardware) -> Result<Answer> {
    let metadata = Metadata::new(context);
    survey.demote_unused_frameworks();
    survey.follow_packages(&metadata, context.cwd()?, command);
    let committed = if survey.has_sources { commit_date::of(&survey.folder, &context.vars) } else { None };
    survey.date_open_ranges(committed);
    survey.add_bounds();
    let mut solution = solve::solve(&survey.constraints, hardware, &|requirement| metadata.newest(requirement))?;
    if solution.is_open()
        && let Some(likely) = survey.likeliest_bound(committed)
    {
        let is_bound_by_date = || survey.likeliest_bound(None).as_ref() != Some(&likely);
        let newest = solution.choice.cuda.clone();
        solution.prefer(&likely, hardware);
        if solution.choice.cuda != newest && is_bound_by_date() {
            solution.remarks.push(Rationale::Dated(solution.choice.cuda.clone()));
        }
    }
    let open_range = solution.is_open().then(|| solution.wanted.clone());
    let basis = match solution.taken.first() {
        None => Basis::Guess,
        Some(constraint) if constraint.priority == Priority::Installed => Basis::Installed,
        Some(_) if survey.is_incomplete => Basis::Guess,
        Some(constraint) if constraint.priority == Priority::OnPath => Basis::Installed,
        Some(constraint)
            if constraint.priority < Priority::Range && constraint.through.is_none() && constraint.claim.is_exact() =>
        {
            Basis::Declared
        }
        Some(_) => Basis::Inferred,
    };
    let (reasons, substitutes) = (reasons(&solution, &survey, hardware), substitutes(&solution));
    let evidence = solution.taken.into_iter().next();
    Ok(Answer { choice: solution.choice, basis, evidence, reasons, substitutes, open_range, survey })
}

fn reasons(solution: &Solution, survey: &Survey, hardware: &Hardware) -> Vec<Rationale> {
    let toolkits = solution.taken.iter().filter(|constraint| matches!(constraint.claim, Claim::Cuda(_)));
    let mut reasons: Vec<Rationale> =
        toolkits.take(2).map(|constraint| Rationale::Asked(constraint.clone().into())).collect();
    reasons.extend(solution.remarks.iter().take(2).chain(&solution.choice.reasons).cloned());
    if solution.taken.is_empty() {
        reasons.push(Rationale::Guess {
            has_sources: survey.facts.contains_key(&build_facts::BuildFact::CudaSource),
            is_hardware_known: hardware.driver.is_known() || !hardware.gpus.is_empty(),
        });
        reasons.extend(survey.doubt.clone().map(Rationale::Doubt));
    }
    reasons.extend(overruled(&solution.overruled));
    reasons.extend(survey.short_notes().into_iter().map(Rationale::Skipped));
    reasons
}

/// One for each of the strongest, in which the rest of a CI matrix joins its first entry.
fn overruled(constraints: &[Constraint]) -> Vec<Rationale> {
    let groups = constraints.chunk_by(|a, b| a.priority == Priority::Matrix && b.priority == Priority::Matrix);
    let mut reasons: Vec<Rationale> = groups
        .map(|group| Rationale::Overruled { constraint: group[0].clone().into(), more_in_ci: group.len() - 1 })
        .collect();
    let more = reasons.len().saturating_sub(MAX_OVERRULED);
    reasons.truncate(MAX_OVERRULED);
    reasons.extend((more > 0).then_some(Rationale::MoreOverruled(more)));
    reasons
}

/// In a tie the newer comes first, because it has all that the wanted one has.
fn substitutes(solution: &Solution) -> Vec<Version> {
    let wanted = &solution.choice.cuda;
    let others = solution.choice.workable.iter().filter(|cuda| *cuda != wanted && solution.bounds.contains(cuda));
    let mut others: Vec<Version> = others.cloned().collect();
    others.sort_by_key(|cuda| {
        let minor_distance = match cuda.major().cmp(&wanted.major()) {
            Ordering::Equal => cuda.part(1).abs_diff(wanted.part(1)),
            Ordering::Greater => cuda.part(1),
            Ordering::Less => u32::MAX - cuda.part(1),
        };
        (cuda.major().abs_diff(wanted.major()), minor_distance, cuda < wanted)
    });
    others
}

/// A framework that is named twice has to meet both.
fn typed_constraints(typed: &[String]) -> Result<Vec<Constraint>> {
    let mut constraints: Vec<Constraint> = Vec::new();
    for text in typed {
        let constraint = Constraint::new(parse(text)?, 0);
        for (earlier, next) in constraints.iter().filter_map(|earlier| earlier.framework().zip(constraint.framework()))
        {
            if earlier.framework == next.framework && earlier.and(next).is_none() {
                return Err(error!("{earlier} and {next} conflict").hint("keep one of them"));
            }
        }
        constraints.push(constraint);
    }
    Ok(project_files::merged(constraints))
}

fn parse(typed: &str) -> Result<Claim> {
    let shown = text::excerpt(typed);
    let Some(dependency) = dependency::Dependency::parse(typed) else {
        if typed.split(';').next().and_then(Requirement::parse).is_some() {
            return Err(error!("`{shown}` is for another platform").hint("leave out the part after `;`"));
        }
        return Err(error!("`{shown}` is not a requirement").hint("write it as pip takes it, or give a file with -r"));
    };
    if dependency.versions.is_any() && typed.contains(['=', '<', '>']) {
        return Err(error!("`{shown}` has no version that can be read").hint("write it as pip takes it: torch==2.4"));
    }
    Ok(Claim::of(dependency))
}

fn brings_no_cuda(name: &str, survey: &Survey) -> Error {
    let known = ["torch", "tensorflow", "jax", "onnxruntime-gpu", "cupy-cuda12x", "paddlepaddle-gpu"];
    let cause = survey.notes.first().cloned().unwrap_or(format!("{name} brings no CUDA, as far as its metadata tells"));
    Error::new(cause).hint(match text::nearest(name, known) {
        Some(framework) => format!("did you mean `{framework}`?"),
        None => "name the framework that it uses, as in `cudaup suggest torch==2.4`".into(),
    })
}
