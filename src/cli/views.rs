//! What several commands print alike. The JSON fields are part of the stable interface.

use std::io::IsTerminal;

use serde_json::{Value, json};

use crate::apply::Installer;
use crate::diagnose::render::Renderer;
use crate::diagnose::{Finding, Severity};
use crate::model::library::LibraryRequest;
use crate::plan::Outcome;
use crate::selection::Toolkit;
use crate::shell;
use crate::store::Installed;
use crate::util::error::Result;
use crate::util::mode::Mode;
use crate::util::{text, ui};
use std::path::Path;

pub fn toolkit(toolkit: &Toolkit) -> Value {
    let header = toolkit.installed.as_ref().map(|installed| &installed.header);
    json!({
        "name": toolkit.name,
        "version": toolkit.version,
        "kind": toolkit.kind(),
        "prefix": json_path(&toolkit.root),
        "source": header.map(|header| &header.source),
        "size": header.map(|header| header.size),
        "components": header.map(|header| header.components.keys().collect::<Vec<_>>()),
    })
}

pub fn prefix(installed: &Installed) -> Value {
    let header = &installed.header;
    json!({"name": header.product, "version": header.version, "cuda": header.cuda, "source": header.source, "size": header.size, "prefix": json_path(&installed.root)})
}

pub fn library(request: &LibraryRequest, installed: Option<&Installed>) -> Value {
    installed.map_or(json!({"name": request.library, "version": null, "prefix": null}), prefix)
}

pub fn outcome(outcome: &Outcome) -> Value {
    let toolkit = outcome.toolkit.as_ref();
    json!({
        "version": outcome.version,
        "name": toolkit.map(|toolkit| &toolkit.name),
        "source": outcome.source,
        "prefix": toolkit.map(|toolkit| json_path(&toolkit.root)),
    })
}

/// Adds the downloads to a command's result.
pub fn print_with_downloads(installer: &Installer, mut result: Value) -> Result<()> {
    let archives = installer.fetched();
    result["dry_run"] = (installer.mode == Mode::DryRun).into();
    result["download_size"] = archives.iter().filter_map(|archive| archive.size).fold(0, u64::saturating_add).into();
    result["archives"] = json!(archives);
    result["files"] = installer.written().iter().map(|path| json_path(path)).collect();
    ui::print_json(&result)
}

/// After a first download, tells how to get the tools on `PATH`.
pub fn advise_on_path(installer: &Installer) {
    let (vars, shims) = (&installer.context.vars, installer.context.store.shims());
    let is_set_up = vars.list("PATH").contains(&shims) || vars.get(shell::HOOKED).is_some();
    if is_set_up || installer.mode == Mode::DryRun || installer.fetched().is_empty() || vars.get("CI").is_some() {
        return;
    }
    let example = "cudaup exec -- nvcc --version";
    ui::say!(
        "To get `nvcc` on your PATH, run `cudaup setup` once and open a new shell, or add {}. Without that: {example}",
        text::typed(shims)
    );
}

/// `stream` is where it will be printed.
/// A cause, then a line for each of its symptoms.
pub fn finding_with_symptoms(group: &[Finding], renderer: &Renderer, stream: &impl IsTerminal) -> String {
    let line = |(position, one): (usize, &Finding)| match position {
        0 => finding(one, renderer, stream),
        _ => ui::printable(&format!("  also cures [{}]: {}", one.id, one.message)),
    };
    group.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

pub fn finding(finding: &Finding, renderer: &Renderer, stream: &impl IsTerminal) -> String {
    let (label, colour) = match finding.severity {
        Severity::Error => ("error", ui::RED),
        Severity::Warning => ("warning", ui::YELLOW),
        Severity::Note => ("note", ui::CYAN),
    };
    let label = ui::paint(&format!("{label}[{}]:", finding.id), colour, stream);
    let fix = match &finding.fix.advice {
        Some(advice) if finding.fix.steps.is_empty() => format!("(by hand) {advice}"),
        _ => renderer.line(&finding.fix),
    };
    let body = format!("{}\n  evidence: {}\n  fix: {fix}", finding.message, finding.evidence);
    format!("{label} {}", ui::printable(&body))
}

pub fn finding_as_json(finding: &Finding, renderer: &Renderer) -> Value {
    let Finding { id, severity, message, evidence, fix, .. } = finding;
    let mut value = json!({"id": id.to_string(), "severity": severity, "message": message, "evidence": evidence, "fix": renderer.line(fix)});
    if let Some(cause) = finding.caused_by {
        value["caused_by"] = cause.to_string().into();
    }
    value
}

pub fn toolkit_in_use(toolkit: &Toolkit) -> Value {
    let source = toolkit.installed.as_ref().map(|installed| installed.header.source.clone());
    outcome(&Outcome { version: toolkit.version.clone(), source, toolkit: Some(toolkit.clone()) })
}

pub(super) fn json_path(path: &Path) -> serde_json::Value {
    path.to_string_lossy().into()
}
