//! How the user's own conda or mamba reaches conda-forge.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use yaml_rust2::{Yaml, YamlLoader};

use super::tool_settings::{self, absolute_location, is_true};
use crate::download::{Address, Location, Login, Transport};
use crate::util::error::{Kind, Result, error};
use crate::util::vars::Vars;
use crate::util::{files, text};

pub const CHANNEL: &str = "conda-forge";

struct Condarc<'a> {
    vars: &'a Vars,
    /// The one that wins comes first.
    files: Vec<Yaml>,
}

/// What `mamba auth login` writes for a host.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum StoredLogin {
    #[serde(rename = "BasicHTTPAuthentication")]
    Basic {
        user: String,
        password: String,
    },
    CondaToken {
        token: String,
    },
    BearerToken {
        token: String,
    },
}

/// `public_host` serves the channel where nothing names a mirror.
pub fn channel(vars: &Vars, public_host: &str) -> Result<Location> {
    let read = |path: PathBuf| tool_settings::read(&path, "conda-mirror", parse);
    let files = search_path(vars).into_iter().map(read).collect::<Result<_>>();
    // A broken file must not send a company's machine to the public channel, but other sources may still serve.
    files.and_then(|files| Condarc { vars, files }.channel(public_host)).map_err(|cause| cause.kind(Kind::Unreachable))
}

impl Condarc<'_> {
    /// conda merges its files, so a setting for this channel in any of them beats an alias for all channels.
    fn channel(&self, public_host: &str) -> Result<Location> {
        let by_variable = self.variable("channels").and_then(|list| listed_url(list.split(',').map(str::trim)));
        let alias = self.scalar("channel_alias").unwrap_or(public_host.into());
        let url = by_variable.or(self.files.iter().find_map(channel_url)).unwrap_or_else(|| {
            format!(
                "{}/{}",
                alias.trim_end_matches('/'),
                if alias == public_host { CHANNEL } else { self.name_on_site() }
            )
        });
        let mut transport = self.transport();
        let location = absolute_location(&expanded(&url, self.vars, &mut transport.secrets))
            .map_err(|cause| cause.within("the address of conda-forge in your .condarc"))?;
        if location.is_remote() && self.scalar("offline").is_some_and(|value| is_true(&value)) {
            return Err(error!("your conda is set to be offline").hint("drop that setting, or set conda-mirror"));
        }
        let location =
            if url.starts_with(public_host) { location } else { location.map_address(Address::with_netrc_default) };
        Ok(location.with_transport(&transport).map_address(|address| self.with_stored_login(address)))
    }

    /// A company's server may call its copy `conda-forge-remote`.
    fn name_on_site(&self) -> &str {
        let mut names = self.files.iter().flat_map(|file| list(file, "channels"));
        names.find(|name| name.starts_with(CHANNEL) && !name.contains('/')).unwrap_or(CHANNEL)
    }

    fn variable(&self, key: &str) -> Option<String> {
        ["MAMBA", "CONDA"].iter().find_map(|tool| self.vars.text(&format!("{tool}_{}", key.to_uppercase())))
    }

    fn scalar(&self, key: &str) -> Option<String> {
        let in_file =
            |file: &Yaml| file[key].as_str().map(str::to_owned).or(file[key].as_bool().map(|on| on.to_string()));
        self.variable(key).or_else(|| self.files.iter().find_map(in_file))
    }

    fn transport(&self) -> Transport {
        let expand = |text: &str| expanded(text, self.vars, &mut Vec::new());
        let path = |text: &str| tool_settings::with_home(&expand(text), self.vars);
        let proxy = |scheme: &str| {
            let in_file =
                |file: &Yaml| [scheme, "all"].iter().find_map(|key| file["proxy_servers"][*key].as_str().map(expand));
            self.files.iter().find_map(in_file)
        };
        let verify = self.scalar("ssl_verify").unwrap_or_default();
        let is_unverified = ["false", "no", "off", "0", "<false>"].contains(&&*verify.to_lowercase());
        let bundle = verify.contains(['/', '$']).then(|| path(&verify));
        Transport {
            ca_bundles: bundle.into_iter().chain(tool_settings::bundle_of_requests(self.vars)).collect(),
            identity: ["client_ssl_cert", "client_ssl_cert_key"]
                .iter()
                .filter_map(|key| Some(path(&self.scalar(key)?)))
                .collect(),
            http_proxy: proxy("http"),
            https_proxy: proxy("https"),
            no_proxy: self.vars.text("no_proxy").or(self.vars.text("NO_PROXY")).into_iter().collect(),
            insecure_hosts: is_unverified.then(|| "*".to_owned()).into_iter().collect(),
            ..Transport::default()
        }
    }

    fn with_stored_login(&self, address: Address) -> Address {
        let file = self.vars.path("HOME").map(|home| home.join(".mamba/auth/authentication.json"));
        let content = file.map(|file| text::read_or_empty(&file, 1 << 20)).unwrap_or_default();
        let logins: BTreeMap<String, StoredLogin> = serde_json::from_str(&content).unwrap_or_default();
        match logins.into_iter().rfind(|(prefix, _)| address.is_below(prefix)).map(|(_, login)| login) {
            Some(StoredLogin::Basic { user, password }) => {
                let password = BASE64_STANDARD.decode(password).ok().map(|bytes| text::decode(&bytes));
                address.or_login(Some(Login::Basic { user, password }))
            }
            Some(StoredLogin::BearerToken { token }) => address.or_login(Some(Login::Bearer(token))),
            Some(StoredLogin::CondaToken { token }) => {
                address.with_path(|path| if path.contains("/t/") { path.into() } else { format!("/t/{token}{path}") })
            }
            None => address,
        }
    }
}

/// The one that wins comes first.
fn search_path(vars: &Vars) -> Vec<PathBuf> {
    let named = |variable| vars.path(variable).map(Path::to_owned);
    let in_home = |name: &str| vars.path("HOME").map(|home| home.join(name));
    let conda = named("CONDA_EXE").or_else(|| vars.program("conda").map(|program| files::real(&program)));
    let in_folder = |folder: Option<PathBuf>| {
        let paths = |folder: PathBuf| [".mambarc", "condarc.d", "condarc", ".condarc"].map(|name| folder.join(name));
        folder.map(paths).into_iter().flatten()
    };
    let folders_below_home_files = [
        in_home(".mamba"),
        vars.config_home().map(|config| config.join("mamba")),
        in_home(".conda"),
        in_home(".config/conda"),
        vars.config_home().map(|config| config.join("conda")),
        named("MAMBA_ROOT_PREFIX"),
        named("CONDA_ROOT").or_else(|| Some(conda?.parent()?.parent()?.to_owned())),
        Some("/var/lib/conda".into()),
        Some("/etc/conda".into()),
    ];
    let paths = (named("MAMBARC").into_iter().chain(named("CONDARC")))
        .chain(in_folder(named("CONDA_PREFIX")))
        .chain([".mambarc", ".condarc"].into_iter().filter_map(in_home))
        .chain(folders_below_home_files.into_iter().flat_map(in_folder));
    paths.filter(|path| path.is_absolute()).flat_map(settings_files).collect()
}

/// The file itself, or the YAML files in a folder, of which the last by name wins.
fn settings_files(path: PathBuf) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path];
    }
    let is_yaml = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "yml" || ending == "yaml");
    files::children(&path).into_iter().filter(is_yaml).rev().collect()
}

/// A setting of the wrong shape was meant to name something, so it is not passed over.
fn parse(content: &str) -> Result<Yaml, String> {
    let documents = YamlLoader::load_from_str(content).map_err(|cause| cause.to_string())?;
    let settings = documents.into_iter().next().unwrap_or(Yaml::Null);
    let is_unset = |value: &Yaml| value.is_null() || value.is_badvalue();
    let is_plain_key = |key: &Yaml| key.as_str().is_some_and(|key| !key.contains(':'));
    if !is_unset(&settings) && !settings.as_hash().is_some_and(|entries| entries.keys().all(is_plain_key)) {
        return Err("it does not consist of `key: value` lines".into());
    }
    let shape_of = |value: &Yaml| match value {
        Yaml::String(_) => "text",
        Yaml::Array(_) => "a list",
        Yaml::Hash(_) => "a mapping",
        _ => "",
    };
    let shapes = [
        ("channel_alias", "text"),
        ("channels", "a list"),
        ("custom_channels", "a mapping"),
        ("custom_multichannels", "a mapping"),
        ("mirrored_channels", "a mapping"),
        ("proxy_servers", "a mapping"),
    ];
    match shapes.iter().find(|(key, shape)| !is_unset(&settings[*key]) && shape_of(&settings[*key]) != *shape) {
        Some((key, shape)) => Err(format!("{key} is not {shape}")),
        None => Ok(settings),
    }
}

fn channel_below(base: &str) -> String {
    format!("{}/{CHANNEL}", base.trim_end_matches('/'))
}

fn channel_url(settings: &Yaml) -> Option<String> {
    let first_of = |key: &str| settings[key][CHANNEL][0].as_str().map(str::to_owned);
    let listed = listed_url(list(settings, "channels").chain(list(settings, "default_channels")));
    let custom = settings["custom_channels"][CHANNEL].as_str().map(channel_below);
    let urls = [listed, first_of("mirrored_channels"), first_of("custom_multichannels"), custom];
    urls.into_iter().flatten().find(|url| is_address(url))
}

fn list<'a>(settings: &'a Yaml, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    settings[key].as_vec().into_iter().flatten().filter_map(Yaml::as_str)
}

fn listed_url<'a>(channels: impl Iterator<Item = &'a str>) -> Option<String> {
    let subdirs = ["/noarch", "/linux-64", "/linux-aarch64"];
    let urls = channels.filter(|channel| is_address(channel)).map(|url| url.trim_end_matches('/'));
    let mut urls = urls.map(|url| subdirs.iter().find_map(|subdir| url.strip_suffix(subdir)).unwrap_or(url));
    urls.find(|url| url.rsplit('/').next().is_some_and(|name| name.contains(CHANNEL))).map(str::to_owned)
}

fn is_address(channel: &str) -> bool {
    channel.contains("://") || channel.starts_with(['/', '$'])
}

/// conda fills in `$NAME` and `${NAME}`. Their values are added to `secrets`.
fn expanded(text: &str, vars: &Vars, secrets: &mut Vec<String>) -> String {
    let value_of = |name: &str| vars.text(name).inspect(|value| secrets.push(value.clone()));
    shellexpand::env_with_context_no_errors(text, value_of).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_the_channel_is_read() {
        let cases = [
            (
                "channel_alias: http://other\ncustom_channels:\n  conda-forge: http://site",
                Some("http://site/conda-forge"),
            ),
            ("channels: [defaults, 'http://site/cloud/conda-forge/']", Some("http://site/cloud/conda-forge")),
            ("default_channels: ['http://site/conda-forge/linux-64']", Some("http://site/conda-forge")),
            ("mirrored_channels:\n  conda-forge:\n    - http://site/cf", Some("http://site/cf")),
            ("channels: [conda-forge, mine/conda-forge]", None),
            ("channels: ['http://site/conda-forge-remote']", Some("http://site/conda-forge-remote")),
        ];
        for (content, expected) in cases {
            assert_eq!(channel_url(&parse(content).unwrap()).as_deref(), expected, "{content}");
        }
    }

    #[test]
    fn a_file_of_the_wrong_shape_is_refused() {
        for content in ["custom_channels: 3", "channel_alias:http://site", "- http://site", "channels:\n  -http://site"]
        {
            assert!(parse(content).is_err(), "{content}");
        }
    }
}
