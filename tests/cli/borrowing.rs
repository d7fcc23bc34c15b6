//! Builds use the wheels of the Python environment for what the toolkit lacks.

use crate::support::*;

const BUILD: &str = "cc -isystem $CUDA_HOME/include a.c -o a -lcublas && ./a";
const COMPILE: &str = "cc -isystem $CUDA_HOME/include -c a.c";
const SITE: &str = "work/.venv/lib/python3.11/site-packages";

/// A project on a minimal toolkit, with a program that prints where its headers and its cuBLAS came from.
fn project(cuda: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut components = fixtures::components(cuda);
    components[1].1.push(archives::file("include/types.h", "#define TYPES \"toolkit\"\n"));
    components[5].1 = vec![archives::file("include/cublas.h", "#include <types.h>\n#define CUBLAS \"toolkit\"\n")];
    sandbox.publish_components(cuda, components);
    sandbox.run(&format!("use {cuda} --profile minimal")).ok();
    let program = "#include <stdio.h>\n#include <cublas.h>\nconst char *cublas(void);\n\
                   int main() { printf(\"%s %s %s\", TYPES, CUBLAS, cublas()); }";
    sandbox.write("work/a.c", program);
    sandbox
}

fn install_cublas(sandbox: &Sandbox, wheel: &str, folder: &str, major: u32) {
    let (header, library) = (format!("{folder}/include/cublas.h"), format!("{folder}/lib/libcublas.so.{major}"));
    let files = [(&*header, "#include \"types.h\"\n#define CUBLAS \"wheel\"\n"), (&*library, "")];
    sandbox.install_wheel("work/.venv", wheel, &files);
    let source = "const char *cublas(void) { return \"loaded\"; }";
    sandbox
        .sh(&format!(
            "echo '{source}' | cc -xc -shared -fPIC -Wl,-soname,libcublas.so.{major} - -o ../{SITE}/{library}"
        ))
        .ok();
}

fn with_cuda_12_wheels() -> Sandbox {
    let sandbox = project("12.4.1");
    install_cublas(&sandbox, "nvidia_cublas_cu12-12.4.5.8", "nvidia/cublas", 12);
    sandbox
}

fn exec(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.sh(&format!("cudaup exec -- sh -c '{command}'"))
}

#[test]
fn both_layouts_lend_and_the_toolkits_own_headers_win() {
    if !has(&["cc", "cmake"]) {
        return;
    }
    let shared_folder = project("13.0.2");
    install_cublas(&shared_folder, "nvidia_cublas-13.1.0.3", "nvidia/cu13", 13);
    let runtime = [("nvidia/cu13/include/types.h", "#define TYPES \"wheel\"\n")];
    shared_folder.install_wheel("work/.venv", "nvidia_cuda_runtime-13.0.96", &runtime);

    for sandbox in [with_cuda_12_wheels(), shared_folder] {
        let toolkits = || sandbox.sh("cudaup verify; find ../store/toolkits ../store/views | sort").ok().out;
        let before = toolkits();
        sandbox.run("install --dry-run").ok().says("Would borrow cublas");
        sandbox.run("install").ok().says("Borrowing cublas from");
        exec(&sandbox, BUILD).prints_only("toolkit wheel loaded");
        sandbox.write(
            "work/CMakeLists.txt",
            "project(p C)\nfind_library(BLAS cublas REQUIRED)\nfind_path(HEADERS cublas.h REQUIRED)",
        );
        exec(&sandbox, "cmake -B build").ok();
        sandbox.run("show").ok().prints("Borrowed").prints("cublas");
        assert_eq!(sandbox.run("show --json").json()["borrowed"][0]["linkable"], true);
        assert_eq!(toolkits(), before);
        sandbox.project("other", "latest").sh("cudaup env").ok().never("borrowed");

        let settled = sandbox.snapshot();
        sandbox.run("install").ok().never("Borrowing");
        assert_eq!(sandbox.snapshot(), settled);
    }
}

#[test]
fn headers_are_lent_before_any_link_is_written_and_the_hook_writes_none() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = with_cuda_12_wheels();
    let before = sandbox.snapshot();
    exec(&sandbox, COMPILE).ok();
    let active = sandbox.with("VIRTUAL_ENV", sandbox.path("work/.venv"));
    active
        .sh(&format!(
            r#"eval "$(cudaup hook bash)"; {COMPILE}; cudaup default --unset; cd ..; echo "${{C_INCLUDE_PATH-none}}""#
        ))
        .prints_only("none");
    sandbox.run("default 12.4.1").ok();
    sandbox.run("show").ok().prints("only the headers so far");
    sandbox.run("doctor").prints("cannot link those yet").prints("cudaup install");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn only_a_chosen_environment_of_the_toolkits_major_lends() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = with_cuda_12_wheels();
    sandbox.install_wheel("work/.venv", "nvidia_cufft_cu11-10.9.0.58", &[("nvidia/cufft/include/cufft.h", "")]);
    sandbox.install_wheel("work/.venv", "nvidia_curand-10.4.0.35", &[("nvidia/cu13/include/curand.h", "")]);
    for major in [12, 13] {
        sandbox.install_wheel(
            "work/.venv",
            &format!("nvidia_cudnn_cu{major}-9.1.0"),
            &[("nvidia/cudnn/include/cudnn.h", "")],
        );
    }
    let escaping = [("nvidia/nccl/include/nccl.h", ""), ("nvidia/nccl/include/../../../secret", "")];
    sandbox.install_wheel("work/.venv", "nvidia_nccl_cu12-2.21.5", &escaping);
    sandbox.sh("cudaup install; ls -A ../store/borrowed/*/include").prints_only("cublas.h\nnccl.h");
    sandbox.sh(r#"eval "$(cudaup hook bash)"; env"#).ok().never("borrowed").never(".venv");
    sandbox
        .with("VIRTUAL_ENV", sandbox.path("work/.venv"))
        .sh(r#"eval "$(cudaup hook bash)"; echo $CPATH"#)
        .prints("borrowed");
    sandbox.run("export modulefile").ok().never("borrowed");
}

#[test]
fn a_component_that_another_project_adds_takes_over_and_the_rest_stays_lent() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = with_cuda_12_wheels();
    sandbox.install_wheel(
        "work/.venv",
        "nvidia_cufft_cu12-11.2.1.3",
        &[("nvidia/cufft/lib/libcufft.so.11", ""), ("nvidia/cufft/include/cufft.h", "")],
    );
    sandbox.run("install").ok();
    sandbox.project("other", "12.4").run("component add cublas").ok();
    exec(&sandbox, "ls $LIBRARY_PATH $CPATH").ok().prints("libcufft.so\n").never("cublas");
    sandbox.project("other", "12.4").run("component remove cublas").ok();
    exec(&sandbox, BUILD).prints_only("toolkit wheel loaded");
}

#[test]
fn an_environment_that_changes_or_goes_breaks_only_its_borrowing() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = with_cuda_12_wheels();
    sandbox.sh(&format!("cudaup install; rm -r ../{SITE}/*")).ok();
    install_cublas(&sandbox, "nvidia_cublas_cu12-12.6.4.1", "nvidia/cublas", 12);
    exec(&sandbox, COMPILE).ok();
    assert_eq!(sandbox.finding("borrowing-unlinked", "warning")["fix"], "cudaup install");
    sandbox.sh("cudaup install; cudaup doctor --json || :").prints("\"findings\"").never("borrowing-unlinked");
    exec(&sandbox, BUILD).prints_only("toolkit wheel loaded");

    sandbox.sh("rm -r .venv; cudaup exec -- nvcc; cudaup verify; cudaup env").ok().never("borrowed");
    assert!(sandbox.finding("lender-gone", "warning")["fix"].as_str().unwrap().contains("cudaup component add cublas"));
    sandbox.run("prune").ok().says("borrowed");
    assert!(!sandbox.store().join("borrowed").exists());
}

#[test]
fn use_auto_takes_only_what_the_wheels_lack() {
    let manifest_for = |prepare: &dyn Fn(&Sandbox)| {
        let sandbox = Sandbox::new();
        prepare(&sandbox);
        sandbox.sh("cudaup use --auto --no-install; cat cudaup.toml").ok().out
    };
    let declared =
        |line: &'static str| manifest_for(&move |sandbox| drop(sandbox.write("work/requirements.txt", line)));
    assert_eq!(declared("torch==2.5.1"), "profile = \"minimal\"\n");
    assert_eq!(declared("jax[cuda12]==0.4.30"), "profile = \"minimal\"\n");
    assert!(declared("torch==1.12.1").contains(r#"components = ["cublas", "cusolver", "cusparse"]"#));
    assert!(declared("cupy-cuda12x").contains("profile = \"libraries\""));

    let installed = manifest_for(&|sandbox| {
        sandbox.install_wheel("work/.venv", "torch-2.5.1", &[("torch/version.py", "cuda = '12.4'")]);
        sandbox.install_wheel("work/.venv", "nvidia_cublas_cu12-12.4.5.8", &[("nvidia/cublas/include/cublas.h", "")]);
    });
    assert_eq!(installed, "profile = \"minimal\"\ncomponents = [\"cusolver\", \"cusparse\"]\n");
}

#[test]
fn links_outlast_a_newer_release_a_new_wheel_and_a_library_that_comes_and_goes() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = with_cuda_12_wheels();
    sandbox.run("use 12.4").ok();
    let mut newer = fixtures::components("12.4.2");
    newer[1].1.push(archives::file("include/types.h", "#define TYPES \"newer\"\n"));
    sandbox.publish_components("12.4.2", newer);
    sandbox.at("other").run("use 12.4.2 --profile minimal").ok();
    sandbox.install_wheel("work/.venv", "nvidia_nccl_cu12-2.21.5", &[("nvidia/nccl/include/nccl.h", "")]);
    exec(&sandbox, "cc -isystem $CUDA_HOME/include -include nccl.h a.c -lcublas").ok();

    sandbox.publish_wheel("nvidia-nccl-cu12", "2.28.0", &[archives::file("nvidia/nccl/lib/libnccl.so.2", "")]);
    sandbox.sh("cudaup install; cudaup library add nccl; ls ../store/borrowed/*/include").prints_only("cublas.h");
    sandbox.sh("cudaup library remove nccl; ls ../store/borrowed/*/include").prints_only("cublas.h\nnccl.h");
    exec(&sandbox, BUILD).prints_only("newer wheel loaded");
}
