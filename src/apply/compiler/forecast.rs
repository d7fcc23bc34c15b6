//! For a dry run: the gcc that an install would fetch, as far as that shows without a trial compile.

use super::present::present;
use crate::apply::Installer;
use crate::config::HostCompiler;
use crate::environment::Environment;
use crate::environment::host_compiler::{gcc_limit, gcc_range};
use crate::event::InstallEvent;
use crate::host::compiler::{Family, identify};
use crate::plan::{Outcome, Recheck};
use crate::project::lock::LockedToolkit;
use crate::selection::ToolkitRequest;
use crate::store::receipt::CompilerKind;
use crate::util::error::{Kind, Result};
use crate::util::files;

/// What a machine has.
struct Compilers {
    default: Option<(Family, u32)>,
    /// The majors of the other gcc installations.
    others: Vec<u32>,
}

impl Installer<'_> {
    pub(in crate::apply) fn foresee_host_compiler(
        &self,
        outcome: &Outcome,
        asked: &ToolkitRequest,
        recheck: Recheck,
    ) -> Result<()> {
        let (wish, vars) =
            (self.context.host_compiler(asked.project.as_ref())?, Environment::of(self.context).users_vars);
        let mut limit = gcc_range(&outcome.version).map(|(_, newest)| newest);
        if let Some(toolkit) = &outcome.toolkit {
            let recorded = self.recorded(toolkit).filter(|choice| choice.kind != CompilerKind::Default);
            let keeps_own = recorded.is_some_and(|choice| files::is_executable(&toolkit.root.join(choice.path)));
            if self.is_settled(toolkit, &wish, &vars) && (keeps_own || recheck != Recheck::Always) {
                return Ok(());
            }
            limit = gcc_limit(&toolkit.root, &toolkit.version);
        }
        let default = vars.program("g++").and_then(|cxx| identify(&cxx));
        let machine = Compilers {
            default: default.map(|(family, version)| (family, version.major())),
            others: present(self.context, &vars, asked.locked()).into_iter().map(|(major, _)| major).collect(),
        };
        let Some(major) = to_fetch(&wish, limit, &machine, asked.locked().and_then(LockedToolkit::gcc_major)) else {
            return Ok(());
        };
        match self.managed_compiler(major, asked.locked()) {
            Err(cause) if cause.kind == Kind::Stale || wish != HostCompiler::Auto => return Err(cause),
            Err(cause) => {
                InstallEvent::CompilerUnavailable { cuda: &outcome.version, gcc: major, cause: &cause }.report()
            }
            Ok(_) => {}
        }
        Ok(())
    }
}

/// `limit` is the newest gcc that the toolkit accepts.
fn to_fetch(wish: &HostCompiler, limit: Option<u32>, machine: &Compilers, locked: Option<u32>) -> Option<u32> {
    match wish {
        HostCompiler::Gcc(major) => {
            let is_there = machine.default == Some((Family::Gcc, *major)) || machine.others.contains(major);
            (!is_there).then_some(*major)
        }
        HostCompiler::Auto => {
            let limit = limit?;
            let default_fits = machine.default.is_some_and(|(family, major)| family == Family::Clang || major <= limit);
            let is_there = default_fits || machine.others.iter().any(|major| *major <= limit);
            (!is_there).then_some(locked.unwrap_or(limit))
        }
        HostCompiler::None | HostCompiler::Path(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gcc_is_fetched_only_where_none_fits() {
        let (auto, gcc_14) = (HostCompiler::Auto, Some((Family::Gcc, 14)));
        let cases = [
            (&auto, gcc_14, vec![], None, Some(11)),
            (&auto, gcc_14, vec![], Some(10), Some(10)),
            (&auto, gcc_14, vec![13, 9], None, None),
            (&auto, Some((Family::Clang, 14)), vec![], None, None),
            (&auto, None, vec![], None, Some(11)),
            (&HostCompiler::Gcc(9), Some((Family::Clang, 9)), vec![10], None, Some(9)),
            (&HostCompiler::Gcc(9), gcc_14, vec![9], None, None),
            (&HostCompiler::None, None, vec![], None, None),
        ];
        for (wish, default, others, locked, expected) in cases {
            assert_eq!(
                to_fetch(wish, Some(11), &Compilers { default, others }, locked),
                expected,
                "{wish} {default:?}"
            );
        }
    }
}
