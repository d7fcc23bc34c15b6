use crate::stock::*;

const PROGRAM: &str = r#"#include <cstdio>
#include <cudnn.h>
#include <nccl.h>
int main() { int nccl; ncclGetVersion(&nccl); std::printf("%d %zu %d %d\n", CUDNN_MAJOR, cudnnGetVersion(), NCCL_VERSION_CODE, nccl); }
"#;

const CMAKE: &str = "cmake_minimum_required(VERSION 3.18)\nproject(found CXX)\nfind_library(LIBRARY cudnn REQUIRED)\n\
                     find_path(HEADERS cudnn.h REQUIRED)\nmessage(\"${LIBRARY} ${HEADERS}\")\n";

#[test]
#[ignore = "real toolkits"]
fn two_projects_on_one_toolkit_build_and_run_with_their_own_cudnn_and_nccl() {
    let sandbox = online();
    sandbox.run("install 12.4 --profile minimal").ok();
    let projects = [
        ("old", "cudnn@8.9 nccl@2.26.2", "8 8907 22602 22602"),
        ("new", "cudnn@9.10.2 nccl@2.26.5", "9 91002 22605 22605"),
    ];
    for (name, libraries, _) in projects {
        sandbox.project(name, "12.4").run(&format!("library add {libraries}")).ok();
    }
    for (name, libraries, versions) in projects {
        sandbox.write(format!("{name}/program.cu"), PROGRAM);
        sandbox.write(format!("{name}/CMakeLists.txt"), CMAKE);
        sandbox.at(name).sh("cudaup exec -- sh -c 'nvcc program.cu -lcudnn -lnccl && ./a.out'").prints_only(versions);
        let found = sandbox.at(name).run("exec -- cmake -B build").ok().err;
        assert_eq!(found.matches(&format!("libraries/{}", libraries[..9].replace('@', "-"))).count(), 2, "{found}");
    }
}
