//! Finishes a prefix: what NVIDIA's installer would add, and what makes every source alike.
//! Nothing here depends on the host or on where the prefix lies, and all of it can run twice.

use serde_json::json;

use super::{glibc_patch, merge, stubs};
use crate::host::compat_note;
use crate::model::library::Library;
use crate::model::platform::Platform;
use crate::resolve::from_file::wrong_architecture;
use crate::source::layout::DEBUGGER_DIR;
use crate::store::draft::Draft;
use crate::store::receipt::to_json;
use crate::util::error::{Kind, Result, error};

/// Programs that find their files from their own path, so that a link would break them.
const LAUNCHERS: [(&str, &str, &[&str]); 5] = [
    ("ncu", "nsight-compute", &["ncu", "nv-nsight-cu-cli"]),
    ("ncu-ui", "nsight-compute", &["ncu-ui", "nv-nsight-cu"]),
    ("nsys", "nsight-systems", &["nsys"]),
    ("nsys-ui", "nsight-systems", &["nsys-ui", "nsight-sys"]),
    ("nvvp", "libnvvp", &["nvvp"]),
];

pub fn finish_toolkit(draft: &mut Draft) -> Result<()> {
    let header = draft.receipt.header.clone();
    let target = header.platform.target_dir();
    drop_own_files(draft);
    merge::tidy(draft);
    check_compiler(draft, header.platform)?;
    let has_python = draft.below(&format!("{DEBUGGER_DIR}/lib")).any(|name| name.contains("/libpython"));
    if has_python && draft.has(&format!("{DEBUGGER_DIR}/share/gdb/python")) {
        draft.put_script("bin/cuda-gdb", include_bytes!("../../shims/cuda-gdb-launcher.sh"))?;
    }
    link_standard_names(draft, &target);
    write_launchers(draft)?;
    standardise_profile(draft)?;
    glibc_patch::apply(draft)?;
    stubs::write_missing(draft, header.platform)?;
    super::arm_side::finish(draft)?;
    write_pkg_config(draft, &target)?;
    if draft.receipt.files.get("version.json").is_none_or(|entry| entry.components.is_empty()) {
        let version = json!({"cuda": {"name": "CUDA SDK", "version": header.version}});
        draft.put_text("version.json", to_json(&version)?.as_bytes())?;
    }
    merge::tidy(draft);
    Ok(())
}

pub fn finish_library(draft: &mut Draft, library: Library) -> Result<()> {
    // PyTorch links from lib64.
    draft.put_link("lib64", "lib");
    merge::tidy(draft);
    let (soname, platform) = (library.soname(), draft.receipt.header.platform);
    let is_the_library = |name: &&str| name["lib/".len()..].starts_with(soname);
    let file = draft.below("lib").find(is_the_library).and_then(|name| draft.locate(name)).ok_or_else(|| {
        error!("it holds no {soname} for this CUDA").kind(Kind::Missing).hint("choose another version of the library")
    })?;
    if is_foreign(&file, platform) {
        return Err(wrong_architecture(platform));
    }
    Ok(())
}

pub fn finish_compat(draft: &mut Draft) -> Result<()> {
    let version = draft.receipt.header.version.clone();
    if !draft.has("lib/libcuda.so.1") {
        draft.put_link("lib/libcuda.so.1", &format!("libcuda.so.{version}"));
    }
    merge::tidy(draft);
    match draft.locate("lib/libcuda.so.1").and_then(|libcuda| compat_note::support(&libcuda, &version)) {
        Some(_) => Ok(()),
        None => {
            Err(error!("cuda-compat {version} is not supported: its libcuda does not say which drivers it works with")
                .kind(Kind::Missing))
        }
    }
}

/// What cudaup made for components that may be gone now.
fn drop_own_files(draft: &mut Draft) {
    let is_launcher = |name: &str| {
        name == "bin/cuda-gdb" || LAUNCHERS.iter().any(|(tool, ..)| name.strip_prefix("bin/") == Some(tool))
    };
    draft
        .receipt
        .files
        .retain(|name, entry| !entry.components.is_empty() || !(name.starts_with("pkgconfig/") || is_launcher(name)));
}

fn link_standard_names(draft: &mut Draft, target: &str) {
    let first = |draft: &Draft, folder: &str, file: &str| {
        draft.below(folder).find(|name| name.ends_with(file)).map(str::to_owned)
    };
    let mut links = vec![
        ("include", format!("{target}/include")),
        ("lib64", format!("{target}/lib")),
        ("bin/cuda-gdb", format!("../{DEBUGGER_DIR}/bin/cuda-gdb")),
        ("bin/compute-sanitizer", "../compute-sanitizer/compute-sanitizer".into()),
        ("bin/compute-sanitizer", "../Sanitizer/compute-sanitizer".into()),
    ];
    links.extend(first(draft, "licenses/nvcc", "/LICENSE").map(|licence| ("EULA.txt", licence)));
    // Some builds look for CUPTI only where NVIDIA's installer puts it.
    if draft.has(&format!("{target}/include/cupti.h")) {
        links.extend([("extras/CUPTI/include", "../../include".into()), ("extras/CUPTI/lib64", "../../lib64".into())]);
    } else {
        draft.receipt.files.retain(|name, entry| !entry.components.is_empty() || !name.starts_with("extras/CUPTI/"));
    }
    for (name, target) in links {
        if !draft.has(name) {
            draft.put_link(name, &target);
        }
    }
}

fn check_compiler(draft: &Draft, platform: Platform) -> Result<()> {
    let nvcc = draft.locate("bin/nvcc").ok_or_else(|| {
        error!("it holds no bin/nvcc in any layout that cudaup knows")
            .kind(Kind::Missing)
            .hint("give a toolkit's full runfile; a patch or a driver cannot be installed by itself")
    })?;
    let mut targets =
        draft.below("targets").filter_map(|name| name.split('/').nth(1)?.strip_suffix("-linux")).peekable();
    let only_foreign_targets = targets.peek().is_some() && !targets.any(|arch| arch == platform.arch());
    if only_foreign_targets || is_foreign(&nvcc, platform) {
        return Err(wrong_architecture(platform));
    }
    Ok(())
}

/// Whether `path` is an ELF file for another processor.
fn is_foreign(path: &std::path::Path, platform: Platform) -> bool {
    let mut start = [0; 20];
    let read = std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    read.is_ok()
        && start.starts_with(b"\x7fELF")
        && u16::from_le_bytes([start[18], start[19]]) != platform.elf_machine()
}

fn write_launchers(draft: &mut Draft) -> Result<()> {
    for (tool, folder, programs) in LAUNCHERS {
        let name = format!("bin/{tool}");
        let inside = draft
            .receipt
            .files
            .range(folder.to_owned()..)
            .map(|(path, _)| path)
            .take_while(|path| path.starts_with(folder));
        let candidates = inside.filter(|path| programs.iter().any(|program| path.ends_with(&format!("/{program}"))));
        // The shallowest one is the entry point; deeper ones are for particular targets.
        let program = candidates
            .filter(|path| crate::model::origin::is_relative_path(path))
            .min_by_key(|path| (path.matches('/').count(), path.len()));
        if let Some(program) = program
            && !draft.has(&name)
        {
            let script =
                format!("#!/bin/sh\nexec \"$(dirname -- \"$(readlink -f -- \"$0\")\")/../{program}\" \"$@\"\n");
            draft.put_script(&name, script.as_bytes())?;
        }
    }
    Ok(())
}

/// conda-forge points `TOP` into `targets/`, and CMake takes `TOP` for the toolkit's root.
/// The wheels have no `targets/`, and look for headers and libraries right below `TOP`.
fn standardise_profile(draft: &mut Draft) -> Result<()> {
    const CONDA_TOP: &str = "$(_HERE_)/../$(_TARGET_DIR_)";
    let profile = draft.read("bin/nvcc.profile").and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    if !profile.contains(CONDA_TOP) && !profile.contains("-I$(TOP)/include") {
        return Ok(());
    }
    let standard = |line: &str| match line.split([' ', '+', '=']).next().unwrap_or_default() {
        "TOP" => line.replace(CONDA_TOP, "$(_HERE_)/.."),
        "PATH" => "PATH            += $(TOP)/nvvm/bin:$(_HERE_):".into(),
        "INCLUDES" | "SYSTEM_INCLUDES" | "LIBRARIES" => line.replace("$(TOP)/", "$(TOP)/$(_TARGET_DIR_)/"),
        _ => line.to_owned(),
    };
    let profile: String = profile.lines().map(|line| standard(line) + "\n").collect();
    draft.put_text("bin/nvcc.profile", profile.as_bytes())
}

/// A file under NVIDIA's versioned name and one without the version, for each library that can be linked.
fn write_pkg_config(draft: &mut Draft, target: &str) -> Result<()> {
    let (series, lib) = (draft.receipt.header.version.series(), format!("{target}/lib"));
    let mut libraries = std::collections::BTreeMap::new();
    for file in draft.below(&lib).map(|name| &name[lib.len() + 1..]) {
        let (folder, file) = file.strip_prefix("stubs/").map_or(("", file), |file| ("/stubs", file));
        let name =
            file.strip_prefix("lib").and_then(|name| name.strip_suffix(".so")).filter(|name| !name.contains('/'));
        if let Some(name) = name.filter(|name| crate::model::origin::is_relative_path(name)) {
            libraries.entry(name.to_owned()).or_insert(folder);
        }
    }
    for (library, folder) in libraries {
        let name = if library == "nvToolsExt" { library.clone() } else { library.to_lowercase() };
        let text = format!(
            "cudaroot=${{pcfiledir}}/..\nlibdir=${{cudaroot}}/{lib}{folder}\nincludedir=${{cudaroot}}/{target}/include\n\n\
             Name: {name}\nDescription: lib{library} from CUDA {series}\nVersion: {series}\n\
             Libs: -L${{libdir}} -l{library}\nCflags: -I${{includedir}}\n"
        );
        draft.put_text(&format!("pkgconfig/{name}-{series}.pc"), text.as_bytes())?;
        draft.put_link(&format!("pkgconfig/{name}.pc"), &format!("{name}-{series}.pc"));
    }
    Ok(())
}
