//! uv's settings, by uv's own rules of precedence.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::tool_settings::{self, absolute_location, is_true};
use crate::download::{Address, Location, Login, Transport};
use crate::util::error::Result;
use crate::util::text;
use crate::util::vars::Vars;

pub struct UvSettings<'a> {
    vars: &'a Vars,
    /// The one that wins comes first, and a file's `[pip]` before the rest of it.
    layers: Vec<(Layer, PathBuf)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Layer {
    index: Vec<UvIndex>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    no_index: Option<bool>,
    offline: Option<bool>,
    allow_insecure_host: Vec<String>,
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    no_proxy: Vec<String>,
    cache_dir: Option<String>,
    pip: Option<Box<Layer>>,
}

#[derive(Deserialize)]
struct UvIndex {
    name: Option<String>,
    url: String,
    #[serde(default)]
    default: bool,
    #[serde(default)]
    explicit: bool,
}

/// What `uv auth login` writes.
#[derive(Deserialize)]
struct CredentialStore {
    credential: Vec<Credential>,
}

#[derive(Deserialize)]
struct Credential {
    service: String,
    username: Option<String>,
    password: Option<String>,
    token: Option<String>,
}

impl<'a> UvSettings<'a> {
    pub fn load(vars: &'a Vars) -> Result<Self> {
        let mut layers = Vec::new();
        for path in files(vars)? {
            // serde's message would quote a value of the wrong type, which may hold a password.
            let parse = |content: &str| {
                let line = |cause: &toml::de::Error| text::line_at(content, cause.span().unwrap_or_default().start);
                toml::from_str::<Layer>(content).map_err(|cause| format!("line {} is not valid for uv", line(&cause)))
            };
            let mut layer = tool_settings::read(&path, "pypi-mirror", parse)?;
            layers.extend(layer.pip.take().map(|pip| (*pip, path.clone())));
            layers.push((layer, path));
        }
        Ok(Self { vars, layers })
    }

    fn first<T>(&self, field: impl Fn(&Layer) -> Option<T>) -> Option<T> {
        self.layers.iter().find_map(|(layer, _)| field(layer))
    }

    fn all(&self, field: impl Fn(&Layer) -> &Vec<String>) -> impl Iterator<Item = String> {
        self.layers.iter().flat_map(move |(layer, _)| field(layer).clone())
    }

    pub fn is_offline(&self) -> bool {
        let by_variable = self.vars.text("UV_OFFLINE").map(|value| is_true(&value));
        by_variable.or(self.first(|layer| layer.offline)) == Some(true)
            || self.first(|layer| layer.no_index) == Some(true)
    }

    pub fn default_by_variable(&self) -> Result<Option<Location>> {
        let named =
            ["UV_DEFAULT_INDEX", "UV_INDEX_URL"].into_iter().find_map(|name| Some((name, self.vars.text(name)?)));
        named.map(|(variable, value)| self.in_variable(variable, &value)).transpose()
    }

    pub fn default_by_file(&self) -> Result<Option<Location>> {
        for (layer, file) in &self.layers {
            if let Some(entry) = layer.index.iter().find(|entry| entry.default) {
                return self.in_file(file, entry.name.as_deref(), &entry.url).map(Some);
            }
            if let Some(url) = &layer.index_url {
                return self.in_file(file, None, url).map(Some);
            }
        }
        Ok(None)
    }

    /// Those that uv asks before the default one, in its order.
    pub fn extra_indexes(&self) -> Result<Vec<Location>> {
        let mut indexes = Vec::new();
        for variable in ["UV_INDEX", "UV_EXTRA_INDEX_URL"] {
            for value in tool_settings::words(self.vars.text(variable)) {
                indexes.push(self.in_variable(variable, &value)?);
            }
        }
        for (layer, file) in &self.layers {
            for entry in layer.index.iter().filter(|entry| !entry.default && !entry.explicit) {
                indexes.push(self.in_file(file, entry.name.as_deref(), &entry.url)?);
            }
            for url in &layer.extra_index_url {
                indexes.push(self.in_file(file, None, url)?);
            }
        }
        Ok(indexes)
    }

    /// uv allows `NAME=URL`.
    fn in_variable(&self, variable: &str, value: &str) -> Result<Location> {
        let named = value.split_once('=').filter(|(name, _)| !name.contains([':', '/']));
        let location =
            absolute_location(named.map_or(value, |(_, url)| url)).map_err(|cause| cause.within(variable))?;
        Ok(self.with_access(location, named.map(|(name, _)| name)))
    }

    fn in_file(&self, file: &Path, name: Option<&str>, url: &str) -> Result<Location> {
        Ok(self.with_access(tool_settings::location_in(file, url)?, name))
    }

    fn with_access(&self, index: Location, name: Option<&str>) -> Location {
        index.with_transport(&self.transport()).map_address(|address| {
            let login = name.and_then(|name| self.login_by_variables(name)).or_else(|| self.stored_login(&address));
            address.or_login(login).with_netrc_default()
        })
    }

    fn login_by_variables(&self, index: &str) -> Option<Login> {
        let index = index.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let [user, password] = ["USERNAME", "PASSWORD"].map(|part| self.vars.text(&format!("UV_INDEX_{index}_{part}")));
        (user.is_some() || password.is_some()).then(|| Login::Basic { user: user.unwrap_or_default(), password })
    }

    fn stored_login(&self, address: &Address) -> Option<Login> {
        let in_home = || Some(self.vars.path("HOME")?.join(".local/share"));
        let data =
            || Some(self.vars.path("XDG_DATA_HOME").map(Path::to_owned).or_else(in_home)?.join("uv/credentials"));
        let folder = self.vars.path("UV_CREDENTIALS_DIR").map(Path::to_owned).or_else(data)?;
        let store: CredentialStore =
            toml::from_str(&text::read_or_empty(&folder.join("credentials.toml"), 1 << 20)).ok()?;
        let fitting = store.credential.into_iter().filter(|credential| address.is_below(&credential.service));
        let Credential { username, password, token, .. } = fitting.max_by_key(|credential| credential.service.len())?;
        Some(token.map_or(Login::Basic { user: username.unwrap_or_default(), password }, Login::Bearer))
    }

    pub fn transport(&self) -> Transport {
        let by_variable = tool_settings::words(self.vars.text("UV_INSECURE_HOST"));
        Transport {
            identity: self.vars.path("SSL_CLIENT_CERT").map(Path::to_owned).into_iter().collect(),
            http_proxy: self.first(|layer| layer.http_proxy.clone()),
            https_proxy: self.first(|layer| layer.https_proxy.clone()),
            no_proxy: self.all(|layer| &layer.no_proxy).collect(),
            insecure_hosts: self.all(|layer| &layer.allow_insecure_host).chain(by_variable).collect(),
            ..Transport::default()
        }
    }
}

pub fn cache(vars: &Vars) -> Option<PathBuf> {
    let named =
        vars.text("UV_CACHE_DIR").or_else(|| UvSettings::load(vars).ok()?.first(|layer| layer.cache_dir.clone()));
    tool_settings::cache_folder(vars, named, "uv")
}

/// The user's file, and the first of the system's.
pub fn files(vars: &Vars) -> Result<Vec<PathBuf>> {
    if let Some(named) = vars.path("UV_CONFIG_FILE") {
        if named.is_relative() || !named.exists() {
            return Err(tool_settings::not_a_file("UV_CONFIG_FILE", named));
        }
        return Ok(named.is_file().then(|| named.to_owned()).into_iter().collect());
    }
    if vars.text("UV_NO_CONFIG").is_some_and(|value| is_true(&value)) {
        return Ok(Vec::new());
    }
    let file_in = |folder: PathBuf| Some(folder.join("uv/uv.toml")).filter(|file| file.is_absolute() && file.is_file());
    let of_system = tool_settings::system_folders(vars).into_iter().chain(["/etc".into()]).find_map(file_in);
    Ok(vars.config_home().and_then(file_in).into_iter().chain(of_system).collect())
}
