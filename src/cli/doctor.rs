//! `cudaup doctor`

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use std::ffi::OsString;

use crate::diagnose::watch;
use crate::host::ld_debug::LoaderLog;
use serde_json::json;

use super::flags::HardwareFlags;
use super::views;
use crate::diagnose::Id;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, RELOAD_SHELL};
use crate::diagnose::log::{self, Explanation, Log};
use crate::diagnose::render::Renderer;
use crate::diagnose::{self, Finding, Severity, root_cause, stack};
use crate::environment::{Environment, Purpose};
use crate::selection::Context;
use crate::util::error::{Error, Result, error};
use crate::util::ui;
use crate::util::vars::Vars;

/// A fix can uncover another fault, but not for ever.
const MAX_FIXES: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Explain the output of a failed build or run; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    hardware: HardwareFlags,
    /// Exit with 3 on warnings too
    #[arg(long)]
    strict: bool,
    /// Show and apply the fixes that change only cudaup's store and the project's cudaup files
    #[arg(long)]
    fix: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Run this command, watch which libraries it loads, and explain its failure
    #[arg(last = true, conflicts_with_all = ["log", "fix"])]
    command: Vec<OsString>,
}

struct Report<'a> {
    facts: Facts<'a>,
    /// Those that explain the log come first.
    findings: Vec<Finding>,
    explanation: Option<Explanation>,
    renderer: Renderer,
    /// Of the watched command.
    status: Option<ExitStatus>,
}

pub fn run(mut vars: Vars, args: &Args) -> Result<()> {
    let mut log = args.log.as_deref().map(scan).transpose()?;
    let (mut observed, mut status) = (None, None);
    if let Some((program, arguments)) = args.command.split_first() {
        let watched = watch::run(program, arguments, &vars)?;
        (observed, status) = (Some(watched.loader_log), Some(watched.status));
        // A program that falls back to the CPU says so, and succeeds.
        log = Some(watched.log).filter(|log| log.has_failed || log.has_known_error());
    }
    let log_name = args.log.as_deref().unwrap_or(Path::new("the command's output"));
    let (users_vars, mut applied) = (vars.clone(), Vec::new());
    loop {
        let (context, broken) = load(vars.clone(), args)?;
        let report = Report {
            status,
            ..Report::of(&context, broken, log.as_ref().map(|log| (log, log_name)), observed.take())?
        };
        let pinned = report.facts.pinned_folder();
        // Only the user starts a project, since its pin rules every folder below it.
        let is_due = |finding: &&Finding| {
            let may_apply = finding.fix.is_automatic() && (pinned.is_some() || !finding.fix.pins());
            finding.severity != Severity::Note && may_apply && !applied.contains(&finding.fix)
        };
        let may_fix = args.fix && applied.len() < MAX_FIXES;
        let due = if may_fix { report.findings.iter().find(is_due) } else { None };
        if let Some(finding) = due
            && apply(finding, &report.renderer, pinned.unwrap_or(context.cwd()?))?
        {
            applied.push(finding.fix.clone());
            vars = after_eval(&users_vars);
            if report.explanation.as_ref().is_some_and(|explanation| explanation.findings.contains(finding)) {
                log = None;
            }
            continue;
        }
        if args.json { report.print_json(args.fix.then_some(&applied[..])) } else { report.print() }?;
        if applied.iter().any(|fix| fix.steps.contains(&RELOAD_SHELL)) {
            ui::say!(
                "This shell gets the change at its next prompt. If it has no hook, run: {}",
                report.renderer.step(&RELOAD_SHELL)
            );
        } else if args.fix
            && applied.is_empty()
            && due.is_none()
            && report.findings.iter().any(|finding| finding.severity != Severity::Note)
        {
            ui::say!(
                "Nothing was changed. These fixes start a project, or change your shell, your packages or the system, so they are for you to run"
            );
        }
        let worst_allowed = if args.strict { Severity::Note } else { Severity::Warning };
        let is_sound = report.findings.iter().all(|finding| finding.severity >= worst_allowed)
            && status.is_none_or(|status| status.success());
        return if is_sound { Ok(()) } else { Err(Error::silent(3)) };
    }
}

/// Settings that cannot be read are a finding.
fn load(vars: Vars, args: &Args) -> Result<(Context, Option<Finding>)> {
    let (mut context, broken) = match Context::load(vars.clone()) {
        Ok(context) => (context, None),
        Err(cause) => (Context::without_settings(vars)?, Some(Finding::of_error(Id::SettingsBroken, &cause))),
    };
    args.hardware.apply(&mut context)?;
    Ok((context, broken))
}

fn scan(path: &Path) -> Result<Log> {
    if path == Path::new("-") {
        return log::scan(std::io::stdin().lock());
    }
    fs_err::File::open(path)
        .map_err(Error::from)
        .and_then(log::scan)
        .map_err(|cause| cause.hint("give the file that holds the output, or pipe it in with `--log -`"))
}

/// False if the user declines. Without a terminal, the flag is the consent.
fn apply(finding: &Finding, renderer: &Renderer, folder: &Path) -> Result<bool> {
    ui::say!("{}", views::finding(finding, renderer, &std::io::stderr()));
    if ui::confirm("Apply this fix?") == Some(false) {
        return Ok(false);
    }
    for command in finding.fix.commands() {
        let mut cudaup = Command::new(std::env::current_exe()?);
        let status = cudaup.args(command.arguments()).current_dir(folder).stdout(std::io::stderr()).status()?;
        if !status.success() {
            return Err(error!("`{}` failed, so {} is not cured", renderer.step(&command.clone().into()), finding.id));
        }
    }
    ui::say!("");
    Ok(true)
}

/// The variables as `eval "$(cudaup env)"` would leave them, but without a `.venv` that nobody activated.
fn after_eval(vars: &Vars) -> Vars {
    let applied = Context::load(vars.clone()).and_then(|context| {
        let environment = Environment::of(&context);
        environment.for_program(&environment.select(None)?, Purpose::Shell.into())
    });
    applied.unwrap_or_else(|_| vars.clone())
}

impl<'a> Report<'a> {
    fn of(
        context: &'a Context,
        broken: Option<Finding>,
        log: Option<(&Log, &Path)>,
        observed: Option<LoaderLog>,
    ) -> Result<Self> {
        let (facts, mut findings) = diagnose::examine(context, context.stand_in_machine()?, observed);
        findings.splice(0..0, broken);
        let explanation = log.map(|(log, path)| {
            let mut explanation = log.explain(&facts, &findings);
            explanation
                .findings
                .extend((explanation.lines.is_empty() && explanation.findings.is_empty()).then(|| log::unknown(path)));
            explanation
        });
        let leading = explanation.as_ref().map(|explanation| explanation.findings.clone()).unwrap_or_default();
        findings.retain(|finding| !leading.iter().any(|leader| leader.is_same_fault(finding)));
        findings.splice(0..0, leading);
        Ok(Self { renderer: Renderer::for_user(&facts), facts, findings, explanation, status: None })
    }

    fn print_json(&self, applied: Option<&[Fix]>) -> Result<()> {
        let findings: Vec<_> =
            self.findings.iter().map(|finding| views::finding_as_json(finding, &self.renderer)).collect();
        let mut report = json!({"stack": stack::as_json(&self.facts), "findings": findings});
        if let Some(explanation) = &self.explanation {
            report["log"] =
                explanation.lines.iter().map(|(line, causes)| json!({"line": line, "causes": causes.iter().map(Id::to_string).collect::<Vec<_>>()})).collect();
            report["tied_by_stage"] = json!(explanation.by_stage.map(|stage| stage.name()));
        }
        if let Some(status) = self.status {
            report["command"] = json!({"status": status.code(), "requests": stack::requests_as_json(&self.facts)});
        }
        if let Some(applied) = applied {
            report["applied"] = applied.iter().map(|fix| self.renderer.line(fix)).collect();
        }
        ui::print_json(&report)
    }

    fn print(&self) -> Result<()> {
        ui::print_table(&stack::rows(&self.facts))?;
        if let Some(status) = self.status {
            ui::out!("\nThe command ended with {status}. {}", ui::printable(&stack::requests(&self.facts)))?;
        }
        if let Some(explanation) = &self.explanation {
            for (line, causes) in &explanation.lines {
                let verdict = match (crate::util::text::join(causes), explanation.by_stage) {
                    (causes, _) if causes.is_empty() => "none of its known causes is present".into(),
                    (causes, Some(stage)) => {
                        format!("probably caused by {causes}, which would fail at this stage ({})", stage.name())
                    }
                    (causes, None) => format!("caused by {causes}"),
                };
                ui::out!("\nIn the log: {}\n  {verdict}", ui::printable(line))?;
            }
        }
        for group in root_cause::groups(&self.findings) {
            ui::out!("\n{}", views::finding_with_symptoms(group, &self.renderer, &std::io::stdout()))?;
        }
        let worst = |group: &[Finding]| group.iter().map(|finding| finding.severity).min();
        let count =
            |severity| root_cause::groups(&self.findings).filter(|group| worst(group) == Some(severity)).count();
        let is_unexplained = self.explanation.as_ref().is_some_and(|explanation| !explanation.has_cause());
        match (count(Severity::Error), count(Severity::Warning)) {
            (0, 0) if self.explanation.is_none() => ui::out!("\nNo fault found."),
            (0, 0) if is_unexplained => ui::out!(
                "\nThe log's failure is not explained. The checks of this machine show nothing that would cause it."
            ),
            (errors, warnings) => {
                ui::out!(
                    "\nErrors: {errors}. Warnings: {warnings}.{}",
                    if is_unexplained { " None is known to explain the log." } else { "" }
                )
            }
        }
    }
}
