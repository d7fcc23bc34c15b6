//! Whether nvcc can compile here, judged without the seconds that a trial would take.

use crate::apply::glibc_patch;
use crate::diagnose::Finding;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::{APPLY, Facts};
use crate::environment::host_compiler::gcc_limit;
use crate::host::layout;
use crate::host::toolkit_version::defined;
use crate::model::compat::Capability;
use crate::model::version::Version;
use crate::util::{files, text};

const HOST_COMPILER: &str = "CUDAUP_HOST_COMPILER";

pub fn check(facts: &Facts) -> Vec<Finding> {
    let Some((root, cuda)) = facts.toolkit() else { return compiler_for_triton(facts).into_iter().collect() };
    let series = cuda.series();
    // cudaup finds a compiler for any toolkit that it knows, so a foreign one is linked first.
    let find_compiler = |flags: &str| match facts.selected().filter(|selected| files::same_file(&selected.root, root)) {
        Some(selected) => format!("cudaup install {}{flags} && {APPLY}", selected.name),
        None => facts.link_and_use(root, cuda, flags),
    };
    let mut findings = Vec::new();
    match &facts.compiler {
        None => findings.push(
            Error
                .finding("host-compiler-missing", "nvcc needs a C++ compiler, and there is none")
                .evidence("no gcc on PATH")
                .fix(find_compiler("")),
        ),
        Some(compiler) => {
            let evidence = format!(
                "{}{}",
                compiler.path.display(),
                compiler.named_by.map(|name| format!(", named by {name}")).unwrap_or_default()
            );
            let fix = |flags| {
                let is_turned_off =
                    facts.vars.text(HOST_COMPILER).is_some_and(|wish| wish.eq_ignore_ascii_case("none"));
                let in_the_way = compiler.named_by.into_iter().chain(is_turned_off.then_some(HOST_COMPILER));
                in_the_way.map(|name| format!("unset {name}; ")).collect::<String>() + &find_compiler(flags)
            };
            let too_new = compiler.gcc.as_ref().zip(gcc_limit(root, cuda)).filter(|(gcc, limit)| gcc.major() > *limit);
            if !compiler.compiles_cxx {
                findings.push(
                    Error
                        .finding(
                            "host-compiler-missing",
                            "the host compiler cannot compile C++; its g++ is not installed",
                        )
                        .evidence(evidence)
                        .fix(fix("")),
                );
            } else if let Some((gcc, limit)) = too_new {
                let message = format!("CUDA {series} accepts gcc up to {limit}, and the host compiler is gcc {gcc}");
                findings.push(Error.finding("host-compiler-too-new", message).evidence(evidence).fix(fix("")));
            } else if series == Version::new(&[11, 5]) && compiler.gcc.as_ref().is_some_and(|gcc| gcc.major() == 11) {
                let message = "CUDA 11.5 is widely reported to fail on <functional> with gcc 11";
                findings.push(
                    Warning
                        .finding("host-compiler-suspect", message)
                        .evidence(evidence)
                        .fix(fix(" --host-compiler gcc@10")),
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
                    "glibc-clash",
                    format!("the maths header of CUDA {series} clashes with glibc 2.{glibc}, whatever the gcc"),
                )
                .evidence(header.display())
                .fix(format!(
                    "cudaup install {series} && {}  # cudaup mends the header of its own copy",
                    facts.switch_to(&series, "")
                )),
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
        "host-compiler-missing",
        format!("{} needs a C compiler when it first runs, and there is none", triton.name),
    );
    Some(
        finding
            .evidence("no gcc or clang on PATH, and no CC")
            .fix("cudaup use --auto && eval \"$(cudaup env --with-cc)\"  # or install gcc"),
    )
}

/// The GPUs, and the architectures that variables ask for, against what the toolkit can target.
pub fn architectures(facts: &Facts) -> Vec<Finding> {
    let of_gpus = facts.driver.hardware().gpus.into_iter().map(|gpu| (gpu, Asker::Gpu));
    let of_variables = facts.asked_architectures().into_iter().map(|(gpu, name)| (gpu, Asker::Variable(name)));
    of_gpus.chain(of_variables).filter_map(|(gpu, asker)| architecture(facts, &gpu, asker)).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    Gpu,
    Variable(&'static str),
    Log,
}

pub fn architecture(facts: &Facts, gpu: &Capability, asker: Asker) -> Option<Finding> {
    let (root, cuda) = facts.toolkit().filter(|(_, cuda)| !gpu.compiles_with(cuda))?;
    let own_gpus = facts.driver.hardware().gpus;
    let suits_own = !own_gpus.is_empty() && own_gpus.iter().all(|own| own.compiles_with(cuda));
    let list =
        |as_text: fn(&Capability) -> String| text::typed(own_gpus.iter().map(as_text).collect::<Vec<_>>().join(";"));
    let (for_torch, for_cmake) = (list(|gpu| gpu.0.to_string()), list(|gpu| gpu.0.to_string().replace('.', "")));
    let narrow = format!(
        "export TORCH_CUDA_ARCH_LIST={for_torch} CUDAARCHS={for_cmake}  # or give these to the build's own setting"
    );
    let lists =
        facts.context.cwd().map(|cwd| text::read_or_empty(&cwd.join("CMakeLists.txt"), 1 << 20)).unwrap_or_default();
    // A plain `set` beats both the variable and -D.
    let fixed_at = lists.lines().position(|line| line.to_uppercase().starts_with("SET(CMAKE_CUDA_ARCHITECTURES"));
    let narrow = fixed_at.map_or(narrow, |index| {
        format!("# in CMakeLists.txt:{}, set CMAKE_CUDA_ARCHITECTURES to {for_cmake}", index + 1)
    });
    let is_wanted = |cuda: &Version| gpu.compiles_with(cuda);
    let (origin, narrows) = match asker {
        Asker::Gpu => ("the GPU", false),
        Asker::Variable(name) => (name, suits_own && facts.best_toolkit(is_wanted).is_none()),
        Asker::Log => ("the log", suits_own),
    };
    let severity = if asker == Asker::Gpu && gpu.runs_code_from(cuda) { Warning } else { Error };
    Some(
        severity
            .finding(
                "architecture-unsupported",
                format!("CUDA {} cannot compile for {gpu}, which needs {}", cuda.series(), gpu.range()),
            )
            .evidence(format!("{gpu} is from {origin}; the toolkit is {}", root.display()))
            .fix(if narrows { narrow } else { facts.change_toolkit(is_wanted) }),
    )
}
