//! Turns a build's facts into bounds, and corrects the priority of constraints that say less than they seem to.

use super::build_facts::BuildFact;
use super::builds;
use super::constraint::{Claim, Constraint, FileLine, Priority};
use super::requirement::Requirement;
use super::survey::Survey;
use super::versions::Versions;
use crate::model::compat;
use crate::model::version::Version;

impl Survey {
    fn has(&self, fact: &BuildFact) -> bool {
        self.facts.contains_key(fact)
    }

    /// A project that compiles CUDA with make or CMake may list a framework only for its scripts.
    pub(super) fn demote_unused_frameworks(&mut self) {
        if !self.has(&BuildFact::CudaSource) || !self.has(&BuildFact::NativeBuild) {
            return;
        }
        let used: Vec<&str> = self
            .facts
            .keys()
            .filter_map(|fact| if let BuildFact::CompilesAgainst(name) = fact { Some(*name) } else { None })
            .collect();
        for constraint in self.constraints.iter_mut().filter(|constraint| constraint.place.line > 0) {
            let is_unused = match &constraint.claim {
                // The others may load the toolkit's libraries when they run.
                Claim::Framework(requirement) => {
                    !used.contains(&requirement.framework.name())
                        && (requirement.framework.is_torch() || !constraint.claim.is_exact())
                }
                Claim::Package(_) => used.is_empty(),
                Claim::Cuda(_) => false,
            };
            if is_unused {
                constraint.priority = Priority::Unused;
            }
        }
    }

    /// An open range meant the release of its own time, which is tried first.
    pub(super) fn date_open_ranges(&mut self, committed: Option<u64>) {
        let compiles_cuda = self.has(&BuildFact::CudaSource);
        let mut dated = Vec::new();
        for constraint in self
            .constraints
            .iter_mut()
            .filter(|constraint| constraint.priority == Priority::Range && constraint.place.line > 0)
        {
            let Claim::Framework(requirement) = &constraint.claim else { continue };
            if requirement.cpu_only
                || requirement.cuda.is_some()
                || !builds::is_open(requirement)
                || (self.is_torch_todays && requirement.framework.is_torch())
            {
                continue;
            }
            constraint.priority = Priority::Open;
            let newest = committed.and_then(|time| compat::release_at(requirement.framework.name(), time));
            let before_next =
                newest.map(|newest| Versions::parse(&format!("<{}.{}", newest.major(), newest.part(1) + 1)));
            if compiles_cuda && let Some(versions) = before_next.and_then(|bound| requirement.versions.and(&bound)) {
                dated.push(Constraint {
                    claim: Claim::Framework(Requirement { versions, ..requirement.clone() }),
                    ..constraint.clone()
                });
            }
        }
        self.constraints.splice(0..0, dated);
    }

    pub(super) fn add_bounds(&mut self) {
        let uses_cccl = self.has(&BuildFact::UsesCccl);
        // What the newest flag needs comes first, since the older ones can be left out.
        let bounds: Vec<Constraint> =
            self.facts.iter().rev().flat_map(|(fact, place)| bounds_of(fact, place, uses_cccl)).collect();
        let (lower, upper): (Vec<Constraint>, Vec<Constraint>) = bounds
            .into_iter()
            .partition(|bound| matches!(&bound.claim, Claim::Cuda(versions) if versions.lowest().is_some()));
        self.constraints.extend(lower.into_iter().chain(upper));
    }

    /// Where nothing names a release: the newest of the project's own time, and never the newest major.
    pub(super) fn likeliest_bound(&self, committed: Option<u64>) -> Option<Versions> {
        let all = compat::all_series();
        let before_newest_major = all.iter().rfind(|series| Some(series.major()) < all.last().map(Version::major))?;
        let newest = committed.and_then(|time| compat::release_at("cuda", time)).unwrap_or(before_newest_major.clone());
        self.has(&BuildFact::CudaSource).then(|| Versions::parse(&format!("<={newest}")))
    }
}

fn bounds_of(fact: &BuildFact, place: &FileLine, uses_cccl: bool) -> Vec<Constraint> {
    let oldest_obtainable = Version::new(&[11, 8]);
    let (quote, first, last, priority) = match fact {
        BuildFact::Uses(api) => (api.name().to_owned(), api.first(), api.last(), Priority::Api),
        BuildFact::Architecture(arch) => {
            (arch.to_string(), arch.first_toolkit(), arch.gpu.toolkits().and_then(|(_, last)| last), Priority::Flag)
        }
        BuildFact::Standard(year @ 20..) => (format!("C++{year}"), Some(Version::new(&[12, 0])), None, Priority::Flag),
        BuildFact::Standard(year @ ..17) if uses_cccl => {
            (format!("C++{year} with Thrust"), None, Some(Version::new(&[12, 9])), Priority::Flag)
        }
        _ => return Vec::new(),
    };
    let first = first.filter(|first| *first > oldest_obtainable).map(|first| format!(">={first}"));
    let last = last.map(|last| format!("<={}", last.max(oldest_obtainable)));
    let constraint = |range: String| Constraint {
        claim: Claim::Cuda(Versions::parse(&range)),
        priority,
        place: place.clone(),
        through: Some(quote.clone()),
    };
    first.into_iter().chain(last).map(constraint).collect()
}
