//! Findings that several checks, or a check and a log, lead to.

pub mod architecture;
pub mod cpu_only;
pub mod driver;
pub mod loadable;
pub mod missing;
