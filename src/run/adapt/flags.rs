//! Changes those flags of a compiler that would fail, and no others.

use std::ffi::OsString;
use std::path::Path;

use super::rules::Rules;
use super::{gpu_flags, torch_flags};
use crate::detect::build_facts::{BuildFact, BuildFacts};
use crate::event::Adaptation;
use crate::model::nvcc_flags::{self, Flag, FlagKind};
use crate::model::version::Version;
use crate::util::vars::Vars;
use crate::util::{files, text};

const HIDDEN_FLAGS: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

pub fn of_nvcc(rules: &Rules, arguments: &mut Vec<OsString>, vars: &Vars) -> Vec<Adaptation> {
    let mut adaptations = of_host_compiler(rules, arguments, rules.oldest_standard);
    for flag in nvcc_flags::flags(arguments)
        .into_iter()
        .rev()
        .filter(|flag| flag.kind == FlagKind::HostCompiler && is_refused(rules, &flag.value, vars))
    {
        arguments.splice(flag.words, rules.own_compiler.iter().flat_map(|own| ["-ccbin".into(), own.into()]));
        adaptations.push(Adaptation::HostCompilerReplaced { named: flag.value });
    }
    let in_files = nvcc_flags::flags(arguments)
        .into_iter()
        .filter(|flag| flag.kind == FlagKind::OptionsFile)
        .map(|flag| text::read_or_empty(flag.value.as_ref(), 1 << 20));
    let elsewhere: Vec<String> = in_files.chain(HIDDEN_FLAGS.iter().filter_map(|name| vars.text(name))).collect();
    let elsewhere: Vec<OsString> =
        elsewhere.iter().flat_map(|words| words.split_whitespace()).map(Into::into).collect();
    adaptations.extend(gpu_flags::adapt(rules, arguments, nvcc_flags::flags(&elsewhere).iter().any(Flag::names_gpus)));
    adaptations
}

/// `oldest` is the standard that headers other than PyTorch's need.
pub fn of_host_compiler(rules: &Rules, arguments: &mut Vec<OsString>, oldest: Option<u32>) -> Vec<Adaptation> {
    let includes_torch = arguments.iter().any(|word| word.to_string_lossy().contains("torch/include"));
    let mut adaptations = if includes_torch { torch_flags::adapt(rules, arguments) } else { Vec::new() };
    let Some(to) = oldest.max(if includes_torch { rules.oldest_standard_of_torch } else { None }) else {
        return adaptations;
    };
    for flag in nvcc_flags::flags(arguments).into_iter().rev().filter(|flag| flag.kind == FlagKind::Standard) {
        if let Some(from) = flag.year().filter(|year| *year < to) {
            arguments.splice(
                flag.words,
                [format!("-std={}++{to}", if flag.value.starts_with("gnu") { "gnu" } else { "c" }).into()],
            );
            adaptations.push(Adaptation::StandardRaised { from, to });
        }
    }
    adaptations
}

/// Whether a compiler is absent, or is a gcc that this nvcc does not take.
fn is_refused(rules: &Rules, named: &str, vars: &Vars) -> bool {
    let path = if named.contains('/') {
        Some(Path::new(named).to_owned()).filter(|path| path.exists())
    } else {
        vars.command(named)
    };
    let Some(real) = path.map(|path| files::real(&path)) else { return true };
    let gcc = ["g++-", "gcc-"].iter().find_map(|mark| Version::parse(files::name(&real).rsplit_once(mark)?.1));
    let is_default =
        ["gcc", "g++"].iter().any(|name| vars.program(name).is_some_and(|default| files::same_file(&default, &real)));
    let is_too_new = gcc.zip(rules.newest_gcc).map_or(is_default, |(gcc, newest)| gcc.major() > newest);
    is_too_new && rules.own_compiler.is_some()
}

/// What the flags in a project's build files will lead to. The shims have the last word.
pub fn foreseen(rules: &Rules, facts: &BuildFacts, vars: &Vars) -> Vec<Adaptation> {
    let mut arguments: Vec<OsString> = vec!["a.cu".into()];
    for (fact, place) in facts {
        match fact {
            // CMake files mostly choose among their architectures by the toolkit's version.
            BuildFact::Architecture(_) if place.file.to_lowercase().contains("cmake") => {}
            BuildFact::Architecture(arch) => {
                arguments.push(format!("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", arch.packed()).into())
            }
            BuildFact::Standard(year) => arguments.push(format!("-std=c++{year}").into()),
            BuildFact::HostCompiler(name) => arguments.push(format!("-ccbin={name}").into()),
            BuildFact::CompilesAgainst("torch") => arguments.push("-Itorch/include".into()),
            _ => {}
        }
    }
    let is_plain_nvcc =
        facts.get(&BuildFact::NativeBuild).is_some_and(|place| place.file.to_lowercase().contains("makefile"))
            && facts.contains_key(&BuildFact::CudaSource);
    let names_gpus = facts.keys().any(|fact| matches!(fact, BuildFact::Architecture(_) | BuildFact::AsksNvidiaSmi));
    let mut adaptations = of_nvcc(rules, &mut arguments, vars);
    let mut is_first_compiler = true;
    adaptations.retain(|adaptation| match adaptation {
        Adaptation::DefaultArchitecture { .. } => is_plain_nvcc && !names_gpus,
        // A project's scripts may name several, for as many machines.
        Adaptation::HostCompilerReplaced { .. } => std::mem::take(&mut is_first_compiler),
        Adaptation::WarpSynchronous { .. } | Adaptation::IndependentThreads | Adaptation::NoCodeFor { .. } => false,
        _ => true,
    });
    adaptations
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::arch::Arch;

    #[test]
    fn only_what_would_fail_is_changed() {
        let cases = [
            ("12.4", "80", "-c a.cu", "-c a.cu -arch=sm_80"),
            ("12.4", "90a", "-ptx a.cu", "-ptx a.cu -arch=sm_90a"),
            (
                "12.4",
                "75 80",
                "a.cu",
                "a.cu -gencode=arch=compute_75,code=[sm_75,compute_75] -gencode=arch=compute_80,code=[sm_80,compute_80]",
            ),
            ("12.4", "80", "--version", "--version"),
            ("12.4", "80", "-arch sm_60 a.cu", "-arch sm_60 a.cu"),
            ("12.4", "80", "-arch=all-major a.cu", "-arch=all-major a.cu"),
            ("12.4", "80", "-arch=native a.cu", "a.cu -arch=sm_80"),
            ("12.4", "80", "-gencode=arch=compute_,code=sm_ a.cu", "a.cu -arch=sm_80"),
            ("12.4", "80", "-arch sm_35 a.cu", "a.cu -gencode=arch=compute_60,code=[sm_80,compute_60]"),
            (
                "12.4",
                "80",
                "-arch=compute_13 -code=sm_13 a.cu",
                "a.cu -gencode=arch=compute_60,code=[sm_80,compute_60]",
            ),
            ("13.0", "80", "-arch=sm_60 a.cu", "a.cu -arch=sm_80"),
            (
                "12.4",
                "80",
                "-gencode arch=compute_30,code=sm_30 -gencode arch=compute_52,code=compute_52 a.cu",
                "-gencode arch=compute_52,code=compute_52 a.cu",
            ),
            (
                "12.4",
                "80",
                "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_120,code=sm_120 a.cu",
                "-gencode=arch=compute_80,code=sm_80 a.cu",
            ),
            ("12.4", "80", "-arch=sm_100a a.cu", "-arch=sm_100a a.cu"),
            (
                "12.4",
                "80",
                "-Xcompiler -arch=x -arch=sm_80 -ccbin /absent/g++ a.cu",
                "-Xcompiler -arch=x -arch=sm_80 a.cu",
            ),
            ("12.4", "80", "-arch=sm_80 -std=c++14 a.cu", "-arch=sm_80 -std=c++14 a.cu"),
            (
                "12.4",
                "80",
                "-arch=sm_80 --std c++14 -I/torch/include a.cu",
                "-arch=sm_80 -std=c++17 -I/torch/include a.cu",
            ),
        ];
        for (cuda, gpus, before, after) in cases {
            let rules = Rules {
                cuda: Version::parse(cuda).unwrap(),
                gpus: Arch::in_list(gpus),
                are_gpus_known: true,
                is_gpu_described: true,
                is_warp_synchronous: false,
                place_of_architectures: None,
                own_compiler: None,
                newest_gcc: None,
                oldest_standard: None,
                oldest_standard_of_torch: Some(17),
                lacks_at_check: false,
                host_compilers: Default::default(),
            };
            let mut arguments: Vec<OsString> = before.split(' ').map(Into::into).collect();
            let adaptations = of_nvcc(&rules, &mut arguments, &Vars::default());
            assert_eq!(arguments.join(" ".as_ref()), after, "{before}");
            assert_eq!(adaptations.is_empty(), before == after, "{before}: {adaptations:?}");
        }
    }
}
