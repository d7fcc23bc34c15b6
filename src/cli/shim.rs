//! cudaup, when it is called by the name of a CUDA tool, of a linker, or of another program that it stands in front of.

use std::ffi::OsString;
use std::path::Path;

use crate::environment::{Environment, compiler_cache, runpath};
use crate::event::Adaptation;
use crate::host::namespace;
use crate::run::adapt::rules::Rules;
use crate::run::adapt::{flags, notices, nvidia_smi};
use crate::selection::Context;
use crate::store::views::View;
use crate::util::error::{Kind, Result, error};
use crate::util::process::{become_program, not_found};
use crate::util::ui;
use crate::util::vars::Vars;

const DEPTH: &str = "_CUDAUP_SHIM_DEPTH";
const MAX_DEPTH: u32 = 20;

pub fn run_tool(vars: Vars, tool: &str, command: &[OsString]) -> Result<()> {
    let depth = next_depth(&vars, tool)?;
    let view = View::of_shim(Path::new(&command[0]));
    let prepare = || {
        let context = Context::load(vars.clone())?.with_cached_lock().with_store_of(view.as_ref());
        Environment::of(&context).launch(tool, view.as_ref(), &command[1..])
    };
    let mut launch = prepare().map_err(not_found)?;
    if tool == "nvcc"
        && let Some(line) = compiler_cache::key_line(&launch, &vars)?
    {
        ui::print(line)?;
    }
    if tool == "nvcc"
        && let Some(rules) = Rules::of(&launch.vars)
    {
        notices::leave(&vars, &flags::of_nvcc(&rules, &mut launch.arguments, &vars));
    }
    launch.vars.set(DEPTH, depth.to_string());
    Err(become_program(launch.program.as_os_str(), &launch.arguments, &launch.vars))
}

pub fn run_linker(mut vars: Vars, linker: &str, arguments: &[OsString]) -> Result<()> {
    vars.set(DEPTH, next_depth(&vars, linker)?.to_string());
    let program = vars.command(linker).ok_or_else(|| not_found(error!("there is no {linker} on PATH")))?;
    Err(become_program(program.as_os_str(), &[arguments, &runpath::linker_flags(&vars, arguments)].concat(), &vars))
}

/// `which` is 0 for the C compiler, and 1 for the C++ one. A build folder may remember the shim after `run` has ended.
pub fn run_host_compiler(mut vars: Vars, which: usize, arguments: &[OsString]) -> Result<()> {
    let (usual, mut arguments) = (["gcc", "g++"][which], arguments.to_vec());
    vars.set(DEPTH, next_depth(&vars, usual)?.to_string());
    let mut command = Vec::new();
    if let Some(rules) = Rules::of(&vars) {
        notices::leave(&vars, &flags::of_host_compiler(&rules, &mut arguments, None));
        command.extend(rules.host_compilers[which].iter().map(OsString::from));
    }
    let program = if command.is_empty() { usual.into() } else { command.remove(0) };
    Err(become_program(&program, &[command, arguments].concat(), &vars))
}

pub fn run_nvidia_smi(vars: &Vars, arguments: &[OsString]) -> Result<()> {
    let rules = Rules::of(vars)
        .ok_or_else(|| not_found(error!("this nvidia-smi answers only under `cudaup run` with --gpu")))?;
    notices::leave(vars, &[Adaptation::NvidiaSmi { gpu: rules.gpus[0].clone() }]);
    ui::print(nvidia_smi::answer(
        &Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy().into_owned())),
        vars,
        &rules.cuda,
    )?)
}

/// The arguments are the toolkit, the names that are to lead to it, and the command, if any.
pub fn run_in_namespace(vars: &Vars, arguments: &[OsString]) -> Result<()> {
    let [target, names, command @ ..] = arguments else { return Err(error!("too few arguments").kind(Kind::Usage)) };
    namespace::enter(Path::new(target), &Vec::from_iter(names.to_string_lossy().split(':')))?;
    command.split_first().map_or(Ok(()), |(program, arguments)| Err(become_program(program, arguments, vars)))
}

fn next_depth(vars: &Vars, tool: &str) -> Result<u32> {
    let depth: u32 = vars.text(DEPTH).and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(error!("{tool} has called itself through cudaup's shim {MAX_DEPTH} times")
            .hint(format!("look for a script named {tool} on PATH that calls the shim"))
            .kind(Kind::Exit(126)));
    }
    Ok(depth + 1)
}
