//! Changes to `cudaup.toml`. They are tried in memory first, and written only once all is installed.

use toml_edit::{Array, DocumentMut, Item};

use super::Project;
use super::file::FileEdit;
use super::manifest::Manifest;
use crate::config::LibraryPath;
use crate::model::component::{self, Profile};
use crate::model::library::{Library, LibraryRequest};
use crate::util::error::Result;
use crate::util::text;
use crate::util::toml_file::{self, TomlFile};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changes {
    pub profile: Option<Profile>,
    pub library_path: Option<LibraryPath>,
    pub added_components: Vec<String>,
    pub removed_components: Vec<String>,
    pub added_libraries: Vec<LibraryRequest>,
    pub removed_libraries: Vec<Library>,
}

impl Changes {
    pub fn apply_to(&self, manifest: &mut Manifest) {
        manifest.profile = self.profile.or(manifest.profile);
        manifest.library_path = self.library_path.or(manifest.library_path);
        manifest.components.retain(|name| !self.removed_components.contains(name));
        for name in &self.added_components {
            if !manifest.components.contains(name) {
                manifest.components.push(name.clone());
            }
        }
        for request in &self.added_libraries {
            manifest.libraries.retain(|other| other.library != request.library);
            manifest.libraries.push(request.clone());
        }
        manifest.libraries.retain(|request| !self.removed_libraries.contains(&request.library));
    }

    /// Words that go before the file's name, such as "Added cublas to".
    pub fn summary(&self) -> String {
        let added = self.added_components.iter().cloned().chain(self.added_libraries.iter().map(ToString::to_string));
        let removed =
            self.removed_components.iter().cloned().chain(self.removed_libraries.iter().map(ToString::to_string));
        match (text::join(added), text::join(removed)) {
            (added, _) if !added.is_empty() => format!("Added {added} to"),
            (_, removed) if !removed.is_empty() => format!("Removed {removed} from"),
            _ => "Updated".into(),
        }
    }

    /// Leaves the rest of the file as it is. `None` if there is nothing to change.
    pub fn edit(&self, project: &Project) -> Result<Option<FileEdit>> {
        let path = project.manifest_path();
        let listed = Manifest::read(&path)?.components;
        let mut document = TomlFile::read(&path)?.into_editable();
        let before = document.to_string();
        if let Some(profile) = self.profile {
            toml_file::set(document.as_table_mut(), "profile", profile.to_string());
        }
        if let Some(mode) = self.library_path {
            toml_file::set(document.as_table_mut(), "library-path", mode.to_string());
        }
        self.edit_components(&mut document, &listed);
        self.edit_libraries(&mut document);

        let after = document.to_string();
        Ok((after != before).then(|| FileEdit::new(path, after, Some(self.summary()))))
    }

    fn edit_components(&self, document: &mut DocumentMut, listed: &[String]) {
        let mut new: Vec<&String> = self.added_components.iter().filter(|name| !listed.contains(name)).collect();
        new.dedup();
        if new.is_empty() && !listed.iter().any(|name| self.removed_components.contains(name)) {
            return;
        }
        let existing = document.get(&toml_file::spelling(document.as_table(), "components")).and_then(Item::as_array);
        let mut list = existing.cloned().unwrap_or_else(|| listed.iter().collect::<Array>());
        list.retain(|item| {
            item.as_str().is_none_or(|typed| !self.removed_components.contains(&component::canonical(typed)))
        });
        list.extend(new);
        if let Some(first) = list.get_mut(0)
            && first.decor().prefix().and_then(|prefix| prefix.as_str()) == Some(" ")
        {
            first.decor_mut().set_prefix("");
        }
        toml_file::set(document.as_table_mut(), "components", list);
    }

    fn edit_libraries(&self, document: &mut DocumentMut) {
        if self.added_libraries.is_empty() && self.removed_libraries.is_empty() {
            return;
        }
        let key = toml_file::spelling(document.as_table(), "libraries");
        let Some(table) = document.entry(&key).or_insert(toml_edit::table()).as_table_like_mut() else { return };
        let keys: Vec<String> = table.iter().map(|(key, _)| key.to_owned()).collect();
        let spelling =
            |library: Library| keys.iter().find(|key| Library::parse(key).is_ok_and(|found| found == library));
        for request in &self.added_libraries {
            let key = spelling(request.library).map_or(request.library.name(), String::as_str);
            toml_file::set(table, &toml_file::normal_key(key), request.version_text());
        }
        for key in self.removed_libraries.iter().filter_map(|library| spelling(*library)) {
            table.remove(key);
        }
    }
}
