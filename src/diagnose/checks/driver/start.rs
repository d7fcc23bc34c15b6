//! Why `cuInit` fails, where the driver's files look right.

use std::process::Command;
use std::time::Duration;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Warning};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, Step};
use crate::host::driver::Host;
use crate::model::status::Status;
use crate::model::version::Version;
use crate::util::{files, process};

pub const NO_DEVICE: i32 = 100;
const SYSTEM_NOT_READY: i32 = 802;

pub fn failure(facts: &Facts, number: i32) -> Finding {
    let status = Status::of_cuda(number).map_or(number.to_string(), |status| status.to_string());
    let finding = Error.finding(Id::DriverInitFailed, format!("the driver does not start: cuInit returns {status}"));
    match number {
        SYSTEM_NOT_READY => fabric_manager(facts, finding),
        _ if facts.driver.host == Host::Wsl2 && crate::host::driver::is_container(&facts.system_root) => finding
            .evidence("a container gets only those of Windows's driver files that its runtime knows of")
            .fix(Fix::advice("update Docker Desktop or the NVIDIA Container Toolkit, then make the container again")),
        _ if facts.driver.host == Host::Wsl2 => finding
            .evidence("libcuda.so.1")
            .fix(Fix::advice("in Windows, run `wsl --update` and `wsl --shutdown`, or update its driver")),
        _ if facts.driver.host != Host::Linux => {
            finding.evidence("libcuda.so.1").fix(Fix::advice("restart the container, or else the machine"))
        }
        _ => finding.evidence("libcuda.so.1").fix(
            Fix::system("sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm")
                .remark("often enough after a suspend; else reboot"),
        ),
    }
}

/// GPUs that are joined by NVSwitch wait for this service, which starts only on the driver of its own version.
fn fabric_manager(facts: &Facts, finding: Finding) -> Finding {
    let program = Some(facts.system_root.join("usr/bin/nv-fabricmanager")).filter(|path| files::is_executable(path));
    let version = program.as_ref().and_then(|program| {
        let finished = process::run(Command::new(program).arg("--version"), Duration::from_millis(500)).ok()?;
        finished.output.split_whitespace().find_map(Version::parse)
    });
    let driver = facts.driver.module.as_ref();
    let wanted = driver.map_or("the driver's version".into(), |driver| format!("version {driver}"));
    let install = Fix::advice(format!(
        "install the package nvidia-fabricmanager of {wanted} exactly, then run sudo systemctl enable --now nvidia-fabricmanager"
    ));
    match (version, driver) {
        _ if facts.driver.host == Host::Container => finding
            .evidence("Fabric Manager runs on the host, outside this container")
            .fix(Fix::advice(format!("on the host, start a Fabric Manager of {wanted}"))),
        (Some(version), Some(driver)) if version != *driver => {
            finding.evidence(format!("Fabric Manager is {version}, and does not start on driver {driver}")).fix(install)
        }
        _ if program.is_none() => {
            finding.evidence("NVSwitch needs Fabric Manager, which is not installed").fix(install)
        }
        _ => finding
            .evidence("Fabric Manager is installed, and is not ready")
            .fix(Fix::system("sudo systemctl start nvidia-fabricmanager")),
    }
}

/// The machine has GPUs, and a variable takes them all away.
pub fn hidden_gpus(facts: &Facts) -> Option<Finding> {
    let value = facts.vars.raw("CUDA_VISIBLE_DEVICES")?.to_string_lossy();
    if facts.driver.init != Some(NO_DEVICE) || facts.driver.gpus.is_empty() {
        return None;
    }
    Some(
        Warning
            .finding(Id::GpusHidden, "CUDA_VISIBLE_DEVICES names no GPU of this machine, so programs see none")
            .evidence(format!("CUDA_VISIBLE_DEVICES={value}, and cuInit finds no device"))
            .fix(
                Fix::from(Step::Unset("CUDA_VISIBLE_DEVICES"))
                    .remark("in a batch job, ask the scheduler for a GPU instead"),
            ),
    )
}
