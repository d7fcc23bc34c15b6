use crate::support::*;

/// The default is 12.4, and `old` is pinned to 11.8.
fn with_default() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.1", "11.8.0"]).project("work/old", "11.8");
    sandbox
}

#[test]
fn a_job_that_enters_a_pinned_project_stops_until_it_takes_that_projects_variables() {
    let sandbox = with_default();
    let job = sandbox.script("job", r#"nvcc; cd old; nvcc || echo stopped; eval "$(cudaup env)"; nvcc"#);
    let expected = |run: Run| {
        let lines: Vec<&str> = run.out.lines().collect();
        assert!(lines[0].starts_with("nvcc 12.4.1") && lines[2].starts_with("nvcc 11.8.0"), "{run:?}");
        assert_eq!(lines[1], "stopped");
    };
    expected(sandbox.hooked(&job.display().to_string()));
    expected(sandbox.sh(r#"eval "$(cudaup env)"; ../job"#));
    sandbox.run("exec -- ../job").ok().never("stopped");

    // A store without views has only its shims.
    sandbox.sh(r#"rm -r "$CUDAUP_HOME/views""#).ok();
    expected(sandbox.hooked(&job.display().to_string()));
}

#[test]
fn a_build_that_names_the_defaults_files_stops_in_a_pinned_project() {
    if !has(&["make"]) {
        return;
    }
    let sandbox = with_default();
    sandbox.project("work/same", "12").at("work/free");
    for recipe in
        ["$(CUDA_HOME)/bin/nvcc", "$(CUDACXX)", "nvcc -I$(CUDA_HOME)/include", "$(shell command -v nvcc || which nvcc)"]
    {
        for folder in ["old", "same", "free"] {
            sandbox.write(format!("work/{folder}/Makefile"), format!("all:\n\t@{recipe}\n"));
        }
        sandbox.hooked("make -sC old || echo stopped").prints_only("stopped").says("asks for 11.8").says("cudaup env");
        assert_eq!(sandbox.hooked("make -sC same; make -sC free").out.matches("nvcc 12.4.1").count(), 2, "{recipe}");
    }
    sandbox
        .hooked(r#"cat "$CUDA_HOME/include/cudart.h"; cudaup doctor --strict"#)
        .ok()
        .prints("cudart")
        .prints("No fault");
}

#[test]
fn the_default_yields_whole_and_comes_back() {
    let sandbox = with_default();
    let other = sandbox.foreign_toolkit("other", "12.2.0");
    let sandbox = sandbox.with("OTHER", &other);
    let report = r#"nvcc; cudaup which nvcc; echo "[$LD_LIBRARY_PATH|$CUDA_HOME]""#;
    let expected = format!("foreign nvcc 12.2.0\n{}/bin/nvcc\n[|]\n", other.display());
    for variable in
        ["CONDA_PREFIX=$OTHER", "CUDA_PATH=$OTHER", "CUDA_ROOT=$OTHER", "CUDACXX=$OTHER/bin/nvcc", "NOTHING=1"]
    {
        let name = variable.split('=').next().unwrap();
        let (load, unload) =
            (format!("export {variable} PATH=$OTHER/bin:$PATH"), format!("unset {name}; PATH=${{PATH/$OTHER\\/bin:}}"));
        let run = sandbox.hooked(&format!("{load}\ntrue\n{report}\ncd old; nvcc; cd ..\nnvcc\n{unload}\nnvcc"));
        run.prints(&expected);
        let rest: Vec<&str> = run.out.lines().skip(3).collect();
        assert!(
            rest[0].starts_with("nvcc 11.8") && rest[1].starts_with("foreign") && rest[2].starts_with("nvcc 12.4"),
            "{run:?}"
        );
    }
    let module = sandbox.first_on_path("other/bin").with_shims();
    module.sh("nvcc").prints("nvcc 12.4.1");
    module.with("LOADEDMODULES", "nvhpc/24.5").sh("nvcc; cudaup show").ok().prints("foreign nvcc").prints("yields");
}

#[test]
fn which_and_show_report_what_would_really_run() {
    let sandbox = with_default();
    sandbox.project("work/new", "12.4");
    let job = "cd old\ncudaup exec -- sh -c 'cd ../new; nvcc; cudaup which nvcc; cudaup show; cudaup doctor'";
    sandbox.hooked(job).prints("the cudaup command that started this one").never("12.4.1");

    sandbox.foreign_toolkit("other", "12.2.0");
    let shadowed = sandbox.at("work/old").first_on_path("other/bin");
    shadowed.run("which nvcc").prints_only(sandbox.toolkit("11.8.0").join("bin/nvcc")).says("other/bin/nvcc");
    assert_eq!(shadowed.run("show --json").json()["nvcc"], sandbox.path("other/bin/nvcc").to_str().unwrap());
}

#[test]
fn a_toolkit_that_is_put_on_path_does_not_get_ahead_of_a_pin() {
    let sandbox = with_default();
    let sandbox = sandbox.with("OTHER", sandbox.foreign_toolkit("other", "12.2.0"));
    sandbox.hooked("cd old\nexport PATH=$OTHER/bin:$PATH CUDA_HOME=$OTHER\nnvcc").prints("nvcc 11.8.0");
}
