//! What an install has done, or would do.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;
use std::path::PathBuf;

use crate::model::compat::Capability;
use crate::model::library::LibraryRequest;
use crate::model::package::Package;
use crate::model::package::Product;
use crate::model::version::Version;
use crate::util::error::Error;
use crate::util::mode::Mode;

pub enum InstallEvent<'a> {
    Started { mode: Mode, title: &'a dyn Display },
    Download { size: Option<u64>, files: &'a [String] },
    Reused { count: usize, of: usize, from: &'a BTreeSet<&'a str> },
    Licence { product: &'a Product },
    WheelsAtHand { count: usize },
    OnlyMd5,
    Disk { needed: u64, free: u64 },
    WheelsNotLinked { cause: &'a Error },
    Borrowing { mode: Mode, parts: &'a [&'a str], python: &'a Path },
    CompilerUnavailable { cuda: &'a Version, gcc: u32, cause: &'a Error },
    HostCompiler { description: &'a str, reason: &'a str },
    NoHostCompiler { toolkit: &'a str, cause: &'a Error },
    SystemCompilerRejected { reason: &'a str },
    LockLeftStale { cause: &'a Error },
    ComponentsPresent { toolkit: &'a str, names: &'a [String] },
    ComponentsRemoved { toolkit: &'a str, names: &'a [String] },
    ProjectsUse { prefix: &'a Path, projects: &'a [PathBuf] },
    ProjectsLack { names: &'a [String], projects: &'a [PathBuf] },
    ComponentsAdded { toolkit: &'a str, names: &'a [String] },
    Installed { product: &'a Product, version: &'a Version, root: &'a Path, size: u64 },
    LibstdcxxTooOld { version: &'a str },
    ForwardCompatServes { driver: &'a str, cuda: &'a Version, needed: &'a Version, gpu: Option<&'a str> },
    ForwardCompatIncomplete { absent: &'a [String] },
    ForwardCompatDiscarded,
    LibrariesForStubs,
    DriverTooOld { cuda: &'a Version, driver: &'a str, cause: &'a str, newest: Option<&'a Version> },
    GpuUnsupported { cuda: &'a Version, gpu: &'a Capability },
    FileAlreadyInstalled { package: &'a Package },
    FileUnverified { sha256: &'a str },
    DuplicateFiles { archive: &'a str, files: &'a [String] },
    MemberSkipped { archive: &'a str, oddity: &'a str },
    FileAndFolder { name: &'a str },
    LibraryLeftOut { request: &'a LibraryRequest, cause: &'a Error },
    FileEdited { summary: &'a str, path: &'a Path },
    WouldBeDefault { version: &'a Version },
    WouldWrite { path: &'a Path },
    OtherNvccStaysDefault { nvcc: &'a Path, default: &'a Version },
    NewDefault { default: &'a Version },
    DefaultYields { external: &'a dyn Display },
    WaitingForDriver,
}
