//! The makeself container: a shell script of known length, then compressed tar archives.
//! The script is read for two facts and never run.

use std::io::{self, BufRead, Read};

use super::errors::{damaged, malformed};
use super::looks_like_html;
use crate::util::error::{Error, Result, error};

/// NVIDIA's headers are about 15 kB.
pub const MAX_HEADER: u64 = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct MakeselfHeader {
    /// The compressed size of each payload.
    pub payloads: Vec<u64>,
}

impl MakeselfHeader {
    /// Leaves `stream` at the first byte of the first payload.
    pub fn read(stream: &mut (impl BufRead + ?Sized)) -> Result<Self> {
        let mut stream = stream.take(MAX_HEADER);
        let (mut length, mut payloads, mut line) = (None, None, Vec::new());
        for number in 1u64.. {
            line.clear();
            stream.read_until(b'\n', &mut line).map_err(damaged)?;
            if number == 1 && !line.starts_with(b"#!") {
                line.extend(stream.fill_buf().unwrap_or_default());
                return Err(not_a_runfile(&line));
            }
            if !line.ends_with(b"\n") {
                return Err(match (stream.limit(), length) {
                    (0, _) => malformed("it is not a runfile: its header does not end within the limit of 1 MiB"),
                    (_, Some(_)) => malformed("it is truncated: it ends inside its header"),
                    (_, None) => malformed("it is truncated, or a script that is not a makeself runfile"),
                });
            }
            let text = String::from_utf8_lossy(&line);
            let text = text.trim();
            if text.starts_with("label=") && text.contains("Graphics Driver") {
                return Err(driver_only());
            }
            length = length.or_else(|| line_count(text));
            payloads = payloads.or_else(|| sizes(text));
            if length.is_some_and(|length| number >= length) {
                break;
            }
        }
        payloads.map(|payloads| Self { payloads }).ok_or_else(|| malformed("its makeself header gives no payload size"))
    }
}

/// Makeself 2.4.2 and later write `skip="N"`; earlier ones put N into the `head` command.
fn line_count(line: &str) -> Option<u64> {
    let number = match line.strip_prefix("skip=") {
        Some(value) => value,
        None => {
            line.split_once("offset=")?.1.split_once("head -")?.1.trim_start_matches('n').split_whitespace().next()?
        }
    };
    number.trim_matches('"').parse().ok()
}

fn sizes(line: &str) -> Option<Vec<u64>> {
    let sizes = line.strip_prefix("filesizes=")?.trim_matches('"').split_whitespace();
    sizes.map(|size| size.parse().ok()).collect::<Option<Vec<_>>>().filter(|sizes| !sizes.is_empty())
}

/// Gives `read` exactly one payload, and leaves `stream` at the next.
pub fn with_payload<R: BufRead + ?Sized>(
    stream: &mut R,
    size: u64,
    read: impl FnOnce(&mut io::Take<&mut R>) -> Result<()>,
) -> Result<()> {
    let mut payload = stream.take(size);
    read(&mut payload)?;
    io::copy(&mut payload, &mut io::sink()).map_err(damaged)?;
    match payload.limit() {
        0 => Ok(()),
        missing => Err(malformed(format!("it is truncated: {missing} bytes are missing"))),
    }
}

fn not_a_runfile(start: &[u8]) -> Error {
    if looks_like_html(start) {
        malformed("it is a web page (HTML), not a runfile")
            .hint("a proxy or a login page may have answered; check the URL")
    } else {
        malformed("it is not a runfile")
            .hint("give the `runfile (local)` installer, named like cuda_12.4.1_550.54.15_linux.run")
    }
}

pub fn driver_only() -> Error {
    error!("it is a driver installer, with no toolkit in it")
        .hint("cudaup never installs drivers; give the toolkit's runfile, or run `cudaup install VERSION`")
}
