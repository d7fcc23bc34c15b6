//! A host compiler that both nvcc and PyTorch accept.

use std::ops::RangeInclusive;
use std::path::Path;
use std::path::PathBuf;

use super::Job;
use super::prepared::Adapted;
use crate::config::HostCompiler;
use crate::environment::Environment;
use crate::environment::host_compiler::{self, Compiler};
use crate::event::{Adaptation, RunEvent};
use crate::host::compiler::gcc_major;
use crate::python::torch::Torch;
use crate::selection::Selection;
use crate::util::error::Result;
use crate::util::files;
use crate::util::vars::Vars;

/// Who has set `CC` or `CXX`, or named nvcc's compiler.
enum Named {
    Nobody,
    Conda(PathBuf),
    User(Option<PathBuf>),
}

fn named(users_vars: &Vars) -> Named {
    let Some(value) = users_vars.text("CXX").or(users_vars.text("CC")) else {
        return if host_compiler::user_chose(users_vars, &[]) { Named::User(None) } else { Named::Nobody };
    };
    match users_vars.program(&value) {
        Some(program) if files::name(&program).contains("-conda") => Named::Conda(program),
        program => Named::User(program),
    }
}

pub fn current(environment: &Environment, selection: &Selection) -> Option<Compiler> {
    let wish = environment.context.host_compiler(selection.asked.project.as_ref()).ok()?;
    host_compiler::current(environment.context, &environment.users_vars, selection.toolkit.as_ref()?, &wish)
}

pub fn is_default(environment: &Environment, compiler: &Compiler) -> bool {
    environment.users_vars.program("g++").is_some_and(|cxx| files::same_file(&cxx, &compiler.cxx))
}

/// The majors of gcc that both the toolkit and the installed PyTorch take. `None` without a PyTorch.
fn accepted(job: &Job, selection: &Selection) -> Option<RangeInclusive<u32>> {
    let toolkit = selection.toolkit.as_ref()?;
    let by_torch = Torch::of(&job.python()?)?.gcc_range(&toolkit.version);
    Some(
        *by_torch.start()
            ..=host_compiler::gcc_limit(&toolkit.root, &toolkit.version).unwrap_or(u32::MAX).min(*by_torch.end()),
    )
}

/// The major of the gcc that the variables name, if it would be refused.
fn refused(program: &Path, accepted: &RangeInclusive<u32>) -> Option<u32> {
    gcc_major(program).filter(|gcc| !accepted.contains(gcc))
}

/// Whether `run` sets `CC` and `CXX`. PyTorch and the cc crate hand nvcc that compiler, else the system's default.
pub fn needs_naming(job: &Job, selection: &Selection, adapted: &mut Adapted) -> bool {
    let environment = Environment::of(job.context);
    let Some(compiler) = current(&environment, selection) else { return false };
    match (named(&environment.users_vars), accepted(job, selection)) {
        (Named::Nobody, _) => !is_default(&environment, &compiler),
        (Named::Conda(program), Some(accepted))
            if !job.as_written
                && let Some((refused, taken)) = refused(&program, &accepted).zip(gcc_major(&compiler.cxx)) =>
        {
            adapted.adaptations.push(Adaptation::HostCompilerForTorch { refused, taken });
            true
        }
        (Named::Conda(program) | Named::User(Some(program)), Some(accepted)) => {
            if let Some(gcc) = refused(&program, &accepted) {
                RunEvent::CompilerRefused { gcc, accepted: &accepted }.report();
            }
            false
        }
        _ => false,
    }
}

/// The gcc to take instead of the toolkit's own choice, if the installed PyTorch would refuse that.
pub fn for_framework(job: &Job, selection: &Selection) -> Result<Option<u32>> {
    let environment = Environment::of(job.context);
    let wish = job.context.host_compiler(selection.asked.project.as_ref())?;
    let (HostCompiler::Auto, Some(accepted)) = (wish, accepted(job, selection)) else { return Ok(None) };
    let is_ours_used = match named(&environment.users_vars) {
        Named::Nobody => true,
        Named::Conda(program) => refused(&program, &accepted).is_some(),
        Named::User(_) => false,
    };
    let gcc = current(&environment, selection).and_then(|compiler| compiler.gcc);
    if !is_ours_used || gcc.is_none_or(|gcc| accepted.contains(&gcc)) {
        return Ok(None);
    }
    let present = host_compiler::present(job.context, &environment.users_vars).into_iter().map(|(major, _)| major);
    let to_fetch = if *accepted.end() == u32::MAX { *accepted.start() } else { *accepted.end() };
    Ok(present.chain([to_fetch]).find(|major| accepted.contains(major)))
}
