//! A `.clangd`, with which an editor understands `.cu` files and the commands that nvcc compiles them with.

use super::yaml_string;
use crate::environment::{Change, Environment};
use crate::event::ExportEvent;
use crate::host::layout;
use crate::selection::Selection;
use crate::util::error::{Result, error};

/// nvcc's options that clang rejects.
const NVCC_ONLY: &str = "-forward-unknown-to-host-* --forward-unknown-to-host-* -gencode* --generate-code* -arch* \
    --gpu-architecture* -code* --gpu-code* -rdc* --relocatable-device-code* -dc -dlto -ccbin* --compiler-bindir* \
    -Xcompiler* --compiler-options* -Xptxas* --ptxas-options* -Xcudafe* -Xfatbin* --expt-* -expt-* --extended-lambda \
    -extended-lambda --use_fast_math -use_fast_math -lineinfo --generate-line-info -G --threads* -maxrregcount* \
    --default-stream* -compress-mode* --compress-mode* --diag-suppress* -diag-suppress* -Wno-deprecated-gpu-targets \
    --options-file* -x";

pub fn configuration(environment: &Environment, selection: &Selection) -> Result<String> {
    let toolkit = selection.require_toolkit()?;
    let root = toolkit.root.to_str().ok_or_else(|| {
        error!("{} is not UTF-8, which clangd needs", toolkit.root.display()).hint("use a store with a plainer name")
    })?;
    if layout::header(&toolkit.root, "curand_mtgp32_kernel.h").is_none() {
        ExportEvent::ClangNeedsCurand.report();
    }
    let mut includes = vec![format!("-I{root}/include")];
    includes.extend(toolkit.root.join("include/cccl").exists().then(|| format!("-I{root}/include/cccl")));
    let libraries = selection.libraries.iter().filter_map(|(_, installed)| installed.as_ref());
    includes.extend(libraries.map(|installed| format!("-I{}/include", installed.root.display())));

    for change in
        environment.borrowing_of_commands(&selection.asked, toolkit).iter().flat_map(|borrowing| borrowing.changes())
    {
        if let Change::Prepend("CPATH" | "CPLUS_INCLUDE_PATH", folders) = change {
            includes.extend(folders.iter().map(|folder| format!("-I{}", folder.display())));
        }
    }
    // The default of older clangs is a GPU that lacks half of what today's kernels use.
    let gpu = if toolkit.version.major() >= 11 { "sm_80" } else { "sm_70" };
    let for_cuda = [
        "-xcuda".into(),
        format!("--cuda-path={root}"),
        format!("--cuda-gpu-arch={gpu}"),
        "--no-cuda-version-check".into(),
        "-Wno-unknown-cuda-version".into(),
    ];
    Ok(format!(
        "# Written by `cudaup export clangd`. It names this machine's paths, so keep it out of version control.\n\
         CompileFlags:\n  Add:{}\n---\nIf:\n  PathMatch: '.*\\.cuh?'\nCompileFlags:\n  Compiler: clang++\n  Add:{}\n  Remove:{}\n",
        list(&includes),
        list(&for_cuda),
        list(NVCC_ONLY.split_whitespace())
    ))
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| format!("\n    - {}", yaml_string(item.as_ref()))).collect()
}
