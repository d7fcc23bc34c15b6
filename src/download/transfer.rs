//! One download: several connections fill numbered pieces on disk while a reader follows them in order.
//!
//! A piece's length is its progress, so a killed process leaves nothing to repair.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::Response;

use super::Fetch;
use super::address::Address;
use super::client::{Backoff, Fault, content_range, interrupted};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::{files, ui};

const PIECE: u64 = 8 << 20;
const CONNECTIONS: usize = 6;
/// Three times the largest runfile.
const MAX_DOWNLOAD: u64 = 20_000_000_000;

pub struct Transfer<'a> {
    fetch: &'a Fetch<'a>,
    url: &'a Address,
    state: Mutex<TransferState>,
    changed: Condvar,
}

#[derive(Default)]
struct TransferState {
    /// Bytes on disk, by piece.
    held: BTreeMap<u64, u64>,
    /// As the server gives it.
    total: Option<u64>,
    /// The first piece that no connection has taken.
    unclaimed: u64,
    ranges: Ranges,
    pieced_together: bool,
    /// Why nothing more will arrive.
    ended: Option<Result<()>>,
    abandoned: bool,
}

#[derive(Default, PartialEq, Clone, Copy)]
enum Ranges {
    #[default]
    Untried,
    Served,
    Refused,
}

impl TransferState {
    fn held(&self, piece: u64) -> u64 {
        self.held.get(&piece).copied().unwrap_or(0)
    }

    /// The offset of the first byte that is missing, from the start of `piece` on.
    fn gap_from(&self, mut piece: u64) -> u64 {
        while self.held(piece) == PIECE {
            piece += 1;
        }
        piece * PIECE + self.held(piece)
    }

    fn is_past_end(&self, offset: u64) -> bool {
        self.total.is_some_and(|total| offset >= total)
    }
}

impl<'a> Transfer<'a> {
    pub fn new(fetch: &'a Fetch<'a>, url: &'a Address) -> Result<Self> {
        files::create_public_dir(fetch.partial)?;
        let piece = |path: &std::path::PathBuf| {
            Some((files::name(path).parse::<u32>().ok()?.into(), path.metadata().ok()?.len().min(PIECE)))
        };
        let held: BTreeMap<u64, u64> = files::children(fetch.partial).iter().filter_map(piece).collect();
        let resumed: u64 = held.values().sum();
        fetch.progress.resumed(resumed);
        if resumed > 0 && Some(resumed) != fetch.expected.size {
            fetch.progress.say(&format!("resuming {} ({} are here)", fetch.location.name(), ui::size(resumed)));
        }
        let mut state = TransferState { held, pieced_together: resumed > 0, ..TransferState::default() };
        state.total = fetch.expected.size.filter(|&size| state.gap_from(0) >= size);
        Ok(Self { fetch, url, state: Mutex::new(state), changed: Condvar::new() })
    }

    /// Whether the bytes came in more than one go, so that a fresh start could give others.
    pub fn was_pieced_together(&self) -> bool {
        self.state().pieced_together
    }

    pub fn run<T>(&self, read: impl FnOnce(Follower<'_>) -> Result<T>) -> Result<T> {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::scope(|connections| {
                    let more = || (1..CONNECTIONS).for_each(|_| drop(connections.spawn(|| self.work(&|| {}))));
                    self.work(&more);
                });
                self.end(Ok(()));
            });
            let result = read(Follower { transfer: self, position: 0, open: None });
            self.state().abandoned = true;
            self.changed.notify_all();
            result
        })
    }

    fn state(&self) -> MutexGuard<'_, TransferState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn end(&self, outcome: Result<()>) {
        self.state().ended.get_or_insert(outcome);
        self.changed.notify_all();
    }

    /// One connection's loop. `widen` starts the others, once the server has shown that it serves ranges.
    fn work(&self, widen: &dyn Fn()) {
        while let Some(piece) = self.claim() {
            if let Err(cause) = self.complete(piece, widen) {
                return self.end(Err(cause));
            }
        }
    }

    fn claim(&self) -> Option<u64> {
        let mut state = self.state();
        let gap = state.gap_from(state.unclaimed);
        state.unclaimed = gap / PIECE + 1;
        (!state.is_past_end(gap) && !state.abandoned && state.ended.is_none()).then_some(gap / PIECE)
    }

    fn complete(&self, piece: u64, widen: &dyn Fn()) -> Result<()> {
        let mut backoff = Backoff::default();
        loop {
            let before = self.state().gap_from(piece);
            let Err(fault) = self.attempt(piece, widen) else { return Ok(()) };
            let mut state = self.state();
            if state.gap_from(piece) > before {
                state.pieced_together = true;
                backoff = Backoff::default();
            }
            let (wait, cause) = backoff.after(fault)?;
            if wait >= Duration::from_secs(1) {
                self.fetch.progress.say(&format!("{cause}; retrying in {} s", wait.as_secs()));
            }
            let waited =
                self.changed.wait_timeout_while(state, wait, |state| !state.abandoned && state.ended.is_none());
            if waited.is_ok_and(|(_, waiting)| !waiting.timed_out()) {
                return Ok(());
            }
        }
    }

    fn attempt(&self, piece: u64, widen: &dyn Fn()) -> Result<(), Fault> {
        let (ranges, gap) = {
            let state = self.state();
            (state.ranges, state.gap_from(piece))
        };
        let end = (piece + 1) * PIECE;
        if self.state().is_past_end(gap) || (ranges != Ranges::Refused && gap >= end) {
            return Ok(());
        }
        let response = self.fetch.client.get(self.url, (ranges != Ranges::Refused).then_some((gap, end - 1)))?;
        match (response.status(), content_range(&response)) {
            (StatusCode::PARTIAL_CONTENT, Some((first, total))) if first == gap => {
                self.learn_total(total)?;
                if ranges == Ranges::Untried {
                    self.state().ranges = Ranges::Served;
                    if total > end {
                        widen();
                    }
                }
                self.receive(response, gap, gap..end.min(total))
            }
            (StatusCode::OK, _) => {
                if let Some(total) = response.content_length() {
                    self.learn_total(total)?;
                }
                // With other connections at work, this one still only fills its own piece.
                if ranges == Ranges::Served {
                    return self.receive(response, 0, gap..end);
                }
                self.state().ranges = Ranges::Refused;
                self.receive(response, 0, gap..u64::MAX)
            }
            _ if ranges == Ranges::Untried => {
                self.state().ranges = Ranges::Refused;
                self.attempt(piece, widen)
            }
            _ => Err(self.changed_on_server().into()),
        }
    }

    fn learn_total(&self, total: u64) -> Result<()> {
        self.check_size(total)?;
        let known = *self.state().total.get_or_insert(total);
        if known == total { Ok(()) } else { Err(self.changed_on_server()) }
    }

    fn check_size(&self, size: u64) -> Result<()> {
        let limit = self.fetch.expected.size.map_or(MAX_DOWNLOAD, |expected| expected.saturating_add(PIECE));
        if size > limit {
            return Err(error!("{} is larger than expected, so its checksum cannot be right", self.fetch.location)
                .kind(Kind::Checksum)
                .hint("check the mirror, or use another `--source`"));
        }
        Ok(())
    }

    fn changed_on_server(&self) -> Error {
        self.state().pieced_together = true;
        error!("{} changed during the download", self.fetch.location).kind(Kind::Checksum).hint("try again")
    }

    /// Stores the `wanted` part of a body that starts at `position`.
    fn receive(&self, mut body: Response, mut position: u64, wanted: std::ops::Range<u64>) -> Result<(), Fault> {
        let mut buffer = vec![0; 256 << 10];
        let mut open: Option<(u64, fs_err::File)> = None;
        while position < wanted.end && !self.state().abandoned {
            let piece = position / PIECE;
            let stored = if position < wanted.start { wanted.start } else { piece * PIECE + self.state().held(piece) };
            let stop = if position < stored { stored } else { (piece + 1) * PIECE };
            let room = (stop.min(wanted.end) - position).min(buffer.len() as u64) as usize;
            let length = body.read(&mut buffer[..room]).map_err(|cause| interrupted(self.url, &cause))?;
            if length == 0 {
                return self.body_ended(position);
            }
            if position >= stored {
                self.store(&mut open, piece, &buffer[..length])?;
            }
            position += length as u64;
            self.check_size(position)?;
        }
        // Reading the end of the body frees the connection for the next piece.
        let _ = body.read(&mut buffer[..1]);
        Ok(())
    }

    fn store(&self, open: &mut Option<(u64, fs_err::File)>, piece: u64, bytes: &[u8]) -> Result<()> {
        let mut file = match open.take() {
            Some((number, file)) if number == piece => file,
            _ => files::append_shared(&self.fetch.partial.join(piece.to_string()))?,
        };
        file.write_all(bytes)?;
        *open = Some((piece, file));
        *self.state().held.entry(piece).or_default() += bytes.len() as u64;
        self.changed.notify_all();
        self.fetch.progress.downloaded(bytes.len() as u64);
        Ok(())
    }

    fn body_ended(&self, position: u64) -> Result<(), Fault> {
        let mut state = self.state();
        if position < *state.total.get_or_insert(position) {
            return Err(interrupted(self.url, &Error::new("the server closed the connection early")));
        }
        Ok(())
    }
}

/// Reads the pieces in order, waiting for bytes that have not arrived.
pub struct Follower<'a> {
    transfer: &'a Transfer<'a>,
    position: u64,
    open: Option<(u64, fs_err::File)>,
}

impl Read for Follower<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (piece, offset) = (self.position / PIECE, self.position % PIECE);
        let mut state = self.transfer.state();
        let available = loop {
            match &state.ended {
                _ if state.is_past_end(self.position) => return Ok(0),
                Some(Err(cause)) => return Err(cause.clone().into()),
                _ if state.held(piece) > offset => {
                    break (state.held(piece) - offset).min(state.total.unwrap_or(u64::MAX) - self.position);
                }
                Some(Ok(())) => return Ok(0),
                None => state = self.transfer.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
            }
        };
        drop(state);
        let mut file = match self.open.take() {
            Some((number, file)) if number == piece => file,
            _ => fs_err::File::open(self.transfer.fetch.partial.join(piece.to_string()))?,
        };
        let length = Read::take(&mut file, available).read(buffer)?;
        self.open = Some((piece, file));
        self.position += length as u64;
        Ok(length)
    }
}
