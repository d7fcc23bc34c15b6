//! Answers a build's question to nvidia-smi with the GPUs of `--gpu`.

use crate::environment::Change;
use crate::host::driver::Driver;
use crate::model::compat;
use crate::model::gpu::Gpu;
use crate::model::version::Version;
use crate::util::error::{Kind, Result, error};
use crate::util::vars::Vars;

/// The driver's version, which may be empty, and then the GPUs, with commas between.
const VARIABLE: &str = "_CUDAUP_MACHINE";

pub fn description(machine: &Driver) -> Change {
    let version = machine.level.version.as_ref().map(ToString::to_string).unwrap_or_default();
    Change::Set(
        VARIABLE,
        [version]
            .into_iter()
            .chain(machine.gpus.iter().map(|gpu| gpu.name.clone()))
            .collect::<Vec<_>>()
            .join(",")
            .into(),
    )
}

/// What nvidia-smi would print. `cuda` is the toolkit, whose own driver stands in if none was named.
pub fn answer(arguments: &[String], vars: &Vars, cuda: &Version) -> Result<String> {
    let description = vars.text(VARIABLE).unwrap_or_default();
    let (version, names) = description.split_once(',').unwrap_or_default();
    let driver = Version::parse(version).or_else(|| compat::native_driver(cuda)).map(String::from).unwrap_or_default();
    let gpus: Vec<Gpu> = names.split(',').flat_map(str::parse).collect();
    let line = arguments.join(" ").replace("--query-gpu ", "--query-gpu=");
    let Some(fields) = line.split(' ').find_map(|word| word.strip_prefix("--query-gpu=")) else {
        let listed: String =
            gpus.iter().enumerate().map(|(index, gpu)| format!("GPU {index}: {}\n", gpu.name)).collect();
        return match &*line {
            "-L" | "--list-gpus" => Ok(listed),
            "" => Ok(format!("NVIDIA-SMI {driver}  Driver Version: {driver}  CUDA Version: {cuda}\n{listed}")),
            _ => Err(unknown(&line)),
        };
    };
    let value = |field: &str, index: usize, gpu: &Gpu| match field {
        "compute_cap" => Ok(gpu.capability.as_ref().map(|capability| capability.0.to_string()).unwrap_or_default()),
        "name" | "gpu_name" => Ok(gpu.name.clone()),
        "driver_version" => Ok(driver.clone()),
        "index" => Ok(index.to_string()),
        "count" => Ok(gpus.len().to_string()),
        _ => Err(unknown(field)),
    };
    let mut rows = Vec::from_iter((!line.contains("noheader")).then(|| fields.replace(',', ", ")));
    let shown = if line.contains("-i 0") || line.contains("--id=0") { 1 } else { gpus.len() };
    for (index, gpu) in gpus.iter().enumerate().take(shown) {
        rows.push(fields.split(',').map(|field| value(field, index, gpu)).collect::<Result<Vec<_>>>()?.join(", "));
    }
    Ok(rows.join("\n") + "\n")
}

fn unknown(question: &str) -> crate::util::error::Error {
    error!("this nvidia-smi only stands in for the GPU of --gpu, and does not know `{question}`")
        .kind(Kind::Usage)
        .hint("ask it on a machine with that GPU")
}
