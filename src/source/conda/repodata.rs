//! Picks the useful records out of a channel's index as it arrives. The whole is some hundred megabytes.

use std::io::{self, Read};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::names;
use super::record::PackageRecord;
use crate::model::origin;
use crate::util::text;

const BLOCK: usize = 256 << 10;
/// The longest single value is the list of removed files.
const MAX_VALUE: usize = 32 << 20;
/// conda-forge has some thousands that cudaup can use.
const MAX_RECORDS: usize = 200_000;

#[derive(Default)]
pub struct Repodata {
    pub records: Vec<PackageRecord>,
    /// Where the packages lie, if not beside the index (CEP 15).
    pub base_url: Option<String>,
}

/// A useful record that is broken is left out.
pub fn read(json: impl Read) -> io::Result<Repodata> {
    let (mut records, mut base_url) = (Vec::new(), None);
    Window { stream: json, buffer: Vec::new(), start: 0 }.each_member(|window, section| {
        if section == "info" {
            base_url = window.value::<serde_json::Value>()?["base_url"].as_str().map(str::to_owned);
            return Ok(());
        }
        if !matches!(&*section, "packages" | "packages.conda") {
            return window.value::<IgnoredAny>().map(drop);
        }
        window.each_member(|window, file| {
            if !names::is_useful(names::package_name(&file)) || records.len() >= MAX_RECORDS {
                return window.value::<IgnoredAny>().map(drop);
            }
            let record = serde_json::from_str::<PackageRecord>(window.value::<Box<RawValue>>()?.get()).ok();
            let is_sound = |record: &PackageRecord| origin::is_relative_path(&file) && text::is_hex(&record.sha256, 64);
            records.extend(record.filter(is_sound).map(|record| PackageRecord { file: file.clone(), ..record }));
            Ok(())
        })
    })?;
    Ok(Repodata { records, base_url })
}

/// Hands serde_json one value at a time as a slice, which it reads several times faster than a stream.
struct Window<R> {
    stream: R,
    buffer: Vec<u8>,
    /// The first byte of `buffer` that has not been parsed.
    start: usize,
}

impl<R: Read> Window<R> {
    /// Reads an object. `take` gets each key, and has to read its value.
    fn each_member(&mut self, mut take: impl FnMut(&mut Self, String) -> io::Result<()>) -> io::Result<()> {
        self.expect(b'{')?;
        while self.peek()? != b'}' {
            let key = self.value()?;
            self.expect(b':')?;
            take(self, key)?;
            if self.peek()? != b'}' {
                self.expect(b',')?;
            }
        }
        self.expect(b'}')
    }

    fn value<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            let unread = &self.buffer[self.start..];
            let mut values = serde_json::Deserializer::from_slice(unread).into_iter::<T>();
            match values.next() {
                // A number at the very end may go on in the next block.
                Some(Ok(value)) if values.byte_offset() < unread.len() => {
                    self.start += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(cause)) if !cause.is_eof() && !is_cut_number(unread) => return Err(cause.into()),
                _ => self.read_more()?,
            }
        }
    }

    fn peek(&mut self) -> io::Result<u8> {
        loop {
            match self.buffer.get(self.start) {
                Some(byte) if byte.is_ascii_whitespace() => self.start += 1,
                Some(byte) => return Ok(*byte),
                None => self.read_more()?,
            }
        }
    }

    fn expect(&mut self, punctuation: u8) -> io::Result<()> {
        if self.peek()? != punctuation {
            return Err(io::Error::other(format!("expected `{}`", char::from(punctuation))));
        }
        self.start += 1;
        Ok(())
    }

    /// At least doubles what is unread, so that a long value is not parsed over and over.
    fn read_more(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        if self.buffer.len() > MAX_VALUE {
            return Err(io::Error::other("a value is longer than the limit of 32 MiB"));
        }
        let wanted = BLOCK.max(self.buffer.len()) as u64;
        match self.stream.by_ref().take(wanted).read_to_end(&mut self.buffer)? {
            0 => Err(io::Error::other("it is truncated")),
            _ => Ok(()),
        }
    }
}

/// serde_json calls a number that ends in its sign, point or exponent invalid, rather than incomplete.
fn is_cut_number(unread: &[u8]) -> bool {
    matches!(unread.last(), Some(b'-' | b'+' | b'.' | b'e' | b'E'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_found_wherever_a_block_ends() {
        let hash = "0".repeat(64);
        let rest = format!(
            r#"", "n": 1234, "packages": {{"other-1-0.conda": {{"t": -1.5e3, "ok": true}},
            "cuda-gdb-1-0.conda": {{"name": "cuda-gdb", "version": "1", "sha256": "{hash}"}}, "cuda-bad-1-0.conda": 7}}}}"#
        );
        for shift in 0..rest.len() {
            let json = format!(r#"{{"info": "{}{rest}"#, "x".repeat(BLOCK - 10 - shift));
            let records = read(json.as_bytes()).unwrap().records;
            assert_eq!(
                records.iter().map(|record| &*record.file).collect::<Vec<_>>(),
                ["cuda-gdb-1-0.conda"],
                "{shift}"
            );
            assert!(read(&json.as_bytes()[..json.len() - 1]).is_err());
        }
    }
}
