//! `cudaup suggest`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::flags::HardwareFlags;
use crate::detect::{self, Answer, Basis};
use crate::environment::Environment;
use crate::host::driver::Driver;
use crate::model::library::Library;
use crate::python::{jit, packages};
use crate::selection::{Context, Reason, ToolkitRequest};
use crate::util::error::Result;
use crate::util::{text, ui};

#[derive(clap::Args)]
pub struct Args {
    /// Such as torch==2.4, vllm==0.9.2 or 'jax[cuda12-local]' [default: what this project uses]
    #[arg(value_name = "REQUIREMENT")]
    requirements: Vec<String>,
    /// Read just this file, such as a requirements file, a lock or a Dockerfile; can be repeated
    #[arg(short = 'r', long = "requirement", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hardware: HardwareFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    let answer = args.hardware.apply(&mut context).and_then(|()| answer(&context, args));
    let is_about_project = args.requirements.is_empty();
    let python = if is_about_project { context.likely_python() } else { None };
    let parts = answer.as_ref().map(|answer| answer.parts(python.as_ref(), &answer.choice.cuda)).unwrap_or_default();
    let installed = python.iter().flat_map(packages::installed);
    let compiling: Vec<String> =
        installed.filter(|package| jit::compiling_module(package).is_some()).map(|package| package.name).collect();
    if args.json {
        let mut result = as_json(&answer, &parts);
        result["compiles_at_run_time"] = json!(compiling);
        ui::print_json(&result)?;
        return answer.map(drop);
    }
    let answer = answer?;
    print(&answer, &parts)?;
    if !compiling.is_empty() {
        ui::out!("# For {}, which compiles CUDA when it runs:\ncudaup use --env", text::summary(&compiling))?;
    }
    if is_about_project && args.files.is_empty() {
        say_what_outranks(&context, &answer);
    }
    Ok(())
}

/// A pin beats any answer, and a default beats a guess.
fn say_what_outranks(context: &Context, answer: &Answer) {
    let asked = Environment::of(context).asked(None).and_then(|asked| asked.or_pin_of(|| context.likely_python()));
    let Ok(ToolkitRequest { request, reason, .. }) = asked else { return };
    if !reason.is_fallback() || (reason != Reason::Nothing && answer.leaves_room_for(context, &request)) {
        ui::say!("\nAs things stand, `cudaup run` takes {request} here (chosen by {reason})");
    }
}

fn answer(context: &Context, args: &Args) -> Result<Answer> {
    let hardware = Environment::of(context).hardware(Driver::probe)?;
    if args.requirements.is_empty() && args.files.is_empty() {
        return detect::for_project(context, &hardware);
    }
    let files: Vec<&Path> = args.files.iter().map(PathBuf::as_path).collect();
    detect::for_arguments(context, &args.requirements, &files, &hardware)
}

/// The libraries, then the components.
fn split(parts: &BTreeSet<String>) -> (Vec<&String>, Vec<&String>) {
    parts.iter().partition(|part| Library::named(part).is_some())
}

fn as_json(answer: &Result<Answer>, parts: &BTreeSet<String>) -> Value {
    let (found, (libraries, components)) = (answer.as_ref().ok(), split(parts));
    json!({
        "cuda": found.map(|answer| &answer.choice.cuda),
        "cudnn": found.map(|answer| &answer.choice.cudnn),
        "min_driver": found.map(Answer::min_driver),
        "reasons": answer.as_ref().map_or_else(|conflict| vec![conflict.message.clone()], |answer| answer.reasons.iter().map(ToString::to_string).collect()),
        "pip": found.map(|answer| answer.choice.builds.iter().map(|build| build.pip_command()).collect::<Vec<_>>()),
        "needs_toolkit": found.map(Answer::needs_toolkit),
        "forward_compat": found.map(|answer| answer.choice.needs_forward_compat),
        "basis": found.map(|answer| answer.basis),
        "components": found.map(|_| components),
        "libraries": found.map(|_| libraries),
    })
}

fn print(answer: &Answer, parts: &BTreeSet<String>) -> Result<()> {
    let choice = &answer.choice;
    ui::out!("{}", ui::printable(&answer.summary()))?;
    for (part, place) in &answer.survey.usage {
        let lent = if parts.contains(part) { "" } else { ", which the environment's wheels lend" };
        ui::out!("  - {} uses {part}{lent}", ui::printable(&place.to_string()))?;
    }
    ui::out!("")?;
    if answer.basis != Basis::Installed {
        choice.builds.iter().try_for_each(|build| ui::out!("{}", build.pip_command()))?;
    }
    let (libraries, components) = split(parts);
    let flags = if answer.needs_toolkit_on_path() {
        " --profile libraries --library-path always".to_owned()
    } else if !components.is_empty() {
        format!(" -c {}", text::join(components).replace(' ', ""))
    } else if answer.survey.has_sources || !choice.builds.is_empty() {
        " --profile minimal".to_owned()
    } else {
        String::new()
    };
    if !answer.needs_toolkit() {
        ui::out!("# The wheels bring their own CUDA. Only to build extensions:")?;
    }
    ui::out!("cudaup use {}{flags}", choice.cuda)?;
    let cudnn = choice.cudnn_to_install.iter().map(|cudnn| format!("cudnn@{cudnn}"));
    cudnn.chain(libraries.into_iter().cloned()).try_for_each(|library| ui::out!("cudaup library add {library}"))
}
