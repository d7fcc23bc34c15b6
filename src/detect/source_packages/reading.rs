//! Reads one source package.

use std::collections::BTreeMap;
use std::path::Path;

use crate::archive::blobs::Blobs;
use crate::archive::{self, Content, Format, Take};
use crate::detect::dependency::Dependency;
use crate::detect::project_files::{self, pyproject};
use crate::detect::survey::Survey;
use crate::detect::usage;
use crate::download::Location;
use crate::python::packages::normal_name;
use crate::python::tokens;
use crate::selection::Context;
use crate::util::error::{Result, error};
use crate::util::{files, text, ui};

const MAX_ARCHIVE: u64 = 300_000_000;
const MAX_UNPACKED: u64 = 2 << 30;

pub struct SourcePackage {
    /// Its name on an index, if it states one.
    pub name: Option<String>,
    /// For messages.
    pub label: String,
    pub survey: Survey,
    pub build_requirements: Vec<Dependency>,
    /// The modules that its `setup.py` imports.
    pub imports: BTreeMap<String, Import>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Import {
    /// Inside a block, such as a `try`.
    Maybe,
    Always,
}

impl SourcePackage {
    pub fn in_folder(context: &Context, folder: &Path, label: Option<&str>) -> Self {
        let read = |name: &str| text::read_or_empty(&folder.join(name), 1_000_000);
        let (script, pyproject) = (read("setup.py"), pyproject::BuildSystem::read(&read("pyproject.toml")));
        let (lines, mut imports): (Vec<&str>, BTreeMap<String, Import>) = (script.lines().collect(), BTreeMap::new());
        for (module, line) in tokens::imports(&script) {
            let is_at_top =
                lines.get(line - 1).is_some_and(|line| line.starts_with("import") || line.starts_with("from"));
            let known = imports.entry(module.to_owned()).or_insert(Import::Maybe);
            *known = (*known).max(if is_at_top { Import::Always } else { Import::Maybe });
        }
        let in_metadata = || read("PKG-INFO").lines().find_map(|line| line.strip_prefix("Name:")).map(normal_name);
        let name =
            pyproject.project.or_else(in_metadata).and_then(|name| Dependency::parse(&name)).map(|named| named.name);
        let label = label.map(str::to_owned).or(name.clone()).unwrap_or_else(|| files::name(folder).to_owned());
        Self {
            name,
            label,
            survey: Survey::of_folder(context, folder),
            build_requirements: pyproject.requirements,
            imports,
        }
    }

    pub fn in_archive(context: &Context, archive: &Location) -> Result<Self> {
        let client = context.settings.client(&context.vars)?;
        if client.probe(archive)?.is_some_and(|size| size > MAX_ARCHIVE) {
            return Err(error!("it is larger than the limit of {}", ui::size(MAX_ARCHIVE)));
        }
        let (bytes, name, scratch) = (client.read(archive, MAX_ARCHIVE)?, archive.name(), tempfile::tempdir()?);
        let is_read =
            |path: &str| usage::is_built(path) || project_files::is_statement(path) || path.ends_with("/PKG-INFO");
        let take = |path: &str| if is_read(path) { Take::Keep } else { Take::Skip };
        let format = if name.ends_with(".zip") { Format::Wheel } else { Format::Tar };
        let members =
            archive::unpack_at_most(MAX_UNPACKED, format, &mut &bytes[..], &Blobs::new(scratch.path())?, &take)?;
        let top = scratch.path().join("package");
        for member in members {
            // Links are left out, so no name leads outside.
            let (Content::File(blob), Some((_, below))) = (member.content, member.name.split_once('/')) else {
                continue;
            };
            let path = top.join(below);
            fs_err::create_dir_all(path.parent().unwrap_or(&top))?;
            fs_err::rename(blob.path, path)?;
        }
        let stem = name.trim_end_matches(".gz").trim_end_matches(".tar").trim_end_matches(".zip");
        Ok(Self::in_folder(context, &top, Some(stem)))
    }

    pub fn required_torch(&self) -> Option<&Dependency> {
        self.build_requirements.iter().find(|requirement| requirement.name == "torch")
    }

    /// Whether its build imports torch. One that compiles nothing can do with any torch that it declares.
    pub fn use_of_torch(&self) -> Option<Import> {
        match (self.required_torch(), self.imports.get("torch")) {
            (Some(_), _) => self.survey.has_sources.then_some(Import::Always),
            (None, Some(Import::Maybe)) => self.survey.has_sources.then_some(Import::Maybe),
            (None, import) => import.copied(),
        }
    }
}
