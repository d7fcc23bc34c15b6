//! Weighs constraints, the strongest first. Each is taken as far as it agrees with those before it.

use std::cmp::Reverse;

use super::builds;
use super::choice::{self, Choice};
use super::constraint::{Claim, Constraint, Priority};
use super::rationale::Rationale;
use super::requirement::{Published, Requirement};
use super::versions::Versions;
use crate::model::compat::Hardware;
use crate::model::version::Version;
use crate::util::error::{Error, Kind, Result};

const MAX_CONSTRAINTS: usize = 200;

/// Asks the index for the newest release that a requirement allows.
pub type LookUp<'a> = &'a dyn Fn(&Requirement) -> Result<Published>;

pub struct Solution {
    pub choice: Choice,
    /// The constraints behind it, the strongest first.
    pub taken: Vec<Constraint>,
    pub overruled: Vec<Constraint>,
    /// The toolkits that the project's own bounds allow.
    pub bounds: Versions,
    pub remarks: Vec<Rationale>,
    /// The toolkits that all of `taken` allow.
    pub wanted: Versions,
    requirements: Vec<Requirement>,
}

#[derive(Clone)]
struct PartialSolution {
    requirements: Vec<Requirement>,
    wanted: Versions,
    /// The part of `wanted` that comes from ranges, which no other release may stand in for.
    bounds: Versions,
    taken: Vec<Constraint>,
    remarks: Vec<Rationale>,
}

pub fn solve(constraints: &[Constraint], hardware: &Hardware, look_up: LookUp) -> Result<Solution> {
    let (wanted, bounds) = Default::default();
    let mut partial =
        PartialSolution { requirements: Vec::new(), wanted, bounds, taken: Vec::new(), remarks: Vec::new() };
    let mut choice = choice::for_hardware(hardware)?;
    let (mut left_out, mut unknown) = (Vec::new(), None);
    for constraint in in_order(constraints) {
        if constraint.framework().is_some_and(|requirement| requirement.cpu_only) {
            if constraint.priority <= Priority::Range {
                partial.remarks.push(Rationale::CpuBuild(constraint.clone().into()));
            }
            continue;
        }
        let Some(next) = partial.with(constraint, &choice, look_up) else {
            left_out.push(constraint);
            continue;
        };
        match choice::choose(&next.requirements, &next.wanted, hardware) {
            Ok(better) => (partial, choice) = (next, better),
            Err(cause) if is_binding(constraint, &partial, &cause) => return Err(cause),
            Err(cause) => {
                unknown =
                    unknown.or((cause.kind == Kind::Missing && constraint.priority.is_required()).then_some(cause));
                left_out.push(constraint);
            }
        }
    }
    if let Some(cause) = unknown
        && partial.taken.first().is_none_or(|constraint| !constraint.priority.is_required())
    {
        return Err(cause);
    }
    left_out.retain(|constraint| constraint.priority != Priority::OnPath && !agrees(constraint, &choice));
    let overruled = left_out.into_iter().cloned().collect();
    Ok(Solution {
        choice,
        taken: partial.taken,
        overruled,
        bounds: partial.bounds,
        remarks: partial.remarks,
        wanted: partial.wanted,
        requirements: partial.requirements,
    })
}

impl Solution {
    /// Whether the evidence gives bounds at most, and leaves the release open.
    pub fn is_open(&self) -> bool {
        self.requirements.is_empty() && self.wanted.pinned().is_none()
    }

    /// Takes a release within `likely`, or else the oldest that works, which is the nearest to it.
    pub fn prefer(&mut self, likely: &Versions, hardware: &Hardware) {
        let suits =
            |cuda: &&Version| self.wanted.contains(cuda) && hardware.gpus.iter().all(|gpu| gpu.compiles_with(cuda));
        let candidates: Vec<&Version> =
            self.choice.workable.iter().filter(suits).filter(|cuda| **cuda <= self.choice.cuda).collect();
        let Some(cuda) = candidates.iter().rfind(|cuda| likely.contains(cuda)).or(candidates.first()) else { return };
        if let Ok(choice) = choice::choose(&[], &Versions::exactly(cuda), hardware) {
            self.choice = choice;
        }
    }
}

/// Within a priority, what lies nearer to the top of the project comes first. Each claim counts once.
fn in_order(constraints: &[Constraint]) -> Vec<&Constraint> {
    let mut sorted: Vec<&Constraint> = constraints
        .iter()
        .filter(|constraint| constraint.package().is_none() && constraint.priority != Priority::Unused)
        .collect();
    sorted.sort_by_cached_key(|constraint| {
        let depth = if constraint.priority == Priority::Flag { 0 } else { constraint.place.depth() };
        (tier(constraint), depth, constraint.priority, among_equals(constraint))
    });
    let mut distinct: Vec<&Constraint> = Vec::new();
    for constraint in sorted {
        if distinct.len() < MAX_CONSTRAINTS
            && distinct.iter().all(|earlier| !earlier.claim.says_same_as(&constraint.claim))
        {
            distinct.push(constraint);
        }
    }
    distinct
}

/// The direct before the derived, the exact before the loose, files about GPUs before others, and then the newest.
fn among_equals(constraint: &Constraint) -> impl Ord + use<> {
    // A README leads with what it recommends.
    let line = if constraint.priority == Priority::Readme { constraint.place.line } else { 0 };
    // An image is what its commands run in, but in a list of packages the framework leads.
    let is_recipe = matches!(constraint.priority, Priority::Image | Priority::Ci);
    let (leads, newest) = match &constraint.claim {
        Claim::Framework(it) => (!is_recipe || it.names_series(), (it.cuda.clone(), it.versions.pinned())),
        Claim::Cuda(versions) => (is_recipe, (versions.pinned(), None)),
        Claim::Package(_) => (false, (None, None)),
    };
    let name = constraint.place.file.to_lowercase();
    let is_about_gpus = constraint.priority == Priority::Flag
        || name.contains("cuda")
        || name.contains("gpu")
        || name.ends_with("dockerfile");
    let framework = constraint.framework().map(|it| it.framework);
    (
        line,
        constraint.through.is_some(),
        !constraint.claim.is_exact(),
        !leads,
        !is_about_gpus,
        framework.is_none(),
        framework,
        Reverse(newest),
    )
}

/// A lock and an exact version weigh the same.
fn tier(constraint: &Constraint) -> Priority {
    if constraint.priority == Priority::Locked { Priority::Exact } else { constraint.priority }
}

/// Whether two constraints weigh the same and lie in one folder, so that they most likely describe one environment.
fn is_beside(one: &Constraint, other: &Constraint) -> bool {
    tier(one) == tier(other) && one.place.folder() == other.place.folder()
}

/// Whether a constraint that cannot be met is an error: the project's first requirement, or another of the same list.
fn is_binding(constraint: &Constraint, partial: &PartialSolution, cause: &Error) -> bool {
    if constraint.place.file.is_empty() && constraint.through.is_none() {
        return true;
    }
    if cause.kind == Kind::Missing || constraint.framework().is_none() {
        return false;
    }
    let is_declared = |constraint: &Constraint| matches!(constraint.priority, Priority::Exact | Priority::Range);
    match partial.taken.first() {
        None => is_declared(constraint) || constraint.priority <= Priority::Locked,
        Some(first) => {
            let is_another_framework =
                first.framework().is_some_and(|it| Some(it.framework) != constraint.framework().map(|it| it.framework));
            is_declared(constraint)
                && is_declared(first)
                && first.place.file == constraint.place.file
                && constraint.through.is_none()
                && is_another_framework
        }
    }
}

impl PartialSolution {
    /// `None` if what has been taken leaves no room for the constraint.
    fn with(&self, constraint: &Constraint, so_far: &Choice, look_up: LookUp) -> Option<Self> {
        let mut next = match &constraint.claim {
            Claim::Cuda(versions) => self.with_toolkits(constraint, versions, so_far)?,
            Claim::Framework(requirement) => self.with_framework(constraint, requirement, look_up)?,
            Claim::Package(_) => return None,
        };
        next.taken.push(constraint.clone());
        Some(next)
    }

    /// True while no framework or exact version has been chosen.
    fn is_open(&self) -> bool {
        self.requirements.is_empty() && self.wanted.pinned().is_none_or(|cuda| cuda.parts().len() == 1)
    }

    fn with_toolkits(&self, constraint: &Constraint, versions: &Versions, so_far: &Choice) -> Option<Self> {
        let settles_it = |taken: &Constraint| match taken.framework() {
            Some(it) if it.framework.is_torch() && it.names_series() => true,
            Some(it) if it.framework.serves_whole_major() => false,
            Some(_) => taken.claim.is_exact() && constraint.claim.is_exact() && !is_beside(taken, constraint),
            None => false,
        };
        let is_weak = constraint.priority >= Priority::Optional || constraint.through.is_some();
        if (is_weak && !self.is_open() && versions.pinned().is_some()) || self.taken.iter().any(settles_it) {
            return None;
        }
        let mut next = self.clone();
        let is_workable = so_far.workable.iter().any(|cuda| versions.contains(cuda));
        match versions.pinned() {
            Some(named) if !is_workable && self.is_open() => {
                let nearest = named.nearest(so_far.workable.iter().filter(|cuda| self.wanted.contains(cuda)))?;
                next.remarks.push(Rationale::Nearest { named: named.clone(), nearest: nearest.clone() });
                next.wanted = Versions::exactly(nearest);
            }
            Some(named) => next.wanted = Versions::exactly(&as_series(&named)).and(&self.wanted)?,
            None if constraint.priority == Priority::Flag => next.wanted = self.wanted.and(versions)?,
            None => (next.wanted, next.bounds) = (self.wanted.and(versions)?, self.bounds.and(versions)?),
        }
        Some(next)
    }

    fn with_framework(&self, constraint: &Constraint, requirement: &Requirement, look_up: LookUp) -> Option<Self> {
        let mut next = self.clone();
        let stated = Requirement { origin: constraint.origin(), ..requirement.clone() };
        let position = next.requirements.iter().position(|taken| taken.framework == requirement.framework);
        let mut requirement = match position {
            Some(position) => self.narrowed(&self.requirements[position], stated, constraint)?,
            None if self.admits_another_framework(constraint) => stated,
            None => return None,
        };
        let is_own_authority =
            requirement.versions.pinned().is_some() && requirement.cuda.is_some() && requirement.origin.is_some();
        let needs_index =
            builds::may_be_unlisted(&Requirement { published: None, ..requirement.clone() }) && !is_own_authority;
        requirement.published = needs_index.then(|| look_up(&requirement));
        match position {
            Some(position) => next.requirements[position] = requirement,
            None => next.requirements.push(requirement),
        }
        Some(next)
    }

    fn admits_another_framework(&self, constraint: &Constraint) -> bool {
        if !constraint.priority.is_required() {
            return self.is_open();
        }
        let Some(first) = self.taken.iter().find(|taken| taken.framework().is_some()) else { return true };
        // An environment or a lock is complete, and another folder may be another program.
        let is_complete = first.priority <= Priority::Locked && first.place.file != constraint.place.file;
        !is_complete
            && constraint.through.is_none()
            && (constraint.place.folder() == first.place.folder() || constraint.place.depth() == 0)
    }

    /// A second constraint about a framework may name the release or the build that the first left open.
    fn narrowed(&self, taken: &Requirement, stated: Requirement, constraint: &Constraint) -> Option<Requirement> {
        let is_fact = |constraint: &Constraint| {
            constraint.priority <= Priority::Locked
                && constraint.framework().is_some_and(|it| it.framework == taken.framework)
        };
        let is_extra = constraint.priority == Priority::Optional
            && self.taken.iter().any(|taken| taken.place.file == constraint.place.file);
        if (!constraint.priority.is_required() && !is_extra) || self.taken.iter().any(is_fact) {
            return None;
        }
        let mut both = taken.and(&stated)?;
        if let Some((own, other)) = taken.cuda.as_ref().zip(stated.cuda.as_ref())
            && !own.starts_with(other)
            && !other.starts_with(own)
        {
            return None;
        }
        both.cuda = taken.cuda.clone().max(stated.cuda.clone());
        if both.cuda != taken.cuda || both.versions.pinned() != taken.versions.pinned() {
            both.origin = stated.origin;
        }
        Some(both)
    }
}

fn as_series(cuda: &Version) -> Version {
    if cuda.parts().len() > 1 { cuda.series() } else { cuda.clone() }
}

/// Whether the answer is what a constraint says, although it had no part in it.
fn agrees(constraint: &Constraint, choice: &Choice) -> bool {
    match &constraint.claim {
        Claim::Cuda(versions) => versions.contains(&choice.cuda),
        Claim::Framework(requirement) => choice.builds.iter().any(|build| {
            build.framework == requirement.framework
                && requirement.versions.contains(&build.version)
                && requirement.cuda.as_ref().is_none_or(|cuda| choice.cuda.starts_with(&as_series(cuda)))
        }),
        Claim::Package(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::error::error;
    use Priority::*;

    #[test]
    fn the_strongest_constraints_that_agree_decide() {
        type Case = (&'static [(&'static str, Priority)], &'static str, usize);
        let cases: [Case; 7] = [
            (&[("cuda==11.8", Readme), ("cuda==12.4", Image)], "12.4", 1),
            (&[("cuda==12.4", Ci), ("torch==2.1.0+cu118", Exact)], "11.8", 1),
            (&[("cuda>=11", Range), ("cuda<12", Range)], "11.8", 0),
            (&[("cuda<12", Range), ("cuda==12.4", Readme)], "11.8", 1),
            (&[("torch==2.4.0+cpu", Exact), ("cuda==12.1", Ci)], "12.1", 0),
            (&[("cuda==11.8", Matrix), ("cuda==12.4", Matrix)], "12.4", 1),
            (&[("cuda==12.2", Image), ("cuda==12.2", Readme)], "12.2", 0),
        ];
        for (lines, cuda, overruled) in cases {
            let constraint = |(line, priority): &(&str, Priority)| {
                let mut constraint = Constraint::new(Claim::parse(line).unwrap(), 1).with_priority(*priority);
                constraint.place.file = "file".into();
                constraint
            };
            let constraints: Vec<Constraint> = lines.iter().map(constraint).collect();
            let solution = solve(&constraints, &Hardware::default(), &|_| Err(error!("no index"))).unwrap();
            assert_eq!((&*solution.choice.cuda.to_string(), solution.overruled.len()), (cuda, overruled), "{lines:?}");
        }
    }
}
