//! Plays random sequences of switches and builds in a real shell, against a model of which toolkit applies.

use std::collections::BTreeMap;

use super::Sandbox;
use super::shells::Shell;

const FOLDERS: [&str; 4] = ["a", "a/vendored", "b", "free"];

/// Builds `$2` with `$1`. It logs the release of the object and that of the headers in `CUDA_HOME`, or `stopped`.
const BUILD: &str = r#"cd "$WORK/$2" && rm -f kernel.o
case $1 in
make) make -s ;;
ccache) make -s LAUNCHER=ccache ;;
cmake) { [ -e build ] || cmake -B build; } && cmake --build build --clean-first && cp "$(find build -name 'kernel*.o')" kernel.o ;;
esac >>"$WORK/output" 2>&1 || { echo stopped >>"$WORK/log"; rm -rf build; exit; }
object=$(grep -ao 'built-with-[0-9]*' kernel.o | head -1)
headers=$(sed -n 's/^#define CUDART_VERSION *//p' "$CUDA_HOME/include/cuda_runtime_api.h")
echo "${object#built-with-} $headers" >>"$WORK/log""#;

const KERNEL: &str =
    "#define TEXT(x) #x\n#define NUMBER(x) TEXT(x)\nconst char *mark = \"built-with-\" NUMBER(CUDART_VERSION);\n";

/// Two installed series, each with its `CUDART_VERSION`, and a `CMakeLists.txt` that compiles `kernel.cu` with them.
pub struct Setup<'a> {
    pub releases: [(&'a str, &'a str); 2],
    pub cmake_lists: &'a str,
}

#[derive(Default)]
struct Model {
    /// By folder, the index of the pinned release.
    pins: BTreeMap<&'static str, usize>,
    default: usize,
    cwd: &'static str,
}

impl Model {
    fn nearest_pin(&self, folder: &str) -> Option<&'static str> {
        self.pins.keys().copied().rfind(|pinned| folder.starts_with(pinned))
    }

    /// For a build in `folder` that the shell starts.
    fn applies(&self, folder: &str) -> usize {
        let pin = match (self.nearest_pin(self.cwd), self.nearest_pin(folder)) {
            (Some(outer), Some(inner)) if !inner.starts_with(outer) => Some(inner),
            (outer, inner) => outer.or(inner),
        };
        pin.map_or(self.default, |pin| self.pins[pin])
    }
}

struct Expectation {
    release: usize,
    may_stop: bool,
    line: String,
}

/// Returns how many builds succeeded.
pub fn play(shell: Shell, sandbox: &Sandbox, setup: &Setup, seed: u64, lines: usize) -> usize {
    let (sandbox, mut random) = (prepare(sandbox, setup), fastrand::Rng::with_seed(seed));
    let mut model = Model { pins: [("a", 0), ("a/vendored", 1), ("b", 1)].into(), default: 0, cwd: "free" };
    let (mut script, mut expected) = ("HOOK\ncd free\n".to_owned(), Vec::new());
    for _ in 0..lines {
        // No prompt comes between the switch and the build.
        let switch = if random.u8(..3) > 0 { switch(&mut random, &mut model, setup) } else { "true".into() };
        let tool = ["make", "ccache", "ccache", "cmake"][random.usize(..4)];
        let folder = if random.bool() { model.cwd } else { FOLDERS[random.usize(..FOLDERS.len())] };
        let wrapper = ["", "", "", "cudaup run --gpu A100 -- ", "cudaup exec -- "][random.usize(..5)];
        let line = format!("{switch}; {wrapper}build {tool} {folder}");
        let release = model.applies(if wrapper.is_empty() { folder } else { model.cwd });
        let has_current_variables = !wrapper.is_empty() || (switch == "true" && folder == model.cwd);
        script += &format!("{line}; end-of-build\n");
        expected.push(Expectation { release, may_stop: tool == "cmake" || !has_current_variables, line });
    }
    let run = shell.typing(&sandbox, &script);
    let log = sandbox.read("work/log");
    let results: Vec<&str> = log.split_terminator("end\n").map(str::trim).collect();
    assert_eq!(results.len(), expected.len(), "{run:?}");
    let has_stopped = |result: &str| result == "stopped" || result.is_empty();
    for (result, Expectation { release, may_stop, line }) in results.iter().zip(&expected) {
        let number = setup.releases[*release].1;
        let is_right = *result == format!("{number} {number}") || (*may_stop && has_stopped(result));
        assert!(is_right, "{shell:?}, seed {seed}: `{line}` gave `{result}`, not {number}\n{script}\n{}", run.err);
    }
    results.iter().filter(|result| !has_stopped(result)).count()
}

fn switch(random: &mut fastrand::Rng, model: &mut Model, setup: &Setup) -> String {
    let (release, folder) = (random.usize(..2), FOLDERS[random.usize(..FOLDERS.len())]);
    let series = setup.releases[release].0;
    match random.u8(..4) {
        0 if model.pins.contains_key(model.cwd) => {
            model.pins.insert(model.cwd, release);
            format!("cudaup use {series}")
        }
        1 => {
            model.default = release;
            format!("cudaup default {series}")
        }
        2 => {
            model.pins.insert("a", release);
            format!("git -C $WORK/a checkout -q cuda{series} -- .cuda-version")
        }
        _ => {
            model.cwd = folder;
            format!("cd $WORK/{folder}")
        }
    }
}

fn prepare(sandbox: &Sandbox, setup: &Setup) -> Sandbox {
    let [(first, _), (second, _)] = setup.releases;
    for folder in FOLDERS {
        sandbox.write(format!("work/{folder}/kernel.cu"), KERNEL);
        sandbox.write(format!("work/{folder}/Makefile"), "kernel.o:\n\t$(LAUNCHER) nvcc -c kernel.cu -o kernel.o\n");
        sandbox.write(format!("work/{folder}/CMakeLists.txt"), setup.cmake_lists);
    }
    sandbox.project("work/a/vendored", second).project("work/b", second);
    sandbox.script("bin/build", BUILD);
    sandbox.script("bin/end-of-build", r#"echo end >>"$WORK/log""#);
    // ccache does not trust files that are brand new.
    let repository = format!(
        "find . -name kernel.cu -exec touch -d yesterday {{}} +; cudaup default {first}; cd a; git init -q
        for series in {second} {first}; do
            echo $series > .cuda-version; git add .cuda-version
            git -c user.name=a -c user.email=a@example.invalid commit -qm $series; git branch cuda$series
        done"
    );
    sandbox.sh(&repository).ok();
    sandbox.with("WORK", sandbox.path("work"))
}
