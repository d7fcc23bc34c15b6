//! A requirement as pip or conda would read it, as far as it bears on CUDA.

use std::collections::BTreeSet;
use std::fmt;

use super::dependency::{Dependency, MAX_EXTRAS};
use super::versions::Versions;
use crate::model::cuda_number;
use crate::model::framework::Framework;
use crate::model::version::Version;
use crate::util::error::Result;

#[derive(Debug, Clone)]
pub struct Requirement {
    pub framework: Framework,
    pub versions: Versions,
    pub extras: BTreeSet<String>,
    /// The build that it names: `12.1`, or just a major.
    pub cuda: Option<Version>,
    pub cpu_only: bool,
    /// The file or environment that it came from.
    pub origin: Option<String>,
    /// What the user's index says, if the table may not have the release that pip would take.
    pub published: Option<Result<Published>>,
}

/// The newest release of a framework that the index has, of those that a requirement allows.
#[derive(Debug, Clone)]
pub struct Published {
    pub version: Version,
    /// The CUDA of each build, with its cuDNN.
    pub builds: Vec<(Version, Option<Version>)>,
}

impl Requirement {
    /// `None` for a package that is no framework, or a line for another platform.
    pub fn parse(line: &str) -> Option<Self> {
        Self::of(&Dependency::parse(line)?)
    }

    pub fn of(dependency: &Dependency) -> Option<Self> {
        let Dependency { name, extras, versions, written, .. } = dependency;
        let cuda = [name, written].into_iter().chain(extras).find_map(|text| cuda_number::in_name(text));
        let is_for_another_processor =
            ["+cpu", "+rocm", "+xpu", "=cpu_", "_cpu_"].iter().any(|mark| written.contains(mark));
        Some(Self {
            framework: Framework::of(name)?,
            versions: versions.clone(),
            // A jaxlib such as `0.4.26+cuda12.cudnn89` uses the machine's own libraries.
            extras: extras.iter().cloned().chain(written.contains("+cuda").then(|| "local".into())).collect(),
            cuda,
            cpu_only: is_for_another_processor || extras.contains("cpu") || extras.contains("tpu"),
            origin: None,
            published: None,
        })
    }

    /// Whether it names a build down to the minor version of CUDA.
    pub fn names_series(&self) -> bool {
        self.cuda.as_ref().is_some_and(|cuda| cuda.parts().len() > 1)
    }

    /// Both requirements on one framework at once; `None` if no version meets both.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let extras = self.extras.iter().chain(&other.extras).take(2 * MAX_EXTRAS).cloned().collect();
        Some(Self { versions: self.versions.and(&other.versions)?, extras, ..self.clone() })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.framework.name(), self.versions)?;
        self.origin.iter().try_for_each(|origin| write!(f, " ({origin})"))
    }
}
