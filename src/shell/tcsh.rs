//! tcsh and csh, and their language.
//!
//! `eval` joins the lines of a command's output, so each statement ends with a semicolon and the hook has no comments.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Language, Shell, Syntax};
use crate::environment::watch_list::WatchList;
use crate::util::error::Result;
use crate::util::vars::Vars;

/// By the name that it goes by.
pub struct Tcsh(pub &'static str);

pub struct Csh;

impl Shell for Tcsh {
    fn name(&self) -> &'static str {
        self.0
    }

    fn language(&self) -> &'static dyn Language {
        &Csh
    }

    fn hook(&self) -> &'static str {
        include_str!("../../shims/hook.csh")
    }

    /// tcsh reads `.cshrc` only where there is no `.tcshrc`, and reads either in every shell.
    fn start_up_files(&self, home: &Path, _: &Vars) -> Vec<PathBuf> {
        let own = Some(home.join(".tcshrc"))
            .filter(|own| self.0 == "tcsh" && (own.exists() || !home.join(".cshrc").exists()));
        vec![own.unwrap_or(home.join(".cshrc"))]
    }

    fn completions(&self, _: &str, commands: &[&str]) -> Result<Vec<u8>> {
        Ok(format!("complete cudaup 'p/1/({})/';\n", commands.join(" ")).into_bytes())
    }
}

impl Syntax for Csh {
    fn assignment(&self, name: &str, value: Option<&[u8]>) -> Result<Vec<u8>> {
        Ok(match value {
            Some(value) => [b"setenv ", name.as_bytes(), b" ", &self.word(value), b";\n"].concat(),
            None => format!("unsetenv {name};\n").into_bytes(),
        })
    }
}

impl Language for Csh {
    /// Inside quotes, `!` still recalls history, and a setting decides what a backslash does.
    fn word(&self, value: &[u8]) -> Vec<u8> {
        let mut word = b"'".to_vec();
        for &byte in value {
            match byte {
                b'\'' | b'\\' | b'!' => word.extend([b'\'', b'\\', byte, b'\'']),
                b'\n' => word.extend(br"'$'\n''"),
                _ => word.push(byte),
            }
        }
        word.push(b'\'');
        word
    }

    fn init_file(&self) -> (&'static str, &'static str) {
        ("init.csh", include_str!("../../shims/init.csh"))
    }

    fn guarded_source(&self, word: &[u8]) -> Vec<u8> {
        [b"if ( -r ", word, b" ) source ", word].concat()
    }

    fn source_command(&self) -> &'static str {
        "source"
    }

    fn default_assignment(&self, name: &str, value: &[u8]) -> Vec<u8> {
        [format!("if ( ! $?{name} ) setenv {name} ").as_bytes(), &self.word(value)].concat()
    }

    /// tcsh reads a file's time itself, in whole seconds. Texts go into an array, so that the code holds none.
    fn watch_list_check(&self, watch_list: &WatchList, _: &Path) -> Option<Vec<u8>> {
        let mut words = Vec::new();
        let mut refer = |text: &[u8]| {
            words.push(self.word(text));
            format!("$_cudaup_words[{}]:q", words.len())
        };
        let here = watch_list.cwd.metadata().ok()?;
        let mut tests = vec![
            format!("-F . == {}:{}", here.dev(), here.ino()),
            format!("-e {}", refer(watch_list.cwd.as_os_str().as_encoded_bytes())),
        ];
        for (name, value) in &watch_list.variables {
            tests.extend(value.as_ref().map(|value| format!("x${{{name}:q}} == x{}", refer(value.as_encoded_bytes()))));
        }
        for (path, time) in &watch_list.unchanged {
            if *time + Duration::from_millis(1_020) >= watch_list.since {
                return None;
            }
            let seconds = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs();
            tests.push(format!("-M {} == {seconds}", refer(path.as_os_str().as_encoded_bytes())));
        }
        tests
            .extend(watch_list.present.iter().map(|path| format!("-e {}", refer(path.as_os_str().as_encoded_bytes()))));
        tests.extend(
            watch_list
                .absent
                .values()
                .flatten()
                .map(|path| format!("! -e {}", refer(path.as_os_str().as_encoded_bytes()))),
        );
        let which: String = watch_list.variables.keys().map(|name| format!("${{?{name}}}")).collect();
        let are_set: String =
            watch_list.variables.values().map(|value| if value.is_some() { '1' } else { '0' }).collect();
        let code = format!(
            " ); set _cudaup_compare = 'if ( {} ) set _cudaup_calm = 1';\n\
             set _cudaup_check = 'if ( x{which} == x{are_set} ) eval $_cudaup_compare:q';\n",
            tests.join(" && ")
        );
        Some([b"set _cudaup_words = ( ", &words.join(&b' ')[..], code.as_bytes()].concat())
    }
}
