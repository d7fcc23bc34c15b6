//! Resolves a request for a toolkit: to what is installed, to what a lock has, or to a source's newest release.

use std::collections::BTreeSet;

use super::parts::ProfileSettings;
use super::{Freshness, Provenance, Resolution, Resolved, Resolver};
use crate::event::ResolveEvent;
use crate::model::component::{self, Parts, Profile, WHOLE};
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::project::lock::LockedToolkit;
use crate::selection::{self, ToolkitRequest};
use crate::source::{self, Source};
use crate::store::ENVIRONMENT_COPY;
use crate::store::Installed;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::text;

impl Resolver<'_> {
    pub fn wishes(&self, asked: &ToolkitRequest, locked: Option<&LockedToolkit>) -> Result<ProfileSettings> {
        ProfileSettings::of_project(asked, locked).with_users(&self.flags, &self.context.settings)
    }

    pub(super) fn toolkit(&self, asked: &ToolkitRequest, freshness: Freshness) -> Result<Resolution> {
        let (request, locked) = (&asked.request, asked.locked());
        let found = selection::find(self.context, request, locked)?;
        if let Request::Linked(_) = request {
            self.refuse_parts_of(request)?;
            return Ok(Resolution {
                linked: Some(found.ok_or_else(|| asked.not_installed(self.context))?),
                packages: Vec::new(),
            });
        }
        let is_linked = found.as_ref().is_some_and(|toolkit| toolkit.installed.is_none());
        if is_linked && freshness == Freshness::Installed && !self.flags.name_parts() {
            return Ok(Resolution { linked: found, packages: Vec::new() });
        }

        let (installed, wishes) = (found.and_then(|toolkit| toolkit.installed), self.wishes(asked, locked)?);
        if let Some(locked) = locked {
            let parts = wishes
                .for_installed_toolkit()
                .with_small(|name| installed.is_none() && locked.toolkit().supplies(name));
            return self.locked_toolkit(locked, parts, installed.as_ref()).map(Into::into);
        }
        let Some(installed) = installed else {
            return self
                .newest_toolkit(request, &wishes)
                .map(Into::into)
                .map_err(|cause| self.with_nearest(request, cause));
        };
        if freshness == Freshness::Newest && self.may_have_newer(request, &installed.header.version) {
            match self.newer_toolkit(request, &wishes, Some(&installed.header.version)) {
                Ok(Some(newer)) => return Ok(newer.into()),
                Ok(None) => {}
                Err(cause) if cause.allows_another_source() => {
                    ResolveEvent::KeepingInstalled { request, installed: installed.name() }.report();
                }
                Err(cause) => return Err(cause),
            }
        }
        self.installed_toolkit(&installed, wishes.for_installed_toolkit()).map(Into::into)
    }

    /// An installed toolkit with more components, which come from the lock as far as it has them.
    pub fn enlarged(&self, installed: &Installed, parts: Parts, locked: Option<&LockedToolkit>) -> Result<Resolved> {
        match locked {
            Some(locked) => self.locked_toolkit(locked, parts, Some(installed)),
            None => self.installed_toolkit(installed, parts),
        }
    }

    /// The newest release that can be had, to pin. A pin that said `latest` would mean something else next month.
    pub fn latest(&self, asked: &ToolkitRequest) -> Result<Version> {
        let parts = self.wishes(asked, None)?.for_new_toolkit();
        let order = self.order_for(&Request::Latest, &parts)?;
        let subject = (Product::Toolkit.name(), "the latest CUDA");
        let cause = match self
            .search
            .first(&order, subject, |source| source.toolkit(&Request::Latest, Platform::host(), &parts))
        {
            Ok(newest) => return Ok(newest.version),
            Err(cause) => cause,
        };
        match selection::find(self.context, &Request::Latest, None)? {
            Some(toolkit) if cause.allows_another_source() => {
                ResolveEvent::LatestIsInstalled.report();
                Ok(toolkit.version)
            }
            _ => Err(cause),
        }
    }

    pub fn refuse_parts_of(&self, request: &Request) -> Result<()> {
        if self.flags.name_parts() {
            return Err(error!("--profile and -c cannot be honoured: cudaup does not change the toolkit `{request}`")
                .hint("leave them out, or name a version, such as 12.4"));
        }
        Ok(())
    }

    pub(super) fn order_for(&self, request: &Request, parts: &Parts) -> Result<Vec<&dyn Source>> {
        if let Request::Copy(_, copy) = request {
            if copy.starts_with(ENVIRONMENT_COPY) {
                return Ok(vec![self.sources.get(&source::pypi::NAME)?]);
            }
            let name = source::known_name(copy)?;
            if name.as_str() != copy {
                return Err(error!("that source is called {name} in a version").hint(format!("write `+{name}`")));
            }
            return Ok(vec![self.sources.get(&name)?]);
        }
        Ok(match parts.profile {
            Profile::Full => self.sources.for_whole_toolkit(),
            Profile::Build => self.sources.for_stubs(),
            Profile::Minimal | Profile::Libraries => self.sources.for_parts(),
        })
    }

    fn locked_toolkit(&self, locked: &LockedToolkit, parts: Parts, installed: Option<&Installed>) -> Result<Resolved> {
        let in_release = parts.in_release(&locked.version, &locked.offered);
        let package = self.validated(locked.toolkit(), &locked.version, |name| in_release.includes(name))?;

        let copy = installed.map(|installed| installed.root.clone());
        let mut resolved = Resolved { package, parts, provenance: Provenance::Lock, copy, found_at: None };
        if self.flags.locked {
            return Ok(resolved);
        }
        if let Some(installed) = installed
            && resolved.package.offered.contains(WHOLE)
        {
            resolved.package.offered.clone_from(&installed.header.offered);
        }
        let twins = installed
            .iter()
            .flat_map(|installed| &installed.header.offered)
            .filter(|name| component::twin_on_host(name).is_some());
        resolved.package.offered.extend(twins.cloned());
        let package = &resolved.package;
        let is_covered = |name: &str| {
            let is_in_lock = package.offered.contains(name) && package.supplies(name);
            is_in_lock || installed.is_some_and(|installed| installed.header.has(name))
        };
        let lacking = lacking(&resolved, is_covered);
        self.completed(resolved, &lacking)
    }

    fn installed_toolkit(&self, installed: &Installed, parts: Parts) -> Result<Resolved> {
        let mut resolved = Resolved { parts, ..Resolved::installed(installed)? };
        if installed.header.unconfirmed && !installed.shared {
            self.confirm(&mut resolved)?;
        }
        let lacking = lacking(&resolved, |name| installed.header.has(name));
        self.completed(resolved, &lacking)
    }

    /// A lock may leave out components, or give those of another release. Other projects get the source's own word.
    fn confirm(&self, resolved: &mut Resolved) -> Result<()> {
        let package = &mut resolved.package;
        let Some(source) = self.sources.for_parts().into_iter().find(|source| source.name() == package.source) else {
            return Ok(());
        };
        let parts = Parts::new(Profile::Minimal, package.archives.iter().map(|archive| archive.component.clone()));
        let release = match source.release(&Request::Version(package.version.clone()), package.platform, &parts) {
            Ok(release) => release,
            Err(cause) if cause.allows_another_source() => return Ok(()),
            Err(cause) => return Err(cause),
        };
        for name in &release.offered {
            // Hashes will not do: conda-forge rebuilds its packages.
            let versions = |archives: &[Archive]| -> BTreeSet<Version> {
                let own = archives.iter().filter(|archive| archive.component == *name && !source.is_support(archive));
                own.filter_map(Archive::version_in_name).collect()
            };
            let (here, there) = (versions(&package.archives), versions(&release.archives));
            if !there.is_empty() && !here.is_subset(&there) {
                package.archives.retain(|archive| archive.component != *name);
                package.archives.extend(release.archives.iter().filter(|archive| archive.component == *name).cloned());
            }
        }
        if !source.is_all_in_one() {
            package.offered = release.offered;
        }
        resolved.provenance = Provenance::ConfirmedReceipt;
        Ok(())
    }

    /// Adds the archives for `lacking`, of the same release, from the toolkit's own source if that is sparing.
    fn completed(&self, resolved: Resolved, lacking: &BTreeSet<String>) -> Result<Resolved> {
        if lacking.is_empty() {
            return Ok(resolved);
        }
        let Package { version, source: own, platform, offered, .. } = &resolved.package;
        let parts = &resolved.parts;
        let mut order = self.sources.for_parts();
        order.sort_by_key(|source| {
            (
                source.is_all_in_one(),
                parts.profile == Profile::Build && !source.has_stubs_apart(),
                source.name() != *own,
            )
        });
        let what = format!("{} for CUDA {version}", text::summary(lacking));
        self.search.first(&order, (Product::Toolkit.name(), &what), |source| {
            let release = source.release(&Request::Version(version.clone()), *platform, parts)?;
            let mut completed = Resolved { found_at: Some(source.name()), ..resolved.clone() };
            if source.is_all_in_one() {
                completed.package.archives.retain(|archive| archive.component != WHOLE);
                // The toolkit's own was read before, so it need not be fetched again to learn what it lacks.
                let absent = if source.name() == *own { parts.lacking(offered) } else { parts.unknown_name() };
                absent.map_or(Ok(()), |name| Err(no_component(version, name)))?;
                completed.package.offered.extend(lacking.iter().cloned());
            } else {
                // Sources split a release differently. What this one does not know of must not be asked for forever.
                completed.package.offered.retain(|name| !lacking.contains(name));
                completed.package.offered.extend(release.offered.iter().cloned());
            }
            let is_there = |name: &str| name != WHOLE && !lacking.contains(name) && offered.contains(name);
            completed.package.archives.extend(choose(&release, parts, is_there)?);
            Ok(completed)
        })
    }

    fn newest_toolkit(&self, request: &Request, wishes: &ProfileSettings) -> Result<Resolved> {
        self.newer_toolkit(request, wishes, None)?.ok_or_else(|| error!("no source has CUDA {request}"))
    }

    /// `None` if the first source that has the series has nothing newer than `installed`.
    fn newer_toolkit(
        &self,
        request: &Request,
        wishes: &ProfileSettings,
        installed: Option<&Version>,
    ) -> Result<Option<Resolved>> {
        request.refuse_nvcc_number()?;
        let parts = wishes.for_new_toolkit();
        let provenance = match request {
            Request::Copy(_, copy) if copy.starts_with(ENVIRONMENT_COPY) => Provenance::Environment(copy.clone()),
            Request::Copy(..) => Provenance::NamedSource,
            _ => Provenance::AnySource,
        };
        let subject = format!("CUDA {request}");
        self.search.first(&self.order_for(request, &parts)?, (Product::Toolkit.name(), &subject), |source| {
            let mut package = source.release(request, Platform::host(), &parts.clone().with_small(|_| true))?;
            let parts = parts.clone().with_small(|name| package.supplies(name));
            if installed.is_some_and(|installed| *installed >= package.version) {
                return Ok(None);
            }
            if let Some(name) = parts.unknown_name()
                && source.is_all_in_one()
            {
                return Err(no_component(&package.version, name));
            }
            package.archives = choose(&package, &parts, |_| false)?;
            Ok(Some(Resolved {
                package,
                parts,
                provenance: provenance.clone(),
                copy: None,
                found_at: Some(source.name()),
            }))
        })
    }

    /// By the catalog, so that an old series costs no request.
    fn may_have_newer(&self, request: &Request, installed: &Version) -> bool {
        if request.version().is_some_and(|version| version.parts().len() == 3) {
            return false;
        }
        let known = self.known_releases();
        let is_open_ended = known.last().is_none_or(|newest| request.admits(newest) || installed > newest);
        is_open_ended || known.iter().any(|version| request.admits(version) && version > installed)
    }

    fn with_nearest(&self, request: &Request, cause: Error) -> Error {
        let known = self.known_releases();
        if !cause.allows_another_source() || known.iter().any(|version| request.admits(version)) {
            return cause;
        }
        match request.version().and_then(|version| version.nearest(&known)) {
            Some(nearest) => {
                cause.hint(format!("the nearest known release is {nearest}; `cudaup list --available` shows them all"))
            }
            None => cause,
        }
    }

    fn known_releases(&self) -> Vec<Version> {
        self.sources.catalog.on(Platform::host()).map(|runfile| runfile.version.clone()).collect()
    }
}

/// The components that are wanted and not covered.
fn lacking(resolved: &Resolved, is_covered: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let (parts, offered) = (resolved.parts_in_release(), &resolved.package.offered);
    let wanted = offered.iter().map(String::as_str).filter(|name| parts.includes(name)).chain(parts.lacking(offered));
    wanted.filter(|name| !is_covered(name)).map(Into::into).collect()
}

/// The archives of a release that hold what is wanted and is not there yet.
pub(super) fn choose(release: &Package, parts: &Parts, is_there: impl Fn(&str) -> bool) -> Result<Vec<Archive>> {
    let parts = parts.in_release(&release.version, &release.offered);
    let is_needed = |name: &str| parts.includes(name) && !is_there(name);
    let not_offered = parts.lacking(&release.offered).filter(|name| !is_there(name));
    let without_archive =
        release.offered.iter().map(String::as_str).find(|name| is_needed(name) && !release.supplies(name));
    if let Some(name) = not_offered.or(without_archive) {
        return Err(no_component(&release.version, name));
    }
    Ok(release.archives.iter().filter(|archive| is_needed(&archive.component)).cloned().collect())
}

pub fn no_component(version: &Version, name: &str) -> Error {
    let hint = if component::known().contains(&name) {
        "`cudaup component list` shows what a toolkit can have; a smaller `--profile` may do".to_owned()
    } else {
        text::did_you_mean(name, component::known())
    };
    error!("it has no {name} for CUDA {version}").kind(Kind::Missing).hint(hint)
}
