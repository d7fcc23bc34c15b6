use crate::support::*;

fn images(sandbox: &Sandbox, pin: &str, toml: &str) -> Vec<String> {
    sandbox.write("work/cudaup.toml", toml);
    let out = sandbox.project("work", pin).run("export dockerfile").ok().out;
    out.lines()
        .filter_map(|line| line.strip_prefix("FROM ")?.split(' ').next())
        .filter(|image| image.contains(':'))
        .map(Into::into)
        .collect()
}

#[test]
fn a_dockerfile_uses_nvidias_images_only_where_one_fits() {
    let (sandbox, cudnn) = (Sandbox::new(), |version: &str| format!("[libraries]\ncudnn = \"{version}\""));
    let cases = [
        ("12.4", "".into(), "12.4.1-%-ubuntu22.04"),
        ("11.8", cudnn("8"), "11.8.0-cudnn8-%-ubuntu22.04"),
        ("12.3", cudnn("9"), "12.3.2-cudnn9-%-ubuntu22.04"),
        ("12", cudnn("9"), "12.9.1-cudnn-%-ubuntu24.04"),
        ("12.5", cudnn("latest"), "12.5.1-cudnn-%-ubuntu22.04"),
    ];
    for (pin, toml, tag) in cases {
        assert_eq!(
            images(&sandbox, pin, &toml),
            ["devel", "runtime"].map(|flavour| format!("nvidia/cuda:{}", tag.replace('%', flavour)))
        );
    }
    for (pin, toml) in [
        ("10.2", "".into()),
        ("12.2.1", "".into()),
        ("11.8", cudnn("9")),
        ("12.4", cudnn("9.1")),
        ("12.4", "[libraries]\ncutensor = \"2\"".into()),
    ] {
        assert_eq!(images(&sandbox, pin, &toml), ["ubuntu:22.04", "ubuntu:22.04"]);
    }
    sandbox
        .run("export dockerfile")
        .says("cannot promise cuTENSOR 2")
        .prints("cudaup use 12.4 --profile full \\\n && cudaup library add cutensor@2");
}

#[test]
fn the_cudaup_steps_of_a_plain_dockerfile_work() {
    let sandbox = Sandbox::new().project("work", "12.2.1");
    sandbox.publish_redist("12.2.1");
    sandbox.publish_cudnn("9.1.0.70", &[12]);
    sandbox.write("work/cudaup.toml", "components = [\"cusparse\"]\n[libraries]\ncudnn = \"9.1\"");
    let dockerfile =
        sandbox.run("export dockerfile").ok().out.replace("\\\n", "").replace("/opt/cuda-runtime", "runtime");
    let step = |start: &str| {
        dockerfile.lines().filter_map(|line| line.strip_prefix("RUN ")).find(|line| line.starts_with(start)).unwrap()
    };
    let image = sandbox.at("image").with("COLLECT", step("mkdir"));
    image
        .sh(&format!("{}; cudaup exec -- sh -c \"$COLLECT\"; ls runtime", step("cudaup use")))
        .ok()
        .prints("libcudnn.so.9")
        .prints("libcusparse.so.12")
        .never("libcuda.so");
}

#[test]
fn compose_has_a_service_for_each_version_of_the_lock() {
    let sandbox = Sandbox::new().project("work", "12.4");
    ["11.8.0", "12.4.0"].iter().for_each(|version| drop(sandbox.publish_redist(version)));
    let run = sandbox.sh("cudaup lock 11.8 12.4 --source redist; cudaup export compose").ok();
    assert_eq!(
        run.prints("nvidia/cuda:11.8.0-devel")
            .prints("nvidia/cuda:12.4.0-devel")
            .out
            .matches("capabilities: [gpu]")
            .count(),
        2
    );
}

#[test]
fn an_export_overwrites_nothing_and_says_what_it_cannot_express() {
    let sandbox = Sandbox::new().project("my \"odd\": $(project)", "12.4");
    sandbox.run("export conda -o .").ok();
    sandbox.refuses("export conda 12.6 -o environment.yml", "--force");
    sandbox.sh("cat environment.yml").prints("name: \"my--odd-----project-\"").prints("cuda-toolkit=12.4\n");
    sandbox
        .sh("cudaup export conda 12.6 -o environment.yml --force; cat environment.yml")
        .prints("cuda-toolkit=12.6\n");
    sandbox.refuses("export conda 11.8", "no nvcc before CUDA 12.0");
    sandbox.refuses("export dockerfile system", "means nothing on another machine");
    sandbox
        .with("CUDAUP_HOME", sandbox.path("$(id)"))
        .install(&["12.4.1"])
        .refuses("export modulefile", "cannot carry safely");
}

#[test]
fn activation_scripts_undo_themselves_and_keep_odd_names_as_text() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox
        .with("CUDAUP_HOME", sandbox.path("it's NAME $(touch pwned) VALUE*"))
        .with("CUDA_HOME", "/old")
        .with("CUDA_ROOT", "/old");
    sandbox.install(&["12.4.1"]).run("export conda-activate 12.4 -o ../env").ok();
    for shell in ["sh", "bash", "zsh"].into_iter().filter(|shell| has(&[shell])) {
        let script = "set -eu; env | sort > before; . ../env/etc/conda/activate.d/*; nvcc; echo \"$CUDA_ROOT\"; . ../env/etc/conda/deactivate.d/*; env | sort | diff before -";
        Run::of(sandbox.command(shell).args(["-c", script]), "")
            .ok()
            .prints("nvcc 12.4.1")
            .prints("VALUE*/toolkits/12.4.1\n");
    }
    assert!(!sandbox.path("work/pwned").exists());
}

#[test]
fn a_modulefile_holds_nothing_of_the_project_or_its_python() {
    let sandbox = Sandbox::new();
    sandbox.publish_cudnn("9.1.0.70", &[12]);
    sandbox.install(&["12.4.1"]).sh("cudaup use 12.4; cudaup library add cudnn").ok();
    sandbox.venv("work/.venv", &["nvidia/cublas/lib/libcublas.so.12"]);
    sandbox.run("export modulefile").ok().prints("prepend-path LD_LIBRARY_PATH").never(".venv").never("cudnn");
}

#[test]
fn a_release_that_is_not_known_is_exported_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.run("export conda 12.99").ok().says("knows no CUDA 12.99").says("nearest is 12.9");
    sandbox.run("export conda 12").ok().never("knows no");
}
