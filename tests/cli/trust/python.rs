use crate::support::*;

const SHOW: &str = r#"echo "[${LD_LIBRARY_PATH-}]""#;
const WHEEL: &str = "nvidia/cublas/lib/libcublas.so.12";

fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]);
    sandbox
}

fn toolkit_alone(sandbox: &Sandbox) -> String {
    format!("[{}/lib64]", sandbox.toolkit("12.4.1").display())
}

#[test]
fn a_venv_reaches_the_loader_only_once_the_user_chooses_it() {
    let sandbox = installed().project("work", "12.4");
    let venv = sandbox.venv("work/.venv", &[WHEEL]);
    sandbox.script("work/.venv/bin/python3", "");
    sandbox.hooked(SHOW).prints_only("[]");
    sandbox.run("show").ok().prints("would displace").prints("activate that environment");
    sandbox.script(sandbox.toolkit("12.4.1").join("bin/ptxas"), SHOW);
    sandbox.with_shims().sh("ptxas").prints_only("[]");

    for chosen in [sandbox.with("VIRTUAL_ENV", &venv), sandbox.first_on_path(venv.join("bin"))] {
        chosen.hooked(SHOW).prints("cublas/lib:").prints("lib64]");
    }
    sandbox.run("env").ok().prints("cublas/lib:");
}

#[test]
fn a_venv_without_rival_libraries_leaves_the_toolkit_on_unless_uv_may_fill_it() {
    let sandbox = installed().project("work", "12.4");
    sandbox.write("work/requirements.txt", "numpy");
    sandbox.venv("work/.venv", &["nvidia/cuda_runtime/lib/libcudart.so.11.0"]);
    sandbox.hooked(SHOW).prints_only(toolkit_alone(&sandbox));
    sandbox.write("work/.venv/pyvenv.cfg", "home = /usr/bin\r\nuv = 0.9\r\n");
    sandbox.hooked(SHOW).prints_only("[]");
}

#[test]
fn a_neighbours_venv_is_not_used_even_by_exec() {
    let sandbox = installed();
    sandbox.venv("work/.venv", &[WHEEL]);
    sandbox.run("exec -- env").ok().prints("cublas/lib:");
    // Only root can give a folder away. Anyone else links to one of root's.
    let script = match rustix::process::getuid().is_root() {
        true => "chown -R 65534 .venv; cudaup exec -- env",
        false => "mv .venv ../mine; ln -s /usr .venv; cudaup exec -- env",
    };
    sandbox.sh(script).ok().never("cublas/lib").never("LD_LIBRARY_PATH=");
}

#[test]
fn a_python_project_without_an_environment_in_sight_keeps_the_toolkit_off_until_it_asks() {
    for marker in ["pyproject.toml", "pixi.toml", "requirements.txt", "environment.yml", "Pipfile"] {
        let sandbox = installed().project("work", "12.4");
        sandbox.write(format!("work/{marker}"), "");
        let inside = sandbox.at("work/src/deep");
        inside.hooked(&format!("{SHOW}\nnvcc")).prints("[]\nnvcc 12.4.1");
        inside.run("exec -- env").ok().never("LD_LIBRARY_PATH");
        inside.run("show").ok().prints(marker).prints("library-path = \"always\"");

        sandbox.is_cured("toolkit-left-off", "note");
        inside.hooked(SHOW).prints_only(toolkit_alone(&sandbox));
        inside.with("CUDAUP_LIBRARY_PATH", "never").hooked(SHOW).prints_only("[]");
    }
}

#[test]
fn uv_passes_over_an_environment_that_is_active_and_not_the_projects() {
    let sandbox = installed().project("work", "12.4");
    let sandbox = sandbox.with("VIRTUAL_ENV", sandbox.venv("other", &[]));
    sandbox.write("work/pyproject.toml", "");
    sandbox.hooked(SHOW).prints_only(toolkit_alone(&sandbox));
    sandbox.write("work/uv.lock", "");
    sandbox.hooked(SHOW).prints_only("[]");
    sandbox.with("VIRTUAL_ENV", sandbox.venv("work/.venv", &[])).hooked(SHOW).prints_only(toolkit_alone(&sandbox));
}

#[test]
fn a_project_that_asks_for_the_toolkit_still_displaces_no_wheel() {
    let sandbox = installed().project("work", "12.4");
    sandbox.write("work/cudaup.toml", "Library_Path = 'Always'\r\n");
    sandbox.venv("work/.venv", &[WHEEL]);
    sandbox.hooked(SHOW).prints_only("[]");
    sandbox.run("exec -- printenv LD_LIBRARY_PATH").ok().prints("cublas/lib:");
}

#[test]
fn doctor_warns_a_framework_that_needs_the_toolkit() {
    let sandbox = installed().project("work", "12.4");
    sandbox.write("work/requirements.txt", "jax[cuda12-local]==0.4.30");
    sandbox.is_cured("toolkit-left-off", "warning");
}

#[test]
fn a_log_from_an_environment_out_of_sight_is_explained() {
    let sandbox = installed().project("work", "12.4");
    let library = "/home/a/.cache/uv/x/lib/python3.12/site-packages/nvidia/cusparse/lib/libcusparse.so.12";
    sandbox.write("work/log", format!("OSError: {library}: undefined symbol: __nvJitLinkComplete_12_4\n"));
    let script = r#"eval "$(cudaup env)"; cudaup doctor --log log"#;
    sandbox.sh(script).status(3).prints("caused by unseen-environment").prints("CUDAUP_LIBRARY_PATH=never");
    sandbox.run("doctor --log log").status(3).prints("under `cudaup exec`");
    sandbox.with("CUDAUP_LIBRARY_PATH", "never").sh(script).ok().prints("log-unconfirmed");
}

#[test]
fn doctor_runs_a_program_of_an_environment_only_if_it_is_activated() {
    let sandbox = Sandbox::new();
    let venv = sandbox.venv("work/.venv", &["triton-3.5.0.dist-info/RECORD"]);
    let touch = format!("touch '{}'", sandbox.path("ran").display());
    sandbox.script("work/.venv/lib/python3.11/site-packages/triton/backends/nvidia/bin/ptxas", &touch);
    sandbox.run("doctor --gpu H100");
    assert!(!sandbox.path("ran").exists());
    sandbox.with("VIRTUAL_ENV", venv).run("doctor --gpu H100");
    assert!(sandbox.path("ran").exists());
}

#[test]
fn a_mere_default_stays_off_the_path_unless_the_environment_needs_it() {
    let sandbox = installed();
    sandbox.hooked(&format!("{SHOW}\nnvcc")).prints("[]\nnvcc 12.4.1");
    sandbox.run("env").ok().never("LD_LIBRARY_PATH");
    sandbox.run("exec -- printenv LD_LIBRARY_PATH").ok().prints("lib64");
    let cases: [(&[&str], bool); 4] = [
        (&["torch/version.py", WHEEL], false),
        (&["tensorflow/__init__.py"], true),
        (&["tensorflow/__init__.py", WHEEL], false),
        (&["cupy/__init__.py", WHEEL], true),
    ];
    for (number, (files, is_needed)) in cases.into_iter().enumerate() {
        let active = sandbox.with("VIRTUAL_ENV", sandbox.venv(&format!("venv{number}"), files));
        assert_eq!(active.hooked(SHOW).ok().out.contains("lib64"), is_needed, "{files:?}");
    }
}

#[test]
fn julias_and_a_scripts_own_libraries_are_not_displaced() {
    let sandbox = installed().project("work", "12.4");
    for program in ["julia", "uvx", "uv"] {
        sandbox.script(format!("bin/{program}"), SHOW);
    }
    sandbox.write("work/script.py", "# /// script\n# dependencies = ['torch']\n# ///\n");
    for command in ["julia", "uvx tool", "uv run --with torch python", "uv run script.py"] {
        sandbox.run(&format!("exec -- {command}")).prints_only("[]");
    }
    sandbox.run("exec -- uv run other.py").prints_only(toolkit_alone(&sandbox));

    let manifest = sandbox.write("home/.julia/environments/v1.10/Manifest.toml", "[[deps.CUDA_Runtime_jll]]\n");
    sandbox.hooked(SHOW).prints_only("[]");
    sandbox.write(manifest, "[[deps.Plots]]\n");
    sandbox.hooked(SHOW).prints_only(toolkit_alone(&sandbox));
    sandbox.write("work/Project.toml", "");
    sandbox.at("work/src").hooked(SHOW).prints_only("[]");
}

#[test]
fn a_wheels_older_runtime_is_not_put_ahead_of_the_toolkits() {
    let sandbox = installed().project("work", "12.4");
    for (release, is_on_path) in [("12.1.105", false), ("12.8.90", true)] {
        let record = format!("nvidia_cuda_runtime_cu12-{release}.dist-info/RECORD");
        let venv = sandbox.venv(release, &["nvidia/cuda_runtime/lib/libcudart.so.12", &record]);
        assert_eq!(sandbox.with("VIRTUAL_ENV", venv).hooked(SHOW).ok().out.contains("cuda_runtime"), is_on_path);
    }
}
