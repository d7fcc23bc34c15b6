//! What can be seen of the driver and the GPUs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::loader::Loader;
use super::probe;
use crate::event::InstallEvent;
use crate::model::compat::{Capability, DriverLevel, Hardware};
use crate::model::forward::Node;
use crate::model::gpu::Gpu;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::files;
use crate::util::process::{self, Finished};
use crate::util::vars::{Vars, join_list};

/// For a machine without an NVIDIA device. A longer wait gets a line that says why.
const PATIENCE: Duration = Duration::from_millis(1400);
pub const WSL_LIBRARIES: &str = "usr/lib/wsl/lib";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    #[default]
    Linux,
    Wsl2,
    Container,
    Jetson,
    /// Another machine, given by flags.
    Described,
}

impl Host {
    fn at(root: &Path) -> Self {
        let kernel = std::fs::read_to_string(root.join("proc/sys/kernel/osrelease")).unwrap_or_default();
        if root.join("dev/dxg").exists() || kernel.contains("WSL2") {
            Self::Wsl2
        } else if Platform::of_arm_machine(root) == Platform::Jetson {
            Self::Jetson
        } else if is_container(root) {
            Self::Container
        } else {
            Self::Linux
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Driver {
    pub host: Host,
    pub level: DriverLevel,
    /// The version of the loaded kernel module.
    pub module: Option<Version>,
    pub gpus: Vec<Gpu>,
    /// What `cuInit` returned.
    pub init: Option<i32>,
    /// NVIDIA's display devices in sysfs, each with the kernel driver that holds it.
    pub devices: Vec<(PathBuf, Option<String>)>,
    /// The probes that hung or failed, each with what happened.
    pub troubles: Vec<(&'static str, String)>,
    pub timed_out: bool,
}

/// `CUDAUP_SYSROOT` stands in for `/` where kernel and driver state is read, as from a captured copy.
pub fn system_root(vars: &Vars) -> PathBuf {
    vars.path("CUDAUP_SYSROOT").unwrap_or(Path::new("/")).to_owned()
}

/// Also on WSL2 and on a Jetson.
pub fn is_container(root: &Path) -> bool {
    root.join(".dockerenv").exists() || root.join("run/.containerenv").exists()
}

/// Tells this machine from others of its kind.
pub fn host_name(vars: &Vars) -> String {
    let root = system_root(vars);
    let name = std::fs::read_to_string(root.join("proc/sys/kernel/hostname"));
    name.map_or_else(|_| root.display().to_string(), |name| name.trim().to_owned())
}

/// As under gVisor, which passes the devices through and hides the kernel module's files.
pub fn is_hidden_from_proc(vars: &Vars) -> bool {
    let has = |name: &str| system_root(vars).join(name).exists();
    has("dev/nvidiactl") && !has("sys/module/nvidia") && !has("proc/driver/nvidia/version")
}

/// The driver's libraries bear its version in their names. No forward-compatibility package has NVML.
fn version_of_libraries(vars: &Vars, root: &Path) -> Option<Version> {
    let mut vars = vars.clone();
    let mut folders = vars.list("LD_LIBRARY_PATH");
    folders.retain(|folder| !folder.to_string_lossy().contains("compat"));
    vars.set("LD_LIBRARY_PATH", join_list(&folders));
    let loader = Loader::new(&vars, root, None);
    ["libnvidia-ml.so.1", "libcuda.so.1"].iter().find_map(|soname| {
        let real = files::real(&loader.find(soname, &[])?.path);
        Version::parse(files::name(&real).split_once(".so.")?.1).filter(|version| version.major() >= 100)
    })
}

impl Driver {
    pub fn described(version: Option<Version>, gpus: Vec<Gpu>) -> Self {
        Self { host: Host::Described, level: DriverLevel { version, reported_cuda: None }, gpus, ..Self::default() }
    }

    /// The driver and its GPUs, by a few small files. It is quick enough for every prompt.
    pub fn from_files(vars: &Vars) -> Self {
        let root = system_root(vars);
        let read = |name: &str| std::fs::read_to_string(root.join(name)).unwrap_or_default();
        let host = Host::at(&root);
        let module = match host {
            // There, that number is the system release.
            Host::Jetson => None,
            _ => module_version(&read("sys/module/nvidia/version"))
                .or_else(|| module_version(&read("proc/driver/nvidia/version"))),
        };
        let model = |folder: &PathBuf| {
            let information = std::fs::read_to_string(folder.join("information")).ok()?;
            Some(Gpu::named(information.lines().find_map(|line| line.strip_prefix("Model:"))?))
        };
        let gpus = files::children(&root.join("proc/driver/nvidia/gpus")).iter().filter_map(model).collect();
        let is_hidden = module.is_none() && !matches!(host, Host::Wsl2 | Host::Jetson) && is_hidden_from_proc(vars);
        let version = if is_hidden { version_of_libraries(vars, &root) } else { module.clone() };
        Self { host, level: DriverLevel { version, reported_cuda: None }, module, gpus, ..Self::default() }
    }

    /// Starts the driver only where the files leave its version or a GPU in doubt.
    pub fn at_a_glance(vars: &Vars) -> Self {
        let driver = Self::from_files(vars);
        let is_complete = driver.module.is_some()
            && !driver.gpus.is_empty()
            && driver.gpus.iter().all(|gpu| gpu.capability.is_some());
        if is_complete { driver } else { Self::probe(vars) }
    }

    /// Also asks `libcuda` and `nvidia-smi`, side by side and with a time-out.
    pub fn probe(vars: &Vars) -> Self {
        let (mut driver, root) = (Self::from_files(vars), system_root(vars));
        driver.devices = devices(&root);
        // This machine's own libcuda has nothing to say about another root.
        let has_library = root == Path::new("/") || Loader::new(vars, &root, None).find("libcuda.so.1", &[]).is_some();
        let patience = driver.patience(&root);
        let (library, smi) = with_notice_of_waiting(patience, || {
            std::thread::scope(|scope| {
                let smi = scope.spawn(|| query_smi(vars, patience));
                (has_library.then(|| ask_library(vars, patience)).flatten(), smi.join().ok().flatten())
            })
        });
        driver.timed_out = library.iter().chain(&smi).any(|probe| probe.timed_out);
        if let Some(library) = library {
            driver.take_library_answer(&library.output);
            driver.troubles.extend((!library.succeeded()).then(|| ("libcuda", trouble(&library, patience))));
        }
        match smi {
            Some(smi) if smi.succeeded() => driver.take_smi_answer(&smi.output),
            Some(smi) => driver.troubles.push(("nvidia-smi", trouble(&smi, patience))),
            None => {}
        }
        driver
    }

    /// What `cuInit` returns with the `libcuda` that these variables lead to; else why it gave no answer.
    pub fn try_to_start(&self, vars: &Vars) -> Result<i32, String> {
        let patience = self.patience(&system_root(vars));
        let answer = with_notice_of_waiting(patience, || ask_library(vars, patience)).ok_or("it could not be tried")?;
        let mut tried = Self::default();
        tried.take_library_answer(&answer.output);
        tried.init.ok_or_else(|| {
            if answer.succeeded() { "it does not load".into() } else { format!("it {}", trouble(&answer, patience)) }
        })
    }

    /// Without persistence mode, the driver takes up to three seconds for each GPU.
    fn patience(&self, root: &Path) -> Duration {
        let has_device = self.module.is_some()
            || self.host == Host::Wsl2
            || !self.devices.is_empty()
            || root.join("dev/nvidiactl").exists();
        if has_device {
            Duration::from_secs(10 + 3 * self.gpus.len().max(self.devices.len()).min(16) as u64)
        } else {
            PATIENCE
        }
    }

    /// `None` where the driver is not NVIDIA's Linux driver, or its version is unknown.
    pub fn node(&self) -> Option<Node<'_>> {
        if matches!(self.host, Host::Wsl2 | Host::Jetson) {
            return None;
        }
        Some(Node { driver: self.level.version.as_ref()?, gpus: &self.gpus })
    }

    pub fn take_library_answer(&mut self, output: &str) {
        let values = |key: &'static str| output.lines().filter_map(move |line| line.strip_prefix(key));
        self.level.reported_cuda = values("cuda ").find_map(Version::parse).filter(|cuda| cuda.major() > 0);
        self.init = values("init ").find_map(|status| status.parse().ok());
        let gpu = |line: &str| {
            line.rsplit_once(", ")
                .map(|(name, number)| Gpu { name: name.into(), capability: Capability::from_number(number) })
        };
        if values("gpu ").next().is_some() {
            self.gpus = values("gpu ").filter_map(gpu).collect();
        }
    }

    /// Rows of `name, driver_version[, compute_cap]`.
    pub fn take_smi_answer(&mut self, output: &str) {
        let rows: Vec<Vec<&str>> = output
            .lines()
            .map(|line| line.split(',').map(str::trim).collect::<Vec<_>>())
            .filter(|row| row.len() >= 2)
            .collect();
        if self.host != Host::Jetson && self.level.version.is_none() {
            self.level.version = rows.iter().find_map(|row| Version::parse(row[1]));
        }
        if !rows.is_empty() && (self.init != Some(0) || self.gpus.iter().all(|gpu| gpu.capability.is_none())) {
            self.gpus = rows
                .iter()
                .map(|row| Gpu {
                    name: row[0].into(),
                    capability: row
                        .get(2)
                        .and_then(|number| Capability::from_number(number))
                        .or_else(|| Gpu::named(row[0]).capability),
                })
                .collect();
        }
    }

    pub fn hardware(&self) -> Hardware {
        let gpus: std::collections::BTreeSet<_> = self.gpus.iter().filter_map(|gpu| gpu.capability.clone()).collect();
        let doubt = (self.timed_out && gpus.is_empty())
            .then(|| "the driver did not answer in time, so this leaves out the GPU; name it with --gpu".into());
        Hardware { driver: self.level.clone(), gpus: gpus.into_iter().collect(), reach: None, doubt }
    }
}

/// The first word of the first line that is two or three numbers.
pub fn module_version(text: &str) -> Option<Version> {
    text.lines()
        .next()?
        .split_whitespace()
        .filter_map(Version::parse)
        .find(|version| matches!(version.parts().len(), 2 | 3))
}

fn devices(root: &Path) -> Vec<(PathBuf, Option<String>)> {
    let is_gpu = |device: &PathBuf| {
        let field = |name| std::fs::read_to_string(device.join(name)).unwrap_or_default();
        field("vendor").trim() == "0x10de" && field("class").starts_with("0x030")
    };
    let owner = |device: &Path| device.join("driver").read_link().ok().map(|target| files::name(&target).to_owned());
    files::children(&root.join("sys/bus/pci/devices"))
        .into_iter()
        .filter(is_gpu)
        .map(|device| (device.clone(), owner(&device)))
        .collect()
}

fn with_notice_of_waiting<T>(patience: Duration, work: impl FnOnce() -> T) -> T {
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if patience > PATIENCE && is_done.recv_timeout(PATIENCE) == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                InstallEvent::WaitingForDriver.report();
            }
        });
        let result = work();
        drop(done);
        result
    })
}

fn ask_library(vars: &Vars, patience: Duration) -> Option<Finished> {
    process::run(Command::new("/proc/self/exe").arg(probe::COMMAND).env_clear().envs(&vars.0), patience).ok()
}

fn query_smi(vars: &Vars, patience: Duration) -> Option<Finished> {
    let on_wsl = system_root(vars).join(WSL_LIBRARIES).join("nvidia-smi");
    let program = vars.program("nvidia-smi").or(Some(on_wsl).filter(|path| path.exists()))?;
    let start = std::time::Instant::now();
    let query = |fields: &str| {
        let mut command = Command::new(&program);
        command.args([&format!("--query-gpu={fields}"), "--format=csv,noheader"]).env_clear().envs(&vars.0);
        process::run(&mut command, patience.saturating_sub(start.elapsed())).ok()
    };
    // Old versions fail the whole query over a field that they do not know.
    query("name,driver_version,compute_cap")
        .filter(|answer| !answer.output.contains("not a valid field"))
        .or_else(|| query("name,driver_version"))
}

fn trouble(finished: &Finished, patience: Duration) -> String {
    match (finished.timed_out, finished.status) {
        (true, _) => format!("gave no answer within {:.1} s", patience.as_secs_f32()),
        (_, None) => "crashed".into(),
        (_, Some(status)) => format!(
            "failed with status {status}: {}",
            crate::util::text::excerpt(finished.output.lines().next().unwrap_or_default())
        ),
    }
}
