//! The values that settings can have, read as people type them.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use crate::download::Location;
use crate::model::component::Profile;
use crate::model::gpu::Gpu;
use crate::model::origin::SourceName;
use crate::model::version::{Request, Version};
use crate::util::error::{Error, Result, error};
use crate::util::files::absolute;
use crate::util::text;

pub trait Value: Sized {
    /// Joins the items of a list in a TOML file.
    const SEPARATOR: &'static str = ",";

    fn read(text: &OsStr, anchor: &Anchor) -> Result<Self>;

    /// Checks what was typed, and returns it in the form for a file.
    fn stored(typed: &str) -> Result<String>;
}

/// What a path in a setting is relative to.
pub struct Anchor<'a> {
    /// That of the file that set it, so that a store or mirror can be moved whole.
    pub folder: Option<&'a Path>,
    pub user_home: Option<&'a Path>,
}

impl Anchor<'_> {
    fn resolve(&self, path: &Path) -> PathBuf {
        if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), self.user_home) {
            return absolute(&home.join(rest));
        }
        absolute(&self.folder.unwrap_or(Path::new("")).join(path))
    }
}

/// Makes a `Value` of each type that is plain text, with the way to store it.
macro_rules! parsed_from_text {
    ($($kind:ty => $store:expr),* $(,)?) => {$(
        impl Value for $kind {
            fn read(text: &OsStr, _: &Anchor) -> Result<Self> {
                text.to_string_lossy().parse()
            }

            fn stored(typed: &str) -> Result<String> {
                Ok($store(typed.parse::<Self>()?, typed))
            }
        }
    )*};
}

parsed_from_text! {
    Request => normalised,
    Profile => normalised,
    SourceList => as_typed,
    LibraryPath => as_typed,
    Rpath => as_typed,
    ForwardCompat => as_typed,
    DriverVersion => as_typed,
    Gpus => as_typed,
    Seconds => as_typed,
    Switch => as_typed,
}

fn normalised(value: impl ToString, _typed: &str) -> String {
    value.to_string()
}

fn as_typed<T>(_value: T, typed: &str) -> String {
    typed.to_owned()
}

impl Value for PathBuf {
    fn read(text: &OsStr, anchor: &Anchor) -> Result<Self> {
        Ok(anchor.resolve(Path::new(text)))
    }

    fn stored(typed: &str) -> Result<String> {
        if typed.starts_with('~') {
            return Ok(typed.to_owned());
        }
        Ok(absolute(Path::new(typed)).to_string_lossy().into_owned())
    }
}

impl Value for Location {
    fn read(text: &OsStr, anchor: &Anchor) -> Result<Self> {
        if text.to_string_lossy().contains("://") {
            return Self::parse(Path::new(text));
        }
        Self::refuse_login_without_scheme(&text.to_string_lossy())?;
        PathBuf::read(text, anchor).map(Self::File)
    }

    fn stored(typed: &str) -> Result<String> {
        Self::parse(Path::new(typed))?;
        if typed.contains("://") { Ok(typed.to_owned()) } else { PathBuf::stored(typed) }
    }
}

pub struct StoreFolder(pub PathBuf);

impl Value for StoreFolder {
    fn read(text: &OsStr, anchor: &Anchor) -> Result<Self> {
        PathBuf::read(text, anchor).map(Self)
    }

    fn stored(typed: &str) -> Result<String> {
        refuse_colon(Path::new(typed))?;
        PathBuf::stored(typed)
    }
}

pub struct Folders(pub Vec<PathBuf>);

impl Value for Folders {
    const SEPARATOR: &'static str = ":";

    fn read(text: &OsStr, anchor: &Anchor) -> Result<Self> {
        let folders = std::env::split_paths(text).filter(|folder| !folder.as_os_str().is_empty());
        Ok(Self(folders.map(|folder| anchor.resolve(&folder)).collect()))
    }

    fn stored(typed: &str) -> Result<String> {
        Ok(typed.split(':').map(PathBuf::stored).collect::<Result<Vec<_>>>()?.join(":"))
    }
}

impl Value for HostCompiler {
    fn read(text: &OsStr, anchor: &Anchor) -> Result<Self> {
        let text = text.to_string_lossy();
        Ok(match text.parse()? {
            Self::Path(_) => Self::Path(anchor.resolve(Path::new(text.trim()))),
            named => named,
        })
    }

    fn stored(typed: &str) -> Result<String> {
        Ok(typed.parse::<Self>()?.to_string())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub enum LibraryPath {
    #[default]
    Auto,
    Always,
    Never,
}

impl FromStr for LibraryPath {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match &*word.trim().to_lowercase() {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => {
                Err(error!("`{}` is not a value of library-path", text::excerpt(word))
                    .hint("write auto, always or never"))
            }
        }
    }
}

impl fmt::Display for LibraryPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Always => "always",
            Self::Never => "never",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub enum HostCompiler {
    #[default]
    Auto,
    None,
    Gcc(u32),
    Path(PathBuf),
}

impl FromStr for HostCompiler {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let word = typed.trim().to_lowercase();
        let number = ["gcc@", "gcc-", "g++@", "g++-"].iter().find_map(|start| word.strip_prefix(start)?.parse().ok());
        match (&*word, number) {
            ("auto", _) => Ok(Self::Auto),
            ("none", _) => Ok(Self::None),
            (_, Some(major)) => Ok(Self::Gcc(major)),
            _ if word.contains('/') => Ok(Self::Path(absolute(Path::new(OsStr::new(typed.trim()))))),
            _ => Err(error!("`{}` is not a host compiler", text::excerpt(typed))
                .hint("write auto, none, a major version such as gcc@11, or the path of a C++ compiler")),
        }
    }
}

impl fmt::Display for HostCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::None => f.write_str("none"),
            Self::Gcc(major) => write!(f, "gcc@{major}"),
            Self::Path(path) => write!(f, "{}", path.display()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum ForwardCompat {
    #[default]
    Auto,
    Always,
    Never,
}

impl FromStr for ForwardCompat {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let choices = [("auto", Self::Auto), ("always", Self::Always), ("never", Self::Never)];
        let found = choices.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
        found.map(|(_, choice)| choice).ok_or_else(|| {
            error!("`{}` is not a value of forward-compat", text::excerpt(word)).hint("write auto, always or never")
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rpath {
    Auto,
    Never,
}

impl FromStr for Rpath {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match &*word.trim().to_lowercase() {
            "auto" => Ok(Self::Auto),
            "never" => Ok(Self::Never),
            _ => Err(error!("`{}` is not a value of rpath", text::excerpt(word)).hint("write auto or never")),
        }
    }
}

pub struct DriverVersion(pub Version);

impl FromStr for DriverVersion {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        Version::parse(typed.trim()).filter(|version| version.major() >= 100).map(Self).ok_or_else(|| {
            error!("`{}` is not a driver version", text::excerpt(typed))
                .hint("give the `Driver Version` that nvidia-smi shows, such as 550.54.15")
        })
    }
}

pub struct Gpus(pub Vec<Gpu>);

impl FromStr for Gpus {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        list.trim().trim_end_matches(',').split(',').map(str::parse).collect::<Result<_>>().map(Self)
    }
}

pub struct SourceList(pub Vec<SourceName>);

impl FromStr for SourceList {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        list.trim().trim_end_matches(',').split(',').map(str::parse).collect::<Result<_>>().map(Self)
    }
}

pub struct Seconds(pub Duration);

impl FromStr for Seconds {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word.trim().trim_end_matches('s').parse::<f64>() {
            Ok(seconds) if (0.1..=1e6).contains(&seconds) => Ok(Self(Duration::from_secs_f64(seconds))),
            _ => {
                Err(error!("`{}` is not a time-out", text::excerpt(word))
                    .hint("write a number of seconds, such as 120"))
            }
        }
    }
}

pub struct Switch(pub bool);

impl FromStr for Switch {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match &*word.trim().to_lowercase() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "0" | "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(error!("`{}` is neither true nor false", text::excerpt(word)).hint("write true or false")),
        }
    }
}

pub fn refuse_colon(folder: &Path) -> Result<()> {
    if folder.as_os_str().as_encoded_bytes().contains(&b':') {
        return Err(error!("{} has a colon in its name, so it cannot go on PATH", folder.display())
            .hint("rename that folder, or choose one without a colon"));
    }
    Ok(())
}
