//! Walks a zip file as it arrives. Only its last part, the directory, says which members are programs.

use std::collections::HashSet;
use std::io::{BufRead, Read};

use zip::read::{ZipFile, ZipFileEntry};
use zip::result::{ZipError, ZipResult};
use zip::unstable::stream::{ZipStreamReader, ZipStreamVisitor};

use super::blobs::{Blob, Blobs};
use super::errors::{damaged, malformed};
use super::tarball::{Decoded, Unpacker, member_name};
use super::{Content, Member, Take, pipe};
use crate::util::error::{Error, Result};

struct Visitor<'a, 'b> {
    unpacker: &'a mut Unpacker<'b>,
    programs: HashSet<String>,
    /// The walk stops with an error of its own type, so ours is kept here.
    failure: Option<Error>,
}

pub fn unpack(stream: &mut dyn BufRead, unpacker: &mut Unpacker) -> Result<()> {
    let mut visitor = Visitor { unpacker, programs: HashSet::new(), failure: None };
    let walked = ZipStreamReader::new(stream).visit(&mut visitor);
    if let Some(failure) = visitor.failure {
        return Err(failure);
    }
    walked.map_err(|cause| match cause {
        ZipError::Io(cause) => damaged(cause),
        other => malformed(format!("it is not a wheel: {other}")),
    })?;
    for member in &mut visitor.unpacker.members {
        if let Content::File(blob) = &mut member.content
            && visitor.programs.contains(&member.name)
        {
            blob.make_executable()?;
        }
    }
    Ok(())
}

/// A wheel is mostly one or two large files, so another thread hashes and writes those while this one inflates.
fn write(mut content: impl Read, size: u64, blobs: &Blobs) -> Result<Blob> {
    // The directory, which comes last, corrects this.
    let executable = false;
    if size < 4 * pipe::BLOCK as u64 {
        return blobs.write(&mut content, size, executable);
    }
    let (writer, mut reader) = pipe::new();
    std::thread::scope(|scope| {
        let writing = scope.spawn(move || blobs.write(&mut reader, size, executable));
        writer.pump(Ok(content));
        writing.join().map_err(|_| Error::new("a worker thread failed"))?
    })
}

impl Visitor<'_, '_> {
    fn file<R: Read>(&mut self, file: &mut ZipFile<'_, R>) -> Result<()> {
        let (name, size) = (member_name("", file.name_raw())?, file.size());
        self.unpacker.count(size)?;
        if file.is_dir() || (self.unpacker.take)(&name) != Take::Keep {
            return Ok(());
        }
        let blob = write(Decoded(file.take(size)), size, self.unpacker.blobs)?;
        self.unpacker.members.push(Member { name, content: Content::File(blob) });
        Ok(())
    }

    fn mode(&mut self, entry: &ZipFileEntry) -> Result<()> {
        self.unpacker.count(0)?;
        if entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0) {
            self.programs.insert(member_name("", entry.name_raw())?);
        }
        Ok(())
    }

    fn stop_on_failure(&mut self, result: Result<()>) -> ZipResult<()> {
        result.map_err(|cause| {
            self.failure = Some(cause);
            ZipError::FileNotFound
        })
    }
}

impl ZipStreamVisitor for Visitor<'_, '_> {
    fn visit_file<R: Read>(&mut self, file: &mut ZipFile<'_, R>) -> ZipResult<()> {
        let result = self.file(file);
        self.stop_on_failure(result)
    }

    fn visit_additional_metadata(&mut self, entry: &ZipFileEntry<'_>) -> ZipResult<()> {
        let result = self.mode(entry);
        self.stop_on_failure(result)
    }
}
