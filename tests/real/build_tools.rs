//! Each build tool, under the hook and under `exec`, with another nvcc beside the system's gcc.

use crate::stock::*;
use crate::support::*;

pub const CC_CRATE: &str = "cd cc && cp Cargo.toml.in Cargo.toml && cargo run -q";
pub const CMAKE_CUDA: &str = "cmake -S cmake -B build -DLANGUAGE=1 -DCMAKE_CUDA_ARCHITECTURES=80 >&2 && cmake --build build >&2 && build/program";
pub const TORCH: &str = r#"cd torch && TORCH_CUDA_ARCH_LIST=8.0 python setup.py -q build_ext --inplace --force >&2 &&
    python -c 'import ctypes, glob, torch; print(ctypes.CDLL("./" + glob.glob("*.so")[0]).cudart_version())'"#;

pub fn with_cargo(sandbox: &Sandbox) -> Sandbox {
    let home =
        |variable, folder| std::env::var(variable).unwrap_or(format!("{}/{folder}", std::env::var("HOME").unwrap()));
    sandbox.with("CARGO_HOME", home("CARGO_HOME", ".cargo")).with("RUSTUP_HOME", home("RUSTUP_HOME", ".rustup"))
}

pub fn in_venv(sandbox: &Sandbox, venv: &std::path::Path) -> Sandbox {
    sandbox.with("VIRTUAL_ENV", venv).first_on_path(venv.join("bin"))
}

/// `works_through_shims` is what `docs/build-tools.md` says.
fn builds(sandbox: &Sandbox, command: &str, works_through_shims: bool) {
    // CMake looks beside the C++ compiler before it looks on PATH.
    sandbox.script("system/nvcc", "echo 'the wrong nvcc' >&2; exit 1");
    sandbox
        .sh("for tool in cc c++ gcc g++; do ln -s /usr/bin/$tool ../system/; done; cudaup use 12.4; cp -r . ../clean")
        .ok();
    let sandbox = sandbox.with("BUILD", command);
    let fresh = "rm -rf ../try; cp -r ../clean ../try";
    let with_rival = sandbox.first_on_path("system");
    with_rival
        .sh(&format!(r#"{fresh}; cd ..; eval "$(cudaup hook bash)"; cd try; bash -c "$BUILD""#))
        .prints_only("12040");
    with_rival.sh(&format!(r#"{fresh}; cd ../try; cudaup exec -- bash -c "$BUILD""#)).prints_only("12040");
    let shims_alone = sandbox.with_shims().sh(&format!(r#"{fresh}; cd ../try; bash -c "$BUILD""#));
    assert_eq!(
        shims_alone.code == Some(0) && shims_alone.out.trim() == "12040",
        works_through_shims,
        "{shims_alone:?}"
    );
}

fn minimal() -> Sandbox {
    stocked("12.4 --profile minimal")
}

#[test]
#[ignore = "real toolkits"]
fn make() {
    builds(&minimal(), "make -sC make && make/program", true);
}

#[test]
#[ignore = "real toolkits"]
fn cmake_with_the_cuda_language() {
    if has(&["cmake"]) {
        builds(&minimal(), CMAKE_CUDA, true);
    }
}

#[test]
#[ignore = "real toolkits"]
fn cmake_with_find_cuda_toolkit() {
    if has(&["cmake"]) {
        builds(&minimal(), "cmake -S cmake -B build >&2 && cmake --build build >&2 && build/program", true);
    }
}

#[test]
#[ignore = "real toolkits"]
fn meson() {
    if has(&["meson"]) {
        builds(
            &minimal(),
            "cp part.cu main.cpp meson && meson setup build meson >&2 && meson compile -C build >&2 && build/program",
            false,
        );
    }
}

#[test]
#[ignore = "real toolkits"]
fn the_cc_crate() {
    builds(&with_cargo(&minimal()), CC_CRATE, false);
}

#[test]
#[ignore = "real toolkits"]
fn pkg_config() {
    if has(&["pkg-config"]) {
        builds(
            &minimal(),
            "flags=$(pkg-config --cflags --libs cudart-12.4) && nvcc -c part.cu && g++ part.o main.cpp $flags -lz && ./a.out",
            false,
        );
    }
}

#[test]
#[ignore = "real toolkits"]
fn a_pytorch_extension() {
    builds(&in_venv(&stocked("12.4 -c cublas,cusparse,cusolver"), &torch()), TORCH, false);
}
