//! Writes a project's pin in the forms that other tools read.

pub mod jupyter;
