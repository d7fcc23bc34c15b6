//! What an export leaves out.

use std::fmt::Display;
use std::path::Path;

use crate::model::library::Library;
use crate::model::version::Version;

pub enum ExportEvent<'a> {
    ForwardCompatLeftOut,
    ClangNeedsCurand,
    NoCondaComponent { component: &'a str },
    NoCondaLibrary { library: Library },
    NoImage { reason: &'a dyn Display },
    NoImageForService { reason: &'a dyn Display },
    NoIpykernel { python: &'a Path },
    UnknownRelease { cuda: &'a Version, nearest: Option<&'a Version> },
}
