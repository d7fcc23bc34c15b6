//! Gives a Python environment a toolkit.

use std::path::Path;

use super::Installer;
use crate::environment::borrowing::Borrowing;
use crate::environment::{Change, Environment, Options, Purpose};
use crate::model::version::Request;
use crate::plan::{Outcome, Recheck, Step};
use crate::project::file::FileEdit;
use crate::python::PythonEnv;
use crate::python::startup_file::{self, Variable};
use crate::selection::{Reason, ToolkitRequest};
use crate::util::error::Result;

impl Installer<'_> {
    /// `file` is the environment's start-up file.
    pub fn pin_environment(&self, python: &PythonEnv, file: &Path, request: Request) -> Result<Outcome> {
        let asked = ToolkitRequest { request, reason: Reason::EnvironmentPin(file.to_owned()), project: None };
        let outcome = self.install(&asked.clone().into(), None, Recheck::IfUnsettled)?;
        // The file names the prefix, so in a dry run there may be nothing to put into it yet.
        let content = if outcome.toolkit.is_some() { self.startup_file(python, asked)? } else { String::new() };
        let edit = FileEdit { replaces_link: true, ..FileEdit::new(file.to_owned(), content, None) };
        self.apply(None, || Ok((vec![Step::File(edit.clone())], outcome.clone())))
    }

    fn startup_file(&self, python: &PythonEnv, asked: ToolkitRequest) -> Result<String> {
        let selection = asked.select(self.context)?;
        let toolkit = selection.require_toolkit()?;
        let mut changes = Environment::of(self.context).changes(&selection, Options::from(Purpose::Export))?;
        changes.extend(Borrowing::of(self.store(), &selection.asked, toolkit, python).changes());
        let variable = |change: Change| match change {
            // The loader has read it before Python starts.
            Change::Prepend("LD_LIBRARY_PATH", _) | Change::Correct(..) => None,
            Change::Prepend(_, entries) if entries.is_empty() => None,
            // Packages call ninja by its name, which only an activated environment has on PATH.
            Change::Prepend("PATH", entries) => {
                Some(("PATH", Variable::Around(entries, vec![python.prefix.join("bin")])))
            }
            Change::Prepend(name, entries) => Some((name, Variable::Around(entries, Vec::new()))),
            Change::Set(name, value) => Some((name, Variable::Set(value))),
        };
        let variables: Vec<_> = changes.into_iter().filter_map(variable).collect();
        Ok(startup_file::content(&selection.asked.request, &toolkit.root.join("bin/nvcc"), &variables))
    }
}
