//! Whom cudaup asks, with which login, and what it keeps to itself.

mod beside_tools;
mod private_names;
mod secrets;
mod servers;

use crate::support::archives::file;
use crate::support::server::{Answer, Request, Server};
use crate::support::wheels::wheel_name;
use crate::support::*;

const FROM_WHEELS: &str = "install 13.0 --source pypi --profile minimal";
const FROM_CONDA: &str = "install 12.4 --source conda-forge --profile minimal";

/// With CUDA 13.0 on the index and 12.4 on the channel, and no setting that names either.
fn site() -> Sandbox {
    let sandbox = Sandbox::new().without("PIP_INDEX_URL").without("CUDAUP_CONDA_MIRROR");
    sandbox.publish_wheels("13.0.2", "13.0.88");
    sandbox.publish_conda_toolkit();
    sandbox.write("channel/noarch/repodata.json", "{}");
    std::os::unix::fs::symlink(".", sandbox.path("channel/conda-forge")).unwrap();
    sandbox
}

fn publish_package(sandbox: &Sandbox, name: &str, requires: &str, padding: usize) {
    let info = format!("{}-1.0.dist-info", name.replace('-', "_"));
    let mut noise = vec![0; padding];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let requires = if requires.is_empty() { String::new() } else { format!("Requires-Dist: {requires}\n") };
    let entries = [
        file("padding", noise),
        file(format!("{info}/METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}")),
        file(format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
    ];
    sandbox.publish_wheel_as(name, &wheel_name(name, "1.0", "any"), &entries);
}

/// The answer of a server of the sandbox's index, with each page rewritten.
fn index_answer(sandbox: &Sandbox, request: &Request, rewrite: impl Fn(String) -> String) -> Answer {
    let page = std::fs::read_to_string(sandbox.path("index").join(&request.path[1..]).join("index.html"));
    page.map_or(Answer::Normal, |page| Answer::Page(format!("<!DOCTYPE html>{}", rewrite(page))))
}

fn serve_index(sandbox: &Sandbox) -> Server {
    let sandbox = sandbox.clone();
    Server::start(&sandbox.path("index"), move |request| index_answer(&sandbox, request, |page| page))
}
