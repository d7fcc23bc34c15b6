//! The components and libraries that a project's sources use, by their includes, link flags, CMake targets and crates.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::build_facts::{self, BuildFact, BuildFacts};
use super::constraint::FileLine;
use super::project_files::cargo;
use super::tree::{Role, Tree, file_name};
use crate::model::component::{self, Profile};
use crate::model::framework::Framework;
use crate::model::library::Library;
use crate::model::platform::Platform;
use crate::model::providers;
use crate::python::tokens;
use crate::util::{files, parallel, text};

/// Includes and imports stand near the top.
const HEAD: u64 = 64_000;
const MAX_BUILD_FILE: u64 = 1_000_000;
const MAX_PYTHON_FILES: usize = 2_000;

/// Each part with the first place that uses it.
pub type Usage = BTreeMap<String, FileLine>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    C,
    Rust,
    Build,
    Cargo,
    Python,
}

#[derive(Debug, PartialEq, Eq)]
struct Use {
    part: &'static str,
    line: usize,
    /// Whether an `#if` or the like may leave it out.
    is_conditional: bool,
}

impl Language {
    fn of(path: &str) -> Option<Self> {
        let name = file_name(path);
        // A module that finds CUDA names every library, used or not.
        if name.starts_with("Find") && name.ends_with(".cmake") {
            return None;
        }
        Some(match (name, name.rsplit_once('.').map_or("", |(_, extension)| extension)) {
            ("Cargo.toml", _) => Self::Cargo,
            ("CMakeLists.txt" | "meson.build" | "build.rs" | "configure.ac" | "configure" | "make.inc", _)
            | ("setup.py" | "build.py" | "backend.py" | "_backend.py", _)
            | (_, "cmake" | "mk" | "mak") => Self::Build,
            (_, "sh") if ["build", "make", "compile", "install", "setup"].iter().any(|word| name.contains(word)) => {
                Self::Build
            }
            (_, "cu" | "cuh" | "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "inl" | "pyx") => Self::C,
            (_, "rs") => Self::Rust,
            (_, "py") => Self::Python,
            _ if name.to_lowercase().contains("makefile") => Self::Build,
            _ => return None,
        })
    }
}

pub fn is_source(path: &str) -> bool {
    Language::of(path).is_some()
}

/// Whether a file says how something is built or compiled.
pub fn is_built(path: &str) -> bool {
    Language::of(path).is_some_and(|language| language != Language::Python)
}

pub fn is_build_file(path: &str) -> bool {
    Language::of(path) == Some(Language::Build)
}

pub fn is_compiled(path: &str) -> bool {
    matches!(Language::of(path), Some(Language::C | Language::Rust | Language::Cargo))
}

#[derive(Default)]
pub struct Scan {
    pub usage: Usage,
    pub facts: BuildFacts,
    /// One for each file that cannot be read.
    pub notes: Vec<String>,
}

pub fn of(tree: &Tree) -> Scan {
    const MAX_FACTS: usize = 2_000;
    let batches: Vec<&[String]> = tree.files.chunks(256).collect();
    let mut all = Scan::default();
    for scan in parallel::map(&batches, |batch| Ok(of_batch(tree, batch))).unwrap_or_default() {
        for (part, place) in scan.usage {
            all.usage.entry(part).or_insert(place);
        }
        for (fact, place) in scan.facts.into_iter().take(MAX_FACTS.saturating_sub(all.facts.len())) {
            all.facts.entry(fact).or_insert(place);
        }
        all.notes.extend(scan.notes);
    }
    if tree.is_out_of_time() {
        all.notes.push("the scan ran out of time before it had read all sources".into());
    }
    all
}

fn of_batch(tree: &Tree, paths: &[String]) -> Scan {
    let mut scan = Scan::default();
    for path in paths.iter().take_while(|_| !tree.is_out_of_time()) {
        let (Some(language), role) = (Language::of(path), Role::of(path)) else { continue };
        if language == Language::Python || role == Role::Unused {
            continue;
        }
        let limit = if language == Language::Build { MAX_BUILD_FILE } else { HEAD };
        let code = match files::read_start(&tree.top.join(path), limit) {
            Ok(bytes) => text::decode(&bytes),
            Err(cause) => {
                scan.notes.push(format!("skipped {path}: {cause}"));
                continue;
            }
        };
        let place = |line| FileLine { file: path.clone(), line };
        for found in uses(language, path, &code).into_iter().filter(|found| counts(found, role)) {
            scan.usage.entry(found.part.to_owned()).or_insert_with(|| place(found.line));
        }
        // Other people's code and examples may never be compiled, so they set no bound.
        let is_bound = |fact: &BuildFact| {
            matches!(
                fact,
                BuildFact::Architecture(_) | BuildFact::Standard(20..) | BuildFact::Uses(_) | BuildFact::NativeBuild
            )
        };
        for (fact, line) in
            facts(language, path, &code).into_iter().filter(|(fact, _)| role == Role::Main || !is_bound(fact))
        {
            scan.facts.entry(fact).or_insert_with(|| place(line));
        }
    }
    scan
}

fn facts(language: Language, path: &str, code: &str) -> Vec<(BuildFact, usize)> {
    let is_cuda = path.ends_with(".cu") || path.ends_with(".cuh");
    let (mut facts, kind) = match language {
        Language::Build => (
            build_facts::in_build_file(code),
            (!path.ends_with(".py") && !path.ends_with(".sh")).then_some(BuildFact::NativeBuild),
        ),
        Language::C => (included_facts(code, !is_cuda), is_cuda.then_some(BuildFact::CudaSource)),
        Language::Rust | Language::Cargo | Language::Python => return Vec::new(),
    };
    if language == Language::C && (is_cuda || code.contains("cuda")) {
        facts.extend(build_facts::in_source(code));
    }
    facts.extend(kind.map(|fact| (fact, 1)));
    facts
}

fn included_facts(code: &str, is_host_source: bool) -> Vec<(BuildFact, usize)> {
    let headers = included_headers(code);
    let of_header = |(index, header): (usize, &str)| {
        build_facts::of_header(header, providers::of_header(header).is_some(), is_host_source)
            .into_iter()
            .map(move |fact| (fact, index + 1))
    };
    headers.flat_map(of_header).collect()
}

/// A library such as cuDNN is large and mostly optional, so it counts only where the project cannot do without it.
fn counts(found: &Use, role: Role) -> bool {
    if Library::named(found.part).is_some() {
        return role == Role::Main && !found.is_conditional;
    }
    is_worth_naming(found.part)
}

fn is_worth_naming(part: &str) -> bool {
    component::profile_of(part) > Profile::Minimal && component::is_usual_on(part, Platform::host().cpu())
}

fn uses(language: Language, path: &str, code: &str) -> Vec<Use> {
    match language {
        Language::C => includes(code),
        Language::Build => {
            let may_be_left_out = path.ends_with(".py") || path.ends_with(".rs") || path.contains('/');
            links(code, usize::from(may_be_left_out))
        }
        Language::Rust if code.contains("cudarc") => modules(code),
        Language::Cargo => {
            cargo::parts(code).into_iter().map(|(part, line)| Use { part, line, is_conditional: false }).collect()
        }
        Language::Rust | Language::Python => Vec::new(),
    }
}

fn includes(code: &str) -> Vec<Use> {
    let (mut found, mut open_conditions) = (Vec::new(), Vec::new());
    let mut guard = None;
    for (index, directive) in directives(code) {
        let (word, rest) =
            directive.split_at(directive.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(directive.len()));
        let last_ifndef = guard.take();
        match word {
            "if" | "ifdef" => open_conditions.push(Condition::Real),
            "ifndef" => {
                open_conditions.push(Condition::Real);
                guard = rest.split_whitespace().next();
            }
            "define" if last_ifndef.is_some() && last_ifndef == rest.split_whitespace().next() => {
                open_conditions.pop();
                open_conditions.push(Condition::IncludeGuard);
            }
            "endif" => drop(open_conditions.pop()),
            "include" => {
                let part = rest.split(['<', '>', '"']).nth(1).and_then(providers::of_header);
                let is_conditional = open_conditions.iter().rev().take(100).any(|open| *open == Condition::Real);
                found.extend(part.map(|part| Use { part, line: index + 1, is_conditional }));
            }
            _ => {}
        }
    }
    found
}

/// Each header that is included, with its line's index.
pub fn included_headers(code: &str) -> impl Iterator<Item = (usize, &str)> {
    directives(code).filter_map(|(index, directive)| {
        Some((index, directive.strip_prefix("include")?.split(['<', '>', '"']).nth(1)?))
    })
}

/// What follows each `#` that starts a line, with that line's index. Most lines have none, and are not looked at.
fn directives(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut index, mut counted) = (0, 0);
    memchr::memchr_iter(b'#', code.as_bytes()).filter_map(move |at| {
        let before = code[..at].trim_end_matches([' ', '\t']);
        if !before.is_empty() && !before.ends_with('\n') {
            return None;
        }
        index += memchr::memchr_iter(b'\n', &code.as_bytes()[counted..at]).count();
        counted = at;
        Some((index, code[at + 1..].lines().next()?.trim_start()))
    })
}

#[derive(PartialEq)]
enum Condition {
    Real,
    IncludeGuard,
}

/// `depth` counts the conditions around a line. It starts at 1 where they cannot be followed.
fn links(code: &str, mut depth: usize) -> Vec<Use> {
    let floor = depth;
    let mut found = Vec::new();
    for (index, line) in code.lines().enumerate() {
        let line = line.split('#').next().unwrap_or_default();
        let mut words = words(line).peekable();
        match &*words.peek().map(|first| first.to_lowercase()).unwrap_or_default() {
            "if" | "ifeq" | "ifneq" | "ifdef" | "ifndef" | "function" | "macro" => depth += 1,
            "endif" | "fi" | "endfunction" | "endmacro" => depth = depth.saturating_sub(1).max(floor),
            "message" | "option" | "echo" | "print" => continue,
            _ => {}
        }
        for word in words {
            // A bare word may be anything, such as the name of a folder.
            let bare = || providers::of_library(word).map(|part| Use { part, line: index + 1, is_conditional: true });
            found.extend(
                linked(word).map(|part| Use { part, line: index + 1, is_conditional: depth > 0 }).or_else(bare),
            );
        }
    }
    found
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && !"_:-".contains(c)).filter(|word| !word.is_empty())
}

/// `-lcublas`, `CUDA::cublas`, or FindCUDA's `CUDA_cublas_LIBRARY` and `CUDA_CUBLAS_LIBRARIES`.
fn linked(word: &str) -> Option<&'static str> {
    if let Some(name) = word.strip_prefix("-l") {
        return providers::of_library(name);
    }
    let in_variable = || word.strip_prefix("CUDA_")?.split_once("_LIBRAR").map(|(name, _)| name);
    providers::of_target(word).or_else(|| providers::of_library(&in_variable()?.to_lowercase()))
}

/// cudarc has a module for each library.
fn modules(code: &str) -> Vec<Use> {
    let mut found = Vec::new();
    for (index, line) in code.lines().enumerate() {
        let paths = words(line.split("//").next().unwrap_or_default()).filter(|word| word.contains("::"));
        let parts = paths.flat_map(|path| path.split("::")).filter_map(providers::of_library);
        found.extend(parts.map(|part| Use { part, line: index + 1, is_conditional: true }));
    }
    found
}

/// The components that a command line links, or that its compiler needs.
pub fn of_command(command: &[OsString]) -> Vec<&'static str> {
    let line = command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let mut parts: Vec<&str> = words(&line).filter_map(linked).collect();
    // clang's own CUDA headers include one of cuRAND's.
    if line.contains("CUDA_COMPILER=clang") || (line.starts_with("clang") && line.contains(".cu")) {
        parts.push("curand");
    }
    parts.retain(|part| is_worth_naming(part) || Library::named(part).is_some());
    parts
}

/// The first Python file that imports a framework.
pub fn imported_framework(tree: &Tree) -> Option<(Framework, FileLine)> {
    let modules = tree.files.iter().filter(|path| path.ends_with(".py") && Role::of(path) == Role::Main);
    modules.take(MAX_PYTHON_FILES).find_map(|path| {
        let code = text::decode(&files::read_start(&tree.top.join(path), HEAD).ok()?);
        let (framework, line) = imports(&code).next()?;
        Some((framework, FileLine { file: path.clone(), line }))
    })
}

/// The frameworks that Python code imports, each with its line.
pub fn imports(code: &str) -> impl Iterator<Item = (Framework, usize)> {
    tokens::imports(code).filter_map(|(module, line)| Some((Framework::of(module)?, line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_names_its_parts_and_tells_which_may_be_left_out() {
        let cases = [
            ("a.cuh", "#ifndef A_H\n#define A_H\n # include <cudnn.h>\n#endif", Some(("cudnn", false))),
            ("a.cu", "#ifdef USE_NCCL\n#include \"nccl.h\"\n#endif", Some(("nccl", true))),
            ("a.cu", "// #include <cufft.h>\n#include <vector>", None),
            ("Makefile", "LIBS += -L/x -lcusparse # -lcufft", Some(("cusparse", false))),
            ("CMakeLists.txt", "if(A)\n  target_link_libraries(a CUDA::nppc)\nendif()", Some(("npp", true))),
            ("a.cmake", "set(L ${CUDA_CUBLAS_LIBRARIES})", Some(("cublas", false))),
            ("CMakeLists.txt", "message(STATUS \"no cublas\")", None),
            ("setup.py", "libraries=['curand']", Some(("curand", true))),
            ("main.rs", "use cudarc::{driver::Device, nvrtc::compile_ptx};", Some(("nvrtc", true))),
            (
                "Cargo.toml",
                "[dependencies]\ncudarc = { version = '0.12', features = ['cublaslt'] }",
                Some(("cublas", false)),
            ),
        ];
        for (path, code, expected) in cases {
            let found = uses(Language::of(path).unwrap(), path, code);
            assert_eq!(
                found.iter().map(|found| (found.part, found.is_conditional)).collect::<Vec<_>>(),
                Vec::from_iter(expected),
                "{code}"
            );
        }
    }
}
