//! Puts the events of the lower layers into words, on stderr.

pub mod adaptation;
mod export;
mod files;
mod install;
mod once;
mod resolve;
mod run;

pub use adaptation::describe;

use crate::event::Event;

pub fn narrate(event: Event) {
    match event {
        Event::Install(event) => install::narrate(event),
        Event::Resolve(event) => resolve::narrate(event),
        Event::Run(event) => run::narrate(event),
        Event::Export(event) => export::narrate(event),
        Event::File(event) => files::narrate(event),
    }
}
