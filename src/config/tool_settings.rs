//! What the readers of pip's, uv's and conda's settings share.

use std::path::{Path, PathBuf};

use crate::download::Location;
use crate::util::error::{Error, Result, error};
use crate::util::vars::Vars;
use crate::util::{files, text};

const LIMIT: u64 = 1_000_000;

/// `mirror_key` names the setting of cudaup's that makes the file unnecessary.
pub fn read<T>(path: &Path, mirror_key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<T> {
    // Settings that are pasted from a web page have non-breaking spaces.
    let content = text::read(path, LIMIT)?.unwrap_or_default().replace('\u{a0}', " ");
    parse(&content).map_err(|cause| {
        error!("cannot read {}: {cause}", path.display()).hint(format!("mend that file, or set {mirror_key}"))
    })
}

pub fn not_a_file(variable: &str, file: &Path) -> Error {
    error!("{variable}={} is not the absolute path of a file", file.display()).hint("correct it, or set pypi-mirror")
}

/// A relative path would lead into whichever project cudaup runs in.
pub fn absolute_location(place: &str) -> Result<Location> {
    if !place.contains("://") && !place.trim().starts_with('/') {
        return Err(error!("it is neither a URL nor an absolute path")
            .hint("correct it, or set a mirror (`cudaup config list`)"));
    }
    Location::parse(place.trim().as_ref())
}

/// A relative path starts at the file that names it.
pub fn location_in(file: &Path, place: &str) -> Result<Location> {
    Location::refuse_login_without_scheme(place).map_err(|cause| cause.within(file.display()))?;
    let place = if place.contains("://") { place.into() } else { file.with_file_name(place.trim()) };
    Location::parse(&place).map_err(|cause| cause.within(file.display()))
}

pub fn system_folders(vars: &Vars) -> Vec<PathBuf> {
    if vars.get("XDG_CONFIG_DIRS").is_some() { vars.list("XDG_CONFIG_DIRS") } else { vec!["/etc/xdg".into()] }
}

pub fn with_home(path: &str, vars: &Vars) -> PathBuf {
    match (path.strip_prefix("~/"), vars.path("HOME")) {
        (Some(below), Some(home)) => home.join(below),
        _ => files::absolute(Path::new(path)),
    }
}

pub fn cache_folder(vars: &Vars, named: Option<String>, tool: &str) -> Option<PathBuf> {
    if let Some(named) = named {
        return Some(with_home(&named, vars));
    }
    let caches = vars.path("XDG_CACHE_HOME").map(Path::to_owned).or_else(|| Some(vars.path("HOME")?.join(".cache")));
    Some(caches?.join(tool))
}

/// pip and conda both connect through the library `requests`.
pub fn bundle_of_requests(vars: &Vars) -> Option<PathBuf> {
    vars.path("REQUESTS_CA_BUNDLE").or(vars.path("CURL_CA_BUNDLE")).map(Path::to_owned)
}

pub fn is_true(value: &str) -> bool {
    ["1", "true", "t", "yes", "y", "on"].contains(&&*value.to_lowercase())
}

pub fn words(list: Option<String>) -> Vec<String> {
    list.unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}
