//! What an archive holds.

use super::blobs::Blob;

/// What to do with a member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Take {
    Skip,
    Keep,
    /// It is a makeself archive: list its members below its name.
    Open,
}

#[derive(Debug)]
pub struct Member {
    /// Relative, without `.` or `..`.
    pub name: String,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub enum Content {
    File(Blob),
    Symlink(String),
    /// The name of an earlier member.
    HardLink(String),
    Folder,
}
