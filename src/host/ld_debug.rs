//! What glibc's loader says of its own work under `LD_DEBUG`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::search_rule::{Found, Rule};
use crate::util::files;

pub const TOPICS: &str = "libs,files";
/// A Python with several frameworks makes under a thousand.
const MAX_REQUESTS: usize = 20_000;

/// One file's request for a library.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub name: String,
    pub by: PathBuf,
    pub is_dlopen: bool,
}

/// Each distinct request of all processes, with the file that it got.
#[derive(Debug, Clone, Default)]
pub struct LoaderLog {
    pub requests: BTreeMap<Request, Option<Found>>,
    pub is_incomplete: bool,
    /// By process, the request that is being searched for, with the last place that was tried.
    pending: HashMap<String, (Request, Found)>,
}

impl LoaderLog {
    pub fn read_line(&mut self, line: &str) {
        let Some((process, text)) = line.split_once(":\t") else { return };
        let text = text.trim_start();
        if let Some(request) = request_in(text) {
            self.settle(process);
            let named = Found { path: request.name.clone().into(), rule: Rule::Path };
            self.pending.insert(process.to_owned(), (request, named));
        } else if text.ends_with("generating link map") {
            // It was found, but by a path that is relative to another folder, or that is gone.
            if self.pending.get(process).is_some_and(|(_, tried)| !tried.path.is_file()) {
                self.pending.remove(process);
                self.is_incomplete = true;
            }
            self.settle(process);
        } else if let Some((_, tried)) = self.pending.get_mut(process) {
            if let Some(path) = text.strip_prefix("trying file=") {
                tried.path = path.into();
            } else if text.starts_with("search ") {
                tried.rule = rule_in(text);
            }
        }
    }

    /// Takes each search that is still open as ended.
    pub fn settle_all(&mut self) {
        Vec::from_iter(self.pending.keys().cloned()).iter().for_each(|process| self.settle(process));
    }

    /// The loader stops at the first file that exists, and says nothing more if it has that file under another name.
    fn settle(&mut self, process: &str) {
        let Some((request, Found { path, rule })) = self.pending.remove(process) else { return };
        let rule = match rule {
            Rule::LibraryPath(_) => Rule::LibraryPath(path.parent().unwrap_or(&path).to_owned()),
            rule => rule,
        };
        let found = path.is_file().then(|| Found { path: super::search_rule::tidy(&files::absolute(&path)), rule });
        if self.requests.len() < MAX_REQUESTS {
            self.requests.insert(request, found);
        } else {
            self.is_incomplete = true;
        }
    }

    pub fn loaded(&self) -> impl Iterator<Item = (&Request, &Found)> {
        self.requests.iter().filter_map(|(request, found)| Some((request, found.as_ref()?)))
    }

    /// What `by` got for a name, else what anyone got.
    pub fn answer(&self, name: &str, by: Option<&Path>) -> Option<&Found> {
        let first = Request { name: name.to_owned(), by: PathBuf::new(), is_dlopen: false };
        let answers = || self.requests.range(first.clone()..).take_while(|(request, _)| request.name == name);
        let own = answers().find(|(request, _)| by.is_some_and(|by| files::same_file(&request.by, by)));
        own.into_iter().chain(answers()).find_map(|(_, found)| found.as_ref())
    }

    pub fn has_loaded(&self, file: &Path) -> bool {
        self.loaded().any(|(_, found)| files::same_file(&found.path, file))
    }
}

/// `file=libz.so.1 [0];  needed by ./a.out [0]`
fn request_in(text: &str) -> Option<Request> {
    let (name, rest) = text.strip_prefix("file=")?.split_once(" [")?;
    let by = |words: &str| Some(rest.split_once(words)?.1.strip_suffix(']')?.rsplit_once(" [")?.0);
    let opener = by(";  dynamically loaded by ");
    Some(Request { name: name.to_owned(), by: opener.or(by(";  needed by "))?.into(), is_dlopen: opener.is_some() })
}

/// `search path=/a:/b (RUNPATH from file /c)`
fn rule_in(text: &str) -> Rule {
    let file = |words: &str| Some(PathBuf::from(text.split_once(words)?.1.strip_suffix(')')?));
    let of_file = file("(RUNPATH from file ").map(Rule::Runpath).or(file("(RPATH from file ").map(Rule::Rpath));
    of_file.unwrap_or(match text {
        _ if text.ends_with("(LD_LIBRARY_PATH)") => Rule::LibraryPath(PathBuf::new()),
        _ if text.starts_with("search cache") => Rule::Cache,
        _ => Rule::Default,
    })
}
