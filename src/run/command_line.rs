//! What a command is about to do, as far as its words tell.

use std::ffi::OsString;
use std::path::Path;

use crate::python::install_command::InstallCommand;
use crate::util::vars::Vars;
use crate::util::{files, text};

const BUILD_TOOLS: &str =
    "make gmake cmake ninja meson cargo bazel scons xmake just configure setup.py nvcc gcc g++ cc c++ clang clang++";
const SCRIPT_WORDS: [&str; 6] = ["build", "make", "compile", "install", "setup", "autogen"];
/// These start other users' programs, or processes that have to see each other.
const LAUNCHERS: [&str; 9] = ["sudo", "su", "doas", "mpirun", "mpiexec", "srun", "docker", "podman", "apptainer"];

const MAX_SCRIPT: u64 = 1 << 20;
/// Later words are a program's data, of which there may be thousands.
const MAX_SCRIPT_WORDS: usize = 50;

fn name(word: &str) -> &str {
    files::name(Path::new(word))
}

pub fn is_build(command: &[OsString], cwd: &Path) -> bool {
    let words = words(command);
    let is_build_script = |word: &String| {
        [".sh", ".py"].iter().any(|ending| word.ends_with(ending))
            && SCRIPT_WORDS.iter().any(|sign| name(word).contains(sign))
    };
    let builds = |words: &[String]| {
        let installs = words.windows(2).any(|pair| pair[0].contains("pip") && pair[1] == "install");
        installs
            || words.iter().any(|word| is_build_script(word) || BUILD_TOOLS.split(' ').any(|tool| tool == name(word)))
    };
    builds(&words)
        || InstallCommand::parse(command).is_some()
        || scripts(command, cwd).iter().any(|(_, code)| builds(&code_words(code)))
}

/// The shell scripts that a command names, each with its text.
pub fn scripts(command: &[OsString], cwd: &Path) -> Vec<(String, String)> {
    let is_script = |word: &String| {
        let has_shebang = || {
            let start = text::decode(&files::read_start(&cwd.join(word), 100).unwrap_or_default());
            start
                .lines()
                .next()
                .is_some_and(|line| line.starts_with("#!") && line.split(' ').any(|word| word.ends_with("sh")))
        };
        word.ends_with(".sh") || (word.contains('/') && has_shebang())
    };
    let read = |word: String| (word.clone(), text::read_or_empty(&cwd.join(word), MAX_SCRIPT));
    words(command).into_iter().take(MAX_SCRIPT_WORDS).filter(is_script).map(read).collect()
}

fn code_words(code: &str) -> Vec<String> {
    let lines = code.lines().filter_map(|line| line.split('#').next());
    lines.flat_map(str::split_whitespace).map(|word| word.trim_matches(['@', '"', ';', '(', ')']).to_owned()).collect()
}

pub fn runs_setup_py_develop(command: &[OsString], cwd: &Path) -> bool {
    let develops =
        |words: &[String]| words.iter().skip_while(|word| name(word) != "setup.py").any(|word| word == "develop");
    develops(&words(command)) || scripts(command, cwd).iter().any(|(_, code)| develops(&code_words(code)))
}

pub fn is_shell(command: &[OsString]) -> bool {
    command.first().is_some_and(|program| ["sh", "bash"].contains(&files::name(Path::new(program))))
}

/// A launcher such as srun or mpirun has started this process.
pub fn is_rank(vars: &Vars) -> bool {
    ["SLURM_STEP_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"].iter().any(|name| vars.get(name).is_some())
}

/// Whether it would break in a user namespace, by itself or by a script that it names. Root needs none.
pub fn needs_own_namespace(command: &[OsString], cwd: &Path, vars: &Vars) -> bool {
    let mut words = words(command);
    if words.iter().any(|word| word == "make") && words.iter().any(|word| word == "install") {
        words.extend(
            code_words(&text::read_or_empty(&cwd.join("Makefile"), MAX_SCRIPT))
                .into_iter()
                .filter(|word| word == "sudo"),
        );
    }
    words.extend(scripts(command, cwd).iter().flat_map(|(_, code)| code_words(code)));
    let is_several_ranks = is_rank(vars) && vars.text("SLURM_STEP_NUM_TASKS").is_none_or(|count| count != "1");
    !rustix::process::geteuid().is_root()
        && (is_several_ranks || words.iter().any(|word| LAUNCHERS.contains(&name(word))))
}

pub fn may_start_cmake(command: &[OsString], cwd: &Path) -> bool {
    words(command).iter().any(|word| leads_to_cmake(word, cwd))
}

/// Whether a word of the command is CMake, or leads to a file that mentions it.
fn leads_to_cmake(word: &str, cwd: &Path) -> bool {
    let recipes: &[&str] = match files::name(Path::new(word)) {
        "cmake" | "ctest" => return true,
        "make" | "gmake" => &["Makefile", "makefile", "GNUmakefile"],
        "ninja" => &["build.ninja"],
        "just" => &["justfile"],
        "install" | "sync" | "build" | "wheel" => &["setup.py", "pyproject.toml"],
        name if name.ends_with(".sh") || name == "setup.py" => &[word],
        _ => &[],
    };
    recipes.iter().any(|name| {
        let text = text::decode(&files::read_start(&cwd.join(name), 1 << 20).unwrap_or_default()).to_lowercase();
        text.contains("cmake") || text.contains("scikit")
    })
}

/// The command's words, with those of a script that is given to `sh -c`.
pub fn words(command: &[OsString]) -> Vec<String> {
    let mut words = Vec::new();
    for (position, word) in command.iter().map(|word| word.to_string_lossy()).enumerate() {
        let flag = position.checked_sub(1).map(|before| command[before].to_string_lossy()).unwrap_or_default();
        if ["-c", "-lc", "-ec"].contains(&&*flag) {
            words.extend(shlex::split(&word.replace([';', '&', '|', '(', ')'], " ")).unwrap_or_default());
        } else {
            words.push(word.into_owned());
        }
    }
    words
}
