//! `cudaup run`, with made-up toolkits.

use crate::support::server::Server;
use crate::support::*;

const SHOW: &str = r#"sh -c 'echo "${CUDA_HOME##*/} $TORCH_CUDA_ARCH_LIST $CUDAARCHS"; ls "$CUDA_HOME/include"'"#;

fn with_releases() -> Sandbox {
    let sandbox = Sandbox::new();
    for version in ["11.8.0", "12.4.1"] {
        sandbox.publish_redist(version);
    }
    sandbox
}

/// Runs a script on a terminal of its own, with `keys` typed into it.
fn on_terminal(sandbox: &Sandbox, script: &str, keys: &str) -> Run {
    Run::of(sandbox.with("SHELL", "/bin/bash").command("script").args(["-qec", script, "/dev/null"]), keys)
}

#[test]
fn a_fresh_clone_gets_only_what_it_uses_and_stays_clean_and_then_no_request_is_made() {
    let sandbox = with_releases();
    let server = Server::plain(&sandbox.path("mirror"));
    let sandbox = sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url);
    sandbox.write("work/.git/HEAD", "");
    sandbox.write("work/docker/Dockerfile", "FROM nvidia/cuda:11.8.0-devel");
    sandbox.write("work/src/a.cu", "#include <nvrtc.h>");
    let in_build_folder = sandbox.at("work/build");
    let first = in_build_folder.sh(&format!("cudaup run -- {SHOW}")).ok().says("docker/Dockerfile:1");
    first.says("No GPU is known").prints("11.8.0 8.0+PTX 80\n").prints("nvrtc.h").never("cublas.h");
    sandbox.sh("ls -A; cudaup default").prints_only(".git\nbuild\ndocker\nsrc");

    let (before, requests) = (sandbox.snapshot(), server.requests().len());
    assert_eq!(in_build_folder.sh(&format!("cudaup run -- {SHOW}")).ok().out, first.out);
    assert_eq!((sandbox.snapshot(), server.requests().len()), (before, requests));

    sandbox.write("work/docker/Dockerfile", "FROM nvidia/cuda:12.4.1-devel");
    sandbox.run("run -- nvcc").ok().prints("nvcc 12.4.1");
}

#[test]
fn without_evidence_it_takes_the_default_and_writes_nothing() {
    let sandbox = with_releases();
    sandbox.sh(&format!("cudaup run -- {SHOW}")).ok().says("as a guess").prints("12.4.1");
    sandbox.sh("cudaup install 11.8 --profile minimal; cudaup default 11.8").ok();
    sandbox.write("work/Makefile", "a: a.cu\n\tnvcc a.cu -lcublas");
    sandbox.sh(&format!("cudaup run -- {SHOW}")).ok().says("your default").prints("11.8.0").prints("cublas.h");
    sandbox.run("run 12.4 -- nvcc -lcusparse").ok().prints("nvcc 12.4.1").says("cusparse");
    sandbox.sh("ls -A").prints_only("Makefile");
}

#[test]
fn a_pin_gets_the_parts_that_the_sources_use_now_whatever_profile_it_names() {
    let sandbox = with_releases().project("work", "12.4");
    sandbox.publish_cudnn("9.1.0.70", &[12]);
    sandbox.write("work/cudaup.toml", "profile = 'minimal'\n");
    sandbox.sh("mkdir src; touch src/{1..400}.cu; echo '#include <cudnn.h>' > src/1.cu").ok();
    let list = r#"cudaup run -- sh -c 'ls $CUDNN_PATH/include/ $CUDA_HOME/include/'"#;
    sandbox.sh(list).ok().prints("cudnn.h").never("cusparse.h");
    sandbox.write("work/src/2.cu", "#include <cusparse.h>");
    sandbox.sh(list).ok().prints("cusparse.h");
    assert_eq!(sandbox.read("work/cudaup.toml"), "profile = 'minimal'\n");

    sandbox.run("export conda").ok().prints("libcusparse-dev").prints("cudnn");
    sandbox.run("lock").ok();
    let in_ci = sandbox.with("CUDAUP_HOME", sandbox.path("ci"));
    in_ci.run("install --locked").ok();
    in_ci.sh(&list.replace("run", "exec")).ok().prints("cudnn.h").prints("cusparse.h");
}

#[test]
fn a_pin_that_the_projects_exact_evidence_contradicts_is_named() {
    let sandbox = with_releases().project("work", "11.8");
    let cases = [
        ("Dockerfile", "FROM nvidia/cuda:12.4.1-devel", true),
        ("Dockerfile", "FROM nvidia/cuda:11.3.1-devel", false),
        ("requirements.txt", "torch==2.4.0+cu124", true),
        ("requirements.txt", "torch==2.4.0", false),
        ("README.md", "Tried with CUDA 12.4.", false),
    ];
    for (name, content, is_named) in cases {
        let file = sandbox.write(format!("work/{name}"), content);
        let run = sandbox.run("run -- nvcc").ok().prints("nvcc 11.8.0");
        assert_eq!(run.err.contains(&format!("({name}:1)")), is_named, "{run:?}");
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn an_inner_command_in_another_pinned_project_chooses_afresh_unless_a_version_was_named() {
    let sandbox = with_releases().project("work", "12.4");
    sandbox.project("work/legacy", "11.8").run("install").ok();
    for inner in ["cudaup run -- nvcc", "cudaup exec -- nvcc", r#"eval "$(cudaup env)"; nvcc"#] {
        let sandbox = sandbox.with("INNER", inner);
        sandbox.sh(r#"cudaup run -- sh -c "cd legacy; $INNER""#).ok().prints("nvcc 11.8.0");
        sandbox.sh(r#"cudaup run -- sh -c "cd ../home; $INNER""#).ok().prints("nvcc 12.4.1");
        sandbox.sh(r#"cudaup run 12.4 -- sh -c "cd legacy; $INNER""#).ok().prints("nvcc 12.4.1");
    }
    sandbox.sh("cudaup run -- sh -c 'cd legacy; nvcc'").ok().prints("nvcc 12.4.1");
}

#[test]
fn folders_of_data_do_not_use_up_the_scan() {
    let sandbox = Sandbox::new();
    sandbox.write("work/docker/Dockerfile", "FROM nvidia/cuda:11.8.0-devel");
    let fill = "mkdir -p a/flat a/classes/0; touch a/classes/0/{1..1000}.jpg; cd a/classes
        for n in {1..210}; do cp -al 0 $n; done; cd ../flat; touch {1..3000}.jpg";
    sandbox.sh(fill).ok();
    let answer = sandbox.run("suggest --json").ok().json();
    assert_eq!((&answer["cuda"], &answer["basis"]), (&"11.8".into(), &"declared".into()));

    // The same number of sources does use it up.
    sandbox.sh("mkdir -p z/0; touch z/0/{1..1000}.h; for n in {1..210}; do cp -al z/0 z/$n; done").ok();
    assert_eq!(sandbox.run("suggest --json").ok().json()["basis"], "guess");
    sandbox.refuses("use --auto --no-install", "cut short");
}

#[test]
fn architectures_follow_the_gpu_unless_the_user_has_chosen() {
    let sandbox = with_releases().project("work", "12.4");
    let shown = |sandbox: &Sandbox, flags: &str| sandbox.sh(&format!("cudaup run {flags} -- {SHOW}")).ok();
    shown(&sandbox, "--gpu H100,sm_75").prints(" 7.5;9.0 75;90\n").never("No GPU");
    shown(&sandbox.with("TORCH_CUDA_ARCH_LIST", "8.6+PTX"), "").prints(" 8.6+PTX 86\n");
    sandbox.script("bin/nvidia-smi", "echo 'NVIDIA L4, 550.54.15, 8.9'");
    shown(&sandbox, "").prints(" 8.9 89\n");
}

#[test]
fn output_input_status_and_signals_pass_through() {
    let sandbox = with_releases().project("work", "12.4").with("CUDAARCHS", "80");
    sandbox.run("run -- true").ok();
    let run = sandbox.sh(r"printf 'in\377' | cudaup run -- sh -c 'cat; echo err >&2; exit 7' | od -An -tx1").status(7);
    assert!(run.out.trim() == "69 6e ff" && run.err.starts_with("err\ncudaup: the command failed"), "{run:?}");
    sandbox
        .sh("cudaup run -- sh -c 'for n in 1 2 3; do echo $n; echo e$n >&2; done' 2>&1")
        .prints_only("1\ne1\n2\ne2\n3\ne3");
    sandbox.run("run -- no-such-program").status(127).says("cannot run no-such-program");
    assert_eq!(sandbox.command(CUDAUP).args(["run", "--", "sh", "-c", "kill -TERM $$"]).status().unwrap().code(), None);
    sandbox.sh("cudaup run -- yes | head -1").status(141);
    sandbox.sh("timeout 20 cudaup run -- sh -c 'sleep 30 & echo started'").prints_only("started");
    sandbox.sh(r#"trap '' HUP; cudaup run -- sh -c 'kill -HUP $$; echo alive'"#).prints_only("alive");
    let terminated = r#"cudaup run -- sh -c 'trap "exit 42" TERM; touch ready; while :; do sleep 0.05; done' &
        until [ -e ready ]; do sleep 0.02; done; kill -TERM $!; wait $!"#;
    sandbox.sh(terminated).status(42);
    sandbox.sh("ulimit -d 100000; cudaup run -- head -c 300000000 /dev/zero | wc -c").prints_only("300000000");

    if has(&["script"]) {
        let script = "stty cols 123; cudaup run -- sh -c 'test -t 1 && test -t 2 && stty size <&1'";
        assert!(on_terminal(&sandbox, script, "").ok().out.ends_with(" 123\r\n"));
    }
}

#[test]
fn a_failure_is_explained_and_the_command_is_repeated_only_on_request() {
    let sandbox = with_releases().project("work", "12.4");
    sandbox.write("work/cudaup.toml", "profile = 'minimal'\n");
    let build = r#"echo try >> tries; test -e "$CUDA_HOME/include/cublas.h" || { echo 'a.cu:1: fatal error: cublas.h: No such file or directory' >&2; exit 2; }"#;
    sandbox.script("bin/build", build);
    Run::of(sandbox.command(CUDAUP).args(["run", "--", "build"]), "y\n")
        .status(2)
        .says("fix: cudaup component add cublas");
    assert_eq!(sandbox.read("work/tries"), "try\n");
    if has(&["script"]) {
        on_terminal(&sandbox, "cudaup run -- build", "\n").status(2).prints("Add cublas and run the command again?");
        on_terminal(&sandbox, "cudaup run -- build", "y\n").ok();
        assert_eq!(sandbox.read("work/tries").lines().count(), 4);
        assert_eq!(sandbox.read("work/cudaup.toml"), "profile = 'minimal'\n");
    }

    sandbox.install_wheel("work/.venv", "torch-2.5.1", &[("torch/version.py", "cuda = '12.4'")]);
    sandbox.script("bin/pip", "echo \"ModuleNotFoundError: No module named 'torch'\"; exit 1");
    sandbox.run("run -- pip install .").status(1).says("error[build-isolation]").says("--no-build-isolation");
}

#[test]
fn jax_is_sent_to_the_toolkits_libdevice_unless_a_wheel_has_its_own() {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.install(&["12.4.1"]);
    let hooked = r#"eval "$(cudaup hook bash)"; echo "${CUDA_ROOT-unset}""#;
    let sandbox = sandbox.with("VIRTUAL_ENV", sandbox.venv("venv", &["jax/__init__.py"]));
    sandbox.sh(hooked).prints_only(sandbox.view("12.4.1"));
    sandbox.venv("venv", &["nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "nvidia/cublas/lib/libcublas.so.12"]);
    sandbox.sh(hooked).prints_only("unset");
}

#[test]
fn a_pager_gets_its_keys_and_the_terminal_is_left_as_it_was() {
    if !has(&["tmux", "less"]) {
        return;
    }
    let sandbox = Sandbox::new().with("TERM", "xterm");
    sandbox.install(&["12.4.1"]).write("work/long", "a line\n".repeat(500));
    let script = r#"tmux="tmux -S $HOME/socket"; trap '$tmux kill-server || :' EXIT
        $tmux new-session -d 'stty -g > before; cudaup run -- less long; stty -g > after; sleep 60'
        await() { for _ in $(seq 300); do eval "$1" && return; sleep 0.1; done; return 1; }
        await '$tmux capture-pane -p | grep -q "a line"'
        await '$tmux send-keys q; test -s after'; cmp before after"#;
    sandbox.sh(script).ok();
}

#[test]
fn a_profile_or_a_component_on_the_command_line_is_installed_and_not_recorded() {
    let sandbox = with_releases().project("work", "12.4");
    sandbox.sh(&format!("cudaup run --profile minimal -- {SHOW}")).prints("12.4.1").never("nvrtc.h");
    sandbox.sh(&format!("cudaup run -c nvrtc -- {SHOW}")).prints("nvrtc.h").never("cublas.h");
    sandbox.sh(&format!("cudaup run --profile libraries -- {SHOW}")).prints("cublas.h");
    sandbox.sh("cudaup run -c nvrtc -- ls -A").never("Install").prints_only(".cuda-version");
    sandbox.refuses("run system -c nvrtc -- true", "leave out --profile and -c");
}

#[test]
fn a_cmake_build_that_keeps_another_gpu_is_named() {
    let sandbox = with_releases().project("work", "12.4");
    let remember = |folder: &str, list: &str| {
        sandbox.write(format!("work/{folder}/CMakeCache.txt"), format!("CMAKE_CUDA_ARCHITECTURES:STRING={list}\n"));
    };
    remember("out", "80-real;90a");
    sandbox.run("run --gpu T4 -- true").ok().says("is still for sm_80, sm_90").says("-DCMAKE_CUDA_ARCHITECTURES=75");
    sandbox.run("run --gpu T4,H100 -- true").ok().says("`cudaup run --gpu sm_75,sm_90 -- cmake ");
    sandbox.run("run --gpu H100 -- true").ok().never("still for");
    sandbox.run("run -- true").ok().never("still for");
    remember("other", "75");
    sandbox.run("run --gpu T4 -- true").ok().never("still for");
    sandbox.run("run --gpu L4 -- rm -r out other").ok().never("still for");
    remember("out", "native");
    sandbox.run("run --gpu T4 -- true").ok().never("still for");
}

#[test]
fn suggest_says_when_a_pin_or_a_default_outranks_its_answer() {
    let sandbox = with_releases();
    sandbox.run("suggest").ok().never("As things stand");
    sandbox.run("install 11.8 --profile minimal").ok();
    sandbox.run("suggest").ok().says("takes 11.8 here (chosen by your default)");
    sandbox.write("work/Dockerfile", "FROM nvidia/cuda:12.4.1-devel");
    sandbox.run("suggest").ok().never("As things stand");
    sandbox.write("work/.cuda-version", "11.8");
    sandbox.run("suggest").ok().prints("CUDA 12.4,").says("takes 11.8 here").says(".cuda-version");
    sandbox.run("suggest -r Dockerfile").ok().never("As things stand");
}

#[test]
fn a_tool_that_the_toolkit_lacks_is_installed_or_offered() {
    let sandbox = with_releases().project("work", "12.4");
    sandbox.write("work/cudaup.toml", "profile = 'minimal'\n");
    let inside_a_build = sandbox.with_shims().sh("cudaup run -- sh -c cuda-gdb").status(127);
    inside_a_build.says("has no cuda-gdb").says("fix: cudaup component add gdb");
    let own = sandbox.script("bin/cuda-gdb", "echo my own");
    sandbox.run("run -- cuda-gdb").ok().prints_only("my own");
    std::fs::remove_file(own).unwrap();
    sandbox.run("run -- cuda-gdb").ok().prints_only("debugger");
}
