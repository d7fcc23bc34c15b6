//! All that supplies CUDA's libraries here, and the copies that programs get from it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::facts::Facts;
use crate::host::bundled;
use crate::host::driver::Host;
use crate::host::loader::{Found, Rule};

use crate::model::library::{is_cuda_soname, is_driver, is_renamed_copy, stem};
use crate::model::version::Version;
use crate::python;
use crate::python::packages::Distribution;
use crate::util::files;

/// Those that tell of a CUDA release, or that open further parts by name.
const LEADING: [&str; 6] = ["libcudart", "libnvrtc", "libnvJitLink", "libcublas", "libcudnn", "libnccl"];

#[derive(Clone)]
pub enum Supplier<'a> {
    Driver,
    /// One of NVIDIA's, or another that bundles a copy.
    Wheel(&'a Distribution),
    Conda(PathBuf),
    Julia,
    Toolkit(PathBuf),
    JetPack,
    Distribution,
    /// A program's own folder, or one that someone made by hand.
    Folder(PathBuf),
}

impl Supplier<'_> {
    pub fn id(&self) -> &'static str {
        match self {
            Self::Driver => "driver",
            Self::Wheel(_) => "wheel",
            Self::Conda(_) => "conda",
            Self::Julia => "julia",
            Self::Toolkit(_) => "toolkit",
            Self::JetPack => "jetpack",
            Self::Distribution => "distribution",
            Self::Folder(_) => "folder",
        }
    }
}

impl fmt::Display for Supplier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver => f.write_str("the driver"),
            Self::Wheel(package) => write!(f, "the wheel {}", package.name),
            Self::Conda(prefix) => write!(f, "the conda environment {}", prefix.display()),
            Self::Julia => f.write_str("Julia's artifacts"),
            Self::Toolkit(root) => write!(f, "the toolkit {}", root.display()),
            Self::JetPack => f.write_str("JetPack"),
            Self::Distribution => f.write_str("the distribution's packages"),
            Self::Folder(folder) => write!(f, "{}", folder.display()),
        }
    }
}

impl Facts<'_> {
    pub fn supplier(&self, library: &Path) -> Supplier<'_> {
        let real = files::real(library);
        let lists_it = |file: &Path| file.file_name() == library.file_name() && files::same_file(file, library);
        let is_systems = ["usr/lib", "usr/lib64", "lib", "lib64"]
            .iter()
            .any(|folder| real.starts_with(self.system_root.join(folder)));
        let is_jetsons = self.driver.host == Host::Jetson && real.starts_with(self.system_root.join("usr"));
        let above = || real.ancestors().skip(1).take(5);
        if is_driver(files::name(library)) {
            Supplier::Driver
        } else if let Some(contents) = self.inventory.iter().find(|contents| contents.library_files().any(lists_it)) {
            Supplier::Wheel(&contents.package)
        } else if let Some(prefix) = above().find(|folder| python::is_conda(folder)) {
            Supplier::Conda(prefix.to_owned())
        } else if above().nth(2).is_some_and(|folder| folder.ends_with("artifacts")) {
            Supplier::Julia
        } else if is_jetsons {
            Supplier::JetPack
        } else if is_systems {
            Supplier::Distribution
        } else if let Some(root) = above().find(|folder| folder.join("bin/nvcc").exists()) {
            Supplier::Toolkit(root.to_owned())
        } else {
            Supplier::Folder(real.parent().unwrap_or(&real).to_owned())
        }
    }

    /// What a watched command loaded. Else the leading libraries of each run-time that is in use here, and those on the loader's path.
    pub fn copies(&self) -> &[Found] {
        self.copies.get_or_init(|| {
            let mut copies = match &self.loader.observed {
                Some(log) => {
                    log.loaded().map(|(_, found)| found.clone()).filter(|found| is_nvidias(&found.path)).collect()
                }
                None => self.leading_copies(),
            };
            let mut seen = std::collections::HashSet::new();
            copies.retain(|copy| seen.insert(files::real(&copy.path)));
            copies
        })
    }

    fn leading_copies(&self) -> Vec<Found> {
        let is_leading = |name: &str| {
            name.contains(".so.") && LEADING.iter().any(|start| stem(name).split('-').next() == Some(start))
        };
        let in_wheels = self.inventory.iter().flat_map(|contents| contents.library_files()).map(Path::to_owned);
        let conda = self.vars.path("CONDA_PREFIX").or(self.python.as_ref().and_then(|python| python.conda.as_deref()));
        let julias = self.context.cwd().map(|cwd| bundled::julias_library_folders(self.vars, cwd)).unwrap_or_default();
        let in_folders =
            conda.map(|conda| conda.join("lib")).into_iter().chain(julias).flat_map(|folder| files::children(&folder));
        let own = in_wheels.chain(in_folders).filter(|file| is_leading(files::name(file)));
        let numbers = ["2", "8", "9", "11", "11.0", "11.2", "12", "13"];
        let sonames = LEADING.iter().flat_map(|start| numbers.map(|number| format!("{start}.so.{number}")));
        own.map(|path| Found { path, rule: Rule::Path })
            .chain(sonames.filter_map(|soname| self.loader.find(&soname, &[])))
            .collect()
    }

    /// By the name of its real file, else by its wheel.
    pub fn version_of(&self, library: &Path) -> Option<Version> {
        let real = files::real(library);
        let in_name = files::name(&real).split_once(".so.").and_then(|(_, number)| Version::parse(number));
        in_name.filter(|version| version.parts().len() > 2).or_else(|| match self.supplier(library) {
            Supplier::Wheel(package) if package.name.starts_with("nvidia-") => Version::leading(&package.version),

            _ => None,
        })
    }
}

fn is_nvidias(library: &Path) -> bool {
    is_cuda_soname(files::name(library)) || is_renamed_copy(files::name(library))
}
