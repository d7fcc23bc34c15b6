//! Whether nvcc can compile here. Versions raise the suspicion, and only then a trial compile settles it.

use crate::apply::{compiler, glibc_patch};
use crate::config::HostCompiler;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::architecture::{Asker, architecture};
use crate::diagnose::fix::{Command, Fix, InstallOptions, RELOAD_SHELL, Step};
use crate::environment::host_compiler::gcc_limit;
use crate::host::layout;
use crate::host::toolkit_version::defined;
use crate::model::version::Version;
use crate::util::files;

const HOST_COMPILER: &str = "CUDAUP_HOST_COMPILER";

pub fn check(facts: &Facts) -> Vec<Finding> {
    let Some((root, cuda)) = facts.toolkit() else { return compiler_for_triton(facts).into_iter().collect() };
    let suspicions = suspicions(facts, root, cuda);
    if suspicions.is_empty() || facts.compiler.is_none() {
        return suspicions;
    }
    let named = facts.compiler.as_ref().filter(|compiler| !compiler.is_nvccs_choice).map(|compiler| &*compiler.path);
    let is_forced = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"]
        .iter()
        .filter_map(|name| facts.vars.text(name))
        .any(|flags| flags.contains("allow-unsupported-compiler"));
    let judge = |finding: Finding, trial: &Result<(), String>| match trial {
        Err(cause) if !is_forced => {
            finding.clone().evidence(format!("{}; a trial compile fails: {cause}", finding.evidence))
        }
        Err(_) => Finding { severity: Note, ..finding },
        Ok(()) => Finding {
            severity: Note,
            ..finding.clone().evidence(format!("{}; but a trial compile succeeds", finding.evidence))
        },
    };
    let trial = compiler::compiles(root, named, cuda, facts.vars);
    suspicions.into_iter().map(|finding| judge(finding, &trial)).collect()
}

fn suspicions(facts: &Facts, root: &std::path::Path, cuda: &Version) -> Vec<Finding> {
    let series = cuda.series();
    // cudaup finds a compiler for any toolkit that it knows, so a foreign one is linked first.
    let find_compiler = |host_compiler: Option<HostCompiler>| {
        let options = InstallOptions { host_compiler, ..InstallOptions::default() };
        match facts.selected().filter(|selected| files::same_file(&selected.root, root)) {
            Some(selected) => Fix::from(Command::Install(Some(selected.name.clone()), options)).then(RELOAD_SHELL),
            None => facts.link_and_use(root, cuda, options),
        }
    };
    let mut findings = Vec::new();
    match &facts.compiler {
        None => findings.push(
            Error
                .finding(Id::HostCompilerMissing, "nvcc needs a C++ compiler, and there is none")
                .evidence("no gcc on PATH")
                .fix(find_compiler(None)),
        ),
        Some(compiler) => {
            let evidence = format!(
                "{}{}",
                compiler.path.display(),
                compiler.named_by.map(|name| format!(", named by {name}")).unwrap_or_default()
            );
            let fix = |wanted| {
                let is_turned_off =
                    facts.vars.text(HOST_COMPILER).is_some_and(|wish| wish.eq_ignore_ascii_case("none"));
                let in_the_way = compiler.named_by.into_iter().chain(is_turned_off.then_some(HOST_COMPILER));
                Fix { steps: in_the_way.map(Step::Unset).collect(), advice: None }.then(find_compiler(wanted))
            };
            let too_new = compiler.gcc.as_ref().zip(gcc_limit(root, cuda)).filter(|(gcc, limit)| gcc.major() > *limit);
            if !compiler.compiles_cxx {
                findings.push(
                    Error
                        .finding(
                            Id::HostCompilerMissing,
                            "the host compiler cannot compile C++; its g++ is not installed",
                        )
                        .evidence(evidence)
                        .fix(fix(None)),
                );
            } else if let Some((gcc, limit)) = too_new {
                let message = format!("CUDA {series} accepts gcc up to {limit}, and the host compiler is gcc {gcc}");
                findings.push(Error.finding(Id::HostCompilerTooNew, message).evidence(evidence).fix(fix(None)));
            } else if series == Version::new(&[11, 5]) && compiler.gcc.as_ref().is_some_and(|gcc| gcc.major() == 11) {
                let message = "CUDA 11.5 is widely reported to fail on <functional> with gcc 11";
                findings.push(
                    Warning
                        .finding(Id::HostCompilerSuspect, message)
                        .evidence(evidence)
                        .fix(fix(Some(HostCompiler::Gcc(10)))),
                );
            }
        }
    }
    let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let glibc = defined(
        &read(facts.system_root.join("usr/include/features.h")).replace("#define\t", "#define "),
        "__GLIBC_MINOR__",
    );
    let header = layout::header(root, glibc_patch::HEADER.trim_start_matches("include/")).unwrap_or_default();
    let clash = glibc_patch::first_clash(&read(header.clone()));
    if let Some((glibc, _)) = glibc.zip(clash).filter(|(glibc, clash)| glibc >= clash) {
        findings.push(
            Error
                .finding(
                    Id::GlibcClash,
                    format!("the maths header of CUDA {series} clashes with glibc 2.{glibc}, whatever the gcc"),
                )
                .evidence(header.display())
                .fix(
                    Fix::from(Step::install(Some(series.to_string())))
                        .then(facts.switch_to(&series, &[]))
                        .remark("cudaup mends the header of its own copy"),
                ),
        );
    }
    findings
}

/// Triton compiles a helper on first use, without any toolkit.
fn compiler_for_triton(facts: &Facts) -> Option<Finding> {
    let triton = facts.triton()?;
    if facts.vars.get("CC").is_some() || ["gcc", "clang"].iter().any(|name| facts.vars.program(name).is_some()) {
        return None;
    }
    let finding = Note.finding(
        Id::HostCompilerMissing,
        format!("{} needs a C compiler when it first runs, and there is none", triton.name),
    );
    Some(
        finding.evidence("no gcc or clang on PATH, and no CC").fix(
            facts
                .pin_detected(InstallOptions::default())
                .then(Step::ReloadShell { with_cc: true })
                .remark("or install gcc"),
        ),
    )
}

/// The GPUs, and the architectures that variables ask for, against what the toolkit can target.
pub fn architectures(facts: &Facts) -> Vec<Finding> {
    let of_gpus = facts.driver.hardware().gpus.into_iter().map(|gpu| (gpu, Asker::Gpu));
    let of_variables = facts.asked_architectures().into_iter().map(|(gpu, name)| (gpu, Asker::Variable(name)));
    of_gpus.chain(of_variables).filter_map(|(gpu, asker)| architecture(facts, &gpu, asker)).collect()
}
