//! What was passed over in the search for a release.

use std::fmt::Display;

use crate::model::origin::SourceName;
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::model::version::Request;
use crate::model::version::Version;
use crate::util::error::Error;

pub enum ResolveEvent<'a> {
    NearestRelease { wanted: &'a Version, found: &'a Version },
    OlderLibrary { older: &'a Package, newest: &'a Package },
    LibraryMayNotRun { newest: &'a Package },
    PlatformLeftOut { platform: Platform, cuda: &'a Version, source: &'a SourceName, cause: &'a Error },
    Hashing { archive: &'a str },
    CompilerLeftOut { gcc: u32, platform: Platform, cause: &'a Error },
    SourceSkipped { source: &'a SourceName, cause: &'a Error },
    LockStale { lacks: &'a dyn Display, command: &'a str },
    KeepingInstalled { request: &'a Request, installed: &'a str },
    LatestIsInstalled,
    OlderWheel { package: &'a Package, cause: &'a Error },
    OlderRelease { version: &'a Version, cause: &'a Error },
}
