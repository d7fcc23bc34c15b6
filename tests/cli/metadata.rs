//! Packages that no table knows, followed on a made-up index.

use crate::support::archives::{file, noise};
use crate::support::server::{Answer, Server};
use crate::support::wheels::wheel_name;
use crate::support::*;

fn publish(sandbox: &Sandbox, project: &str, version: &str, requirements: &[&str]) {
    let lines: String = requirements.iter().map(|line| format!("Requires-Dist: {line}\n")).collect();
    let name = format!("{}-{version}.dist-info/METADATA", project.replace('-', "_"));
    let metadata = file(name, format!("Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n{lines}"));
    let padding = file("large", noise(1, if project == "torch" { 3_000_000 } else { 1 }));
    sandbox.publish_wheel_as(project, &wheel_name(project, version, "any"), &[padding, metadata]);
}

fn with_index() -> Sandbox {
    let sandbox = Sandbox::new();
    publish(
        &sandbox,
        "torch",
        "2.99.0",
        &["cuda-toolkit[cudart]==13.1.1; sys_platform == 'linux'", "nvidia-cudnn-cu13==9.99.0.1"],
    );
    publish(&sandbox, "server", "1.0", &["torch==2.7.0", "tensorflow==2.12.0; extra == 'old'"]);
    publish(&sandbox, "server", "2.0", &["torch==2.8.0"]);
    publish(&sandbox, "front", "1.0", &["server==1.0", "absent"]);
    publish(&sandbox, "trainer", "1.0", &["torch>=2.0"]);
    publish(&sandbox, "plain", "1.0", &["jax[cuda12]; extra == 'gpu'"]);
    sandbox
}

#[test]
fn a_requirement_is_followed_to_the_cuda_that_it_brings() {
    let sandbox = with_index();
    for (requirement, cuda) in [
        ("server==1.0", "12.6"),
        ("server", "12.8"),
        ("front==1.0", "12.6"),
        ("trainer", "13.1"),
        ("plain[gpu]", "12.9"),
    ] {
        let answer = sandbox.run(&format!("suggest --json {requirement}")).ok().json();
        assert_eq!(
            (answer["cuda"].as_str(), answer["basis"].as_str()),
            (Some(cuda), Some("inferred")),
            "{requirement}"
        );
    }
    sandbox.refuses("suggest plain", "brings no CUDA");
    sandbox.refuses("suggest nothing", "the index has no nothing");

    sandbox.write("work/Dockerfile", "FROM nvidia/cuda:11.8.0");
    sandbox.write("work/requirements.txt", "trainer==1.0");
    sandbox.run("suggest").ok().prints("CUDA 11.8,");
    sandbox.write("work/requirements.txt", "trainer==1.0\nserver==1.0");
    sandbox.run("suggest").ok().prints("CUDA 12.6,").prints("required by server 1.0, requirements.txt:2");
}

#[test]
fn an_open_requirement_means_the_indexs_newest_and_offline_the_table_gives_its_date() {
    let sandbox = with_index();
    let index = sandbox.path("index");
    let server = Server::start(&index.clone(), move |request| {
        std::fs::read(index.join(&request.path[1..]).join("index.html")).map_or(Answer::Normal, Answer::Instead)
    });
    let sandbox = sandbox.with("PIP_INDEX_URL", &server.url);
    sandbox.run("suggest torch").ok().prints("CUDA 13.1, cuDNN 9.99.0.1").never("table");
    sandbox.run("suggest torch==2.99.0").ok().prints("CUDA 13.1,");
    sandbox.run("suggest torch --driver 550.54").ok().prints("CUDA 12.");
    sandbox.with("CUDAUP_OFFLINE", "1").run("suggest torch").ok().prints("cudaup's table of 20").never("2.99");
    sandbox.with("PIP_INDEX_URL", server::CLOSED).run("suggest torch").ok().prints("cudaup's table of 20");
}

#[test]
fn uv_chooses_the_releases_and_gets_nothing_of_a_project_but_names_and_versions() {
    let sandbox = with_index();
    let uv = r#"{ echo "$PWD $*"; cat wanted.txt; } > "$HOME/asked"; printf 'server==1.0  # via -r wanted.txt\ntorch==2.7.0  # via server\n'"#;
    sandbox.script("bin/uv", uv);
    sandbox.write("home/secret", "hunter2");
    sandbox.write(
        "work/requirements.txt",
        "--trusted-host x.invalid\n-e .\n./evil\nmine @ git+https://x.invalid/a\n-r ../home/secret\nserver>=1 --hash=x",
    );
    sandbox.run("suggest").ok().prints("CUDA 12.6,");
    let asked = sandbox.read("home/asked");
    assert!(asked.contains("--no-build") && asked.contains("--no-config") && !asked.contains("/work"), "{asked}");
    assert_eq!(asked.lines().skip(1).collect::<Vec<_>>(), ["server>=1"]);
}
