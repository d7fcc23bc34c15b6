//! Fits the number of compilers that run at once to the cores and the memory.

use crate::environment::Change;
use crate::host::{driver, memory};
use crate::util::vars::Vars;

const JOB_VARIABLES: [&str; 2] = ["MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"];
/// Each thread of nvcc takes as much memory as a job.
const THREADS: &str = "NVCC_THREADS";
/// A kernel with many templates takes this much.
const BYTES_PER_JOB: u64 = 5_000_000_000;

/// Whoever has set one of the variables means the same for the other.
pub fn changes(users_vars: &Vars) -> Vec<Change> {
    let number = |name: &str| users_vars.text(name)?.trim().parse::<u64>().ok().filter(|number| *number > 0);
    let jobs = JOB_VARIABLES.into_iter().find_map(number).unwrap_or_else(|| {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let by_memory = memory::usable(&driver::system_root(users_vars)).map_or(cores, |bytes| bytes / BYTES_PER_JOB);
        (by_memory.min(cores) / number(THREADS).unwrap_or(1)).max(1)
    });
    let values = JOB_VARIABLES.map(|name| (name, jobs)).into_iter().chain([(THREADS, 1)]);
    values
        .filter(|(name, _)| users_vars.raw(name).is_none())
        .map(|(name, value)| Change::Set(name, value.to_string().into()))
        .collect()
}
