//! cudaup, when it is called by the name of a CUDA tool or of a linker.

use std::ffi::OsString;
use std::path::Path;

use crate::environment::{Environment, compiler_cache, runpath};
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
    launch.vars.set(DEPTH, depth.to_string());
    Err(become_program(launch.program.as_os_str(), &launch.arguments, &launch.vars))
}

pub fn run_linker(mut vars: Vars, linker: &str, arguments: &[OsString]) -> Result<()> {
    vars.set(DEPTH, next_depth(&vars, linker)?.to_string());
    let program = vars.command(linker).ok_or_else(|| not_found(error!("there is no {linker} on PATH")))?;
    Err(become_program(program.as_os_str(), &[arguments, &runpath::linker_flags(&vars, arguments)].concat(), &vars))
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
