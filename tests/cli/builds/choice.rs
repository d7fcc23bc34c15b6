//! Build files and sources bound the release.

use super::*;

const IMAGE: (&str, &str) = (".github/workflows/ci.yml", "jobs:\n  a:\n    container: nvidia/cuda:12.4.1-devel\n");
const EXTENSION: &str = "from torch.utils.cpp_extension import CUDAExtension\nsetup(install_requires=['torch>=1.4'])\n";

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new().with("CUDAUP_OFFLINE", "true");
    sandbox.write("work/k.cu", "__global__ void k() {}");
    files.iter().for_each(|(name, content)| drop(sandbox.write(format!("work/{name}"), content)));
    sandbox
}

#[test]
fn the_answer_is_a_release_that_can_build_it_and_quotes_the_line() {
    let plain = ("Makefile", "all:\n\tnvcc k.cu\n");
    type Files<'a> = &'a [(&'a str, &'a str)];
    let table: [(Files, &str, &str); 10] = [
        (&[plain], "CUDA 12.9", "guess"),
        (&[("Makefile", "all:\n\tnvcc -gencode arch=compute_60,code=sm_60 k.cu\n")], "CUDA 12.9", "Makefile:2"),
        (&[("CMakeLists.txt", "project(a)\nset(CMAKE_CUDA_ARCHITECTURES 35 70)\n")], "CUDA 11.8", "CMakeLists.txt:2"),
        (&[("Makefile", "# -arch=sm_35\nall:\n\tnvcc k.cu\n")], "CUDA 12.9", "guess"),
        (&[plain, ("a.cu", "\ntexture<float, 1> table;")], "CUDA 11.8", "a.cu:2"),
        (&[plain, ("a.cu", "#if CUDA_VERSION < 12000\ntexture<float, 1> table;\n#endif")], "CUDA 12.9", "guess"),
        (
            &[plain, ("a.cu", "void f() { cudaThreadSynchronize(); }"), ("README.md", "Tried with CUDA 13.0.")],
            "CUDA 12.9",
            "a.cu:1",
        ),
        (&[("CMakeLists.txt", "find_package(CUDAToolkit\n  11.8 EXACT REQUIRED)\n")], "CUDA 11.8", "CMakeLists.txt:"),
        (&[plain, IMAGE, ("requirements.txt", "torch\n")], "CUDA 12.4", "ci.yml:3"),
        (&[("pixi.toml", "[system-requirements]\ncuda = '11.6'\n")], "CUDA 11.", "pixi.toml:2"),
    ];
    for (files, answer, evidence) in table {
        project(files).run("suggest --gpu A100").ok().prints(answer).prints(evidence);
    }
}

#[test]
fn an_open_range_is_resolved_at_the_date_of_the_last_commit() {
    if !has(&["git"]) {
        return;
    }
    for (date, answer) in [("2020-06-01", "CUDA 1"), ("2023-06-01", "CUDA 11.7"), ("2024-11-15", "CUDA 12.4")] {
        let sandbox = project(&[("setup.py", EXTENSION)]).with("GIT_COMMITTER_DATE", format!("{date}T00:00"));
        sandbox.sh("git init -q; git add .; git -c user.name=n -c user.email=n@example.invalid commit -qm first").ok();
        sandbox.run("suggest").ok().prints(answer).never("CUDA 13");
    }
}

#[test]
fn a_choice_by_the_date_of_the_last_commit_says_so() {
    if !has(&["git"]) {
        return;
    }
    let sandbox = project(&[("k.cu", "")]).with("GIT_COMMITTER_DATE", "2024-04-15T00:00");
    sandbox.run("suggest").ok().never("last commit");
    sandbox.sh("git init -q; git add .; git -c user.name=n -c user.email=n@example.invalid commit -qm first").ok();
    let reason = "CUDA 12.4 is the nearest to the time of the last commit";
    sandbox.run("suggest").ok().prints(reason);
    sandbox.run("run --dry-run -- make").says(reason);
}

#[test]
fn a_driver_gets_the_release_of_its_own_branch() {
    let sandbox = Sandbox::new().with("CUDAUP_OFFLINE", "true");
    for (driver, answer) in [("610.43.02", "CUDA 13.3"), ("615.71.09", "CUDA 13.4")] {
        sandbox.run(&format!("suggest --gpu H100 --driver {driver}")).ok().prints(answer);
    }
}

#[test]
fn a_fix_names_the_line_with_the_flag() {
    let sandbox = project(&[("setup.py", "\nflags = ['-std=c++14']\n"), ("Makefile", "GPU = -arch=sm_35\n")]);
    let sandbox = sandbox.first_on_path(sandbox.foreign_toolkit("cuda", "12.4.1").join("bin"));
    let log = "nvcc -std=c++14\nATen.h:4:2: error: #error C++17 or later compatible compiler is required to use ATen.";
    sandbox.explain(log).prints("standard-too-old").prints("setup.py:2");
    let log = "nvcc fatal   : Value 'sm_35' is not defined for option 'gpu-architecture'";
    sandbox.explain(log).prints("Makefile:1").never("TORCH_CUDA_ARCH_LIST");
}
