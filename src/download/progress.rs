//! Bars on a terminal, a few plain lines in a log.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::util::ui;

/// Smaller installs are over before a log needs a sign of life.
const WORTH_LOGGING: u64 = 200_000_000;

pub struct Progress {
    bars: MultiProgress,
    download: ProgressBar,
    unpack: ProgressBar,
    logged_quarters: AtomicU64,
}

impl Progress {
    /// `remote` of the `total` bytes come over the network.
    pub fn new(remote: u64, total: u64) -> Self {
        let visible = std::io::stderr().is_terminal() && !ui::is_quiet();
        let bars = MultiProgress::with_draw_target(if visible {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        });
        let bar = |label: &'static str, length: u64| {
            let template = "  {prefix:8} [{wide_bar}] {decimal_bytes:>9}/{decimal_total_bytes:9} {decimal_bytes_per_sec:>11} {eta:>3} left";
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            match length {
                0 => ProgressBar::hidden(),
                _ => bars.add(ProgressBar::new(length).with_style(style.progress_chars("=> ")).with_prefix(label)),
            }
        };
        let (download, unpack) = (bar("download", remote), bar("unpack", total));
        Self { bars, download, unpack, logged_quarters: AtomicU64::new(0) }
    }

    pub fn downloaded(&self, bytes: u64) {
        self.download.inc(bytes);
    }

    /// Bytes from an earlier run must not count towards the rate.
    pub fn resumed(&self, bytes: u64) {
        self.download.inc(bytes);
        self.download.reset_eta();
    }

    pub fn unpacked(&self, bytes: u64) {
        self.unpack.inc(bytes);
        let total = self.unpack.length().unwrap_or(0);
        if self.bars.is_hidden() && total >= WORTH_LOGGING {
            let quarters = (self.unpack.position() * 4 / total).min(3);
            if self.logged_quarters.fetch_max(quarters, Ordering::Relaxed) < quarters {
                self.say(&format!("{}% of {}", quarters * 25, ui::size(total)));
            }
        }
    }

    pub fn say(&self, line: &str) {
        self.bars.suspend(|| ui::narrate(&format!("  {line}")));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.download.finish_and_clear();
        self.unpack.finish_and_clear();
    }
}
