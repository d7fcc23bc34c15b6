//! The host compiler that nvcc would run now.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::environment::host_compiler::Compiler;
use crate::host::toolkit_version::defined;
use crate::model::version::Version;
use crate::util::process;
use crate::util::vars::Vars;

pub struct ActiveCompiler {
    pub path: PathBuf,
    /// `None` for clang, and for a compiler that does not answer.
    pub gcc: Option<Version>,
    pub compiles_cxx: bool,
    /// The variable that named it, if the user did.
    pub named_by: Option<&'static str>,
}

impl ActiveCompiler {
    /// `chosen` is cudaup's choice for the toolkit in use.
    pub fn find(vars: &Vars, chosen: Option<Compiler>) -> Option<Self> {
        let in_flags = |name: &'static str| {
            let flags = vars.text(name)?.replace('=', " ");
            let mut words =
                flags.split_whitespace().skip_while(|word| !matches!(*word, "-ccbin" | "--compiler-bindir"));
            Some((words.nth(1)?.to_owned(), name))
        };
        let named = ["NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"].into_iter().find_map(in_flags);
        let named =
            named.or_else(|| ["NVCC_CCBIN", "CUDAHOSTCXX"].into_iter().find_map(|name| Some((vars.text(name)?, name))));
        let path = match (&named, chosen) {
            (Some((program, _)), _) => vars.program(program).or_else(|| vars.program(&format!("{program}/gcc")))?,
            (None, Some(chosen)) => chosen.cxx,
            (None, None) => vars.program("gcc")?,
        };
        let macros = |language| {
            let mut command = Command::new(&path);
            process::run(command.args(["-dM", "-E", "-x", language, "/dev/null"]), Duration::from_millis(600)).ok()
        };
        let cxx = macros("c++")?;
        let compiles_cxx = cxx.succeeded() || cxx.timed_out;
        let macros = if compiles_cxx { cxx } else { macros("c")? }.output;
        let is_clang = macros.contains("__clang__");
        let gcc = if is_clang { None } else { defined(&macros, "__GNUC__").zip(defined(&macros, "__GNUC_MINOR__")) };
        Some(Self {
            path,
            gcc: gcc.map(|(major, minor)| Version::new(&[major, minor])),
            compiles_cxx,
            named_by: named.map(|(_, name)| name),
        })
    }
}
