//! Text as people save and type it.

use std::fmt::Display;
use std::path::Path;

use crate::util::error::Result;
use crate::util::files;

/// Reads a small text file in UTF-8 or UTF-16, with any line ending. `None` if there is no such file.
pub fn read(path: &Path, limit: u64) -> Result<Option<String>> {
    Ok(files::read_bounded(path, limit)?.map(|bytes| decode(&bytes)))
}

/// The text of a file that may as well be absent: empty if it is missing, unreadable or too large.
pub fn read_or_empty(path: &Path, limit: u64) -> String {
    read(path, limit).ok().flatten().unwrap_or_default()
}

pub fn decode(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// The candidate that `word` is most likely a typo of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = excerpt(word).to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, candidate);
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|best| likeness(best) > 0.75)
}

/// A hint for a name that is none of `candidates`.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(word, candidates.clone()) {
        Some(best) => format!("did you mean `{best}`?"),
        None => format!("choose from: {}", join(candidates)),
    }
}

pub fn join(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Like [`join`], but a long list ends in a count.
pub fn summary(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    if items.len() <= 8 { join(items) } else { format!("{} and {} more", join(&items[..6]), items.len() - 6) }
}

/// The start of some input, to quote in a message.
pub fn excerpt(text: &str) -> String {
    clipped(text, 60)
}

pub fn clipped(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The number of the line that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// Each line with its number, joined with those that a backslash continues it on.
pub fn joined_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    let mut lines = text.lines().enumerate();
    std::iter::from_fn(move || {
        let (index, mut line) = lines.next()?;
        let mut joined = String::new();
        while let Some(start) = line.trim_end().strip_suffix('\\') {
            joined.extend([start, " "]);
            line = lines.find(|(_, next)| !next.trim_start().starts_with('#')).map_or("", |(_, next)| next);
        }
        Some((index + 1, joined + line))
    })
}

pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// One word for a POSIX shell, whatever bytes it holds.
pub fn shell_word(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+,:@".contains(byte)) {
        return word.to_vec();
    }
    let pieces: Vec<&[u8]> = word.split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}

/// A path as it would be typed in a command that a message proposes.
pub fn typed(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&shell_word(path.as_ref().as_os_str().as_encoded_bytes())).into_owned()
}
