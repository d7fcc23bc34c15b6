//! The errors for an archive that cannot be read.

use crate::util::error::{Error, Kind};

pub(super) fn malformed(message: impl Into<String>) -> Error {
    Error::new(message).kind(Kind::Malformed).hint("download the file again")
}

/// A decoder's complaint, unless the error came from below it: the network or the disk.
pub(super) fn damaged(cause: std::io::Error) -> Error {
    match cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
        Some(ours) => ours.clone(),
        None => malformed(format!("it is damaged or truncated ({cause})")),
    }
}

pub fn looks_like_html(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&start[..start.len().min(512)]).to_lowercase();
    start.trim_start_matches('\u{feff}').trim_start().starts_with('<')
}
