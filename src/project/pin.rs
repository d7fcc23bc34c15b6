//! `.cuda-version`: one request.

use std::path::Path;

use super::file;
use super::file::FileEdit;
use crate::model::version::Request;
use crate::util::error::{Result, error};
use crate::util::{files, text};

pub const FILE: &str = ".cuda-version";
const LIMIT: u64 = 64_000;

pub fn read(path: &Path) -> Result<Request> {
    let text = text::read(path, LIMIT)?.unwrap_or_default();
    parse(&text).map_err(|cause| {
        // The message would quote the file, which may be a secret of the user's.
        if file::leads_outside(path.parent().unwrap_or(path), path) {
            return error!("{} is not a pin", files::described(path)).hint("`cudaup use VERSION` replaces the link");
        }
        cause.within(files::described(path))
    })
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

/// A new pin is bare, so that `$(cat .cuda-version)` works. An existing one keeps its comments and other lines.
pub fn edit(folder: &Path, request: &Request) -> Option<FileEdit> {
    let path = folder.join(FILE);
    let old = text::read_or_empty(&path, LIMIT);
    match parse(&old) {
        Ok(current) if current == *request => None,
        Ok(current) if !file::leads_outside(folder, &path) => {
            Some(FileEdit::new(path, repinned(&old, &current, request), None))
        }
        _ => Some(FileEdit { replaces_link: true, ..FileEdit::new(path, format!("{request}\n"), None) }),
    }
}

fn repinned(text: &str, current: &Request, new: &Request) -> String {
    let rewritten = |line: &str| {
        if !parse(line).is_ok_and(|named| named == *current) {
            return format!("{line}\n");
        }
        match line.split_once('#') {
            Some((_, comment)) => format!("{new} #{comment}\n"),
            None => format!("{new}\n"),
        }
    };
    text.lines().map(rewritten).collect()
}
