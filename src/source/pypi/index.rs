//! The simple indexes that the user's settings lead to. They are looked for only when they are needed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::NAME;
use super::page::{self, IndexFile};
use crate::config::python_index::Indexes;
use crate::download::{Client, Location};
use crate::model::origin::Archive;
use crate::util::error::{Kind, Result, error};
use crate::util::{digest, files};

const FORMATS: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";
/// NVIDIA's longest page is about 50 kB, and few of other projects pass 5 MB.
const MAX_PAGE: u64 = 8_000_000;

pub struct Index {
    pub(super) client: Arc<Client>,
    find: Box<dyn Fn() -> Result<Indexes> + Send + Sync>,
    roots: OnceLock<Result<Indexes>>,
    pages: Mutex<BTreeMap<String, Result<Vec<IndexFile>>>>,
}

impl Index {
    pub fn new(client: Arc<Client>, find: impl Fn() -> Result<Indexes> + Send + Sync + 'static) -> Self {
        Self { client, find: Box::new(find), roots: OnceLock::new(), pages: Mutex::default() }
    }

    pub fn roots(&self) -> Result<&Indexes> {
        self.roots.get_or_init(&self.find).as_ref().map_err(Clone::clone)
    }

    pub fn wheels(&self, project: &str) -> Result<Vec<IndexFile>> {
        Ok(self.files(project)?.into_iter().filter(IndexFile::is_wheel).collect())
    }

    /// Wheels and source archives.
    pub fn files(&self, project: &str) -> Result<Vec<IndexFile>> {
        let pages = || self.pages.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = pages().get(project) {
            return known.clone();
        }
        let wheels = self.ask(project);
        pages().insert(project.to_owned(), wheels.clone());
        wheels
    }

    fn ask(&self, project: &str) -> Result<Vec<IndexFile>> {
        let roots = self.roots()?;
        for root in &roots.preferred {
            match self.wheels_at(root, project) {
                // PyTorch's index answers 403 for what it lacks, and uv allows that of no other.
                Err(cause) if cause.kind == Kind::Forbidden && root.to_string().contains("pytorch.org/") => {}
                Err(cause) if cause.kind == Kind::Missing => {}
                answer => return answer,
            }
        }
        let usual = self.wheels_at(&roots.default, project);
        let extra: Vec<IndexFile> =
            roots.merged.iter().flat_map(|root| self.wheels_at(root, project)).flatten().collect();
        if extra.is_empty() { usual } else { Ok([usual.unwrap_or_default(), extra].concat()) }
    }

    fn wheels_at(&self, root: &Location, project: &str) -> Result<Vec<IndexFile>> {
        match root.join(&format!("{project}/")) {
            Location::File(folder) => wheels_in_folder(project, &folder),
            Location::Url(url) => {
                let (page, address) = self.client.read_page(&url, FORMATS, MAX_PAGE)?;
                page::parse(project, &page, &address)
            }
        }
    }

    /// The wheel that an archive of a lock or a receipt is, yanked or not.
    pub fn listed(&self, archive: &Archive) -> Result<IndexFile> {
        let (project, file) = archive.path.split_once('/').unwrap_or_default();
        self.wheels(project)?.into_iter().find(|wheel| wheel.file == file).ok_or_else(|| {
            error!("the index does not list {file}").kind(Kind::Missing).hint("check that the mirror holds it")
        })
    }

    pub fn archive(&self, wheel: &IndexFile, component: &str) -> Result<Archive> {
        let sha256 = sha256(wheel)?;
        Ok(Archive {
            component: component.to_owned(),
            version: wheel.release.to_string(),
            source: NAME,
            path: format!("{}/{}", wheel.project, wheel.file),
            md5: if sha256.is_none() { wheel.md5.clone() } else { None },
            sha256,
            // A page in HTML gives no sizes, and a partial mirror may list what it lacks.
            size: self.client.probe(&wheel.location)?.or(wheel.size),
        })
    }
}

/// Those that its `index.html` lists; without one, those that lie in it.
pub fn wheels_in_folder(project: &str, folder: &Path) -> Result<Vec<IndexFile>> {
    if !folder.is_dir() {
        return Err(error!("{} does not exist", folder.display())
            .kind(Kind::Missing)
            .hint("check the path, or that the mirror holds it"));
    }
    let page = files::read_bounded(&folder.join("index.html"), MAX_PAGE);
    if let Some(page) = page.map_err(|cause| cause.kind(Kind::Unreachable))? {
        return page::parse(project, &page, &Location::File(files::absolute(folder)));
    }
    let wheel = |path: &Path| IndexFile::named(project, files::name(path).to_owned(), Location::File(path.to_owned()));
    Ok(files::children(folder).iter().filter_map(|path| wheel(path)).collect())
}

/// `None` where the index gives only an MD5. A file in the user's own folder is its own authority.
pub fn sha256(wheel: &IndexFile) -> Result<Option<String>> {
    match (&wheel.sha256, &wheel.location) {
        (Some(hash), _) => Ok(Some(hash.clone())),
        (None, Location::Url(_)) if wheel.md5.is_some() => Ok(None),
        (None, Location::File(path)) => Ok(Some(digest::sha256_of_file(path)?)),
        (None, Location::Url(_)) => Err(error!("the index gives no SHA-256 or MD5 for {}", wheel.file)
            .kind(Kind::Missing)
            .hint("set pypi-mirror to an index that does")),
    }
}
