//! The inside of the `cudaup` executable.
//!
//! This library is internal: it is public only for the tests and fuzzers, and any release may change it.
//! The stable interface is the command line. `docs/architecture.md` describes the layers.

pub mod advice;
pub mod archive;
pub mod commands;
pub mod compat;
pub mod component;
pub mod context;
pub mod diagnose;
pub mod download;
pub mod elf;
pub mod environment;
pub mod error;
pub mod export;
pub mod files;
pub mod install;
pub mod library;
pub mod libstdcxx;
pub mod origin;
pub mod packages;
pub mod platform;
pub mod process;
pub mod project;
pub mod release;
pub mod selection;
pub mod settings;
pub mod sources;
pub mod store;
pub mod table;
pub mod text;
pub mod toml_file;
pub mod toolkit_version;
pub mod ui;
pub mod vars;
pub mod version;

use std::process::ExitCode;

pub fn run() -> ExitCode {
    match commands::dispatch(std::env::args_os().collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            ui::report(&error);
            ExitCode::from(error.status())
        }
    }
}
