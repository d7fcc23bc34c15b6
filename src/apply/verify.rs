//! Checks a prefix against its receipt and its name, and repairs it.

use super::{Installer, validate};
use crate::store::Installed;
use crate::util::error::Result;

#[derive(Debug, Default)]
pub struct Verification {
    /// Each file with what is wrong with it.
    pub damaged: Vec<(String, &'static str)>,
    /// What shows that it is something else than its name says. No repair helps with that.
    pub mislabel: Option<String>,
}

impl Verification {
    pub fn is_sound(&self) -> bool {
        self.damaged.is_empty() && self.mislabel.is_none()
    }
}

pub fn verify(installed: &Installed) -> Result<Verification> {
    let mut damaged = damaged_files(installed)?;
    // A change by another cudaup between reading the receipt and the files looks like damage once, not twice.
    if !damaged.is_empty() {
        damaged = damaged_files(installed)?;
    }
    // Damaged files are no evidence of anything else.
    let mislabel = if damaged.is_empty() { validate::mislabel(installed)? } else { None };
    Ok(Verification { damaged, mislabel })
}

impl Installer<'_> {
    /// Fetches only the components that have a damaged file. Returns what is still wrong.
    pub fn repair(&self, installed: &Installed) -> Result<Verification> {
        let report = verify(installed)?;
        if report.damaged.is_empty() || installed.shared {
            return Ok(report);
        }
        let names: Vec<String> = report.damaged.into_iter().map(|(name, _)| name).collect();
        self.resolve_and_install(|resolver| Ok(resolver.repair(installed, &names)?.into()))?;
        verify(installed)
    }
}

fn damaged_files(installed: &Installed) -> Result<Vec<(String, &'static str)>> {
    Ok(installed.receipt()?.faults(&installed.root).into_iter().map(|(name, fault)| (name.to_owned(), fault)).collect())
}
