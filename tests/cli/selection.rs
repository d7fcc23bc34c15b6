use crate::support::*;

fn two_toolkits() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install(&["11.8.0", "12.4.1"]).with_shims()
}

#[test]
fn argument_beats_variable_beats_pin_beats_default() {
    let sandbox = two_toolkits();
    sandbox.sh("nvcc").ok().prints("nvcc 11.8.0");
    sandbox.run("use 12.4").ok();
    assert_eq!(sandbox.read("work/.cuda-version"), "12.4\n");
    let deep = sandbox.at("work/a/b");
    deep.sh("nvcc 'a b'").prints_only(format!("nvcc 12.4.1 at {}/bin/nvcc: a b", sandbox.toolkit("12.4.1").display()));
    deep.with("CUDA_VERSION", "11.8").sh("nvcc").prints("nvcc 12.4.1");
    let overridden = deep.with("CUDAUP_VERSION", "11");
    overridden.sh("nvcc").prints("nvcc 11.8.0");
    overridden.run("exec 12 -- nvcc").prints("nvcc 12.4.1");
    for (place, reason) in [(&overridden, "variable"), (&deep, "pin"), (&sandbox.at("home"), "default")] {
        assert_eq!(place.run("show --json").json()["chosen_by"], reason);
    }
    deep.run("show").ok().prints(sandbox.path("work/.cuda-version"));
    deep.run("which nvcc").prints_only(sandbox.toolkit("12.4.1").join("bin/nvcc"));
    deep.run("prefix 11.8").prints_only(sandbox.toolkit("11.8.0"));
    let listed = deep.run("list --json").json();
    assert_eq!((&listed["toolkits"][0]["default"], &listed["toolkits"][1]["active"]), (&true.into(), &true.into()));
}

#[test]
fn the_nearest_pin_is_found_from_any_depth() {
    let sandbox = two_toolkits().project("work", "12.4");
    sandbox.project(&format!("work{}", "/a".repeat(11)), "11.8");
    for depth in 0..30 {
        let chosen = sandbox.at(format!("work{}", "/a".repeat(depth))).run("show --json").json();
        assert_eq!(chosen["chosen_by"], "pin", "{depth}");
        assert_eq!(chosen["toolkit"]["version"], if depth < 11 { "12.4.1" } else { "11.8.0" }, "{depth}");
    }
}

#[test]
fn a_pin_reads_alike_however_it_was_saved() {
    let sandbox = two_toolkits();
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let texts = [
        "12.4",
        "12.4\r\n",
        "\u{feff}12.4\n",
        "\n\n  12.4\t\n\n",
        "# why\n12.4 # because\n",
        "cuda-12.4",
        "CUDA 12.4",
        "v12.4",
        "12.4.x",
        "\"12.4\"",
        "12.4\ncudnn=8.9\ncuda=11.8\n",
        "cudnn = 9\ncuda = 12.4\r",
    ];
    for bytes in texts
        .map(|text| text.as_bytes().to_vec())
        .into_iter()
        .chain([utf16("\u{feff}12.4\r\n", u16::to_le_bytes), utf16("\u{feff}12.4", u16::to_be_bytes)])
    {
        sandbox.write("work/.cuda-version", bytes);
        sandbox.run("prefix").prints_only(sandbox.toolkit("12.4.1"));
    }
}

#[test]
fn a_bad_pin_is_an_error_that_names_the_file_and_never_falls_through() {
    let sandbox = two_toolkits();
    let cases = [
        ("12.1", "not installed"),
        ("", "names no CUDA version"),
        ("../../bin", "is a path"),
        ("12.4\n11.8", "both"),
        ("12.4.131", "release is 12.4.1"),
        ("$(id)\x1b[0m", "\\u{1b}"),
        (&"#".repeat(70_000), "limit of 64 kB"),
    ];
    for (pin, words) in cases {
        sandbox.write("work/.cuda-version", pin);
        sandbox.refuses("which nvcc", words).says("work/.cuda-version");
        sandbox.sh("nvcc").status(127).says(words).never("nvcc 11.8");
    }
    sandbox.sh("rm .cuda-version; mkfifo .cuda-version").ok();
    sandbox.refuses("show", "not a regular file");
    sandbox.sh("cudaup use 12.4 && nvcc").ok().prints("nvcc 12.4.1");
}

#[test]
fn a_partial_version_is_the_newest_installed_and_a_newer_one_goes_beside_it() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.0", "12.10.0"]);
    sandbox.publish_runfile("12.4.1", &archives::runfile(&fixtures::runfile_entries("12.4.1")));
    sandbox.run("use 12.4").ok().never("Installing");
    sandbox.run("install 12.4").ok().says("Installed CUDA 12.4.1");
    sandbox.run("prefix").prints_only(sandbox.toolkit("12.4.1"));
    sandbox.run("prefix 12").prints_only(sandbox.toolkit("12.10.0"));
    sandbox.refuses("prefix 12.1", "not installed");
    sandbox.refuses("uninstall 12.4", "12.4.0, 12.4.1");
    sandbox.refuses("uninstall 12.4.0 9.9", "not installed");
    sandbox.run("uninstall 12.4.0").ok().says("That was your default");
}

#[test]
fn without_a_selection_a_shim_runs_the_next_tool_and_skips_every_other_shim() {
    let sandbox = two_toolkits();
    sandbox.run("default --unset").ok();
    sandbox.sh(&format!("mkdir ../other && cp {CUDAUP} ../copy && CUDAUP_HOME=$PWD/../other ../copy setup bash")).ok();
    let sandbox = sandbox.first_on_path("other/shims");
    sandbox.sh("nvcc").status(127).says("no nvcc on PATH");
    sandbox.script("bin/nvcc", "echo system nvcc");
    sandbox.sh("nvcc").prints_only("system nvcc");
    sandbox.script("bin/nvcc", "exec \"$CUDAUP_HOME/shims/nvcc\"");
    sandbox.sh("nvcc").status(126).says("20 times");
}

#[test]
fn the_default_respects_a_toolkit_that_was_there_first() {
    let sandbox = Sandbox::new();
    let module = sandbox.foreign_toolkit("module", "12.2.0");
    sandbox.first_on_path("module/bin").install(&["12.4.1"]).run("default").prints_only("");
    sandbox.run("default 12.4").ok();
    let loaded = sandbox.first_on_path("module/bin").with("CUDA_HOME", &module).with_shims();
    loaded.sh("nvcc").prints("foreign nvcc");
    loaded.run("show").ok().prints("yields");
    loaded.run("default").prints_only("12.4").says("yields");
    loaded.project("pinned", "12.4").sh("nvcc").prints("nvcc 12.4.1");
}

#[test]
fn exec_becomes_the_program_and_keeps_its_toolkit_wherever_it_moves() {
    let sandbox = two_toolkits();
    sandbox.project("old", "11.8");
    sandbox
        .sh(r#"cudaup exec 12.4 -- sh -c 'cd ../old; nvcc; "$CUDAUP_HOME/shims/nvcc"; cudaup prefix'"#)
        .ok()
        .never("11.8");
    sandbox.sh(r#"cudaup exec -- sh -c 'echo $$' > pid & wait; test "$(cat pid)" = $!"#).ok();
    sandbox.sh("cudaup exec -- sh -c 'exit 42'").status(42);
    sandbox.run("exec -- no-such-program").status(127).says("no-such-program");
    sandbox.run("exec -- /dev/null").status(126);
    let (root, real) = (sandbox.view("11.8.0").display().to_string(), sandbox.toolkit("11.8.0").display().to_string());
    let stale = sandbox.with("LD_LIBRARY_PATH", "").with("CUDA_ROOT", "/old");
    stale
        .run("exec -- printenv CUDA_HOME CUDA_PATH CUDACXX LD_LIBRARY_PATH CUDA_ROOT")
        .prints_only(format!("{root}\n{root}\n{root}/bin/nvcc\n{real}/lib64\n{root}"));
    sandbox.run("exec -- env").ok().never("CUDA_ROOT");
}

#[test]
fn shims_follow_the_path_that_survives_an_upgrade_and_any_other_name_is_cudaup() {
    let sandbox = two_toolkits();
    sandbox.sh(r#"readlink "$CUDAUP_HOME/shims/nvcc""#).prints_only(sandbox.path("bin/cudaup"));
    sandbox.sh("exec -a cudaup-0.1.AppImage cudaup default").prints_only("11.8.0");
    sandbox.sh(r#"ls "$CUDAUP_HOME/shims""#).ok().never("gcc").never("python");
}

#[test]
fn use_keeps_the_rest_of_a_pin_and_writes_no_typo() {
    let sandbox = two_toolkits();
    sandbox.write("work/.cuda-version", "# why\n11.8 # for now\ncudnn=8.9\n");
    sandbox.refuses("use lates --no-install", "did you mean `latest`");
    sandbox.refuses("use 12.4.131 --no-install", "its release is 12.4.1");
    sandbox.run("use 12.4").ok();
    assert_eq!(sandbox.read("work/.cuda-version"), "# why\n12.4 # for now\ncudnn=8.9\n");
}

#[test]
fn a_failing_env_fails_the_eval_around_it() {
    let sandbox = two_toolkits().project("work", "12.9");
    for arguments in ["", "--no-such-flag", "what?"] {
        sandbox.sh(&format!(r#"eval "$(cudaup env {arguments})"; echo went on"#)).fails().never("went on");
    }
    sandbox.run("env --format dotenv").status(1).never("false");
}

#[test]
fn a_small_newer_release_takes_no_component_from_those_who_ask_for_the_series() {
    let sandbox = Sandbox::new();
    sandbox.install(&["12.4.0"]).publish_redist("12.4.1");
    sandbox.project("clone", "12.4.1").run("run -- nvcc").ok().prints("nvcc 12.4.1");
    for request in ["12.4", "12", "latest"] {
        sandbox.run(&format!("prefix {request}")).prints_only(sandbox.toolkit("12.4.0"));
    }
    sandbox.run("update 12.4").ok();
    sandbox.run("prefix 12.4").prints_only(sandbox.toolkit("12.4.1"));
    assert!(sandbox.toolkit("12.4.1").join("include/cublas.h").exists());
}

#[test]
fn update_moves_the_pin_the_default_and_the_chosen_compiler() {
    let sandbox = Sandbox::new().without("CUDAUP_HOST_COMPILER");
    let compiler = sandbox.script("own/g++", "");
    sandbox.publish_redist("12.4.0");
    sandbox.run(&format!("use 12.4.0 --host-compiler {}", compiler.display())).ok();
    sandbox.publish_redist("12.4.1");
    sandbox.at("work/build").run("update 12.4.0").ok();
    sandbox.sh("cat .cuda-version; cudaup default").prints_only("12.4.1\n12.4.1");
    assert_eq!(sandbox.run("show --json").json()["host_compiler"]["path"], compiler.to_str().unwrap());
}

#[test]
fn a_shim_hides_no_tool_that_stands_alone() {
    let sandbox = Sandbox::new().with_shims();
    sandbox.publish_redist("12.4.1");
    sandbox.run("install 12.4 --profile minimal").ok();
    for tool in ["nsys", "cuda-gdb", "ptxas"] {
        sandbox.script(format!("bin/{tool}"), "echo my own");
    }
    sandbox.sh("nsys; cuda-gdb").prints_only("my own\nmy own");
    sandbox.sh("ptxas").status(127);
    let pinned = sandbox.project("work", "12.4");
    pinned.sh("nsys; cudaup exec -- nsys").prints_only("my own\nmy own");
    pinned.sh("cuda-gdb").status(127).says("component add gdb");
}

#[test]
fn a_project_whose_toolkit_is_missing_is_not_built_with_the_machines() {
    let sandbox = Sandbox::new();
    sandbox.install(&["11.8.0"]).foreign_toolkit("system", "11.5.0");
    sandbox.project("work", "12.9").first_on_path("system/bin").hooked("nvcc").never("foreign nvcc");
}

#[test]
fn a_fix_changes_the_pin_or_the_default_that_applies_and_starts_no_project() {
    let sandbox = two_toolkits().project("work", "12.4");
    sandbox.run("default 12.4").ok();
    let fix = "doctor --fix --driver 520.61.05 --gpu sm_86";
    sandbox.at("work/build").run(fix);
    sandbox
        .sh("find . -name .cuda-version -print -exec cat {} +; cudaup default")
        .prints_only("./.cuda-version\n11.8\n12.4");
    sandbox.at("home").run(fix);
    sandbox.sh("find ../home -name .cuda-version; cudaup default").prints_only("11.8");
}
