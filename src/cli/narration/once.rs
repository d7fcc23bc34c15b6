//! A search runs again after a failure, and should not repeat itself.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::util::ui;

pub fn say_once(line: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(line.to_owned()) {
        ui::narrate(line);
    }
}
