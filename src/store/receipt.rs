//! What a prefix holds and where it came from.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::archive::blobs::Blob;
use crate::archive::normal_name;
use crate::model::component::{Parts, Profile, STUBS, WHOLE, has_stubs, profile_of};
use crate::model::library::Library;
use crate::model::origin::{Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::digest::Digest;
use crate::util::error::{Error, Result, error};
use crate::util::files;

pub const FILE: &str = ".cudaup-receipt.json";
const FORMAT: u32 = 2;
/// Of the store's other records.
const RECORD_FORMAT: u32 = 1;
/// The line where the long part starts. Shims stop reading there.
const DETAILS: &str = "  \"archives\": ";

/// The part of a receipt that is enough to select and use a prefix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format: u32,
    /// `cuda`, `gcc` or a library's name.
    pub product: String,
    pub version: Version,
    pub platform: Platform,
    pub source: SourceName,
    /// The toolkits that a library is built for: `12` or `10.2`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cuda: Option<Version>,
    pub size: u64,
    /// Every component that the release has, installed or not.
    pub offered: BTreeSet<String>,
    /// Whether a lock's word is all there is for `offered` and for the versions of the components.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    /// The largest profile that was asked for by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    pub components: BTreeMap<String, Component>,
    /// The older toolkits that had components which this one lacks. A request that fits both still means those.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub yields_to: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<CompilerChoice>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub version: String,
    /// Of the archives that it came from.
    pub sha256: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CompilerChoice {
    pub kind: CompilerKind,
    /// A C++ compiler. Relative to the prefix for a managed one, so that the store can move.
    pub path: PathBuf,
    pub description: String,
    pub reason: String,
    /// Its major version, if it is a gcc.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gcc: Option<u32>,
}

impl CompilerChoice {
    /// Whether the setting `host-compiler` made it. The record has that in its reason alone.
    pub fn is_users(&self) -> bool {
        self.reason.starts_with("host-compiler ")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CompilerKind {
    /// Whatever `gcc` is on `PATH`; nvcc needs no help.
    Default,
    System,
    Managed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(flatten)]
    pub header: Header,
    pub archives: Vec<Archive>,
    pub files: BTreeMap<String, Entry>,
    /// Files that a change in progress is adding, replacing or deleting.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pending: BTreeMap<String, Entry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub node: FileNode,
    /// Empty for what cudaup generated.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub components: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum FileNode {
    File {
        #[serde(flatten)]
        digest: Digest,
        size: u64,
        executable: bool,
    },
    Link {
        target: String,
    },
    Folder,
}

impl Header {
    /// For a prefix that holds nothing yet.
    pub fn new(package: &Package) -> Self {
        Self {
            format: FORMAT,
            product: package.product.name().to_owned(),
            version: package.version.clone(),
            platform: package.platform,
            source: package.source.clone(),
            cuda: match &package.product {
                Product::Library { cuda, .. } => Some(cuda.clone()),
                Product::Toolkit | Product::Compiler | Product::Compat => None,
            },
            size: 0,
            offered: package.offered.clone(),
            unconfirmed: false,
            profile: None,
            components: BTreeMap::new(),
            yields_to: BTreeSet::new(),
            host_compiler: None,
        }
    }

    /// The package that these `archives` made.
    pub fn package(&self, archives: Vec<Archive>) -> Result<Package> {
        let product = match (&*self.product, &self.cuda) {
            (name, Some(cuda)) => Product::Library { library: Library::parse(name)?, cuda: cuda.clone() },
            (name, None) if name == Product::Compiler.name() => Product::Compiler,
            (name, None) if name == Product::Compat.name() => Product::Compat,
            (_, None) => Product::Toolkit,
        };
        let package = Package::new(product, self.version.clone(), self.platform, self.source.clone(), archives);
        Ok(Package { offered: self.offered.clone(), ..package })
    }

    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FILE);
        let mut reader = match fs_err::File::open(&path) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            file => BufReader::new(file?),
        };
        let mut text = Vec::new();
        loop {
            let start = text.len();
            if reader.read_until(b'\n', &mut text)? == 0 {
                break;
            }
            if text[start..].starts_with(DETAILS.as_bytes()) {
                text.truncate(start.saturating_sub(",\n".len()));
                text.push(b'}');
                break;
            }
        }
        let mut header: Self = parse_up_to(FORMAT, &path, &text)?;
        header.migrate();
        Ok(Some(header))
    }

    /// Format 2 can hold all that format 1 does.
    fn migrate(&mut self) {
        self.format = FORMAT;
        self.host_compiler.iter_mut().for_each(CompilerChoice::migrate);
    }

    pub fn has(&self, component: &str) -> bool {
        let has_libraries_instead = || {
            self.profile >= Some(Profile::Libraries)
                && self.offered.iter().filter(|name| has_stubs(name)).all(|name| self.has(name))
        };
        self.components.contains_key(component)
            || self.components.contains_key(WHOLE)
            || (component == STUBS && has_libraries_instead())
    }

    pub fn missing(&self, parts: &Parts) -> Vec<String> {
        let parts = parts.clone().on(self.platform).in_release(&self.version, &self.offered);
        let offered = self.offered.iter().map(String::as_str).filter(|name| parts.includes(name));
        offered.chain(parts.lacking(&self.offered)).filter(|name| !self.has(name)).map(Into::into).collect()
    }

    /// The profile that was asked for; where the receipt is too old to say, the largest that is complete.
    pub fn profile(&self) -> Profile {
        let is_complete =
            |profile: &Profile| self.offered.iter().all(|name| profile_of(name) > *profile || self.has(name));
        self.profile
            .or_else(|| [Profile::Full, Profile::Libraries].into_iter().find(is_complete))
            .unwrap_or(Profile::Minimal)
    }

    /// Whether this toolkit came from `source`, and from those `archives` as far as both have the same components.
    pub fn is_copy_of(&self, source: &SourceName, archives: &[Archive]) -> bool {
        let compiler = self.components.get("nvcc").or(self.components.values().next());
        let mut hashes = archives.iter().filter_map(|archive| archive.sha256.as_ref());
        let has_same_compiler = compiler.is_some_and(|compiler| hashes.any(|hash| compiler.sha256.contains(hash)));
        self.source == *source && self.agrees_with(archives) && has_same_compiler
    }

    /// Whether every component that is both here and in `archives` came from just those archives.
    pub fn agrees_with(&self, archives: &[Archive]) -> bool {
        self.components.iter().all(|(name, component)| {
            let theirs = hashes_of(name, archives);
            theirs.is_empty() || theirs == component.sha256
        })
    }
}

/// The SHA-256 of each archive that makes up a component.
pub fn hashes_of(component: &str, archives: &[Archive]) -> BTreeSet<String> {
    archives
        .iter()
        .filter(|archive| archive.component == component)
        .filter_map(|archive| archive.sha256.clone())
        .collect()
}

impl Receipt {
    pub fn read(root: &Path) -> Result<Self> {
        Self::read_file(&root.join(FILE))
    }

    pub(super) fn read_file(path: &Path) -> Result<Self> {
        let root = path.parent().unwrap_or(path);
        let json = fs_err::read(path)
            .map_err(|cause| if cause.kind() == ErrorKind::NotFound { just_removed(root) } else { cause.into() })?;
        let mut receipt: Self = parse_up_to(FORMAT, path, &json)?;
        receipt.header.migrate();
        let is_inside = |name: &String| normal_name(name).as_ref() == Some(name) && !name.is_empty();
        match receipt.files.keys().chain(receipt.pending.keys()).find(|name| !is_inside(name)) {
            Some(name) => Err(damaged(path, format_args!("it lists `{name}`"))),
            None => Ok(receipt),
        }
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        files::replace(&root.join(FILE), to_json(self)?, Some(0o644))
    }

    /// The files that differ from the receipt, each with what is wrong.
    pub fn faults(&self, root: &Path) -> Vec<(&str, &'static str)> {
        let changing =
            |name: &str| self.pending.get(name).is_some_and(|entry| entry.node.fault(&root.join(name)).is_none());
        let faults = self.files.iter().filter_map(|(name, entry)| Some((&**name, entry.node.fault(&root.join(name))?)));
        faults.filter(|(name, _)| !changing(name)).collect()
    }
}

impl FileNode {
    pub fn fault(&self, path: &Path) -> Option<&'static str> {
        let Ok(found) = std::fs::symlink_metadata(path) else { return Some("missing") };
        // A file that a shared store lends is a link to there.
        let is_lent = matches!(self, Self::File { .. })
            && found.is_symlink()
            && path.read_link().is_ok_and(|target| target.is_absolute());
        let Ok(found) = (if is_lent { path.metadata() } else { Ok(found) }) else { return Some("missing") };
        match self {
            Self::Folder => (!found.is_dir()).then_some("not a folder"),
            Self::Link { target } => {
                (!path.read_link().is_ok_and(|found| found == Path::new(target))).then_some("changed")
            }
            Self::File { size, .. } if !found.is_file() || found.len() != *size => Some("changed"),
            Self::File { executable: true, .. } if found.permissions().mode() & 0o100 == 0 => Some("not executable"),
            Self::File { digest, .. } => match digest.matches_file(path) {
                Ok(matches) => (!matches).then_some("changed"),
                Err(_) => Some("unreadable"),
            },
        }
    }
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value).map(|json| json + "\n").map_err(|cause| error!("cannot record this: {cause}"))
}

/// Parses one of the store's other records.
pub fn parse<T: DeserializeOwned>(path: &Path, json: &[u8]) -> Result<T> {
    parse_up_to(RECORD_FORMAT, path, json)
}

fn parse_up_to<T: DeserializeOwned>(format: u32, path: &Path, json: &[u8]) -> Result<T> {
    check_format(path, json, format)?;
    serde_json::from_slice(json).map_err(|cause| damaged(path, cause))
}

pub(super) fn check_format(path: &Path, json: &[u8], known: u32) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    match serde_json::from_slice(json).map_err(|cause| damaged(path, cause))? {
        Versioned { format } if format > known => {
            Err(error!("{} has format {format}, from a newer cudaup", path.display()).run("cudaup self update"))
        }
        _ => Ok(()),
    }
}

pub fn just_removed(root: &Path) -> Error {
    error!("another cudaup has just removed {}", root.display()).hint("run the command again")
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let fix = match path.parent() {
        Some(root) if files::name(path) == FILE && root.parent().is_some_and(|kind| kind.ends_with("toolkits")) => {
            format!("run `cudaup uninstall {}`, which keeps its files, and install it again", files::name(root))
        }
        Some(root) if files::name(path) == FILE => format!("move {} away and install it again", root.display()),
        _ => "delete that file".to_owned(),
    };
    error!("{} is damaged: {cause}", path.display()).hint(fix)
}

pub fn node_of(blob: &Blob) -> FileNode {
    FileNode::File { digest: blob.digest.clone(), size: blob.size, executable: blob.executable }
}
