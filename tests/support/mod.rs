//! Runs the built executable in a private home.

#![allow(dead_code)] // Each test program uses its own share of this.

pub mod archives;
pub mod fixtures;
pub mod nodes;
pub mod server;
pub mod shells;
pub mod switching;
pub mod wheels;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const CUDAUP: &str = env!("CARGO_BIN_EXE_cudaup");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The system's programs, less a distribution's CUDA and driver tools.
static SYSTEM_PROGRAMS: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    let is_nvidias = |program: &PathBuf| ["nvcc", "nvidia-smi"].contains(&cudaup::util::files::name(program));
    let (hidden, others): (Vec<_>, Vec<_>) =
        cudaup::util::files::children(Path::new("/usr/bin")).into_iter().partition(is_nvidias);
    if hidden.is_empty() {
        return "/usr/bin:/bin".into();
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    others
        .iter()
        .for_each(|program| std::os::unix::fs::symlink(program, folder.join(program.file_name().unwrap())).unwrap());
    folder.display().to_string()
});

/// The mirrors and the Python index start as empty folders, so that no test can reach a real server by accident.
#[derive(Clone)]
pub struct Sandbox {
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub vars: BTreeMap<String, OsString>,
    _folder: std::sync::Arc<tempfile::TempDir>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut sandbox = Self { cwd: root.join("work"), root, vars: BTreeMap::new(), _folder: folder.into() };
        for (name, place) in [("HOME", "home"), ("CUDAUP_NVIDIA_MIRROR", "mirror"), ("CUDAUP_CONDA_MIRROR", "channel")]
        {
            sandbox = sandbox.with(name, sandbox.dir(place));
        }
        sandbox.dir("work");
        std::os::unix::fs::symlink(CUDAUP, sandbox.dir("bin").join("cudaup")).unwrap();
        let catalog = sandbox.write("catalog.tsv", "version\tarch\turl\tsha256\tmd5\tsize_bytes\n");
        sandbox
            .with("PATH", format!("{}/bin:{}", sandbox.root.display(), *SYSTEM_PROGRAMS))
            .with("PIP_INDEX_URL", sandbox.dir("index"))
            .with("CUDAUP_SYSROOT", sandbox.dir("sys"))
            .with("CUDAUP_HOME", sandbox.path("store"))
            .with("CUDAUP_CATALOG", catalog)
            .with("CUDAUP_HOST_COMPILER", "none")
            .with("LANG", "C.UTF-8")
    }

    pub fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut copy = self.clone();
        copy.vars.insert(name.into(), value.as_ref().into());
        copy
    }

    pub fn without(&self, name: &str) -> Self {
        let mut copy = self.clone();
        copy.vars.remove(name);
        copy
    }

    pub fn first_on_path(&self, folder: impl AsRef<Path>) -> Self {
        self.with("PATH", [self.path(folder).as_os_str(), &self.vars["PATH"]].join(OsStr::new(":")))
    }

    /// With a program that the tests' own `PATH` has, since Debian does not package it. `None` if it is missing.
    pub fn with_program(&self, name: &str) -> Option<Self> {
        let Some(program) = cudaup::util::vars::Vars::of_process().program(name) else {
            cannot_run(&format!("{name} is not installed"));
            return None;
        };
        std::os::unix::fs::symlink(program, self.path("bin").join(name)).unwrap();
        Some(self.clone())
    }

    pub fn with_shims(&self) -> Self {
        self.first_on_path(self.store().join("shims"))
    }

    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self { cwd: self.dir(folder), ..self.clone() }
    }

    /// A folder pinned to `version`.
    pub fn project(&self, folder: &str, version: &str) -> Self {
        self.write(format!("{folder}/.cuda-version"), format!("{version}\n"));
        self.at(folder)
    }

    pub fn store(&self) -> PathBuf {
        PathBuf::from(&self.vars["CUDAUP_HOME"])
    }

    pub fn toolkit(&self, name: &str) -> PathBuf {
        self.store().join("toolkits").join(name)
    }

    /// What the variables give as that toolkit's prefix.
    pub fn view(&self, name: &str) -> PathBuf {
        self.store().join("views").join(name)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn dir(&self, name: impl AsRef<Path>) -> PathBuf {
        std::fs::create_dir_all(self.path(&name)).unwrap();
        self.path(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Written by a child, so that no forked test thread holds it open while another runs it.
    pub fn script(&self, name: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write(name, "");
        let mut writer = Command::new("sh");
        writer.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod 755 "$1""#, "sh"]).arg(&path).arg(body);
        assert!(writer.status().unwrap().success());
        path
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(&name)).unwrap_or_else(|cause| panic!("{:?}: {cause}", name.as_ref()))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.vars).current_dir(&self.cwd).stdin(Stdio::null());
        command
    }

    /// Runs cudaup with arguments that hold no spaces.
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(self.command(self.path("bin/cudaup")).args(arguments.split_whitespace()), "")
    }

    pub fn sh(&self, script: &str) -> Run {
        Run::of(self.command("bash").args(["-euo", "pipefail", "-c", script]), "")
    }

    /// Every file of the store but the locks, with its content or its target.
    pub fn snapshot(&self) -> String {
        let list = r"find . ! -path './locks/*' ! -name store.json \( -type f -exec sha256sum {} + -o -type l -printf '%p -> %l\n' \)";
        self.sh(&format!(r#"mkdir -p "$CUDAUP_HOME" && cd "$CUDAUP_HOME" && {list} | sort"#)).ok().out
    }

    /// Expects a failure with status 1, a cause that holds `words`, a hint, and an unchanged store.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &str) -> Run {
        let before = self.snapshot();
        let run = self.run(arguments).status(1).says(words).says("hint: ");
        assert_eq!(self.snapshot(), before, "{run:?}");
        run
    }
}

#[derive(Debug, Clone)]
pub struct Run {
    pub command: String,
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let command = format!("{:?}", command.get_args().collect::<Vec<_>>());
        let run = Self { command, code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) };
        run.check(!run.err.contains("panicked"), "no panic")
    }

    #[track_caller]
    fn check(&self, holds: bool, expectation: &str) -> Self {
        let Self { command, code, out, err } = self;
        assert!(holds, "expected {expectation}\n{command}\nstatus {code:?}\n--- stdout\n{out}\n--- stderr\n{err}");
        self.clone()
    }

    #[track_caller]
    pub fn status(&self, code: i32) -> Self {
        self.check(self.code == Some(code), &format!("status {code}"))
    }

    #[track_caller]
    pub fn ok(&self) -> Self {
        self.status(0)
    }

    #[track_caller]
    pub fn fails(&self) -> Self {
        self.check(self.code != Some(0), "a failure")
    }

    /// On stdout.
    #[track_caller]
    pub fn prints(&self, words: impl AsRef<OsStr>) -> Self {
        let words = words.as_ref().to_string_lossy();
        self.check(self.out.contains(&*words), &format!("{words:?} on stdout"))
    }

    #[track_caller]
    pub fn prints_only(&self, text: impl AsRef<OsStr>) -> Self {
        let text = text.as_ref().to_string_lossy();
        self.ok().check(self.out.trim_end() == text, &format!("just {text:?} on stdout"))
    }

    /// On stderr.
    #[track_caller]
    pub fn says(&self, words: &str) -> Self {
        self.check(self.err.contains(words), &format!("{words:?} on stderr"))
    }

    #[track_caller]
    pub fn never(&self, words: &str) -> Self {
        self.check(!self.err.contains(words) && !self.out.contains(words), &format!("no {words:?}"))
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        let parsed = serde_json::from_str(&self.out);
        self.check(parsed.is_ok(), "one JSON object on stdout");
        parsed.unwrap()
    }
}

/// A number from a variable that varies a seeded test.
pub fn setting(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |value| value.parse().unwrap())
}

/// Says why a test cannot run. In CI that is a failure.
pub fn cannot_run(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "cannot run in CI: {reason}");
    say_skipped(reason);
}

/// Straight to stderr, past the test harness's capture.
fn say_skipped(reason: &str) {
    let line = format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether these programs are installed.
pub fn has(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|program| {
        !["/usr/bin", "/bin", "/usr/sbin"].iter().any(|folder| Path::new(folder).join(program).exists())
    });
    missing.inspect(|program| cannot_run(&format!("{program} is not installed"))).is_none()
}

/// Whether this user can make private mount and network namespaces.
pub fn has_namespaces() -> bool {
    let works = Command::new("unshare").args(["-Urmn", "true"]).status().is_ok_and(|status| status.success());
    if !works {
        cannot_run("user namespaces are not available");
    }
    works
}

/// Reference data that is not part of the repository. The tests that need it are ignored unless asked for.
pub fn shared(name: &str) -> PathBuf {
    let path = Path::new(REPOSITORY).join("../shared").join(name);
    assert!(path.exists(), "../shared/{name} is absent");
    path
}
