//! Long jobs, clusters, and commands that overlap.

mod like_exec;
mod overlap;

use std::time::{Duration, Instant};

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it did not happen");
        std::thread::sleep(Duration::from_millis(2));
    }
}
