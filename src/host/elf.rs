//! What the dynamic loader reads from an ELF file. Only headers and tables are read, however large the file.

use std::collections::HashSet;
use std::path::Path;

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, ReadCache, ReadRef, StringTable};

type ElfHeader = FileHeader64<Endianness>;

/// Real files have some dozens.
const MAX_DYNAMIC_ENTRIES: usize = 1_000;

#[derive(Debug, Clone, Default)]
pub struct Elf {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub is_program: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unusable {
    /// The loader passes over a file for another processor.
    Foreign,
    Corrupt,
}

#[derive(Default)]
pub struct Symbols {
    pub defined: HashSet<String>,
    /// Each with the library that it was linked against, where the file records that.
    pub needed: Vec<(String, Option<String>)>,
}

fn open(path: &Path) -> Option<ReadCache<std::fs::File>> {
    path.is_file().then(|| std::fs::File::open(path).ok().map(ReadCache::new))?
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self, Unusable> {
        let data = open(path).ok_or(Unusable::Corrupt)?;
        match (&data).read_bytes_at(0, 20) {
            Ok([0x7F, b'E', b'L', b'F', class, .., low, high]) => {
                if *class != 2
                    || u16::from_le_bytes([*low, *high]) != crate::model::platform::Platform::host().elf_machine()
                {
                    return Err(Unusable::Foreign);
                }
                Self::parse(&data).ok_or(Unusable::Corrupt)
            }
            _ => Err(Unusable::Corrupt),
        }
    }

    /// For any 64-bit processor, whose number comes too.
    pub fn read_for_any_machine(path: &Path) -> Option<(Self, u16)> {
        let data = open(path)?;
        let header = ElfHeader::parse(&data).ok()?;
        Some((Self::parse(&data)?, header.e_machine(header.endian().ok()?).0))
    }

    /// From the program headers, as the loader does: section headers may be stripped or stale.
    fn parse(data: &ReadCache<std::fs::File>) -> Option<Self> {
        let header = ElfHeader::parse(data).ok()?;
        let (endian, length) = (header.endian().ok()?, data.len().ok()?);
        let segments = header.program_headers(endian, data).ok()?;
        let loaded = || segments.iter().filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
        if loaded().any(|segment| segment.p_offset(endian).saturating_add(segment.p_filesz(endian)) > length) {
            return None;
        }
        let mut elf = Self {
            is_program: segments.iter().any(|segment| segment.p_type(endian) == elf::PT_INTERP),
            ..Self::default()
        };
        let Some(entries) = segments.iter().find_map(|segment| segment.dynamic(endian, data).transpose()) else {
            return Some(elf);
        };
        let entries = entries.ok()?;
        let address = entries.iter().find(|entry| entry.d_tag(endian) == elf::DT_STRTAB)?.d_val(endian);
        let segment = loaded().find(|segment| {
            address.checked_sub(segment.p_vaddr(endian)).is_some_and(|offset| offset < segment.p_filesz(endian))
        })?;
        let strings = segment.p_offset(endian) + (address - segment.p_vaddr(endian));
        for entry in entries.iter().take(MAX_DYNAMIC_ENTRIES).take_while(|entry| entry.d_tag(endian) != elf::DT_NULL) {
            let value =
                || data.read_bytes_at_until(strings.checked_add(entry.d_val(endian))?..length, 0).ok().map(text);
            match entry.d_tag(endian) {
                elf::DT_NEEDED => elf.needed.push(value()?),
                elf::DT_SONAME => elf.soname = value(),
                elf::DT_RPATH => elf.rpath = value(),
                elf::DT_RUNPATH => elf.runpath = value(),
                _ => {}
            }
        }
        Some(elf)
    }
}

impl Symbols {
    /// The dynamic symbols that pass `keep`, without the weak references.
    pub fn read(path: &Path, keep: impl Fn(&[u8]) -> bool) -> Option<Self> {
        let data = &open(path)?;
        let header = ElfHeader::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.sections(endian, data).ok()?;
        let table = sections.symbols(endian, data, elf::SHT_DYNSYM).ok().filter(|table| !table.is_empty())?;
        // One read for all names, instead of one for each.
        let names = sections.section(table.string_section()).ok()?.data(endian, data).ok()?;
        let names: StringTable = StringTable::new(names);
        let versions = sections.versions(endian, data).ok().flatten();
        let mut symbols = Self::default();
        for (index, symbol) in table.enumerate() {
            let Some(name) = symbol.name(endian, names).ok().filter(|name| keep(name)) else { continue };
            if !symbol.is_undefined(endian) {
                symbols.defined.insert(text(name));
            } else if !symbol.is_weak() {
                let version = versions
                    .as_ref()
                    .and_then(|versions| versions.version(versions.version_index(endian, index).index()).ok()?);
                symbols.needed.push((text(name), version.and_then(|version| version.file()).map(text)));
            }
        }
        Some(symbols)
    }
}

/// The content of a named section.
pub fn section(path: &Path, name: &str) -> Option<Vec<u8>> {
    let data = &open(path)?;
    let header = ElfHeader::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let (_, section) = header.sections(endian, data).ok()?.section_by_name(endian, name.as_bytes())?;
    section.data(endian, data).ok().map(<[u8]>::to_vec)
}

/// False for a file that is cut short before its table of sections.
pub fn has_sound_sections(path: &Path) -> bool {
    let read = |data: &ReadCache<std::fs::File>| {
        let header = ElfHeader::parse(data).ok()?;
        header.sections(header.endian().ok()?, data).ok().map(drop)
    };
    open(path).is_some_and(|data| read(&data).is_some())
}

/// Where in the file a named section lies.
pub fn section_range(path: &Path, name: &str) -> Option<std::ops::Range<u64>> {
    let data = &open(path)?;
    let header = ElfHeader::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let (_, section) = header.sections(endian, data).ok()?.section_by_name(endian, name.as_bytes())?;
    let (start, size) = section.file_range(endian)?;
    Some(start..start.checked_add(size)?)
}

/// Names such as `GLIBCXX_3.4.30`.
#[derive(Default)]
pub struct SymbolVersions {
    pub defined: HashSet<String>,
    /// Each with the library that has to define it, which comes first.
    pub needed: Vec<(String, String)>,
}

impl SymbolVersions {
    pub fn read(path: &Path) -> Option<Self> {
        let data = &open(path)?;
        let header = ElfHeader::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.sections(endian, data).ok()?;
        let mut versions = Self::default();
        if let Some((definitions, names)) = sections.gnu_verdef(endian, data).ok()? {
            let names = sections.strings(endian, data, names).ok()?;
            for (_, mut entries) in definitions.map_while(Result::ok).take(MAX_DYNAMIC_ENTRIES) {
                versions.defined.insert(text(entries.next().ok()??.name(endian, names).ok()?));
            }
        }
        if let Some((needs, names)) = sections.gnu_verneed(endian, data).ok()? {
            let names = sections.strings(endian, data, names).ok()?;
            for (need, entries) in needs.map_while(Result::ok).take(MAX_DYNAMIC_ENTRIES) {
                let file = text(need.file(endian, names).ok()?);
                for entry in entries.map_while(Result::ok).take(MAX_DYNAMIC_ENTRIES) {
                    versions.needed.push((file.clone(), text(entry.name(endian, names).ok()?)));
                }
            }
        }
        Some(versions)
    }
}
