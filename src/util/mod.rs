//! Errors, files, text and the terminal. Knows nothing of CUDA.

pub mod digest;
pub mod error;
pub mod files;
pub mod mode;
pub mod parallel;
pub mod process;
pub mod runtime_dir;
pub mod table;
pub mod text;
pub mod toml_file;
pub mod ui;
pub mod vars;
