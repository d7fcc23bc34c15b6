//! Which toolkit `run` takes, and which parts of it the project uses without saying so.
//!
//! Nothing that is inferred here is stored, so it cannot go stale.

use std::collections::BTreeSet;

use super::Job;
use crate::detect::survey::Survey;
use crate::detect::{self, Answer, Basis};
use crate::environment::Environment;
use crate::event::RunEvent;
use crate::host::driver::Driver;
use crate::model::component::Profile;
use crate::model::version::{Request, Version};
use crate::project::Project;
use crate::project::manifest::Manifest;
use crate::selection::python::from_wheels;
use crate::selection::{Context, Reason, ToolkitRequest};
use crate::util::error::Result;

pub struct RunRequirements {
    pub asked: ToolkitRequest,
    pub parts: BTreeSet<String>,
    pub survey: Survey,
}

impl RunRequirements {
    pub fn of(job: &Job, asked: ToolkitRequest) -> Result<Self> {
        let context = job.context;
        let asked = asked.or_pin_of(|| job.python())?;
        if asked.request == Request::System && !asked.reason.is_fallback() {
            return Ok(Self { asked, parts: BTreeSet::new(), survey: Survey::default() });
        }
        if !asked.reason.is_fallback() {
            let is_locked = asked.locked().is_some();
            let needs_sources = !is_locked || super::command_line::is_build(job.command, context.cwd()?);
            let mut survey = if needs_sources { Survey::of_project } else { Survey::without_sources }(
                context,
                job.python().as_ref(),
            )?;
            // A lock has all that the sources used when it was made.
            survey.usage.retain(|_, _| !is_locked);
            job.source_packages()?
                .packages
                .iter()
                .for_each(|package| survey.include(&package.survey, &package.label, false));
            return Ok(Self::of_survey(asked, survey));
        }
        let answer = detect::for_command(
            context,
            job.command,
            job.python().as_ref(),
            &job.source_packages()?.packages,
            &Environment::of(context).hardware(Driver::at_a_glance)?,
        )?;
        if !answer.leaves_room_for(context, &asked.request) {
            return Self::detected(job, answer);
        }
        let asked = default_or_guess(job, &answer, asked)?;
        Ok(Self::of_survey(asked, answer.survey))
    }

    fn of_survey(asked: ToolkitRequest, survey: Survey) -> Self {
        survey.short_notes().iter().for_each(|note| RunEvent::Skipped { note }.report());
        Self { asked, parts: survey.usage.keys().cloned().collect(), survey }
    }

    /// As `use --auto` would leave the project, but in memory.
    fn detected(job: &Job, answer: Answer) -> Result<Self> {
        let own = job.python().and_then(|python| from_wheels(job.context, &python, &answer.choice.cuda));
        let cuda = if own.is_some() { answer.choice.cuda.clone() } else { obtainable(job, &answer)? };
        let evidence = answer.evidence.as_ref().map(ToString::to_string).unwrap_or_default();
        RunEvent::Detected { cuda: &cuda, is_guess: answer.basis == Basis::Guess, evidence: &evidence }.report();
        answer.survey.short_notes().iter().for_each(|note| RunEvent::Skipped { note }.report());

        let (request, mut project) =
            (own.unwrap_or(Request::Version(cuda.clone())), Project::read(&answer.survey.folder)?);
        let mut changes = answer.changes_to(&project.manifest, None, BTreeSet::new());
        changes.profile = changes.profile.or(project.manifest.profile).or(Some(Profile::Minimal));
        changes.apply_to(&mut project.manifest);
        let parts = answer.parts(job.python().as_ref(), &cuda);
        let asked = ToolkitRequest { request, reason: Reason::Detected, project: Some(project) };
        Ok(Self { asked, parts, survey: answer.survey })
    }

    /// A pin still wins, but it may date from before a pull.
    pub fn warn_if_pin_is_contradicted(&self, toolkit: &Version) {
        if let Reason::Pin(pin) = &self.asked.reason
            && let Some(constraint) = detect::contradiction(&self.survey, toolkit.major())
        {
            RunEvent::PinContradicted { pin, request: &self.asked.request, evidence: &constraint }.report();
        }
    }
}

fn obtainable(job: &Job, answer: &Answer) -> Result<Version> {
    answer.deviations().for_each(|reason| RunEvent::Deviation { reason: &reason }.report());
    let wanted = Request::Version(answer.choice.cuda.clone());
    if crate::selection::find(job.context, &wanted, None)?.is_none() {
        job.wait_for_other_ranks(&wanted)?;
    }
    Ok(answer.obtainable(&job.installer()?))
}

/// Without a default or any nvcc, the guess is better than nothing.
fn default_or_guess(job: &Job, answer: &Answer, mut asked: ToolkitRequest) -> Result<ToolkitRequest> {
    let has_nvcc = Environment::of(job.context).users_vars.program("nvcc").is_some();
    if asked.reason == Reason::Nothing && !has_nvcc {
        let installed = crate::selection::all(job.context).into_iter().map(|toolkit| toolkit.version.series());
        let at_hand = installed.rev().find(|cuda| answer.choice.workable.contains(cuda));
        let cuda = at_hand.map_or_else(|| obtainable(job, answer), Ok)?;
        RunEvent::Guessed { cuda: &cuda }.report();
        asked = ToolkitRequest { request: Request::Version(cuda), reason: Reason::Detected, project: None };
    } else if asked.reason.is_default() {
        RunEvent::UsingDefault { request: &asked.request, reason: &asked.reason }.report();
    } else {
        RunEvent::UsingSystem.report();
    }
    if let Some(doubt) = &answer.survey.doubt {
        RunEvent::Doubt { doubt }.report();
    }
    Ok(asked)
}

/// Where there is no project, the working directory stands in for one. Nothing is written there.
pub fn manifest_of<'a>(context: &Context, asked: &'a mut ToolkitRequest) -> Result<&'a mut Manifest> {
    Ok(&mut asked.project.get_or_insert(Project::in_memory(context.cwd()?)).manifest)
}
