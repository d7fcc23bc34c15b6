//! Runs every `sh` block of the README and the guides, as written.

use std::path::Path;

use crate::build_tools::{in_venv, with_cargo};
use crate::stock::*;
use crate::support::*;

fn blocks(page: &Path) -> Vec<String> {
    std::fs::read_to_string(page)
        .unwrap()
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0.to_owned())
        .collect()
}

/// Builds into one folder, so that the tests share their dependencies.
fn without_cudaup() -> Sandbox {
    let sandbox = with_cargo(&online()).without("CUDAUP_HOME").without("CUDAUP_SOURCE").with("SHELL", "/bin/bash");
    sandbox.sh("rm ../bin/cudaup").ok();
    sandbox
        .with("CARGO_INSTALL_ROOT", &sandbox.root)
        .with("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap())
}

#[test]
#[ignore = "real toolkits"]
fn the_readme_goes_from_nothing_to_a_kernel_on_a_network_that_reaches_only_conda_forge() {
    let (sandbox, readme) = (without_cudaup(), blocks(&Path::new(REPOSITORY).join("README.md")));
    let changes = "git -c safe.directory='*' status --porcelain";
    let (clone, before) = (sandbox.at(REPOSITORY), sandbox.at(REPOSITORY).sh(changes).ok().out);
    clone.sh(&readme[0]).ok().prints("release 12.4");
    assert_eq!(clone.sh(changes).ok().out, before);
    sandbox.sh(&format!("{}./hello", readme[1..].concat())).ok();
}

#[test]
#[ignore = "real toolkits"]
fn the_packaged_crate_and_a_git_url_install_and_do_the_main_job() {
    // The README's test has the optimised build, which takes three minutes even with its dependencies built.
    let install = "cargo install --locked --config profile.release.package.cudaup.opt-level=0";
    let from_package = format!(
        "cargo package --locked --allow-dirty --no-verify --manifest-path '{REPOSITORY}/Cargo.toml'; tar xf $CARGO_TARGET_DIR/package/cudaup-*.crate; {install} --path cudaup-*/"
    );
    for install in [from_package, format!("{install} --git 'file://{REPOSITORY}' cudaup")] {
        let script =
            format!("{install}; cudaup install 12.4 --profile minimal; cudaup exec -- nvcc kernel.cu; ./a.out");
        without_cudaup().sh(&script).prints_only("12040");
    }
}

#[test]
#[ignore = "real toolkits"]
fn the_guides() {
    let sandbox = in_venv(&online(), &venv("jupyter", "ipykernel")).with("CUDAUP_PROFILE", "minimal");
    let mut count = 0;
    for page in cudaup::util::files::children(&Path::new(REPOSITORY).join("docs")) {
        for block in blocks(&page) {
            let folder = sandbox.at(cudaup::util::files::name(&page));
            let own_files = [".env", "requirements.txt"].map(|name| sandbox.write(folder.cwd.join(name), "# mine"));
            folder.sh(&format!("set -C; test -e .cuda-version || cudaup use 12.4\n{block}")).ok();
            own_files.iter().for_each(|file| assert_eq!(sandbox.read(file), "# mine"));
            count += 1;
        }
    }
    assert!(count >= 14, "{count}");
}
