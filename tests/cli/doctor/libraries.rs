use super::*;
use crate::support::archives::file;

const RUNPATH: &str = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../nvjitlink/lib:$ORIGIN";

fn sparse_wheels(sandbox: &Sandbox) {
    let (jit, sparse) = ("nvidia/nvjitlink/lib/libnvJitLink.so.12", "nvidia/cusparse/lib/libcusparse.so.12");
    sandbox.library(&format!("{SITE}/{jit}"), "void __nvJitLinkComplete_12_4() {}", "");
    sandbox.library(
        &format!("{SITE}/{sparse}"),
        "void __nvJitLinkComplete_12_4(); void f() { __nvJitLinkComplete_12_4(); }",
        &format!("{SITE}/{jit} {RUNPATH}"),
    );
    sandbox.package("nvidia-nvjitlink-cu12", "12.4.127", &[jit]);
    sandbox.package("nvidia-cusparse-cu12", "12.3.1", &[sparse]);
    sandbox.library("old/libnvJitLink.so.12", "void __nvJitLinkComplete_12_1() {}", "");
}

#[test]
fn an_older_nvjitlink_on_the_path_or_in_a_wheel() {
    let sandbox = machine();
    sparse_wheels(&sandbox);
    sandbox.is_healthy();
    let broken = sandbox.with("LD_LIBRARY_PATH", format!("/mine:{}", sandbox.path("old").display()));
    let finding = broken.is_cured("missing-symbol", "error");
    assert!(
        finding["evidence"].as_str().unwrap().contains("__nvJitLinkComplete_12_4")
            && finding["fix"] == "export LD_LIBRARY_PATH=/mine"
    );
    broken.is_cured("library-displaced", "warning");

    sandbox.sh(&format!("cd ..; mv {SITE}/nvidia/nvjitlink/lib/* good; cp old/* {SITE}/nvidia/nvjitlink/lib")).ok();
    sandbox.stand_in("pip", "--upgrade nvidia-nvjitlink-cu12", "cp good $SITE/nvidia/nvjitlink/lib/libnvJitLink.so.12");
    sandbox.is_cured("missing-symbol", "error");
}

#[test]
fn cublas_paired_with_another_cublaslt() {
    let sandbox = machine();
    let [blas, lt] = ["nvidia/cublas/lib/libcublas.so.11", "nvidia/cublas/lib/libcublasLt.so.11"];
    sandbox.library(&format!("{SITE}/{lt}"), "", "");
    sandbox.library(&format!("{SITE}/{blas}"), "", &format!("{SITE}/{lt} {RUNPATH}"));
    sandbox.package("nvidia-cublas-cu11", "11.11.3", &[blas, lt]);
    sandbox.library("system/libcublasLt.so.11", "", "");
    sandbox.with("LD_LIBRARY_PATH", sandbox.path("system")).is_cured("mixed-libraries", "error");
}

/// Publishes CUDA 12.4 and cuDNN 9 with libraries that a loader accepts.
pub fn publish_loadable(sandbox: &Sandbox, sonames: &[&str]) {
    let loadable = |soname: &str| {
        file(format!("lib/{soname}"), std::fs::read(sandbox.library(&format!("link/{soname}"), "", "")).unwrap())
    };
    sandbox.publish_components(
        "12.4.1",
        vec![
            ("cuda_nvcc", vec![fixtures::nvcc("12.4.1"), file("nvvm/libdevice/libdevice.10.bc", "")]),
            ("libcublas", sonames.iter().map(|soname| loadable(soname)).collect()),
        ],
    );
    let platform = cudaup::model::platform::Platform::host().to_string();
    let cudnn = sandbox.publish_archive(
        "cudnn",
        "cudnn",
        &platform,
        vec![loadable("libcudnn.so.9"), file("include/cudnn_version.h", "#define CUDNN_MINOR 5")],
    );
    sandbox.publish_manifest(
        "cudnn",
        "9.5.0",
        &serde_json::json!({"cudnn": {"version": "9.5.0.50", platform: {"cuda12": cudnn}}}),
    );
}

#[test]
fn a_package_built_for_libraries_that_nothing_provides() {
    for (name, module, link) in [
        ("vllm", "vllm/_C.abi3.so", "link/libcudart.so.12"),
        (
            "onnxruntime-gpu",
            "onnxruntime/capi/libonnxruntime_providers_cuda.so",
            "link/libcublasLt.so.12 link/libcudnn.so.9",
        ),
    ] {
        let sandbox = machine();
        publish_loadable(&sandbox, &["libcudart.so.12", "libcublasLt.so.12"]);
        sandbox.library(&format!("{SITE}/{module}"), "", link);
        sandbox.package(name, "1.0", &[module]);
        sandbox.is_cured("library-missing", "error");
    }
}

#[test]
fn cudnn_parts_from_another_cudnn_or_out_of_sight() {
    let sandbox = machine();
    let parts = ["nvidia/cudnn/lib/libcudnn.so.9", "nvidia/cudnn/lib/libcudnn_ops.so.9"];
    parts.iter().for_each(|part| drop(sandbox.library(&format!("{SITE}/{part}"), "", RUNPATH)));
    sandbox.package("nvidia-cudnn-cu12", "9.1.0.70", &parts);
    sandbox.library("system/libcudnn_ops.so.9", "char other[9000] = {1};", "");
    sandbox.with("LD_LIBRARY_PATH", sandbox.path("system")).is_cured("mixed-cudnn", "warning");
}

#[test]
fn nvrtc_without_its_companion() {
    let sandbox = machine();
    sandbox.library(&format!("{SITE}/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"), "", "");
    sandbox.package("nvidia-cuda-nvrtc-cu12", "12.8.93", &["nvidia/cuda_nvrtc/lib/libnvrtc.so.12"]);
    sandbox.stand_in(
        "pip",
        "nvidia-cuda-nvrtc-cu12==12.8.93",
        "touch $SITE/nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.8",
    );
    sandbox.is_cured("nvrtc-builtins-missing", "error");
}

#[test]
fn corrupt_files_half_installs_and_cycles_are_notes_and_the_other_checks_go_on() {
    let sandbox = machine();
    sparse_wheels(&sandbox);
    sandbox.library(&format!("{SITE}/cycle/libcufft.so.11"), "", "");
    sandbox.library(&format!("{SITE}/cycle/libcurand.so.10"), "", &format!("{SITE}/cycle/libcufft.so.11 {RUNPATH}"));
    let whole = std::fs::read(sandbox.library(
        &format!("{SITE}/cycle/libcufft.so.11"),
        "",
        &format!("{SITE}/cycle/libcurand.so.10 {RUNPATH}"),
    ))
    .unwrap();
    sandbox.package("cycle", "1", &["cycle/libcufft.so.11", "cycle/libcurand.so.10"]);
    sandbox.run(&format!("trace ../{SITE}/cycle/libcufft.so.11")).ok().prints("└─ libcurand.so.10");
    sandbox.dir(format!("{SITE}/nvidia_half-1.0.dist-info"));
    let mut random = fastrand::Rng::with_seed(11);
    let damaged: Vec<String> = (0..300).map(|index| format!("bad/libnpp{index}.so.12")).collect();
    for name in &damaged {
        let mut bytes = whole[..if random.bool() { whole.len() } else { random.usize(1..whole.len()) }].to_vec();
        (0..random.usize(..200)).for_each(|_| {
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
        });
        sandbox.write(format!("{SITE}/{name}"), bytes);
    }
    sandbox.package("damaged", "1", &damaged.iter().map(String::as_str).collect::<Vec<_>>());
    let broken = sandbox.with("LD_LIBRARY_PATH", sandbox.path("old"));
    broken.finding("package-damaged", "note");
    broken.run("doctor").status(3).prints("nvidia-half is half installed").prints("missing-symbol");
    sandbox.refuses("trace ../catalog.tsv", "not an intact ELF file");
    sandbox.refuses("trace libnothing.so.1", "would not find it");
}

#[test]
fn an_unreadable_folder_is_a_note() {
    if has_namespaces() {
        // Inside a user namespace with no mapping, not even root may read it.
        machine()
            .sh(&format!("mkdir -m 0 ../{SITE}/nvidia; unshare -U cudaup doctor; rmdir ../{SITE}/nvidia"))
            .ok()
            .prints("note[unreadable]");
    }
}

#[test]
fn trace_agrees_with_the_real_loader_on_random_layouts() {
    let (sandbox, mut random) = (machine(), fastrand::Rng::with_seed(12));
    let folders = ["a", "b", "c"];
    let mut rules = std::collections::BTreeSet::new();
    for _ in 0..12 {
        let mut search_path = || match random.usize(..3) {
            0 => String::new(),
            kind => format!(
                "-Wl,--{}-new-dtags,-rpath,$ORIGIN/../{}",
                ["", "enable", "disable"][kind],
                folders[random.usize(..3)]
            ),
        };
        for folder in folders {
            sandbox.library(&format!("{folder}/libcublasLt.so.12"), "", "");
            sandbox.library(
                &format!("{folder}/libcublas.so.12"),
                "",
                &format!("a/libcublasLt.so.12 {}", search_path()),
            );
        }
        let root = sandbox.library("top/module.so", "", &format!("a/libcublas.so.12 {}", search_path()));
        let sandbox = if random.bool() {
            sandbox.with("LD_LIBRARY_PATH", sandbox.path(folders[random.usize(..3)]))
        } else {
            sandbox.clone()
        };
        let real = sandbox
            .sh(&format!(
                "ldd {} | awk '/libcublas/ {{ print $1, $3 }}' | while read n p; do echo $n $(realpath -qe $p); done",
                root.display()
            ))
            .ok()
            .out;
        let traced = sandbox.run(&format!("trace --json {}", root.display())).ok().json();
        let traced = &traced["libraries"].as_array().unwrap()[1..];
        let line = |library: &Value| {
            format!("{} {}", library["name"].as_str().unwrap(), library["path"].as_str().unwrap_or(""))
                .trim()
                .to_owned()
                + "\n"
        };
        assert_eq!(traced.iter().map(line).collect::<String>(), real);
        rules.extend(traced.iter().map(|library| library["rule"].to_string()));
    }
    assert_eq!(rules.len(), 4, "{rules:?}");
}

#[test]
fn trace_shows_the_rule_and_the_shadowed_copies() {
    let sandbox = machine();
    sparse_wheels(&sandbox);
    let run = sandbox.with("LD_LIBRARY_PATH", sandbox.path("old")).run("trace libcusparse.so.12").ok();
    run.prints("old/libnvJitLink.so.12 (LD_LIBRARY_PATH entry")
        .prints("shadows")
        .prints("nvjitlink/lib/libnvJitLink.so.12 (RUNPATH of libcusparse.so.12)");
    sandbox.without("CUDAUP_SYSROOT").run("trace --all libm.so.6").ok().prints("(ld.so.cache)");
}
