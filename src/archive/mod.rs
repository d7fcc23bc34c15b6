//! Reads archives from a stream. Knows nothing of HTTP, versions or where files end up.
//!
//! File contents go to numbered blobs, and names stay in memory, so no name from an archive
//! reaches the file system before the archive is verified and the name is checked.

pub mod blobs;
mod compression;
mod errors;
pub mod makeself;
mod member;
pub mod pipe;
mod tarball;
mod wheel;

use std::io::{BufRead, BufReader, Read};

use crate::util::error::Result;
use blobs::Blobs;
pub use errors::looks_like_html;
use errors::{damaged, malformed};
pub use member::{Content, Member, Take};
pub use tarball::{MAX_ENTRIES, MAX_UNPACKED, normal_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Makeself,
    /// With any compression.
    Tar,
    /// A zip file around a tar file.
    Conda,
    Wheel,
}

pub fn unpack(
    format: Format,
    stream: &mut (dyn BufRead + Send),
    blobs: &Blobs,
    take: &dyn Fn(&str) -> Take,
) -> Result<Vec<Member>> {
    unpack_at_most(MAX_UNPACKED, format, stream, blobs, take)
}

pub fn unpack_at_most(
    max_bytes: u64,
    format: Format,
    stream: &mut (dyn BufRead + Send),
    blobs: &Blobs,
    take: &dyn Fn(&str) -> Take,
) -> Result<Vec<Member>> {
    let mut unpacker = tarball::Unpacker::new(blobs, take);
    unpacker.max_bytes = max_bytes;
    match format {
        Format::Tar => unpacker.compressed(stream)?,
        Format::Makeself => {
            for size in makeself::MakeselfHeader::read(stream)?.payloads {
                makeself::with_payload(stream, size, |payload| unpacker.compressed(payload))?;
            }
        }
        Format::Conda => conda(stream, &mut unpacker)?,
        Format::Wheel => wheel::unpack(stream, &mut unpacker)?,
    }
    Ok(unpacker.members)
}

fn conda(mut stream: &mut (dyn BufRead + Send), unpacker: &mut tarball::Unpacker) -> Result<()> {
    let zip_error = |cause| match cause {
        zip::result::ZipError::Io(cause) => damaged(cause),
        other => malformed(format!("it is not a conda package: {other}")),
    };
    while let Some(mut part) = zip::read::read_zipfile_from_stream(&mut stream).map_err(zip_error)? {
        if part.name().is_ok_and(|name| name.starts_with("pkg-")) {
            return unpacker.compressed(&mut BufReader::with_capacity(pipe::BLOCK, part.by_ref()));
        }
    }
    Err(malformed("it is a zip file without a package in it"))
}
