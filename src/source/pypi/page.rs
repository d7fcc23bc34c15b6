//! A project's page on a simple index, in JSON (PEP 691) or HTML (PEP 503), and the names of the wheels on it.

use std::collections::BTreeMap;

use html5gum::{Token, Tokenizer};
use serde::Deserialize;
use serde_json::Value;

use crate::download::Location;
use crate::model::origin;
use crate::model::origin::SourceName;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::python::packages::normal_name;
use crate::util::error::{Kind, Result, error};
use crate::util::text;

#[derive(Debug, Clone)]
pub struct IndexFile {
    pub project: String,
    pub file: String,
    pub version: pep440_rs::Version,
    /// The version without a `.post1`.
    pub release: Version,
    pub location: Location,
    pub sha256: Option<String>,
    pub md5: Option<String>,
    pub size: Option<u64>,
    pub is_yanked: bool,
}

#[derive(Deserialize)]
struct JsonPage {
    files: Vec<Anchor>,
}

#[derive(Deserialize)]
struct Anchor {
    url: String,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    size: Option<u64>,
    /// `false`, `true`, or the reason.
    #[serde(default)]
    yanked: Value,
}

/// The final releases' files on a page that came from `address`.
pub fn parse(project: &str, page: &[u8], address: &Location) -> Result<Vec<IndexFile>> {
    let page = text::decode(page);
    let (links, base) = if page.trim_start().starts_with('{') {
        (json_links(&page)?, address.clone())
    } else {
        html_links(&page, address)
    };
    Ok(links.into_iter().filter_map(|link| link.into_wheel(project, &base)).collect())
}

fn json_links(page: &str) -> Result<Vec<Anchor>> {
    let page: JsonPage = serde_json::from_str(page).map_err(|cause| {
        error!("its index is not valid JSON ({cause})")
            .kind(Kind::Unreachable)
            .hint("check the pypi-mirror setting, or the index of your uv or pip")
    })?;
    Ok(page.files)
}

/// Also returns the address that they are relative to.
fn html_links(page: &str, address: &Location) -> (Vec<Anchor>, Location) {
    let (mut links, mut base) = (Vec::new(), address.clone());
    for token in Tokenizer::new(page).flatten() {
        let Token::StartTag(tag) = token else { continue };
        let Some(target) = tag.attributes.get(&b"href"[..]) else { continue };
        let url = String::from_utf8_lossy(target).into_owned();
        let yanked = tag.attributes.contains_key(&b"data-yanked"[..]).into();
        match &tag.name[..] {
            b"a" => links.push(Anchor { url, hashes: BTreeMap::new(), size: None, yanked }),
            b"base" => base = address.link(&url).unwrap_or(base),
            _ => {}
        }
    }
    (links, base)
}

impl Anchor {
    fn into_wheel(self, project: &str, base: &Location) -> Option<IndexFile> {
        let location = base.link(&self.url)?;
        let is_yanked = !matches!(self.yanked, Value::Null | Value::Bool(false));
        let (sha256, md5) = (self.hash("sha256", 64), self.hash("md5", 32));
        Some(IndexFile {
            sha256,
            md5,
            size: self.size,
            is_yanked,
            ..IndexFile::named(project, location.name(), location)?
        })
    }

    fn hash(&self, algorithm: &str, digits: usize) -> Option<String> {
        let in_fragment = || self.url.split_once('#')?.1.strip_prefix(algorithm)?.strip_prefix('=');
        let hash = self.hashes.get(algorithm).map(String::as_str).or_else(in_fragment);
        hash.filter(|hash| text::is_hex(hash, digits)).map(str::to_lowercase)
    }
}

impl IndexFile {
    /// `None` for a pre-release or another project's file.
    pub fn named(project: &str, file: String, location: Location) -> Option<Self> {
        let number =
            if is_wheel_of(project, &file) { file.split('-').nth(1)? } else { version_of_sdist(project, &file)? };
        let (version, release) = (number.parse::<pep440_rs::Version>().ok()?, Version::leading(number)?);
        if version.any_prerelease() {
            return None;
        }
        let project = project.to_owned();
        Some(Self { project, file, version, release, location, sha256: None, md5: None, size: None, is_yanked: false })
    }

    pub fn is_wheel(&self) -> bool {
        self.file.ends_with(".whl")
    }

    /// `tag` is one such as `cp311`. Without it, any Python counts.
    pub fn suits_python(&self, tag: Option<&str>) -> bool {
        tag.is_none_or(|tag| {
            !self.file.contains("-cp3") || self.file.contains("-abi3-") || self.file.contains(&format!("-{tag}-"))
        })
    }

    pub fn runs_on(&self, platform: Platform) -> bool {
        let is_for_glibc_linux = |tag: &str| tag.starts_with("manylinux") || tag.starts_with("linux");
        platform_tags(&self.file).any(|tag| tag == "any" || (is_for_glibc_linux(tag) && tag.ends_with(platform.cpu())))
    }
}

pub fn is_wheel_of(project: &str, file: &str) -> bool {
    let is_plain = origin::is_relative_path(file) && !file.contains('/');
    is_plain && file.ends_with(".whl") && file.split('-').next().is_some_and(|name| normal_name(name) == project)
}

fn version_of_sdist<'a>(project: &str, file: &'a str) -> Option<&'a str> {
    let (name, version) =
        [".tar.gz", ".zip", ".tar.bz2"].iter().find_map(|ending| file.strip_suffix(ending))?.rsplit_once('-')?;
    (normal_name(name) == project && origin::is_relative_path(file) && !file.contains('/')).then_some(version)
}

fn platform_tags(file: &str) -> impl Iterator<Item = &str> {
    file.trim_end_matches(".whl").rsplit('-').next().unwrap_or_default().split('.')
}

/// What a tag such as `manylinux_2_27_x86_64` asks for. The older style of tag asks for no more than cudaup itself.
pub fn oldest_glibc(file: &str) -> Option<Version> {
    let of_tag = |tag: &str| Version::leading(&tag.strip_prefix("manylinux_")?.replace('_', "."));
    platform_tags(file).map(of_tag).min()?
}

pub const NAME: SourceName = SourceName::new("pypi");
