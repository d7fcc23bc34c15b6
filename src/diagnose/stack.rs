//! The stack on one screen.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::suppliers::Supplier;
use crate::host::ld_debug::Request;
use crate::host::loader::Found;
use crate::model::library::is_cuda_soname;
use crate::util::files;

use super::facts::{Facts, LooksFirst};
use crate::host::driver::Host;
use crate::util::text;

/// A label and a description for each layer.
pub fn rows(facts: &Facts) -> Vec<Vec<String>> {
    let (driver, none) = (&facts.driver, || "none".to_owned());
    let mut gpus: Vec<(usize, String)> = Vec::new();
    for gpu in &driver.gpus {
        let label = format!(
            "{}{}",
            gpu.name,
            gpu.capability.as_ref().map(|gpu| format!(" (compute capability {})", gpu.0)).unwrap_or_default()
        );
        match gpus.last_mut().filter(|(_, last)| *last == label) {
            Some((count, _)) => *count += 1,
            None => gpus.push((1, label)),
        }
    }
    let gpus = text::join(
        gpus.iter().map(|(count, label)| if *count == 1 { label.clone() } else { format!("{count} x {label}") }),
    );
    let place = match driver.host {
        Host::Linux => "",
        Host::Wsl2 => " (WSL2: the driver is Windows's)",
        Host::Container => " (in a container: the driver is the host's)",
        Host::Jetson => " (Jetson)",
        Host::Described => " (another machine)",
    };
    let version = driver
        .level
        .version
        .as_ref()
        .map_or(if driver.level.is_known() { "version unknown".into() } else { none() }, ToString::to_string);
    let frameworks = text::join(
        facts.frameworks().iter().map(|(package, cuda)| format!("{} {} (CUDA {cuda})", package.name, package.version)),
    );
    let compiler = facts.compiler.as_ref().map(|compiler| {
        format!(
            "{}{}",
            compiler.gcc.as_ref().map(|gcc| format!("gcc {gcc}, ")).unwrap_or_default(),
            compiler.path.display()
        )
    });
    let mut rows = vec![("GPU", if gpus.is_empty() { none() } else { gpus }), ("Driver", format!("{version}{place}"))];
    if let Some((library, cuda)) = facts.compat_in_front().zip(driver.level.cuda()) {
        rows.push(("", format!("Forward compatibility gives it CUDA {cuda}, through {}", library.display())));
    } else if let Some(cuda) = driver.level.cuda() {
        rows.push(("", format!("nvidia-smi says \"CUDA Version: {cuda}\". That is the newest CUDA that this driver")));
        rows.push(("", "fully supports, not an installed toolkit, so nvcc's version need not equal it.".into()));
    }
    rows.extend([
        ("Toolkit", facts.toolkit().map_or_else(none, |(root, cuda)| format!("CUDA {cuda} in {}", root.display()))),
        ("Host compiler", compiler.unwrap_or_else(none)),
        ("cuDNN", cudnn(facts).map_or_else(none, |(found, version)| format!("{version}, {}", found.path.display()))),
        (
            "Python",
            facts
                .python
                .as_ref()
                .map_or_else(none, |python| format!("{} ({})", python.prefix.display(), python.found_by)),
        ),
        ("Frameworks", if frameworks.is_empty() { none() } else { frameworks }),
    ]);
    let suppliers = suppliers(facts);
    if !suppliers.is_empty() {
        rows.push(("Libraries from", text::join(suppliers)));
    }
    rows.into_iter().map(|(label, value)| vec![label.to_owned(), value]).collect()
}

fn cudnn(facts: &Facts) -> Option<(crate::host::loader::Found, crate::model::version::Version)> {
    (7..12).rev().find_map(|major| facts.cudnn(major, LooksFirst::InWheels))
}

pub fn as_json(facts: &Facts) -> Value {
    let driver = &facts.driver;
    let gpu = |gpu: &crate::model::gpu::Gpu| json!({"name": gpu.name, "compute_capability": gpu.capability.as_ref().map(|gpu| &gpu.0)});
    json!({
        "host": driver.host,
        "gpus": driver.gpus.iter().map(gpu).collect::<Vec<_>>(),
        "driver": driver.level.is_known().then(|| json!({"version": driver.level.version, "cuda": driver.level.cuda()})),
        "forward_compat": facts.compat_in_front().map(|library| library.to_string_lossy().into_owned()),
        "toolkit": facts.toolkit().map(|(root, cuda)| json!({"version": cuda, "prefix": root.to_string_lossy()})),
        "host_compiler": facts.compiler.as_ref().map(|compiler| json!({"gcc": compiler.gcc, "path": compiler.path.to_string_lossy()})),
        "cudnn": cudnn(facts).map(|(found, version)| json!({"version": version, "path": found.path.to_string_lossy()})),
        "libraries": facts.copies().iter().map(|copy| library_as_json(facts, copy)).collect::<Vec<_>>(),
        "python": facts.python.as_ref().map(|python| python.prefix.to_string_lossy()),
        "frameworks": facts.frameworks().iter().map(|(package, cuda)| json!({"name": package.name, "version": package.version, "cuda": cuda})).collect::<Vec<_>>(),
    })
}

/// NVIDIA's own wheels count as one.
fn suppliers(facts: &Facts) -> BTreeSet<String> {
    let name = |copy: &Found| match facts.supplier(&copy.path) {
        Supplier::Wheel(wheel) if wheel.name.starts_with("nvidia-") => "NVIDIA's wheels".to_owned(),
        supplier => supplier.to_string(),
    };
    facts.copies().iter().map(name).collect()
}

fn library_as_json(facts: &Facts, copy: &Found) -> Value {
    json!({"path": copy.path.to_string_lossy(), "version": facts.version_of(&copy.path), "supplier": facts.supplier(&copy.path).id()})
}

fn cuda_requests<'a>(facts: &'a Facts) -> impl Iterator<Item = (&'a Request, &'a Option<Found>)> {
    let all = facts.loader.observed.iter().flat_map(|log| &log.requests);
    all.filter(|(request, _)| is_cuda_soname(files::name(request.name.as_ref())))
}

/// What a watched command asked the loader for, and what it got.
pub fn requests(facts: &Facts) -> String {
    let line = |(request, found): (&Request, &Option<Found>)| {
        let answer =
            found.as_ref().map_or("not found".into(), |found| format!("{} ({})", found.path.display(), found.rule));
        format!("\n  {} => {answer}", files::name(request.name.as_ref()))
    };
    let lines: BTreeSet<String> = cuda_requests(facts).map(line).collect();
    match &facts.loader.observed {
        Some(log) if log.requests.is_empty() => {
            "The loader left no record, as with a static program or one that is not glibc's.".into()
        }
        _ if lines.is_empty() => "It asked for none of NVIDIA's libraries.".into(),
        _ => format!("It asked for:{}", String::from_iter(lines)),
    }
}

pub fn requests_as_json(facts: &Facts) -> Vec<Value> {
    let entry = |(request, found): (&Request, &Option<Found>)| {
        let (path, rule) = found.as_ref().map(|found| (found.path.to_string_lossy(), found.rule.id())).unzip();
        json!({"name": request.name, "by": request.by.to_string_lossy(), "dlopen": request.is_dlopen, "path": path, "rule": rule})
    };
    cuda_requests(facts).map(entry).collect()
}
