//! Tells which host compiler a program is, from the macros that it predefines.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::toolkit_version::defined;
use crate::model::version::Version;
use crate::util::process;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Gcc,
    Clang,
}

/// The command that prints the predefined macros of `language`, as `-x` names it.
pub fn macros_command(compiler: &Path, language: &str) -> Command {
    let mut command = Command::new(compiler);
    command.args(["-dM", "-E", "-x", language, "/dev/null"]);
    command
}

/// clang defines gcc's macros too.
pub fn from_macros(macros: &str) -> Option<(Family, Version)> {
    let version = |major, minor| Some(Version::new(&[defined(macros, major)?, defined(macros, minor)?]));
    match version("__clang_major__", "__clang_minor__") {
        Some(clang) => Some((Family::Clang, clang)),
        None => Some((Family::Gcc, version("__GNUC__", "__GNUC_MINOR__")?)),
    }
}

pub fn identify(compiler: &Path) -> Option<(Family, Version)> {
    from_macros(&process::run(&mut macros_command(compiler, "c++"), Duration::from_secs(20)).ok()?.output)
}

/// `None` for any other compiler.
pub fn gcc_major(compiler: &Path) -> Option<u32> {
    identify(compiler).filter(|(family, _)| *family == Family::Gcc).map(|(_, version)| version.major())
}
