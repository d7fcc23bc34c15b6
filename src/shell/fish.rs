//! fish, and its language.

use std::path::{Path, PathBuf};

use super::interface::line;
use super::stamps::{self, Test, Unchanged};
use super::{Language, Shell, Syntax};
use crate::environment::watch_list::WatchList;
use crate::util::error::Result;
use crate::util::vars::Vars;

pub struct Fish;

impl Shell for Fish {
    fn name(&self) -> &'static str {
        "fish"
    }

    fn language(&self) -> &'static dyn Language {
        &Fish
    }

    fn hook(&self) -> &'static str {
        include_str!("../../shims/hook.fish")
    }

    fn start_up_files(&self, home: &Path, vars: &Vars) -> Vec<PathBuf> {
        let config = vars.config_home().unwrap_or(home.join(".config"));
        vec![config.join("fish/config.fish")]
    }

    fn completions(&self, variable: &str, _: &[&str]) -> Result<Vec<u8>> {
        super::interface::registration(&clap_complete::env::Fish, variable)
    }
}

impl Syntax for Fish {
    fn assignment(&self, name: &str, value: Option<&[u8]>) -> Result<Vec<u8>> {
        Ok(match value {
            // fish splits a variable whose name ends in PATH at its colons.
            Some(value) => line(&format!("set -gx {name} "), &self.word(value)),
            None => line("set -e -g ", name.as_bytes()),
        })
    }
}

impl Language for Fish {
    fn word(&self, value: &[u8]) -> Vec<u8> {
        let mut word = b"'".to_vec();
        for chunk in value.utf8_chunks() {
            word.extend(chunk.valid().replace('\\', r"\\").replace('\'', r"\'").bytes());
            word.extend(chunk.invalid().iter().flat_map(|byte| format!(r"'\X{byte:02x}'").into_bytes()));
        }
        word.push(b'\'');
        word
    }

    fn init_file(&self) -> (&'static str, &'static str) {
        ("init.fish", include_str!("../../shims/init.fish"))
    }

    fn guarded_source(&self, word: &[u8]) -> Vec<u8> {
        [b"if test -r ", word, b"; source ", word, b"; end"].concat()
    }

    fn source_command(&self) -> &'static str {
        "source"
    }

    fn default_assignment(&self, name: &str, value: &[u8]) -> Vec<u8> {
        [format!("test -n \"${name}\"; or set -gx {name} ").as_bytes(), &self.word(value)].concat()
    }

    fn watch_list_check(&self, watch_list: &WatchList, folder: &Path) -> Option<Vec<u8>> {
        // A word of fish's is always valid UTF-8.
        let text = |bytes: &[u8]| String::from_utf8_lossy(&self.word(bytes)).into_owned();
        let word = |path: &Path| text(path.as_os_str().as_encoded_bytes());
        let mut tests = vec![format!("test . -ef {}", word(&watch_list.cwd))];
        tests.extend(watch_list.variables.iter().map(|(name, value)| match value {
            Some(value) => format!("test \"x${name}\" = x{}", text(value.as_encoded_bytes())),
            None => format!("not set -q {name}"),
        }));
        tests.extend(stamps::tests(watch_list, folder)?.into_iter().map(|test| match test {
            Test::Unchanged(Unchanged { path, before, after }) => {
                format!("test {0} -nt {1} -a {0} -ot {2}", word(path), word(&before), word(&after))
            }
            Test::Exists(path) => format!("test -e {}", word(path)),
            Test::NoneOf(paths, _) => {
                format!("not path is -- {}", paths.into_iter().map(word).collect::<Vec<_>>().join(" "))
            }
        }));
        Some(format!("function _cudaup_is_calm\n{}\nend\n", tests.join("\nand ")).into_bytes())
    }
}
