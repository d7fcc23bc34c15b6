//! Finds out what is wrong with a machine's CUDA. Changes nothing and imports no framework.

mod build_tools;
pub mod checks;
pub mod facts;
mod faults;
mod finding;
pub mod fix;
mod host;
mod id;
pub mod inspect;
mod inventory;
pub mod log;
mod pins;
mod remedies;
pub mod render;
pub mod root_cause;
pub mod stack;
mod stock;
mod suppliers;
mod toolkit_choice;
pub mod trace;
pub mod watch;

use crate::host::driver::Driver;
use crate::host::ld_debug::LoaderLog;
use crate::selection::Context;
use facts::Facts;
pub use finding::{Finding, Severity};
pub use id::Id;

/// Runs every check. `described` stands for this machine's driver and GPUs, and `observed` is what a command loaded.
pub fn examine(context: &Context, described: Option<Driver>, observed: Option<LoaderLog>) -> (Facts<'_>, Vec<Finding>) {
    std::thread::scope(|scope| {
        let driver = scope.spawn(|| described.unwrap_or_else(|| Driver::probe(&context.vars)));
        let mut facts = Facts::survey(context, observed);
        facts.driver = driver.join().unwrap_or_default();
        let findings = root_cause::fold(checks::run(&facts));
        (facts, findings)
    })
}
