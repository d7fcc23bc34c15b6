//! Resolves a request for a library that is to go with a toolkit.

use std::cell::OnceCell;

use super::{Freshness, Provenance, Resolved, Resolver};
use crate::environment::Environment;
use crate::event::ResolveEvent;
use crate::host::driver::Driver;
use crate::host::runtime::Runtime;
use crate::model::compat;
use crate::model::library::{CUDNN, Library, LibraryRequest};
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::project::lock::LockedToolkit;
use crate::selection::find_library;
use crate::source::{LibraryQuery, Source};
use crate::util::error::{Kind, Result, error};
use crate::util::text;

impl Resolver<'_> {
    pub fn library(
        &self,
        request: &LibraryRequest,
        cuda: &Version,
        locked: Option<&LockedToolkit>,
        freshness: Freshness,
    ) -> Result<Resolved> {
        let in_lock = locked.and_then(|locked| locked.library_package(request));
        if (in_lock.is_some() || freshness == Freshness::Installed)
            && let Some(installed) = find_library(self.context, request, cuda, locked)
        {
            return Resolved::installed(&installed);
        }
        if let Some(package) = in_lock {
            let package = self.validated(package, cuda, |name| name == request.library.name())?;
            return Ok(Resolved::whole(package, Provenance::Lock));
        }
        let query = LibraryQuery { request, cuda, platform: Platform::host(), runtime: Some(&Runtime::of_host()) };
        let package = self.newest_runnable(&query)?;
        Ok(Resolved { found_at: Some(package.source.clone()), ..Resolved::whole(package, Provenance::AnySource) })
    }

    /// The newest build, or an older one if the GPU or the driver cannot run that.
    fn newest_runnable(&self, query: &LibraryQuery) -> Result<Package> {
        let newest = self.newest_library(query)?;
        if self.runs_here(query.request.library, &newest.version, query.cuda)? {
            return Ok(newest);
        }
        let is_candidate = |series: &Version| {
            query.request.admits(series)
                && series.major() == newest.version.major()
                && *series < newest.version.series()
        };
        for series in compat::cudnn_series().into_iter().rev().filter(is_candidate) {
            let request = LibraryRequest { version: Some(series.clone()), ..*query.request };
            let from = |source: &dyn Source| source.library(&LibraryQuery { request: &request, ..*query }).ok();
            if self.runs_here(request.library, &series, query.cuda)?
                && let Some(older) = self.sources.for_libraries().into_iter().find_map(from)
            {
                ResolveEvent::OlderLibrary { older: &older, newest: &newest }.report();
                return Ok(older);
            }
        }
        ResolveEvent::LibraryMayNotRun { newest: &newest }.report();
        Ok(newest)
    }

    /// Only cuDNN is known to ask for more than its CUDA does.
    pub fn runs_here(&self, library: Library, release: &Version, cuda: &Version) -> Result<bool> {
        if library.name() != CUDNN {
            return Ok(true);
        }
        let hardware = self.hardware.get_or_init(|| Environment::of(self.context).hardware(Driver::at_a_glance));
        Ok(compat::cudnn_runs_on(release, cuda, hardware.as_ref().map_err(Clone::clone)?))
    }

    /// For a command that is about libraries alone.
    pub fn require_source_of_libraries(&self) -> Result<()> {
        let Some(named) = self.sources.named_by_flag() else { return Ok(()) };
        if self.sources.for_libraries().iter().any(|source| named.contains(&source.name())) {
            return Ok(());
        }
        Err(error!("--source {} cannot be honoured: no library comes from there", text::join(named))
            .hint("leave out --source"))
    }

    /// A build that cannot load is taken only if no source has one that can.
    pub(super) fn newest_library(&self, query: &LibraryQuery) -> Result<Package> {
        let what = format!("{} for CUDA {}", query.request, query.cuda.series());
        let last_resort = OnceCell::new();
        let found = self.search.first(&self.sources.for_libraries(), (query.request.library.name(), &what), |source| {
            let package = source.library(query)?;
            let Some(unmet_requirement) = query.runtime.and_then(|runtime| source.unmet_requirement(&package, runtime))
            else {
                return Ok(package);
            };
            let cause = error!("its {package} needs {unmet_requirement}").kind(Kind::Missing);
            last_resort.get_or_init(|| package);
            Err(cause)
        });
        match (found, last_resort.into_inner()) {
            (Err(cause), Some(package)) if cause.allows_another_source() => Ok(package),
            (found, _) => found,
        }
    }
}
