//! The GPUs that a file has code for, from the headers of its fat binaries.

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::elf;
use crate::model::arch::Arch;
use crate::model::compat::Capability;
use crate::model::version::Version;

pub const SECTION: &str = ".nv_fatbin";
const MAGIC: u64 = 0xBA55_ED50;
const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
const SUFFIX_FLAGS: [(u64, char); 2] = [(1 << 20, 'a'), (1 << 21, 'f')];
/// The largest real libraries have some ten thousand.
const MAX_HEADERS: usize = 500_000;
const HEADER: usize = 48;

/// The code of one source file for one architecture.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    pub arch: Arch,
    pub is_ptx: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Code {
    /// It has no device code, or none that can be read.
    Unknown,
    Runs,
    OnlyFor(BTreeSet<Arch>),
}

/// Where an image's code lies in the file.
pub struct Payload {
    pub start: u64,
    pub size: u64,
    /// For PTX, the version of its language.
    pub format: [u32; 2],
}

pub struct Damaged;

pub fn is_present(library: &Path) -> bool {
    elf::section_range(library, SECTION).is_some()
}

/// The search ends at the first image that runs.
pub fn code_for(library: &Path, gpu: &Capability) -> Code {
    // Opened only once it is known to be ELF: a stranger's record can name a pipe.
    let opened = |section| Some((section, File::open(library).ok()?));
    let Some((section, file)) = elf::section_range(library, SECTION).and_then(opened) else {
        return Code::Unknown;
    };
    let mut others = BTreeSet::new();
    let visit = |image: Image, _| {
        if image.arch.runs_on(gpu, image.is_ptx) {
            return ControlFlow::Break(());
        }
        others.insert(image.arch);
        ControlFlow::Continue(())
    };
    match walk(&file, section, visit) {
        Ok(ControlFlow::Break(())) => Code::Runs,
        Ok(ControlFlow::Continue(())) if !others.is_empty() => Code::OnlyFor(others),
        _ => Code::Unknown,
    }
}

/// The section is a row of containers, each a row of images.
pub fn walk(
    file: &File,
    section: Range<u64>,
    mut visit: impl FnMut(Image, Payload) -> ControlFlow<()>,
) -> Result<ControlFlow<()>, Damaged> {
    let (mut position, mut container_end) = (section.start, section.start);
    for _ in 0..MAX_HEADERS {
        if position.saturating_add(HEADER as u64) > section.end {
            return if position.max(container_end) > section.end {
                Err(Damaged)
            } else {
                Ok(ControlFlow::Continue(()))
            };
        }
        let mut header = [0; HEADER];
        file.read_exact_at(&mut header, position).map_err(|_| Damaged)?;
        let field =
            |at: usize, size: usize| header[at..at + size].iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte));
        if position < container_end {
            let (kind, number) = (field(0, 2), field(28, 4) as u32);
            let gpu = Capability(Version::new(&[number / 10, number % 10]));
            let suffix = SUFFIX_FLAGS.iter().find(|(flag, _)| field(40, 8) & flag != 0).map(|(_, letter)| *letter);
            if field(4, 4) < HEADER as u64 || number >= 1_000 {
                return Err(Damaged);
            }
            let payload = Payload {
                start: position + field(4, 4),
                size: field(8, 8),
                format: [field(26, 2) as u32, field(24, 2) as u32],
            };
            if [KIND_PTX, KIND_CUBIN].contains(&kind)
                && visit(Image { arch: Arch { gpu, suffix }, is_ptx: kind == KIND_PTX }, payload).is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
            position = position.saturating_add(field(4, 4)).saturating_add(field(8, 8));
        } else if field(0, 4) == MAGIC {
            position += field(6, 2).max(8);
            container_end = position.saturating_add(field(8, 8));
        } else if field(0, 8) == 0 && position > section.start {
            // Padding between the containers of two objects.
            position += 8;
        } else {
            return Err(Damaged);
        }
    }
    Err(Damaged)
}
