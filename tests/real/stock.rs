//! Large things that several tests use, made once and kept below `target/tmp`.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Runs `make` in a folder of this name, unless an earlier run has completed it.
fn once(name: &str, make: impl FnOnce(&Sandbox)) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let lock = std::fs::File::create(folder.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join(".complete").exists() {
        cudaup::util::files::remove(&folder).unwrap();
        make(&with_registries(&Sandbox::new()).at(&folder));
        std::fs::write(folder.join(".complete"), "").unwrap();
    }
    folder
}

/// Gives pip, cargo, apt and micromamba this machine's programs and registry settings.
pub fn with_registries(sandbox: &Sandbox) -> Sandbox {
    let wanted = |name: &str| {
        ["PIP_", "CARGO_HOME", "RUSTUP_", "SSL_", "CURL_", "REQUESTS_"].iter().any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    let sandbox = std::env::vars()
        .filter(|(name, _)| wanted(name))
        .fold(sandbox.without("PIP_INDEX_URL"), |sandbox, (name, value)| sandbox.with(&name, value));
    sandbox.with(
        "PATH",
        format!("{}/bin:/usr/bin:/bin:/usr/sbin:/sbin:{}", sandbox.root.display(), std::env::var("PATH").unwrap()),
    )
}

/// An empty store that reaches conda-forge. NVIDIA's servers are replaced by a port where nothing listens.
pub fn online() -> Sandbox {
    let sandbox = with_registries(&Sandbox::new())
        .without("CUDAUP_CONDA_MIRROR")
        .without("CUDAUP_SYSROOT")
        .without("CUDAUP_HOST_COMPILER")
        .with("CUDAUP_NVIDIA_MIRROR", server::CLOSED);
    sandbox.sh(&format!("cp -r '{REPOSITORY}/tests/real/projects/.' .")).ok();
    sandbox.with("CUDAUP_SOURCE", "conda-forge")
}

/// A sandbox whose shared store has what `install` names.
pub fn stocked(install: &str) -> Sandbox {
    let name = format!("store{}", install.replace([' ', ','], "_"));
    let store = once(&name, |folder| {
        drop(
            online()
                .with("CUDAUP_HOME", &folder.cwd)
                .sh(&format!("cudaup install {install}; cudaup default --unset"))
                .ok(),
        )
    });
    online().with("CUDAUP_SHARED", store)
}

/// The stand-in for NVIDIA's server. `CUDAUP_TEST_MIRROR` names one that is built already.
pub fn mirror() -> PathBuf {
    let build =
        || once("mirror", |folder| drop(folder.sh(&format!("bash '{REPOSITORY}/tests/make-mirror.sh' .")).ok()));
    std::env::var_os("CUDAUP_TEST_MIRROR").map_or_else(build, PathBuf::from)
}

pub fn with_mirror(mirror: &Path) -> Sandbox {
    online()
        .without("CUDAUP_SOURCE")
        .with("CUDAUP_NVIDIA_MIRROR", mirror)
        .with("CUDAUP_CATALOG", mirror.join("catalog.tsv"))
}

pub fn make_venv(folder: &Sandbox, requirements: &str) {
    folder.sh(&format!("python3 -m venv . && bin/pip install -q --no-cache-dir --no-compile {requirements}")).ok();
}

pub fn venv(name: &str, requirements: &str) -> PathBuf {
    once(name, |folder| make_venv(folder, requirements))
}

pub fn torch() -> PathBuf {
    venv("torch", "torch==2.5.1 numpy setuptools wheel")
}

/// Moves a sandbox to a user who is not root. Returns the words that run a command as that user.
pub fn unprivileged(sandbox: &Sandbox) -> &'static str {
    sandbox.sh(&format!("cp --remove-destination '{CUDAUP}' ../bin/cudaup")).ok();
    if !rustix::process::getuid().is_root() {
        return "";
    }
    sandbox.sh("chown -R 65534:65534 ..").ok();
    "setpriv --reuid 65534 --regid 65534 --clear-groups"
}

pub fn as_user(sandbox: &Sandbox, script: &str) -> Run {
    let prefix = unprivileged(sandbox);
    sandbox
        .with("SCRIPT", script)
        .sh(&format!(r#"{prefix} bash -euo pipefail -c 'test "$(id -u)" != 0; eval "$SCRIPT"'"#))
}

pub fn conda_tools() -> PathBuf {
    once("tools", |folder| {
        drop(folder.sh("micromamba create -yq -p ./env -c conda-forge actionlint docker-compose").ok())
    })
    .join("env")
}
