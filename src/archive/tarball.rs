//! Walks a tar stream, within limits.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use tar::EntryType;

use super::blobs::Blobs;
use super::errors::damaged;
use super::{Content, Member, Take, compression, makeself, pipe};
use crate::util::error::{Error, Result, error};
use crate::util::text;

/// The largest toolkit unpacks to about 10 GB in some tens of thousands of files.
pub const MAX_UNPACKED: u64 = 64 << 30;
pub const MAX_ENTRIES: usize = 500_000;
/// Long names and extended headers are read into memory.
const MAX_ENTRY_HEADER: u64 = 64 << 10;

pub struct Unpacker<'a> {
    pub members: Vec<Member>,
    pub blobs: &'a Blobs,
    pub take: &'a dyn Fn(&str) -> Take,
    pub max_bytes: u64,
    entries: usize,
    bytes: u64,
}

impl<'a> Unpacker<'a> {
    pub fn new(blobs: &'a Blobs, take: &'a dyn Fn(&str) -> Take) -> Self {
        Self { members: Vec::new(), blobs, take, max_bytes: MAX_UNPACKED, entries: 0, bytes: 0 }
    }

    /// Inflates on a thread of its own while this one hashes and writes.
    pub fn compressed(&mut self, stream: &mut (dyn BufRead + Send)) -> Result<()> {
        let (writer, mut reader) = pipe::new();
        std::thread::scope(|scope| {
            scope.spawn(|| writer.pump(compression::decoder(stream)));
            let result = self.plain(&mut reader, "");
            drop(reader);
            result
        })
    }

    fn plain(&mut self, stream: &mut dyn Read, parent: &str) -> Result<()> {
        let allowance = Cell::new(MAX_ENTRY_HEADER);
        let mut archive = tar::Archive::new(Rationed { stream, allowance: &allowance });
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            allowance.set(u64::MAX);
            self.count(entry.size())?;
            self.entry(&mut entry, parent)?;
            io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
            allowance.set(MAX_ENTRY_HEADER);
        }
        // The compression's own checksum comes after tar's end marker.
        let padding = io::copy(&mut archive.into_inner().stream.take(1 << 30), &mut io::sink()).map_err(damaged)?;
        self.count(padding)
    }

    pub fn count(&mut self, size: u64) -> Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > self.max_bytes || self.entries > MAX_ENTRIES {
            return Err(error!(
                "it unpacks to more than the limit of {} GiB or {MAX_ENTRIES} files",
                self.max_bytes >> 30
            )
            .hint("no CUDA archive is that large; get the file from NVIDIA again"));
        }
        Ok(())
    }

    fn entry(&mut self, entry: &mut tar::Entry<impl Read>, parent: &str) -> Result<()> {
        let name = member_name(parent, &entry.path_bytes())?;
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        let kind = entry.header().entry_type();
        let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse);
        let content = match ((self.take)(&name), kind) {
            (Take::Open, _) if is_file && parent.is_empty() => return self.nested(entry, &name),
            (Take::Skip | Take::Open, _) => return Ok(()),
            _ if is_file => {
                let (size, executable) = (entry.size(), entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0));
                Content::File(self.blobs.write(&mut Decoded(entry), size, executable)?)
            }
            (_, EntryType::Symlink) => Content::Symlink(String::from_utf8_lossy(&link).into_owned()),
            (_, EntryType::Link) => Content::HardLink(member_name(parent, &link)?),
            (_, EntryType::Directory) => Content::Folder,
            // Devices and pipes have no place in a toolkit.
            _ => return Ok(()),
        };
        self.members.push(Member { name, content });
        Ok(())
    }

    fn nested(&mut self, entry: &mut dyn Read, name: &str) -> Result<()> {
        let mut stream = BufReader::with_capacity(pipe::BLOCK, entry);
        for size in makeself::MakeselfHeader::read(&mut stream)?.payloads {
            makeself::with_payload(&mut stream, size, |payload| {
                self.plain(&mut compression::decoder(payload).map_err(damaged)?, &format!("{name}/"))
            })?;
        }
        Ok(())
    }
}

pub fn member_name(parent: &str, bytes: &[u8]) -> Result<String> {
    let raw = String::from_utf8_lossy(bytes);
    let is_suspect = raw.split('/').any(|part| part == "..") || raw.contains('\0');
    let name = if is_suspect { None } else { normal_name(&raw) };
    name.map(|name| format!("{parent}{name}")).ok_or_else(|| {
        error!("its entry `{}` would land outside the toolkit's folder", text::excerpt(&raw))
            .hint("do not trust this file; get it from NVIDIA again")
    })
}

/// Resolves `.` and `..`; `None` if the path is absolute or climbs out.
pub fn normal_name(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}

/// Marks read errors as the archive's, to tell them from errors in writing.
pub struct Decoded<R>(pub R);

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| damaged(cause).into())
    }
}

struct Rationed<'a> {
    stream: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        let too_long =
            || Error::new("an entry's header is over the limit of 64 KiB").hint("get the file from NVIDIA again");
        self.allowance.set(left.ok_or_else(too_long)?);
        Ok(length)
    }
}
