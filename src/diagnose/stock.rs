//! The releases that the sources are known to have, without asking a server.

use crate::config::keys;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::selection::Context;
use crate::source::Sources;

#[derive(Default)]
pub struct Stock {
    pub series: Vec<Version>,
    /// Whether no source can have others.
    pub is_complete: bool,
}

impl Stock {
    pub fn of(context: &Context) -> Self {
        let mut offline = context.clone();
        offline.settings.set_by_flag(&keys::OFFLINE, "true");
        let Ok(sources) = Sources::new(&offline) else { return Self::default() };
        let (sources, mut is_complete) = (sources.for_whole_toolkit(), true);
        for (position, source) in sources.iter().enumerate() {
            match source.versions(Platform::host()) {
                Ok(versions) if versions.is_empty() => {}
                // Reading a later source's index would take longer than the rest of `doctor`.
                Ok(versions) => {
                    let series = versions.iter().map(Version::series).collect();
                    return Self { series, is_complete: is_complete && position + 1 == sources.len() };
                }
                Err(_) => is_complete = false,
            }
        }
        Self::default()
    }
}
