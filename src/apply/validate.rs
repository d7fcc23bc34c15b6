//! Checks that a package is what its name says, by its own files. A file that says nothing counts for nothing.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::compiler::launcher::REAL_NVCC;
use crate::host::elf::Elf;
use crate::host::toolkit_version::{self, defined};
use crate::model::library::Library;
use crate::model::package::{Package, Product};
use crate::model::version::{self, Version};
use crate::resolve::validate_lock;
use crate::store::Installed;
use crate::store::draft::Draft;
use crate::store::receipt::{FileNode, Receipt};
use crate::util::error::{Result, error};
use crate::util::{files, text};

/// The libraries whose soname has the number of the CUDA major.
const NUMBERED_AS_CUDA: [&str; 5] = ["libcudart", "libcublas", "libcublasLt", "libnvrtc", "libnvJitLink"];
const NVCC_BANNER: &[u8] = b"Cuda compilation tools, release ";

/// The files of a prefix, installed or still a draft.
struct Files<'a> {
    receipt: &'a Receipt,
    locate: &'a dyn Fn(&str) -> Option<PathBuf>,
}

pub fn check_version(draft: &Draft) -> Result<()> {
    let package = draft.receipt.header.package(Vec::new())?;
    let Some(evidence) =
        (Files { receipt: &draft.receipt, locate: &|name| draft.locate(name) }).contradiction(&package)
    else {
        return Ok(());
    };
    Err(error!("this is not {}: {evidence}", validate_lock::title(&package))
        .hint("nothing was installed; use another `--source` or file"))
}

/// What shows an installed prefix to be something else than its name says.
pub fn mislabel(installed: &Installed) -> Result<Option<String>> {
    let receipt = installed.receipt()?;
    let package = receipt.header.package(receipt.archives.clone())?;
    let by_files = Files { receipt: &receipt, locate: &|name| Some(installed.root.join(name)) }.contradiction(&package);
    let by_archive = || Some(format!("it was made from {}", validate_lock::misnamed_archive(&package)?.file_name()));
    let is_renamed =
        package.product == Product::Toolkit && Version::leading(installed.name()).as_ref() != Some(&package.version);
    let by_folder = || is_renamed.then(|| format!("its receipt is for {package}"));
    Ok(by_files.or_else(by_archive).or_else(by_folder))
}

/// The version that a library's headers give.
pub fn library_version(draft: &Draft, library: Library) -> Option<Version> {
    Files { receipt: &draft.receipt, locate: &|name| draft.locate(name) }.library_version(library)
}

impl Files<'_> {
    fn contradiction(&self, package: &Package) -> Option<String> {
        match &package.product {
            Product::Toolkit => self.against_toolkit(package),
            Product::Library { library, cuda } => self.against_library(*library, &package.version, cuda),
            Product::Compiler => self.against_compiler(&package.version),
            Product::Compat => self.against_compat(&package.version),
        }
    }

    fn against_toolkit(&self, package: &Package) -> Option<String> {
        let (release, target) = (&package.version, package.platform.target_dir());
        if let Some(nvcc) = self.nvcc_version()
            && (nvcc.series() != release.series() || version::is_nvcc_of_another_release(&nvcc, release))
        {
            return Some(format!("its nvcc is {nvcc}"));
        }
        for name in ["version.json", "version.txt", "include/cuda.h"] {
            let path = if name.starts_with("include/") { format!("{target}/{name}") } else { name.to_owned() };
            let stated = toolkit_version::of(|asked| if asked == name { self.read(&path) } else { None });
            if let Some(stated) = stated.filter(|stated| stated.series() != release.series()) {
                return Some(format!("its {name} is of CUDA {stated}"));
            }
        }
        let lib = format!("{target}/lib/");
        let sonames = self.shared_libraries(&lib).filter_map(|library| library.soname);
        let mut numbered = sonames.filter_map(|soname| Some((cuda_of_soname(&soname)?, soname)));
        numbered.find(|(cuda, _)| cuda.major() != release.major()).map(|(_, soname)| format!("it holds {soname}"))
    }

    fn against_library(&self, library: Library, version: &Version, cuda: &Version) -> Option<String> {
        if let Some(found) = self.library_version(library)
            && !version.starts_with(&found)
            && !found.starts_with(version)
        {
            return Some(format!("its headers are of {library} {found}"));
        }
        let mut needed = self.shared_libraries("lib/").flat_map(|library| library.needed);
        let is_foreign = |soname: &String| cuda_of_soname(soname).is_some_and(|linked| linked.major() != cuda.major());
        needed.find(is_foreign).map(|soname| format!("it loads {soname}"))
    }

    fn against_compiler(&self, version: &Version) -> Option<String> {
        let own_folders =
            self.receipt.files.keys().filter_map(|name| name.strip_prefix("libexec/gcc/")?.split('/').nth(1));
        let other = own_folders.filter_map(Version::parse).find(|found| !version.starts_with(found))?;
        Some(format!("it holds gcc {other}"))
    }

    fn against_compat(&self, version: &Version) -> Option<String> {
        let drivers =
            self.receipt.files.keys().filter_map(|name| Version::parse(name.strip_prefix("lib/libcuda.so.")?));
        drivers
            .filter(|found| found.parts().len() > 1)
            .find(|found| found != version)
            .map(|found| format!("it holds libcuda {found}"))
    }

    fn library_version(&self, library: Library) -> Option<Version> {
        library.version_headers().filter_map(|header| self.read(&format!("include/{header}"))).find_map(|header| {
            let header = text::decode(&header);
            let number = |part: &str| library.version_macros(part).find_map(|name| defined(&header, &name));
            Some(Version::new(&[number("MAJOR")?, number("MINOR")?, number("PATCHLEVEL").or_else(|| number("PATCH"))?]))
        })
    }

    fn nvcc_version(&self) -> Option<Version> {
        let name = if self.receipt.files.contains_key(REAL_NVCC) { REAL_NVCC } else { "bin/nvcc" };
        let banner = text_after(&(self.locate)(name)?, NVCC_BANNER)?;
        let exact = banner.split_once(", V").and_then(|(_, number)| Version::leading(number));
        exact.or_else(|| Version::leading(&banner))
    }

    fn shared_libraries(&self, folder: &str) -> impl Iterator<Item = Elf> {
        let is_library =
            move |name: &str| name.strip_prefix(folder).is_some_and(|file| file.contains(".so") && !file.contains('/'));
        let files = self
            .receipt
            .files
            .iter()
            .filter(move |(name, entry)| is_library(name) && matches!(entry.node, FileNode::File { .. }));
        files.filter_map(|(name, _)| Elf::read(&(self.locate)(name)?).ok())
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        files::read_bounded(&(self.locate)(name)?, 16 << 20).ok()?
    }
}

fn cuda_of_soname(soname: &str) -> Option<Version> {
    let (stem, number) = soname.split_once(".so.")?;
    if NUMBERED_AS_CUDA.contains(&stem) { Version::parse(number) } else { None }
}

/// The few bytes that follow the first `mark` in a file of any size.
fn text_after(path: &Path, mark: &[u8]) -> Option<String> {
    const LENGTH: usize = 40;
    if !path.is_file() {
        return None;
    }
    let (mut file, mut window) = (std::fs::File::open(path).ok()?, Vec::new());
    loop {
        let is_at_end = file.by_ref().take(1 << 20).read_to_end(&mut window).ok()? == 0;
        let after = memchr::memmem::find(&window, mark).map(|at| &window[at + mark.len()..]);
        match after {
            Some(after) if is_at_end || after.len() >= LENGTH => {
                return Some(String::from_utf8_lossy(&after[..after.len().min(LENGTH)]).into_owned());
            }
            _ if is_at_end => return None,
            _ => drop(window.drain(..window.len().saturating_sub(mark.len() + LENGTH))),
        }
    }
}
