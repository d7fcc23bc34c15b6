//! A list of packages, in which an index or a CUDA package says which build of a framework is meant.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::PackageSources;
use crate::advice::clue::{Claim, Clue, Rank};
use crate::advice::requirement::{Framework, Requirement, named_build};
use crate::model::version::Version;

/// Past this, a list keeps only what bears on CUDA for sure.
const MAX_PACKAGES: usize = 500;
const MAX_CLUES: usize = 1_000;

#[derive(Default)]
pub struct List {
    clues: Vec<Clue>,
    constraints: Vec<Clue>,
    /// The CUDA of PyTorch's index, if the list names one.
    index: Option<Version>,
    cpu_only: bool,
    pub sources: PackageSources,
}

impl List {
    /// Takes a requirement, or one of pip's options.
    pub fn take(&mut self, text: &str, line: usize) {
        self.take_at_best(text, line, Rank::Installed);
    }

    pub fn take_at_best(&mut self, text: &str, line: usize, rank: Rank) {
        if text.starts_with('-') && !text.contains("#egg=") {
            self.sources.take_option(text);
            self.take_index(text);
        } else if text.eq_ignore_ascii_case("cpuonly") {
            self.cpu_only = true;
        } else {
            self.extend(Claim::parse(text).map(|claim| Clue::new(claim, line).at_best(rank)));
        }
    }

    /// Of several builds, the newest counts.
    pub fn take_index(&mut self, address: &str) {
        let address = address.to_lowercase();
        if address.contains("/whl/") || address.contains("pytorch") {
            self.index = self.index.take().max(named_build(&address));
            self.cpu_only |= ["/whl/cpu", "/nightly/cpu", "/rocm", "/xpu"].iter().any(|mark| address.contains(mark));
        }
    }

    pub fn extend(&mut self, clues: impl IntoIterator<Item = Clue>) {
        for clue in clues {
            if clue.package().is_none() || self.clues.len() < MAX_PACKAGES {
                self.clues.push(clue);
            }
        }
        condense(&mut self.clues);
    }

    /// They narrow what the list asks for, and ask for nothing themselves.
    pub fn constrain(&mut self, clues: Vec<Clue>) {
        self.constraints.extend(clues.into_iter().filter(|clue| clue.framework().is_some()));
        condense(&mut self.constraints);
    }

    pub fn conclude(mut self) -> Vec<Clue> {
        let framework = |clue: &Clue| clue.framework().map(|requirement| requirement.framework);
        let required: BTreeSet<_> = self.clues.iter().map(framework).collect();
        self.clues.extend(self.constraints.into_iter().filter(|constraint| required.contains(&framework(constraint))));
        let runtime = self.clues.iter().filter(|clue| clue.rank < Rank::Optional).find_map(|clue| match &clue.claim {
            Claim::Cuda(versions) => versions.pinned(),
            Claim::Framework(_) | Claim::Package(_) => None,
        });

        let mut clues = merged(self.clues);
        self.sources.mark(&mut clues);
        // What its other packages require comes from that index too.
        if self.cpu_only && self.index.is_none() {
            clues.retain(|clue| clue.package().is_none());
        }
        for clue in &mut clues {
            let Claim::Framework(requirement) = &mut clue.claim else { continue };
            if requirement.framework == Framework::Torch && requirement.cuda.is_none() {
                requirement.cuda = self.index.clone().or_else(|| build_beside(requirement, runtime.as_ref()?));
                requirement.cpu_only |= self.cpu_only && self.index.is_none();
            }
            if clue.rank == Rank::Range && clue.claim.is_exact() {
                clue.rank = Rank::Exact;
            }
        }
        clues
    }
}

/// conda has builds that no index has, so an exact release beside an exact toolkit is taken at its word.
fn build_beside(torch: &Requirement, runtime: &Version) -> Option<Version> {
    torch.versions.pinned()?;
    Some(if runtime.parts().len() > 1 { runtime.series() } else { runtime.clone() })
}

/// Keeps the memory small however many lines there are.
fn condense(clues: &mut Vec<Clue>) {
    if clues.len() > 2 * MAX_CLUES {
        *clues = merged(std::mem::take(clues));
        clues.truncate(MAX_CLUES);
    }
}

/// One required clue for each framework: JAX comes as several packages, and a file can name one twice.
/// Those that exclude each other are alternatives, as for two Pythons, and the newest counts.
pub fn merged(all: Vec<Clue>) -> Vec<Clue> {
    let (mut required, others): (Vec<Clue>, Vec<Clue>) =
        all.into_iter().partition(|clue| clue.framework().is_some() && clue.rank < Rank::Optional);
    required.sort_by_cached_key(|clue| {
        clue.framework().map(|it| (it.framework, it.cpu_only, Reverse((it.cuda.clone(), it.versions.pinned()))))
    });
    let mut kept: Vec<Clue> = Vec::new();
    for clue in required {
        match (kept.last_mut().map(|last| &mut last.claim), clue.framework()) {
            (Some(Claim::Framework(same)), Some(next)) if same.framework == next.framework => {
                let may_narrow = same.cpu_only == next.cpu_only || same.versions.is_any();
                if may_narrow && let Some(both) = same.and(next) {
                    *same = both;
                }
            }
            _ => kept.push(clue),
        }
    }
    kept.extend(others);
    kept
}
