//! Follows packages' own metadata, on the user's index, to the CUDA that they bring. Nothing is installed or built.

mod uv;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::constraint::{Claim, Constraint, Priority};
use super::dependency::Dependency;
use super::requirement::{Published, Requirement};
use super::versions::Versions;
use crate::config::keys;
use crate::config::python_index::Indexes;
use crate::download::Location;
use crate::model::compat;
use crate::model::cuda_number;
use crate::model::framework::CudaInMetadata;
use crate::model::framework::Framework;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::python::marker;
use crate::selection::Context;
use crate::source::pypi::index::Index;
use crate::source::pypi::page::IndexFile;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::parallel;

const MAX_DEPTH: usize = 3;
const MAX_PACKAGES: usize = 200;

pub struct Metadata<'a> {
    context: &'a Context,
    index: OnceCell<Result<Index>>,
    /// The tag of the wheels for the Python in use, such as `cp311`.
    python_tag: Option<String>,
}

/// What some packages turned out to bring.
#[derive(Default)]
pub struct Followed {
    pub constraints: Vec<Constraint>,
    /// The packages that the index said nothing about, each with the reason.
    pub unknown: Vec<(Constraint, Error)>,
}

/// A package on the way from one that the project asks for.
#[derive(Clone)]
struct Visit<'a> {
    root: &'a Constraint,
    dependency: Dependency,
    /// Whether every package on the way is pinned.
    is_exact: bool,
    is_root: bool,
}

impl<'a> Metadata<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, index: OnceCell::new(), python_tag: context.likely_python().and_then(|python| python.tag()) }
    }

    /// `pypi-mirror` may hold NVIDIA's wheels alone, so an index that is set for uv or pip comes first.
    fn index(&self) -> Result<&Index> {
        let open = || {
            let Context { settings, vars, .. } = self.context;
            let roots = Indexes::find(vars, settings.value(&keys::PYPI_MIRROR)?)?;
            if settings.is_offline()? && roots.all().any(Location::is_remote) {
                return Err(error!("cudaup is offline"));
            }
            Ok(Index::new(Arc::new(settings.client(vars)?), move || Ok(roots.clone())))
        };
        self.index.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The release of a framework that pip would take today.
    pub fn newest(&self, requirement: &Requirement) -> Result<Published> {
        let major = requirement.cuda.as_ref().or(compat::all_series().last()).map_or(0, Version::major);
        let name = requirement.framework.package_for(major);
        let (index, python_tag) = (self.index()?, self.python_tag.as_deref());
        let wheel = best_wheel(index, &name, &requirement.versions, python_tag)?;
        let lines = index.requirements(&wheel)?;
        let builds = builds_in(
            requirement.framework,
            &name,
            &lines.iter().filter_map(|line| Dependency::parse(line)).collect::<Vec<_>>(),
        );
        Ok(Published { version: wheel.release, builds })
    }

    /// The frameworks and toolkits that these packages require, directly or through others.
    /// A name that any constraint of the `project` takes from elsewhere is not asked about.
    pub fn follow(&self, packages: &[&Constraint], project: &[Constraint]) -> Followed {
        let mut visits: Vec<Visit> = packages.iter().filter_map(|root| Visit::first(root)).collect();
        let mut followed = Followed::default();
        let index = match self.index() {
            Ok(index) => index,
            Err(cause) => {
                followed.unknown = visits.iter().map(|visit| (visit.root.clone(), cause.clone())).collect();
                return followed;
            }
        };
        let is_private = |package: &&Dependency| package.source.as_ref().is_some_and(|source| !is_users(index, source));
        let private: BTreeSet<&str> =
            project.iter().filter_map(Constraint::package).filter(is_private).map(|package| &*package.name).collect();
        let is_public = |visit: &Visit| !private.contains(&*visit.dependency.name);
        let withheld = visits.extract_if(.., |visit| !is_public(visit));
        followed.unknown.extend(
            withheld.map(|visit| (visit.root.clone(), error!("the project takes it from a source of its own"))),
        );

        let resolved = uv::resolve(self.context, index, visits.iter().map(|visit| &visit.dependency), &private);
        let (mut seen, python_tag) = (BTreeSet::new(), self.python_tag.as_deref());
        for _ in 0..MAX_DEPTH {
            visits.retain(|visit| {
                let may_lead_there =
                    resolved.as_ref().is_none_or(|leading| leading.contains_key(&visit.dependency.name));
                may_lead_there
                    && is_public(visit)
                    && seen.len() < MAX_PACKAGES
                    && seen.insert(visit.dependency.name.clone())
            });
            let ask = |visit: &Visit| Ok(requirements_of(index, &visit.dependency, resolved.as_ref(), python_tag));
            let answers = parallel::map(&visits, ask).unwrap_or_default();
            visits = visits.into_iter().zip(answers).flat_map(|(visit, answer)| followed.take(visit, answer)).collect();
            if followed.constraints.iter().any(|constraint| constraint.claim.is_exact()) {
                break;
            }
        }
        followed
    }
}

impl<'a> Visit<'a> {
    fn first(root: &'a Constraint) -> Option<Self> {
        Some(Self { root, dependency: root.package()?.clone(), is_exact: root.claim.is_exact(), is_root: true })
    }
}

impl Followed {
    /// Returns the steps that follow from one package's requirements.
    fn take<'a>(&mut self, visit: Visit<'a>, answer: Result<(Version, Vec<Dependency>)>) -> Vec<Visit<'a>> {
        let (version, dependencies) = match answer {
            Ok(answer) => answer,
            Err(cause) => {
                // Further down, a package without a wheel is common, and seldom the one that brings CUDA.
                if visit.is_root || cause.kind != Kind::Missing {
                    self.unknown.push((visit.root.clone(), cause));
                }
                return Vec::new();
            }
        };
        let mut next = Vec::new();
        for claim in dependencies.into_iter().map(Claim::of) {
            let is_exact = visit.is_exact && claim.is_exact();
            if let Claim::Package(dependency) = claim {
                next.push(Visit { root: visit.root, dependency, is_exact, is_root: false });
                continue;
            }
            let priority = if is_exact { visit.root.priority } else { visit.root.priority.max(Priority::Range) };
            let through = Some(format!("{} {version}", visit.dependency.name));
            self.constraints.push(Constraint { claim, priority, place: visit.root.place.clone(), through });
        }
        next
    }
}

/// Whether an index that a project names is the user's own default one.
fn is_users(index: &Index, source: &str) -> bool {
    let shown = |location: &Location| location.to_string().trim_end_matches('/').to_owned();
    let named = source.contains("://").then(|| Location::parse(source.as_ref()).ok()).flatten();
    named.zip(index.roots().ok()).is_some_and(|(named, roots)| shown(&named) == shown(&roots.default))
}

/// The release that uv chose, else the newest that fits, with what it requires here.
fn requirements_of(
    index: &Index,
    package: &Dependency,
    resolved: Option<&BTreeMap<String, Version>>,
    python_tag: Option<&str>,
) -> Result<(Version, Vec<Dependency>)> {
    if package.written.starts_with('@') {
        return Err(error!("it does not come from the index"));
    }
    let chosen = resolved.and_then(|versions| versions.get(&package.name)).map(Versions::exactly);
    let wheel = best_wheel(index, &package.name, chosen.as_ref().unwrap_or(&package.versions), python_tag)?;
    let applies = |line: &&String| {
        let condition = line.split_once(';').map_or("", |(_, condition)| condition);
        package.extras.iter().map(String::as_str).chain([""]).any(|extra| marker::may_hold_with(condition, extra))
    };
    let lines = index.requirements(&wheel)?;
    Ok((wheel.release, lines.iter().filter(applies).filter_map(|line| Dependency::parse(line)).collect()))
}

/// One for the Python in use beats a newer one that is not.
fn best_wheel(index: &Index, name: &str, versions: &Versions, python_tag: Option<&str>) -> Result<IndexFile> {
    let lacking = |what: &str| error!("the index has no {what}").kind(Kind::Missing);
    let mut wheels =
        index.wheels(name).map_err(|cause| if cause.kind == Kind::Missing { lacking(name) } else { cause })?;
    wheels.retain(|wheel| wheel.runs_on(Platform::host()) && versions.contains_release(&wheel.release));

    let best = wheels
        .into_iter()
        .max_by_key(|wheel| (!wheel.is_yanked, wheel.suits_python(python_tag), wheel.version.clone()));
    best.ok_or_else(|| lacking(&format!("wheel of {name}{versions}")))
}

/// The CUDA and cuDNN of each build that a framework's requirements, with all extras, tell of.
fn builds_in(framework: Framework, name: &str, dependencies: &[Dependency]) -> Vec<(Version, Option<Version>)> {
    let cudnn = dependencies.iter().find(|it| it.name.starts_with("nvidia-cudnn")).and_then(|it| it.versions.lowest());
    let runtime =
        dependencies.iter().filter(|it| it.name == "cuda-toolkit" || it.name.starts_with("nvidia-cuda-runtime"));
    let built_with = |runtime: &Dependency| {
        let lowest = runtime.versions.lowest().or_else(|| cuda_number::in_name(&runtime.name))?;
        // TensorFlow asks for the release that it was built with, or a newer one. The others take a whole major.
        let is_exact = runtime.versions.pinned().is_some() || framework.cuda_in_metadata() == CudaInMetadata::Lowest;
        Some(if is_exact && lowest.parts().len() > 1 { lowest.series() } else { Version::new(&[lowest.major()]) })
    };
    let toolkits: BTreeSet<Version> = match framework.cuda_in_metadata() {
        CudaInMetadata::Plugin => dependencies
            .iter()
            .filter(|it| it.name.ends_with("-plugin"))
            .filter_map(|it| cuda_number::in_name(&it.name))
            .collect(),
        CudaInMetadata::Name => cuda_number::in_name(name).into_iter().collect(),
        CudaInMetadata::Runtime | CudaInMetadata::Lowest => runtime.filter_map(built_with).max().into_iter().collect(),
    };
    toolkits.into_iter().map(|cuda| (cuda, cudnn.clone())).collect()
}
