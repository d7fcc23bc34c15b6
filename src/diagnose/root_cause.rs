//! Tells causes from their symptoms.

use super::{Finding, Severity};
use crate::diagnose::Id;

/// What each cause brings about, whichever files are involved.
const CONSEQUENCES: [(Id, &[Id]); 6] = [
    (
        Id::NvccShadowed,
        &[
            Id::ToolkitsDisagree,
            Id::HostCompilerTooNew,
            Id::ArchitectureUnsupported,
            Id::GlibcClash,
            Id::TorchToolkitMismatch,
        ],
    ),
    (Id::DevicePermission, &[Id::ProbeFailed, Id::NoGpu]),
    (Id::SharedStoreMissing, &[Id::SelectionBroken]),
    (Id::CpuOnlyBuild, &[Id::TorchExtensionAbi]),
    (Id::Nouveau, &[Id::DriverMissing]),
    (Id::DriverNotLoaded, &[Id::DriverMissing]),
];

impl Finding {
    fn brings_about(&self, other: &Self) -> bool {
        let is_listed = CONSEQUENCES.iter().any(|(cause, symptoms)| *cause == self.id && symptoms.contains(&other.id));
        is_listed || other.faulty_file.as_ref().is_some_and(|file| self.breaks_files.contains(file))
    }

    fn shares_its_fix_with(&self, other: &Self) -> bool {
        self.fix == other.fix && !self.fix.steps.is_empty() && self.severity != Severity::Note
    }
}

/// Sorts by severity, each cause before its symptoms. A symptom gets the fix of its cause.
pub fn fold(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.severity);
    let (symptoms, others): (Vec<Finding>, Vec<Finding>) =
        findings.iter().cloned().partition(|finding| findings.iter().any(|cause| cause.brings_about(finding)));
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    for finding in others.into_iter().chain(symptoms) {
        let by_cause = groups.iter().position(|group| group.iter().any(|cause| cause.brings_about(&finding)));
        match by_cause.or_else(|| groups.iter().position(|group| group[0].shares_its_fix_with(&finding))) {
            Some(position) => {
                let cause = &groups[position][0];
                let symptom = Finding { caused_by: Some(cause.id), fix: cause.fix.clone(), ..finding };
                groups[position].push(symptom);
            }
            None => groups.push(vec![finding]),
        }
    }
    groups.sort_by_key(|group| group.iter().map(|finding| finding.severity).min());
    groups.concat()
}

/// Each cause with its symptoms.
pub fn groups(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|_, next| next.caused_by.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fix::{Command, Fix};

    #[test]
    fn a_symptom_follows_its_cause_and_takes_its_fix() {
        let with = |id, fix: Fix| Severity::Warning.finding(id, "").fix(fix);
        let (repair, advice) = (|| Fix::from(Command::Repair), || Fix::advice("ask"));
        let file = || std::path::PathBuf::from("/a.so");
        let overlap = Finding { breaks_files: vec![file()], ..with(Id::WheelsOverlap, repair()) };
        let symbol = Finding { faulty_file: Some(file()), ..with(Id::MissingSymbol, advice()) };
        let cases = [
            ([with(Id::GlibcClash, advice()), with(Id::NvccShadowed, repair())], Some(Id::NvccShadowed)),
            ([symbol, overlap], Some(Id::WheelsOverlap)),
            ([with(Id::ToolkitDamaged, repair()), with(Id::ShimsDead, repair())], Some(Id::ToolkitDamaged)),
            ([with(Id::ToolkitDamaged, advice()), with(Id::ShimsDead, advice())], None),
        ];
        for (findings, cause) in cases {
            let folded = fold(findings.into());
            assert_eq!((folded[0].caused_by, folded[1].caused_by), (None, cause), "{folded:?}");
            assert_eq!(folded[0].fix, folded[1].fix);
        }
    }
}
