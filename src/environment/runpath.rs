//! Makes what is built record where the toolkit's libraries are, so that it starts without `LD_LIBRARY_PATH`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Change, Environment};
use crate::config::{Rpath, keys};
use crate::model::nvcc_flags::has_option;
use crate::selection::Selection;
use crate::store::shims::LINKERS;
use crate::util::error::Result;
use crate::util::vars::{self, Vars};

const VARIABLE: &str = "LD_RUN_PATH";
/// With any of these, nvcc stops before the host's linker. Each also has a form with two hyphens.
const EARLIER_PHASES: [&str; 25] = [
    "c",
    "compile",
    "dc",
    "device-c",
    "dw",
    "device-w",
    "dlink",
    "device-link",
    "lib",
    "E",
    "preprocess",
    "M",
    "generate-dependencies",
    "MM",
    "generate-nonsystem-dependencies",
    "cuda",
    "ptx",
    "cubin",
    "fatbin",
    "optix-ir",
    "ltoir",
    "V",
    "version",
    "h",
    "help",
];

impl Environment<'_> {
    /// The folders to record: the toolkit's, then those of the project's and the borrowed libraries in `vars`.
    pub fn runpath(&self, selection: &Selection, vars: &Vars) -> Result<Vec<PathBuf>> {
        let Some(toolkit) = &selection.toolkit else { return Ok(Vec::new()) };
        if self.context.settings.value(&keys::RPATH)? == Some(Rpath::Never) {
            return Ok(Vec::new());
        }
        let own_folders = self.context.own_folders();
        let mut for_linker = vars.list("LIBRARY_PATH");
        for_linker.retain(|folder| {
            !folder.ends_with("stubs")
                && Some(folder) != toolkit.lib.as_ref()
                && own_folders.iter().any(|own| folder.starts_with(own))
        });
        Ok(toolkit.lib.iter().cloned().chain(for_linker).collect())
    }

    /// For links that nvcc has no part in. Only GNU ld reads the variable, and only where no `-rpath` is given,
    /// so each linker on `PATH` gets a shim that passes it on as flags.
    pub fn runpath_changes(&self, folders: Vec<PathBuf>) -> Vec<Change> {
        if folders.is_empty() {
            return Vec::new();
        }
        let present = LINKERS.into_iter().filter(|linker| self.users_vars.program(linker).is_some());
        let shim_of = |linker| self.context.stores().map(|store| store.linker_shim(linker)).find(|shim| shim.exists());
        let shim_folders = present.filter_map(shim_of).filter_map(|shim| shim.parent().map(Path::to_owned));
        let after_users = [self.users_vars.list(VARIABLE), folders].concat();
        vec![Change::Set(VARIABLE, vars::join_list(&after_users)), Change::Prepend("PATH", shim_folders.collect())]
    }
}

pub fn nvcc_links(arguments: &[OsString]) -> bool {
    let has_input =
        arguments.iter().map(|word| word.to_string_lossy()).any(|word| !word.starts_with('-') && word.contains('.'));
    has_input && !has_option(arguments, &EARLIER_PHASES)
}

/// They go after the build's own, whose folders then come first.
pub fn nvcc_flags(folders: &[PathBuf]) -> Vec<OsString> {
    // nvcc splits the value at commas and spaces unless it is quoted, and then hands it to a shell.
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._-+@ ".contains(byte);
    let mut flags = Vec::new();
    for folder in folders.iter().filter(|folder| folder.as_os_str().as_encoded_bytes().iter().all(is_plain)) {
        let mut quoted = OsString::from("\"");
        quoted.push(folder);
        quoted.push("\"");
        let has_space = folder.as_os_str().as_encoded_bytes().contains(&b' ');
        flags.extend(["-Xlinker", "-rpath", "-Xlinker"].map(OsString::from));
        flags.push(if has_space { quoted } else { folder.into() });
    }
    flags
}

/// What a linker's shim adds to its arguments.
pub fn linker_flags(vars: &Vars, arguments: &[OsString]) -> Vec<OsString> {
    let has = |flags: &[&str]| arguments.iter().any(|word| flags.iter().any(|flag| word == flag));
    // A static program with a RUNPATH does not start.
    if !has(&["-shared", "-dynamic-linker", "--dynamic-linker"]) {
        return Vec::new();
    }
    vars.list(VARIABLE).into_iter().flat_map(|folder| ["-rpath".into(), folder.into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_links_gets_the_flags() {
        let cases = [
            ("a.cu -o a", true),
            ("-shared a.o b.o -lcublas", true),
            ("-run a.cu", true),
            ("-c a.cu", false),
            ("--device-link a.o", false),
            ("-lib a.o -o liba.a", false),
            ("--version", false),
            ("--list-gpu-arch", false),
        ];
        for (line, expected) in cases {
            assert_eq!(nvcc_links(&line.split(' ').map(OsString::from).collect::<Vec<_>>()), expected, "{line}");
        }
    }
}
