//! The language of sh, which bash and zsh read too.

use std::ffi::OsString;
use std::path::Path;

use super::interface::line;
use super::stamps::{self, Test, Unchanged};
use super::{Language, Syntax};
use crate::environment::watch_list::WatchList;
use crate::util::error::Result;
use crate::util::text;

pub struct Posix;

impl Syntax for Posix {
    fn assignment(&self, name: &str, value: Option<&[u8]>) -> Result<Vec<u8>> {
        Ok(match value {
            Some(value) => line(&format!("export {name}="), &self.word(value)),
            None => line("unset ", name.as_bytes()),
        })
    }
}

impl Language for Posix {
    fn word(&self, value: &[u8]) -> Vec<u8> {
        text::shell_word(value)
    }

    fn init_file(&self) -> (&'static str, &'static str) {
        ("init.sh", include_str!("../../shims/init.sh"))
    }

    fn guarded_source(&self, word: &[u8]) -> Vec<u8> {
        [b"if [ -r ", word, b" ]; then . ", word, b"; fi"].concat()
    }

    fn source_command(&self) -> &'static str {
        "."
    }

    fn default_assignment(&self, name: &str, value: &[u8]) -> Vec<u8> {
        [format!("[ -n \"${{{name}-}}\" ] || export {name}=").as_bytes(), &self.word(value)].concat()
    }

    /// Only bash and zsh have the hook, so `[[` will do.
    fn watch_list_check(&self, watch_list: &WatchList, folder: &Path) -> Option<Vec<u8>> {
        let file_test = |left: &[u8], operator: &str, path: &Path| {
            [left, operator.as_bytes(), &self.word(path.as_os_str().as_encoded_bytes())].concat()
        };
        let compare = |path: &Path, operator: &str, stamp: &Path| file_test(&file_test(b"", "", path), operator, stamp);
        let is_unchanged = |Unchanged { path, before, after }| {
            [compare(path, " -nt ", &before), compare(path, " -ot ", &after)].join(&b" && "[..])
        };
        let spelled: String = watch_list.variables.keys().map(|name| format!("${{{name}+ {name}=${name}}}")).collect();
        let of_variable = |(name, value): (&String, &Option<OsString>)| {
            Some([b" ", name.as_bytes(), b"=", value.as_ref()?.as_encoded_bytes()].concat())
        };
        let values = watch_list.variables.iter().filter_map(of_variable).collect::<Vec<_>>().concat();
        let mut tests = vec![
            file_test(b".", " -ef ", &watch_list.cwd),
            [format!("\"{spelled}\" == ").as_bytes(), &self.word(&values)].concat(),
        ];
        for test in stamps::tests(watch_list, folder)? {
            match test {
                Test::Unchanged(file) => tests.push(is_unchanged(file)),
                Test::Exists(path) => tests.push(file_test(b"", "-e ", path)),
                Test::NoneOf(paths, shortcut) => {
                    let each =
                        paths.iter().map(|path| file_test(b"", "! -e ", path)).collect::<Vec<_>>().join(&b" && "[..]);
                    let first = shortcut.map(|folder| [&is_unchanged(folder)[..], b" || "].concat());
                    tests.push([b"( ", &first.unwrap_or_default()[..], &each, b" )"].concat());
                }
            }
        }
        Some([b"_cudaup_is_calm() { [[ ", &tests.join(&b" && "[..])[..], b" ]]; }\n"].concat())
    }
}
