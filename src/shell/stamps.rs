//! Turns the times of files into comparisons with stamps, since `test` can compare only two files.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::environment::watch_list::WatchList;
use crate::util::runtime_dir;

/// The smallest step that a file system takes is enough. Where it rounds, the test fails and the hook asks cudaup.
const STEP: Duration = Duration::from_nanos(1);

pub enum Test<'a> {
    Unchanged(Unchanged<'a>),
    Exists(&'a Path),
    /// None of these exists. They need no look while their folder is unchanged.
    NoneOf(Vec<&'a Path>, Option<Unchanged<'a>>),
}

/// A file's time lies between those of two stamps. An older time is a change too: `cp -a`, rsync and tar give one.
pub struct Unchanged<'a> {
    pub path: &'a Path,
    pub before: PathBuf,
    pub after: PathBuf,
}

/// A comparison of times costs as much as looking for this many files.
const COST_OF_COMPARING: usize = 4;

pub fn tests<'a>(watch_list: &'a WatchList, folder: &Path) -> Option<Vec<Test<'a>>> {
    let unchanged = |path: &'a Path, time: SystemTime| {
        let before = runtime_dir::stamp(folder, time.checked_sub(STEP)?)?;
        Some(Unchanged { path, before, after: runtime_dir::stamp(folder, time.checked_add(STEP)?)? })
    };
    let mut tests: Vec<Test> = watch_list.present.iter().map(|path| Test::Exists(path)).collect();
    for (path, time) in &watch_list.unchanged {
        tests.push(Test::Unchanged(unchanged(path, *time)?));
    }
    for (parent, paths) in &watch_list.absent {
        let is_worth_it = paths.len() > COST_OF_COMPARING && !paths.iter().any(|path| path.is_symlink());
        let time = if is_worth_it { watch_list.settled_time(parent) } else { None };
        let shortcut = time.and_then(|time| unchanged(parent, time));
        tests.push(Test::NoneOf(paths.iter().map(PathBuf::as_path).collect(), shortcut));
    }
    Some(tests)
}
