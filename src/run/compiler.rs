//! A host compiler that both nvcc and PyTorch accept. PyTorch states its bounds in its own files.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::config::HostCompiler;
use crate::environment::host_compiler::{self, Compiler};
use crate::environment::{Environment, Options, Purpose};
use crate::model::version::Version;
use crate::selection::Selection;
use crate::util::error::Result;
use crate::util::{files, text};

fn is_users_choice(environment: &Environment) -> bool {
    ["CC", "CXX"].iter().any(|name| environment.users_vars.get(name).is_some())
        || host_compiler::user_chose(&environment.users_vars, &[])
}

fn current(environment: &Environment, selection: &Selection) -> Option<Compiler> {
    let wish = environment.context.host_compiler(selection.asked.project.as_ref()).ok()?;
    host_compiler::current(environment.context, &environment.users_vars, selection.toolkit.as_ref()?, &wish)
}

/// PyTorch and the cc crate hand nvcc the compiler in `CC` or `CXX`, else the system's default.
pub fn needs_naming(environment: &Environment, selection: &Selection) -> bool {
    let is_default = |compiler: &Compiler| {
        environment.users_vars.program("g++").is_some_and(|cxx| files::same_file(&cxx, &compiler.cxx))
    };
    !is_users_choice(environment) && current(environment, selection).is_some_and(|compiler| !is_default(&compiler))
}

/// The gcc to take instead of the toolkit's own choice, if the installed PyTorch would refuse that.
pub fn for_framework(environment: &Environment, selection: &Selection, command: &[OsString]) -> Result<Option<u32>> {
    let wish = environment.context.host_compiler(selection.asked.project.as_ref())?;
    let Some(toolkit) = &selection.toolkit else { return Ok(None) };
    if wish != HostCompiler::Auto || is_users_choice(environment) {
        return Ok(None);
    }
    let python = environment.python(&selection.asked, Options { command, ..Purpose::Command.into() }).trusted;
    let torch =
        python.iter().flat_map(|python| &python.sites).map(|site| site.join("torch")).find(|torch| torch.is_dir());
    let Some((torch, gcc)) = torch.zip(current(environment, selection).and_then(|compiler| compiler.gcc)) else {
        return Ok(None);
    };
    let accepted = accepted_by(&torch, &toolkit.version);
    if accepted.contains(&gcc) {
        return Ok(None);
    }
    let newest = host_compiler::gcc_limit(&toolkit.root, &toolkit.version).unwrap_or(gcc).min(*accepted.end());
    let by_both = *accepted.start()..=newest;
    let present =
        host_compiler::present(environment.context, &environment.users_vars).into_iter().map(|(major, _)| major);
    Ok(present.chain([newest]).find(|major| by_both.contains(major)))
}

fn accepted_by(torch: &Path, cuda: &Version) -> RangeInclusive<u32> {
    let read = |name: &str| text::read_or_empty(&torch.join(name), 1 << 20);
    let oldest = oldest_gcc(&read("include/c10/util/C++17.h"));
    oldest.unwrap_or(0)..=newest_gcc(&read("utils/cpp_extension.py"), cuda).unwrap_or(u32::MAX)
}

/// From `#if … __GNUC__ < 9`.
fn oldest_gcc(header: &str) -> Option<u32> {
    Some(Version::leading(header.split_once("__GNUC__ < ")?.1)?.major())
}

/// From a line such as `'11.7': ((6, 0, 0), (12, 0)),`, whose upper bound is the first that is refused.
fn newest_gcc(module: &str, cuda: &Version) -> Option<u32> {
    let table = module.split_once("CUDA_GCC_VERSIONS")?.1.split_once('}')?.0;
    let row = table
        .lines()
        .find(|line| line.trim_start().trim_start_matches(['\'', '"']).starts_with(&format!("{}", cuda.series())))?;
    let (major, rest) = row.rsplit_once('(')?.1.split_once(',')?;
    let major: u32 = major.trim().parse().ok()?;
    let is_exclusive = rest.trim_start().starts_with("0)");
    Some(if is_exclusive { major.saturating_sub(1) } else { major })
}
