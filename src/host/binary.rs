//! What one ELF file needs of CUDA, for any processor. Only its headers and the start of a few kernels are read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::elf::{self, Elf};
use super::fatbin::{self, Image, Payload};
use crate::model::library::{cuda_of_soname, is_cuda_soname};
use crate::model::version::Version;
use crate::util::files;

/// An object that is compiled for separate linking has the second.
const SECTIONS: [&str; 2] = [fatbin::SECTION, "__nv_relfatbin"];
const MAX_SAMPLES: usize = 8;
const SAMPLE: u64 = 1 << 20;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
/// The processor's number in a kernel's own ELF header.
const CUDA_MACHINE: [u8; 2] = [190, 0];

#[derive(Debug, Default)]
pub struct Binary {
    pub elf: Elf,
    pub machine: u16,
    pub images: BTreeSet<Image>,
    /// Just the major, where the file tells no more.
    pub cuda: Option<Version>,
    /// `images` may be incomplete.
    pub is_damaged: bool,
}

impl Binary {
    /// `None` for a file of another kind.
    pub fn read(path: &Path) -> Option<Self> {
        // An unreadable file counts as damaged, and one for a 32-bit processor has no CUDA of today's.
        if files::read_start(path, 5).is_ok_and(|start| start != b"\x7fELF\x02") {
            return None;
        }
        let opened = |elf| Some((elf, File::open(path).ok()?));
        let Some(((elf, machine), file)) = Elf::read_for_any_machine(path).and_then(opened) else {
            return Some(Self { is_damaged: true, ..Self::default() });
        };
        let mut binary = Self { elf, machine, is_damaged: !elf::has_sound_sections(path), ..Self::default() };
        let mut samples = 0;
        for section in SECTIONS.iter().filter_map(|name| elf::section_range(path, name)) {
            let visit = |image: Image, payload: Payload| {
                if image.is_ptx || samples < MAX_SAMPLES {
                    let cuda = if image.is_ptx { cuda_of_ptx(payload.format) } else { cuda_of_cubin(&file, &payload) };
                    (binary.cuda, samples) = (binary.cuda.take().max(cuda), samples + usize::from(!image.is_ptx));
                }
                binary.images.insert(image);
                ControlFlow::Continue(())
            };
            binary.is_damaged |= fatbin::walk(&file, section, visit).is_err();
        }
        binary.cuda = binary.cuda.max(binary.elf.needed.iter().filter_map(|name| cuda_of_soname(name)).max());
        Some(binary)
    }

    pub fn has_cuda(&self) -> bool {
        !self.images.is_empty() || self.cuda.is_some() || self.elf.needed.iter().any(|name| is_cuda_soname(name))
    }
}

/// The first release that writes this version of PTX.
fn cuda_of_ptx([major, minor]: [u32; 2]) -> Option<Version> {
    match (major, minor) {
        (6, 3..=5) => Some(Version::new(&[10, minor - 3])),
        (8, 6..=8) => Some(Version::new(&[12, minor + 1])),
        (7..=12, ..10) => Some(Version::new(&[major + 4, minor])),
        _ => None,
    }
}

/// Older kernels have the release after the processor's number, where LZ4 leaves it readable. Newer ones have ptxas's banner.
fn cuda_of_cubin(file: &File, payload: &Payload) -> Option<Version> {
    let mut code = vec![0; payload.size.min(SAMPLE) as usize];
    file.read_exact_at(&mut code, payload.start).ok()?;
    if code.starts_with(&ZSTD_MAGIC) {
        let mut plain = Vec::new();
        // The sample may end before the frame does.
        let _ = zstd::Decoder::new(&code[..]).ok()?.take(4 * SAMPLE).read_to_end(&mut plain);
        code = plain;
    }
    let after = |mark: &[u8], within: usize| {
        Some(&code[memchr::memmem::find(&code[..code.len().min(within)], mark)? + mark.len()..])
    };
    if let Some(&[number @ 50..200, ..]) = after(&CUDA_MACHINE, 24) {
        return Some(Version::new(&[u32::from(number / 10), u32::from(number % 10)]));
    }
    Version::leading(&String::from_utf8_lossy(after(b"compilation tools, release ", usize::MAX)?.get(..8)?))
}
