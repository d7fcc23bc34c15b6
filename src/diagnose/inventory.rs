//! What each installed package needs and brings, by its ELF files, its version, its name and its metadata.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::host::fatbin;
use crate::host::loader::Loader;
use crate::model::cuda_number;
use crate::model::library::{cuda_of_soname, is_cuda_soname};
use crate::model::version::Version;
use crate::python::packages::Distribution;
use crate::util::files;

pub struct Contents {
    pub package: Distribution,
    /// `None` if it has no file list.
    pub libraries: Option<Vec<PathBuf>>,
    /// Its libraries that link CUDA's or PyTorch's.
    pub modules: Vec<PathBuf>,
    /// Whether it has modules for several CUDA majors, of which it picks one.
    pub has_variants: bool,
    pub links_torch: bool,
    pub built_for: Option<BuiltFor>,
}

#[derive(Clone)]
pub struct BuiltFor {
    /// Just the major, where the package tells no more.
    pub cuda: Version,
    pub evidence: String,
}

pub fn is_torch(soname: &str) -> bool {
    soname.starts_with("libc10") || soname.starts_with("libtorch")
}

impl Contents {
    pub fn of(package: &Distribution, loader: &Loader) -> Self {
        let libraries = package.libraries();
        let (mut modules, mut links_torch, mut signs) = (Vec::new(), false, Vec::new());
        for library in libraries.iter().flatten() {
            let Ok(elf) = loader.elf(library) else { continue };
            if elf.needed.iter().any(|name| is_cuda_soname(name) || is_torch(name)) {
                modules.push(library.clone());
            }
            links_torch |= elf.needed.iter().any(|name| is_torch(name));
            // A copy that the wheel has bundled under another name tells its CUDA as well.
            let sign = |name: &String| {
                Some(BuiltFor { cuda: cuda_of_soname(name)?, evidence: format!("{} needs {name}", library.display()) })
            };
            signs.extend(elf.needed.iter().filter_map(sign));
        }
        let has_variants = signs.iter().map(|sign| sign.cuda.major()).collect::<BTreeSet<_>>().len() > 1;
        let mut contents =
            Self { package: package.clone(), libraries, modules, has_variants, links_torch, built_for: None };
        if !contents.is_nvidias() {
            contents.built_for = contents.declared().or(if has_variants { None } else { signs.into_iter().next() });
        }
        contents
    }

    /// NVIDIA's own wheels bring CUDA, for whichever package asks.
    pub fn is_nvidias(&self) -> bool {
        self.package.name.starts_with("nvidia-")
    }

    fn declared(&self) -> Option<BuiltFor> {
        let package = &self.package;
        let in_version = || cuda_number::in_name(package.version.split_once('+')?.1);
        let in_name = |name: &str| cuda_number::in_name(name.rsplit_once('-')?.1);
        let in_metadata = || {
            let wheels = package.requirements().into_iter().filter(|name| name.starts_with("nvidia-cuda-runtime"));
            wheels.filter_map(|name| in_name(&name)).next()
        };
        let is_native = !self.modules.is_empty() && !self.has_variants;
        let weaker = || is_native.then(|| in_name(&package.name).or_else(in_metadata))?;
        let cuda = package.built_with().or_else(in_version).or_else(weaker)?;
        Some(BuiltFor { cuda, evidence: package.info.display().to_string() })
    }

    /// A plain library beside extension modules. If one of those links it, that module's own faults count.
    pub fn is_optional(&self, library: &Path) -> bool {
        let is_essential = self.is_nvidias() || self.package.built_with().is_some() || python_name(library).is_some();
        !is_essential && self.library_files().any(|other| python_name(other).is_some())
    }

    pub fn library_files(&self) -> impl Iterator<Item = &Path> {
        self.libraries.iter().flatten().map(PathBuf::as_path)
    }

    /// Whether it has any sign of CUDA, a statically linked one too.
    pub fn can_use_gpu(&self, loader: &Loader) -> bool {
        let links_cuda = |module: &PathBuf| {
            loader
                .elf(module)
                .is_ok_and(|elf| elf.needed.iter().any(|name| is_cuda_soname(name) || name.contains("_cuda")))
        };
        self.built_for.is_some()
            || self.modules.iter().any(links_cuda)
            || self.library_files().any(|library| is_cuda_soname(files::name(library)) || fatbin::is_present(library))
    }
}

/// The name by which Python imports an extension module.
pub fn python_name(module: &Path) -> Option<&str> {
    let (name, ending) = files::name(module).split_once('.')?;
    (ending.starts_with("cpython-") || ending.starts_with("abi3.")).then_some(name)
}
