//! The packages of a Python environment, read as text.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::model::cuda_number;
use crate::model::framework::Framework;
use crate::model::origin;
use crate::model::version::Version;
use crate::python::PythonEnv;
use crate::python::requirement::RequirementLine;
use crate::util::{files, text};

pub const TENSORFLOW_BUILD: &str = "tensorflow/python/platform/build_info.py";

#[derive(Debug, Clone)]
pub struct Distribution {
    /// In lower case with hyphens.
    pub name: String,
    pub version: String,
    pub site: PathBuf,
    /// Its `.dist-info` folder.
    pub info: PathBuf,
}

/// One `Requires-Dist` line.
pub struct RequiresDist {
    pub name: String,
    pub versions: String,
    pub is_extra: bool,
}

impl RequiresDist {
    fn parse(line: &str) -> Self {
        let line = RequirementLine::split(line);
        Self { name: normal_name(line.name), versions: line.specifiers(), is_extra: line.marker.contains("extra") }
    }
}

pub fn installed(python: &PythonEnv) -> Vec<Distribution> {
    python.sites.iter().flat_map(|site| files::children(site)).filter_map(Distribution::at).collect()
}

/// Reads only names, so that a shim can afford it.
pub fn starting_with(python: &PythonEnv, starts: &[&str]) -> Vec<Distribution> {
    let entries = python.sites.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let is_wanted = |entry: &std::fs::DirEntry| {
        starts.iter().any(|start| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
    };
    entries.filter(is_wanted).filter_map(|entry| Distribution::at(entry.path())).collect()
}

pub fn normal_name(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

fn read(path: &Path) -> Option<String> {
    text::read(path, 16 << 20).ok()?
}

impl Distribution {
    /// `None` unless `info` is a `.dist-info` folder, or the `.egg-info` that older conda packages have.
    pub fn at(info: PathBuf) -> Option<Self> {
        let stem = files::name(&info).strip_suffix(".dist-info").or(files::name(&info).strip_suffix(".egg-info"))?;
        let (name, version) = stem.split_once('-')?;
        let version = version.split_once("-py").map_or(version, |(version, _)| version);
        // Both go into commands that `doctor` proposes, where a leading hyphen would make an option.
        let is_plain =
            |word: &str| word.starts_with(|c: char| c.is_ascii_alphanumeric()) && origin::is_relative_path(word);
        if !is_plain(name) || !is_plain(version) {
            return None;
        }
        Some(Self { name: normal_name(name), version: version.to_owned(), site: info.parent()?.to_owned(), info })
    }

    /// What its `RECORD` lists; `None` if it has no record.
    pub fn files(&self) -> Option<Vec<PathBuf>> {
        Some(self.record()?.into_iter().map(|(path, _)| path).collect())
    }

    /// Each file with its hash, which may be empty.
    pub fn record(&self) -> Option<Vec<(PathBuf, String)>> {
        let text = read(&self.info.join("RECORD"))?;
        let rows =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes()).into_records();
        let entry =
            |row: csv::StringRecord| Some((self.site.join(row.get(0)?), row.get(1).unwrap_or_default().to_owned()));
        Some(rows.flatten().filter_map(entry).collect())
    }

    /// The hashes that its `RECORD` gives.
    pub fn hashes(&self) -> HashMap<PathBuf, String> {
        self.record().into_iter().flatten().filter(|(_, hash)| !hash.is_empty()).collect()
    }

    /// The tool that installed it, such as `pip`, `uv` or `conda`.
    pub fn installer(&self) -> String {
        if self.is_egg() && self.site.ancestors().nth(3).is_some_and(super::is_conda) {
            return "conda".into();
        }
        text::read_or_empty(&self.info.join("INSTALLER"), 100).trim().to_owned()
    }

    pub fn is_egg(&self) -> bool {
        self.info.extension().is_some_and(|ending| ending == "egg-info")
    }

    /// As pip takes it: `torch==2.5.1`.
    pub fn pinned(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    /// The names of the packages that it needs, without any extra.
    pub fn requirements(&self) -> Vec<String> {
        self.dependencies()
            .into_iter()
            .filter(|dependency| !dependency.is_extra)
            .map(|dependency| dependency.name)
            .collect()
    }

    pub fn dependencies(&self) -> Vec<RequiresDist> {
        let metadata = read(&self.info.join("METADATA")).unwrap_or_default();
        let lines = metadata
            .lines()
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.strip_prefix("Requires-Dist: "));
        lines.map(RequiresDist::parse).collect()
    }

    pub fn libraries(&self) -> Option<Vec<PathBuf>> {
        let is_library = |path: &PathBuf| files::name(path).ends_with(".so") || files::name(path).contains(".so.");
        Some(self.files()?.into_iter().filter(is_library).collect())
    }

    /// The version specifiers of its dependency whose name starts with `start`.
    pub fn requirement(&self, start: &str) -> Option<String> {
        let dependency = self.dependencies().into_iter().find(|dependency| dependency.name.starts_with(start))?;
        Some(dependency.versions).filter(|versions| !versions.is_empty())
    }

    /// The CUDA that a framework was built with; just the major where the package tells no more.
    pub fn built_with(&self) -> Option<Version> {
        let cuda = match Framework::of(&self.name)?.file_with_cuda() {
            Some((file, key)) => self.assigned(file, key).or_else(|| self.tensorflow_major()),
            None => cuda_number::in_name(&self.name).or_else(|| cuda_number::in_name(&self.version)),
        };
        cuda.map(|version| if version.parts().len() > 2 { version.series() } else { version })
    }

    /// Newer releases record only that they have CUDA, and an extra names its wheels.
    fn tensorflow_major(&self) -> Option<Version> {
        let is_main = ["tensorflow", "tensorflow-gpu"].contains(&&*self.name);
        if !is_main || !read(&self.site.join(TENSORFLOW_BUILD))?.contains("('is_cuda_build', True)") {
            return None;
        }
        let metadata = read(&self.info.join("METADATA"))?;
        Version::leading(metadata.split_once("Requires-Dist: nvidia-cudnn-cu")?.1)
    }

    /// The version in `key = '12.1'`, `key: Optional[str] = '12.1'` or `('key', '12.1')`.
    pub fn assigned(&self, file: &str, key: &str) -> Option<Version> {
        let source = read(&self.site.join(file))?;
        let plain = source.lines().find_map(|line| {
            line.strip_prefix(key)
                .filter(|rest| rest.starts_with([' ', ':', '=']))?
                .split_once('=')
                .map(|(_, value)| value)
        });
        let value = plain.or_else(|| Some(source.split_once(&format!("'{key}'"))?.1))?;
        Version::leading(value.trim_start_matches([' ', ',', ':', '\'', '"']))
    }
}

/// The version of a package in a conda environment.
pub fn conda_version(prefix: &Path, name: &str) -> Option<Version> {
    let records = files::children(&prefix.join("conda-meta"));
    records.iter().find_map(|record| Version::leading(files::name(record).strip_prefix(name)?.strip_prefix('-')?))
}
