//! The commands that change a project. Each updates the project in memory, installs, and only then writes its files.

use super::Installer;
use crate::event::InstallEvent;
use crate::model::component::{self, Profile};
use crate::model::library::{Library, LibraryRequest};
use crate::model::version::{Request, Version};
use crate::plan::{Outcome, Recheck, Step};
use crate::project::changes::Changes;
use crate::project::pin;
use crate::resolve::LocalArchive;
use crate::resolve::lock::{Aim, Locker};
use crate::resolve::{Freshness, InstallRequest};
use crate::selection::{Selection, ToolkitRequest};
use crate::util::error::{Result, error};

/// Where `use` gets the toolkit.
#[derive(Clone, Copy)]
pub enum InstallFrom<'a> {
    Sources,
    File(&'a LocalArchive),
    /// It only writes the pin.
    Nowhere,
}

impl Installer<'_> {
    /// Pins `asked.request`, which becomes a number if it is `latest`.
    pub fn pin(
        &self,
        asked: &mut ToolkitRequest,
        mut changes: Changes,
        install_from: InstallFrom,
    ) -> Result<Option<Outcome>> {
        let resolver = &self.resolver;
        let local_archive =
            if let InstallFrom::File(local_archive) = install_from { Some(local_archive) } else { None };
        if asked.request == Request::Latest && local_archive.is_none() {
            asked.request = Request::Version(resolver.latest(asked)?.series());
        }
        if matches!(asked.request, Request::Linked(_) | Request::System) {
            resolver.refuse_parts_of(&asked.request)?;
        }
        // A name must be linked, and nvcc's own number is no release, so neither can be installed later.
        if matches!(asked.request, Request::Linked(_)) || asked.request.nvcc_number_hint().is_some() {
            asked.clone().select(self.context)?;
        }
        self.add_flags_to(&mut changes, install_from);
        change_in_memory(asked, &changes);

        if resolver.flags.locked {
            resolver.check_lock(asked)?;
            resolver.require_locked_source_allowed(asked)?;
        } else if local_archive.is_none() {
            self.move_lock_to_pin(asked)?;
        }
        let pinned = |version: Option<&Version>| match (&asked.request, version) {
            (Request::Latest, Some(version)) => Request::Version(version.series()),
            (request, _) => request.clone(),
        };
        let edits = |version: Option<&Version>| {
            let pin = asked.project.as_ref().and_then(|project| pin::edit(&project.folder, &pinned(version)));
            Ok(pin.into_iter().map(Step::File).chain(file_steps(asked, &changes)?).collect())
        };
        if matches!(install_from, InstallFrom::Nowhere) || asked.request == Request::System {
            return self.apply(asked.project.as_ref(), || Ok((edits(None)?, None)));
        }
        let outcome = self.install_and_edit(&asked.clone().into(), local_archive, Recheck::IfUnsettled, |version| {
            edits(Some(version))
        })?;
        asked.request = pinned(Some(&outcome.version));
        Ok(Some(outcome))
    }

    /// For parts that were only inferred, which a project may well do without. A library gets the major that was found.
    pub fn keep_obtainable(&self, changes: &mut Changes, request: &Request) {
        let Some(offer) = self.resolver.offer(request) else { return };
        changes.added_components.retain(|name| offer.has(name));
        changes.added_libraries.retain_mut(|request| {
            if request.version.is_some() {
                return true;
            }
            match self.resolver.library(request, &offer.version, None, Freshness::Installed) {
                Ok(found) => {
                    request.version = self.version_to_record(request, &found.package.version, &offer.version).ok()
                }
                Err(cause) => InstallEvent::LibraryLeftOut { request, cause: &cause }.report(),
            }
            request.version.is_some()
        });
    }

    /// Components are the project's. So is a profile that stands beside them, or that nothing is installed with.
    fn add_flags_to(&self, changes: &mut Changes, install_from: InstallFrom) {
        let flags = &self.resolver.flags;
        if flags.locked {
            return;
        }
        changes.added_components.extend(recordable(&flags.components));
        if !flags.components.is_empty() || matches!(install_from, InstallFrom::Nowhere) {
            changes.profile = flags.profile.or(changes.profile);
        }
    }

    /// Returns the project with the libraries in it. One without a version gets the major that was found,
    /// because the next would break the project's binaries.
    pub fn add_libraries(
        &self,
        selection: Selection,
        requests: &[LibraryRequest],
        local_archive: Option<&LocalArchive>,
    ) -> Result<ToolkitRequest> {
        self.resolver.require_source_of_libraries()?;
        let cuda = selection.require_toolkit()?.version.clone();
        let (mut install_request, mut changes) = (InstallRequest::from(selection.asked), Changes::default());
        for request in requests {
            let version = match local_archive {
                Some(local_archive) => request.version.clone().or(self.add_library_from_file(
                    local_archive,
                    request,
                    &cuda,
                    &mut install_request,
                )?),
                None if self.is_safe_to_record(request, &cuda)? => request.version.clone(),
                None => Some(self.major_to_start_with(request, &cuda, &mut install_request)?),
            };
            changes.added_libraries.push(LibraryRequest { version, ..*request });
        }
        change_in_memory(&mut install_request.asked, &changes);
        if install_request.library_from_file.is_none() {
            self.add_to_lock(&mut install_request.asked, &install_request.newest_libraries)?;
        }
        self.install_and_edit(&install_request, None, Recheck::IfUnsettled, |_| {
            file_steps(&install_request.asked, &changes)
        })?;
        Ok(install_request.asked)
    }

    /// Returns its version, which a dry run does not learn.
    fn add_library_from_file(
        &self,
        local_archive: &LocalArchive,
        request: &LibraryRequest,
        cuda: &Version,
        install_request: &mut InstallRequest,
    ) -> Result<Option<Version>> {
        self.resolve_and_install(|resolver| Ok(resolver.library_from_file(local_archive, request, cuda)?.into()))?;
        let installed = self.last_created()?;
        if installed.is_none() {
            install_request.library_from_file = Some(request.library);
        }
        Ok(installed.map(|installed| installed.header.version))
    }

    /// What another project happened to install is no reason to start with an old version.
    fn major_to_start_with(
        &self,
        request: &LibraryRequest,
        cuda: &Version,
        install_request: &mut InstallRequest,
    ) -> Result<Version> {
        let mut freshness = Freshness::Installed;
        if !self.context.settings.is_offline()? {
            freshness = Freshness::Newest;
            install_request.newest_libraries.push(request.library);
        }
        self.version_to_record(request, &self.resolver.library(request, cuda, None, freshness)?.package.version, cuda)
    }

    /// Whether the hardware runs every build that a request's version allows, or the user has named a series.
    fn is_safe_to_record(&self, request: &LibraryRequest, cuda: &Version) -> Result<bool> {
        let Some(named) = &request.version else { return Ok(false) };
        Ok(named.parts().len() > 1
            || self.resolver.runs_here(request.library, &Version::new(&[named.major(), u32::MAX]), cuda)?)
    }

    /// The major, since the next one may break the project's binaries. Before 1.0 it is the minor, and so it is
    /// where a later one, which another project may install, would not run on this hardware.
    fn version_to_record(&self, request: &LibraryRequest, found: &Version, cuda: &Version) -> Result<Version> {
        let major = Version::new(&[found.major()]);
        let is_enough = found.major() > 0
            && self.is_safe_to_record(&LibraryRequest { version: Some(major.clone()), ..*request }, cuda)?;
        Ok(if is_enough { major } else { found.series() })
    }

    pub fn remove_libraries(&self, mut asked: ToolkitRequest, libraries: &[Library]) -> Result<()> {
        let path = self.context.require_project()?.manifest_path();
        let is_listed = |library: &Library| asked.libraries().iter().any(|request| request.library == *library);
        if let Some(absent) = libraries.iter().find(|library| !is_listed(library)) {
            return Err(
                error!("{} does not list {absent}", path.display()).hint("`cudaup library list` shows what it lists")
            );
        }
        let entries =
            asked.project.iter_mut().flat_map(|project| &mut project.lock).flat_map(|lock| &mut lock.toolkits);
        entries.for_each(|entry| entry.libraries.retain(|build| !libraries.contains(&build.name)));
        let changes = Changes { removed_libraries: libraries.to_vec(), ..Changes::default() };
        let steps = file_steps(&asked, &changes)?.into_iter().chain(self.shims_step());
        self.apply(asked.project.as_ref(), || Ok((steps.clone().collect(), ())))
    }

    /// A lock that has only the former pin follows the new one. In a matrix, the new one joins the others.
    fn move_lock_to_pin(&self, asked: &mut ToolkitRequest) -> Result<()> {
        let Some((project, previous)) =
            asked.project.as_ref().and_then(|project| Some((project, project.lock.as_ref()?)))
        else {
            return Ok(());
        };
        let (mut requests, mut outdated) = (previous.requests(), None);
        let is_release = !matches!(asked.request, Request::System | Request::Linked(_));
        if is_release && !requests.contains(&asked.request) {
            outdated = pin::read(&project.pin_path()).ok().filter(|former| requests == [former.clone()]);
            requests.retain(|request| Some(request) != outdated.as_ref());
            requests.push(asked.request.clone());
        }
        let mut lock = Locker::new(&self.resolver, previous, Aim::Keep).lock(asked, &requests)?;
        if let Some(former) = &outdated {
            lock.replace(former, Vec::new());
        }
        if let Some(project) = &mut asked.project {
            project.lock = Some(lock);
        }
        Ok(())
    }

    /// Brings each entry of an existing lock up to what the project now asks for.
    pub(super) fn add_to_lock(&self, asked: &mut ToolkitRequest, newest_libraries: &[Library]) -> Result<()> {
        let Some(previous) = asked.project.as_ref().and_then(|project| project.lock.as_ref()) else { return Ok(()) };
        let mut locker = Locker::new(&self.resolver, previous, Aim::Add);
        locker.newest_libraries = newest_libraries.to_vec();
        let lock = locker.lock(asked, &previous.requests())?;
        if let Some(project) = &mut asked.project {
            project.lock = Some(lock);
        }
        Ok(())
    }
}

pub(super) fn change_in_memory(asked: &mut ToolkitRequest, changes: &Changes) {
    if let Some(project) = &mut asked.project {
        changes.apply_to(&mut project.manifest);
    }
}

/// `cudaup.toml` takes only the components that this cudaup knows, and the compiler's go without saying.
pub(super) fn recordable(names: &[String]) -> Vec<String> {
    let is_recordable =
        |name: &&String| component::known().contains(&name.as_str()) && component::profile_of(name) > Profile::Minimal;
    names.iter().filter(is_recordable).cloned().collect()
}

/// The steps that bring `cudaup.toml` and the lock up to the project in memory.
pub(super) fn file_steps(asked: &ToolkitRequest, changes: &Changes) -> Result<Vec<Step>> {
    let Some(project) = &asked.project else { return Ok(Vec::new()) };
    let lock = project.lock.clone().map(|mut lock| lock.edit(&project.lock_path())).transpose()?.flatten();
    Ok(changes.edit(project)?.into_iter().chain(lock).map(Step::File).collect())
}
