use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::server::Server;
use crate::support::*;

fn installed(sandbox: &Sandbox) -> String {
    let components = sandbox.run("show --json").ok().json()["toolkit"]["components"].clone();
    components.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn minimal_fetches_only_compiler_runtime_and_cccl() {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    let server = Server::plain(&sandbox.path("mirror"));
    sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url).run("install 12.4 --profile minimal").ok();
    let mut fetched: Vec<_> = server
        .requests()
        .iter()
        .filter(|request| request.path.ends_with(".xz"))
        .map(|request| request.path.split('/').nth(4).unwrap().to_owned())
        .collect();
    fetched.sort();
    assert_eq!(fetched, ["cuda_cccl", "cuda_cudart", "cuda_nvcc"]);
}

#[test]
fn components_come_and_go_alike_for_every_source() {
    for source in ["runfile", "redist", "conda-forge"] {
        let sandbox = Sandbox::new();
        sandbox.publish_runfile("12.4.1", &runfile(&runfile_entries("12.4.1")));
        sandbox.publish_redist("12.4.1");
        sandbox.publish_conda_toolkit();
        sandbox.run(&format!("install 12.4 --profile minimal --source {source}")).ok();
        let (before, inode) = (sandbox.snapshot(), sandbox.sh("stat -c %i $(cudaup which nvcc)").ok().out);
        sandbox.run("component add libcusparse").ok().says("Added cusparse, nvjitlink").never("from runfile");
        sandbox.sh("cd $(cudaup prefix); test -e lib64/libcusparse.so -a -e pkgconfig/cusparse-12.4.pc; stat -c %i bin/nvcc").prints_only(inode.trim());
        sandbox.refuses("component remove nvjitlink", "cusparse needs nvjitlink");
        sandbox.refuses("component remove nvcc", "cannot do without");
        sandbox.sh("cudaup component remove cusparse nvjitlink && cudaup verify").ok();
        let files =
            |snapshot: &str| snapshot.lines().filter(|line| !line.contains("receipt")).collect::<Vec<_>>().join("\n");
        assert_eq!(files(&sandbox.snapshot()), files(&before));
    }
}

#[test]
fn a_runfile_from_before_the_component_archives_is_read_again() {
    let sandbox = Sandbox::new();
    sandbox.publish_runfile("11.2.2", &runfile(&runfile_entries("11.2.2")));
    sandbox.sh("cudaup install 11.2 --profile minimal; cudaup component add cublas; cudaup verify").ok();
    assert_eq!(installed(&sandbox), "cccl cublas cudart nvcc");
}

#[test]
fn a_profile_is_a_minimum() {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    sandbox.sh("cudaup use 12.4 -c cuda_nvrtc; cudaup config set profile full; cudaup install 12.4; cudaup install --profile minimal").ok();
    assert_eq!(installed(&sandbox), "cccl cudart nvcc nvrtc");
    sandbox.write("work/cudaup.toml", "profile = \"libraries\"\n");
    sandbox.run("install").ok();
    assert_eq!(installed(&sandbox), "cccl cublas cudart cusparse nvcc nvjitlink nvrtc");
    sandbox.with_shims().sh("cuda-gdb").status(127).says("cudaup component add gdb");
    sandbox
        .with_shims()
        .sh("cudaup install --profile full; cuda-gdb; cudaup component list")
        .ok()
        .prints("debugger")
        .never("nvidia_driver");
}

#[test]
fn the_renames_and_splits_of_cuda_13_are_followed() {
    let sandbox = Sandbox::new();
    let renamed = components("13.3.0")
        .into_iter()
        .map(|(name, entries)| (if name == "cuda_cccl" { "cccl" } else { name }, entries));
    sandbox.publish_components(
        "13.3.0",
        renamed
            .chain([("cuda_crt", vec![file("include/crt/h", "")]), ("libnvvm", vec![file("nvvm/bin/cicc", "")])])
            .collect(),
    );
    sandbox.run("install 13.3 --profile minimal").ok();
    assert_eq!(installed(&sandbox), "cccl crt cudart nvcc nvvm");
}

#[test]
fn unknown_names_get_the_nearest_with_file_and_line() {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.refuses("install -c cubals", "did you mean `cublas`");
    sandbox.refuses("install -c nvidia_driver", "never installs");
    sandbox.refuses("install -c cudnn", "cudaup library add cudnn");
    let cases = [
        ("components = [\n  \"cublas\",\n  \"nvrct\",\n]", "cudaup.toml:3: `nvrct` is not a component", "`nvrtc`"),
        ("\nprofil = \"full\"", "cudaup.toml:2: unknown key", "`profile`"),
        ("[libraries]\ncudn = \"9\"", "cudaup.toml:2:", "`cudnn`"),
        ("host-compiler = \"./evil\"", "cannot name a compiler by its path", "gcc@N"),
        ("nvidia-mirror = \"http://127.0.0.1\"", "unknown key", "choose from"),
    ];
    for (toml, cause, fix) in cases {
        sandbox.write("work/cudaup.toml", toml);
        sandbox.refuses("install", cause).says(fix);
    }
}

#[test]
fn a_name_that_is_no_component_never_costs_a_runfile() {
    let sandbox = Sandbox::new();
    sandbox.publish_runfile("12.4.1", &runfile(&runfile_entries("12.4.1")));
    sandbox.publish_redist("12.4.1");
    sandbox.refuses("install 12.4 -c python", "no python").never("Installing");
    sandbox.run("install 12.4 --profile minimal").ok();
    sandbox.refuses("component add pytorch", "no pytorch").never("Installing");
    sandbox.refuses("component add driver", "never installs");
}

#[test]
fn show_and_a_dry_run_name_what_the_project_asks_for_beyond_its_lock() {
    let sandbox = Sandbox::new();
    sandbox.publish_redist("12.4.1");
    sandbox.sh("cudaup use 12.4 --profile minimal; cudaup lock -c cublas --profile minimal").ok();
    sandbox.write("work/cudaup.toml", "components = ['nvrtc', 'cublas']");
    sandbox.run("show").ok().prints("also asks for cublas, nvrtc");
    let planned = sandbox.run("install --dry-run --json").ok().json();
    assert_eq!(planned["archives"].as_array().unwrap().len(), 2);
    assert_eq!(sandbox.run("install --json").ok().json()["archives"], planned["archives"]);
    sandbox.run("show").ok().never("also asks");
}
