//! Tells whether a folder came with a clone. git is not run, since a repository's settings can make it run anything.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::util::{files, text};

/// An index that cannot be read may list it, so that counts too.
pub fn is_tracked(folder: &Path) -> bool {
    let Some(top) = folder.parent().and_then(|parent| files::ancestors_with(parent, ".git").next()) else {
        return false;
    };
    // In a worktree or a submodule, `.git` is a file that names the folder.
    let pointer = text::read_or_empty(&top.join(".git"), 4096);
    let index = top.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim)).join("index");
    if !index.is_file() {
        return false;
    }
    let (Ok(index), Ok(folder)) =
        (gix_index::File::at(index, Default::default(), true, Default::default()), folder.strip_prefix(top))
    else {
        return true;
    };
    index.entries().iter().any(|entry| {
        let path = Path::new(std::ffi::OsStr::from_bytes(entry.path(&index)));
        // A `.gitkeep` only holds the place of the user's own environment.
        path.starts_with(folder) && !files::name(path).starts_with(".git")
    })
}
