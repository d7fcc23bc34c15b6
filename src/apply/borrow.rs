//! Writes the links through which the linker and CMake find a Python environment's wheels.

use std::collections::BTreeMap;

use super::Installer;
use crate::environment::borrowing::Borrowing;
use crate::environment::{Environment, Purpose};
use crate::event::InstallEvent;
use crate::project::Project;
use crate::selection::{self, Reason, Toolkit, ToolkitRequest};
use crate::store::borrowed::{self, BorrowRecord};
use crate::util::error::Result;
use crate::util::mode::Mode;

impl Installer<'_> {
    /// For the environment that `exec` would use here. The toolkit works without, so a failure is only a warning.
    pub(super) fn link_wheels(&self, asked: &ToolkitRequest, toolkit: &Toolkit) {
        if let Err(cause) = self.try_to_link_wheels(asked, toolkit) {
            InstallEvent::WheelsNotLinked { cause: &cause }.report();
        }
    }

    fn try_to_link_wheels(&self, asked: &ToolkitRequest, toolkit: &Toolkit) -> Result<()> {
        self.forget_lost_lenders(asked)?;
        if let Some(borrowing) = self.borrowing(asked, toolkit) {
            self.write_links(&borrowing, toolkit)?;
            announce(Mode::Real, &borrowing);
        }
        Ok(())
    }

    pub(super) fn preview_wheel_links(&self, asked: &ToolkitRequest, toolkit: &Toolkit) {
        self.borrowing(asked, toolkit).iter().for_each(|borrowing| announce(Mode::DryRun, borrowing));
    }

    fn borrowing(&self, asked: &ToolkitRequest, toolkit: &Toolkit) -> Option<Borrowing> {
        let python = Environment::of(self.context).python(asked, Purpose::Command.into()).trusted?;
        Some(Borrowing::of(self.store(), asked, toolkit, &python))
    }

    fn forget_lost_lenders(&self, asked: &ToolkitRequest) -> Result<()> {
        let project = asked.project.as_ref().map(|project| &project.folder);
        for (folder, record) in self.store().borrowings() {
            if record.borrower.project.as_ref() == project && record.is_orphaned() {
                borrowed::remove(&folder)?;
            }
        }
        Ok(())
    }

    /// A toolkit or component that one project adds, or removes, changes what the others have to borrow.
    pub(super) fn update_borrowings(&self) {
        for (_, record) in self.store().borrowings() {
            // Where the environment itself has changed, it is for that project's own `install` to look at it again.
            if record.wheels.values().all(|info| info.exists()) {
                // Nor is another project's trouble this command's.
                let _ = self.update_borrowing(record);
            }
        }
    }

    fn update_borrowing(&self, record: BorrowRecord) -> Result<()> {
        let project = record.borrower.project.as_deref().map(Project::read).transpose()?;
        let asked = ToolkitRequest { request: record.request.clone(), reason: Reason::Argument, project };
        let toolkit = selection::find(self.context, &asked.request, asked.locked())?;
        let Some(toolkit) = toolkit.filter(|toolkit| toolkit.version.series() == record.borrower.series) else {
            return Ok(());
        };
        let borrowing = Borrowing::afresh(self.store(), record, &asked, &toolkit);
        if borrowing.needs_writing() {
            self.write_links(&borrowing, &toolkit)?;
        }
        Ok(())
    }

    fn write_links(&self, borrowing: &Borrowing, toolkit: &Toolkit) -> Result<()> {
        if borrowing.lenders.is_empty() {
            return borrowed::remove(&self.store().borrowed_by(&borrowing.record.borrower));
        }
        let mut links: BTreeMap<_, _> = borrowing.lenders.iter().flat_map(|lender| lender.names()).collect();
        // Some wheels repeat a header of the toolkit's.
        links.retain(|name, _| !name.starts_with("include/") || !toolkit.root.join(name).exists());
        self.store().write_borrowed(&borrowing.record, &links)
    }
}

fn announce(mode: Mode, borrowing: &Borrowing) {
    if borrowing.unlinked().next().is_some() {
        InstallEvent::Borrowing {
            mode,
            parts: &Vec::from_iter(borrowing.parts()),
            python: &borrowing.record.borrower.python,
        }
        .report();
    }
}
