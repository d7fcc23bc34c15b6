//! One thing that a project, or its environment, says about the CUDA that it needs.

use std::fmt;

use super::dependency::Dependency;
use super::requirement::Requirement;
use super::versions::Versions;
use crate::model::cuda_number;
use crate::model::version::Version;
use crate::model::wheel::WheelName;

/// The packages of conda and pip that bear the toolkit's own version.
const NUMBERED_AS_CUDA: [&str; 7] =
    ["pytorch-cuda", "cudatoolkit", "cudatoolkit-dev", "cuda-version", "cuda-toolkit", "cuda-nvcc", "cuda"];

#[derive(Debug, Clone)]
pub struct Constraint {
    pub claim: Claim,
    pub priority: Priority,
    pub place: FileLine,
    /// The package whose metadata makes the claim, where the place only asks for that package.
    pub through: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Claim {
    Framework(Requirement),
    Cuda(Versions),
    /// Only its metadata can tell whether it brings CUDA.
    Package(Dependency),
}

/// The strongest first. `docs/run.md` states this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Installed,
    Locked,
    Exact,
    Image,
    Ci,
    /// A name that the sources use, and that some releases lack.
    Api,
    Range,
    /// In an extra, a group or a file that an install may leave out.
    Optional,
    /// One of several that CI tries.
    Matrix,
    Readme,
    /// An architecture or a standard in a build file. `run` can adapt those.
    Flag,
    /// A range without an end, or what a dependency requires today.
    Open,
    /// In a folder of examples, tests or other people's code.
    Example,
    /// Installed in a Python that is merely on `PATH`, and not asked for by the project.
    OnPath,
    /// A framework that nothing is compiled against. It does not count.
    Unused,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileLine {
    /// Relative to the project. Empty for the command line.
    pub file: String,
    /// Zero where the place is no text.
    pub line: usize,
}

impl Priority {
    /// Whether a plain install or build depends on it.
    pub fn is_required(self) -> bool {
        self <= Self::Range || self == Self::Open
    }
}

impl Constraint {
    /// It ranks by how exact it is. Whoever knows the file fills that in.
    pub fn new(claim: Claim, line: usize) -> Self {
        let priority = if claim.is_exact() { Priority::Exact } else { Priority::Range };
        Self { claim, priority, place: FileLine { file: String::new(), line }, through: None }
    }

    pub fn cuda(version: &Version, line: usize) -> Self {
        Self::new(Claim::Cuda(Versions::exactly(version)), line)
    }

    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// With `priority`, unless its own is weaker.
    pub fn at_best(self, priority: Priority) -> Self {
        Self { priority: self.priority.max(priority), ..self }
    }

    pub fn framework(&self) -> Option<&Requirement> {
        match &self.claim {
            Claim::Framework(requirement) => Some(requirement),
            Claim::Cuda(_) | Claim::Package(_) => None,
        }
    }

    pub fn package(&self) -> Option<&Dependency> {
        match &self.claim {
            Claim::Package(dependency) => Some(dependency),
            Claim::Framework(_) | Claim::Cuda(_) => None,
        }
    }

    /// Where it stands, in words. `None` for what was typed.
    pub fn origin(&self) -> Option<String> {
        let place = (!self.place.file.is_empty()).then(|| self.place.to_string());
        match (&self.through, place) {
            (Some(package), Some(place)) => Some(format!("required by {package}, {place}")),
            (Some(package), None) => Some(format!("required by {package}")),
            (None, place) => place,
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.claim)?;
        self.origin().iter().try_for_each(|origin| write!(f, " ({origin})"))
    }
}

impl Claim {
    pub fn parse(line: &str) -> Option<Self> {
        Dependency::parse(line).map(Self::of)
    }

    pub fn of(dependency: Dependency) -> Self {
        if let Some(requirement) = Requirement::of(&dependency) {
            return Self::Framework(requirement);
        }
        let wheel = WheelName::of(&dependency.name);
        let is_runtime = wheel.as_ref().is_some_and(|wheel| wheel.part == "cudart");
        if (is_runtime || NUMBERED_AS_CUDA.contains(&&*dependency.name)) && !dependency.versions.is_any() {
            return Self::Cuda(dependency.versions);
        }
        match wheel.and_then(|wheel| wheel.cuda_major) {
            Some(major) => Self::Cuda(Versions::exactly(&Version::new(&[major]))),
            None => Self::of_other_package(dependency),
        }
    }

    /// A package such as `torchvision==0.17+cu118` or `cudf-cu12` names the CUDA that it was built for.
    fn of_other_package(dependency: Dependency) -> Self {
        let in_version = || cuda_number::in_name(dependency.written.split_once('+')?.1);
        let in_name = || cuda_number::in_name(dependency.name.rsplit_once('-')?.1);
        match in_version().or_else(in_name) {
            Some(cuda) => Self::Cuda(Versions::exactly(&cuda)),
            None => Self::Package(dependency),
        }
    }

    pub fn says_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Framework(a), Self::Framework(b)) => {
                (a.framework, &a.versions, &a.cuda, a.cpu_only, &a.extras)
                    == (b.framework, &b.versions, &b.cuda, b.cpu_only, &b.extras)
            }
            (Self::Cuda(a), Self::Cuda(b)) => a == b,
            _ => false,
        }
    }

    /// Whether it names one release, or one series, and not a range or just a major of CUDA.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Framework(requirement) => requirement.versions.pinned().is_some() || requirement.names_series(),
            Self::Cuda(versions) => versions.pinned().is_some_and(|cuda| cuda.parts().len() > 1),
            Self::Package(dependency) => dependency.versions.pinned().is_some(),
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Framework(requirement) => {
                write!(f, "{}{}", requirement.framework.name(), requirement.versions)?;
                requirement.cuda.iter().try_for_each(|cuda| write!(f, " for CUDA {cuda}"))
            }
            Self::Cuda(versions) => match versions.pinned() {
                Some(cuda) => write!(f, "CUDA {cuda}"),
                None => write!(f, "CUDA {versions}"),
            },
            Self::Package(dependency) => dependency.fmt(f),
        }
    }
}

impl FileLine {
    pub fn folder(&self) -> &str {
        if self.line == 0 { "" } else { self.file.rsplit_once('/').map_or("", |(folder, _)| folder) }
    }

    pub fn depth(&self) -> usize {
        self.folder().split_terminator('/').count()
    }
}

impl fmt::Display for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { f.write_str(&self.file) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}
