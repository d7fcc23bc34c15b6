//! Recognises errors in output of any size, as it arrives, in constant memory.

use std::io::Read;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::patterns::{self, ErrorPattern, Pattern, is_of_name};
use super::{Log, LogMatch, Symptom};
use crate::util::error::Result;

/// How much of a line is kept on each side of a match.
const CONTEXT: usize = 300;
const MAX_MATCHES: usize = 200;
/// Output is searched once this much has come, so that a command that writes single bytes costs little.
const BATCH: usize = 32 << 10;

/// What a web page or gcc makes of spaces and quotes.
const TYPOGRAPHY: [(&str, u8); 7] =
    [("\u{a0}", b' '), ("\u{202f}", b' '), ("\u{2007}", b' '), ("‘", b'\''), ("’", b'\''), ("“", b'"'), ("”", b'"')];

struct Patterns {
    searcher: Option<AhoCorasick>,
    meanings: Vec<Pattern>,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let (words, meanings): (Vec<&str>, Vec<Pattern>) = patterns::all().into_iter().unzip();
    Patterns { searcher: AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok(), meanings }
});

#[derive(Default)]
struct Scanner {
    window: Vec<u8>,
    /// How much of the window has been searched.
    searched: usize,
    escapes: anstream::adapter::StripBytes,
    last_package: Option<String>,
    log: Log,
}

pub fn scan(output: impl Read) -> Result<Log> {
    let mut output = encoding_rs_io::DecodeReaderBytes::new(output);
    let (mut scanner, mut block) = (Scanner::default(), vec![0; 1 << 20]);
    while let length @ 1.. = output.read(&mut block)? {
        scanner.feed(&block[..length]);
    }
    Ok(scanner.finish())
}

impl Scanner {
    fn feed(&mut self, bytes: &[u8]) {
        // A progress bar redraws its line with a carriage return.
        for &byte in self.escapes.strip_next(bytes).flatten() {
            self.window.push(if byte == b'\r' { b'\n' } else { byte });
            if !byte.is_ascii()
                && let Some((fancy, plain)) =
                    TYPOGRAPHY.iter().find(|(fancy, _)| self.window.ends_with(fancy.as_bytes()))
            {
                self.window.truncate(self.window.len() - fancy.len());
                self.window.push(*plain);
            }
        }
        if self.window.len() >= BATCH {
            // A match near the end waits for the rest of its line.
            self.search_up_to(self.window.len() - CONTEXT);
            let dropped = self.window.drain(..self.window.len() - 3 * CONTEXT).len();
            self.searched -= dropped;
        }
    }

    fn finish(mut self) -> Log {
        self.search_up_to(self.window.len());
        self.log
    }

    fn search_up_to(&mut self, end: usize) {
        let matches = PATTERNS.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(&self.window[..end]));
        for found in matches.filter(|found| found.end() > self.searched) {
            let after =
                || String::from_utf8_lossy(&self.window[found.end()..self.window.len().min(found.end() + CONTEXT)]);
            let has = |symptom: &Symptom| self.log.matches.iter().any(|log_match| log_match.symptom == *symptom);
            match PATTERNS.meanings[found.pattern().as_usize()] {
                Pattern::IsolatedBuild => self.log.is_of_isolated_build = true,
                Pattern::Cuda => self.log.mentions_cuda = true,
                Pattern::Disproof(disproof) if !self.log.disproofs.contains(&disproof) => {
                    self.log.disproofs.push(disproof)
                }
                Pattern::Disproof(_) => {}
                Pattern::Package => {
                    let name: String = after().chars().take_while(|c| is_of_name(*c)).collect();
                    self.last_package = Some(name).filter(|name| name != "torch").or(self.last_package.take());
                }
                Pattern::Error(ErrorPattern::Stage(stage)) if has(&Symptom::Stage(stage)) => {}
                Pattern::Error(_) if self.log.matches.len() >= MAX_MATCHES => {}
                Pattern::Error(reading) => {
                    let (line, after) = (line_around(&self.window, found.range()), after().into_owned());
                    let words = String::from_utf8_lossy(&self.window[found.range()]);
                    if let Some(symptom) = reading.symptom(&line, &words, &after).filter(|symptom| !has(symptom)) {
                        self.log.matches.push(LogMatch { symptom, line, after, package: self.last_package.clone() });
                    }
                }
            }
        }
        self.searched = end;
    }
}

fn line_around(window: &[u8], found: std::ops::Range<usize>) -> String {
    let is_break = |byte: &u8| *byte == b'\n';
    let before = window[found.start.saturating_sub(CONTEXT)..found.start].rsplit(is_break).next().unwrap_or_default();
    let after = window[found.start..window.len().min(found.end + CONTEXT)].split(is_break).next().unwrap_or_default();
    String::from_utf8_lossy(&[before, after].concat()).trim().to_owned()
}
