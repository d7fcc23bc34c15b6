//! Whether the programs and libraries that a watched command loaded have code for the GPUs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::diagnose::Severity::Warning;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Fix;
use crate::diagnose::suppliers::Supplier;
use crate::diagnose::{Finding, Id};
use crate::host::fatbin::{self, Code};
use crate::model::arch::Arch;
use crate::model::library::is_cuda_soname;
use crate::util::{files, text};

pub fn check(facts: &Facts) -> Vec<Finding> {
    let requests = facts.loader.observed.iter().flat_map(|log| log.requests.iter());
    let named: BTreeSet<&PathBuf> = requests
        .flat_map(|(request, found)| [Some(&request.by), found.as_ref().map(|found| &found.path)])
        .flatten()
        .collect();
    let loaded =
        named.into_iter().filter(|file| !is_cuda_soname(files::name(file))).filter_map(|file| facts.requester(file));
    let gpus = facts.driver.hardware().gpus;
    let lacks = |file: PathBuf| {
        let (gpu, others) = gpus.iter().find_map(|gpu| {
            if let Code::OnlyFor(others) = fatbin::code_for(&file, gpu) { Some((gpu, others)) } else { None }
        })?;
        let (message, number) =
            (format!("{} has no code for {gpu}", files::name(&file)), Arch::from(gpu.clone()).packed());
        let finding = Warning.finding(Id::FrameworkLacksGpu, message).evidence(format!(
            "{} has code for {}",
            file.display(),
            text::join(others)
        ));
        let fix = Fix::advice(format!(
            "build it again with -gencode arch=compute_{number},code=sm_{number}, which takes {}",
            gpu.range()
        ));
        // A wheel is judged as a whole.
        (!matches!(facts.supplier(&file), Supplier::Wheel(_))).then(|| finding.fix(fix))
    };
    loaded.filter_map(lacks).collect()
}
