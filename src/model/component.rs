//! The parts of a toolkit, under one set of names for every source.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::library::Library;
use super::platform::Platform;
use super::version::Version;
use crate::util::error::{Error, Result, error};
use crate::util::table::{self, Row};
use crate::util::text;

/// Stands for all of a runfile, and for a toolkit from before CUDA 11, which has no parts.
pub const WHOLE: &str = "toolkit";

/// The headers and link stubs of all libraries, in a source that has them apart.
pub const STUBS: &str = "stubs";
/// The runtime for Arm servers, in a toolkit for x86. With it, each library has a twin such as `cublas_sbsa`.
pub const SBSA: &str = "sbsa";

/// By name, because a manifest's licence field does not tell these from the rest.
const DRIVER_PARTS: [&str; 11] = [
    "nvidia_driver",
    "compat",
    "nvidia_fs",
    "fabricmanager",
    "nvidia_nscq",
    "imex",
    "nvsdm",
    "driver_assistant",
    "nvlsm",
    "mft",
    "collectx",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// Compile and link a kernel, Thrust included
    Minimal,
    /// Also the headers and link stubs of every library: enough to build anything
    Build,
    /// Also every library and header
    Libraries,
    /// All but the driver
    Full,
}

impl FromStr for Profile {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let all = [Self::Minimal, Self::Build, Self::Libraries, Self::Full];
        all.into_iter().find(|profile| profile.to_string().eq_ignore_ascii_case(word.trim())).ok_or_else(|| {
            error!("`{}` is not a profile", text::excerpt(word))
                .hint(text::did_you_mean(word, ["minimal", "build", "libraries", "full"]))
        })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Minimal => "minimal",
            Self::Build => "build",
            Self::Libraries => "libraries",
            Self::Full => "full",
        })
    }
}

/// The components that an install is to leave in place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parts {
    pub profile: Profile,
    /// Asked for by name: a release that lacks one is an error.
    pub named: BTreeSet<String>,
    /// Needed by something else, in those releases that have them.
    implied: BTreeSet<String>,
}

impl Parts {
    pub fn new(profile: Profile, named: impl IntoIterator<Item = String>) -> Self {
        let mut parts = Self { profile, named: named.into_iter().collect(), implied: BTreeSet::new() };
        for name in parts.named.clone() {
            parts.imply(&name);
        }
        parts
    }

    /// Adds the components that, in this release, hold one which later came to stand alone,
    /// and the whole libraries where it does not offer their stubs apart.
    pub fn in_release(&self, version: &Version, offered: &BTreeSet<String>) -> Self {
        let mut parts = self.clone();
        if self.takes_libraries_for_stubs(offered) {
            known().into_iter().filter(|name| has_stubs(name)).for_each(|name| parts.imply(name));
        }
        for name in known().into_iter().filter(|name| self.includes(name) && holder(name, version) != *name) {
            parts.imply(holder(name, version));
        }
        parts
    }

    pub fn takes_libraries_for_stubs(&self, offered: &BTreeSet<String>) -> bool {
        self.profile == Profile::Build && !offered.contains(STUBS)
    }

    pub fn is_cross(&self) -> bool {
        self.implied.contains(SBSA)
    }

    /// A toolkit for Arm needs no Arm side.
    pub fn on(mut self, platform: Platform) -> Self {
        if platform != Platform::X86_64 {
            self.named.remove(SBSA);
            self.implied.remove(SBSA);
        }
        self
    }

    /// Adds the small components that pass `is_at_hand`. Nothing demands them of a toolkit or a lock that lacks them.
    pub fn with_small(mut self, is_at_hand: impl Fn(&str) -> bool) -> Self {
        let small = rows().filter(|row| row.get("small") == "yes").map(|row| row.get("name"));
        small.filter(|name| is_at_hand(name)).for_each(|name| self.imply(name));
        self
    }

    pub fn imply(&mut self, name: &str) {
        if self.implied.insert(name.to_owned()) {
            needs(name).for_each(|need| self.imply(need));
        }
    }

    pub fn includes(&self, name: &str) -> bool {
        match name {
            _ if name == WHOLE || self.implied.contains(name) => true,
            STUBS => self.profile == Profile::Build,
            _ => twin_on_host(name)
                .map_or(profile_of(name) <= self.profile, |twin| self.is_cross() && self.includes(twin)),
        }
    }

    /// A named component that cudaup's table lacks. It may be new, but is not worth fetching a runfile to find out.
    pub fn unknown_name(&self) -> Option<&str> {
        self.named.iter().map(String::as_str).find(|name| !known().contains(name))
    }

    /// A named component that a release with these `offered` parts does not have.
    pub fn lacking(&self, offered: &BTreeSet<String>) -> Option<&str> {
        let inside_another = |name: &str| offered.contains(cell(name, "part_of"));
        let mut named = self.named.iter().map(String::as_str);
        named.find(|name| !offered.contains(*name) && !offered.contains(WHOLE) && !inside_another(name))
    }
}

impl fmt::Display for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.profile, if self.named.is_empty() { "" } else { " and " }, text::summary(&self.named))
    }
}

fn rows() -> impl Iterator<Item = Row<'static>> {
    table::rows(include_str!("../../data/components.tsv"))
}

fn cell(name: &str, column: &str) -> &'static str {
    // The scan asks this for every `#include`.
    static BY_NAME: LazyLock<BTreeMap<&str, Row>> =
        LazyLock::new(|| rows().map(|row| (row.get("name"), row)).collect());
    BY_NAME.get(name).map_or("", |row| row.get(column))
}

pub fn known() -> Vec<&'static str> {
    rows().map(|row| row.get("name")).collect()
}

/// `cublas` for `libcublas`, `nvrtc` for `cuda_nvrtc` or `cuda-nvrtc`, `cccl` for `thrust`.
pub fn canonical(name: &str) -> String {
    let name = name.trim().to_lowercase().replace('-', "_");
    let bare = name.strip_prefix("cuda_").or_else(|| name.strip_prefix("lib")).unwrap_or(&name);
    if bare.is_empty() {
        return String::new();
    }
    let aliased = rows().find(|row| row.get("aliases").split(' ').any(|alias| alias == bare || alias == name));
    aliased.map_or(bare, |row| row.get("name")).to_owned()
}

/// Reads a name that a user typed. One that resembles no known component may be newer than this table.
pub fn parse(typed: &str) -> Result<String> {
    let name = canonical(typed);
    if name == "driver" || is_driver_part(&name) {
        return Err(error!("`{typed}` is part of the driver, which cudaup never installs")
            .hint("the driver comes from your distribution or your administrator"));
    }
    if Library::named(&name).is_some() {
        return Err(error!("{name} is a library of its own, not a component").run(format!("cudaup library add {name}")));
    }
    if !known().contains(&&*name) && (!is_plain(&name) || text::nearest(&name, known()).is_some()) {
        return Err(unknown(typed));
    }
    Ok(name)
}

pub fn unknown(typed: &str) -> Error {
    error!("`{}` is not a component", text::excerpt(typed)).hint(text::did_you_mean(&canonical(typed), known()))
}

/// Safe as a file name.
pub fn is_plain(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn is_driver_part(name: &str) -> bool {
    DRIVER_PARTS.iter().any(|part| name.starts_with(part))
}

pub fn has_stubs(name: &str) -> bool {
    cell(name, "stubs") == "yes"
}

/// `None` for a program, and for headers that are the same on both sides.
pub fn twin_on_sbsa(name: &str) -> Option<String> {
    match name {
        "cudart" => Some(SBSA.into()),
        _ => matches!(profile_of(name), Profile::Build | Profile::Libraries).then(|| format!("{name}_{SBSA}")),
    }
}

pub fn twin_on_host(name: &str) -> Option<&str> {
    if name == SBSA { Some("cudart") } else { name.strip_suffix(SBSA)?.strip_suffix('_') }
}

impl Profile {
    /// Whether a build that uses a component needs no more than this profile.
    pub fn serves_builds_with(self, name: &str) -> bool {
        profile_of(name) <= self || (self == Self::Build && has_stubs(name))
    }
}

pub fn profile_of(name: &str) -> Profile {
    cell(name, "profile").parse().unwrap_or(Profile::Full)
}

/// The component that holds `name` in a release: itself, unless it came to stand alone only later.
pub fn holder<'a>(name: &'a str, release: &Version) -> &'a str {
    let is_inside_another = Version::parse(cell(name, "until")).is_some_and(|split| *release < split);
    if is_inside_another { cell(name, "part_of") } else { name }
}

pub fn needs(name: &str) -> impl Iterator<Item = &'static str> + use<> {
    cell(name, "needs").split_whitespace()
}

/// Whether a component of this version can belong to that release. Many have numbers of their own, and then any can.
pub fn can_belong_to(name: &str, version: &Version, release: &Version) -> bool {
    match cell(name, "numbered_as") {
        "series" => version.series() == release.series(),
        "major" => version.major() == release.major(),
        _ => true,
    }
}

/// False where NVIDIA is known to build it for another processor only.
pub fn is_usual_on(name: &str, cpu: &str) -> bool {
    ["", cpu].contains(&cell(name, "only_on"))
}

pub fn description(name: &str) -> &'static str {
    cell(name, "description")
}

pub fn is_compiler_tool(name: &str) -> bool {
    tools().any(|(tool, part)| tool == name && profile_of(part) == Profile::Minimal)
}

/// Whether a tool is also installed by itself, and works with any toolkit.
pub fn is_standalone_tool(name: &str) -> bool {
    rows().any(|row| row.get("standalone") == "yes" && row.get("tools").split(' ').any(|tool| tool == name))
}

/// The programs that get a shim, each with the component that holds it.
pub fn tools() -> impl Iterator<Item = (&'static str, &'static str)> {
    rows().flat_map(|row| row.get("tools").split_whitespace().map(move |tool| (tool, row.get("name"))))
}
