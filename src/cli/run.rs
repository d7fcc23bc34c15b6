//! `cudaup run`

use std::ffi::{OsStr, OsString};
use std::io::{IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use super::flags::DryRunFlag;
use super::flags::{HardwareFlags, NetworkFlags, PartFlags};
use super::narration::describe;
use super::views;
use crate::apply::Installer;
use crate::diagnose::log::{self, Log};
use crate::diagnose::render::Renderer;
use crate::diagnose::{self, Finding};
use crate::python::install_command;
use crate::run::Job;
use crate::run::Prepared;
use crate::run::adapt::notices::{self, Notices};
use crate::run::adapt::rules::Rules;
use crate::run::command_line;
use crate::selection::Context;
use crate::supervise::{self, SupervisedRun, keyboard};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::mode::Mode;
use crate::util::vars::Vars;
use crate::util::{files, process, text, ui};
use serde_json::json;

#[derive(clap::Args)]
#[command(mut_arg("profile", |flag| flag.help("How much of the toolkit, at least [default: what the project uses]")))]
pub struct Args {
    /// [default: the pin, else what the project needs, else your default]
    version: Option<String>,
    #[command(flatten)]
    parts: PartFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
    #[command(flatten)]
    network: NetworkFlags,
    #[command(flatten)]
    dry_run: DryRunFlag,
    /// Like --dry-run, but print the plan as JSON
    #[arg(long)]
    json: bool,
    /// Print only errors, and the command's own output
    #[arg(short, long)]
    quiet: bool,
    /// When the command fails for a missing part, add it and run again without asking
    #[arg(short, long)]
    yes: bool,
    /// Only set variables: no private /usr/local/cuda, and no changed flag or command
    #[arg(long)]
    as_written: bool,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    if args.quiet {
        ui::keep_quiet();
    }
    args.network.apply(&mut context);
    args.hardware.apply(&mut context)?;
    let (version, described) =
        (super::arguments::request(&context, args.version.as_ref())?, context.stand_in_machine()?);
    let flags = args.parts.parsed()?;
    let mut job = Job {
        context: &context,
        version,
        flags,
        described,
        command: &args.command,
        mode: if args.json { Mode::DryRun } else { args.dry_run.mode() },
        as_written: args.as_written,
        is_cross: args.parts.is_cross(),
        more_parts: Vec::new(),
        source_packages: Default::default(),
        install_lock: None.into(),
    };
    if job.mode == Mode::DryRun {
        return print_plan(&job, args.json);
    }
    loop {
        let prepared = job.prepare()?;
        let SupervisedRun { status, output } = start(&prepared, &args.command)?;
        let vars = prepared.vars;
        if status.success() {
            job.check_result(&vars);
            return Ok(());
        }
        let log = Log { command: args.command.clone(), ..log::scan(&output[..])? };
        let findings = explain(&job, vars, status, &log);
        let mut parts: Vec<&str> = findings.iter().filter_map(|finding| finding.addable).collect();
        parts.retain(|part| !job.more_parts.contains(part));
        parts.dedup();
        parts.retain(|part| job.can_get(part));
        if parts.is_empty() || !(args.yes || wants_another_try(&parts)) {
            supervise::die_alike(status);
            return Err(Error::silent(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8));
        }
        job.more_parts.extend(parts);
    }
}

fn print_plan(job: &Job, as_json: bool) -> Result<()> {
    let installer = Installer::new(job.context, job.flags.clone(), Mode::DryRun)?;
    let (asked, outcome, adapted) = job.foresee(&installer)?;
    ui::say!("Would run {}", install_command::shown(&adapted.command));
    let mut result = match outcome {
        Some(outcome) => views::outcome(&outcome),
        None => asked.clone().select(job.context)?.toolkit.as_ref().map_or(json!({}), views::toolkit_in_use),
    };
    if !as_json {
        return Ok(());
    }
    result["request"] = json!(asked.request);
    result["command"] = adapted
        .command
        .iter()
        .map(|word| install_command::without_secrets(word).to_string_lossy().into_owned())
        .collect();
    result["adaptations"] = adapted
        .adaptations
        .iter()
        .map(|adaptation| json!({"kind": json!(adaptation)["kind"], "message": describe(adaptation)}))
        .collect();
    views::print_with_downloads(&installer, result)
}

/// `typed` is the command as the user gave it.
fn start(prepared: &Prepared, typed: &[OsString]) -> Result<SupervisedRun> {
    let Prepared { command, vars, adaptations } = prepared;
    let (program, arguments) = command.split_first().ok_or_else(|| error!("no command").kind(Kind::Usage))?;
    // A launcher watches the very process that it started, and one explanation a rank is noise.
    if (command_line::is_rank(vars) && !std::io::stderr().is_terminal()) || is_interactive(&typed[0], &typed[1..]) {
        return Err(process::become_program(program, arguments, vars));
    }
    let mut command = process::with_vars(program, arguments, vars);
    let notices = if Rules::of(vars).is_some() { Notices::new(vars) } else { None };
    command.envs(notices.iter().map(|notices| (notices::VARIABLE, notices.path())));
    let finished = supervise::run(command).map_err(|cause| process::cannot_run(program, &cause));
    notices.into_iter().for_each(|notices| notices.announce(adaptations));
    finished
}

/// These take control of the terminal, which they could not do with a pseudo-terminal in between.
fn is_interactive(program: &OsStr, arguments: &[OsString]) -> bool {
    let takes_control = match files::name(Path::new(program)) {
        "gdb" | "cuda-gdb" | "lldb" | "tmux" | "screen" => true,
        "sh" | "bash" | "zsh" | "fish" | "tcsh" | "csh" => {
            arguments.iter().any(|word| word == "-i") || arguments.iter().all(|word| word.as_bytes().starts_with(b"-"))
        }
        _ => false,
    };
    takes_control && std::io::stdin().is_terminal()
}

/// Prints the findings that explain a failure, as `doctor --log` would with the command's variables.
fn explain(job: &Job, vars: Vars, status: ExitStatus, log: &Log) -> Vec<Finding> {
    let mut context = job.context.clone();
    context.vars = vars;
    let explain = || {
        let (facts, findings) = diagnose::examine(&context, job.described.clone(), None);
        (log.explain(&facts, &findings), Renderer::for_user(&facts))
    };
    let (explanation, renderer) = log.has_symptoms().then(explain).unwrap_or_default();
    if !explanation.findings.is_empty() {
        let certainty = if explanation.by_stage.is_some() { "is a likely cause" } else { "is what its output shows" };
        ui::say!("\ncudaup: the command failed, and this {certainty}.");
    } else if status.code().is_some() {
        let watch = format!(
            "{} -- cudaup doctor -- {}",
            job.as_typed(),
            text::clipped(&install_command::shown(job.command), 200)
        );
        ui::say!(
            "cudaup: the command failed, with no error that cudaup recognises; to watch what it loads, run `{watch}`"
        );
    }
    for group in diagnose::root_cause::groups(&explanation.findings) {
        // A closed stderr must not change the exit status.
        let _ = writeln!(std::io::stderr(), "{}", views::finding_with_symptoms(group, &renderer, &std::io::stderr()));
    }
    explanation.findings
}

fn wants_another_try(parts: &[&str]) -> bool {
    let question = format!("Add {} and run the command again?", text::join(parts));
    let is_at_terminal = std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
    if !is_at_terminal || !keyboard::is_in_foreground() {
        return false;
    }
    ui::confirm(&question) == Some(true)
}
