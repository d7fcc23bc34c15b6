//! How much memory a job may use.

use std::path::Path;

/// The smallest of what is available and of the limits of this process's cgroups, in bytes.
pub fn usable(system_root: &Path) -> Option<u64> {
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let meminfo = read(&system_root.join("proc/meminfo"));
    let kilobytes = meminfo
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:")?.split_whitespace().next()?.parse::<u64>().ok());
    let mut limits = Vec::from_iter(kilobytes.map(|kilobytes| kilobytes.saturating_mul(1024)));
    for line in read(&system_root.join("proc/self/cgroup")).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(
            groups.filter_map(|group| read(&system_root.join(mount).join(group).join(file)).trim().parse::<u64>().ok()),
        );
    }
    limits.into_iter().min()
}
