//! What happens to the store, the start-up files, a project's files and cudaup itself.

use std::fmt::Display;
use std::path::Path;

use crate::model::origin::SourceName;
use crate::model::version::Version;
use crate::util::error::Error;
use crate::util::mode::Mode;

pub enum FileEvent<'a> {
    Linked { name: &'a str, version: &'a Version, root: &'a Path },
    NotLinked { cause: &'a Error },
    MirrorLacksIndex { source: &'a SourceName, cause: &'a Error },
    Mirroring { count: usize, size: u64, folder: &'a Path },
    Pruning { mode: Mode, path: &'a Path, kind: &'a str, size: u64 },
    UpToDate,
    NewerThanRelease { version: &'a Version },
    Updated { version: &'a Version },
    Data { is_deleted: bool, data: &'a [String] },
    UninstallWithTool { manager: &'a str },
    UninstallWithManager { manager: &'a str, executable: &'a Path },
    Removed { mode: Mode, path: &'a Path },
    DefaultRemoved,
    Unlinked { mode: Mode, name: &'a str },
    WritingThroughLink { path: &'a Path },
    LinkReplaced { path: &'a Path },
    IgnoredWithoutPin { file: &'a Path },
    Wrote { mode: Mode, path: &'a Path },
    SiteUsesCopy { executable: &'a Path },
    StoreClosedToOthers { closed: &'a Path },
    LineAddedAtTop { mode: Mode, file: &'a Path, line: &'a str },
    LineAdded { mode: Mode, file: &'a Path, line: &'a str },
    LinePresent { file: &'a Path },
    LineNotAdded { file: &'a Path, line: &'a str, cause: &'a dyn Display },
    LineNotRemoved { cause: &'a dyn Display },
    LineRemoved { file: &'a Path },
    WaitingForLock { purpose: &'a str },
    RootMakesStore { place: &'a Path },
    SetAside { root: &'a Path, cause: &'a str, now_in: &'a Path },
    ForeignFilesKept { root: &'a Path, files: &'a [&'a Path] },
    ShimKept { shim: &'a Path },
}
