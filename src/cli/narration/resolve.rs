//! The words for `ResolveEvent`.

use super::once::say_once;
use crate::event::ResolveEvent::{self, *};
use crate::util::ui;

pub fn narrate(event: ResolveEvent) {
    match event {
        NearestRelease { wanted, found } => {
            ui::say!("No source that can be reached has CUDA {wanted}, so this takes {found}, the nearest that works")
        }
        OlderLibrary { older, newest } => {
            say_once(&format!("Taking {older}, because this GPU or driver cannot run {newest}"))
        }
        LibraryMayNotRun { newest } => {
            say_once(&format!("This GPU or driver may not run {newest}, and no source has an older build that fits"))
        }
        PlatformLeftOut { platform, cuda, source, cause } => {
            ui::say!("Leaving {platform} out for CUDA {cuda}: {source}: {cause}")
        }
        Hashing { archive } => ui::say!("Reading {archive} for its SHA-256, which the index does not give"),
        CompilerLeftOut { gcc, platform, cause } => say_once(&format!("Leaving gcc {gcc} for {platform} out: {cause}")),
        SourceSkipped { source, cause } => say_once(&format!("Skipping {source}: {cause}")),
        LockStale { lacks, command } => ui::warning!("cudaup.lock lacks {lacks}; `{command}` adds it"),
        KeepingInstalled { request, installed } => {
            say_once(&format!("Cannot look for a newer CUDA {request}; keeping {installed}"))
        }
        LatestIsInstalled => say_once("Cannot look for a newer CUDA; taking the newest that is installed"),
        OlderWheel { package, cause } => say_once(&format!("Taking {package}, because {cause}")),
        OlderRelease { version, cause } => say_once(&format!("Taking CUDA {version}, because {cause}")),
    }
}
