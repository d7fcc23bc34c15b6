//! Where the members of a runfile go, in each of the layouts that runfiles have had.

use crate::model::component::{self, WHOLE};
use crate::model::platform::Platform;
use crate::source::layout::{Destination, nsight, standard};

pub fn place(name: &str, platform: Platform) -> Option<Destination> {
    if let Some(inner) = nested_toolkit(name) {
        if inner == "install-linux.pl" {
            return None;
        }
        return Destination::new(standard(inner, platform)?, WHOLE);
    }
    let inside = name.strip_prefix("builds/")?;
    let Some((folder, rest)) = inside.split_once('/') else {
        let is_notice = inside.ends_with(".txt") || inside.ends_with(".json");
        return if is_notice { Destination::new(inside.into(), "nvcc") } else { None };
    };
    // CUDA 10.1 and 10.2 have one tree, and cuBLAS beside it.
    if matches!(folder, "cuda-toolkit" | "cublas") {
        return Destination::new(standard(rest, platform)?, WHOLE);
    }
    let component = component::canonical(folder);
    let is_installers = matches!(folder, "bin" | "integration" | "cuda-samples" | "cuda_samples");
    let is_drivers = component::is_driver_part(&component) || component.starts_with("nvidia_");
    if is_installers || is_drivers || !component::is_plain(&component) {
        return None;
    }
    Destination::new(nsight(&component, rest).or_else(|| standard(rest, platform))?, &component)
}

/// The name inside the toolkit's own runfile, which CUDA 8.0 to 10.0 nest in the outer one.
pub fn nested_toolkit(name: &str) -> Option<&str> {
    let inside = name.strip_prefix("run_files/")?;
    let (file, rest) = inside.split_once('/').unwrap_or((inside, ""));
    (file.starts_with("cuda-linux") && file.ends_with(".run")).then_some(rest)
}
