use crate::support::*;

fn pinned() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]).project("work", "12.4")
}

/// `LD_LIBRARY_PATH`, with the sandbox's own folders shortened.
fn library_path(sandbox: &Sandbox) -> String {
    let value = sandbox.sh("cudaup exec -- sh -c 'echo ${LD_LIBRARY_PATH-unset}'").ok().out;
    value
        .trim()
        .replace(&format!("{}/", sandbox.root.display()), "")
        .replace("/lib/python3.11/site-packages", "")
        .replace("store/toolkits/12.4.1/lib64", "TOOLKIT")
}

#[test]
fn wheels_come_before_the_toolkit_in_every_layout() {
    let sandbox = pinned().with("LD_LIBRARY_PATH", "/mine");
    let cases: [(&[&str], &str); 5] = [
        (
            &["nvidia/cublas/lib/libcublas.so.12", "nvidia/nvjitlink/lib/libnvJitLink.so.12", "torch/lib/libtorch.so"],
            "v/nvidia/cublas/lib:v/nvidia/nvjitlink/lib:",
        ),
        (
            &["nvidia/cu13/lib/libcudart.so.13", "nvidia/cudnn/lib/libcudnn.so.9"],
            "v/nvidia/cu13/lib:v/nvidia/cudnn/lib:",
        ),
        (&["torch/lib/libcublas.so.11"], "v/torch/lib:"),
        (&["torch/lib/libcudart-d0da41ae.so.11.0"], ""),
        (&[], ""),
    ];
    for (files, ahead) in cases {
        sandbox.sh("rm -rf ../v").ok();
        assert_eq!(
            library_path(&sandbox.with("VIRTUAL_ENV", sandbox.venv("v", files))),
            format!("{ahead}TOOLKIT:/mine")
        );
    }
}

#[test]
fn the_environment_is_found_without_running_python() {
    let sandbox = pinned().first_on_path("py/bin");
    let wheel = "nvidia/a/lib/libcublas.so.12";
    sandbox.script("py/bin/python3.11", "touch \"$HOME/ran\"");
    sandbox.sh("ln -s python3.11 ../py/bin/python3").ok();
    for (prefix, version) in [("py", "3.11"), ("home/.local", "3.11"), ("home/.local", "3.9")] {
        sandbox.write(format!("{prefix}/lib/python{version}/site-packages/{wheel}"), "");
    }
    assert_eq!(library_path(&sandbox), "home/.local/nvidia/a/lib:py/nvidia/a/lib:TOOLKIT");
    sandbox.venv("work/.venv", &[wheel]);
    assert_eq!(library_path(&sandbox.at("work/src")), "work/.venv/nvidia/a/lib:TOOLKIT");
    assert_eq!(
        library_path(&sandbox.with("VIRTUAL_ENV", sandbox.venv("active", &[wheel]))),
        "active/nvidia/a/lib:TOOLKIT"
    );
    sandbox.script("active/bin/python", "echo $LD_LIBRARY_PATH");
    sandbox.run("exec -- ../active/bin/python").ok().prints("active/lib").never(".venv");
    assert!(!sandbox.path("home/ran").exists());
}

#[test]
fn condas_lib_never_goes_on_the_path_and_never_loses() {
    let sandbox = pinned();
    let conda = sandbox.with("CONDA_PREFIX", sandbox.dir("conda/conda-meta").parent().unwrap());
    conda.write("conda/lib/libcudart.so.11.0", "another major, which nothing can displace");
    assert_eq!(library_path(&conda), "TOOLKIT");
    conda.write("conda/lib/libcublas.so.12", "");
    assert_eq!(library_path(&conda), "unset");
    conda.run("show").ok().prints("left off, because it would displace conda's");
    assert_eq!(library_path(&conda.with("CUDAUP_LIBRARY_PATH", "always")), "TOOLKIT");
    assert_eq!(library_path(&sandbox.with("CUDAUP_LIBRARY_PATH", "never")), "unset");
}
