//! A file that is to be fetched.

use super::{Client, Location, Progress};
use std::path::Path;

/// What is known about a file before it is fetched.
#[derive(Debug, Clone, Copy, Default)]
pub struct Expected<'a> {
    pub sha256: Option<&'a str>,
    pub md5: Option<&'a str>,
    pub size: Option<u64>,
}

pub struct Fetch<'a> {
    pub client: &'a Client,
    pub location: &'a Location,
    pub expected: Expected<'a>,
    /// The folder that holds what has arrived, for resuming.
    pub partial: &'a Path,
    pub progress: &'a Progress,
}
