//! The inside of the `cudaup` executable.
//!
//! This library is internal: it is public only for the tests and fuzzers, and any release may change it.
//! The stable interface is the command line. `docs/architecture.md` describes the layers.

pub mod apply;
pub mod archive;
pub mod cli;
pub mod config;
pub mod detect;
pub mod diagnose;
pub mod download;
pub mod environment;
pub mod event;
pub mod export;
pub mod host;
pub mod maintenance;
pub mod model;
pub mod plan;
pub mod project;
pub mod python;
pub mod resolve;
pub mod run;
pub mod selection;
pub mod shell;
pub mod source;
pub mod store;
pub mod supervise;
pub mod util;

use std::process::ExitCode;

pub fn run() -> ExitCode {
    util::process::restore_child_signal();
    match cli::dispatch(std::env::args_os().collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            util::ui::report(&error);
            ExitCode::from(error.status())
        }
    }
}
