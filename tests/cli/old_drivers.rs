//! New CUDA on an old driver, with made-up packages and machines.

use serde_json::json;

use crate::support::nodes::{MACHINES, note};
use crate::support::*;

const EXEC: &str = "cudaup exec --";

fn project() -> Sandbox {
    let sandbox = Sandbox::new().project("work", "13.0").with("CUDAUP_PROFILE", "minimal");
    sandbox.publish_redist("13.0.2");
    sandbox.publish_compat();
    sandbox
}

fn old(sandbox: &Sandbox) -> Sandbox {
    sandbox.on_node("550.54.15", "NVIDIA A100-SXM4-80GB")
}

#[test]
fn each_machine_gets_the_package_whose_note_lists_it_or_is_told_why_not() {
    let sandbox = project();
    for (driver, gpu, expected) in MACHINES {
        let node =
            sandbox.on_node(driver, gpu).with("CUDAUP_HOME", sandbox.path(format!("stores/{driver}{}", gpu.len())));
        node.run("install").ok();
        assert_eq!(node.first_libcuda(EXEC).as_deref(), expected, "{driver} {gpu}");
        assert_eq!(node.run("list --json").json()["forward_compat"].as_array().unwrap().len(), expected.iter().count());
    }
    sandbox
        .on_node("560.35.03", "NVIDIA A100")
        .run("install")
        .ok()
        .says("no package lists driver branch 560")
        .says("in full is 12.6");
    sandbox.on_node("535.104.05", "NVIDIA GeForce RTX 4090").run("install").ok().says("is not eligible").says("12.2");
    sandbox.on_node("535.104.05", "Tesla V100").run("install").ok().says("CUDA 13 does not support the Tesla V100");
}

#[test]
fn one_store_and_pin_are_right_on_each_node_even_with_an_inherited_environment() {
    let sandbox = project();
    let (old, new) = (old(&sandbox), sandbox.on_node("595.58.03", "NVIDIA H100"));
    new.run("install").ok().never("compat");
    assert_eq!(old.first_libcuda("cudaup run --").as_deref(), Some("590.48.01"));
    old.run("show").ok().prints("cuda-compat 590.48.01 (CUDA 13.1) goes ahead of driver 550.54.15");
    new.run("show").ok().prints("the driver is new enough");

    sandbox.script("store/toolkits/13.0.2/bin/nvcc", r#"exec "$@""#);
    let elsewhere = sandbox.at("elsewhere");
    for (from, to, expected) in [(&old, &new, None), (&new, &old, Some("590.48.01")), (&old, &sandbox.on_wsl2(), None)]
    {
        for start in [
            EXEC,
            "cudaup run --",
            "$CUDAUP_HOME/shims/nvcc",
            r#"eval "$(cudaup env)";"#,
            r#"eval "$(cudaup hook bash)";"#,
        ] {
            for place in [&sandbox.cwd, &elsewhere.cwd] {
                let moved = format!(
                    r#"eval "$(cudaup env)"; export CUDAUP_SYSROOT={}; {start}"#,
                    to.vars["CUDAUP_SYSROOT"].display()
                );
                assert_eq!(from.at(place).first_libcuda(&moved).as_deref(), expected, "{start} in {place:?}");
            }
        }
    }
}

#[test]
fn the_settings_override_it_and_fixed_text_leaves_it_out() {
    let sandbox = project();
    let old = old(&sandbox);
    old.with("CUDAUP_FORWARD_COMPAT", "never").run("install").ok().says("will not run").never("Installing cuda-compat");
    old.run("install --dry-run").ok().says("Would install cuda-compat");
    old.run("install").ok();
    assert!(old.with("CUDAUP_LIBRARY_PATH", "never").first_libcuda(EXEC).is_some());
    assert!(old.with("CUDAUP_FORWARD_COMPAT", "never").first_libcuda(EXEC).is_none());
    assert!(sandbox.with("CUDAUP_FORWARD_COMPAT", "always").first_libcuda(EXEC).is_some());
    old.refuses("config set forward-compat yes", "not a value");
    for export in ["export modulefile", "env --format dotenv", "export conda-activate -o conda"] {
        old.sh(&format!("cudaup {export}; grep -rhs '' conda || :"))
            .ok()
            .says("leaves out")
            .prints("CUDA_HOME")
            .never("cuda_compat");
    }
}

#[test]
fn a_framework_can_need_it_where_the_toolkit_does_not() {
    let old = old(&project()).project("work", "12.4");
    old.publish_redist("12.4.1");
    old.run("install").ok().never("compat");
    old.install_wheel("work/.venv", "torch-2.11.0", &[("torch/version.py", "cuda = '13.0'")]);
    old.run("doctor").status(3).prints("forward-compatibility package");
    old.run("install").ok().says("Forward compatibility lets driver 550.54.15");
    assert!(old.first_libcuda(EXEC).is_some() && old.project("other", "12.4").first_libcuda(EXEC).is_none());
}

#[test]
fn a_failed_trial_or_a_damaged_note_leaves_the_driver_in_charge() {
    let old = old(&project());
    old.with("INIT", "803").run("install").ok().says("the trial failed: cuInit returns 803");
    assert_eq!(old.first_libcuda(EXEC), None);
    old.run("show").ok().prints("the trial failed");
    old.with("INIT", "803").run("run -- true").ok().says("the trial failed");
    old.run("install").ok();
    assert!(old.first_libcuda(EXEC).is_some());
    old.sh("for file in ../store/compat/*/lib/libcuda.so.5*; do echo damaged > $file; done").ok();
    assert_eq!(old.first_libcuda(EXEC), None);
    old.sh("! cudaup verify && cudaup verify --repair").ok();
    assert!(old.first_libcuda(EXEC).is_some());

    let sandbox = Sandbox::new().project("work", "13.0");
    sandbox.publish_redist("13.0.2");
    sandbox.publish_conda(
        "cuda-compat-impl",
        "590.48.01",
        &[],
        &sandbox.compat_files("590.48.01", r#"{"driver": [550"#),
    );
    self::old(&sandbox).run("install").ok().says("is not supported").says("will not run");
}

#[test]
fn a_login_node_prepares_for_the_compute_nodes_and_a_lock_and_its_mirror_serve_them() {
    let login = project();
    login
        .sh("cudaup config set driver 550.54.15; cudaup config set gpu 'NVIDIA A100-SXM4-80GB'; cudaup install")
        .ok()
        .says("Forward compatibility");
    assert_eq!(login.first_libcuda(EXEC), None);
    let user = old(&login).with("CUDAUP_SHARED", login.store()).with("CUDAUP_HOME", login.path("user"));
    assert!(user.first_libcuda(EXEC).is_some());
    login.run("use 13.0 --no-install --gpu V100 --driver 580").ok().says("no code that runs on sm_70");
    login.run("use 13.0 --no-install --gpu RTX4090 --driver 550").ok().says("will not run");
    login.sh("cudaup prune; cudaup list").ok().prints("cuda_compat@590");

    login.sh("cudaup lock; cp cudaup.lock first; cudaup mirror ../usb; rm -r ../channel ../mirror").ok();
    let site = old(&login)
        .with("CUDAUP_NVIDIA_MIRROR", login.path("usb"))
        .with("CUDAUP_CONDA_MIRROR", login.path("usb/conda-forge"));
    for (store, install) in [
        ("locked", "cudaup install --locked; cudaup lock; cmp first cudaup.lock"),
        ("unlocked", "rm cudaup.lock; cudaup install"),
    ] {
        let site = site.with("CUDAUP_HOME", login.path(store));
        site.sh(install).ok();
        assert_eq!(site.first_libcuda(EXEC).as_deref(), Some("590.48.01"), "{store}");
    }
    login.sh("cudaup uninstall 13.0; cudaup prune").ok().says("forward-compat");
}

#[test]
fn nvidias_archives_have_it_too() {
    let sandbox = Sandbox::new().project("work", "13.0");
    let mut manifest = sandbox.publish_redist("13.0.2");
    let files = sandbox.compat_files("590.48.01", &note("13.1", "550"));
    let platform = cudaup::model::platform::Platform::host().to_string();
    let archive = sandbox.publish_archive("cuda", "cuda_compat", &platform, files);
    manifest["cuda_compat"] = json!({"version": "590.48.01", platform: {"cuda13.1": archive}});
    sandbox.publish_manifest("cuda", "13.0.2", &manifest);
    old(&sandbox).sh("cudaup lock; cudaup install --locked").ok().says("cuda-compat 590.48.01 from redist");
    assert!(old(&sandbox).first_libcuda(EXEC).is_some());
}

#[test]
fn suggest_offers_it_where_it_works_and_an_older_build_elsewhere() {
    let sandbox = Sandbox::new();
    let cases = [
        ("torch==2.11 --driver 550.54 --gpu A100", "13.0", true),
        ("torch==2.16 --driver 535 --gpu sm_90", "13.2", true),
        ("torch==2.11 --driver 550.54 --gpu RTX4090", "12.9", false),
        ("torch==2.11 --driver 560.35 --gpu A100", "12.6", false),
        ("torch==2.11 --driver 550.54 --gpu V100", "12.6", false),
        ("torch==2.5 --driver 550.54 --gpu A100", "12.4", false),
        ("--driver 550.54 --gpu A100", "12.4", false),
    ];
    for (arguments, cuda, needs_it) in cases {
        let answer = sandbox.run(&format!("suggest --json {arguments}")).ok().json();
        assert_eq!((&answer["cuda"], &answer["forward_compat"]), (&json!(cuda), &json!(needs_it)), "{arguments}");
    }
}

#[test]
fn a_library_is_the_newest_that_the_gpu_and_the_driver_run() {
    for (driver, gpu, cuda, expected) in [
        ("550.54.15", "Tesla V100", "12.4.1", "9.10"),
        ("595.58.03", "NVIDIA H100", "13.0.2", "9.25"),
        ("550.54.15", "NVIDIA H100", "12.4.1", "9.26"),
    ] {
        let node = Sandbox::new().project("work", cuda).on_node(driver, gpu);
        node.publish_redist(cuda);
        ["9.10.2.21", "9.25.1.1", "9.26.0.51"].iter().for_each(|version| node.publish_cudnn(version, &[12, 13]));
        node.sh("cudaup install; cudaup library add cudnn@9; cudaup library list")
            .ok()
            .prints(format!("  {expected}."));
    }
}

#[test]
fn a_slow_driver_is_waited_for_only_on_a_machine_that_has_one() {
    let sandbox = Sandbox::new();
    sandbox.script("bin/nvidia-smi", "sleep 2; echo 'Tesla V100-SXM2-32GB, 580.95.05, 7.0'");
    sandbox.run("suggest").ok().prints("did not answer in time");
    sandbox.write("sys/dev/nvidiactl", "");
    sandbox.run("suggest").ok().says("Waiting for the driver").prints("CUDA 12.9");
}

#[test]
fn a_job_does_not_inherit_the_package_onto_a_newer_driver() {
    let sandbox = Sandbox::new();
    sandbox.publish_compat();
    sandbox.publish_redist("13.0.2");
    let (login, compute) = (sandbox.on_node("550.54.15", "NVIDIA A100"), sandbox.on_node("595.58.03", "NVIDIA A100"));
    login.sh("cudaup use 13.0; cudaup setup bash fish tcsh").ok();
    let login = login.with("COMPUTE", &compute.vars["CUDAUP_SYSROOT"]);
    for shell in ["bash -lc", "fish -c", "tcsh -c"].into_iter().filter(|shell| has(&[&shell[..4]])) {
        login.hooked(&format!("{shell} 'printenv LD_LIBRARY_PATH'")).prints("cuda_compat");
        login
            .hooked(&format!("CUDAUP_SYSROOT=$COMPUTE {shell} 'printenv LD_LIBRARY_PATH'"))
            .prints("lib64")
            .never("compat");
    }

    // Where there is a scheduler, a job need not be a login shell.
    sandbox.script("bin/sbatch", "");
    login.hooked("printenv LD_LIBRARY_PATH").prints("lib64").never("compat");
    assert_eq!(login.first_libcuda("cudaup exec --").as_deref(), Some("590.48.01"));
}

#[test]
fn one_nodes_failed_trial_leaves_the_package_to_the_others_and_is_repeated() {
    for status in ["802", "803"] {
        let sandbox = Sandbox::new().project("work", "13.0");
        sandbox.publish_compat();
        sandbox.publish_redist("13.0.2");
        let [faulty, healthy] = ["faulty", "healthy"].map(|name| {
            let kind = sandbox.on_node("550.54.15", "NVIDIA A100").vars["CUDAUP_SYSROOT"].clone();
            sandbox.with("KIND", kind).sh(&format!("cp -r \"$KIND\" ../{name}")).ok();
            sandbox.with("CUDAUP_SYSROOT", sandbox.path(name))
        });
        faulty.with("INIT", status).run("install").ok();
        assert!(healthy.first_libcuda("cudaup exec --").is_some(), "{status}");
        assert!(faulty.first_libcuda("cudaup run --").is_some(), "{status}");
    }
}

#[test]
fn a_driver_that_proc_hides_is_known_by_its_own_files() {
    let sandbox = Sandbox::new().project("work", "13.0");
    sandbox.publish_compat();
    sandbox.publish_redist("13.0.2");
    sandbox.write("sys/dev/nvidiactl", "");
    sandbox.script("bin/nvidia-smi", "echo 'NVIDIA L4, 535.216.03, 8.9'");
    let library =
        "mkdir ../lib; cd ../lib; cc -shared -x c /dev/null -o libnvidia-ml.so.535.216.03; ln -s * libnvidia-ml.so.1";
    sandbox.sh(library).ok();
    let sandbox = sandbox.with("LD_LIBRARY_PATH", sandbox.path("lib"));
    sandbox.run("install").ok();
    assert_eq!(sandbox.first_libcuda("cudaup exec --").as_deref(), Some("595.45.04"));
}
