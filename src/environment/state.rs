//! The record of what cudaup changed, kept in a variable so that it follows the environment into
//! nested shells and needs no file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::Change;

use crate::util::digest;
use crate::util::vars::{Vars, join_list};

pub const VARIABLE: &str = "_CUDAUP_STATE";
const LISTS: [&str; 8] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "CMAKE_PREFIX_PATH",
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'+');

#[derive(Debug, Default, Clone, PartialEq)]
pub struct State {
    /// The name of the toolkit in effect.
    pub toolkit: String,
    /// The working directory that it was chosen for.
    pub folder: Option<PathBuf>,
    /// Whether `run` or `exec` chose it, so that it holds wherever the command goes.
    pub is_for_command: bool,
    /// Whether it is only the default.
    pub is_default: bool,
    /// A digest of the project's libraries.
    pub libraries: String,
    /// The root of a toolkit that someone put on `PATH` ahead of cudaup's entries.
    pub external: Option<PathBuf>,
    /// A digest of the active Python environment.
    pub python: String,
    /// A digest of what the hook last complained of, so that it says it once.
    pub complaint: String,
    pub(super) added: BTreeMap<String, Vec<PathBuf>>,
    pub(super) set: BTreeMap<String, OsString>,
    /// The user's values of the variables in `set`, and of lists that were set but empty.
    pub(super) before: BTreeMap<String, OsString>,
}

impl State {
    pub fn for_complaint(message: &str) -> Self {
        Self { complaint: digest(message), ..Self::default() }
    }

    pub fn read(vars: &Vars) -> Self {
        let mut state = Self::default();
        for record in vars.text(VARIABLE).unwrap_or_default().split(',') {
            let [tag, name, value] = record.split(':').collect::<Vec<_>>()[..] else { continue };
            // Names end up in shell code.
            if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                continue;
            }
            let decoded = OsString::from_vec(percent_decode_str(value).filter(|&byte| byte != 0).collect());
            match tag {
                "t" => state.toolkit = value.to_owned(),
                "f" => state.folder = Some(decoded.into()),
                "x" => state.is_for_command = true,
                "d" => state.is_default = true,
                "l" => state.libraries = value.to_owned(),
                "r" => state.external = Some(decoded.into()),
                "p" => state.python = value.to_owned(),
                "c" => state.complaint = value.to_owned(),
                _ if name.is_empty() => {}
                "a" => state.added.entry(name.to_owned()).or_default().push(decoded.into()),
                "s" => drop(state.set.insert(name.to_owned(), decoded)),
                "b" => drop(state.before.insert(name.to_owned(), decoded)),
                _ => {}
            }
        }
        state
    }

    pub fn write(&self, vars: &mut Vars) {
        if self.toolkit.is_empty() && self.complaint.is_empty() && self.external.is_none() {
            return vars.unset(VARIABLE);
        }
        let record = |tag, name: &str, value: &std::ffi::OsStr| {
            format!("{tag}:{name}:{}", percent_encode(value.as_encoded_bytes(), ESCAPED))
        };
        let mut records =
            vec![format!("t::{}", self.toolkit), format!("p::{}", self.python), format!("c::{}", self.complaint)];
        if self.is_default {
            records.push("d::".into());
        }
        if self.is_for_command {
            records.push("x::".into());
        }
        records.push(format!("l::{}", self.libraries));
        records.extend(self.folder.iter().map(|folder| record("f", "", folder.as_os_str())));
        records.extend(self.external.iter().map(|root| record("r", "", root.as_os_str())));
        records.extend(
            self.added
                .iter()
                .flat_map(|(name, entries)| entries.iter().map(move |entry| record("a", name, entry.as_os_str()))),
        );
        records.extend(self.set.iter().map(|(name, value)| record("s", name, value)));
        records.extend(self.before.iter().map(|(name, value)| record("b", name, value)));
        vars.set(VARIABLE, records.join(","));
    }

    /// The variables that this state records a change to.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.added.keys().chain(self.set.keys()).map(String::as_str)
    }

    /// The value that cudaup gave to a variable.
    pub fn value_of(&self, name: &str) -> Option<&OsString> {
        self.set.get(name)
    }

    /// Takes out cudaup's own entries and values, and nothing that anyone else added since.
    pub fn undo(&self, vars: &Vars, kinds: &[PathBuf]) -> Vars {
        let mut users = vars.clone();
        users.unset(VARIABLE);
        let restore = |users: &mut Vars, name: &str| match self.before.get(name) {
            Some(value) => users.set(name, value),
            None => users.unset(name),
        };
        for name in LISTS {
            let mut entries = vars.list(name);
            let length = entries.len();
            for ours in self.added.get(name).into_iter().flatten() {
                if let Some(index) = entries.iter().position(|entry| entry == ours) {
                    entries.remove(index);
                }
            }
            entries.retain(|entry| !kinds.iter().any(|kind| entry.starts_with(kind)));
            match entries.len() {
                left if left == length => {}
                0 => restore(&mut users, name),
                _ => users.set(name, join_list(&entries)),
            }
        }
        for (name, ours) in &self.set {
            // direnv can bring back an earlier record beside a later value.
            let is_from_store = vars.path(name).is_some_and(|value| kinds.iter().any(|kind| value.starts_with(kind)));
            if vars.raw(name) == Some(ours) || is_from_store {
                restore(&mut users, name);
            }
        }
        users
    }

    /// How many of the user's entries stand before cudaup's in a list; `None` if cudaup's are gone.
    pub fn position(&self, name: &str, current: &[PathBuf], users_entries: &[PathBuf]) -> Option<usize> {
        let ours = self.added.get(name)?;
        let first = current.iter().position(|entry| ours.contains(entry))?;
        Some(current[..first].iter().filter(|entry| users_entries.contains(entry)).count().min(users_entries.len()))
    }

    /// Applies and records `changes`. `position` says where in a list of the user's entries the new ones go.
    pub fn apply(&mut self, users: &Vars, changes: &[Change], position: impl Fn(&str, &[PathBuf]) -> usize) -> Vars {
        let mut vars = users.clone();
        for change in changes {
            match change {
                Change::Prepend(name, ours) => {
                    let mut entries = users.list(name);
                    if entries.is_empty() {
                        self.remember(users, name);
                    }
                    let at = position(name, &entries);
                    entries.splice(at..at, ours.iter().cloned());
                    vars.set(name, join_list(&entries));
                    self.added.insert((*name).to_owned(), ours.clone());
                }
                Change::Correct(name, _) if users.get(name).is_none() => {}
                Change::Set(name, value) | Change::Correct(name, value) => {
                    self.remember(users, name);
                    vars.set(name, value);
                    self.set.insert((*name).to_owned(), value.clone());
                }
            }
        }
        vars
    }

    fn remember(&mut self, users: &Vars, name: &str) {
        if let Some(value) = users.raw(name) {
            self.before.insert(name.to_owned(), value.to_owned());
        }
    }
}

pub fn digest(text: &str) -> String {
    digest::sha256(text)[..8].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoing_any_changes_gives_back_the_users_variables() {
        let mut random = fastrand::Rng::with_seed(2);
        let values: [&[u8]; 8] = [b"", b"/a", b"/a:/b", b":/b:", b"/t/bin", b"a,b%2C", b"\xff\n'", b"/b:/t/bin:/a/"];
        for _ in 0..5_000 {
            let mut users = Vars::default();
            for name in ["PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "NVCC"] {
                if random.bool() {
                    users.set(name, OsString::from_vec(values[random.usize(..values.len())].to_vec()));
                }
            }
            let odd = OsString::from_vec(b"/t,%\xfe $x".to_vec());
            let changes = [
                Change::Prepend("PATH", vec!["/t/bin".into()]),
                Change::Prepend("LD_LIBRARY_PATH", vec!["/a".into(), odd.clone().into()]),
                Change::Set("CUDA_HOME", odd),
                Change::Correct("NVCC", "/t/bin/nvcc".into()),
            ];
            let mut state = State { toolkit: "12.4.1".into(), ..State::default() };
            let mut vars = state.apply(&users, &changes, |_, _| 0);
            state.write(&mut vars);
            assert_eq!(State::read(&vars).undo(&vars, &[]), users);
        }
    }
}
