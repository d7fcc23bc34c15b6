//! Which conda package belongs to which component.

use crate::model::component;
use crate::model::library::Library;
use crate::model::origin::Archive;
use crate::model::origin::SourceName;
use crate::model::version::Version;

pub const METAPACKAGES: [&str; 7] = [
    "cuda-toolkit",
    "cuda-compiler",
    "cuda-libraries",
    "cuda-libraries-dev",
    "cuda-tools",
    "cuda-command-line-tools",
    "cuda-visual-tools",
];

pub const COMPAT: &str = "cuda-compat-impl";
/// What gcc needs to run. Its run-time libraries are left out, so that programs link with the system's.
const COMPILER: [&str; 10] = [
    "gxx_impl",
    "gcc_impl",
    "libstdcxx-devel",
    "libgcc-devel",
    "binutils_impl",
    "ld_impl",
    "sysroot",
    "kernel-headers",
    "zstd",
    "libzlib",
];

/// `cuda-gdb` in `linux-64/cuda-gdb-12.4.127-hda18ab6_2.conda`.
pub fn package_name(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.rsplitn(3, '-').nth(2).unwrap_or(file)
}

fn without_target(package: &str) -> &str {
    package.split_once("_linux-").map_or(package, |(name, _)| name)
}

/// What conda-forge's cuda-gdb needs: shared libraries, and Python with gdb's module.
pub fn is_debugger_support(package: &str) -> bool {
    matches!(package, "gmp" | "ncurses" | "python" | "libpython" | "gdb" | "libstdcxx" | "libgcc")
}

pub fn is_compiler_part(package: &str) -> bool {
    COMPILER.contains(&without_target(package))
}

/// These only tie nvcc to conda's own compilers.
pub fn is_conda_glue(package: &str) -> bool {
    without_target(package) == "cuda-nvcc"
}

pub fn is_useful(package: &str) -> bool {
    ["cuda-", "libcu", "libnv", "libnpp", "nsight-", "gds-tools"].iter().any(|start| package.starts_with(start))
        || library_of(package).is_some()
        || is_debugger_support(package)
        || is_compiler_part(package)
}

pub fn library_of(package: &str) -> Option<&'static str> {
    let stem = package.trim_start_matches("lib").trim_end_matches("-dev").trim_end_matches("-static");
    // As in `libnvshmem3`, which bears the number of its soname.
    let name = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    Library::named(name).map(Library::name)
}

/// `None` for what is not part of NVIDIA's toolkit.
pub fn component_of(package: &str, cuda: &Version) -> Option<String> {
    let base = without_target(package);
    let stem = ["-dev", "-static", "-impl", "-tools"].iter().find_map(|end| base.strip_suffix(end)).unwrap_or(base);
    let name = match &*component::canonical(stem) {
        "gds" => "gds_tools".into(),
        "driver" => "cudart".into(),
        "sandbox" => "sandbox_dev".into(),
        "crt" | "nvvm" | "nvptxcompiler" if cuda.major() < 13 => "nvcc".into(),
        name => name.to_owned(),
    };
    let nvidias = ["cuda-", "libcu", "libn", "nsight-", "gds-"].iter().any(|start| package.starts_with(start));
    // cuda-cccl-impl is a second copy of the headers, for host compilers.
    let is_other = METAPACKAGES.contains(&package) || matches!(base, "cuda-runtime" | "cuda-cccl-impl");
    (nvidias && !is_other && component::known().contains(&&*name)).then_some(name)
}

/// Such a package has a library's headers and link stubs, and only depends on the library.
pub fn has_stubs(package: &str, cuda: &Version) -> bool {
    package.ends_with("-dev") && component_of(package, cuda).is_some_and(|name| component::has_stubs(&name))
}

pub fn is_package_of(archive: &Archive, cuda: &Version) -> bool {
    let package = package_name(&archive.path);
    archive.path.matches('/').count() == 1
        && match &*archive.component {
            "gcc" => is_compiler_part(package),
            component::STUBS => has_stubs(package, cuda),
            "cuda_compat" => package == COMPAT,
            "gdb" if is_debugger_support(package) => true,
            name => library_of(package) == Some(name) || component_of(package, cuda).is_some_and(|found| found == name),
        }
}

pub const NAME: SourceName = SourceName::new("conda-forge");
