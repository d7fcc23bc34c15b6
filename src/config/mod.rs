//! The user's settings: flags, then variables, then their `config.toml`, then a shared store's.

pub mod condarc;
pub mod keys;
pub mod pip;
pub mod python_index;
mod tool_settings;
pub mod uv;
mod values;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::download::{Client, Connection, Location};
use crate::util::error::{Result, error};
use crate::util::files::{self, absolute};
use crate::util::toml_file::{self, TomlFile};
use crate::util::vars::Vars;
pub use keys::{AnyKey, KEYS, Key};
pub use values::refuse_colon;
use values::{Anchor, Value};
pub use values::{ForwardCompat, HostCompiler, LibraryPath, Rpath};

#[derive(Debug, Clone)]
pub struct Settings {
    /// The user's `config.toml`.
    pub file: PathBuf,
    pub store: PathBuf,
    /// Parsed only when asked for, so that a bad value stops just the commands that need it.
    texts: BTreeMap<&'static str, Setting<OsString>>,
    user_home: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct Setting<T> {
    pub value: T,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Flag(&'static str),
    Variable(&'static str),
    File { path: PathBuf, line: usize },
}

impl Origin {
    /// A flag or a variable speaks for this command. A file holds a standing preference.
    pub fn is_for_this_command(&self) -> bool {
        !matches!(self, Self::File { .. })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(key) => write!(f, "--{key}"),
            Self::Variable(name) => f.write_str(name),
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
        }
    }
}

impl Settings {
    pub fn load(vars: &Vars) -> Result<Self> {
        let (file, store) = places(vars)?;
        let user_home = vars.path("HOME").map(Path::to_owned);
        let mut settings = Self { file, store, texts: BTreeMap::new(), user_home };
        settings.take_variables(vars);
        settings.take_own_file()?;
        if let Some(store) = settings.value(&keys::HOME)? {
            settings.store = store.0;
        }
        for store in settings.shared_stores()? {
            settings.take_shared_file(&store.join("config.toml"))?;
        }
        Ok(settings)
    }

    fn take_variables(&mut self, vars: &Vars) {
        for key in KEYS {
            let Some(variable) = key.variable else { continue };
            if let Some(value) = vars.get(variable) {
                self.texts.insert(key.name, Setting { value: value.into(), origin: Origin::Variable(variable) });
            }
        }
    }

    fn take_own_file(&mut self) -> Result<()> {
        let file = TomlFile::read(&self.file)?;
        for entry in file.entries()? {
            let key = KEYS.iter().find(|key| key.name == entry.key).ok_or_else(|| entry.unknown(keys::names()))?;
            self.take_entry(key, &file, &entry)?;
        }
        Ok(())
    }

    /// A shared store's file may come from a newer cudaup, and does not get to move anyone's store.
    fn take_shared_file(&mut self, path: &Path) -> Result<()> {
        let is_closed =
            |path: &Path| rustix::fs::access(path, rustix::fs::Access::READ_OK) == Err(rustix::io::Errno::ACCESS);
        let public = public_copy(path);
        let Some(path) = [path, &public].into_iter().find(|path| !is_closed(path)) else { return Ok(()) };
        let file = TomlFile::read(path)?;
        for entry in file.entries()? {
            let Some(key) = KEYS.iter().find(|key| key.name == entry.key) else { continue };
            if !key.is(&keys::HOME) && !key.is(&keys::SHARED) {
                self.take_entry(key, &file, &entry)?;
            }
        }
        Ok(())
    }

    fn take_entry(&mut self, key: &AnyKey, file: &TomlFile, entry: &toml_file::TomlEntry) -> Result<()> {
        let value = file.text(entry, key.separator)?;
        if !value.is_empty() {
            let origin = Origin::File { path: file.path.clone(), line: entry.line };
            self.texts.entry(key.name).or_insert(Setting { value: value.into(), origin });
        }
        Ok(())
    }

    /// Lets a flag beat every other layer.
    pub fn set_by_flag<T>(&mut self, key: &Key<T>, typed: impl Into<OsString>) {
        self.texts.insert(key.any.name, Setting { value: typed.into(), origin: Origin::Flag(key.any.name) });
    }

    pub fn forget<T>(&mut self, key: &Key<T>) {
        self.texts.remove(key.any.name);
    }

    /// A setting as it was written.
    pub fn text(&self, key: &AnyKey) -> Option<&Setting<OsString>> {
        self.texts.get(key.name)
    }

    pub fn origin<T>(&self, key: &Key<T>) -> Option<&Origin> {
        self.text(&key.any).map(|setting| &setting.origin)
    }

    /// Whether the value comes from a shared store's settings.
    pub fn is_from_site<T>(&self, key: &Key<T>) -> bool {
        matches!(self.origin(key), Some(Origin::File { path, .. }) if *path != self.file)
    }

    pub fn get<T: Value>(&self, key: &Key<T>) -> Result<Option<Setting<T>>> {
        let Some(Setting { value, origin }) = self.text(&key.any) else { return Ok(None) };
        let folder = match origin {
            Origin::File { path, .. } => path.parent(),
            Origin::Flag(_) | Origin::Variable(_) => None,
        };
        let anchor = Anchor { folder, user_home: self.user_home.as_deref() };
        let value = T::read(value, &anchor).map_err(|cause| cause.within(origin))?;
        Ok(Some(Setting { value, origin: origin.clone() }))
    }

    pub fn value<T: Value>(&self, key: &Key<T>) -> Result<Option<T>> {
        Ok(self.get(key)?.map(|setting| setting.value))
    }

    /// The value that a flag or a variable gives, and not a file.
    pub fn value_for_this_command<T: Value>(&self, key: &Key<T>) -> Result<Option<T>> {
        Ok(self.get(key)?.filter(|setting| setting.origin.is_for_this_command()).map(|setting| setting.value))
    }

    pub fn shared_stores(&self) -> Result<Vec<PathBuf>> {
        let mut folders = self.value(&keys::SHARED)?.map(|folders| folders.0).unwrap_or_default();
        folders.retain(|folder| *folder != self.store);
        Ok(folders)
    }

    pub fn is_offline(&self) -> Result<bool> {
        Ok(self.value(&keys::OFFLINE)?.is_some_and(|switch| switch.0))
    }

    /// An HTTP client that follows these settings.
    pub fn client(&self, vars: &Vars) -> Result<Client> {
        let silence = self.value(&keys::TIMEOUT)?.map_or(Duration::from_secs(120), |seconds| seconds.0);
        let in_home = || Some(vars.path("HOME")?.join(".netrc"));
        let netrc = vars.path("NETRC").map(Into::into).or_else(in_home);
        Ok(Client::new(Connection { silence, offline: self.is_offline()?, netrc }))
    }
}

/// Sets a key in a `config.toml`, and keeps the rest of the file.
pub fn set(file: &Path, key: &AnyKey, value: &str) -> Result<()> {
    let mut document = TomlFile::read(file)?.into_editable();
    toml_file::set(document.as_table_mut(), key.name, value);
    save(file, document)
}

/// Takes a key out of a `config.toml`, even one that is no setting. False if it was not there.
pub fn unset(file: &Path, name: &str) -> Result<bool> {
    let mut document = TomlFile::read(file)?.into_editable();
    let spelling = toml_file::spelling(document.as_table(), name);
    if document.remove(&spelling).is_none() {
        return Ok(false);
    }
    save(file, document)?;
    Ok(true)
}

/// What a store's users read instead of a `config.toml` that holds a secret.
pub fn public_copy(file: &Path) -> PathBuf {
    file.with_extension("public.toml")
}

/// Readable by all, since any store may be shared, unless it holds a secret.
fn save(file: &Path, document: toml_edit::DocumentMut) -> Result<()> {
    let (text, folder) = (document.to_string(), file.parent().unwrap_or(file));
    let had_secret = has_secret(&crate::util::text::read_or_empty(file, 1 << 20));
    files::create_public_dir(folder)?;
    if !has_secret(&text) {
        files::replace_target(file, text, (had_secret || !file.exists()).then_some(0o644))?;
        return if had_secret { files::remove(&public_copy(file)) } else { Ok(()) };
    }
    if folder.join("store.json").exists() {
        let mut public = toml_edit::DocumentMut::new();
        for (key, value) in
            document.iter().filter_map(|(key, item)| Some((key, item.as_value()?.clone().decorated(" ", ""))))
        {
            if !has_secret(&value.to_string()) {
                public.insert(key, value.into());
            }
        }
        files::replace(&public_copy(file), public.to_string(), Some(0o644))?;
    }
    files::replace_target(file, text, Some(if files::group_in_charge(folder).is_some() { 0o640 } else { 0o600 }))
}

/// Whether any URL in a text holds one. A URL that cannot be parsed may.
pub fn has_secret(text: &str) -> bool {
    text.split("://").skip(1).filter(|rest| !rest.starts_with('/')).any(|rest| {
        let rest = rest.split(['"', '\n']).next().unwrap_or_default().trim_end().trim_end_matches('\'');
        match Location::parse(format!("http://{rest}").as_ref()) {
            Ok(Location::Url(address)) => address.has_secret() || rest.contains('@'),
            _ => true,
        }
    })
}

/// The user's `config.toml`, and the store unless that file names another.
pub fn places(vars: &Vars) -> Result<(PathBuf, PathBuf)> {
    if let Some(home) = vars.path("CUDAUP_HOME") {
        let home = match (home.strip_prefix("~"), vars.path("HOME")) {
            (Ok(rest), Some(user)) => user.join(rest),
            _ => absolute(home),
        };
        return Ok((home.join("config.toml"), home));
    }
    let folders = directories::BaseDirs::new().ok_or_else(|| {
        error!("this user has no home folder").hint("set HOME, or CUDAUP_HOME to a folder for the store")
    })?;
    Ok((folders.config_dir().join("cudaup/config.toml"), folders.data_dir().join("cudaup")))
}
