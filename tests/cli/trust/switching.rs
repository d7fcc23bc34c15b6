//! Whatever was switched before it, a build gets the toolkit that applies, or stops.

use crate::support::archives::*;
use crate::support::shells::Shell::*;
use crate::support::switching::{Setup, play};
use crate::support::*;

/// CMake's own test of the compiler needs a real one, so this project only remembers nvcc as CMake would.
const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\n\
    find_program(CMAKE_CUDA_COMPILER nvcc)\n\
    add_custom_target(kernel ALL ${CMAKE_CUDA_COMPILER} -c ${CMAKE_SOURCE_DIR}/kernel.cu -o kernel.o)\n";

/// CUDA 11.8 and 12.4, whose nvcc notes each compile in `~/compiles`, and whose objects hold their release.
pub fn with_marking_compilers() -> Sandbox {
    let sandbox = Sandbox::new();
    for (version, number) in [("11.8.0", 11080), ("12.4.1", 12040)] {
        let nvcc = format!(
            r#"case " $* " in *" --version "*) echo release {version}; exit;; *" -E "*) text=same;; *) text=built-with-{number}; echo >>~/compiles;; esac
            out=/dev/stdout; while [ $# -gt 1 ]; do [ "$1" != -o ] || out=$2; shift; done; echo $text >$out"#
        );
        let header = file("include/cuda_runtime_api.h", format!("#define CUDART_VERSION  {number}\n"));
        let components = vec![("cuda_nvcc", vec![program("bin/nvcc", &nvcc)]), ("cuda_cudart", vec![header])];
        sandbox.publish_components(version, components);
        sandbox.run(&format!("install {version}")).ok();
    }
    sandbox
}

#[test]
fn each_compile_uses_the_models_toolkit_or_fails() {
    let (seed, lines) = (setting("CUDAUP_TEST_SEED", 1), setting("CUDAUP_TEST_SWITCHES", 50) as usize);
    let setup = Setup { releases: [("11.8", "11080"), ("12.4", "12040")], cmake_lists: CMAKE_LISTS };
    for shell in [Bash, Zsh, Fish, Tcsh] {
        if has(&[shell.name(), "git", "make", "cmake", "ccache"]) {
            let built = play(shell, &with_marking_compilers(), &setup, seed + shell as u64, lines);
            assert!(built > lines / 2, "only {built} builds of {lines} succeeded in {shell:?}");
        }
    }
}

#[test]
fn run_stops_ahead_of_a_cmake_folder_that_remembers_another_toolkit() {
    if !has(&["cmake", "make"]) {
        return;
    }
    let sandbox = with_marking_compilers().project("work", "12.4");
    sandbox.write("work/CMakeLists.txt", CMAKE_LISTS);
    sandbox.sh("cudaup run -- cmake -B build; cudaup use 11.8").ok();
    sandbox.script("work/build.sh", "cmake --build build");
    for command in ["cmake --build build", "make -C build", "sh -c 'cd build; make'", "./build.sh"] {
        sandbox.sh(&format!("cudaup run -- {command}")).status(1).says("remembers another toolkit");
    }
    sandbox.run("exec -- cmake --build build").fails().says("remembers another toolkit");
    sandbox.sh(r#"eval "$(cudaup hook bash)""#).ok().says("remembers another toolkit");
    sandbox.run("run -- true").ok().says("remembers another toolkit");
    sandbox.run("run -- cmake -B other").ok().never("remembers");
    sandbox.run("run 12.4 -- cmake --build build").ok();

    let refusal = sandbox.run("run -- cmake --build build").err;
    sandbox.sh(refusal.split('`').nth_back(1).unwrap()).ok();
    sandbox.sh("cudaup run -- cmake --build build >&2; cat build/kernel.o").prints_only("built-with-11080");
}

#[test]
fn a_job_stops_in_a_project_with_the_same_toolkit_and_other_libraries() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]).publish_cudnn("9.1.0.70", &[12]);
    sandbox.project("work/a", "12.4").project("work/b", "12.4").run("library add cudnn@9").ok();
    sandbox.hooked("cd a\nsh -c 'cd ../b; nvcc'").says("other libraries").never("nvcc 12");
}

#[test]
fn what_is_linked_records_where_the_libraries_are() {
    if !has(&["cc", "readelf", "ld.gold"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1"]).write("work/a.c", "int main() { return 0; }");
    let lib = sandbox.toolkit("12.4.1").join("lib64").display().to_string();
    sandbox.with_shims().sh("nvcc a.cu").prints(format!("a.cu -Xlinker -rpath -Xlinker {lib}\n"));
    sandbox.with_shims().sh("nvcc -c a.cu").ok().never("rpath");
    let runpath = |flags: &str| format!("cudaup run -- cc a.c {flags}; ./a.out; readelf -d a.out");
    for flags in ["", "-Wl,-rpath,/mine", "-fuse-ld=gold"] {
        sandbox.sh(&runpath(flags)).ok().prints(format!("{lib}]"));
    }
    sandbox.sh(&runpath("-static")).ok();
    let for_packagers = sandbox.with("CUDAUP_RPATH", "never").with_shims();
    for_packagers.sh(&format!("{}; nvcc a.cu", runpath(""))).ok().never(&lib);
}
