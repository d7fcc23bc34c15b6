use crate::support::*;

#[test]
fn a_linked_toolkit_is_selectable_by_name_and_version_and_never_deleted() {
    let sandbox = Sandbox::new();
    let root = sandbox.foreign_toolkit("opt/cuda", "12.4.1");
    sandbox.sh("cudaup link Site ../opt/cuda/bin/nvcc; cudaup use site; cudaup use 12.4").ok().never("Installing");
    sandbox.with_shims().sh("nvcc; cudaup exec site -- printenv CUDA_HOME LD_LIBRARY_PATH").prints_only(format!(
        "foreign nvcc 12.4.1\n{}\n{}/lib64",
        sandbox.view("site").display(),
        root.display()
    ));
    sandbox.refuses("use 12.4 -c cublas", "cannot get CUDA 12.4");
    sandbox.install(&["12.4.1"]).run("prefix").prints_only(sandbox.toolkit("12.4.1"));
    sandbox.run("uninstall site").ok().says("untouched");
    assert!(root.join("bin/nvcc").exists());
    sandbox.refuses("prefix site", "no toolkit is linked as `site`");
}

#[test]
fn bad_links_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.foreign_toolkit("a:b", "12.2.0");
    sandbox.foreign_toolkit("gone", "12.2.0");
    sandbox.refuses("link x ../a:b", "colon");
    sandbox.refuses("link x ../home", "no bin/nvcc");
    ["12.2", "system", "a/b", "cuda-12"]
        .iter()
        .for_each(|name| drop(sandbox.refuses(&format!("link {name} ../gone"), "cannot be a toolkit's name")));
    sandbox.sh("cudaup link x ../gone; rm -r ../gone").ok();
    sandbox.refuses("prefix x", "no longer at");
    sandbox.run("uninstall x").ok();
}

#[test]
fn a_conda_toolkit_brings_its_tools_but_neither_its_python_nor_its_lib() {
    let sandbox = Sandbox::new();
    let env = sandbox.foreign_toolkit("envs/ml", "12.1.1");
    sandbox.dir("envs/ml/conda-meta");
    sandbox.script("envs/ml/bin/python3", "echo conda python");
    sandbox.write("home/.conda/environments.txt", format!("{}\n", env.display()));
    sandbox.run("link --scan").ok().says("Linked conda-12.1");
    sandbox
        .sh("cudaup exec conda-12.1 -- sh -c 'nvcc; command -v python3; echo \"[$LD_LIBRARY_PATH]\"'")
        .ok()
        .prints("foreign nvcc")
        .prints("[]")
        .never("envs/ml");
}

#[test]
fn scan_finds_the_usual_places_once() {
    if !has_namespaces() {
        return;
    }
    let sandbox = Sandbox::new();
    for (folder, version) in [
        ("local/cuda-11.8", "11.8.0"),
        ("opt/cuda", "12.6.3"),
        ("opt/nvidia/hpc_sdk/Linux_x86_64/24.5/cuda/12.4", "12.4.1"),
    ] {
        sandbox.foreign_toolkit(folder, version);
    }
    sandbox.sh(&format!("ln -s cuda-11.8 ../local/cuda; cp {CUDAUP} .")).ok();
    let script = "mount --bind ../local /usr/local && mount --bind ../opt /opt && ./cudaup link --scan && ./cudaup link --scan && ./cudaup list";
    let run = sandbox.sh(&format!("unshare -Urm sh -c '{script}'")).ok().says("Found no toolkit that is not linked");
    assert_eq!(
        run.out
            .lines()
            .filter(|line| !line.contains("distro"))
            .map(|line| line.split_whitespace().next().unwrap())
            .collect::<Vec<_>>(),
        ["local-11.8", "hpc-12.4", "opt-12.6"]
    );
}
