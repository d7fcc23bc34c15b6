//! What particular Python packages need, beyond what their ELF files declare.

use std::path::PathBuf;

use std::time::Duration;

use crate::detect::versions::Versions;
use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::build_tools::Tool;
use crate::diagnose::facts::{Facts, LooksFirst};
use crate::diagnose::faults::missing::add_library;
use crate::diagnose::faults::missing::{User, missing_libraries};
use crate::diagnose::fix::Command;
use crate::diagnose::fix::{Fix, InstallOptions, PackageInstall, Step};
use crate::host::loader::Rule;
use crate::model::component::Profile;
use crate::model::framework::Framework;
use crate::model::version::Version;
use crate::python::packages::{Distribution, TENSORFLOW_BUILD};
use crate::util::{files, process};

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (package, cuda) in facts.frameworks() {
        findings.extend(opened_by_name(facts, package, &cuda));
        findings.extend(cudnn_floor(facts, package));
        findings.extend(libdevice(facts, package, &cuda));
    }
    findings.extend([torch_toolkit, bitsandbytes, triton].iter().filter_map(|check| check(facts)));
    findings
}

/// The lowest cuDNN that a framework's metadata admits.
fn oldest_cudnn(package: &Distribution) -> Option<Version> {
    let declared = package.requirement("nvidia-cudnn").and_then(|text| Versions::parse(&text).lowest());
    if declared.is_none() && package.name.starts_with("tensorflow") {
        return package.assigned(TENSORFLOW_BUILD, "cudnn_version");
    }
    declared
}

fn uses_xla(package: &Distribution) -> bool {
    Framework::of(&package.name).is_some_and(Framework::uses_xla)
}

/// TensorFlow and JAX open their libraries at run time, and fall back to the CPU without them.
fn opened_by_name(facts: &Facts, package: &Distribution, cuda: &Version) -> Option<Finding> {
    let numbers: &[&str] = match cuda.major() {
        11 => &["11.0", "11", "10", "11", "11"],
        12 => &["12", "12", "11", "11", "12"],
        13 => &["13", "13", "12", "12", "12"],
        _ => &[],
    };
    let sonames = ["cudart", "cublas", "cufft", "cusolver", "cusparse"]
        .iter()
        .zip(numbers)
        .map(|(name, number)| format!("lib{name}.so.{number}"));
    let sonames: Vec<String> =
        sonames.chain(oldest_cudnn(package).map(|cudnn| format!("libcudnn.so.{}", cudnn.major()))).collect();
    let is_absent = |soname: &&str| facts.python_copy(soname).is_none() && facts.loader.find(soname, &[]).is_none();
    let absent: Vec<&str> = sonames.iter().map(String::as_str).filter(is_absent).collect();
    let evidence = format!("{} opens them by name; without them it runs on the CPU", package.info.display());
    (uses_xla(package) && !absent.is_empty())
        .then(|| Finding { severity: Warning, ..missing_libraries(facts, User::Package(package), &absent, &evidence) })
}

fn cudnn_floor(facts: &Facts, package: &Distribution) -> Option<Finding> {
    let oldest = oldest_cudnn(package)?;
    // TensorFlow has no RPATH to its wheels, so the search path comes first.
    let first = if package.name.starts_with("tensorflow") { LooksFirst::OnSearchPath } else { LooksFirst::InWheels };
    let (found, version) =
        facts.cudnn(oldest.major(), first).filter(|(_, version)| version.series() < oldest.series())?;
    let fix = match (&found.rule, facts.owner(&found.path)) {
        (Rule::LibraryPath(_), None) if facts.python_copy(files::name(&found.path)).is_some() => {
            facts.get_rid_of(&found)
        }
        (_, Some(wheel)) => {
            PackageInstall::replacing(&wheel.name, format!("{}>={oldest},<{}", wheel.name, oldest.major() + 1)).into()
        }
        _ => add_library(facts, "cudnn", package.built_with().as_ref()),
    };
    let message = format!("{} needs cuDNN {} or newer, and gets {version}", package.name, oldest.series());
    Some(Error.finding(Id::CudnnTooOld, message).evidence(found.path.display()).fix(fix))
}

fn libdevice(facts: &Facts, package: &Distribution, cuda: &Version) -> Option<Finding> {
    let flags = facts.vars.text("XLA_FLAGS").unwrap_or_default();
    let named =
        flags.split_whitespace().filter_map(|flag| flag.strip_prefix("--xla_gpu_cuda_data_dir=")).map(PathBuf::from);
    let in_site = ["nvidia/cuda_nvcc", "nvidia/cu13", "jaxlib/cuda", "jax_plugins/xla_cuda12/cuda"]
        .map(|folder| package.site.join(folder));
    let in_system = ["usr/local/cuda", "opt/cuda"].map(|folder| facts.system_root.join(folder));
    let by_variable =
        ["CUDA_ROOT", "CONDA_PREFIX"].into_iter().filter_map(|name| facts.vars.path(name).map(PathBuf::from));
    let has_it = |root: &std::path::Path| root.join("nvvm/libdevice/libdevice.10.bc").exists();
    if !uses_xla(package) || named.chain(in_site).chain(in_system).chain(by_variable).any(|root| has_it(&root)) {
        return None;
    }
    let fix: Fix = match facts.toolkit().filter(|(root, _)| has_it(root)) {
        Some((root, _)) => {
            Step::AppendFlag("XLA_FLAGS", format!("--xla_gpu_cuda_data_dir={}", root.display()).into()).into()
        }
        // Earlier releases do not look into wheels.
        None if package.name.starts_with("tensorflow")
            && Version::leading(&package.version) < Some(Version::new(&[2, 15])) =>
        {
            let flag = format!("--xla_gpu_cuda_data_dir=$(cudaup prefix {cuda})");
            install_minimal(cuda).then(Step::Script(format!("export XLA_FLAGS=\"${{XLA_FLAGS:+$XLA_FLAGS }}{flag}\"")))
        }
        None if cuda.major() < 13 => PackageInstall::of(format!("nvidia-cuda-nvcc-cu{}", cuda.major())).into(),
        None => PackageInstall::of("nvidia-cuda-nvcc").into(),
    };
    Some(
        Warning
            .finding(Id::LibdeviceMissing, format!("{} will not find libdevice", package.name))
            .evidence("none of the folders that XLA searches has nvvm/libdevice")
            .fix(fix),
    )
}

fn torch_toolkit(facts: &Facts) -> Option<Finding> {
    let built = facts.package("torch")?.built_with()?;
    let pick = facts.pick(Tool::PyTorch).filter(|pick| pick.version.is_some()).or(facts.pick(Tool::Nvcc));
    let (found, evidence) = match pick {
        Some(pick) => (pick.version.as_ref()?.series(), pick.to_string()),
        None => facts.selected().map(|toolkit| (toolkit.version.series(), toolkit.root.display().to_string()))?,
    };
    let (severity, id, outcome) = match (found.major() == built.major(), facts.package("deepspeed")) {
        _ if found == built => return None,
        (false, Some(_)) => (Error, Id::DeepspeedToolkitMismatch, "DeepSpeed will refuse to build its operators"),
        (false, None) => (Warning, Id::TorchToolkitMismatch, "extensions will not build"),
        (true, _) => (Note, Id::TorchToolkitMinor, "extensions build with a warning, and a few refuse"),
    };
    let message = format!("torch was built with CUDA {built}, and the toolkit is {found}: {outcome}");
    let is_wanted = |cuda: &Version| *cuda == built || severity != Note;
    // A newer minor may be what the GPU needs, and then there is nothing to advise.
    if severity == Note && facts.best_toolkit(is_wanted).is_none() {
        return None;
    }
    Some(severity.finding(id, message).evidence(evidence).fix(facts.change_toolkit(is_wanted)))
}

fn bitsandbytes(facts: &Facts) -> Option<Finding> {
    let folder = facts.package("bitsandbytes")?.site.join("bitsandbytes");
    let by_torch = facts.package("torch")?.built_with()?.to_string().replace('.', "");
    let file = |number: &str| folder.join(format!("libbitsandbytes_cuda{number}.so"));
    let by_variable = facts.vars.text("BNB_CUDA_VERSION");
    let wanted = Some(file(by_variable.as_ref().unwrap_or(&by_torch))).filter(|wanted| !wanted.exists())?;
    let fix = if by_variable.is_some() && file(&by_torch).exists() {
        Step::Unset("BNB_CUDA_VERSION")
    } else {
        PackageInstall { upgrade: true, ..PackageInstall::replacing("bitsandbytes", "bitsandbytes") }.into()
    };
    let origin = if by_variable.is_some() { "BNB_CUDA_VERSION" } else { "torch's CUDA version" };
    Some(
        Warning
            .finding(Id::BitsandbytesBinaryMissing, format!("bitsandbytes has no library for {origin}"))
            .evidence(format!("no {}", wanted.display()))
            .fix(fix),
    )
}

fn triton(facts: &Facts) -> Option<Finding> {
    let triton = facts.triton()?;
    let hardware = facts.driver.hardware();
    let gpu = hardware.gpus.last()?;
    let bundled = |name| Some(triton.site.join("triton/backends/nvidia/bin").join(name)).filter(|ptxas| ptxas.exists());
    let (variable, ptxas) = match bundled("ptxas-blackwell") {
        Some(ptxas) if gpu.0.major() >= 10 => ("TRITON_PTXAS_BLACKWELL_PATH", ptxas),
        _ => ("TRITON_PTXAS_PATH", bundled("ptxas")?),
    };
    let ptxas = match facts.vars.path(variable) {
        Some(named) => files::absolute(named),
        None if facts.python.as_ref()?.is_chosen() => ptxas,
        // Nobody activated this environment, so its programs may be a stranger's.
        None => return None,
    };
    let output =
        process::run(std::process::Command::new(&ptxas).arg("--version"), Duration::from_millis(300)).ok()?.output;
    let (release, first) = (Version::leading(output.split_once("release ")?.1)?, gpu.toolkits()?.0);
    (release < first).then(|| {
        Error
            .finding(
                Id::TritonPtxasTooOld,
                format!("Triton's ptxas is from CUDA {release}, and {gpu} needs {}", gpu.range()),
            )
            .evidence(ptxas.display())
            .fix(
                install_minimal(&first)
                    .then(Step::Script(format!("export {variable}=\"$(cudaup prefix {first})/bin/ptxas\""))),
            )
    })
}

fn install_minimal(cuda: &Version) -> Fix {
    Command::Install(Some(cuda.to_string()), InstallOptions::with_profile(Profile::Minimal)).into()
}
