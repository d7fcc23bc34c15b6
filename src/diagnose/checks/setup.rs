//! cudaup's own state.

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Command, Fix, Step};
use crate::environment::Environment;
use crate::util::{files, text};

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(cause) = facts
        .selection
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|selection| Environment::of(facts.context).require_complete(selection))
    {
        findings.push(Finding::of_error(Id::SelectionBroken, &cause));
    }
    if let Ok(selection) = &facts.selection {
        let missing = selection.missing_components();
        if !missing.is_empty() {
            let message = format!("this project asks for {}, which the toolkit lacks", text::summary(missing));
            findings
                .push(Warning.finding(Id::ComponentsMissing, message).evidence("cudaup.toml").fix(Step::install(None)));
        }
        if let Some(program) = selection.toolkit.as_ref().and_then(|toolkit| toolkit.installed.as_ref()?.lost_program())
        {
            let finding = Error.finding(Id::ToolkitDamaged, "a program of the toolkit's compiler is missing");
            findings.push(finding.evidence(program.display()).fix(Command::Repair));
        }
    }
    if let Some(toolkit) = facts.selected().filter(|toolkit| crate::store::preflight::is_noexec(&toolkit.root)) {
        let finding = Error.finding(
            Id::StoreNoexec,
            "the toolkit is on a file system that is mounted noexec, so its tools cannot run",
        );
        findings.push(
            finding
                .evidence(toolkit.root.display())
                .fix(Fix::advice("move the store to another disk, and name it with `cudaup config set home FOLDER`")),
        );
    }
    let shims = files::children(&facts.context.store.shims());
    if let Some(dead) = shims.iter().find(|shim| shim.is_symlink() && !shim.exists()) {
        let target = dead.read_link().unwrap_or_default();
        findings.push(
            Warning
                .finding(Id::ShimsDead, "the shims point to a cudaup that is gone")
                .evidence(format!("{} -> {}", dead.display(), target.display()))
                .fix(Command::Setup),
        );
    }
    for site in
        facts.python.iter().flat_map(|python| &python.sites).flat_map(|site| [site.clone(), site.join("nvidia")])
    {
        if let Err(cause) = std::fs::read_dir(&site)
            && site.exists()
        {
            let message = format!("{} cannot be read, so its packages are not checked", site.display());
            findings.push(
                Note.finding(Id::Unreadable, message)
                    .evidence(cause)
                    .fix(Fix::system(format!("chmod u+rx {}", text::typed(&site)))),
            );
        }
    }
    findings
}
