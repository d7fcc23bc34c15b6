//! The machine that the code is to run on: this one, or the compute nodes that a login node's settings describe.

use super::Context;
use crate::config::keys;
use crate::host::driver::Driver;
use crate::util::error::Result;

impl Context {
    pub fn described_machine(&self) -> Result<Option<Driver>> {
        let version = self.settings.value(&keys::DRIVER)?.map(|version| version.0);
        let gpus = self.settings.value(&keys::GPU)?.map(|gpus| gpus.0).unwrap_or_default();
        Ok((version.is_some() || !gpus.is_empty()).then(|| Driver::described(version, gpus)))
    }

    /// A flag or a variable always stands in for this machine, and a settings file only where it has no GPU.
    pub fn stand_in_machine(&self) -> Result<Option<Driver>> {
        let origins = [self.settings.origin(&keys::DRIVER), self.settings.origin(&keys::GPU)];
        let is_given_now = origins.into_iter().flatten().any(|origin| origin.is_for_this_command());
        let Some(described) = self.described_machine()? else { return Ok(None) };
        Ok((is_given_now || Driver::from_files(&self.vars).gpus.is_empty()).then_some(described))
    }
}
