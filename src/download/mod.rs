//! Gets bytes from a server or a folder, and checks them.

mod address;
mod client;
mod location;
pub mod netrc;
mod progress;
mod request;
mod seekable;
mod transfer;
mod transport;

use std::io::{self, BufRead, Read};

use md5::{Digest, Md5};
use ring::digest::{Context, SHA256};

use crate::archive::{looks_like_html, pipe};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::files;
pub use address::{Address, Login, Transport};
pub use client::{Client, Connection};
pub use location::Location;
pub use progress::Progress;
pub use request::{Expected, Fetch};

pub struct Fetched<T> {
    pub value: T,
    pub sha256: String,
    pub size: u64,
}

impl Fetch<'_> {
    /// Lets `consume` read the file while it arrives, and returns its result once the checksum is right.
    /// `consume` runs a second time if a resumed download turns out to be bad.
    pub fn run<T>(&self, mut consume: impl FnMut(&mut (dyn BufRead + Send)) -> Result<T>) -> Result<Fetched<T>> {
        let url = match self.location {
            Location::Url(url) => url,
            Location::File(path) => {
                let file = location::open(path)?;
                return self.verify(file, &mut consume);
            }
        };
        let mut first_attempt = true;
        loop {
            let transfer = transfer::Transfer::new(self, url)?;
            let result = transfer.run(|stream| self.verify(stream, &mut consume));
            match result {
                Err(cause) if matches!(cause.kind, Kind::Checksum | Kind::Malformed) => {
                    files::remove(self.partial)?;
                    if !(std::mem::take(&mut first_attempt) && transfer.was_pieced_together()) {
                        return Err(cause);
                    }
                    self.progress
                        .say(&format!("{} did not verify; fetching it again from the start", self.location.name()));
                }
                result => return result,
            }
        }
    }

    fn verify<T>(
        &self,
        stream: impl Read + Send,
        consume: &mut impl FnMut(&mut (dyn BufRead + Send)) -> Result<T>,
    ) -> Result<Fetched<T>> {
        let md5 = (self.expected.sha256.is_none() && self.expected.md5.is_some()).then(Md5::new);
        let mut tally =
            Tally { stream, sha256: Context::new(&SHA256), md5, size: 0, start: Vec::new(), progress: self.progress };
        let has_checksum = self.expected.sha256.or(self.expected.md5).is_some();
        // Without SHA instructions, hashing takes nearly as long as inflating, so it has a thread of its own.
        let value = std::thread::scope(|scope| {
            let (writer, mut hashed) = pipe::new();
            scope.spawn(|| writer.pump(Ok(&mut tally)));
            let value = match consume(&mut hashed) {
                // Only the checksum can tell a damaged file from one in an unknown format.
                Err(cause) if cause.kind == Kind::Malformed && has_checksum => Err(cause.kind(Kind::Missing)),
                Err(cause) if cause.allows_another_source() || cause.kind == Kind::Checksum => return Err(cause),
                Err(cause) => return Err(cause.within(self.location)),
                value => value,
            };
            io::copy(&mut hashed, &mut io::sink())?;
            Ok(value)
        })?;
        let sha256 = hex::encode(tally.sha256.finish());
        let md5 = tally.md5.map(|md5| hex::encode(md5.finalize()));
        let (algorithm, expected, found) = match &md5 {
            Some(md5) => ("MD5", self.expected.md5, md5),
            None => ("SHA-256", self.expected.sha256, &sha256),
        };
        match expected {
            Some(expected) if !expected.eq_ignore_ascii_case(found) => {
                let detail = format!("{algorithm} {found}, expected {expected}");
                Err(self.mismatch(&tally.start, tally.size, &detail))
            }
            _ => Ok(Fetched { value: value.map_err(|cause| cause.within(self.location))?, sha256, size: tally.size }),
        }
    }

    fn mismatch(&self, start: &[u8], size: u64, detail: &str) -> Error {
        let location = self.location;
        let again =
            "nothing from it was installed; try again, and if it repeats, check the mirror or use another `--source`";
        let error = match self.expected.size {
            _ if looks_like_html(start) => {
                error!("{location} is a web page (HTML), not the archive, and fails its checksum")
                    .hint("a proxy or a login page may have answered; check the mirror and proxy settings")
            }
            Some(whole) if size < whole => {
                error!("{location} is truncated ({size} of {whole} bytes) and fails its checksum").hint(again)
            }
            _ => error!("{location} has the wrong checksum: {detail}").hint(again),
        };
        error.kind(Kind::Checksum)
    }
}

impl Client {
    /// Reads a file through, for a lock that needs the SHA-256 which its index does not give.
    pub fn sha256_of(&self, location: &Location, md5: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let (expected, progress) = (Expected { md5: Some(md5), ..Expected::default() }, &Progress::new(0, 0));
        Ok(Fetch { client: self, location, expected, partial: folder.path(), progress }.run(|_| Ok(()))?.sha256)
    }
}

struct Tally<'a, R> {
    stream: R,
    sha256: Context,
    md5: Option<Md5>,
    size: u64,
    start: Vec<u8>,
    progress: &'a Progress,
}

impl<R: Read> Read for Tally<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer).map_err(Error::from)?;
        let bytes = &buffer[..length];
        self.sha256.update(bytes);
        if let Some(md5) = &mut self.md5 {
            md5.update(bytes);
        }
        if self.size == 0 {
            self.start = bytes[..length.min(512)].to_vec();
        }
        self.size += length as u64;
        self.progress.unpacked(length as u64);
        Ok(length)
    }
}
