//! The kernel module, the driver's libraries, and whether they are new enough.

mod access;
mod start;

use std::path::Path;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Command, Fix, InstallOptions, OtherMachine, RELOAD_SHELL, Step};
use crate::environment::forward_compat;
use crate::host::compat_note;
use crate::host::driver::{Host, WSL_LIBRARIES};
use crate::host::loader::{Found, Rule};
use crate::model::compat::{self, Fit};
use crate::model::version::Version;
use crate::util::files;
use start::NO_DEVICE;

const STUB: i32 = 34;

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::from_iter(age(facts));
    findings.extend(stubs(facts));
    match facts.driver.host {
        Host::Described => return findings,
        Host::Wsl2 => findings.extend(wsl(facts)),
        _ => findings.extend(kernel_module(facts).into_iter().chain(user_space(facts))),
    }
    findings.extend(
        [start::hidden_gpus, access::device_permission, access::shared_memory].iter().filter_map(|check| check(facts)),
    );
    let explained = findings.iter().any(|finding| finding.severity == Error && finding.id != Id::DriverTooOld);
    for (probe, trouble) in &facts.driver.troubles {
        findings.push(
            Note.finding(Id::ProbeFailed, format!("{probe} {trouble}"))
                .evidence("the other checks went on without it")
                .fix(Fix::system("nvidia-smi")),
        );
    }
    match facts.driver.init {
        Some(status) if ![0, NO_DEVICE, STUB].contains(&status) && !explained => {
            findings.push(start::failure(facts, status))
        }
        _ if facts.driver.gpus.is_empty() && facts.driver.devices.is_empty() => findings.push(
            Note.finding(Id::NoGpu, "no NVIDIA GPU is visible, which is fine for installing and compiling")
                .evidence(if facts.driver.host == Host::Container {
                    "a container needs `--gpus all`"
                } else {
                    "no device, and no answer from a driver"
                })
                .fix(
                    Fix::from(Command::Doctor(OtherMachine {
                        driver: Version::new(&[550, 54]),
                        gpus: vec!["sm_80".into()],
                    }))
                    .remark("to check against another machine"),
                ),
        ),
        _ => {}
    }
    findings
}

fn age(facts: &Facts) -> Option<Finding> {
    let (level, (root, cuda)) = (facts.effective_level(), facts.toolkit()?);
    let (series, driver) = (cuda.series(), level.label());
    let (finding, fix) = match level.fit(cuda) {
        Fit::Full => return None,
        Fit::MinorAhead => {
            let message = format!("CUDA {series} is ahead of {driver}: code compiled for the GPU runs, PTX does not");
            let older = facts.best_toolkit(|cuda| level.fit(cuda) == Fit::Full);
            let fix = older.map(|older| facts.switch_to(&older, &[]).remark("then build again; or update the driver"));
            // With forward compatibility, this is as near as the driver gets, and `use` has said so.
            let severity =
                if forward_compat::own_level(&facts.driver).fit(cuda) == Fit::TooOld { Note } else { Warning };
            (severity.finding(Id::DriverBehindToolkit, message), fix.unwrap_or(Fix::advice("update the driver")))
        }
        Fit::TooOld => {
            let message = format!("CUDA {series} needs {}, and this is {driver}", compat::driver_needed_by(cuda));
            let older = || facts.change_toolkit(|cuda| level.fit(cuda) != Fit::TooOld);
            (Error.finding(Id::DriverTooOld, message), facts.use_forward_compat(cuda).unwrap_or_else(older))
        }
    };
    Some(finding.evidence(root.display()).fix(fix))
}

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

fn stubs(facts: &Facts) -> Option<Finding> {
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

fn kernel_module(facts: &Facts) -> Option<Finding> {
    let (driver, root) = (&facts.driver, &facts.system_root);
    if driver.module.is_some() {
        // The node is made on first use, so its absence counts only if the driver did not start.
        let is_absent =
            !root.join("dev/nvidia-uvm").exists() && driver.init != Some(0) && root.join("dev/nvidiactl").exists();
        let fix = if driver.host == Host::Container {
            Fix::advice("start the container with --gpus all")
        } else {
            Fix::system("sudo nvidia-modprobe -u -c 0")
        };
        return is_absent.then(|| {
            Error
                .finding(Id::UvmMissing, "the nvidia_uvm device is missing, so CUDA fails although nvidia-smi works")
                .evidence("no /dev/nvidia-uvm")
                .fix(fix)
        });
    }
    // A container can see devices of its host that it was not given.
    if driver.host != Host::Linux {
        return None;
    }
    let (device, owner) = driver.devices.iter().find(|(_, owner)| owner.as_deref() != Some("vfio-pci"))?;
    let secure_boot = files::children(&root.join("sys/firmware/efi/efivars")).into_iter().find(|variable| {
        files::name(variable).starts_with("SecureBoot-")
            && std::fs::read(variable).is_ok_and(|value| value.get(4) == Some(&1))
    });
    Some(match (owner.as_deref(), secure_boot) {
        (Some("nouveau"), _) => Error
            .finding(Id::Nouveau, "nouveau holds the GPU, so NVIDIA's driver cannot")
            .evidence(device.join("driver").display())
            .fix(
                Fix::system("echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/blacklist-nouveau.conf")
                    .remark("then rebuild the initramfs and reboot"),
            ),
        (_, Some(variable)) => Error
            .finding(
                Id::SecureBoot,
                "NVIDIA's kernel module is not loaded, and Secure Boot, which is on, may be refusing it",
            )
            .evidence(variable.display())
            .fix(
                Fix::system("sudo modprobe nvidia")
                    .remark("on `Key was rejected`, enrol the key with mokutil --import, or install signed modules"),
            ),
        _ => Error
            .finding(Id::DriverNotLoaded, "there is an NVIDIA GPU, but its kernel module is not loaded")
            .evidence(device.display())
            .fix(
                Fix::system("sudo modprobe nvidia")
                    .remark("if it is not found, install your distribution's NVIDIA driver"),
            ),
    })
}

fn user_space(facts: &Facts) -> Option<Finding> {
    let module = facts.driver.module.as_ref()?;
    let Some(found) = facts.loader.find("libcuda.so.1", &[]) else {
        let (severity, fix) = match facts.driver.host {
            Host::Container => (
                Note,
                Fix::advice("start the container with --gpus all and NVIDIA_DRIVER_CAPABILITIES=compute,utility"),
            ),
            _ => (Error, Fix::advice("install the driver's libcuda package, then run sudo ldconfig")),
        };
        return Some(
            severity
                .finding(Id::DriverMissing, "the kernel module is loaded, but libcuda.so.1 is not found")
                .evidence(format!("module {module}"))
                .fix(fix),
        );
    };
    let file = real(&found);
    let library = files::name(&file)
        .strip_prefix("libcuda.so.")
        .and_then(Version::parse)
        .filter(|version| version.major() > 100)?;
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

fn wsl(facts: &Facts) -> Vec<Finding> {
    let from_windows = facts.system_root.join(WSL_LIBRARIES);
    let put_first = Fix::from(Step::Prepend("LD_LIBRARY_PATH", from_windows.to_path_buf()));
    let mut findings = Vec::new();
    for found in ["libcuda.so.1", "libnvidia-ml.so.1"].into_iter().filter_map(|name| facts.loader.find(name, &[])) {
        if !is_in(&found, "wsl") && !is_in(&found, "stubs") && from_windows.is_dir() {
            let message = "Linux driver libraries shadow those that Windows provides; WSL2 needs no Linux driver";
            findings.push(
                Error
                    .finding(Id::WslLinuxDriver, message)
                    .evidence(format!("{} ({})", found.path.display(), found.rule))
                    .fix(put_first.clone()),
            );
        }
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
