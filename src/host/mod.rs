//! Reads this machine: its driver, its loader, and the toolkits that others put on it.

pub mod binary;
pub mod bundled;
pub mod cmake_cache;
pub mod compat_note;
pub mod compiler;
pub mod driver;
pub mod elf;
pub mod elf_writer;
pub mod fatbin;
pub mod layout;
pub mod ld_cache;
pub mod ld_debug;
pub mod libstdcxx;
pub mod loader;
pub mod memory;
pub mod namespace;
mod platform;
pub mod probe;
pub mod release;
pub mod runtime;
mod search_rule;
pub mod toolkit_version;
pub mod toolkits;
