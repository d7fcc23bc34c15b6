//! Whether the build tools find one toolkit, and a usable one.

use std::path::Path;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{self, Error, Note, Warning};
use crate::diagnose::build_tools::{Pick, Tool, first_nvcc};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Command, Fix, InstallOptions, RELOAD_SHELL, Step};
use crate::host::cmake_cache::Cache;
use crate::host::toolkit_version;
use crate::python::packages;
use crate::store::views;
use crate::util::{files, text, vars};

pub fn check(facts: &Facts) -> Vec<Finding> {
    [variables, shadowing, disagreement, symlink, lib64, cmake_caches].iter().flat_map(|check| check(facts)).collect()
}

/// Points every variable at the toolkit that `nvcc` runs.
fn align(facts: &Facts, variable: &'static str) -> Step {
    match (facts.selected(), facts.pick(Tool::Nvcc)) {
        (Some(_), _) => RELOAD_SHELL,
        (_, Some(nvcc)) if matches!(variable, "CUDACXX" | "NVCC") => {
            Step::Set(variable, nvcc.root.join("bin/nvcc").into())
        }
        (_, Some(nvcc)) => Step::Set(variable, nvcc.root.clone().into()),
        _ => Step::Unset(variable),
    }
}

fn variables(facts: &Facts) -> Vec<Finding> {
    let check = |name: &'static str| {
        let value = facts.vars.path(name).filter(|root| !root.join("bin/nvcc").exists())?;
        let (severity, fault) = if value.as_os_str().as_encoded_bytes().contains(&b':') {
            (Error, "is a list, but must be one folder")
        } else if value.ends_with("bin") || value.ends_with("nvcc") {
            (Error, "must be the folder above bin")
        } else if !value.is_dir() {
            (Error, "names a folder that does not exist")
        } else {
            // Runtime-only images and conda environments set it for their libraries.
            (Note, "has no bin/nvcc, so nothing can be compiled with it")
        };
        Some(
            severity
                .finding(Id::CudaHomeInvalid, format!("{name} {fault}"))
                .evidence(format!("{name}={}", value.display()))
                .fix(align(facts, name)),
        )
    };
    ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(check).collect()
}

fn shadowing(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    let every = || text::join(facts.vars.programs("nvcc").map(|nvcc| nvcc.display().to_string()));
    match (facts.selected(), facts.pick(Tool::Nvcc)) {
        (Some(selected), Some(nvcc)) if !files::same_file(&selected.root, &nvcc.root) => findings.push(
            Warning
                .finding(
                    Id::NvccShadowed,
                    format!("CUDA {} is selected, but `nvcc` runs the one in {}", selected.name, nvcc.root.display()),
                )
                .evidence(format!("on PATH, in order: {}", every()))
                .fix(RELOAD_SHELL),
        ),
        (Some(selected), None) => findings.push(
            Note.finding(
                Id::NotActive,
                format!("CUDA {} is selected, but this shell has neither the hook nor the shims", selected.name),
            )
            .evidence("no nvcc on PATH")
            .fix(Fix::from(Command::Setup).then(RELOAD_SHELL)),
        ),
        _ => {}
    }
    if let Some(conda) = facts
        .vars
        .path("CONDA_PREFIX")
        .filter(|conda| facts.pick(Tool::Nvcc).is_some_and(|nvcc| files::same_file(&nvcc.root, conda)))
    {
        let pinned = ["cuda-version", "pytorch-cuda", "cudatoolkit", "cuda-cudart"]
            .iter()
            .find_map(|name| packages::conda_version(conda, name));
        if let Some((nvcc, pinned)) = packages::conda_version(conda, "cuda-nvcc")
            .zip(pinned)
            .filter(|(nvcc, pinned)| nvcc.series() != pinned.series())
        {
            findings.push(
                Warning
                    .finding(
                        Id::CondaNvccMismatch,
                        format!(
                            "the conda environment is for CUDA {}, but its nvcc is {}",
                            pinned.series(),
                            nvcc.series()
                        ),
                    )
                    .evidence(conda.join("conda-meta").display())
                    .fix(facts.switch_to(&pinned.series(), &[])),
            );
        }
    }
    findings
}

fn disagreement(facts: &Facts) -> Vec<Finding> {
    let Some(nvcc) = facts.pick(Tool::Nvcc) else { return Vec::new() };
    let others = facts.picks.iter().filter(|pick| {
        !files::same_file(&pick.root, &nvcc.root)
            && !files::same_file(&pick.root.join("bin/nvcc"), &nvcc.root.join("bin/nvcc"))
    });
    others.filter_map(|pick| Some(other_pick(facts, pick)?.evidence(format!("{pick}; {nvcc}")))).collect()
}

fn other_pick(facts: &Facts, pick: &Pick) -> Option<Finding> {
    if !pick.root.join("bin/nvcc").exists() {
        let message = "with the shims alone, PyTorch and the cc crate do not find the toolkit";
        return (pick.is_by_path() && facts.selected().is_some())
            .then(|| Note.finding(Id::ShimsOnly, message).fix(RELOAD_SHELL));
    }
    if let Some(variable) = pick.variable() {
        let message = format!("{variable} names another toolkit than the nvcc on PATH");
        return Some(Warning.finding(Id::ToolkitsDisagree, message).fix(align(facts, variable)));
    }
    let message = "CMake takes the nvcc beside the C++ compiler, not the one on PATH";
    (pick.tool == Tool::CMake).then(|| Warning.finding(Id::CmakeOtherNvcc, message).fix(align(facts, "CUDACXX")))
}

/// A variable that leads to such a link harms only the builds that read it. conda has one below `targets`.
fn symlink(facts: &Facts) -> Vec<Finding> {
    let target = |link: &Path| {
        let is_apart = link.is_symlink() && !vars::is_shim(link) && !link.with_file_name("nvcc.profile").exists();
        let real = link.canonicalize().ok().filter(|_| is_apart)?;
        (real.with_file_name("nvcc.profile").exists() && !real.with_file_name("nvcc.real").exists()).then_some(real)
    };
    let finding = |severity: Severity, link: &Path, real: &Path| {
        let message = "nvcc is called through a symbolic link, and will not find its headers";
        severity.finding(Id::NvccSymlink, message).evidence(format!("{} -> {}", link.display(), real.display()))
    };
    let on_path = first_nvcc(facts.vars).and_then(|link| {
        let real = target(&link)?;
        Some(finding(Error, &link, &real).fix(Step::Prepend("PATH", real.parent()?.to_owned())))
    });
    let by_variable = |name: &'static str| {
        let link = facts.vars.path(name)?.join("bin/nvcc");
        let real = target(&link)?;
        Some(finding(Note, &link, &real).fix(Step::Set(name, real.parent()?.parent()?.into())))
    };
    Vec::from_iter(on_path.or_else(|| ["CUDA_HOME", "CUDA_PATH"].into_iter().find_map(by_variable)))
}

fn lib64(facts: &Facts) -> Vec<Finding> {
    let home = facts.vars.path("CUDA_HOME").filter(|home| home.join("bin/nvcc").exists() && *home != Path::new("/usr"));
    let finding = |home: &Path| {
        // conda's own compilers are told about its `lib`, so only other builds suffer.
        let severity =
            if home.join("lib/libcudart.so").exists() && crate::python::is_conda(home) { Note } else { Warning };
        let options = InstallOptions::default();
        let pin = match toolkit_version::at(home).map(|version| version.series()) {
            Some(series) => Fix::from(Step::install(Some(series.to_string()))).then(facts.pin(series, options)),
            None => facts.pin_detected(options),
        };
        severity
            .finding(Id::ToolkitLacksLib64, "CUDA_HOME has no lib64/libcudart.so, which many builds link with")
            .evidence(format!("CUDA_HOME={}", home.display()))
            .fix(pin.then(RELOAD_SHELL))
    };
    home.filter(|home| !home.join("lib64/libcudart.so").exists()).map(finding).into_iter().collect()
}

fn cmake_caches(facts: &Facts) -> Vec<Finding> {
    let (Ok(cwd), Some((root, _))) = (facts.context.cwd(), facts.toolkit()) else { return Vec::new() };
    let stale = |cache: Cache| {
        let line = cache.other_toolkit(root, views::resolve)?;
        let summary = format!("the CMake build in {} remembers another toolkit", cache.folder.display());
        Some(
            Warning
                .finding(Id::CmakeStaleCache, summary)
                .evidence(format!("{line}, but the active toolkit is {}", root.display()))
                .fix(Fix::system(cache.removal()).remark("then configure again")),
        )
    };
    Cache::near(cwd).filter_map(stale).collect()
}
