//! What `run` has chosen or changed for a command.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use super::adaptation::Adaptation;
use crate::model::compat::Capability;
use crate::model::version::Request;
use crate::model::version::Version;
use crate::util::error::Error;

pub enum RunEvent<'a> {
    VariableBeatsGpuFlag { variables: &'a [&'a str] },
    UnknownGpu { name: &'a str },
    NoGpu { oldest: &'a Capability },
    CannotTarget { cuda: &'a Version, gpu: &'a Capability },
    CmakeKeptGpus { folder: &'a str, gpus: &'a BTreeSet<Capability>, command: &'a str },
    StaleCmakeFolder { cause: &'a Error },
    PartUnavailable { part: &'a str },
    Skipped { note: &'a str },
    Detected { cuda: &'a Version, is_guess: bool, evidence: &'a str },
    PinContradicted { pin: &'a Path, request: &'a Request, evidence: &'a dyn Display },
    Guessed { cuda: &'a Version },
    Deviation { reason: &'a str },
    UsingDefault { request: &'a Request, reason: &'a dyn Display },
    Adapted(&'a Adaptation),
    BuildRequirementsMissing { package: &'a str, command: &'a str },
    OtherTorch { package: &'a str, wanted: &'a dyn Display, installed: &'a str },
    CompilerRefused { gcc: u32, accepted: &'a RangeInclusive<u32> },
    AsksTorchForGpu { place: &'a dyn Display },
    LacksApi { name: &'a str, place: &'a dyn Display, cuda: &'a Version },
    UsingSystem,
    Doubt { doubt: &'a str },
}
