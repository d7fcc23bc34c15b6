//! A file on a server, of which only the parts that are read are fetched.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};

use super::address::Address;
use super::client::{Client, content_range, interrupted};
use crate::util::error::{Kind, Result, error};

const BLOCK: u64 = 512 << 10;
/// The directory of the largest wheels is about 2 MB.
const MAX_BLOCKS: usize = 32;

pub struct Seekable<'a> {
    client: &'a Client,
    url: &'a Address,
    size: u64,
    position: u64,
    /// By their first byte.
    blocks: BTreeMap<u64, Vec<u8>>,
}

impl Client {
    pub fn seekable<'a>(&'a self, url: &'a Address, size: u64) -> Seekable<'a> {
        Seekable { client: self, url, size, position: 0, blocks: BTreeMap::new() }
    }
}

impl Seekable<'_> {
    fn fetch(&self, first: u64) -> Result<Vec<u8>> {
        self.client.retrying(|| {
            let response = self.client.get(self.url, Some((first, first.saturating_add(BLOCK).min(self.size) - 1)))?;
            if self.blocks.len() >= MAX_BLOCKS || content_range(&response).is_none_or(|(start, _)| start != first) {
                return Err(error!("the file cannot be read in parts").kind(Kind::Unreachable).into());
            }
            let mut block = Vec::new();
            response.take(BLOCK).read_to_end(&mut block).map_err(|cause| interrupted(self.url, &cause))?;
            Ok(block)
        })
    }
}

impl Read for Seekable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let first = self.position - self.position % BLOCK;
        if !self.blocks.contains_key(&first) {
            self.blocks.insert(first, self.fetch(first)?);
        }
        let length = self.blocks[&first].get((self.position - first) as usize..).unwrap_or_default().read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Seekable<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
