//! What a user or a container is not given.

use rustix::fs::Access;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::{Error, Note};
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Fix;
use crate::host::driver::Host;
use crate::util::text;

/// Docker's default.
const SMALL_SHARED_MEMORY_KB: u64 = 64 << 10;

pub fn device_permission(facts: &Facts) -> Option<Finding> {
    let is_denied = |node: &std::path::PathBuf| {
        rustix::fs::access(node, Access::READ_OK | Access::WRITE_OK) == Err(rustix::io::Errno::ACCESS)
    };
    let node =
        ["nvidiactl", "nvidia-uvm"].map(|name| facts.system_root.join("dev").join(name)).into_iter().find(is_denied)?;
    let group = std::os::unix::fs::MetadataExt::gid(&node.metadata().ok()?);
    let fix = match facts.driver.host {
        Host::Container => Fix::advice(format!("start the container with --group-add {group}")),
        _ => Fix::system(format!("sudo usermod -aG {group} \"$USER\"")).remark("then log in again"),
    };
    let finding = Error.finding(Id::DevicePermission, "this user may not open the GPU's device files");
    Some(finding.evidence(format!("{} belongs to group {group}", node.display())).fix(fix))
}

pub fn shared_memory(facts: &Facts) -> Option<Finding> {
    if facts.driver.gpus.is_empty() {
        return None;
    }
    let mounts = std::fs::read_to_string(facts.system_root.join("proc/mounts")).ok()?;
    let mount = mounts.lines().rfind(|line| line.split(' ').nth(1) == Some("/dev/shm"))?;
    let size: u64 =
        mount.split([' ', ',']).find_map(|option| option.strip_prefix("size=")?.strip_suffix('k')?.parse().ok())?;
    (size <= SMALL_SHARED_MEMORY_KB).then(|| {
        Note.finding(
            Id::SharedMemorySmall,
            format!("/dev/shm has {} MB, too little for NCCL across several GPUs", size >> 10),
        )
        .evidence(text::excerpt(mount))
        .fix(Fix::advice("start the container with --shm-size=1g or --ipc=host"))
    })
}
