//! The kernel module, the driver's libraries, and whether they are new enough.

mod access;
mod libraries;
mod start;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::faults::driver;
use crate::diagnose::fix::{Command, Fix, OtherMachine};
use crate::environment::forward_compat;
use crate::host::driver::Host;
use crate::model::compat::{self, Fit};
use crate::model::version::Version;
use crate::util::files;
use libraries::STUB;
use start::NO_DEVICE;

pub fn check(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::from_iter(age(facts));
    findings.extend(libraries::stubs(facts));
    match facts.driver.host {
        Host::Described => return findings,
        Host::Wsl2 => findings.extend(libraries::wsl(facts)),
        _ => findings.extend(
            [kernel_module, libraries::user_space, libraries::of_another_driver, libraries::compat_incomplete]
                .iter()
                .filter_map(|check| check(facts)),
        ),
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
            let fix = older.map(|older| {
                facts.switch_to(&older, &[]).remark(format!("then build again; or {}", driver::update(facts, "")))
            });
            // With forward compatibility, this is as near as the driver gets, and `use` has said so.
            let severity =
                if forward_compat::own_level(&facts.driver).fit(cuda) == Fit::TooOld { Note } else { Warning };
            (severity.finding(Id::DriverBehindToolkit, message), fix.unwrap_or(Fix::advice(driver::update(facts, ""))))
        }
        Fit::TooOld => {
            let message = format!("CUDA {series} needs {}, and this is {driver}", compat::driver_needed_by(cuda));
            let older = || facts.change_toolkit(|cuda| level.fit(cuda) != Fit::TooOld);
            (Error.finding(Id::DriverTooOld, message), facts.use_forward_compat(cuda).unwrap_or_else(older))
        }
    };
    Some(finding.evidence(root.display()).fix(fix))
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
                .remark("if that program is absent, install the package nvidia-modprobe")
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
