//! bash.

use std::path::{Path, PathBuf};

use super::posix::Posix;
use super::{Language, Shell};
use crate::util::error::Result;
use crate::util::text;
use crate::util::vars::Vars;

pub struct Bash;

impl Shell for Bash {
    fn name(&self) -> &'static str {
        "bash"
    }

    fn language(&self) -> &'static dyn Language {
        &Posix
    }

    fn hook(&self) -> &'static str {
        concat!(include_str!("../../shims/hook.sh"), include_str!("../../shims/hook.bash"))
    }

    fn start_up_files(&self, home: &Path, _: &Vars) -> Vec<PathBuf> {
        let profile =
            [".bash_profile", ".bash_login"].map(|name| home.join(name)).into_iter().find(|file| file.exists());
        vec![home.join(".bashrc"), profile.unwrap_or(home.join(".profile"))]
    }

    fn hidden_start_up_files(&self, home: &Path) -> Vec<PathBuf> {
        vec![home.join(".bash_login"), home.join(".profile")]
    }

    /// Debian's and Ubuntu's `.bashrc` returns at its top in a shell that is not interactive.
    fn remote_start_up_file(&self, home: &Path, _: &Vars) -> Option<PathBuf> {
        let content = text::read_or_empty(&home.join(".bashrc"), 1 << 20);
        (content.contains("return") && (content.contains("$-") || content.contains("PS1")))
            .then(|| home.join(".bashrc"))
    }

    fn completions(&self, variable: &str, _: &[&str]) -> Result<Vec<u8>> {
        super::interface::registration(&clap_complete::env::Bash, variable)
    }
}
