//! Each test builds a broken environment, gets the finding, applies the printed fix, and sees it gone.

mod compiling;
mod driver;
mod evidence;
mod fixes;
mod libraries;
mod logs;
mod packages;
mod presence;
mod snapshots;
mod stated;
mod suppliers;
mod watching;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::*;

pub const SITE: &str = "venv/lib/python3.11/site-packages";

/// A machine with an empty `/proc` and `/sys`, and an empty virtualenv.
pub fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.with("VIRTUAL_ENV", sandbox.venv("venv", &[]))
}

impl Sandbox {
    /// Compiles a shared library. `link` names other libraries relative to the sandbox.
    pub fn library(&self, path: &str, source: &str, link: &str) -> PathBuf {
        let file = self.write(path, "");
        let compile = r#"cd ..; cc -shared -fPIC -w -x c - -x none -o "$FILE" -Wl,-soname,"${FILE##*/}",--no-as-needed $LINK <<<"$SOURCE""#;
        self.with("FILE", &file).with("SOURCE", source).with("LINK", link).sh(compile).ok();
        file
    }

    /// Records a package that owns `files`, which are relative to `site-packages`.
    pub fn package(&self, name: &str, version: &str, files: &[&str]) -> String {
        let info = format!("{SITE}/{}-{version}.dist-info", name.replace('-', "_"));
        self.write(format!("{info}/RECORD"), files.iter().map(|file| format!("{file},,\n")).collect::<String>());
        info
    }

    pub fn torch(&self, version: &str, cuda: &str) {
        self.package("torch", version, &[]);
        self.write(format!("{SITE}/torch/version.py"), format!("cuda: Optional[str] = '{cuda}'\n"));
    }

    /// A stand-in for a program that a fix calls. It has `effect` only if its arguments hold `words`.
    pub fn stand_in(&self, program: &str, words: &str, effect: &str) {
        let root = self.root.display();
        self.script(
            format!("bin/{program}"),
            &format!("case \"$*\" in *'{words}'*) cd {root} && SITE={SITE} && {effect};; esac"),
        );
    }

    pub fn explain(&self, log: &str) -> Run {
        Run::of(self.command(CUDAUP).args(["doctor", "--log", "-"]), log)
    }

    pub fn findings(&self) -> Vec<Value> {
        self.run("doctor --json").json()["findings"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn finding(&self, id: &str, severity: &str) -> Value {
        let findings = self.findings();
        let finding =
            findings.iter().find(|finding| finding["id"] == id).unwrap_or_else(|| panic!("no {id} in {findings:#?}"));
        assert!(finding["severity"] == severity && finding["evidence"] != "" && finding["fix"] != "", "{finding:#}");
        assert!(
            include_str!("../../../docs/troubleshooting.md").contains(&format!("`{id}`")),
            "{id} is not documented"
        );
        finding.clone()
    }

    #[track_caller]
    pub fn is_cured(&self, id: &str, severity: &str) -> Value {
        let finding = self.finding(id, severity);
        let script = "eval \"$FIX\" >&2; cudaup doctor --json || :";
        self.with("FIX", finding["fix"].as_str().unwrap())
            .sh(script)
            .ok()
            .prints("\"findings\"")
            .never(&format!("\"{id}\""));
        finding
    }

    #[track_caller]
    pub fn is_healthy(&self) {
        self.run("doctor --strict").ok().prints("No fault found");
    }
}

#[test]
fn a_bare_machine_is_healthy_and_stays_unchanged() {
    let sandbox = machine();
    sandbox.finding("no-gpu", "note");
    sandbox.sh("touch stamp; sleep 0.02; cudaup doctor --strict >/dev/null; find .. -newer stamp").prints_only("");
    sandbox.install(&["12.4.1"]).run("exec -- cudaup doctor --strict").ok().prints("CUDA 12.4.1");
}

#[test]
fn cudaups_own_troubles_are_findings() {
    let sandbox = machine().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.run("doctor").status(3).prints("error[selection-broken]");
    sandbox.write("work/cudaup.toml", "profile = 'minimal'");
    sandbox.is_cured("selection-broken", "error");
    sandbox.write("work/cudaup.toml", "components = ['cublas']");
    sandbox.is_cured("components-missing", "warning");
    sandbox.sh("rm $(cudaup which nvcc)").ok();
    sandbox.is_cured("toolkit-damaged", "error");
    sandbox.sh(r#"ln -sf /gone "$CUDAUP_HOME/shims/nvcc""#).ok();
    sandbox.run("doctor").ok();
    sandbox.run("doctor --strict").status(3);
    sandbox.is_cured("shims-dead", "warning");
    sandbox.with_shims().is_cured("shims-only", "note");
    sandbox.write("store/config.toml", "nonsense");
    sandbox.finding("settings-broken", "error");
    sandbox.finding("no-gpu", "note");
}
