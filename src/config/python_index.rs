//! The Python index that the user's own uv or pip goes to. No file of a project has a say.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use configparser::ini::Ini;

use crate::download::Location;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::vars::Vars;
use crate::util::{process, text};

const LIMIT: u64 = 1_000_000;

/// Gives the index that a settings file names, from the file's text.
type Reader = fn(&str) -> Result<Option<String>, String>;

/// The index that is set, else the default that the help of uv or pip states.
pub fn find(vars: &Vars) -> Result<Location> {
    if let Some(index) = configured(vars)? {
        return Ok(index);
    }
    let default = default_of_uv(vars).or_else(|| default_of_pip(vars)).ok_or_else(|| {
        error!("no Python index is known, because neither uv nor pip is here to name one").kind(Kind::Missing)
    })?;
    absolute_location(&default).map_err(unusable)
}

/// Variables come before files, and uv before pip.
pub fn configured(vars: &Vars) -> Result<Option<Location>> {
    for name in ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"] {
        if let Some(value) = vars.text(name) {
            return absolute_location(without_name(&value)).map(Some).map_err(|cause| unusable(cause.within(name)));
        }
    }
    check_named_files(vars).map_err(unusable)?;
    let of_uv = uv_files(vars).into_iter().map(|path| (path, in_uv_toml as Reader));
    let of_pip = pip_files(vars).into_iter().map(|path| (path, in_pip_conf as Reader));
    for (path, reader) in of_uv.chain(of_pip).filter(|(path, _)| path.is_absolute() && path.is_file()) {
        if let Some(index) = in_file(&path, reader).map_err(unusable)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A broken setting must not send a company's machine to the public index, but other sources may still serve.
fn unusable(cause: Error) -> Error {
    cause.kind(Kind::Unreachable)
}

/// The user's own settings for uv, else the system's.
pub fn uv_settings(vars: &Vars) -> Option<PathBuf> {
    uv_files(vars).into_iter().find(|path| path.is_absolute() && path.is_file())
}

/// pip's cache, unless it is turned off.
pub fn pip_cache(vars: &Vars) -> Option<PathBuf> {
    let in_file = |path: PathBuf| pip_setting(&text::read_or_empty(&path, LIMIT), "cache-dir").ok()?;
    let named = vars.text("PIP_CACHE_DIR").or_else(|| pip_files(vars).into_iter().find_map(in_file));
    cache_folder(vars, named, "pip")
}

pub fn uv_cache(vars: &Vars) -> Option<PathBuf> {
    let in_file = |path: PathBuf| {
        let settings: toml::Table = text::read_or_empty(&path, LIMIT).parse().ok()?;
        settings.get("cache-dir")?.as_str().map(str::to_owned)
    };
    let named = vars.text("UV_CACHE_DIR").or_else(|| uv_files(vars).into_iter().find_map(in_file));
    cache_folder(vars, named, "uv")
}

fn cache_folder(vars: &Vars, named: Option<String>, tool: &str) -> Option<PathBuf> {
    let home = vars.path("HOME");
    let Some(named) = named else {
        let caches = vars.path("XDG_CACHE_HOME").map(Path::to_owned).or_else(|| Some(home?.join(".cache")))?;
        return Some(caches.join(tool));
    };
    match named.strip_prefix("~/") {
        Some(below_home) => Some(home?.join(below_home)),
        // pip takes `false` and its like for "no cache".
        None if ["false", "off", "no", "0"].contains(&&*named) => None,
        None => Some(crate::util::files::absolute(Path::new(&named))),
    }
}

/// pip goes on without a file that is not there, and uv does not.
fn check_named_files(vars: &Vars) -> Result<()> {
    let refusal = |name: &str, file: &Path| {
        error!("{name}={} is not the absolute path of a file", file.display()).hint("correct it, or set pypi-mirror")
    };
    if let Some(file) = vars.path("UV_CONFIG_FILE")
        && (file.is_relative() || !file.exists())
    {
        return Err(refusal("UV_CONFIG_FILE", file));
    }
    if let Some(file) = vars.path("PIP_CONFIG_FILE")
        && file.is_relative()
    {
        return Err(refusal("PIP_CONFIG_FILE", file));
    }
    Ok(())
}

fn in_file(path: &Path, reader: Reader) -> Result<Option<Location>> {
    let content = text::read(path, LIMIT)?.unwrap_or_default();
    let named = reader(&content).map_err(|cause| {
        error!("cannot read {}: {cause}", path.display()).hint("mend that file, or set pypi-mirror")
    })?;
    let folder = path.parent().unwrap_or(path);
    named.map(|index| location(&index, folder).map_err(|cause| cause.within(path.display()))).transpose()
}

/// A relative path would lead into whichever project cudaup runs in.
pub(super) fn absolute_location(place: &str) -> Result<Location> {
    if !place.contains("://") && !place.trim().starts_with('/') {
        return Err(error!("it is neither a URL nor an absolute path")
            .hint("correct it, or set a mirror (`cudaup config list`)"));
    }
    Location::parse(place.trim().as_ref())
}

fn location(index: &str, folder: &Path) -> Result<Location> {
    let index = index.trim();
    Location::parse(&if index.contains("://") { index.into() } else { folder.join(index) })
}

/// uv allows `NAME=URL`.
fn without_name(value: &str) -> &str {
    value.split_once('=').filter(|(name, _)| !name.contains([':', '/'])).map_or(value, |(_, url)| url)
}

fn system_config_folders(vars: &Vars) -> Vec<PathBuf> {
    if vars.get("XDG_CONFIG_DIRS").is_some() { vars.list("XDG_CONFIG_DIRS") } else { vec!["/etc/xdg".into()] }
}

fn uv_files(vars: &Vars) -> Vec<PathBuf> {
    if let Some(named) = vars.path("UV_CONFIG_FILE") {
        return vec![named.to_owned()];
    }
    if vars.text("UV_NO_CONFIG").is_some_and(|value| !["0", "false"].contains(&&*value)) {
        return Vec::new();
    }
    let (own, system) = (vars.config_home(), system_config_folders(vars));
    own.into_iter().chain(system).chain(["/etc".into()]).map(|folder| folder.join("uv/uv.toml")).collect()
}

fn pip_files(vars: &Vars) -> Vec<PathBuf> {
    let named = vars.path("PIP_CONFIG_FILE").map(Path::to_owned);
    if named.as_deref() == Some(Path::new("/dev/null")) {
        return Vec::new();
    }
    let (own, system) = (vars.config_home(), system_config_folders(vars));
    let mut files: Vec<PathBuf> = named.into_iter().collect();
    files.extend(own.map(|folder| folder.join("pip/pip.conf")));
    files.extend(vars.path("HOME").map(|home| home.join(".pip/pip.conf")));
    files.push("/etc/pip.conf".into());
    files.extend(system.iter().map(|folder| folder.join("pip/pip.conf")));
    files
}

fn in_uv_toml(content: &str) -> Result<Option<String>, String> {
    let settings: toml::Table = content.parse().map_err(|cause: toml::de::Error| cause.message().to_owned())?;
    let mut indexes = settings.get("index").and_then(toml::Value::as_array).into_iter().flatten();
    let default = indexes.find(|index| index.get("default").and_then(toml::Value::as_bool) == Some(true));
    let for_pip = settings.get("pip").and_then(|pip| pip.get("index-url"));
    let url = default.and_then(|index| index.get("url")).or(settings.get("index-url")).or(for_pip);
    Ok(url.and_then(toml::Value::as_str).map(Into::into))
}

fn in_pip_conf(content: &str) -> Result<Option<String>, String> {
    pip_setting(content, "index-url")
}

fn pip_setting(content: &str, key: &str) -> Result<Option<String>, String> {
    let mut settings = Ini::new();
    settings.set_multiline(true);
    settings.set_inline_comment_symbols(Some(&[]));
    settings.read(content.to_owned())?;
    let in_section = |section| settings.get(section, key).or_else(|| settings.get(section, &key.replace('-', "_")));
    Ok(["install", "global"].into_iter().find_map(in_section).filter(|url| !url.trim().is_empty()))
}

fn default_of_uv(vars: &Vars) -> Option<String> {
    url_after("--default-index <", &output(vars, "uv", &["help", "pip", "install"])?)
}

fn default_of_pip(vars: &Vars) -> Option<String> {
    let calls: [(&str, &[&str]); 3] = [
        ("pip3", &["install", "--help"]),
        ("pip", &["install", "--help"]),
        ("python3", &["-m", "pip", "install", "--help"]),
    ];
    calls.iter().find_map(|(program, arguments)| url_after("--index-url <", &output(vars, program, arguments)?))
}

fn output(vars: &Vars, program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(vars.program(program)?);
    // Else pip would read the `pip.conf` of its virtualenv, which lies in a project. The width keeps a URL on one line.
    command.args(arguments).env("PIP_CONFIG_FILE", "/dev/null").env("COLUMNS", "400").env("NO_COLOR", "1");
    process::run(&mut command, Duration::from_secs(20)).ok().filter(|run| run.succeeded()).map(|run| run.output)
}

fn url_after(option: &str, help: &str) -> Option<String> {
    let mut words = help.split_once(option)?.1.split(|c: char| c.is_whitespace() || "<>()[]".contains(c));
    words.find(|word| word.contains("://")).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_the_index_is_read() {
        let cases: [(Reader, &str, Option<&str>); 8] = [
            (in_uv_toml, "[[index]]\nurl = 'extra'\n[[index]]\nurl = 'main'\ndefault = true", Some("main")),
            (in_uv_toml, "index-url = 'main'", Some("main")),
            (in_uv_toml, "[pip]\nindex-url = 'main'", Some("main")),
            (in_uv_toml, "[[index]]\nurl = 'extra'", None),
            (in_pip_conf, "# ours\n[global]\nIndex-URL = http://a:b;c@host/\n", Some("http://a:b;c@host/")),
            (in_pip_conf, "[global]\nindex-url = other\n[install]\nindex_url: main", Some("main")),
            (in_pip_conf, "[global]\nextra-index-url =\n  http://a/\n  http://b/\nindex-url = main", Some("main")),
            (in_pip_conf, "[global]\n; index-url = old\ntimeout = 60", None),
        ];
        for (reader, content, expected) in cases {
            assert_eq!(reader(content).unwrap().as_deref(), expected, "{content}");
        }
    }
}
