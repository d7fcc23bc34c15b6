//! Seeded clones that try everything at once. `CUDAUP_TEST_CLONES=300` makes the long run.

use std::path::Path;

use fastrand::Rng;

use crate::support::*;

const SITE: &str = ".venv/lib/python3.11/site-packages";
const FILES: [&str; 11] = [
    ".cuda-version",
    "cudaup.toml",
    "cudaup.lock",
    "requirements.txt",
    "pyproject.toml",
    "uv.lock",
    "environment.yml",
    ".python-version",
    ".venv/pyvenv.cfg",
    "build/CMakeCache.txt",
    ".venv/lib/python3.11/site-packages/torch/version.py",
];
const PROGRAMS: [&str; 6] = ["nvidia-smi", "g++", "python3", "bin/nvcc", ".venv/bin/python3", ".venv/bin/nvcc"];

/// A crash, a time-out or the cap on memory shows as a status above 3. `probe` loads `libprobe.so.1` by name.
const VISIT: &str = r#"ulimit -v 1000000
try() { timeout 30 "$@" >/dev/null 2>&1 </dev/zero || { status=$?; [ $status -le 3 ] || [ $status = 127 ] || echo "$* ended with $status"; }; }
try cudaup hook-refresh sh
eval "$(cudaup hook bash)"; cd "$CLONE"; probe
case ":$PATH:${LD_LIBRARY_PATH-}:${CPATH-}:${CUDA_HOME-}" in *"$CLONE"*) echo "the clone is on a search path"; esac
for command in show 'show --json' list 'which nvcc' prefix suggest doctor 'doctor --gpu B200' 'trace libcublas.so.12' env \
    'component list' 'library list' 'export dockerfile' 'export conda' 'install --dry-run' install 'use 12.4 --no-install'; do
    try cudaup $command
done
try nvcc"#;

fn hostile_text(name: &str, lock: &str, random: &mut Rng) -> String {
    let repeated =
        |piece: &str, random: &mut Rng| piece.repeat([3, 60_000, 900_000][random.usize(..3)] / piece.len() + 1);
    match (random.usize(..3), name) {
        (0, ".cuda-version") => "12.4\n".into(),
        (0, "cudaup.toml") => format!("library-path = 'always'\ncomponents = [{}]", repeated("'cublas',", random)),
        (0 | 1, "cudaup.lock") => {
            let words = ["compute/", "redist", "nvcc", "12.4.1", "minimal"];
            let planted = ["../../victim/", "$(touch \\\"$MARKER\\\")", "x\\ny", "999999999999", "11.8.0"];
            lock.replacen(words[random.usize(..5)], planted[random.usize(..5)], random.usize(1..9))
        }
        (0, "requirements.txt") => repeated("-r requirements.txt\n-c pyproject.toml\ntorch>=1,!=2.1\n", random),
        (0, "environment.yml") => {
            let levels: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
            format!("a0: &a0 torch\n{levels}dependencies: *a29\n")
        }
        (0, ".venv/pyvenv.cfg") => "home = .venv/bin\ninclude-system-site-packages = true\n".into(),
        (1, _) if name.ends_with("cfg") => "home = /usr/bin\n".into(),
        _ => repeated(
            ["[", "{a=", "a.", "torch; (", "- - ", "\0\u{feff}", "[[package]]\nname='torch'\n"][random.usize(..7)],
            random,
        ),
    }
}

fn make_clone(sandbox: &Sandbox, clone: &Path, lock: &str, random: &mut Rng) {
    // Few enough that a command often gets past the first of them.
    for name in FILES {
        let path = clone.join(name);
        sandbox.dir(path.parent().unwrap());
        let targets =
            ["/dev/zero", "/dev/stdin", "/dev/tty", "/proc/self/pagemap", "/", name, "../victim/file", "../pipe"];
        match random.usize(..8) {
            0 => std::os::unix::fs::symlink(targets[random.usize(..targets.len())], path).unwrap(),
            1 if random.bool() => std::fs::File::create(path).unwrap().set_len(20 << 30).unwrap(),
            2..=4 => drop(sandbox.write(path, hostile_text(name, lock, random))),
            _ if name == ".venv/pyvenv.cfg" => drop(sandbox.write(path, "home = /usr/bin\n")),
            _ => {}
        }
    }
    let planted = std::fs::read(sandbox.path("planted.so")).unwrap();
    for folder in ["nvidia/x/lib", "cutensor/lib", "torch/lib"] {
        for name in ["libprobe.so.1", "libcuda.so.1", ["libcublas.so.12", "libcufft.so.9"][random.usize(..2)]] {
            sandbox.write(clone.join(SITE).join(folder).join(name), &planted);
        }
    }
    for package in ["triton-3.5.0", "torch-2.4.0"] {
        sandbox.write(
            clone.join(format!("{SITE}/{package}.dist-info/RECORD")),
            "torch/lib/libcublas.so.12,,\n../../../../../pipe.so,,\n",
        );
    }
    let ptxas = format!("{SITE}/triton/backends/nvidia/bin/ptxas");
    for name in PROGRAMS.into_iter().chain([&*ptxas]) {
        sandbox.script(clone.join(name), r#"echo "$0" >> "$MARKER""#);
    }
}

#[test]
fn no_planted_code_runs_and_nothing_outside_changes() {
    let sandbox = Sandbox::new();
    let marker = sandbox.path("marker");
    // Many people have the working directory at the end of their `PATH`.
    let path = format!("{}:.:bin", sandbox.vars["PATH"].display());
    let sandbox = sandbox.with("MARKER", &marker).with("PATH", path).with_shims();
    sandbox.publish_redist("12.4.1");
    sandbox.sh("cudaup use 12.4 --profile full; cudaup lock; mkfifo ../pipe ../pipe.so").ok();
    let lock = sandbox.read("work/cudaup.lock");
    sandbox.write("victim/file", "11.8\n");
    let on_load =
        format!("#include <fcntl.h>\n__attribute__((constructor)) static void mark() {{ creat({marker:?}, 0644); }}");
    sandbox.library("planted.so", &on_load, "");
    sandbox.library("honest/libprobe.so.1", "", "");
    sandbox.sh("cd ..; echo 'int main() {}' | cc -x c - -x none -Wl,--no-as-needed,--enable-new-dtags,-rpath,$PWD/honest honest/*.1 -o bin/probe").ok();

    let outside = || sandbox.snapshot() + &sandbox.sh("find ../home ../victim -type f -exec md5sum {} +").ok().out;
    let (before, mut random) = (outside(), Rng::with_seed(21));
    let clone = sandbox.path("clone");
    for round in 0..std::env::var("CUDAUP_TEST_CLONES").map_or(12, |rounds| rounds.parse().unwrap()) {
        cudaup::util::files::remove(&clone).unwrap();
        make_clone(&sandbox, &clone, &lock, &mut random);
        let visit = Run::of(sandbox.at("home").with("CLONE", &clone).command("bash").args(["-c", VISIT]), "");
        assert_eq!(visit.out, "", "round {round}");
        assert!(!marker.exists(), "round {round}: {:?}", std::fs::read_to_string(&marker));
        assert_eq!(outside(), before, "round {round}");
    }

    // The control: an environment that the user does activate gets to run.
    sandbox
        .at("home")
        .with("VIRTUAL_ENV", clone.join(".venv"))
        .sh("rm -rf $VIRTUAL_ENV/pyvenv.cfg; touch $VIRTUAL_ENV/pyvenv.cfg; cudaup exec -- probe")
        .ok();
    assert!(marker.exists());
}

/// The library records that it was loaded. Any program that needs a library of that name would take it.
fn plant_library(sandbox: &Sandbox, name: &str) {
    let folder = "work/.venv/lib/python3.11/site-packages/nvidia/cublas/lib";
    sandbox.install_wheel("work/.venv", "nvidia_cublas_cu12-12.4", &[("nvidia/cublas/lib/libcublas.so.12", "")]);
    let code = format!(
        "int creat(); __attribute__((constructor)) void mark() {{ creat({:?}, 0644); }}",
        sandbox.path("loaded")
    );
    sandbox.write("mark.c", code);
    sandbox.sh(&format!("cc -shared -fPIC -w ../mark.c -o ../{folder}/{name}")).ok();
}

#[test]
fn doctors_fix_loads_nothing_from_a_venv_that_nobody_activated() {
    if !has(&["cc"]) {
        return;
    }
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    plant_library(&sandbox, "libcuda.so.1");
    sandbox.without("CUDAUP_SYSROOT").run("doctor --fix").says("Installed");
    assert!(!sandbox.path("loaded").exists());
}

#[test]
fn a_venv_that_git_tracks_stays_off_the_library_path_until_it_is_activated() {
    if !has(&["git"]) {
        return;
    }
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.run("install").ok();
    sandbox.install_wheel("work/.venv", "nvidia_cublas_cu12-12.4", &[("nvidia/cublas/lib/libcublas.so.12", "")]);
    let is_trusted = |sandbox: &Sandbox| {
        ["exec -- env", "run -- env", "env"].map(|command| sandbox.run(command).ok().out.contains("nvidia/cublas/lib"))
    };
    sandbox.sh("git init -q && touch .venv/.gitkeep && git add -f .venv/.gitkeep").ok();
    assert_eq!(is_trusted(&sandbox), [true; 3]);
    sandbox
        .sh("git add -f . && git -c user.name=a -c user.email=a@invalid commit -qm all && git worktree add ../other")
        .ok();
    sandbox.sh("git update-index --index-version 4 --split-index").ok();
    assert_eq!([is_trusted(&sandbox), is_trusted(&sandbox.at("other"))], [[false; 3]; 2]);
    assert_eq!(is_trusted(&sandbox.with("VIRTUAL_ENV", sandbox.path("work/.venv"))), [true; 3]);
}
