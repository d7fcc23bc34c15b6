//! Changes that install nothing: removing, linking, mirroring, and updating cudaup itself.

pub mod link;
pub mod mirror;
pub mod prune;
pub mod self_update;
pub mod uninstall;
