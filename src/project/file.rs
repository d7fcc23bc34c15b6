//! Writes into a project, whose links may be a stranger's and point anywhere.

use std::path::{Path, PathBuf};

use crate::event::FileEvent;
use crate::util::error::{Result, error};
use crate::util::files;

/// Replaces a file of the project in `folder`. A link is followed only within the project, and replaced otherwise.
pub fn write(folder: &Path, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if !path.is_symlink() {
        return files::replace(path, content, None);
    }
    match target_inside(folder, path) {
        Some(target) => {
            FileEvent::WritingThroughLink { path }.report();
            files::replace(&target, content, None)
        }
        None => replace_link(path, content),
    }
}

/// Puts a regular file in the place of `path`, and leaves alone whatever it may point to.
pub fn replace_link(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if path.is_symlink() {
        FileEvent::LinkReplaced { path }.report();
        files::remove(path)?;
    }
    files::replace(path, content, None)
}

pub fn leads_outside(folder: &Path, path: &Path) -> bool {
    path.is_symlink() && target_inside(folder, path).is_none()
}

/// git's own files do not count as part of the project.
fn target_inside(folder: &Path, link: &Path) -> Option<PathBuf> {
    let target = link.canonicalize().ok()?;
    let inside = target.strip_prefix(folder.canonicalize().ok()?).ok()?;
    let is_projects = target.is_file() && inside.iter().all(|part| part != ".git");
    is_projects.then_some(target)
}

/// Fails if the way to `output`, a relative folder that the user typed, leaves the project through a link.
pub fn refuse_way_out(folder: &Path, cwd: &Path, output: &Path) -> Result<()> {
    let real_folder = fs_err::canonicalize(folder)?;
    for step in output.ancestors().map(|step| cwd.join(step.components().collect::<PathBuf>())) {
        let is_projects_link = step.is_symlink() && is_within(step.parent().unwrap_or(cwd), &real_folder);
        if output.is_relative() && is_projects_link && !is_within(&step, &real_folder) {
            return Err(error!("{} leads out of this project", files::described(&step))
                .hint("if that is where it should go, give the absolute path"));
        }
    }
    Ok(())
}

fn is_within(path: &Path, real_folder: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real.starts_with(real_folder))
}

/// The new content of one of a project's files.
#[derive(Debug, Clone)]
pub struct FileEdit {
    pub path: PathBuf,
    pub content: String,
    /// What to say once it is written, ahead of its path.
    pub summary: Option<String>,
    /// Whether a link in its place is replaced even if it stays within the project.
    pub replaces_link: bool,
}

impl FileEdit {
    pub fn new(path: PathBuf, content: String, summary: Option<String>) -> Self {
        Self { path, content, summary, replaces_link: false }
    }

    pub fn write(&self) -> Result<()> {
        if self.replaces_link {
            return replace_link(&self.path, &self.content);
        }
        write(self.path.parent().unwrap_or(&self.path), &self.path, &self.content)
    }
}
