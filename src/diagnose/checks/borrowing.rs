//! What builds borrow from the Python environment's wheels.

use crate::detect::parts::EXTENSION_COMPONENTS;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, InstallOptions};
use crate::diagnose::remedies;
use crate::environment::Environment;
use crate::environment::borrowing::{self, Borrowing, Links};
use crate::model::library::Library;
use crate::selection::{Selection, Toolkit};
use crate::store::borrowed::BorrowRecord;
use crate::util::text;

pub fn check(facts: &Facts) -> Vec<Finding> {
    let Ok(selection @ Selection { toolkit: Some(toolkit), .. }) = &facts.selection else { return Vec::new() };
    let store = &facts.context.store;
    let install = facts.install(InstallOptions::default());
    let project = selection.asked.project.as_ref().map(|project| &project.folder);
    let mut records: Vec<BorrowRecord> = store.borrowings().into_iter().map(|(_, record)| record).collect();
    records.retain(|record| {
        record.borrower.project.as_ref() == project && record.borrower.series == toolkit.version.series()
    });
    let orphaned = records.iter().filter(|record| project.is_some() && record.is_orphaned());
    let mut findings: Vec<Finding> = orphaned.map(|record| lender_gone(record, &install)).collect();

    if let Some(borrowing) = Environment::of(facts.context).borrowing_of_commands(&selection.asked, toolkit) {
        findings.extend(links_wanting(&borrowing, &install));
        findings.extend(extension_headers_missing(facts, toolkit, &borrowing));
    }
    findings
}

fn lender_gone(record: &BorrowRecord, install: &Fix) -> Finding {
    let components = record.wheels.keys().filter(|part| Library::named(part).is_none());
    let instead = components.cloned().collect::<Vec<_>>().join(" ");
    let or_else = if instead.is_empty() { String::new() } else { format!("; or `cudaup component add {instead}`") };
    Warning
        .finding(
            Id::LenderGone,
            format!("builds borrowed {} from a Python environment that is gone", text::summary(record.wheels.keys())),
        )
        .evidence(record.borrower.python.display())
        .fix(install.clone().remark(format!("once the environment is made again{or_else}")))
}

fn links_wanting(borrowing: &Borrowing, install: &Fix) -> Option<Finding> {
    let unlinked = text::summary(borrowing.unlinked().map(|lender| &lender.part));
    let finding = match borrowing.links {
        Links::Outdated => Warning.finding(
            Id::BorrowingUnlinked,
            "what builds can borrow from the wheels has changed, so they cannot link any of it",
        ),
        Links::Sound { .. } | Links::Absent if unlinked.is_empty() => return None,
        Links::Sound { .. } | Links::Absent => Note.finding(
            Id::BorrowingUnlinked,
            format!("builds find the headers of {unlinked} in the wheels, but cannot link those yet"),
        ),
    };
    Some(finding.evidence(borrowing.record.borrower.python.display()).fix(install.clone()))
}

fn extension_headers_missing(facts: &Facts, toolkit: &Toolkit, borrowing: &Borrowing) -> Option<Finding> {
    let torch = facts.packages.iter().find(|package| package.name == "torch")?;
    if torch.built_with()?.major() != toolkit.version.major() || toolkit.installed.is_none() {
        return None;
    }
    let is_missing = |name: &&str| borrowing::lacks(toolkit, name) && !borrowing.parts().any(|part| part == *name);
    let missing: Vec<&str> = EXTENSION_COMPONENTS.into_iter().filter(is_missing).collect();
    if missing.is_empty() {
        return None;
    }
    let message = format!(
        "a PyTorch extension needs the headers of {}, which neither the toolkit nor a wheel has",
        text::join(&missing)
    );
    let fix = remedies::add_components(toolkit, &missing);
    Some(Note.finding(Id::ExtensionHeadersMissing, message).evidence(torch.info.display()).fix(fix))
}
