//! Undefined references to NVIDIA's functions.

use super::LogMatch;
use super::patterns::is_of_name;
use super::patterns::library_of;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Fix;
use crate::host::elf::Symbols;
use crate::host::layout;

pub fn explain(facts: &Facts, library: &str, log_match: &LogMatch) -> Option<Finding> {
    let symbol = log_match.line.split(|c| !is_of_name(c)).rfind(|word| library_of(word).as_deref() == Some(library))?;
    let ((root, cuda), file) = (facts.toolkit()?, format!("lib{library}.so"));
    let path = layout::folder_of_library(root, &file).or_else(|| layout::folder_of_stub(root, &file))?.join(&file);
    let is_there = !Symbols::read(&path, |name| name == symbol.as_bytes())?.defined.is_empty();
    let finding = match is_there {
        true => Error
            .finding(
                Id::NotLinked,
                format!("{symbol} is in {file}, which the link line lacks, or takes from another toolkit"),
            )
            .fix(Fix::advice(format!("put -L{} -l{library} after the objects", path.parent()?.display()))),
        false => Error
            .finding(
                Id::NotLinked,
                format!(
                    "the {file} of CUDA {} has no {symbol}: the objects were compiled with another CUDA",
                    cuda.series()
                ),
            )
            .fix(Fix::advice(
                "build everything again with one toolkit, or select the one that the objects were built with",
            )),
    };
    Some(finding.evidence(path.display()))
}
