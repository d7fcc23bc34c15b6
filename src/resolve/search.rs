//! Tries one source after another.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::event::ResolveEvent;
use crate::model::origin::SourceName;
use crate::source::Source;
use crate::util::error::{Error, Kind, Result, error};

#[derive(Default)]
pub struct SourceSearch {
    /// By product, the sources whose archives turned out to be absent or unusable.
    ruled_out: RefCell<BTreeMap<(&'static str, SourceName), Error>>,
}

impl SourceSearch {
    /// The answer of the first source that has `what`. Anything but absence, such as a bad checksum, ends the search.
    pub fn first<T>(
        &self,
        order: &[&dyn Source],
        (product, what): (&'static str, &str),
        attempt: impl Fn(&dyn Source) -> Result<T>,
    ) -> Result<T> {
        let mut failures: Vec<(SourceName, Error)> = Vec::new();
        for source in order {
            if let Some((previous, cause)) = failures.last() {
                ResolveEvent::SourceSkipped { source: previous, cause }.report();
            }
            let earlier = self.ruled_out.borrow().get(&(product, source.name())).cloned();
            match earlier.map_or_else(|| attempt(*source), Err) {
                Err(cause) if cause.allows_another_source() => failures.push((source.name(), cause)),
                result => return result,
            }
        }
        Err(nowhere(what, &failures))
    }

    pub fn rule_out(&self, product: &'static str, source: SourceName, cause: Error) {
        self.ruled_out.borrow_mut().insert((product, source), cause);
    }

    /// What failed for one request says nothing about the next.
    pub fn forget_failures(&self) {
        self.ruled_out.take();
    }
}

fn nowhere(what: &str, failures: &[(SourceName, Error)]) -> Error {
    let reasons: String = failures.iter().map(|(source, cause)| format!("\n  {source}: {cause}")).collect();
    // A source that could not be asked is the likelier one to have it.
    let with_hint = failures.iter().map(|(_, cause)| cause).filter(|cause| cause.hint.is_some());
    let hint = with_hint.min_by_key(|cause| cause.kind == Kind::Missing).and_then(|cause| cause.hint.clone());
    let hint = hint.unwrap_or("try another `--source`; `cudaup list --available` shows the releases".into());
    error!("cannot get {what}{reasons}").kind(Kind::Missing).hint(hint)
}
