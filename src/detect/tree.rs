//! Lists a project's own files: not what git ignores, and not the environments and build folders that lie in it.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use gix_glob::Pattern;
use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;

use crate::project::pin;
use crate::util::{files, text};

const MAX_NAMES: usize = 200_000;
const MAX_TIME: Duration = Duration::from_secs(10);
/// A folder with this many names in a row that are of no interest holds data.
const DATA_NAMES: usize = 2_000;
/// So does one with more subfolders than this, of which the first few hold that many such names and nothing else.
const DATA_FANOUT: usize = 10;
const DATA_SAMPLE: usize = 3;
const MAX_PATH: usize = 400;
const MAX_IGNORE_FILE: u64 = 100_000;
const MAX_RULES: usize = 20_000;
/// A folder that holds one of these was made by a tool, or is a project of its own.
const SIGNS_OF_ANOTHER: [&str; 6] =
    ["pyvenv.cfg", "conda-meta", "CMakeCache.txt", "CACHEDIR.TAG", "store.json", pin::FILE];
const NEVER_ENTERED: [&str; 5] = [".git", "node_modules", "site-packages", ".pixi", "__pycache__"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    TopOnly,
    Everything,
}

pub struct Tree {
    pub top: PathBuf,
    /// Relative to the top, the shallowest first.
    pub files: Vec<String>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    pub is_cut_short: bool,
    deadline: Instant,
}

/// The patterns of one ignore file, on top of those of the folders above.
struct Rules {
    /// The length of its folder's path, with the slash.
    offset: usize,
    patterns: Vec<Pattern>,
    outer: Option<Rc<Rules>>,
}

struct Walk<'a> {
    tree: Tree,
    reach: Reach,
    is_of_interest: &'a dyn Fn(&str) -> bool,
    names_seen: usize,
    rules_left: usize,
}

impl Tree {
    /// `is_of_interest` is asked about each file's relative path.
    pub fn list(top: &Path, reach: Reach, is_of_interest: impl Fn(&str) -> bool) -> Self {
        let deadline = Instant::now() + MAX_TIME;
        let tree = Self { top: top.to_owned(), files: Vec::new(), notes: Vec::new(), is_cut_short: false, deadline };
        let mut walk = Walk { tree, reach, is_of_interest: &is_of_interest, names_seen: 0, rules_left: MAX_RULES };
        let rules = Rules::read(&top.join(".git/info/exclude"), 0, None, &mut walk.rules_left);
        walk.visit("", rules);

        let mut tree = walk.tree;
        tree.files.sort_by_key(|path| path.matches('/').count());
        if tree.is_cut_short {
            let limits = format!("{MAX_NAMES} names or {} s", MAX_TIME.as_secs());
            tree.notes.push(format!("the scan stopped at its limit of {limits}, so it may have missed something"));
        }
        tree
    }

    pub fn with_only(&self, is_kept: fn(&str) -> bool) -> Self {
        let files = self.files.iter().filter(|path| is_kept(path)).cloned().collect();
        Self { top: self.top.clone(), files, notes: Vec::new(), ..*self }
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() > self.deadline
    }
}

impl Walk<'_> {
    /// `folder` is empty or ends in a slash.
    fn visit(&mut self, folder: &str, mut rules: Option<Rc<Rules>>) {
        let entries = self.entries(folder);
        if !folder.is_empty() && entries.iter().any(is_sign_of_another) {
            return;
        }
        if entries.iter().any(|(name, _)| name == ".gitignore") {
            let file = self.tree.top.join(folder).join(".gitignore");
            rules = Rules::read(&file, folder.len(), rules, &mut self.rules_left);
        }
        let mut subfolders = Vec::new();
        for (name, kind) in entries {
            let path = format!("{folder}{name}");
            if path.len() > MAX_PATH || self.tree.is_out_of_time() {
                continue;
            }
            let is_ignored = || rules.as_ref().is_some_and(|rules| rules.ignore(&path, kind));
            if kind.is_dir() {
                if self.reach == Reach::Everything && !NEVER_ENTERED.contains(&&*name) && !is_ignored() {
                    subfolders.push(path + "/");
                }
            // A lock that git ignores still says what is installed.
            } else if (self.is_of_interest)(&path) && (folder.is_empty() || !is_ignored()) {
                self.tree.files.push(path);
            }
        }

        let (files_before, names_before) = (self.tree.files.len(), self.names_seen);
        let may_be_data = !folder.is_empty() && subfolders.len() > DATA_FANOUT;
        for (visited, subfolder) in subfolders.iter().enumerate() {
            let has_only_data = self.tree.files.len() == files_before && self.names_seen - names_before > DATA_NAMES;
            if self.is_over_limit() || (may_be_data && visited >= DATA_SAMPLE && has_only_data) {
                return;
            }
            self.visit(subfolder, rules.clone());
        }
    }

    fn is_over_limit(&mut self) -> bool {
        self.tree.is_cut_short |= self.names_seen > MAX_NAMES || self.tree.is_out_of_time();
        self.tree.is_cut_short
    }

    /// The folders, and the files that count in some way.
    fn entries(&mut self, folder: &str) -> Vec<(String, FileType)> {
        let listing = match std::fs::read_dir(self.tree.top.join(folder)) {
            Ok(listing) => listing.flatten(),
            Err(cause) => {
                self.tree.notes.push(format!("skipped ./{folder}: {}", cause.kind()));
                return Vec::new();
            }
        };
        let (mut entries, mut names_in_a_row) = (Vec::new(), 0);
        for entry in listing {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            let is_marker = name == ".gitignore" || SIGNS_OF_ANOTHER.contains(&&*name);
            let is_wanted = !kind.is_dir() && (is_marker || (self.is_of_interest)(&format!("{folder}{name}")));
            names_in_a_row = if is_wanted { 0 } else { names_in_a_row + 1 };
            // The top is read whole, since the project's own files may lie among its data.
            self.names_seen += usize::from(is_wanted || kind.is_dir() || !folder.is_empty());
            if is_wanted || kind.is_dir() {
                entries.push((name, kind));
            }
            if (names_in_a_row > DATA_NAMES && !folder.is_empty()) || self.is_over_limit() {
                break;
            }
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries
    }
}

/// A submodule's `.git` is a file, and another clone's is a folder.
fn is_sign_of_another((name, kind): &(String, FileType)) -> bool {
    SIGNS_OF_ANOTHER.contains(&&**name) || (name == ".git" && kind.is_dir())
}

impl Rules {
    fn read(path: &Path, offset: usize, outer: Option<Rc<Self>>, allowance: &mut usize) -> Option<Rc<Self>> {
        let content = text::read_or_empty(path, MAX_IGNORE_FILE);
        let lines = content.lines().filter(|line| !line.starts_with('#') && line.len() <= MAX_PATH);
        let patterns: Vec<Pattern> =
            lines.filter_map(|line| Pattern::from_bytes(line.trim_end().as_bytes())).take(*allowance).collect();
        *allowance -= patterns.len();
        if patterns.is_empty() { outer } else { Some(Rc::new(Self { offset, patterns, outer })) }
    }

    /// The last pattern that matches decides, and an inner file comes after the outer ones.
    fn ignore(&self, path: &str, kind: FileType) -> bool {
        let below = &path[self.offset..];
        let (name_at, is_dir) = (below.rfind('/').map(|slash| slash + 1), Some(kind.is_dir()));
        let matches = |pattern: &&Pattern| {
            pattern.matches_repo_relative_path(
                below.into(),
                name_at,
                is_dir,
                Case::Sensitive,
                Mode::NO_MATCH_SLASH_LITERAL,
            )
        };
        match self.patterns.iter().rfind(matches) {
            Some(pattern) => !pattern.is_negative(),
            None => self.outer.as_ref().is_some_and(|outer| outer.ignore(path, kind)),
        }
    }
}

/// What a file is to the project, by the folders that it lies in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Main,
    /// Other people's code, which the project builds.
    Vendored,
    /// Its own examples, tests and documentation.
    Accessory,
    /// Those of other people's code.
    Unused,
}

impl Role {
    pub fn of(path: &str) -> Self {
        const VENDORED: &str =
            "third_party thirdparty third-party 3rdparty vendor vendored external extern deps submodules dependencies";
        const ACCESSORY: &str = "example examples sample samples demo demos tutorial tutorials test tests testing doc docs \
            bench benches benchmark benchmarks tools notebooks";
        let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
        let lies_in = |names: &str| {
            folders.split('/').any(|folder| names.split(' ').any(|name| name.eq_ignore_ascii_case(folder)))
        };
        match (lies_in(VENDORED), lies_in(ACCESSORY)) {
            (false, false) => Self::Main,
            (true, false) => Self::Vendored,
            (false, true) => Self::Accessory,
            (true, true) => Self::Unused,
        }
    }
}

/// The top of the clone that `folder` lies in.
pub fn clone_around(folder: &Path) -> Option<&Path> {
    files::ancestors_with(folder, ".git").next()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
