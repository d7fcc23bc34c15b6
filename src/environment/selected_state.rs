//! What the state in the variables records of a selection.

use super::state::{State, digest};
use crate::selection::Selection;

impl State {
    pub fn for_selection(selection: &Selection) -> Self {
        let toolkit = match &selection.toolkit {
            Some(toolkit) => toolkit.name.clone(),
            None if selection.asked.reason.is_fallback() => String::new(),
            None => selection.asked.request.to_string(),
        };
        let (is_default, libraries) = (selection.asked.reason.is_default(), libraries_digest(selection));
        Self { toolkit, is_default, libraries, ..Self::default() }
    }
}

/// Empty for a selection without libraries.
pub fn libraries_digest(selection: &Selection) -> String {
    let names: Vec<&str> =
        selection.libraries.iter().filter_map(|(_, installed)| Some(installed.as_ref()?.name())).collect();
    if names.is_empty() { String::new() } else { digest(&names.join(" ")) }
}
