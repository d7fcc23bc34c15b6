//! zsh.

use std::path::{Path, PathBuf};

use super::posix::Posix;
use super::{Language, Shell};
use crate::util::error::Result;
use crate::util::vars::Vars;

pub struct Zsh;

impl Shell for Zsh {
    fn name(&self) -> &'static str {
        "zsh"
    }

    fn language(&self) -> &'static dyn Language {
        &Posix
    }

    fn hook(&self) -> &'static str {
        concat!(include_str!("../../shims/hook.sh"), include_str!("../../shims/hook.zsh"))
    }

    fn start_up_files(&self, home: &Path, vars: &Vars) -> Vec<PathBuf> {
        let folder = vars.path("ZDOTDIR").unwrap_or(home);
        vec![folder.join(".zshrc"), folder.join(".zprofile")]
    }

    fn remote_start_up_file(&self, home: &Path, vars: &Vars) -> Option<PathBuf> {
        Some(vars.path("ZDOTDIR").unwrap_or(home).join(".zshenv"))
    }

    fn completions(&self, variable: &str, _: &[&str]) -> Result<Vec<u8>> {
        super::interface::registration(&clap_complete::env::Zsh, variable)
    }
}
