//! Undefined references to NVIDIA's functions.

use super::LogMatch;
use super::patterns::is_of_name;
use crate::diagnose::Finding;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::host::elf::Symbols;
use crate::host::layout;
use crate::model::providers;

/// The library that a function belongs to by its name, as `-l` takes it.
pub fn library_of(symbol: &str) -> Option<String> {
    let symbol = symbol.trim_start_matches('_');
    let family = &symbol[..symbol.find(|c: char| c.is_ascii_uppercase())?];
    let library = match family {
        "cu" => "cuda",
        "cuda" => "cudart",
        "nvml" => "nvidia-ml",
        "cublas" if symbol.starts_with("cublasLt") => "cublasLt",
        _ => family,
    };
    providers::of_library(library).map(|_| library.to_owned())
}

pub fn explain(facts: &Facts, library: &str, log_match: &LogMatch) -> Option<Finding> {
    let symbol = log_match.line.split(|c| !is_of_name(c)).rfind(|word| library_of(word).as_deref() == Some(library))?;
    let ((root, cuda), file) = (facts.toolkit()?, format!("lib{library}.so"));
    let path = layout::folder_of_library(root, &file).or_else(|| layout::folder_of_stub(root, &file))?.join(&file);
    let is_there = !Symbols::read(&path, |name| name == symbol.as_bytes())?.defined.is_empty();
    let finding = match is_there {
        true => Error
            .finding(
                "not-linked",
                format!("{symbol} is in {file}, which the link line lacks, or takes from another toolkit"),
            )
            .fix(format!("# put -L{} -l{library} after the objects", path.parent()?.display())),
        false => Error
            .finding(
                "not-linked",
                format!(
                    "the {file} of CUDA {} has no {symbol}: the objects were compiled with another CUDA",
                    cuda.series()
                ),
            )
            .fix("# build everything again with one toolkit, or select the one that the objects were built with"),
    };
    Some(finding.evidence(path.display()))
}
