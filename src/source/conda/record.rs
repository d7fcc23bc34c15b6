//! One package in a channel's index, and what it depends on.

use super::NAME;
use crate::model::origin::Archive;
use rattler_conda_types::{MatchSpec, ParseStrictness};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PackageRecord {
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub build: String,
    #[serde(default)]
    pub build_number: u64,
    #[serde(default)]
    pub depends: Vec<String>,
    pub sha256: String,
    pub size: Option<u64>,
    #[serde(default)]
    pub subdir: String,
    #[serde(skip)]
    pub file: String,
}

/// A dependency, such as `cuda-version >=12.4,<12.5.0a0`.
pub struct Spec {
    pub name: String,
    constraint: Option<MatchSpec>,
}

impl Spec {
    pub fn parse(text: &str) -> Self {
        let name = text.split([' ', '<', '>', '=', '!', '~', '[']).next().unwrap_or_default().to_owned();
        Self { name, constraint: MatchSpec::from_str(text, ParseStrictness::Lenient).ok() }
    }

    pub fn admits_version(&self, version: &str) -> bool {
        let wanted = self.constraint.as_ref().and_then(|spec| spec.version.as_ref());
        wanted.is_none_or(|wanted| version.parse().is_ok_and(|version| wanted.matches(&version)))
    }

    pub fn admits(&self, record: &PackageRecord) -> bool {
        let build = self.constraint.as_ref().and_then(|spec| spec.build.as_ref());
        self.admits_version(&record.version) && build.is_none_or(|build| build.matches(&record.build))
    }
}

impl PackageRecord {
    pub fn specs(&self) -> impl Iterator<Item = Spec> {
        self.depends.iter().map(|text| Spec::parse(text))
    }

    /// Whether it can be installed beside this version of the package `name`.
    pub fn tolerates(&self, name: &str, version: &str) -> bool {
        let about_name = self.depends.iter().filter(|text| text.starts_with(name)).map(|text| Spec::parse(text));
        about_name.filter(|spec| spec.name == name).all(|spec| spec.admits_version(version))
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.subdir, self.file)
    }

    pub fn archive(&self, component: &str) -> Archive {
        Archive {
            component: component.to_owned(),
            version: self.version.clone(),
            source: NAME,
            path: self.path(),
            sha256: Some(self.sha256.to_lowercase()),
            md5: None,
            size: self.size,
        }
    }
}
