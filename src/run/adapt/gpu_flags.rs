//! Gives nvcc the GPU where a build names none, or names one that the toolkit lacks.

use std::ffi::OsString;

use super::rules::Rules;
use crate::event::Adaptation;
use crate::model::arch::Arch;
use crate::model::nvcc_flags::{self, Flag, FlagKind, has_option};

/// With these, nvcc makes one file for one architecture.
const SINGLE_OUTPUT: [&str; 7] = ["ptx", "cubin", "optix-ir", "ltoir", "E", "preprocess", "cuda"];

/// `are_named_elsewhere` says that a variable or a file of options has architectures.
pub fn adapt(rules: &Rules, arguments: &mut Vec<OsString>, are_named_elsewhere: bool) -> Vec<Adaptation> {
    let named: Vec<Flag> = nvcc_flags::flags(arguments).into_iter().filter(Flag::names_gpus).collect();
    let has_input =
        arguments.iter().map(|word| word.to_string_lossy()).any(|word| !word.starts_with('-') && word.contains('.'));
    if named.is_empty() {
        if are_named_elsewhere || !rules.are_gpus_known || !has_input {
            return Vec::new();
        }
        let mut adaptations = vec![Adaptation::DefaultArchitecture { gpus: rules.gpus.clone() }];
        adaptations.extend(add(rules, &rules.gpus, rules.is_warp_synchronous, arguments));
        return adaptations;
    }
    let is_pair_refused = named.iter().any(|flag| flag.kind != FlagKind::Gencode && is_refused(rules, flag));
    let (refused, kept): (Vec<&Flag>, Vec<&Flag>) = named
        .iter()
        .partition(|flag| if flag.kind == FlagKind::Gencode { is_refused(rules, flag) } else { is_pair_refused });
    let outputs: Vec<_> = kept.iter().flat_map(|flag| flag.outputs()).collect();
    let is_for_all = kept.iter().any(|flag| flag.architectures().next().is_none());
    let unserved: Vec<Arch> = rules
        .gpus
        .iter()
        .filter(|gpu| !is_for_all && !outputs.iter().any(|made| made.arch.runs_on(&gpu.gpu, made.is_ptx)))
        .cloned()
        .collect();
    let are_kept_before_volta = outputs.iter().all(|made| made.arch.is_before_volta());
    if refused.is_empty() {
        if !rules.are_gpus_known || are_named_elsewhere || !makes_device_code(arguments) {
            return Vec::new();
        }
        let no_code_for = |gpu: Arch| {
            let mut mended = arguments.clone();
            add(rules, std::slice::from_ref(&gpu), are_kept_before_volta || rules.is_warp_synchronous, &mut mended);
            let flag = mended.pop().unwrap_or_default().to_string_lossy().into_owned();
            Adaptation::NoCodeFor { gpu, flag, place: rules.place_of_architectures.clone() }
        };
        return unserved.into_iter().map(no_code_for).collect();
    }
    let mut dropped: Vec<Option<Arch>> = refused
        .iter()
        .flat_map(|flag| flag.architectures())
        .filter(|arch| arch.as_ref().is_none_or(|arch| !arch.compiles_with(&rules.cuda)))
        .collect();
    dropped.dedup();
    let is_too_new = |arch: &Option<Arch>| {
        arch.as_ref().is_some_and(|arch| arch.first_toolkit().is_none_or(|first| first > rules.cuda))
    };
    // Code for a later GPU alone needs that GPU's instructions, and so a newer toolkit.
    if !unserved.is_empty() && !dropped.is_empty() && dropped.iter().all(is_too_new) {
        return Vec::new();
    }
    refused.iter().rev().for_each(|flag| drop(arguments.drain(flag.words.clone())));

    let is_old_code = dropped.iter().flatten().any(Arch::is_before_volta) && are_kept_before_volta;
    let kept_in_step = add(rules, &unserved, is_old_code || rules.is_warp_synchronous, arguments);
    dropped.resize(dropped.len().max(1), None);
    dropped
        .into_iter()
        .map(|dropped| Adaptation::ArchitectureReplaced { dropped, gpus: rules.gpus.clone() })
        .chain(kept_in_step)
        .collect()
}

fn is_refused(rules: &Rules, flag: &Flag) -> bool {
    (flag.value == "native" && rules.is_gpu_described)
        || flag.architectures().any(|arch| arch.is_none_or(|arch| !arch.compiles_with(&rules.cuda)))
}

/// Whether the call compiles code for an object or a program. A link may name architectures that it does not use.
fn makes_device_code(arguments: &[OsString]) -> bool {
    let has_source = arguments.iter().any(|word| word.as_encoded_bytes().ends_with(b".cu"));
    has_option(arguments, &["c", "dc", "compile"])
        || (has_source && !has_option(arguments, &SINGLE_OUTPUT) && !has_option(arguments, &["M", "MM"]))
}

fn add(rules: &Rules, gpus: &[Arch], keeps_in_step: bool, arguments: &mut Vec<OsString>) -> Option<Adaptation> {
    let is_single = has_option(arguments, &SINGLE_OUTPUT);
    let gpus = if is_single { gpus.get(..1)? } else { gpus };
    let in_step_source = |gpu: &Arch| if keeps_in_step { gpu.warp_synchronous_source(&rules.cuda) } else { None };
    let is_alone = gpus.len() == 1 && !nvcc_flags::flags(arguments).iter().any(Flag::names_gpus);
    for gpu in gpus {
        let (real, source) = (gpu.packed(), in_step_source(gpu).as_ref().unwrap_or(gpu).packed());
        arguments.push(
            match () {
                () if is_alone && real == source => format!("-arch=sm_{real}"),
                () if is_single => format!("-gencode=arch=compute_{source},code=sm_{real}"),
                () => format!("-gencode=arch=compute_{source},code=[sm_{real},compute_{source}]"),
            }
            .into(),
        );
    }
    if keeps_in_step && !gpus.is_empty() && !Arch::pascal().compiles_with(&rules.cuda) {
        return Some(Adaptation::IndependentThreads);
    }
    gpus.iter().find_map(in_step_source).map(|virtual_arch| Adaptation::WarpSynchronous { virtual_arch })
}
