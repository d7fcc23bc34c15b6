//! For a watched command whose output tells nothing: what went wrong in the loader.

use super::explanation::Explanation;
use super::known::Stage;
use super::locate;
use crate::diagnose::facts::Facts;
use crate::diagnose::{Finding, Id, Severity};
use crate::host::ld_debug::{LoaderLog, Request};
use crate::model::library::{is_cuda_soname, stem};
use crate::util::files;

/// Programs ask for these in passing, and go on without them.
const OPTIONAL: [&str; 6] = ["libcudadebugger", "libnvToolsExt", "libnccl-", "libnvidia-ml", "libcupti", "libcufile"];

pub fn explain(explanation: &mut Explanation, facts: &Facts, findings: &[Finding]) {
    let Some(log) = &facts.loader.observed else { return };
    let unmet = unmet(log);
    if facts.copies().is_empty() && unmet.is_empty() {
        return;
    }
    let is_of_loading = |id: Id| {
        Stage::all().skip_while(|stage| stage.name() != "load").any(|stage| stage.findings().any(|bites| bites == id))
    };
    let at_least = |severity| {
        let causes = findings.iter().filter(|finding| finding.severity <= severity && is_of_loading(finding.id));
        ("the command loaded CUDA, and then failed".to_owned(), causes.cloned().collect::<Vec<_>>())
    };
    let not_found = unmet.iter().map(|request| {
        let line = format!("{} asked for {}, and the loader found none", files::name(&request.by), request.name);
        (line, locate::at_run_time(facts, files::name(request.name.as_ref()), findings))
    });
    let mut leads = [at_least(Severity::Error)].into_iter().chain(not_found).chain([at_least(Severity::Warning)]);
    if let Some((line, causes)) = leads.find(|(_, causes)| !causes.is_empty()) {
        explanation.add(&line, causes, Severity::Warning, findings);
        explanation.by_stage = Stage::all().find(|stage| stage.name() == "load");
    }
}

/// Programs try several names for one library, so a request counts only if none of them was found.
fn unmet(log: &LoaderLog) -> Vec<&Request> {
    let stem_of = |request: &Request| stem(files::name(request.name.as_ref())).to_owned();
    let counts = |request: &&Request| {
        let is_optional = request.is_dlopen && OPTIONAL.iter().any(|start| stem_of(request).starts_with(start));
        is_cuda_soname(files::name(request.name.as_ref()))
            && !is_optional
            && log.loaded().all(|(other, _)| stem_of(other) != stem_of(request))
    };
    let mut unmet: Vec<&Request> =
        log.requests.iter().filter(|(_, found)| found.is_none()).map(|(request, _)| request).filter(counts).collect();
    unmet.sort_by_key(|request| (request.is_dlopen, request.name.ends_with(".so")));
    unmet
}
