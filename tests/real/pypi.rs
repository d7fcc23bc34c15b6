//! NVIDIA's real wheels: as a source, and as lenders.

use crate::build_tools::in_venv;
use crate::stock::*;

#[test]
#[ignore = "real wheels"]
fn a_toolkit_from_wheels_compiles_thrust_and_links_a_driver_program() {
    for (version, number) in [("13.0", "13000"), ("13.4", "13040")] {
        let sandbox = online().with("CUDAUP_VERSION", version);
        sandbox.run(&format!("install {version} --source pypi --profile minimal")).ok().never("warning");
        sandbox.sh("cudaup exec -- nvcc kernel.cu; ./a.out").prints_only(number);
        sandbox.write("work/driver.cu", "#include <cuda.h>\nint main() { return cuMemcpyHtoD(0, 0, 0) + cuInit(0); }");
        sandbox.sh("cudaup exec -- nvcc driver.cu -lcuda; readelf -d a.out").ok().prints("[libcuda.so.1]");
        sandbox
            .sh("cudaup exec -- sh -c 'cmake -S cmake -B build >&2 && cmake --build build >&2'; build/program")
            .prints_only(number);
    }
}

pub fn builds_with_borrowed_cublas(venv: &std::path::Path, major: &str) {
    let sandbox = in_venv(&online().with("CUDAUP_SOURCE", "conda-forge,pypi"), venv).at("work/cublas");
    let result = sandbox.run("use --auto --json").ok().says("Borrowing").json();
    let downloaded = result["download_size"].as_u64().unwrap();
    assert!((1..=150_000_000).contains(&downloaded), "{downloaded}");

    let load = r#"import ctypes, glob, torch; print(ctypes.CDLL("./" + glob.glob("*.so")[0]).cublas_major())"#;
    let script = r#"eval "$(cudaup env)"; python setup.py -q build_ext --inplace >&2; python -c "$LOAD""#;
    sandbox.with("TORCH_CUDA_ARCH_LIST", "8.0").with("LOAD", load).sh(script).prints_only(major);
    sandbox.sh(r#"eval "$(cudaup env)"; cmake -B out >&2; cmake --build out >&2; out/program"#).prints_only(major);
}

#[test]
#[ignore = "real wheels"]
fn an_extension_and_cmake_borrow_from_a_torch_for_cuda_12() {
    builds_with_borrowed_cublas(&torch(), "12");
}

const THREE_LIBRARIES: &str = r#"#include <cstdio>
#include <cudss.h>
#include <cusparseLt.h>
#include <nvshmem_host.h>
int main() {
    int dss, sparse, major, minor, patch;
    cudssGetProperty(MINOR_VERSION, &dss);
    cusparseLtGetProperty(MINOR_VERSION, &sparse);
    nvshmemx_vendor_get_version_info(&major, &minor, &patch);
    std::printf("%d %d %d.%d.%d\n", dss, sparse, major, minor, patch);
}
"#;

#[test]
#[ignore = "real wheels"]
fn a_program_links_and_loads_cudss_cusparselt_and_nvshmem() {
    let sandbox = online().with("CUDAUP_SOURCE", "pypi");
    sandbox.sh("cudaup use 13.0 --profile minimal; cudaup library add cudss@0.7 cusparselt@0.8 nvshmem@3.4.5").ok();
    sandbox.write("work/program.cu", THREE_LIBRARIES);
    sandbox
        .sh("cudaup exec -- sh -c 'nvcc program.cu -lcudss -lcusparseLt -lnvshmem_host && ./a.out'")
        .prints_only("7 8 3.4.5");
}
