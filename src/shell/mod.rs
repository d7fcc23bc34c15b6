//! The shells: the code that each reads, and the files that it starts with.

mod bash;
mod fish;
pub mod formats;
mod interface;
mod posix;
mod rc_file;
pub mod setup;
mod stamps;
mod tcsh;
mod zsh;

use std::ffi::OsStr;
use std::path::Path;

use crate::util::error::Result;
use crate::util::vars::Vars;
pub use interface::{Language, Shell, Syntax};

pub const SHELLS: &[&dyn Shell] = &[&bash::Bash, &zsh::Zsh, &fish::Fish, &tcsh::Tcsh("tcsh"), &tcsh::Tcsh("csh")];

/// The hook's `cudaup` function sets this to its shell's name.
pub const HOOKED: &str = "_CUDAUP_HOOKED";

pub fn named(name: &str) -> Option<&'static dyn Shell> {
    SHELLS.iter().copied().find(|shell| shell.name().eq_ignore_ascii_case(name))
}

/// The language of the shell `name`; that of sh for any other name.
pub fn language_of(name: &str) -> &'static dyn Language {
    named(name).map_or(&posix::Posix, |shell| shell.language())
}

pub fn hook_script(shell: &dyn Shell, executable: &Path) -> Vec<u8> {
    let word = shell.language().word(executable.as_os_str().as_encoded_bytes());
    shell.hook().split("@CUDAUP@").map(str::as_bytes).collect::<Vec<_>>().join(&word[..])
}

/// Code that gives each of `names` its value in `vars`, or unsets it.
pub fn assignments<'a>(syntax: &dyn Syntax, vars: &Vars, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<u8>> {
    let mut code = Vec::new();
    for name in names {
        code.extend(syntax.assignment(name, vars.raw(name).map(OsStr::as_encoded_bytes))?);
    }
    Ok(code)
}

/// Code that turns `old` into `new`; none if they are the same.
pub fn difference(syntax: &dyn Syntax, old: &Vars, new: &Vars) -> Result<Vec<u8>> {
    let removed = old.0.keys().filter(|name| !new.0.contains_key(*name));
    let changed = new.0.keys().filter(|name| old.0.get(*name) != new.0.get(*name));
    assignments(syntax, new, changed.chain(removed).filter_map(|name| name.to_str()))
}
