//! The files of one input that use CUDA, and what they need together.

use std::collections::BTreeSet;
use std::path::Path;

use crate::host::binary::Binary;
use crate::model::arch::Arch;
use crate::model::compat;
use crate::model::library::{is_cuda_soname, is_driver};
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::files;

const SYSTEM_FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

#[derive(Default)]
pub struct Needs {
    /// Each with its name.
    pub binaries: Vec<(String, Binary)>,
    /// NVIDIA's libraries that are part of it.
    brought: BTreeSet<String>,
}

impl Needs {
    pub fn add(&mut self, name: &str, binary: Option<Binary>) {
        let names = [files::name(Path::new(name)).to_owned()]
            .into_iter()
            .chain(binary.as_ref().and_then(|binary| binary.elf.soname.clone()));
        self.brought.extend(names.filter(|name| is_cuda_soname(name)));
        self.binaries.extend(
            binary.filter(|binary| binary.has_cuda() || binary.is_damaged).map(|binary| (name.to_owned(), binary)),
        );
    }

    fn all(&self) -> impl Iterator<Item = &Binary> {
        self.binaries.iter().map(|(_, binary)| binary)
    }

    pub fn architectures(&self, is_ptx: bool) -> BTreeSet<&Arch> {
        self.all()
            .flat_map(|binary| &binary.images)
            .filter(|image| image.is_ptx == is_ptx)
            .map(|image| &image.arch)
            .collect()
    }

    /// The newest that built any of it.
    pub fn cuda(&self) -> Option<&Version> {
        self.all().filter_map(|binary| binary.cuda.as_ref()).max()
    }

    pub fn oldest_driver(&self) -> Option<Version> {
        compat::oldest_driver(self.cuda()?)
    }

    /// The driver compiles no PTX that is newer than itself.
    pub fn oldest_driver_for_ptx(&self) -> Option<Version> {
        compat::native_driver(self.cuda().filter(|_| !self.architectures(true).is_empty())?)
    }

    /// Those that neither it nor the driver has.
    pub fn libraries(&self) -> BTreeSet<&String> {
        let needed = self.all().flat_map(|binary| &binary.elf.needed);
        needed.filter(|name| is_cuda_soname(name) && !is_driver(name) && !self.brought.contains(*name)).collect()
    }

    /// The absolute entries of `RUNPATH` and `RPATH` that not every machine has.
    pub fn local_paths(&self) -> BTreeSet<&str> {
        let entries = self
            .all()
            .flat_map(|binary| binary.elf.runpath.iter().chain(&binary.elf.rpath))
            .flat_map(|list| list.split(':'));
        entries
            .filter(|entry| {
                entry.starts_with('/') && !SYSTEM_FOLDERS.iter().any(|folder| Path::new(entry).starts_with(folder))
            })
            .collect()
    }

    pub fn processors(&self) -> BTreeSet<&'static str> {
        let name = |binary: &Binary| {
            [Platform::X86_64, Platform::Sbsa]
                .into_iter()
                .find(|platform| platform.elf_machine() == binary.machine)
                .map(Platform::cpu)
        };
        self.all().filter_map(name).collect()
    }

    pub fn damaged(&self) -> Vec<&String> {
        self.binaries.iter().filter(|(_, binary)| binary.is_damaged).map(|(name, _)| name).collect()
    }
}
