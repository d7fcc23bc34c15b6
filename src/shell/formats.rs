//! What `cudaup env` can print: each shell's code, and two kinds of file.

use super::interface::line;
use super::posix::Posix;
use super::{SHELLS, Syntax};
use crate::util::error::{Error, Result, error};
use crate::util::text;

#[derive(Clone, Copy)]
pub struct EnvFormat {
    pub name: &'static str,
    pub purpose: Option<&'static str>,
    pub syntax: &'static dyn Syntax,
}

pub fn all() -> Vec<EnvFormat> {
    let mut formats = vec![EnvFormat { name: "sh", purpose: None, syntax: &Posix }];
    formats.extend(SHELLS.iter().map(|shell| EnvFormat {
        name: shell.name(),
        purpose: None,
        syntax: shell.language(),
    }));
    formats.push(EnvFormat { name: "dotenv", purpose: Some("For editors"), syntax: &Dotenv });
    formats.push(EnvFormat { name: "github", purpose: Some("To append to $GITHUB_ENV"), syntax: &Github });
    formats
}

struct Dotenv;

impl Syntax for Dotenv {
    fn assignment(&self, name: &str, value: Option<&[u8]>) -> Result<Vec<u8>> {
        let Some(value) = value else { return Ok(Vec::new()) };
        let word = dotenv_word(value).ok_or_else(|| inexpressible(name))?;
        Ok(line(&format!("{name}="), &word))
    }

    fn carries_state(&self) -> bool {
        false
    }
}

/// Readers of dotenv files disagree on escapes, so only quoting that needs none is used.
fn dotenv_word(value: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(value).ok()?;
    if text.contains(['\n', '\r', '\\']) || text.contains("${") {
        return None;
    }
    if !text.contains('\'') {
        return Some(text::shell_word(value));
    }
    if text.contains(['"', '$', '`']) {
        return None;
    }
    Some(format!("\"{text}\"").into_bytes())
}

struct Github;

impl Syntax for Github {
    fn assignment(&self, name: &str, value: Option<&[u8]>) -> Result<Vec<u8>> {
        let value = value.unwrap_or_default();
        if value.contains(&b'\n') || value.contains(&b'\r') {
            return Err(inexpressible(name));
        }
        Ok(line(&format!("{name}="), value))
    }
}

fn inexpressible(name: &str) -> Error {
    error!("{name} holds characters that this format cannot carry")
        .hint("use `--format sh`, or a folder with a plainer name")
}
