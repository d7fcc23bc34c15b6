//! Real toolkits, compilers, build tools and wheels. They need conda-forge, PyPI and about 30 GB, so
//! they run on request: `cargo test --test real -- --ignored`.

#[path = "../support/mod.rs"]
mod support;

mod build_tools;
mod diagnosis;
mod exports;
mod host_compilers;
mod large_venvs;
mod libraries;
mod manual;
mod old_drivers;
mod old_projects;
mod packages;
mod pypi;
mod run;
mod ship;
mod slurm;
mod stock;
mod switching;
mod toolkits;
mod wheel;
mod wheels;
