//! Dotted version numbers, and the requests that users make with them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::error::{Error, Result, error};
use crate::util::{table, text};

/// Compared by number, shown as written: driver versions have leading zeros.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    parts: Vec<u32>,
    text: String,
}

impl Version {
    pub fn new(parts: &[u32]) -> Self {
        let text = parts.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
        Self { parts: parts.to_vec(), text }
    }

    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > 64 {
            return None;
        }
        let number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()).then(|| part.parse().ok()).flatten();
        let parts: Vec<u32> = text.split('.').map(number).collect::<Option<_>>()?;
        (parts.len() <= 6).then(|| Self { parts, text: text.to_owned() })
    }

    /// The version that `text` starts with: `2.5.1` in `2.5.1+cu124`.
    pub fn leading(text: &str) -> Option<Self> {
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        Self::parse(text[..end].trim_end_matches('.'))
    }

    pub fn parts(&self) -> &[u32] {
        &self.parts
    }

    /// A part by position; a missing one is zero.
    pub fn part(&self, index: usize) -> u32 {
        self.parts.get(index).copied().unwrap_or(0)
    }

    pub fn major(&self) -> u32 {
        self.part(0)
    }

    /// `12.4` for `12.4.1`.
    pub fn series(&self) -> Self {
        Self::new(&[self.major(), self.part(1)])
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.parts.starts_with(&prefix.parts)
    }

    /// The candidate closest to this version, the newer one in a tie.
    pub fn nearest<'a>(&self, candidates: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        let distance = |other: &Self| match self.major().cmp(&other.major()) {
            Ordering::Equal => [0, self.part(1).abs_diff(other.part(1)), self.part(2).abs_diff(other.part(2))],
            Ordering::Greater => [self.major() - other.major(), 0, 0],
            Ordering::Less => [other.major() - self.major(), other.part(1), 0],
        };
        candidates.into_iter().min_by(|a, b| distance(a).cmp(&distance(b)).then(b.cmp(a)))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Version {}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts.cmp(&other.parts)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text).ok_or_else(|| error!("`{}` is not a version", text::excerpt(&text)))
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.text
    }
}

/// Which toolkit someone asks for. Never a path, and safe to use as a file name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Request {
    /// `12`, `12.4` or `12.4.1`.
    Version(Version),
    /// One of several copies of a release: `12.4.1+conda-forge`.
    Copy(Version, String),
    Latest,
    System,
    /// The name of a linked toolkit.
    Linked(String),
}

impl Request {
    pub fn admits(&self, version: &Version) -> bool {
        match self {
            Self::Version(prefix) | Self::Copy(prefix, _) => version.starts_with(prefix),
            Self::Latest => true,
            Self::System | Self::Linked(_) => false,
        }
    }

    pub fn version(&self) -> Option<&Version> {
        match self {
            Self::Version(version) | Self::Copy(version, _) => Some(version),
            _ => None,
        }
    }

    /// People type `124` as pip spells it, or the driver's number from nvidia-smi.
    pub fn refuse_other_number(&self) -> Result<()> {
        let Some(version) = self.version().filter(|version| version.major() >= 100) else { return Ok(()) };
        let refusal = error!("there is no CUDA release {version}");
        Err(match *version.parts() {
            [packed @ ..200] => refusal.hint(format!("write it as {}.{}", packed / 10, packed % 10)),
            _ => refusal
                .hint(format!("that looks like a driver's number; `cudaup suggest --driver {version}` names its CUDA")),
        })
    }

    pub fn refuse_nvcc_number(&self) -> Result<()> {
        self.nvcc_number_hint().map_or(Ok(()), |hint| Err(error!("there is no CUDA release {self}").hint(hint)))
    }

    /// People paste nvcc's own number, `12.4.131`, which is not the number of a release.
    pub fn nvcc_number_hint(&self) -> Option<String> {
        let version = self.version().filter(|version| version.major() >= 11 && version.part(2) >= 20)?;
        let release = release_of_nvcc(version).unwrap_or_else(|| version.series());
        Some(format!("{version} is nvcc's own number, and its release is {release}: run `cudaup use {release}`"))
    }
}

/// The newest release known to ship this nvcc.
pub fn release_of_nvcc(nvcc: &Version) -> Option<Version> {
    let rows = table::rows(include_str!("../../data/redist.tsv"));
    rows.filter(|row| row.get("nvcc") == nvcc.text).filter_map(|row| Version::parse(row.get("label"))).max()
}

/// Whether the table shows that this nvcc came with other releases than `release`.
pub fn is_nvcc_of_another_release(nvcc: &Version, release: &Version) -> bool {
    let mut rows = table::rows(include_str!("../../data/redist.tsv"));
    let own =
        rows.find(|row| row.get("product") == "cuda" && row.get("label") == release.text).map(|row| row.get("nvcc"));
    own.is_some_and(|own| !own.is_empty() && own != nvcc.text) && release_of_nvcc(nvcc).is_some()
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let word = typed.trim().trim_matches(['"', '\'']).to_lowercase();
        let (number, copy) = word.split_once('+').map_or((&*word, None), |(number, copy)| (number, Some(copy)));
        let number =
            number.strip_prefix("cuda").map_or(number, |rest| rest.trim_start_matches(['-', '_', '@', '/', ' ', '\t']));
        let number = number.strip_prefix('v').unwrap_or(number).trim_end_matches(".x").trim_end_matches(".*");
        let version = Version::parse(number).filter(|version| version.parts.len() <= 3);
        match (version.map(|version| Version::new(&version.parts)), copy) {
            (Some(version), None) => Ok(Self::Version(version)),
            (Some(version), Some(copy)) if is_name(copy) => Ok(Self::Copy(version, copy.to_owned())),
            _ if word == "latest" => Ok(Self::Latest),
            _ if word == "system" => Ok(Self::System),
            _ if word.ends_with(".run") => Err(error!("that is a runfile, not a CUDA version")
                .hint("install it with `cudaup install --from FILE_OR_URL`")),
            _ if is_name(&word) => Ok(Self::Linked(word)),
            _ if word.contains('/') => Err(error!("`{}` is a path, not a CUDA version", text::excerpt(typed.trim()))
                .hint("give that toolkit a name with `cudaup link NAME PATH`, then use the name")),
            _ => Err(error!("`{}` is not a CUDA version or a toolkit's name", text::excerpt(typed.trim()))
                .hint("write a version such as 12.4, or `latest`, `system` or a linked name")),
        }
    }
}

fn is_name(word: &str) -> bool {
    word.len() <= 64
        && word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => write!(f, "{version}"),
            Self::Copy(version, copy) => write!(f, "{version}+{copy}"),
            Self::Latest => f.write_str("latest"),
            Self::System => f.write_str("system"),
            Self::Linked(name) => f.write_str(name),
        }
    }
}

impl TryFrom<String> for Request {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Request> for String {
    fn from(request: Request) -> Self {
        request.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_never_a_path_and_survives_being_written() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["12", ".", "4", "x", "v", "cuda", "-", "+", "/", "..", " ", "latest", "é", "$", "\0", "*", "0"];
        let mut accepted = 0;
        for _ in 0..20_000 {
            let typed: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Ok(request) = typed.parse::<Request>() {
                accepted += 1;
                let written = request.to_string();
                assert!(!written.contains(['/', '$', ' ', '\0']) && !written.starts_with(['.', '-']), "{typed:?}");
                assert_eq!(written.parse::<Request>().unwrap(), request, "{typed:?}");
            }
        }
        assert!(accepted > 1_000);
    }

    #[test]
    fn versions_compare_by_number_and_match_by_whole_parts() {
        let version = |text| Version::parse(text).unwrap();
        assert!(version("9.10") > version("9.9"));
        assert!(!version("12.10.0").starts_with(&version("12.1")));
        let known = ["11.8.0", "12.6.3", "12.8.1", "13.0.0"].map(version);
        assert_eq!(version("12.7").nearest(&known), Some(&known[2]));
        assert_eq!(version("99").nearest(&known), Some(&known[3]));
    }
}
