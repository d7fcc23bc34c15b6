//! What each shell has to provide.

use crate::environment::watch_list::WatchList;
use crate::util::error::Result;
use crate::util::vars::Vars;
use std::path::{Path, PathBuf};

pub trait Shell: Sync {
    fn name(&self) -> &'static str;

    fn language(&self) -> &'static dyn Language;

    /// The code that follows the pins. `@CUDAUP@` in it stands for the executable.
    fn hook(&self) -> &'static str;

    /// The rc file, then the login profile, which is all that cron and batch jobs read.
    fn start_up_files(&self, home: &Path, vars: &Vars) -> Vec<PathBuf>;

    /// Files that it no longer reads, and that an earlier `setup` may have changed.
    fn hidden_start_up_files(&self, _home: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The file that a command over ssh reads, if `start_up_files` would not reach such a command.
    fn remote_start_up_file(&self, _home: &Path, _vars: &Vars) -> Option<PathBuf> {
        None
    }

    /// The script that completes cudaup's arguments. It may ask cudaup, with `variable` set.
    fn completions(&self, variable: &str, commands: &[&str]) -> Result<Vec<u8>>;
}

/// A way to write variables. Values stay text, whatever they hold.
pub trait Syntax: Sync {
    /// A line that sets a variable, or unsets it.
    fn assignment(&self, name: &str, value: Option<&[u8]>) -> Result<Vec<u8>>;

    /// Whether what is written may be read a second time, and then has to replace its earlier self.
    fn carries_state(&self) -> bool {
        true
    }
}

/// The syntax of shell code, which several shells may share.
pub trait Language: Syntax {
    fn word(&self, value: &[u8]) -> Vec<u8>;

    /// The name and the template of the file that the line in the rc file reads.
    fn init_file(&self) -> (&'static str, &'static str);

    /// The line that reads the file `word`, if it is there.
    fn guarded_source(&self, word: &[u8]) -> Vec<u8>;

    fn source_command(&self) -> &'static str;

    /// A line that sets a variable unless it is set.
    fn default_assignment(&self, name: &str, value: &[u8]) -> Vec<u8>;

    /// Code that teaches the hook to see, without a process, that nothing has changed. Stamps go into `folder`.
    fn watch_list_check(&self, watch_list: &WatchList, folder: &Path) -> Option<Vec<u8>>;
}

pub(super) fn registration(completer: &dyn clap_complete::env::EnvCompleter, variable: &str) -> Result<Vec<u8>> {
    let mut script = Vec::new();
    completer.write_registration(variable, "cudaup", "cudaup", "cudaup", &mut script)?;
    Ok(script)
}

pub(super) fn line(start: &str, value: &[u8]) -> Vec<u8> {
    [start.as_bytes(), value, b"\n"].concat()
}
