//! Versions, platforms, components, libraries and the compatibility tables. Reads and writes nothing.

pub mod api;
pub mod arch;
pub mod compat;
pub mod component;
pub mod cuda_number;
pub mod driver_library;
pub mod forward;
pub mod framework;
pub mod gpu;
pub mod library;
pub mod nvcc_flags;
pub mod origin;
pub mod package;
pub mod platform;
pub mod providers;
pub mod status;
pub mod version;

pub mod wheel;
