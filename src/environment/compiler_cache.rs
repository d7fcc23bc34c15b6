//! Keeps ccache and sccache from serving the object of another toolkit or GPU.
//!
//! Both know a compiler by its file, and a shim is one file for all toolkits. A hit would also skip the shim's check.

use std::ffi::OsString;

use super::Change;
use super::Launch;
use crate::host::driver::Driver;
use crate::util::error::{Result, error};
use crate::util::vars::Vars;
use crate::util::{digest, files};

const CHECK_VARIABLE: &str = "CCACHE_COMPILERCHECK";
/// ccache runs these commands before each look-up, and hashes their output. The second is its own default check.
pub const CHECK: &str = "%compiler% --version; stat -Lc %s.%Y %compiler%";
const CHECK_WITH_CONTENT: &str = "%compiler% --version; cksum %compiler%";
/// In it, `run` tells the shims how to adapt a compiler's flags.
pub const RULES_VARIABLE: &str = "_CUDAUP_ADAPT";
/// These change what nvcc makes, and stand on no command line.
const HIDDEN_FLAGS: [&str; 5] =
    ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CUDAHOSTCXX", RULES_VARIABLE];

/// A command of the user's that runs the compiler does as well.
pub fn changes(users_vars: &Vars) -> Option<Change> {
    let check = match users_vars.text(CHECK_VARIABLE).as_deref() {
        _ if runs_compiler(users_vars) => return None,
        Some("content" | "none") => CHECK_WITH_CONTENT,
        _ => CHECK,
    };
    Some(Change::Set(CHECK_VARIABLE, check.into()))
}

fn runs_compiler(vars: &Vars) -> bool {
    let check = vars.text(CHECK_VARIABLE).unwrap_or_default();
    check.split(';').any(|command| command.trim_start().starts_with("%compiler%"))
}

/// The line to print ahead of nvcc's own output, if a cache is about to hash that.
pub fn key_line(launch: &Launch, callers_vars: &Vars) -> Result<Option<String>> {
    let has = |flags: &[&str]| launch.arguments.iter().any(|word: &OsString| flags.iter().any(|flag| word == flag));
    let (asks_version, preprocesses) = (has(&["--version", "-V", "-v"]), has(&["-E"]));
    if !asks_version && !preprocesses {
        return Ok(None);
    }
    let parent = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).unwrap_or_default();
    match files::name(&parent) {
        // ccache then compiles without its cache.
        "ccache" if preprocesses && !runs_compiler(callers_vars) => {
            Err(error!("without {CHECK_VARIABLE}, ccache cannot tell one toolkit's nvcc from another's")
                .run(format!("export {CHECK_VARIABLE}='{CHECK}'")))
        }
        "ccache" if launch.arguments.len() == 1 => Ok(Some(key(launch, ""))),
        "sccache" if preprocesses => Ok(Some(key(launch, &launch.program.to_string_lossy()))),
        _ => Ok(None),
    }
}

/// The GPUs count because `-arch=native` reads the same on every node.
fn key(launch: &Launch, toolkit: &str) -> String {
    let gpus: Vec<String> = Driver::from_files(&launch.vars).gpus.into_iter().map(|gpu| gpu.name).collect();
    let flags = HIDDEN_FLAGS.map(|name| launch.vars.text(name));
    format!("#pragma cudaup {}\n", digest::sha256(format!("{toolkit} {gpus:?} {flags:?}")))
}
