//! A list of packages, in which an index or a CUDA package says which build of a framework is meant.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::PackageSources;
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::detect::requirement::Requirement;
use crate::model::cuda_number;
use crate::model::version::Version;

/// Past this, a list keeps only what bears on CUDA for sure.
const MAX_PACKAGES: usize = 500;
const MAX_CONSTRAINTS: usize = 1_000;

#[derive(Default)]
pub struct List {
    constraints: Vec<Constraint>,
    limits: Vec<Constraint>,
    /// The CUDA of PyTorch's index, if the list names one.
    index: Option<Version>,
    cpu_only: bool,
    pub sources: PackageSources,
}

impl List {
    /// Takes a requirement, or one of pip's options.
    pub fn take(&mut self, text: &str, line: usize) {
        self.take_at_best(text, line, Priority::Installed);
    }

    pub fn take_at_best(&mut self, text: &str, line: usize, priority: Priority) {
        if text.starts_with('-') && !text.contains("#egg=") {
            self.sources.take_option(text);
            self.take_index(text);
        } else if text.eq_ignore_ascii_case("cpuonly") {
            self.cpu_only = true;
        } else {
            self.extend(Claim::parse(text).map(|claim| Constraint::new(claim, line).at_best(priority)));
        }
    }

    /// Of several builds, the newest counts.
    pub fn take_index(&mut self, address: &str) {
        let address = address.to_lowercase();
        if address.contains("/whl/") || address.contains("pytorch") {
            self.index = self.index.take().max(cuda_number::in_name(&address));
            self.cpu_only |= ["/whl/cpu", "/nightly/cpu", "/rocm", "/xpu"].iter().any(|mark| address.contains(mark));
        }
    }

    pub fn extend(&mut self, constraints: impl IntoIterator<Item = Constraint>) {
        for constraint in constraints {
            if constraint.package().is_none() || self.constraints.len() < MAX_PACKAGES {
                self.constraints.push(constraint);
            }
        }
        condense(&mut self.constraints);
    }

    /// They narrow what the list asks for, and ask for nothing themselves.
    pub fn constrain(&mut self, constraints: Vec<Constraint>) {
        self.limits.extend(constraints.into_iter().filter(|constraint| constraint.framework().is_some()));
        condense(&mut self.limits);
    }

    pub fn conclude(mut self) -> Vec<Constraint> {
        let framework = |constraint: &Constraint| constraint.framework().map(|requirement| requirement.framework);
        let required: BTreeSet<_> = self.constraints.iter().map(framework).collect();
        self.constraints.extend(self.limits.into_iter().filter(|constraint| required.contains(&framework(constraint))));
        let runtime = self.constraints.iter().filter(|constraint| constraint.priority < Priority::Optional).find_map(
            |constraint| match &constraint.claim {
                Claim::Cuda(versions) => versions.pinned(),
                Claim::Framework(_) | Claim::Package(_) => None,
            },
        );

        let mut constraints = merged(self.constraints);
        self.sources.mark(&mut constraints);
        // What its other packages require comes from that index too.
        if self.cpu_only && self.index.is_none() {
            constraints.retain(|constraint| constraint.package().is_none());
        }
        for constraint in &mut constraints {
            let Claim::Framework(requirement) = &mut constraint.claim else { continue };
            if requirement.framework.is_torch() && requirement.cuda.is_none() {
                requirement.cuda = self.index.clone().or_else(|| build_beside(requirement, runtime.as_ref()?));
                requirement.cpu_only |= self.cpu_only && self.index.is_none();
            }
            if constraint.priority == Priority::Range && constraint.claim.is_exact() {
                constraint.priority = Priority::Exact;
            }
        }
        constraints
    }
}

/// conda has builds that no index has, so an exact release beside an exact toolkit is taken at its word.
fn build_beside(torch: &Requirement, runtime: &Version) -> Option<Version> {
    torch.versions.pinned()?;
    Some(if runtime.parts().len() > 1 { runtime.series() } else { runtime.clone() })
}

/// Keeps the memory small however many lines there are.
fn condense(constraints: &mut Vec<Constraint>) {
    if constraints.len() > 2 * MAX_CONSTRAINTS {
        *constraints = merged(std::mem::take(constraints));
        constraints.truncate(MAX_CONSTRAINTS);
    }
}

/// One required constraint for each framework: JAX comes as several packages, and a file can name one twice.
/// Those that exclude each other are alternatives, as for two Pythons, and the newest counts.
pub fn merged(all: Vec<Constraint>) -> Vec<Constraint> {
    let (mut required, others): (Vec<Constraint>, Vec<Constraint>) = all
        .into_iter()
        .partition(|constraint| constraint.framework().is_some() && constraint.priority < Priority::Optional);
    required.sort_by_cached_key(|constraint| {
        constraint.framework().map(|it| (it.framework, it.cpu_only, Reverse((it.cuda.clone(), it.versions.pinned()))))
    });
    let mut kept: Vec<Constraint> = Vec::new();
    for constraint in required {
        match (kept.last_mut().map(|last| &mut last.claim), constraint.framework()) {
            (Some(Claim::Framework(same)), Some(next)) if same.framework == next.framework => {
                let may_narrow = same.cpu_only == next.cpu_only || same.versions.is_any();
                if may_narrow && let Some(both) = same.and(next) {
                    *same = both;
                }
            }
            _ => kept.push(constraint),
        }
    }
    kept.extend(others);
    kept
}
