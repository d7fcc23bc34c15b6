//! The standard prefix, as far as the sources' layouts lead to it alike.

use std::collections::BTreeSet;

use crate::archive::{Content, Member};
use crate::model::library::Library;
use crate::model::origin::Archive;
use crate::model::package::Product;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::model::wheel::link_name;

/// Holds a cuda-gdb with the libraries that it needs, away from any search path.
pub const DEBUGGER_DIR: &str = "libexec/cuda-gdb";

/// An archive, and what it is unpacked for.
#[derive(Clone, Copy)]
pub struct Unpacking<'a> {
    pub product: &'a Product,
    pub archive: &'a Archive,
    pub platform: Platform,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    pub path: String,
    pub component: String,
}

impl Destination {
    /// `None` for the top folder, and for names that are cudaup's own.
    pub fn new(path: String, component: &str) -> Option<Self> {
        (!path.is_empty() && !path.starts_with(".cudaup")).then(|| Self { path, component: component.to_owned() })
    }
}

/// Moves headers and libraries below `targets/`, and drops what cudaup writes itself or never installs.
pub fn standard(name: &str, platform: Platform) -> Option<String> {
    let target = platform.target_dir();
    let path = match name.split_once('/') {
        Some(("include", rest)) => format!("{target}/include/{rest}"),
        Some(("lib64", rest)) => format!("{target}/lib/{rest}"),
        _ => name.to_owned(),
    };
    let file = path.rsplit('/').next().unwrap_or_default();
    let is_standard_link = matches!(name, "include" | "lib64")
        || [format!("{target}/include/include"), format!("{target}/lib/lib64")].contains(&path);
    let is_pkg_config = path.split('/').any(|part| matches!(part, "pkgconfig" | "pkg-config"));
    let is_uninstaller = file.ends_with("-uninstaller") || file.trim_start_matches('.').starts_with("uninstall_");
    if is_standard_link || is_pkg_config || is_uninstaller {
        return None;
    }
    Some(path)
}

/// Nsight's trees would spill `host/` and `target/` into the prefix. Some sources wrap them in a versioned folder.
pub fn nsight(component: &str, name: &str) -> Option<String> {
    let folder = matches!(component, "nsight_compute" | "nsight_systems").then(|| component.replace('_', "-"))?;
    let is_wrapper =
        |part: &&str| part.starts_with(&folder) && !part.ends_with(".desktop") || Version::parse(part).is_some();
    let inner: Vec<&str> = name.split('/').skip_while(is_wrapper).collect();
    Some(if inner.is_empty() { folder } else { format!("{folder}/{}", inner.join("/")) })
}

/// Library archives differ in what stands above `include` and `lib`.
pub fn in_library(library: Library, name: &str, cuda: &Version) -> Option<String> {
    let parts: Vec<&str> = name.split('/').collect();
    let mut above = parts.iter().take_while(|part| !matches!(**part, "include" | "lib" | "lib64"));
    if above.any(|part| matches!(*part, "samples" | "python" | "data" | "src" | "skills")) {
        return None;
    }
    if let [.., "bin", tool] = parts[..] {
        return library.tools().any(|known| known == tool).then(|| format!("bin/{tool}"));
    }
    let Some(start) = parts.iter().position(|part| matches!(*part, "include" | "lib" | "lib64")) else {
        return parts.last().filter(|file| is_notice(file)).map(|file| format!("licenses/{file}"));
    };
    match parts[start..] {
        [_] | [_, "pkgconfig", ..] => None,
        ["include", ref rest @ ..] => Some(format!("include/{}", rest.join("/"))),
        // cuTENSOR has a folder for each CUDA version.
        [_, folder, ref rest @ ..] if Version::parse(folder).is_some() => {
            (Version::parse(folder).as_ref() == Some(cuda) && !rest.is_empty())
                .then(|| format!("lib/{}", rest.join("/")))
        }
        _ => Some(format!("lib/{}", parts[start + 1..].join("/"))),
    }
}

/// Of the forward-compatibility package, only the driver's libraries.
pub fn in_compat(name: &str) -> Option<String> {
    let file = name.rsplit('/').next()?;
    if is_notice(file) {
        return Some(format!("licenses/{file}"));
    }
    let is_drivers = ["libcuda.", "libcudadebugger.", "libnvidia-"].iter().any(|start| file.starts_with(start));
    (is_drivers && file.contains(".so")).then(|| format!("lib/{file}"))
}

pub fn is_notice(file: &str) -> bool {
    ["LICEN", "EULA", "README", "NOTICE", "NVIDIA_SLA", "CHANGELOG", "VERSION"]
        .iter()
        .any(|start| file.to_uppercase().starts_with(start))
}

/// Gives each shared library in a `lib` the name that the linker looks for, in an archive that cannot hold links.
pub fn add_link_names(members: &mut Vec<Member>) {
    let mut names: BTreeSet<String> = members.iter().map(|member| member.name.clone()).collect();
    for name in names.clone() {
        let Some((folder, file)) = name.rsplit_once('/').filter(|(folder, _)| folder.ends_with("/lib")) else {
            continue;
        };
        let Some(link) = link_name(file).map(|link| format!("{folder}/{link}")) else { continue };
        if names.insert(link.clone()) {
            members.push(Member { name: link, content: Content::Symlink(file.to_owned()) });
        }
    }
}
