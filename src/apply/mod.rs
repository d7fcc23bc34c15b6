//! Applies plans to the store. Toolkits, libraries, compilers, supplied files and repairs all take this one way:
//! resolve, plan, and then either print the steps or carry them out.

mod announce;
mod borrow;
pub mod compiler;
mod components;
mod dependents;
mod execute;
mod fetch;
mod forward_compat;
mod from_file;
pub mod glibc_patch;
mod install;
pub mod link;
mod merge;
pub mod mirror;
mod prefix;
pub mod project;
pub mod prune;
mod reuse;
pub mod self_update;
mod stubs;
pub mod uninstall;
mod validate;
pub mod verify;

use std::cell::RefCell;

use crate::model::origin::Archive;
use crate::plan::{self, Inventory, Step};
use crate::resolve::{Flags, Resolution, Resolved, Resolver};
use crate::selection::Context;
use crate::store::{Installed, Store};
use crate::util::error::{Error, Result};
use crate::util::mode::Mode;
pub use install::Outcome;

pub struct Installer<'a> {
    pub resolver: Resolver<'a>,
    pub context: &'a Context,
    pub mode: Mode,
    pub keep_downloads: bool,
    /// Whether a first toolkit becomes the default.
    pub may_set_default: bool,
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
            may_set_default: true,
            steps: RefCell::default(),
        })
    }

    /// What was fetched, or would be.
    pub fn fetched(&self) -> Vec<Archive> {
        self.steps.borrow().iter().flat_map(|step| step.archives.clone()).collect()
    }

    /// Not counting those that only correct a receipt.
    pub fn steps_taken(&self) -> usize {
        self.steps.borrow().iter().filter(|step| !step.arriving.is_empty()).count()
    }

    /// Brings the store to what `resolve` says. If a source's archives turn out to be absent or unusable,
    /// that source is ruled out and `resolve` runs again.
    fn resolve_and_install(&self, resolve: impl Fn(&Resolver) -> Result<Resolution>) -> Result<Resolution> {
        self.resolver.search.forget_failures();
        loop {
            let resolution = resolve(&self.resolver)?;
            let steps = plan::plan(&resolution, &self.inventory(&resolution.packages));
            let Some((failed, cause)) = self.take_until_failure(steps) else { return Ok(resolution) };
            match failed.found_at {
                Some(source) if cause.allows_another_source() => {
                    self.resolver.search.rule_out(failed.package.product.name(), source, cause);
                }
                _ => return Err(cause),
            }
        }
    }

    fn take_until_failure(&self, steps: Vec<Step>) -> Option<(Resolved, Error)> {
        for step in steps {
            let taken = match self.mode {
                Mode::Real => self.execute(&step),
                Mode::DryRun => self.announce(&step).map(|()| Some(step.clone())),
            };
            match taken {
                Ok(taken) => self.steps.borrow_mut().extend(taken),
                Err(cause) => return Some((step.resolved, cause)),
            }
        }
        None
    }

    fn inventory(&self, packages: &[Resolved]) -> Inventory {
        let mut inventory = Inventory::survey(self.context, packages);
        if self.mode == Mode::DryRun {
            self.steps.borrow().iter().for_each(|step| inventory.assume(step));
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
