//! `cudaup run`

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Mutex, PoisonError};

use super::flags::{HardwareFlags, NetworkFlags, PartFlags};
use super::views;
use crate::diagnose::log::{Log, Scanner};
use crate::diagnose::{self, Finding};
use crate::run::Job;
use crate::selection::Context;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::vars::Vars;
use crate::util::{keyboard, process, relay, text, ui};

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
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.network.apply(&mut context);
    args.hardware.apply(&mut context)?;
    let (version, described) = (super::request(&context, args.version.as_ref())?, context.stand_in_machine()?);
    let flags = args.parts.parsed()?;
    let mut job = Job { context: &context, version, flags, described, command: &args.command, more_parts: Vec::new() };
    loop {
        let vars = job.prepare()?;
        let (status, log) = observed(&args.command, &vars)?;
        if status.success() {
            job.check_result(&vars);
            return Ok(());
        }
        let findings = explain(&job, vars, status, &log);
        let mut parts: Vec<&str> = findings.iter().filter_map(|finding| finding.addable).collect();
        parts.retain(|part| !job.more_parts.contains(part));
        parts.dedup();
        parts.retain(|part| job.can_get(part));
        if !wants_another_try(&parts) {
            relay::die_alike(status);
            return Err(Error::silent(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8));
        }
        job.more_parts.extend(parts);
    }
}

fn observed(command: &[OsString], vars: &Vars) -> Result<(ExitStatus, Log)> {
    let (program, arguments) = command.split_first().ok_or_else(|| error!("no command").kind(Kind::Usage))?;
    let scanners: [Mutex<Scanner>; 2] = Default::default();
    let observe =
        |channel: usize, bytes: &[u8]| scanners[channel].lock().unwrap_or_else(PoisonError::into_inner).feed(bytes);
    let status = relay::run(process::with_vars(program, arguments, vars), &observe)
        .map_err(|cause| process::cannot_run(program, &cause))?;
    if status.success() {
        return Ok((status, Log::default()));
    }
    let [output, errors] =
        scanners.map(|scanner| scanner.into_inner().unwrap_or_else(PoisonError::into_inner).finish());
    Ok((status, errors.join(output)))
}

/// Prints the findings that explain a failure, as `doctor --log` would with the command's variables.
fn explain(job: &Job, vars: Vars, status: ExitStatus, log: &Log) -> Vec<Finding> {
    let mut context = job.context.clone();
    context.vars = vars;
    let explain = || {
        let (machine, findings) = diagnose::examine(&context, job.described.clone());
        log.explain(&machine, &findings)
    };
    let explanation = log.has_signs().then(explain).unwrap_or_default();
    if !explanation.findings.is_empty() {
        let certainty = if explanation.by_stage.is_some() { "is a likely cause" } else { "is what its output shows" };
        ui::say!("\ncudaup: the command failed, and this {certainty}.");
    } else if status.code().is_some() {
        ui::say!(
            "cudaup: the command failed, with no error that cudaup recognises; `cudaup doctor` checks this machine"
        );
    }
    for group in diagnose::folding::groups(&explanation.findings) {
        // A closed stderr must not change the exit status.
        let _ = writeln!(std::io::stderr(), "{}", views::finding_with_symptoms(group, &std::io::stderr()));
    }
    explanation.findings
}

fn wants_another_try(parts: &[&str]) -> bool {
    let question = format!("Add {} and run the command again?", text::join(parts));
    if parts.is_empty() || !std::io::stderr().is_terminal() || !keyboard::is_in_foreground() {
        return false;
    }
    ui::confirm(&question) == Some(true)
}
