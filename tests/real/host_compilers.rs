use crate::build_tools::*;
use crate::stock::*;
use crate::support::server::Server;

#[test]
#[ignore = "real toolkits"]
fn cuda_11_8_compiles_beside_a_gcc_that_it_refuses() {
    let mirror = mirror();
    let (sandbox, server) = (with_mirror(&mirror).with_shims(), Server::plain(&mirror));
    let catalog = sandbox.write("catalog.tsv", std::fs::read(mirror.join("catalog.tsv")).unwrap());
    let sandbox =
        sandbox.with("CUDAUP_CATALOG", catalog).with("CUDAUP_NVIDIA_MIRROR", &server.url).with("BUILD", CMAKE_CUDA);
    let script = r#"cudaup install 11.8; nvcc -DWITH_ZLIB kernel.cu -lz && ./a.out; cudaup exec -- sh -c "$BUILD""#;
    as_user(&sandbox, script).prints_only("11080\n11080").says("Installing gcc 11");

    // The absolute path in CMake's cache, with nothing of cudaup in the environment.
    let plain = sandbox.with("PATH", "/usr/bin:/bin");
    plain.sh("touch part.cu; cmake --build build >&2; build/program").prints_only("11080");
    sandbox.sh("g++ -c main.cpp; nvcc part.cu main.o -lz -Xcompiler -fopenmp -o linked").ok();
    sandbox.sh("nvcc -ccbin g++ kernel.cu").fails().says("unsupported GNU version").never("warning");
    sandbox
        .with("CUDAHOSTCXX", "/usr/bin/g++")
        .sh("nvcc kernel.cu")
        .fails()
        .says("unsupported GNU version")
        .never("warning");

    let cargo = with_cargo(&sandbox).with("BUILD", CC_CRATE);
    cargo.sh(r#"cudaup exec -- sh -c "$BUILD""#).fails();
    cargo.sh(r#"cudaup exec --with-cc -- sh -c "$BUILD""#).prints_only("11080");
    plain
        .sh(r#"rm -r "$CUDAUP_HOME"; ./a.out; ./linked; build/program; readelf -d a.out linked | grep -c compilers/ || :"#)
        .prints_only("11080\n11080\n11080\n0");
}

#[test]
#[ignore = "real toolkits"]
fn a_newer_gcc_than_the_systems_builds_programs_and_pytorch_extensions_that_run() {
    let sandbox = in_venv(&stocked("12.4 -c cublas,cusparse,cusolver"), &torch()).with("BUILD", TORCH);
    sandbox.run("use 12.4 --host-compiler gcc@13").ok();
    sandbox
        .sh("g++ -c main.cpp; cudaup exec -- nvcc part.cu main.o -lz; ./a.out; readelf -p .comment a.out")
        .ok()
        .prints("12040")
        .prints(") 13.");
    sandbox
        .sh(r#"cudaup exec --with-cc -- bash -c "$BUILD"; readelf -p .comment torch/*.so"#)
        .ok()
        .prints("12040")
        .prints(") 13.")
        .never("nvcc warning");
}
