//! `.cuda-version`: one request.

use std::path::Path;

use crate::error::{Result, error};
use crate::version::Request;
use crate::{files, text};

pub const FILE: &str = ".cuda-version";
const LIMIT: u64 = 64_000;

pub fn read(path: &Path) -> Result<Request> {
    let text = text::read(path, LIMIT)?.unwrap_or_default();
    parse(&text).map_err(|cause| cause.within(path.display()))
}

pub fn parse(text: &str) -> Result<Request> {
    let lines =
        text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).filter(|line| !line.is_empty());
    let (pairs, bare): (Vec<&str>, Vec<&str>) = lines.partition(|line| line.contains('='));
    // Other managers add lines such as `cudnn=8.9`. Only a key for the toolkit itself means anything here.
    let keyed = pairs.iter().filter_map(|line| line.split_once('=')).filter(|(key, _)| {
        matches!(&*key.trim().to_lowercase().replace('-', "_"), "cuda" | "version" | "cuda_version" | "toolkit")
    });
    let words = if bare.is_empty() { keyed.map(|(_, value)| value.trim_start_matches('=')).collect() } else { bare };
    let mut requests = words.into_iter().map(str::parse).collect::<Result<Vec<Request>>>()?;
    requests.dedup();
    match &requests[..] {
        [request] => Ok(request.clone()),
        [] => {
            Err(error!("it names no CUDA version").hint("run `cudaup use VERSION` in that folder, or delete the file"))
        }
        [first, second, ..] => Err(error!("it names both {first} and {second}").hint("keep one of those lines")),
    }
}

/// Written bare, so that `$(cat .cuda-version)` works.
pub fn write(folder: &Path, request: &Request) -> Result<()> {
    files::replace(&folder.join(FILE), format!("{request}\n"), None)
}
