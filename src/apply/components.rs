//! Adds components to an installed toolkit and removes them, and keeps the project's files in step.

use super::project::{change_in_memory, file_steps, recordable};
use super::{Installer, dependents, prefix};
use crate::event::InstallEvent;
use crate::model::component::{self, Parts, Profile, WHOLE};
use crate::project::changes::Changes;
use crate::resolve::parts::ProfileSettings;
use crate::selection::ToolkitRequest;
use crate::store::Installed;
use crate::store::draft::Draft;
use crate::store::receipt::Header;
use crate::util::error::{Result, error};

impl Installer<'_> {
    /// `project` is the one to record them in, if the toolkit is its own.
    pub fn add_components(
        &self,
        installed: &Installed,
        names: &[String],
        project: Option<ToolkitRequest>,
    ) -> Result<()> {
        let mut changes = Changes { added_components: recordable(names), ..Changes::default() };
        let mut asked = project;
        if let Some(asked) = &mut asked {
            self.resolver.require_locked_source_allowed(asked)?;
            changes.profile = profile_to_keep(asked, &installed.header);
            change_in_memory(asked, &changes);
            match self.add_to_lock(asked, &[]) {
                Err(cause) if cause.allows_another_source() => {
                    InstallEvent::LockLeftStale { cause: &cause }.report();
                }
                result => result?,
            }
        }
        let (parts, locked) =
            (Parts::new(Profile::Minimal, names.to_vec()), asked.as_ref().and_then(ToolkitRequest::locked));
        let before = self.steps_taken();
        self.apply(asked.as_ref().and_then(|asked| asked.project.as_ref()), || {
            let mut steps = self.steps_for(&self.resolver.enlarged(installed, parts.clone(), locked)?.into());
            steps.extend(self.shims_step());
            steps.extend(asked.iter().map(|asked| file_steps(asked, &changes)).collect::<Result<Vec<_>>>()?.concat());
            Ok((steps, ()))
        })?;
        if self.steps_taken() == before {
            InstallEvent::ComponentsPresent { toolkit: installed.name(), names }.report();
        }
        Ok(())
    }

    pub fn remove_components(
        &self,
        installed: &Installed,
        names: &[String],
        project: Option<ToolkitRequest>,
    ) -> Result<()> {
        let lock = self.store().lock_prefix(&installed.root)?;
        let mut draft = Draft::change(self.store(), &installed.root)?;
        for name in names {
            require_removable(name, names, &draft.receipt.header, installed.name())?;
        }
        let goes_too = |name: &&String| {
            component::twin_on_host(name)
                .is_some_and(|twin| names.iter().any(|removed| removed == twin || removed == component::SBSA))
        };
        let twins: Vec<String> = draft.receipt.header.components.keys().filter(goes_too).cloned().collect();
        names.iter().chain(&twins).for_each(|name| draft.remove_component(name));
        prefix::finish_toolkit(&mut draft)?;
        draft.commit()?;
        drop(lock);
        InstallEvent::ComponentsRemoved { toolkit: installed.name(), names }.report();
        self.apply(None, || Ok((Vec::from_iter(self.shims_step()), ())))?;

        if let Some(asked) = project {
            self.record_removal(asked, names)?;
        }
        dependents::name_those_lacking(self.context, &installed.root, names);
        Ok(())
    }

    fn record_removal(&self, mut asked: ToolkitRequest, names: &[String]) -> Result<()> {
        let mut changes = Changes { removed_components: names.to_vec(), ..Changes::default() };
        let listed = |asked: &ToolkitRequest| {
            asked.project.iter().map(|project| project.manifest.components.len()).sum::<usize>()
        };
        let listed_before = listed(&asked);
        change_in_memory(&mut asked, &changes);
        // A file that lists no component and no profile would mean the full toolkit.
        if listed_before > 0
            && listed(&asked) == 0
            && asked.project.iter().all(|project| project.manifest.profile.is_none())
        {
            changes.profile = Some(Profile::Minimal);
        }
        drop_from_lock(&mut asked, names);
        self.apply(asked.project.as_ref(), || Ok((file_steps(&asked, &changes)?, ())))
    }
}

/// Listing a first component makes `minimal` the project's profile, unless its present one is written down too.
fn profile_to_keep(asked: &ToolkitRequest, toolkit: &Header) -> Option<Profile> {
    let manifest = &asked.project.as_ref()?.manifest;
    if manifest.profile.is_some() || !manifest.components.is_empty() {
        return None;
    }
    Some(asked.locked().map_or(toolkit.profile(), |locked| locked.profile))
        .filter(|profile| *profile > Profile::Minimal)
}

/// Takes out what nothing asks for any more. That needs no source.
fn drop_from_lock(asked: &mut ToolkitRequest, names: &[String]) {
    let unlocked = asked.clone();
    for entry in asked.project.iter_mut().flat_map(|project| &mut project.lock).flat_map(|lock| &mut lock.toolkits) {
        entry.components.retain(|name| !names.contains(name));
        let parts = ProfileSettings::of_project(&unlocked, Some(entry))
            .for_installed_toolkit()
            .with_small(|name| !names.iter().any(|removed| removed == name))
            .in_release(&entry.version, &entry.offered);
        entry.archives.retain(|archive| parts.includes(&archive.component));
    }
}

fn require_removable(name: &str, all_removed: &[String], toolkit: &Header, toolkit_name: &str) -> Result<()> {
    if toolkit.components.contains_key(WHOLE) || component::profile_of(name) == Profile::Minimal {
        return Err(error!("CUDA {toolkit_name} cannot do without {name}")
            .hint(format!("`cudaup uninstall {toolkit_name}` removes the whole toolkit")));
    }
    if !toolkit.components.contains_key(name) {
        return Err(
            error!("{name} is not installed in CUDA {toolkit_name}").hint("`cudaup component list` shows what is")
        );
    }
    let mut staying = toolkit.components.keys().filter(|other| !all_removed.contains(other));
    match staying.find(|other| component::needs(other).any(|need| need == name)) {
        Some(other) => {
            Err(error!("{other} needs {name}").hint(format!("remove both: `cudaup component remove {other} {name}`")))
        }
        None => Ok(()),
    }
}
