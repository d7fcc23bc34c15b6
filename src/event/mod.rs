//! What the lower layers tell of their work. Only `cli/narration` puts it into words.

mod adaptation;
mod export;
mod files;
mod install;
mod resolve;
mod run;

use std::sync::OnceLock;

pub use adaptation::{Adaptation, NoNamespace};
pub use export::ExportEvent;
pub use files::FileEvent;
pub use install::InstallEvent;
pub use resolve::ResolveEvent;
pub use run::RunEvent;

pub enum Event<'a> {
    Install(InstallEvent<'a>),
    Resolve(ResolveEvent<'a>),
    Run(RunEvent<'a>),
    Export(ExportEvent<'a>),
    File(FileEvent<'a>),
}

static REPORTER: OnceLock<fn(Event)> = OnceLock::new();

/// Without a reporter, events are dropped.
pub fn set_reporter(reporter: fn(Event)) {
    REPORTER.get_or_init(|| reporter);
}

fn report(event: Event) {
    if let Some(reporter) = REPORTER.get() {
        reporter(event);
    }
}

impl InstallEvent<'_> {
    pub fn report(self) {
        report(Event::Install(self));
    }
}

impl ResolveEvent<'_> {
    pub fn report(self) {
        report(Event::Resolve(self));
    }
}

impl RunEvent<'_> {
    pub fn report(self) {
        report(Event::Run(self));
    }
}

impl ExportEvent<'_> {
    pub fn report(self) {
        report(Event::Export(self));
    }
}

impl FileEvent<'_> {
    pub fn report(self) {
        report(Event::File(self));
    }
}
