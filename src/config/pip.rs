//! pip's settings, by pip's own rules of precedence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use super::tool_settings::{self, absolute_location, is_true};
use crate::download::{Address, Location, Transport};
use crate::util::error::Result;
use crate::util::vars::Vars;

pub struct PipSettings<'a> {
    vars: &'a Vars,
    /// By section and key, each with its file.
    entries: BTreeMap<(String, String), (String, PathBuf)>,
}

impl<'a> PipSettings<'a> {
    pub fn load(vars: &'a Vars) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for path in files(vars)?.into_iter().filter(|path| path.is_absolute() && path.is_file()) {
            let sections = tool_settings::read(&path, "pypi-mirror", parse)?;
            entries.extend(sections.into_iter().map(|(key, value)| (key, (value, path.clone()))));
        }
        Ok(Self { vars, entries })
    }

    /// `[install]` in any file beats `[global]` in any other.
    fn in_files(&self, key: &str) -> Option<&(String, PathBuf)> {
        let in_section = |section: &str| self.entries.get(&(section.to_owned(), key.to_owned()));
        ["install", "global"].into_iter().filter_map(in_section).find(|(value, _)| !value.is_empty())
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.vars.text(&variable(key)).or_else(|| Some(self.in_files(key)?.0.clone()))
    }

    pub fn uses_no_index(&self) -> bool {
        self.get("no-index").is_some_and(|value| is_true(&value))
    }

    /// The indexes that `key` lists.
    pub fn indexes(&self, key: &str) -> Result<Vec<Location>> {
        let Some(value) = self.get(key) else { return Ok(Vec::new()) };
        let file =
            if self.vars.get(&variable(key)).is_some() { None } else { self.in_files(key).map(|(_, file)| file) };
        let locate = |index: &str| match file {
            Some(file) => tool_settings::location_in(file, index),
            None => absolute_location(index).map_err(|cause| cause.within(variable(key))),
        };
        let listed = if key == "index-url" { vec![&*value] } else { value.split_whitespace().collect() };
        listed
            .into_iter()
            .map(|index| Ok(locate(index)?.with_transport(&self.transport()).map_address(Address::with_netrc_default)))
            .collect()
    }

    pub fn transport(&self) -> Transport {
        let path = |key| self.get(key).map(|path| tool_settings::with_home(&path, self.vars));
        Transport {
            ca_bundles: path("cert").into_iter().chain(tool_settings::bundle_of_requests(self.vars)).collect(),
            identity: path("client-cert").into_iter().collect(),
            http_proxy: self.get("proxy"),
            https_proxy: self.get("proxy"),
            insecure_hosts: tool_settings::words(self.get("trusted-host")),
            ..Transport::default()
        }
    }
}

/// pip's cache, unless it is turned off.
pub fn cache(vars: &Vars) -> Option<PathBuf> {
    let named = PipSettings::load(vars).ok()?.get("cache-dir");
    // pip takes `false` and its like for "no cache".
    if named.as_deref().is_some_and(|named| ["false", "off", "no", "0"].contains(&named)) {
        return None;
    }
    tool_settings::cache_folder(vars, named, "pip")
}

fn variable(key: &str) -> String {
    format!("PIP_{}", key.to_uppercase().replace('-', "_"))
}

/// The one that wins comes last.
fn files(vars: &Vars) -> Result<Vec<PathBuf>> {
    let named = vars.path("PIP_CONFIG_FILE");
    if named == Some(Path::new("/dev/null")) {
        return Ok(Vec::new());
    }
    if let Some(file) = named.filter(|file| file.is_relative()) {
        return Err(tool_settings::not_a_file("PIP_CONFIG_FILE", file));
    }
    let mut files: Vec<_> = tool_settings::system_folders(vars).iter().map(|dir| dir.join("pip/pip.conf")).collect();
    files.push("/etc/pip.conf".into());
    if !named.is_some_and(Path::exists) {
        files.extend(vars.path("HOME").map(|home| home.join(".pip/pip.conf")));
        files.extend(vars.config_home().map(|folder| folder.join("pip/pip.conf")));
    }
    files.extend(vars.path("VIRTUAL_ENV").or(vars.path("CONDA_PREFIX")).map(|active| active.join("pip.conf")));
    files.extend(named.map(Path::to_owned));
    Ok(files)
}

/// The values by section and key.
pub fn parse(content: &str) -> Result<BTreeMap<(String, String), String>, String> {
    let mut ini = Ini::new();
    ini.set_multiline(true);
    ini.set_default_section("");
    ini.set_inline_comment_symbols(Some(&[]));
    let mut values = BTreeMap::new();
    for (section, entries) in ini.read(content.to_owned())? {
        for (key, value) in entries {
            let Some(value) = value else { return Err("a line is neither a section nor `key = value`".into()) };
            if section.is_empty() {
                return Err("a setting stands before the first section, such as [global]".into());
            }
            values.insert((section.clone(), key.trim_start_matches("--").replace('_', "-")), value.trim().to_owned());
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_the_index_is_read() {
        let cases = [
            ("# ours\n[global]\nIndex-URL = http://a:b;c@host/\n", Ok(Some("http://a:b;c@host/"))),
            ("[global]\nindex_url: main", Ok(Some("main"))),
            ("[global]\nextra-index-url =\n  http://a/\n  http://b/\nindex-url = main", Ok(Some("main"))),
            ("[global]\n; index-url = old\ntimeout = 60", Ok(None)),
            ("index-url = main", Err(())),
        ];
        for (content, expected) in cases {
            let index = parse(content).map(|mut values| values.remove(&("global".into(), "index-url".into())));
            assert_eq!(index.as_ref().map(Option::as_deref).map_err(drop), expected, "{content}");
        }
    }
}
