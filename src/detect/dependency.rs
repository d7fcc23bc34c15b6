//! One line of a list of packages, as pip, Poetry or conda would read it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::versions::Versions;
use crate::python::marker;
use crate::python::packages::normal_name;
use crate::python::requirement::RequirementLine;
use crate::util::text;

/// Further extras are ignored, so that no file costs more than its length.
pub const MAX_EXTRAS: usize = 32;
/// The source of a package that comes from no index.
pub const DIRECT: &str = "direct";
const MAX_NAME: usize = 100;

/// Its name and extras are plain words, so that they can go to an index.
#[derive(Debug, Clone)]
pub struct Dependency {
    pub name: String,
    pub extras: BTreeSet<String>,
    pub versions: Versions,
    /// What follows the extras, which may name a build or a URL.
    pub written: String,
    /// Where the project takes it from, if it says: an index, a path, a URL or a repository. Never shown.
    pub source: Option<Arc<str>>,
}

impl Dependency {
    /// `None` for what names no package, and for a line that is for another platform.
    pub fn parse(line: &str) -> Option<Self> {
        let (line, marker) = line.split_once(';').unwrap_or((line, ""));
        let line = line.trim().trim_matches(['"', '\'']).to_lowercase().replace("%2b", "+");
        let of_file = of_wheel_name(&line).or_else(|| of_egg_name(&line));
        let (is_file, line) = (of_file.is_some(), of_file.unwrap_or(line));
        let RequirementLine { name, extras, rest, .. } = RequirementLine::split(&line);
        let name = normal_name(name);
        let is_address = rest.starts_with([':', '+', '/']);
        if !is_plain(&name) || is_address || !marker::may_hold(without_options(marker)) {
            return None;
        }

        let extras = extras.split(',').take(MAX_EXTRAS).map(normal_name).filter(|extra| is_plain(extra)).collect();
        let written = without_options(rest).replace(['(', ')'], "");
        let source = (is_file || written.starts_with('@')).then(|| DIRECT.into());
        Some(Self { name, extras, versions: Versions::parse(&written), written: text::excerpt(written.trim()), source })
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extras = if self.extras.is_empty() { String::new() } else { format!("[{}]", text::join(&self.extras)) };
        write!(f, "{}{extras}{}", self.name, self.versions)
    }
}

fn is_plain(word: &str) -> bool {
    word.len() <= MAX_NAME
        && word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// `torch==2.4.0+cu118` for a line that ends in `torch-2.4.0+cu118-cp311-linux.whl`.
fn of_wheel_name(line: &str) -> Option<String> {
    let file = line.rsplit('/').next().filter(|file| file.contains(".whl"))?;
    let mut parts = file.split('-');
    let name = parts.next()?.rsplit([' ', '@']).next()?;
    Some(format!("{name}=={}", parts.next()?))
}

fn of_egg_name(line: &str) -> Option<String> {
    Some(line.split_once("#egg=")?.1.split('&').next()?.to_owned())
}

/// pip's options, such as `--hash`, can follow on the same line.
fn without_options(text: &str) -> &str {
    text.split(" --").next().unwrap_or(text)
}
