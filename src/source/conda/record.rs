//! One package in a channel's index, and what it depends on.

use gix_glob::wildmatch::Mode;
use rattler_conda_types::{ParseStrictness, VersionSpec};
use serde::{Deserialize, Serialize};

use super::NAME;
use crate::model::origin::Archive;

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

/// A dependency as an index writes it: a name, then perhaps versions and a pattern for the build.
pub struct Spec {
    pub name: String,
    versions: Option<VersionSpec>,
    build: Option<String>,
}

impl Spec {
    pub fn parse(text: &str) -> Self {
        let text = text.split('[').next().unwrap_or_default();
        let (name, rest) = text.split_at(text.find([' ', '<', '>', '=', '!', '~']).unwrap_or(text.len()));
        let mut words = rest.split_whitespace();
        let versions = words.next().and_then(|word| VersionSpec::from_str(word, ParseStrictness::Lenient).ok());
        Self { name: name.to_owned(), versions, build: words.next().map(str::to_owned) }
    }

    pub fn admits_version(&self, version: &str) -> bool {
        self.versions.as_ref().is_none_or(|wanted| version.parse().is_ok_and(|version| wanted.matches(&version)))
    }

    pub fn admits(&self, record: &PackageRecord) -> bool {
        let has_build =
            |pattern: &str| gix_glob::wildmatch(pattern.into(), record.build.as_str().into(), Mode::empty());
        self.admits_version(&record.version) && self.build.as_deref().is_none_or(has_build)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_dependency_admits() {
        let record = serde_json::json!({"name": "a", "version": "12.4.1", "build": "h1_gnu", "sha256": ""});
        let record: PackageRecord = serde_json::from_value(record).unwrap();
        let cases = [
            ("a", true),
            ("a 12.4.*", true),
            ("a 12.4", false),
            ("a >=12.4,<12.5.0a0", true),
            ("a>=12.5", false),
            ("a 11.*|12.*", true),
            ("a ==12.4.1 h1_gnu", true),
            ("a 12.4.1 h2_gnu", false),
            ("a * *_gnu", true),
            ("a * *_llvm", false),
        ];
        for (text, is_admitted) in cases {
            let spec = Spec::parse(text);
            assert_eq!((&*spec.name, spec.admits(&record)), ("a", is_admitted), "{text}");
        }
    }
}
