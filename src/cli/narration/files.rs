//! The words for `FileEvent`.

use crate::event::FileEvent::{self, *};
use crate::util::{files, text, ui};

const CURRENT: &str = env!("CARGO_PKG_VERSION");

pub fn narrate(event: FileEvent) {
    match event {
        Linked { name, version, root } => ui::say!("Linked {name}: CUDA {version} in {}", root.display()),
        NotLinked { cause } => ui::warning!("{}", cause.one_line()),
        MirrorLacksIndex { source, cause } => {
            ui::warning!("the mirror has no index for {source}, so only a lock will find those archives: {cause}")
        }
        Mirroring { count, size, folder } => {
            ui::say!("Copying {count} archives ({}) to {}", ui::size(size), folder.display())
        }
        Pruning { mode, path, kind, size } => {
            ui::say!("{} {} ({kind}, {})", mode.words("Removing", "Would remove"), path.display(), ui::size(size))
        }
        UpToDate => ui::say!("cudaup {CURRENT} is the newest release"),
        NewerThanRelease { version } => ui::say!("cudaup {CURRENT} is newer than the release, {version}, and stays"),
        Updated { version } => ui::say!("Updated cudaup from {CURRENT} to {version}"),
        Data { is_deleted, data } => {
            ui::say!("{} {}", if is_deleted { "Deleted" } else { "Kept" }, text::summary(data))
        }
        UninstallWithTool { manager } => ui::say!("To remove cudaup itself, run `{manager} uninstall cudaup`"),
        UninstallWithManager { manager, executable } => {
            ui::say!("Remove {} itself with {manager}", executable.display())
        }
        Removed { mode, path } => ui::say!("{} {}", mode.words("Removed", "Would remove"), path.display()),
        DefaultRemoved => ui::say!("That was your default; `cudaup default VERSION` sets another"),
        Unlinked { mode, name } => ui::say!("{} {name}; its files are untouched", mode.words("Forgot", "Would forget")),
        WritingThroughLink { path } => ui::say!("Writing through {}", files::described(path)),
        LinkReplaced { path } => {
            ui::warning!("{} becomes a regular file; its target is untouched", files::described(path))
        }
        IgnoredWithoutPin { file } => ui::warning!(
            "{} does not apply, because no .cuda-version is beside it; run `cudaup use VERSION` in its folder",
            file.display()
        ),
        Wrote { mode, path } => ui::say!("{} {}", mode.words("Wrote", "Would write"), path.display()),
        SiteUsesCopy { executable } => {
            ui::say!("Users run a copy of cudaup, {}; run this again after you update yours", executable.display())
        }
        StoreClosedToOthers { closed } => ui::warning!(
            "other users cannot enter {}, so they cannot reach this store; open it with `chmod o+x`, \
             or set CUDAUP_HOME to a folder of the site's and install there",
            closed.display()
        ),
        LineAddedAtTop { mode, file, line } => ui::say!(
            "{} to the top of {}, for commands over ssh:\n  {line}",
            mode.words("Added", "Would add"),
            file.display()
        ),
        LineAdded { mode, file, line } => {
            ui::say!("{} to {}:\n  {line}", mode.words("Added", "Would add"), file.display())
        }
        LinePresent { file } => ui::say!("{} is set up already", file.display()),
        LineNotAdded { file, line, cause } => {
            ui::warning!("cannot change {} ({cause}); add this line yourself:\n  {line}", file.display())
        }
        LineNotRemoved { cause } => ui::warning!("{cause}; delete cudaup's line from it yourself"),
        LineRemoved { file } => ui::say!("Removed cudaup's line from {}", file.display()),
        WaitingForLock { purpose } => ui::say!("Waiting for another cudaup that is working on {purpose}"),
        RootMakesStore { place } => ui::warning!(
            "root is making a store in {}, whose owner will not be able to change it; cudaup needs no sudo",
            place.display()
        ),
        SetAside { root, cause, now_in } => {
            ui::warning!("{} {cause}; they are now in {}", root.display(), now_in.display())
        }
        ForeignFilesKept { root, files } => ui::warning!(
            "{} stays, with files that cudaup did not write: {}",
            root.display(),
            text::summary(files.iter().map(|file| file.display()))
        ),
        ShimKept { shim } => {
            ui::warning!("{} is not cudaup's, so it stays, and {} gets no shim", shim.display(), files::name(shim))
        }
    }
}
