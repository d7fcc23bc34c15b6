//! The reasons behind an answer.

use std::fmt;

use super::builds::{self, Build};
use super::constraint::Constraint;
use super::requirement::Requirement;
use crate::model::compat::{Capability, DriverLevel, Fit};
use crate::model::version::Version;
use crate::util::error::Error;
use crate::util::text;

#[derive(Debug, Clone)]
pub enum Rationale {
    Asked(Box<Constraint>),
    Framework {
        requirement: Box<Requirement>,
        build: Build,
        why: WhyBuild,
        all_builds: String,
    },
    /// The index could not be asked.
    TableOnly(Error),
    Driver {
        driver: DriverLevel,
        cuda: Version,
    },
    Gpu {
        gpu: Capability,
        cuda: Version,
    },
    UnknownGpu(String),
    ForwardCompat {
        driver: DriverLevel,
        builds_without: Vec<Build>,
    },
    CpuBuild(Box<Constraint>),
    Nearest {
        named: Version,
        nearest: Version,
    },
    /// The last commit's date led to an older release than the files alone would.
    Dated(Version),
    Guess {
        has_sources: bool,
        is_hardware_known: bool,
    },
    Doubt(String),
    Overruled {
        constraint: Box<Constraint>,
        more_in_ci: usize,
    },
    MoreOverruled(usize),
    Skipped(String),
}

#[derive(Debug, Clone, Copy)]
pub enum WhyBuild {
    Named,
    Only,
    Default,
    BestForHardware,
    BestFit,
}

impl Rationale {
    pub fn is_about_hardware(&self) -> bool {
        matches!(self, Self::Driver { .. } | Self::Gpu { .. } | Self::UnknownGpu(_))
    }
}

impl fmt::Display for Rationale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Asked(constraint) => write!(f, "the project asks for {constraint}"),
            Self::Framework { requirement, build, why, all_builds } => {
                write!(f, "{requirement}: {} is ", build.label())?;
                match why {
                    WhyBuild::Named => write!(f, "that exact build"),
                    WhyBuild::Only => write!(f, "its only build"),
                    WhyBuild::Default => write!(f, "the default of its builds ({all_builds})"),
                    WhyBuild::BestForHardware => {
                        write!(f, "the best of its builds ({all_builds}) that this hardware runs")
                    }
                    WhyBuild::BestFit => write!(f, "the best fit of its builds ({all_builds})"),
                }?;
                build.cudnn.iter().try_for_each(|cudnn| write!(f, "; it uses cuDNN {cudnn}"))?;
                f.write_str(if build.unverified { " (unverified for this release)" } else { "" })
            }
            Self::TableOnly(cause) => write!(
                f,
                "that is by cudaup's table of {}, because the index did not tell: {cause}",
                builds::date_of_table()
            ),
            Self::Driver { driver, cuda } if driver.fit(cuda) == Fit::Full => {
                write!(f, "{} runs CUDA {cuda}", driver.label())
            }
            Self::Driver { driver, cuda } => write!(
                f,
                "{} runs CUDA {cuda} by minor version compatibility, but cannot compile its PTX",
                driver.label()
            ),
            Self::Gpu { gpu, cuda } if gpu.compiles_with(cuda) => write!(f, "{gpu} needs {}", gpu.range()),
            Self::Gpu { gpu, cuda } => {
                write!(f, "{gpu} runs code that CUDA {cuda} makes for older GPUs of its generation")
            }
            Self::ForwardCompat { driver, builds_without } => {
                write!(f, "{} needs the forward-compatibility package for that, which cudaup adds", driver.label())?;
                if builds_without.is_empty() {
                    return Ok(());
                }
                write!(f, "; without it, take {}", text::join(builds_without.iter().map(Build::label)))
            }
            Self::CpuBuild(constraint) => write!(f, "{constraint} is a build without CUDA, so it sets no bound"),
            Self::Nearest { named, nearest } => {
                write!(f, "CUDA {named} is not one that works here, and {nearest} is the nearest that does")
            }
            Self::Dated(cuda) => write!(f, "CUDA {cuda} is the nearest to the time of the last commit"),
            Self::Guess { has_sources, is_hardware_known } => {
                write!(
                    f,
                    "nothing says which CUDA it needs, so cudaup is guessing the {} toolkit",
                    if *has_sources { "likeliest" } else { "newest" }
                )?;
                f.write_str(if *is_hardware_known {
                    " that fits"
                } else {
                    "; no GPU is known, so describe yours with --driver and --gpu"
                })
            }
            Self::Doubt(doubt) => write!(f, "{doubt}, which would decide the matter"),
            Self::Overruled { constraint, more_in_ci: 0 } => write!(f, "overruled: {constraint}"),
            Self::Overruled { constraint, more_in_ci } => {
                write!(f, "overruled: {constraint}, and {more_in_ci} more that CI tries")
            }
            Self::MoreOverruled(count) => write!(f, "overruled: {count} weaker"),
            Self::UnknownGpu(text) | Self::Skipped(text) => f.write_str(text),
        }
    }
}
