//! Lets builds use what the Python environment's wheels have and the toolkit lacks. It only reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Change;
use crate::model::component::{self, Profile};
use crate::model::library::Library;
use crate::model::platform::Platform;
use crate::python::lending::{self, Lender};
use crate::python::{PythonEnv, wheels};
use crate::selection::{Toolkit, ToolkitRequest};
use crate::store::Store;
use crate::store::borrowed::{BorrowRecord, Borrower};
use crate::util::files;

#[derive(Debug, Clone)]
pub struct Borrowing {
    pub lenders: Vec<Lender>,
    /// The record that a folder of links for them would have.
    pub record: BorrowRecord,
    pub links: Links,
}

/// The state of the folder that `install` and `use` write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Links {
    /// All of its links hold, and they are for these parts.
    Sound {
        folder: PathBuf,
        parts: BTreeSet<String>,
    },
    /// Some are for a wheel that is gone, or that must not be used any more.
    Outdated,
    Absent,
}

impl Borrowing {
    pub fn of(store: &Store, asked: &ToolkitRequest, toolkit: &Toolkit, python: &PythonEnv) -> Self {
        let borrower = Borrower {
            project: asked.project.as_ref().map(|project| project.folder.clone()),
            series: toolkit.version.series(),
            // An environment is the same by whichever path it was activated.
            python: files::real(&python.prefix),
        };
        let sites =
            python.sites.iter().filter(|site| wheels::has_nvidias(site)).map(|site| files::real(site)).collect();
        let record = BorrowRecord { borrower, request: asked.request.clone(), sites, wheels: BTreeMap::new() };
        Self::afresh(store, record, asked, toolkit)
    }

    /// Looks at the record's environment again.
    pub fn afresh(store: &Store, mut record: BorrowRecord, asked: &ToolkitRequest, toolkit: &Toolkit) -> Self {
        let is_projects_own = |part: &str| asked.libraries().iter().any(|request| request.library.name() == part);
        let mut lenders = lending::lenders(&record.sites, toolkit.version.major());
        lenders.retain(|lender| !is_projects_own(&lender.part) && lacks(toolkit, &lender.part));
        record.wheels = lenders.iter().map(|lender| (lender.part.clone(), lender.package.info.clone())).collect();
        let folder = store.borrowed_by(&record.borrower);
        let links = match BorrowRecord::read(&folder) {
            Some(written) if written.wheels.iter().all(|(part, info)| record.wheels.get(part) == Some(info)) => {
                Links::Sound { folder, parts: written.wheels.into_keys().collect() }
            }
            Some(_) => Links::Outdated,
            None => Links::Absent,
        };
        Self { lenders, record, links }
    }

    /// These come after the entries of the project's own libraries.
    pub fn changes(&self) -> Vec<Change> {
        // The wheels' own folders may repeat the toolkit's headers, so they go where the compiler looks last.
        let folders: BTreeSet<PathBuf> = self.unlinked().map(|lender| lender.folder.join("include")).collect();
        let headers = Vec::from_iter(folders);
        let mut changes =
            vec![Change::Prepend("C_INCLUDE_PATH", headers.clone()), Change::Prepend("CPLUS_INCLUDE_PATH", headers)];
        if let Links::Sound { folder, .. } = &self.links {
            changes.extend([
                Change::Prepend("CPATH", vec![folder.join("include")]),
                Change::Prepend("LIBRARY_PATH", vec![folder.join("lib")]),
                Change::Prepend("CMAKE_PREFIX_PATH", vec![folder.clone()]),
            ]);
        }
        changes
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.lenders.iter().map(|lender| &*lender.part)
    }

    pub fn is_linked(&self, lender: &Lender) -> bool {
        matches!(&self.links, Links::Sound { parts, .. } if parts.contains(&lender.part))
    }

    /// Those that lend only their headers so far.
    pub fn unlinked(&self) -> impl Iterator<Item = &Lender> {
        self.lenders.iter().filter(|lender| !self.is_linked(lender))
    }

    pub fn needs_writing(&self) -> bool {
        self.links == Links::Outdated || self.unlinked().next().is_some()
    }
}

/// Only libraries are ever borrowed, so a toolkit never counts as lacking its compiler or a tool.
pub fn lacks(toolkit: &Toolkit, part: &str) -> bool {
    let is_library = Library::named(part).is_some();
    if !is_library && component::profile_of(part) != Profile::Libraries {
        return false;
    }
    match &toolkit.installed {
        Some(_) if is_library => true,
        Some(installed) => {
            !installed.header.has(part) && !installed.header.has(component::holder(part, &toolkit.version))
        }
        // A linked toolkit has no receipt, but each part has a header that bears its name.
        None => {
            let stem = part.split('_').next().unwrap_or(part);
            let targets = toolkit.root.join(Platform::host().target_dir());
            let mut headers =
                [&toolkit.root, &targets].into_iter().flat_map(|root| files::children(&root.join("include")));
            !headers.any(|header| files::name(&header).to_lowercase().contains(stem))
        }
    }
}
