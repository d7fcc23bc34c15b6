use crate::stock::*;
use crate::support::server::Server;
use crate::support::*;

const CUBLAS: &str = r#"printf '#include <cublas_v2.h>\n#include <stdio.h>\nint main() { int v; cublasGetProperty(MAJOR_VERSION, &v); printf("cublas %%d\\n", v); }' > blas.cu
    cudaup exec -- sh -c 'nvcc blas.cu -lcublas -o blas && ./blas'"#;

#[test]
#[ignore = "real toolkits"]
fn two_folders_compile_with_their_own_toolkit_for_a_user_with_a_space_in_their_home() {
    let sandbox = online().without("CUDAUP_HOME");
    let script = r#"PATH="$HOME/.local/share/cudaup/shims:$PATH"
        for version in 12.4 13.1; do
            cudaup install $version --profile minimal --source conda-forge
            mkdir "$HOME/$version"; cp kernel.cu "$HOME/$version"; echo $version > "$HOME/$version/.cuda-version"
        done
        for version in 12.4 13.1; do (cd "$HOME/$version"; nvcc kernel.cu; ./a.out); done"#;
    as_user(&sandbox.with("HOME", sandbox.dir("my home")), script).prints_only("12040\n13010").never("warning:");
}

#[test]
#[ignore = "real toolkits"]
fn the_full_profile_has_libraries_and_tools_that_run() {
    let sandbox = online().with_shims();
    let script = format!(
        "cudaup install 12.4\n{CUBLAS}\ncuda-gdb --version; compute-sanitizer --version; ncu --version; cuobjdump --version; find \"$(cudaup prefix)\" -xtype l | wc -l"
    );
    let run = as_user(&sandbox.with("CUDAUP_HOME", sandbox.path("my store")).with_shims(), &script).ok();
    run.prints("cublas 12")
        .prints("cuda-gdb 12.4")
        .prints("Compute Sanitizer")
        .prints("Nsight Compute")
        .prints("\n0\n");
}

#[test]
#[ignore = "real toolkits"]
fn runfiles_of_real_binaries_install_from_a_folder_and_over_http() {
    let mirror = mirror();
    let server = Server::plain(&mirror);
    let script = r#"cudaup install 11.8 12.4 --host-compiler none; cudaup exec 11.8 -- nvcc --version
        cudaup exec 12.4 -- sh -c 'nvcc kernel.cu && ./a.out && cuobjdump --list-elf a.out'
        find "$CUDAUP_HOME/toolkits" -xtype l -o -name 'NVIDIA-*' -o -name '*uninstaller' -o -name 'nvidia-fs' -o -name 'libcuda.so.*' | wc -l"#;
    let check = |run: Run| {
        drop(
            run.ok()
                .says("12.4.1 (full) from runfile")
                .prints("release 11.8")
                .prints("12040\n")
                .prints("cubin")
                .prints("\n0\n"),
        )
    };
    check(with_mirror(&mirror).sh(script));
    let sandbox = with_mirror(&mirror).with("CUDAUP_NVIDIA_MIRROR", &server.url);
    let catalog = sandbox.write("catalog.tsv", std::fs::read(mirror.join("catalog.tsv")).unwrap());
    check(as_user(&sandbox.with("CUDAUP_CATALOG", catalog).with("CUDAUP_HOME", sandbox.path("my store")), script));
}

#[test]
#[ignore = "real toolkits"]
fn components_of_real_binaries_compile_and_can_be_added() {
    let mirror = mirror();
    let sandbox = with_mirror(&mirror);
    let fetched = sandbox.run("install 12.4 --profile minimal --json").ok().json();
    let mut fetched: Vec<_> = fetched["archives"]
        .as_array()
        .unwrap()
        .iter()
        .map(|archive| archive["component"].as_str().unwrap().to_owned())
        .collect();
    fetched.sort();
    assert_eq!(fetched, ["cccl", "cudart", "nvcc"]);
    sandbox.sh("cudaup exec -- nvcc kernel.cu && ./a.out").prints_only("12040");
    // Where the mirror lacks cuBLAS, it comes from the next source.
    let source = if mirror.join("compute/cuda/redist/libcublas").exists() { "from redist" } else { "from conda-forge" };
    sandbox.sh(&format!("cudaup component add cublas\n{CUBLAS}")).prints_only("cublas 12").says(source);
}

#[test]
#[ignore = "real toolkits"]
fn a_mirror_folder_serves_a_lock_in_a_namespace_with_only_loopback() {
    if !has_namespaces() {
        return;
    }
    let sandbox = online().project("work", "12.4");
    sandbox.write("work/cudaup.toml", "profile = \"minimal\"\nhost-compiler = \"gcc@13\"\n");
    sandbox.sh("cudaup lock; cudaup mirror ../usb").ok();
    let site =
        sandbox.with("CUDAUP_HOME", sandbox.path("site")).with("CUDAUP_CONDA_MIRROR", sandbox.path("usb/conda-forge"));
    site.sh("unshare -Urn sh -c 'cudaup install --locked && cudaup exec -- nvcc kernel.cu' && ./a.out")
        .prints_only("12040")
        .says("Installing gcc 13");
}

#[test]
#[ignore = "real toolkits"]
fn the_debuggers_python_works_and_leaves_the_debugged_program_alone() {
    let script = "cudaup use 12.9 -c gdb >&2; cudaup exec -- cuda-gdb -batch -ex 'python import gdb.printing, json; print(6 * 7)' \
                  -ex 'show environment PYTHONHOME' 2>&1; cudaup verify >&2";
    online().sh(script).ok().prints("42").prints("not defined").never("Could not load");
}

#[test]
#[ignore = "real toolkits"]
fn the_check_of_nvidias_servers_passes_on_the_local_mirror_and_fails_without_cudnn() {
    let sandbox = with_mirror(&mirror());
    sandbox.sh(r#"mkdir -p ../mirror/compute; ln -s "$CUDAUP_NVIDIA_MIRROR/compute/cuda" ../mirror/compute"#).ok();
    let (sandbox, check) = (
        sandbox.with("CUDAUP_NVIDIA_MIRROR", sandbox.path("mirror")),
        format!("'{REPOSITORY}/scripts/check-nvidia.sh'"),
    );
    sandbox.sh(&check).fails().prints("ok: CUDA 12.4 from runfile\nok: CUDA 12.4 from redist");

    sandbox
        .sh("cc -shared -x c - -o cudnn.so -Wl,-soname,libcudnn.so.9 <<<'long cudnnGetVersion() { return 90100; }'")
        .ok();
    let mut entries = fixtures::cudnn("9.1.0.70", 12);
    entries[0].content.extend(b"extern \"C\" long cudnnGetVersion();\n");
    entries[1].content = std::fs::read(sandbox.path("work/cudnn.so")).unwrap();
    let archive = sandbox.publish_archive("cudnn", "cudnn", "linux-x86_64", entries);
    sandbox.publish_manifest(
        "cudnn",
        "9.1.0",
        &serde_json::json!({"cudnn": {"version": "9.1.0.70", "linux-x86_64": {"cuda12": archive}}}),
    );
    sandbox.sh(&check).ok().prints("ok: cuDNN 9");
}
