//! Works out the whole change that a request calls for, as a list of steps. It reads, and writes nothing.

mod inventory;
mod package;
mod setup;
mod step;

pub use inventory::Inventory;
pub use package::{archives_with, holder, package_steps, step};
pub use setup::setup_steps;
pub use step::{Action, Outcome, PackageStep, Recheck, ReusedComponent, Step, Target};
