//! The host compiler that nvcc would run now.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::environment::host_compiler::Compiler;
use crate::host::compiler::{Family, from_macros, macros_command};
use crate::model::version::Version;
use crate::util::vars::Vars;
use crate::util::{files, process, text};

pub struct ActiveCompiler {
    pub path: PathBuf,
    /// `None` for clang, and for a compiler that does not answer.
    pub gcc: Option<Version>,
    pub compiles_cxx: bool,
    /// Nobody names it to nvcc.
    pub is_nvccs_choice: bool,
    /// The variable that named it, if the user did.
    pub named_by: Option<&'static str>,
}

impl ActiveCompiler {
    /// `chosen` is cudaup's choice for the toolkit in use, and `root` is that toolkit.
    pub fn find(vars: &Vars, chosen: Option<Compiler>, root: Option<&Path>) -> Option<Self> {
        let in_flags = |name: &'static str| {
            let flags = vars.text(name)?.replace('=', " ");
            let mut words =
                flags.split_whitespace().skip_while(|word| !matches!(*word, "-ccbin" | "--compiler-bindir"));
            Some((words.nth(1)?.to_owned(), name))
        };
        let named = ["NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"].into_iter().find_map(in_flags);
        let named =
            named.or_else(|| ["NVCC_CCBIN", "CUDAHOSTCXX"].into_iter().find_map(|name| Some((vars.text(name)?, name))));
        let is_nvccs_choice = named.is_none() && chosen.is_none();
        let path = match (&named, chosen) {
            (Some((program, _)), _) => vars.program(program).or_else(|| vars.program(&format!("{program}/gcc")))?,
            (None, Some(chosen)) => chosen.cxx,
            (None, None) => root.and_then(own_gcc).or_else(|| vars.program("gcc"))?,
        };
        let macros = |language| process::run(&mut macros_command(&path, language), Duration::from_millis(600)).ok();
        let cxx = macros("c++")?;
        let compiles_cxx = cxx.succeeded() || cxx.timed_out;
        let macros = if compiles_cxx { cxx } else { macros("c")? }.output;
        let gcc = from_macros(&macros).filter(|(family, _)| *family == Family::Gcc);
        Some(Self {
            is_nvccs_choice,
            path,
            gcc: gcc.map(|(_, version)| version),
            compiles_cxx,
            named_by: named.map(|(_, name)| name),
        })
    }
}

/// nvcc's profile can put folders before `PATH`. Debian's does, and its `/usr/bin/nvcc` is a script that starts the real one.
fn own_gcc(root: &Path) -> Option<PathBuf> {
    let called = root.join("bin/nvcc");
    let script = text::decode(&files::read_start(&called, 4_000).ok()?);
    let started = script
        .split([' ', '"', '\n'])
        .map(PathBuf::from)
        .find(|word| script.starts_with("#!") && word.is_absolute() && word.ends_with("nvcc"));
    let bin = files::real(&started.unwrap_or(called)).parent()?.to_owned();
    let profile = text::read_or_empty(&bin.join("nvcc.profile"), 64_000).replace("$(_HERE_)", &bin.to_string_lossy());
    let (_, folders) = profile.lines().find(|line| line.starts_with("PATH"))?.split_once("+=")?;
    folders
        .split(':')
        .map(|folder| Path::new(folder.trim()).join("gcc"))
        .find(|gcc| gcc.is_absolute() && files::is_executable(gcc))
}
