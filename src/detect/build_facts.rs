//! What a project's build files and sources expect of the machine and of the toolkit.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::constraint::FileLine;
use crate::model::api::Api;
use crate::model::arch::Arch;
use crate::model::version::Version;

/// Each with the first place that shows it.
pub type BuildFacts = BTreeMap<BuildFact, FileLine>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum BuildFact {
    /// `cuda` or `cuda-8.0` below `/usr/local`, with the variable of make that holds it.
    UsualFolder {
        name: String,
        variable: Option<String>,
    },
    Architecture(Arch),
    /// `14` for C++14.
    Standard(u32),
    /// A compiler that is named with its version, such as `g++-4.8`.
    HostCompiler(String),
    AsksNvidiaSmi,
    /// `setup.py` compiles CUDA only if torch sees a GPU.
    AsksTorchForGpu,
    ReadsForceCuda,
    /// A Makefile or the like, which compiles without Python.
    NativeBuild,
    CudaSource,
    /// A file that nvcc does not compile includes a header of the toolkit's, or a link line names one of its libraries.
    HostUsesToolkit,
    LinksDriver,
    /// Thrust, CUB or libcu++.
    UsesCccl,
    /// By the framework's name.
    CompilesAgainst(&'static str),
    /// It may rely on the threads of a warp running in step, which ended with Volta.
    WarpSynchronous,
    Uses(Api),
    /// The macro that torch 1.5 renamed to `TORCH_CHECK`.
    UsesAtCheck,
    /// `setup.py` names folders of headers, and never makes a path absolute.
    RelativeIncludes,
}

const USUAL_PARENT: &str = "/usr/local/";
const MAX_PER_FILE: usize = 200;
const WARP_SYNCHRONOUS: [&str; 9] = [
    "__shfl(",
    "__shfl_up(",
    "__shfl_down(",
    "__shfl_xor(",
    "__ballot(",
    "__any(",
    "__all(",
    "volatile __shared__",
    "__shared__ volatile",
];
const ABSOLUTE_PATHS: [&str; 6] = ["abspath", "realpath", "getcwd", "cwd()", "resolve()", "absolute()"];
/// The start of a header's path, with the framework that has it.
const FRAMEWORK_HEADERS: [(&str, &str); 7] = [
    ("torch/", "torch"),
    ("ATen/", "torch"),
    ("c10/", "torch"),
    ("TH", "torch"),
    ("tensorflow/", "tensorflow"),
    ("xla/", "jax"),
    ("paddle/", "paddlepaddle-gpu"),
];

/// Each fact with its line.
pub fn in_build_file(code: &str) -> Vec<(BuildFact, usize)> {
    let mut found = Vec::new();
    for (index, line) in code.lines().enumerate() {
        let line = line.split('#').next().unwrap_or_default();
        if found.len() < MAX_PER_FILE
            && !["echo", "@echo", "message", "print", "dnl"].iter().any(|start| line.trim_start().starts_with(start))
        {
            found.extend(in_line(line).into_iter().map(|fact| (fact, index + 1)));
        }
    }
    let has_any = |signs: &[&str]| signs.iter().any(|sign| code.contains(sign));
    if code.contains("cpp_extension") && has_any(&["-I", "include_dirs"]) && !has_any(&ABSOLUTE_PATHS) {
        found.push((BuildFact::RelativeIncludes, 1));
    }
    found
}

pub fn in_line(line: &str) -> Vec<BuildFact> {
    let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && !"_.+-/".contains(c));
    let mut facts = usual_folders(line);
    let lists_architectures =
        ["CUDA_ARCHITECTURES", "CUDA_ARCH_LIST"].iter().any(|name| line.contains(name)) && !line.contains("VERSION");
    for word in words().take(MAX_PER_FILE) {
        let is_architecture = word.starts_with("sm_")
            || word.starts_with("compute_")
            || (lists_architectures && word.starts_with(|c: char| c.is_ascii_digit()));
        let name = word.rsplit('/').next().unwrap_or(word);
        if is_architecture {
            facts.extend(Arch::parse(word).filter(|arch| arch.gpu.toolkits().is_some()).map(BuildFact::Architecture));
        } else if ["g++-", "gcc-"].iter().any(|start| name.strip_prefix(start).and_then(Version::parse).is_some()) {
            facts.push(BuildFact::HostCompiler(word.to_owned()));
        } else if word.starts_with("-lcu") || word.starts_with("-lnv") {
            facts.push(BuildFact::HostUsesToolkit);
            facts.extend(["-lcuda", "-lnvidia-ml"].contains(&word).then_some(BuildFact::LinksDriver));
        }
    }
    let after = ["std=c++", "std c++", "CUDA_STANDARD "].iter().find_map(|start| Some(line.split_once(start)?.1));
    facts.extend(
        after
            .and_then(Version::leading)
            .map(|year| year.major())
            .filter(|year| (11..30).contains(year))
            .map(BuildFact::Standard),
    );
    let signs = [
        ("nvidia-smi", BuildFact::AsksNvidiaSmi),
        ("torch.cuda.is_available", BuildFact::AsksTorchForGpu),
        ("FORCE_CUDA", BuildFact::ReadsForceCuda),
        ("cpp_extension", BuildFact::CompilesAgainst("torch")),
        ("find_package(Torch", BuildFact::CompilesAgainst("torch")),
    ];
    facts.extend(signs.into_iter().filter(|(sign, _)| line.contains(sign)).map(|(_, fact)| fact));
    facts
}

fn usual_folders(line: &str) -> Vec<BuildFact> {
    // There it is only the fall-back of a variable that cudaup sets.
    let is_fallback = ["CUDA_HOME", "CUDA_PATH"].iter().any(|name| line.contains(name))
        && ["?=", ":-", "env"].iter().any(|sign| line.contains(sign));
    let folder = |(at, _): (usize, &str)| {
        let (before, rest) = (&line[..at], &line[at + USUAL_PARENT.len()..]);
        let (name, after) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c)).unwrap_or(rest.len()));
        let is_toolkit = name == "cuda" || name.strip_prefix("cuda-").and_then(Version::parse).is_some();
        let assigned = before.trim_end().strip_suffix('=').map(|name| name.trim_end_matches([':', '?']).trim());
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let variable = if after.trim().trim_end_matches('/').is_empty() { assigned.filter(is_name) } else { None };
        (is_toolkit && !is_fallback)
            .then(|| BuildFact::UsualFolder { name: name.to_owned(), variable: variable.map(str::to_owned) })
    };
    line.match_indices("/usr/local/cuda").take(10).filter_map(folder).collect()
}

/// What including a header shows. `is_toolkits` says that a toolkit has it.
pub fn of_header(header: &str, is_toolkits: bool, is_host_source: bool) -> Vec<BuildFact> {
    let mut facts = Vec::from_iter(
        FRAMEWORK_HEADERS
            .iter()
            .filter(|(start, _)| header.starts_with(start) && header.contains('/'))
            .map(|(_, name)| BuildFact::CompilesAgainst(name)),
    );
    facts.extend(
        ["thrust/", "cub/", "cuda/"].iter().any(|start| header.starts_with(start)).then_some(BuildFact::UsesCccl),
    );
    facts.extend((is_toolkits && is_host_source).then_some(BuildFact::HostUsesToolkit));
    facts
}

struct Searcher {
    automaton: Option<AhoCorasick>,
    facts: Vec<BuildFact>,
}

static SEARCHER: LazyLock<Searcher> = LazyLock::new(|| {
    let apis = Api::all().map(|api| (api.spelling(), BuildFact::Uses(api)));
    let (patterns, facts): (Vec<&str>, Vec<BuildFact>) = apis
        .chain([("texture <", "texture<")].into_iter().filter_map(|(spaced, plain)| {
            Some((spaced, BuildFact::Uses(Api::all().find(|api| api.spelling() == plain)?)))
        }))
        .chain(WARP_SYNCHRONOUS.map(|sign| (sign, BuildFact::WarpSynchronous)))
        .chain([("AT_CHECK(", BuildFact::UsesAtCheck)])
        .unzip();
    Searcher {
        automaton: AhoCorasick::builder()
            .kind(Some(aho_corasick::AhoCorasickKind::DFA))
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(patterns)
            .ok(),
        facts,
    }
});

/// The names that a source uses, outside comments and outside any `#if` that may keep them from a toolkit without them.
pub fn in_source(code: &str) -> Vec<(BuildFact, usize)> {
    let is_of_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut found: Vec<(BuildFact, usize)> = Vec::new();
    for hit in SEARCHER.automaton.iter().flat_map(|automaton| automaton.find_iter(code)).take(MAX_PER_FILE) {
        let (fact, before, word, after) =
            (&SEARCHER.facts[hit.pattern().as_usize()], &code[..hit.start()], &code[hit.range()], &code[hit.end()..]);
        let is_whole = (word.starts_with('.') || !before.ends_with(is_of_name))
            && !(word.ends_with(is_of_name) && after.starts_with(is_of_name));
        let is_of_device = !word.starts_with('.') || code.contains("cudaDeviceProp");
        if is_whole && is_of_device && found.iter().all(|(known, _)| known != fact) && is_always_compiled(before) {
            found.push((fact.clone(), before.matches('\n').count() + 1));
        }
    }
    found
}

/// Whether what follows this code is in no comment, no macro's name and no test of a version.
fn is_always_compiled(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    if line.contains("//") || line.trim() == "#define" || before.rfind("/*") > before.rfind("*/") {
        return false;
    }
    let mut tests_version = Vec::new();
    for directive in before.lines().filter_map(|line| line.trim_start().strip_prefix('#')).map(str::trim_start) {
        if directive.starts_with("if") {
            tests_version
                .push(["VERSION", "__CUDACC_VER", "__CUDA_ARCH__", "if 0"].iter().any(|sign| directive.contains(sign)));
        } else if directive.starts_with("endif") {
            tests_version.pop();
        }
    }
    !tests_version.contains(&true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_of_a_line() {
        let folder = |name: &str, variable: Option<&str>| BuildFact::UsualFolder {
            name: name.into(),
            variable: variable.map(Into::into),
        };
        let arch = |name| BuildFact::Architecture(Arch::parse(name).unwrap());
        let cases = [
            ("SDK := /usr/local/cuda-8.0/", vec![folder("cuda-8.0", Some("SDK"))]),
            ("FLAGS += -I/usr/local/cuda/include", vec![folder("cuda", None)]),
            ("CUDA_HOME ?= /usr/local/cuda", vec![]),
            ("ls /usr/local/cudatext", vec![]),
            ("-gencode arch=compute_35,code=sm_90a", vec![arch("35"), arch("90a")]),
            ("set(CMAKE_CUDA_ARCHITECTURES 60-real 75)", vec![arch("60"), arch("75")]),
            ("env['TORCH_CUDA_ARCH_LIST'] = '3.7+PTX;5.0'", vec![arch("37"), arch("50")]),
            (
                "HOST = /usr/bin/g++-4.8 -std=c++11",
                vec![BuildFact::HostCompiler("/usr/bin/g++-4.8".into()), BuildFact::Standard(11)],
            ),
        ];
        for (line, facts) in cases {
            assert_eq!(in_line(line), facts, "{line}");
        }
    }

    #[test]
    fn only_names_that_are_always_compiled_count() {
        let cases = [
            ("texture<float, 1> t;", 1),
            ("my_texture<float> t;", 0),
            ("// cudaThreadSynchronize();", 0),
            ("/* a\ncudaThreadSynchronize(); */", 0),
            ("#if CUDART_VERSION < 13000\ncudaThreadSynchronize();\n#endif", 0),
            ("#ifdef GPU\ncudaThreadSynchronize();\n#endif", 1),
            ("cpu.clockRate", 0),
            ("cudaDeviceProp p; p.clockRate", 1),
        ];
        for (code, count) in cases {
            assert_eq!(in_source(code).len(), count, "{code}");
        }
    }
}
