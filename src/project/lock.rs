//! `cudaup.lock`: for each request and platform, the exact archives.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml_parser::lexer::TokenKind;

use super::file::FileEdit;
use crate::model::component::{self, Parts, Profile};
use crate::model::library::{Library, LibraryRequest, served_by};
use crate::model::origin::{self, Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::util::error::{Error, Result, error};
use crate::util::toml_file::MAX_ITEMS;
use crate::util::{files, text};

pub const FILE: &str = "cudaup.lock";
const FORMAT: u32 = 1;
/// Room for about thirty releases, and little enough to read at every prompt.
const LIMIT: u64 = 1_000_000;
/// A real lock of that size has about 130,000. The parser's time goes by these, and it runs at every prompt.
const MAX_TOKENS: usize = 160_000;
/// Each dot in a key makes a table, which costs most. A real lock has a few for each release.
const MAX_DOTS: usize = 10_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LockFile {
    format: u32,
    #[serde(default, rename = "toolkit")]
    pub toolkits: Vec<LockedToolkit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LockedToolkit {
    pub request: Request,
    pub platform: Platform,
    pub version: Version,
    pub source: SourceName,
    pub profile: Profile,
    /// Beyond the profile and `cudaup.toml`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub components: BTreeSet<String>,
    /// Every component of the release, so that a stale lock shows without a request.
    pub offered: BTreeSet<String>,
    pub archives: Vec<Archive>,
    #[serde(default, rename = "library", skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<LibraryBuild>,
    /// For hosts that turn out to need one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<CompilerBuild>,
    /// An archive for each forward-compatibility package, for hosts whose driver is too old.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forward_compat: Vec<Archive>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LibraryBuild {
    pub name: Library,
    pub version: Version,
    /// The toolkits that it serves.
    pub cuda: Version,
    pub source: SourceName,
    pub archives: Vec<Archive>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CompilerBuild {
    pub gcc: Version,
    pub archives: Vec<Archive>,
}

fn has_too_many_tokens(text: &str) -> bool {
    let (mut tokens, mut dots) = (0, 0);
    for token in toml_parser::Source::new(text).lex().filter(|token| token.kind() != TokenKind::Whitespace) {
        tokens += 1;
        dots += usize::from(token.kind() == TokenKind::Dot);
        if tokens > MAX_TOKENS || dots > MAX_DOTS {
            return true;
        }
    }
    false
}

impl LockFile {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        text::read(path, LIMIT)?
            .map(|text| Self::parse(&text).map_err(|cause| cause.within(files::described(path))))
            .transpose()
    }

    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if text.len() > 2 * MAX_DOTS && has_too_many_tokens(text) {
            return Err(invalid("it has more entries than a lock can".into()));
        }
        let newer = |format| error!("it has format {format}, from a newer cudaup").run("cudaup self update");
        let lock: Self = toml::from_str(text).map_err(|cause| {
            let marker = text
                .lines()
                .position(|line| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)));
            match (marker, toml::from_str(text)) {
                (Some(index), _) => error!("line {} is a merge conflict marker", index + 1)
                    .hint("keep either side of the conflict, then run `cudaup lock`"),
                (_, Ok(Versioned { format })) if format > FORMAT => newer(format),
                _ => invalid(format!(
                    "line {}: {}",
                    text::line_at(text, cause.span().map_or(0, |span| span.start)),
                    cause.message()
                )),
            }
        })?;
        if lock.format > FORMAT {
            return Err(newer(lock.format));
        }
        lock.toolkits.iter().try_for_each(LockedToolkit::check)?;
        Ok(lock)
    }

    /// The entry made for `request`; else one for just that release, which is how `exec` passes it down.
    pub fn find(&self, request: &Request, platform: Platform) -> Option<&LockedToolkit> {
        let entries =
            || self.toolkits.iter().filter(|entry| entry.platform == platform.for_cuda(entry.version.major()));
        let by_release = || {
            entries()
                .filter(|entry| request.version().is_some() && request.admits(&entry.version))
                .max_by_key(|entry| &entry.version)
        };
        entries().find(|entry| entry.request == *request).or_else(by_release)
    }

    /// The requests that have entries, each once.
    pub fn requests(&self) -> Vec<Request> {
        let mut requests: Vec<Request> = self.toolkits.iter().map(|entry| entry.request.clone()).collect();
        requests.sort_by_key(Request::to_string);
        requests.dedup();
        requests
    }

    pub fn replace(&mut self, request: &Request, entries: Vec<LockedToolkit>) {
        self.toolkits.retain(|entry| entry.request != *request);
        self.toolkits.extend(entries);
    }

    /// `None` if the file has this content already.
    pub fn edit(&mut self, path: &Path) -> Result<Option<FileEdit>> {
        self.format = FORMAT;
        self.toolkits.sort_by_key(|entry| (entry.version.clone(), entry.request.to_string(), entry.platform));
        let plain = toml::to_string(self).map_err(|cause| error!("cannot write the lock: {cause}"))?;
        let mut document: toml_edit::DocumentMut =
            plain.parse().map_err(|cause| error!("cannot write the lock: {cause}"))?;
        toml_edit::visit_mut::VisitMut::visit_document_mut(&mut OneArchivePerLine, &mut document);
        let text = format!("# Written by `cudaup lock`. Commit it; do not edit it.\n{document}");
        if text::read(path, LIMIT).ok().flatten().as_ref() == Some(&text) {
            return Ok(None);
        }
        if text.len() as u64 > LIMIT {
            return Err(error!("the lock would be larger than the limit of 1 MB").hint("lock fewer versions"));
        }
        Ok(Some(FileEdit::new(path.to_owned(), text, Some("Updated".into()))))
    }
}

impl LockedToolkit {
    /// Everything here ends up in file names, messages and exported files, none of which checks it again.
    fn check(&self) -> Result<()> {
        if !self.request.admits(&self.version) {
            return Err(invalid(format!("it answers the request {} with {}", self.request, self.version)));
        }
        if self.components.len().max(self.offered.len()) > MAX_ITEMS || self.all_archives().count() > 2 * MAX_ITEMS {
            return Err(invalid(format!("it lists more parts than CUDA {} can have", self.version)));
        }
        self.components.iter().chain(&self.offered).try_for_each(|name| check_component(name))?;
        self.all_archives().try_for_each(check_archive)
    }

    pub fn all_archives(&self) -> impl Iterator<Item = &Archive> {
        let libraries = self.libraries.iter().flat_map(|library| &library.archives);
        self.archives
            .iter()
            .chain(libraries)
            .chain(self.compiler.iter().flat_map(|gcc| &gcc.archives))
            .chain(&self.forward_compat)
    }

    pub fn gcc_major(&self) -> Option<u32> {
        self.compiler.as_ref().map(|build| build.gcc.major())
    }

    pub fn toolkit(&self) -> Package {
        let package = Package::new(
            Product::Toolkit,
            self.version.clone(),
            self.platform,
            self.source.clone(),
            self.archives.clone(),
        );
        Package { offered: self.offered.clone(), ..package }
    }

    pub fn library_package(&self, request: &LibraryRequest) -> Option<Package> {
        let build = self.library(request)?;
        let product = Product::Library { library: build.name, cuda: served_by(&self.version) };
        Some(Package::new(product, build.version.clone(), self.platform, build.source.clone(), build.archives.clone()))
    }

    /// The toolkit, and all that may go with it.
    pub fn packages(&self) -> Vec<Package> {
        let request =
            |build: &LibraryBuild| LibraryRequest { library: build.name, version: Some(build.version.clone()) };
        let libraries = self.libraries.iter().filter_map(|build| self.library_package(&request(build)));
        [self.toolkit()]
            .into_iter()
            .chain(libraries)
            .chain(self.compiler_package())
            .chain(self.compat_packages())
            .collect()
    }

    pub fn compat_packages(&self) -> Vec<Package> {
        let package = |archive: &Archive| {
            Some(Package::new(
                Product::Compat,
                Version::parse(&archive.version)?,
                self.platform,
                archive.source.clone(),
                vec![archive.clone()],
            ))
        };
        self.forward_compat.iter().filter_map(package).collect()
    }

    pub fn compiler_package(&self) -> Option<Package> {
        let CompilerBuild { gcc, archives } = self.compiler.as_ref()?;
        Some(Package::new(
            Product::Compiler,
            gcc.clone(),
            self.platform,
            archives.first()?.source.clone(),
            archives.clone(),
        ))
    }

    pub fn library(&self, request: &LibraryRequest) -> Option<&LibraryBuild> {
        let fits = |build: &&LibraryBuild| request.admits(&build.version) && self.version.starts_with(&build.cuda);
        self.libraries.iter().filter(|build| build.name == request.library).find(fits)
    }

    /// A component that is wanted and has no archive here.
    pub fn missing_component<'a>(&'a self, parts: &'a Parts) -> Option<&'a str> {
        let is_locked =
            |name: &str| self.archives.iter().any(|archive| [name, component::WHOLE].contains(&&*archive.component));
        let needed = self.offered.iter().map(String::as_str).filter(|name| parts.includes(name));
        needed.chain(["nvcc"]).find(|name| !is_locked(name)).or_else(|| parts.lacking(&self.offered))
    }
}

fn check_component(name: &str) -> Result<()> {
    if !component::is_plain(name) {
        return Err(invalid(format!("`{}` is not the name of a component", text::excerpt(name))));
    }
    Ok(())
}

fn check_archive(archive: &Archive) -> Result<()> {
    check_component(&archive.component)?;
    if !origin::is_relative_path(&archive.path) {
        let path = text::excerpt(&archive.path);
        return Err(invalid(format!("`{path}` is not a relative path; a lock cannot name a host")));
    }
    if !origin::is_relative_path(&archive.version) || archive.version.contains('/') {
        return Err(invalid(format!("`{}` is not a version", text::excerpt(&archive.version))));
    }
    if !archive.sha256.as_ref().is_some_and(|hash| text::is_hex(hash, 64)) {
        return Err(invalid(format!("{} has no valid SHA-256", archive.path)));
    }
    Ok(())
}

fn invalid(cause: String) -> Error {
    Error::new(cause).hint("restore the file from version control, or delete it and run `cudaup lock`")
}

/// A line for each archive keeps the diff of an upgrade short.
struct OneArchivePerLine;

impl toml_edit::visit_mut::VisitMut for OneArchivePerLine {
    fn visit_table_like_kv_mut(&mut self, mut key: toml_edit::KeyMut<'_>, item: &mut toml_edit::Item) {
        if !matches!(key.get(), "archives" | "forward_compat") {
            return self.visit_item_mut(item);
        }
        item.make_value();
        key.fmt();
        if let Some(archives) = item.as_array_mut() {
            archives.iter_mut().for_each(|archive| archive.decor_mut().set_prefix("\n  "));
            archives.set_trailing_comma(true);
            archives.set_trailing("\n");
        }
    }
}
