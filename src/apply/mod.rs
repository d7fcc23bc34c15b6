//! Carries out plans. Toolkits, libraries, compilers, local files and repairs all take this one way:
//! resolve, plan, and then either print the steps or take them.

mod announce;
mod arm_side;
mod borrow;
pub mod compiler;
mod components;
pub mod dependents;
mod execute;
pub mod fetch;
mod forward_compat;
mod from_file;
pub mod glibc_patch;
mod install;
mod installed_wheels;
mod python_pin;
mod steps;

mod merge;

mod prefix;
pub mod project;

mod reuse;

mod stubs;

mod validate;
pub mod verify;

use std::cell::RefCell;

use crate::model::origin::Archive;
use crate::plan::Step;
use crate::plan::{self, Inventory, PackageStep};
use crate::resolve::{Flags, Resolved, Resolver};
use crate::selection::Context;
use crate::store::{Installed, Store};
use crate::util::error::Result;
use crate::util::mode::Mode;
use std::path::PathBuf;

pub struct Installer<'a> {
    pub resolver: Resolver<'a>,
    pub context: &'a Context,
    pub mode: Mode,
    pub keep_downloads: bool,

    /// The steps that were taken, or would be in a dry run.
    steps: RefCell<Vec<Step>>,
}

impl<'a> Installer<'a> {
    pub fn new(context: &'a Context, flags: Flags, mode: Mode) -> Result<Self> {
        Ok(Self {
            resolver: Resolver::new(context, flags)?,
            context,
            mode,
            keep_downloads: false,

            steps: RefCell::default(),
        })
    }

    /// What was fetched, or would be.
    pub fn fetched(&self) -> Vec<Archive> {
        let mut fetched = Vec::new();
        for PackageStep { resolved, archives, .. } in self.package_steps() {
            fetched.extend(archives.into_iter().filter(|archive| self.installed_wheel(&resolved, archive).is_none()));
        }
        fetched
    }

    /// The project's files that were written, or would be.
    pub fn written(&self) -> Vec<PathBuf> {
        let path = |step: &Step| if let Step::File(edit) = step { Some(edit.path.clone()) } else { None };
        self.steps.borrow().iter().filter_map(path).collect()
    }

    fn package_steps(&self) -> Vec<PackageStep> {
        let package = |step: &Step| if let Step::Package(step) = step { Some((**step).clone()) } else { None };
        self.steps.borrow().iter().filter_map(package).collect()
    }

    /// Not counting those that only correct a receipt.
    pub fn steps_taken(&self) -> usize {
        self.package_steps().iter().filter(|step| !step.arriving.is_empty()).count()
    }

    fn inventory(&self, packages: &[Resolved]) -> Inventory {
        let mut inventory = Inventory::survey(self.context, packages);
        if self.mode == Mode::DryRun {
            self.package_steps().iter().for_each(|step| inventory.assume(step));
        }
        inventory
    }

    /// The prefix that holds a package now. `None` in a dry run that would create it.
    fn holder_of(&self, resolved: &Resolved) -> Option<Installed> {
        plan::holder(resolved, &Inventory::survey(self.context, &[])).cloned()
    }

    fn store(&self) -> &'a Store {
        &self.context.store
    }
}
