//! The CUDA builds of each framework release, and how to install each.

use super::requirement::{Published, Requirement};
use crate::model::compat::{self, Capability};
use crate::model::framework::Framework;
use crate::model::version::Version;
use crate::util::table::{self, Row};

const TABLE: &str = include_str!("../../data/compat/frameworks.tsv");

#[derive(Debug, Clone)]
pub struct Build {
    pub framework: Framework,
    pub version: Version,
    /// What it was built with; just the major where the table knows no more.
    pub cuda: Version,
    /// The toolkits that go with it, oldest first.
    pub toolkits: Vec<Version>,
    pub cudnn: Option<Version>,
    pub is_default: bool,
    /// Whether its wheels bring the CUDA libraries and cuDNN.
    pub self_contained: bool,
    pub unverified: bool,
    /// Set for a build that the table lacks, such as one for conda only: the CUDA versions of the wheels that it has.
    pub listed_instead: Option<String>,
}

fn range(text: &str) -> Option<(Version, Version)> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Version::parse(first).zip(Version::parse(last))
}

fn releases(framework: Framework) -> impl Iterator<Item = ((Version, Version), Row<'static>)> {
    let rows = table::rows(TABLE).filter(move |row| row.get("framework") == framework.name());
    rows.filter_map(|row| Some((range(row.get("version"))?, row)))
}

/// The oldest and newest release in the table.
pub fn known_range(framework: Framework) -> String {
    let ranges: Vec<_> = releases(framework).map(|(range, _)| range).collect();
    ranges.first().zip(ranges.last()).map(|(first, last)| format!("{} to {}", first.0, last.1)).unwrap_or_default()
}

pub fn date_of_table() -> &'static str {
    TABLE.lines().find_map(|line| line.strip_prefix("# Updated ")).unwrap_or_default()
}

/// Whether pip could take a release that the table does not have.
pub fn may_be_unlisted(requirement: &Requirement) -> bool {
    is_open(requirement) || listed(requirement).is_empty()
}

/// Whether it admits releases after the newest that is known.
pub fn is_open(requirement: &Requirement) -> bool {
    releases(requirement.framework)
        .map(|((_, last), _)| last.series())
        .max()
        .is_none_or(|newest| requirement.versions.reaches_past(&newest))
}

/// Every build that a requirement allows, best first: the newest verified release, its default build, then newer CUDA.
pub fn of(requirement: &Requirement) -> Vec<Build> {
    let mut builds = listed(requirement);
    if let Some(Ok(published)) = &requirement.published {
        correct(&mut builds, requirement, published);
    }
    builds.sort_by_key(|build| {
        (build.unverified, std::cmp::Reverse((build.version.clone(), build.is_default, build.cuda.clone())))
    });
    builds
}

/// The index has the last word on which release is the newest, and on what that brings.
fn correct(builds: &mut Vec<Build>, requirement: &Requirement, published: &Published) {
    let series = published.version.series();
    builds.retain(|build| build.version.series() <= series);
    let is_only_build = published.builds.len() == 1 && !requirement.framework.lists_toolkits();
    for (cuda, cudnn) in &published.builds {
        let mut is_listed = false;
        for build in builds.iter_mut().filter(|build| build.version.series() == series) {
            let is_this_one = build.cuda.starts_with(cuda) || cuda.starts_with(&build.cuda);
            is_listed |= is_this_one;
            build.unverified &= !is_this_one;
            if is_only_build {
                build.is_default = is_this_one;
            }
        }
        if !is_listed {
            let build = Build::new(requirement, published.version.clone(), cuda.clone());
            builds.push(Build { cudnn: cudnn.clone(), is_default: is_only_build, ..build });
        }
    }
}

fn listed(requirement: &Requirement) -> Vec<Build> {
    let mut builds = Vec::new();
    for ((_, last), row) in
        releases(requirement.framework).filter(|((first, last), _)| requirement.versions.admits(first, last))
    {
        let version =
            requirement.versions.pinned().filter(|pinned| !last.starts_with(pinned) || *pinned == last).unwrap_or(last);
        let listed: Vec<Version> = row.get("cuda_builds").split(',').filter_map(Version::leading).collect();
        // CuPy lists toolkits, and has one wheel for all of a major.
        let one_per_major = requirement.framework.lists_toolkits() && version.major() >= 11;
        for cuda in &listed {
            let siblings = || {
                listed.iter().filter(|other| {
                    other.major() == cuda.major()
                        && *cuda >= Version::new(&[11, 2])
                        && **other >= Version::new(&[11, 2])
                })
            };
            if one_per_major && siblings().any(|other| other > cuda) {
                continue;
            }
            let mut build = Build::new(requirement, version.clone(), cuda.clone());
            if one_per_major && siblings().next().is_some() {
                build.toolkits = siblings().cloned().collect();
            }
            if !requirement.framework.lists_toolkits() {
                build.cudnn = cudnn_in(row.get("cudnn"), cuda);
            }
            build.is_default = Version::leading(row.get("default_cuda")).as_ref() == Some(cuda);
            build.unverified = row.get("notes").starts_with("Unverified");
            builds.push(build);
        }
    }
    builds
}

fn cudnn_in(cell: &str, cuda: &Version) -> Option<Version> {
    let pairs = cell.split(';').map(|pair| pair.split_once('=').unwrap_or(("", pair)));
    pairs
        .filter(|(key, _)| key.is_empty() || Version::leading(key).as_ref() == Some(cuda))
        .find_map(|(_, value)| Version::leading(value))
}

impl Build {
    pub fn new(requirement: &Requirement, version: Version, cuda: Version) -> Self {
        let self_contained =
            requirement.framework.brings_wheels(&version, requirement.extras.iter().map(String::as_str));
        let oldest = requirement.framework.oldest_toolkit(&version, &cuda);
        let fits = |series: &Version| {
            if cuda.major() >= 11 { series.major() == cuda.major() && *series >= oldest } else { *series == cuda }
        };
        let mut toolkits: Vec<Version> = compat::all_series().into_iter().filter(fits).collect();
        toolkits.extend(toolkits.is_empty().then(|| cuda.series()));
        Self {
            framework: requirement.framework,
            version,
            cuda,
            toolkits,
            cudnn: None,
            is_default: false,
            self_contained,
            unverified: false,
            listed_instead: None,
        }
    }

    /// Whether this build of PyTorch brings NVIDIA's wheels. Older ones bundle the libraries, without their headers.
    pub fn depends_on_wheels(&self) -> bool {
        self.version >= Version::new(if self.is_default { &[2, 0] } else { &[2, 2] })
    }

    /// A wheel has machine code for a fixed list of GPUs; the others lean on the toolkit beside them.
    pub fn has_code_for(&self, gpu: &Capability) -> bool {
        if self.framework.is_torch() {
            return torch_has_code_for(&self.version, &self.cuda, gpu);
        }
        self.toolkits.iter().any(|toolkit| gpu.runs_code_from(toolkit))
    }

    pub fn label(&self) -> String {
        format!("{} for CUDA {}", self.version, self.cuda)
    }
}

/// What its CUDA can target, less the old GPUs that the table says were left out.
pub fn torch_has_code_for(version: &Version, cuda: &Version, gpu: &Capability) -> bool {
    let applies = |row: &Row| {
        range(row.get("version")).is_some_and(|(first, last)| first <= version.series() && version.series() <= last)
            && Version::parse(row.get("cuda")).is_none_or(|built| cuda.starts_with(&built))
    };
    let oldest = table::rows(include_str!("../../data/compat/torch-gpus.tsv"))
        .find(applies)
        .and_then(|row| Version::parse(row.get("oldest_gpu")));
    gpu.runs_code_from(cuda) && oldest.is_none_or(|oldest| oldest <= gpu.0)
}

pub fn torch_index(cuda: &Version) -> String {
    format!("https://download.pytorch.org/whl/cu{}{}", cuda.major(), cuda.part(1))
}
