//! A bounded pipe between threads, so that the stages of an install overlap in constant memory.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

pub const BLOCK: usize = 512 << 10;
const BLOCKS_IN_FLIGHT: usize = 8;

pub struct Writer {
    full: SyncSender<io::Result<(Vec<u8>, usize)>>,
    spent: Receiver<Vec<u8>>,
}

pub struct Reader {
    full: Receiver<io::Result<(Vec<u8>, usize)>>,
    spent: Sender<Vec<u8>>,
    block: Vec<u8>,
    unread: std::ops::Range<usize>,
}

pub fn new() -> (Writer, Reader) {
    let (full_in, full_out) = sync_channel(BLOCKS_IN_FLIGHT);
    let (spent_in, spent_out) = channel();
    (
        Writer { full: full_in, spent: spent_out },
        Reader { full: full_out, spent: spent_in, block: Vec::new(), unread: 0..0 },
    )
}

impl Writer {
    /// Copies `source` into the pipe until it ends or fails, or the reader goes away.
    pub fn pump(self, source: io::Result<impl Read>) {
        let result = source.and_then(|mut source| {
            loop {
                // A new block comes zeroed from the allocator, so a small archive never touches most of it.
                let mut block = self.spent.try_recv().unwrap_or_else(|_| vec![0; BLOCK]);
                let mut length = 0;
                while length < BLOCK / 2 {
                    match source.read(&mut block[length..])? {
                        0 => break,
                        read => length += read,
                    }
                }
                if length == 0 || self.full.send(Ok((block, length))).is_err() {
                    return Ok(());
                }
            }
        });
        if let Err(cause) = result {
            // Nobody is left to tell if the reader has gone.
            let _ = self.full.send(Err(cause));
        }
    }
}

impl BufRead for Reader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty()
            && let Ok(next) = self.full.recv()
        {
            let (block, length) = next?;
            let spent = std::mem::replace(&mut self.block, block);
            // Before the first block there is none to give back.
            if !spent.is_empty() {
                let _ = self.spent.send(spent);
            }
            self.unread = 0..length;
        }
        Ok(&self.block[self.unread.clone()])
    }

    fn consume(&mut self, amount: usize) {
        self.unread.start += amount;
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
