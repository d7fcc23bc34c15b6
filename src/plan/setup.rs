//! The steps that make a toolkit usable once its packages are there.

use std::rc::Rc;

use super::{Recheck, Step, Target};
use crate::config::{ForwardCompat, HostCompiler, keys};
use crate::environment::forward_compat::{Compat, record_of};
use crate::environment::{Environment, host_compiler};
use crate::host::driver::Driver;
use crate::model::compat::Fit;
use crate::model::version::Version;
use crate::selection::Reason;
use crate::selection::{Context, Toolkit};
use crate::store::compat_records::CompatRecord;
use crate::store::{Installed, PackageKind};
use crate::util::error::Result;

/// `adds_packages` says that earlier steps change the store, so that nothing here can be taken for settled.
pub fn setup_steps(context: &Context, target: &Rc<Target>, recheck: Recheck, adds_packages: bool) -> Result<Vec<Step>> {
    let (environment, asked) = (Environment::of(context), &target.asked);
    let settled = if recheck == Recheck::Never && !adds_packages { target.outcome.toolkit.as_ref() } else { None };
    let mut steps = Vec::new();
    if settled.is_none() || lacks_forward_compat(context, target)? {
        steps.push(Step::ForwardCompat(target.clone()));
    }
    let lacks_view = |toolkit: &Toolkit| {
        (toolkit.lib.is_some() && environment.view(toolkit).is_none())
            || context.stores().all(|store| !store.adapter_shim(crate::store::shims::NVIDIA_SMI).exists())
    };
    if context.store.is_writable() && settled.is_none_or(lacks_view) {
        steps.push(Step::Shims);
    }
    if settled.is_none() {
        steps.extend(asked.project.iter().map(|project| Step::RegisterProject(project.folder.clone())));
    }
    if recheck != Recheck::Never {
        steps.extend(first_default(context, target).map(Step::Default));
    }
    let wish = context.host_compiler(asked.project.as_ref())?;
    let lacks_compiler = |toolkit: &Toolkit| {
        wish != HostCompiler::None && host_compiler::current(context, &environment.users_vars, toolkit, &wish).is_none()
    };
    if settled.is_none_or(lacks_compiler) {
        steps.push(Step::HostCompiler(target.clone(), recheck));
    }
    let lacks_links =
        |toolkit: &Toolkit| environment.borrowing_of_commands(asked, toolkit).is_some_and(|it| it.needs_writing());
    if settled.is_none_or(lacks_links) {
        steps.push(Step::WheelLinks(target.clone()));
    }
    Ok(steps)
}

fn first_default(context: &Context, target: &Target) -> Option<Version> {
    // One from a file is there already.
    let root = target.outcome.toolkit.as_ref().map(|toolkit| &toolkit.root);
    let is_new = |installed: Installed| target.package.is_none() && Some(&installed.root) == root;
    let is_first = context.store.contents(PackageKind::Toolkits).all(|installed| installed.is_ok_and(is_new));
    let will_be_own = target.outcome.toolkit.as_ref().is_none_or(|toolkit| toolkit.own().is_some());
    let version = target.asked.request.version().cloned().unwrap_or_else(|| target.outcome.version.series());
    let is_for_environment = matches!(target.asked.reason, Reason::EnvironmentPin(_));
    (is_first && will_be_own && !is_for_environment && context.settings.origin(&keys::DEFAULT).is_none())
        .then_some(version)
}

/// Whether some machine needs a package, and no earlier search has settled the matter. It reads files only.
fn lacks_forward_compat(context: &Context, target: &Target) -> Result<bool> {
    let setting = context.settings.value(&keys::FORWARD_COMPAT)?.unwrap_or_default();
    let is_installed = |name: &String| Compat::all(context).iter().any(|package| package.installed.name() == name);
    let is_unsettled = |machine: &Driver| {
        let Some(node) = machine.node() else { return false };
        let needed = Environment::of(context).needed_cuda(&target.asked, &target.outcome.version);
        let is_settled = |record: CompatRecord| {
            !record.was_out_of_reach
                && record.needed.major() >= needed.major()
                && record.chosen.iter().all(is_installed)
                && !record.has_failed_choice()
        };
        let is_wanted = setting == ForwardCompat::Always || machine.level.fit(&needed) == Fit::TooOld;
        is_wanted && !record_of(context, node).is_some_and(is_settled)
    };
    let own = Driver::from_files(&context.vars);
    Ok(setting != ForwardCompat::Never && context.described_machine()?.iter().chain([&own]).any(is_unsettled))
}
