//! When a clone's last commit was made.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::tree;
use crate::util::vars::Vars;
use crate::util::{process, text};

/// In seconds since 1970. git gets the objects in an empty repository, since the clone's own settings can name programs.
pub fn of(folder: &Path, vars: &Vars) -> Option<u64> {
    let (own, common) = git_folders(tree::clone_around(folder)?);
    let commit = head(&own, &common).filter(|id| text::is_hex(id, 40))?;
    let empty = tempfile::tempdir().ok()?;
    std::fs::create_dir(empty.path().join("refs"))
        .and(std::fs::write(empty.path().join("HEAD"), "ref: refs/heads/none\n"))
        .ok()?;
    let mut git = Command::new(vars.program("git")?);
    git.args(["cat-file", "commit", &commit])
        .env_clear()
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_DIR", empty.path())
        .env("GIT_OBJECT_DIRECTORY", common.join("objects"));
    let output = process::run(&mut git, Duration::from_secs(2)).ok()?.output;
    output.lines().find(|line| line.starts_with("committer "))?.rsplit(' ').nth(1)?.parse().ok()
}

fn read(path: PathBuf) -> String {
    text::read_or_empty(&path, 16 << 20).trim().to_owned()
}

/// A worktree has a folder of its own, and shares the objects and the branches of another.
fn git_folders(top: &Path) -> (PathBuf, PathBuf) {
    let own = top.join(read(top.join(".git")).strip_prefix("gitdir:").map_or(".git", str::trim));
    (own.clone(), own.join(read(own.join("commondir"))))
}

fn head(own: &Path, common: &Path) -> Option<String> {
    let head = read(own.join("HEAD"));
    let Some(branch) = head.strip_prefix("ref: ") else { return Some(head) };
    let packed = || {
        read(common.join("packed-refs"))
            .lines()
            .find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
    };
    Some(read(common.join(branch))).filter(|id| !id.is_empty()).or_else(packed)
}
