//! The driver's libraries: stubs, other versions and forward-compatibility packages in front of them.

use std::path::Path;

use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::driver;
use crate::diagnose::fix::{Fix, InstallOptions, RELOAD_SHELL, Step};
use crate::diagnose::{Finding, Id};
use crate::host::compat_note;
use crate::host::driver::{Host, WSL_LIBRARIES};
use crate::host::loader::{Found, Rule};
use crate::model::driver_library::DriverLibrary;
use crate::model::library::stem;
use crate::model::version::Version;
use crate::util::{files, text};

pub const STUB: i32 = 34;

fn real(found: &Found) -> std::path::PathBuf {
    files::real(&found.path)
}

fn is_in(found: &Found, folder: &str) -> bool {
    real(found).parent().into_iter().flat_map(Path::iter).any(|part| part == folder)
}

fn remove(facts: &Facts, found: &Found, otherwise: Fix) -> Fix {
    match &found.rule {
        Rule::LibraryPath(entry) => facts.without_entry("LD_LIBRARY_PATH", entry),
        _ => otherwise,
    }
}

pub fn stubs(facts: &Facts) -> Option<Finding> {
    let mut found =
        ["libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1"].into_iter().filter_map(|name| facts.loader.find(name, &[]));
    let stub = found.find(|found| {
        is_in(found, "stubs") || (facts.driver.init == Some(STUB) && found.path.ends_with("libcuda.so.1"))
    })?;
    let fix =
        remove(facts, &stub, Fix::advice("take the stubs folder out of /etc/ld.so.conf.d, then run sudo ldconfig"));
    let is_real = |found: Found| !is_in(&found, "stubs") && found.path != stub.path;
    let has_driver = facts.driver.module.is_some()
        || matches!(facts.driver.host, Host::Wsl2 | Host::Jetson | Host::Described)
        || facts.loader.candidates("libcuda.so.1", &[]).any(is_real);
    let (severity, message) = match has_driver {
        true => (Error, "a stub, which is only for linking, is found before the real driver"),
        false => {
            (Note, "a stub stands in for the driver, which serves a build here but must not reach a machine with a GPU")
        }
    };
    Some(
        severity.finding(Id::StubDriver, message).evidence(format!("{} ({})", stub.path.display(), stub.rule)).fix(fix),
    )
}

pub fn user_space(facts: &Facts) -> Option<Finding> {
    let module = facts.driver.module.as_ref()?;
    let Some(found) = facts.loader.find("libcuda.so.1", &[]) else {
        let severity = if facts.driver.host == Host::Container { Note } else { Error };
        return Some(Finding {
            severity,
            ..driver::lacks(facts, "libcuda.so.1").evidence(format!("kernel module {module} is loaded"))
        });
    };
    let file = real(&found);
    let library = version_of(&found)?;
    let evidence = format!("{} ({}); kernel module {module}", file.display(), found.rule);
    if !is_in(&found, "compat") && !is_in(&found, "cuda-compat") && compat_note::branches(&file).is_none() {
        let reboot = Fix::system("sudo reboot").remark("if it persists, reinstall the driver packages");
        let is_modules = |other: Found| files::name(&real(&other)).ends_with(&module.to_string());
        let fix = if facts.loader.candidates("libcuda.so.1", &[]).any(is_modules) {
            remove(facts, &found, reboot)
        } else {
            reboot
        };
        return (library != *module).then(|| {
            Error
                .finding(Id::DriverMismatch, format!("libcuda is {library}, but the loaded kernel module is {module}"))
                .evidence(evidence)
                .fix(fix)
        });
    }
    let is_consumer_card = facts.driver.gpus.iter().any(|gpu| gpu.name.contains("GeForce"));
    let fault = match facts.driver.init {
        Some(0) => None,
        _ if library == *module => None,
        _ if library < *module => Some("is older than the host's driver"),
        Some(804) => Some("does not support this GPU"),
        _ if is_consumer_card => Some("does not support GeForce cards"),
        Some(803) => Some("does not support the host's driver"),
        _ => compat_note::branches(&file)
            .filter(|branches| !branches.contains(&module.major()))
            .map(|_| "does not list the host's driver branch"),
    }?;
    let is_cudaups = facts.is_cudaups(&found.path);
    let fix = match is_cudaups {
        true => facts
            .install(InstallOptions::default())
            .then(RELOAD_SHELL)
            .remark("tries it on this machine, and withdraws it"),
        false => remove(facts, &found, Fix::system("sudo rm /etc/ld.so.conf.d/*compat*.conf && sudo ldconfig")),
    };
    Some(
        Error
            .finding(Id::CompatMismatch, format!("the cuda-compat libcuda {library} comes first, and {fault}"))
            .evidence(evidence)
            .fix(fix),
    )
}

pub fn wsl(facts: &Facts) -> Vec<Finding> {
    let from_windows = facts.system_root.join(WSL_LIBRARIES);
    let put_first = Fix::from(Step::Prepend("LD_LIBRARY_PATH", from_windows.to_path_buf()));
    let mut findings = Vec::new();
    let is_of_windows = |found: &Found| from_windows.join(format!("{}.so.1", stem(files::name(&found.path)))).exists();
    if let Some(found) = under_every_name(facts).find(|found| !is_in(found, "wsl") && is_of_windows(found)) {
        let message = "Linux driver libraries shadow those that Windows provides; WSL2 needs no Linux driver";
        let package = DriverLibrary::of(files::name(&found.path))
            .and_then(|library| library.package("ubuntu"))
            .zip(version_of(&found));
        let named = package
            .map(|(name, version)| format!(", on Ubuntu {}", name.replace('N', &version.major().to_string())))
            .unwrap_or_default();
        let removal = format!("remove the Linux driver's packages{named}");
        let fix = if from_windows.join(files::name(&found.path)).exists() {
            put_first.clone().remark(format!("better, {removal}"))
        } else {
            Fix::advice(removal)
        };
        findings.push(
            Error
                .finding(Id::WslLinuxDriver, message)
                .evidence(format!("{} ({})", found.path.display(), found.rule))
                .fix(fix),
        );
    }
    if from_windows.join("libcuda.so").exists() && facts.loader.find("libcuda.so", &[]).is_none() {
        let message = "libraries that open `libcuda.so` without a version will not find it";
        findings.push(
            Warning
                .finding(Id::WslBareLibcuda, message)
                .evidence("only libcuda.so.1 is in the loader's cache")
                .fix(put_first),
        );
    }
    findings
}

/// Each of the driver's libraries that the loader finds, with and without the version in its name.
fn under_every_name(facts: &Facts) -> impl Iterator<Item = Found> {
    let names =
        DriverLibrary::all().flat_map(|library| [".so.1", ".so"].map(|ending| format!("{}{ending}", library.stem())));
    names.filter_map(|name| facts.loader.find(&name, &[])).filter(|found| !is_in(found, "stubs"))
}

fn version_of(found: &Found) -> Option<Version> {
    Version::parse(files::name(&real(found)).split_once(".so.")?.1).filter(|version| version.major() > 100)
}

/// One that another driver has left behind, beside a `libcuda.so.1` that is right.
pub fn of_another_driver(facts: &Facts) -> Option<Finding> {
    let (module, libcuda) = (facts.driver.module.as_ref()?, version_of(&facts.loader.find("libcuda.so.1", &[])?)?);
    let is_other = |found: &Found| version_of(found).is_some_and(|version| version != *module && version != libcuda);
    let found = under_every_name(facts).find(is_other)?;
    let message =
        format!("{} is {}, but the loaded kernel module is {module}", files::name(&found.path), version_of(&found)?);
    let by_hand =
        Fix::advice(format!("remove {} or the package that has it, then run sudo ldconfig", real(&found).display()));
    let finding =
        Warning.finding(Id::DriverMismatch, message).evidence(format!("{} ({})", found.path.display(), found.rule));
    Some(finding.fix(remove(facts, &found, by_hand)))
}

pub fn compat_incomplete(facts: &Facts) -> Option<Finding> {
    let libcuda = real(&facts.loader.find("libcuda.so.1", &[])?);
    let absent = compat_note::absent_libraries(&libcuda);
    let message = format!(
        "the forward-compatibility package lacks {}, which its libcuda loads for some kernels, such as cuTile's",
        text::join(&absent)
    );
    let fix = Fix::advice(format!("put NVIDIA's own cuda-compat package first, or {}", driver::update(facts, "")));
    (!absent.is_empty()).then(|| Note.finding(Id::CompatIncomplete, message).evidence(libcuda.display()).fix(fix))
}
