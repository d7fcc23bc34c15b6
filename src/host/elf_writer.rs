//! Writes a shared library in which every function returns the same number. That needs no compiler.

use std::collections::BTreeSet;

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::write::{Result, StringId};
use object::{Endianness, elf};

use crate::model::platform::Platform;

const IS_64_BIT: bool = true;
const BUCKETS: u32 = 251;
const DYNAMIC_ENTRIES: usize = 7;
const SYMBOL_SIZE: u64 = 24;
/// The largest page size of Arm servers.
const PAGE: u64 = 0x1_0000;

/// Offsets in the file. Each is an address too, but the dynamic section's lies a page further, where it can be writable.
struct Layout {
    hash: u64,
    symbols: u64,
    strings: u64,
    code: u64,
    code_section: u32,
    dynamic: u64,
    end: u64,
}

pub fn write(soname: &str, functions: &BTreeSet<String>, platform: Platform, result: u8) -> Result<Vec<u8>> {
    let (code, mut bytes) = (returning(result, platform), Vec::new());
    let mut writer = Writer::new(Endianness::Little, IS_64_BIT, &mut bytes);
    let soname = writer.add_dynamic_string(soname.as_bytes());
    let names: Vec<StringId> = functions.iter().map(|name| writer.add_dynamic_string(name.as_bytes())).collect();
    let hashes: Vec<u32> = functions.iter().map(|name| elf::hash(name.as_bytes())).collect();
    let code_name = writer.add_section_name(b".text");
    let layout = reserve(&mut writer, names.len(), code.len() as u64)?;

    let machine = elf::Machine(platform.elf_machine());
    writer.write_file_header(&FileHeader { e_type: elf::ET_DYN, e_machine: machine, ..FileHeader::default() })?;
    write_segments(&mut writer, &layout);
    // The first symbol is the null one.
    writer.write_hash(BUCKETS, names.len() as u32 + 1, |index| hashes.get(index.checked_sub(1)? as usize).copied());
    write_symbols(&mut writer, &layout, &names, code.len() as u64);
    writer.write_dynstr();
    writer.pad_until(layout.code);
    writer.write(&code);
    write_dynamic(&mut writer, &layout, soname)?;
    writer.write_shstrtab();
    write_sections(&mut writer, &layout, code_name, code.len() as u64);
    Ok(bytes)
}

fn returning(result: u8, platform: Platform) -> Vec<u8> {
    match platform {
        // mov eax, result; ret
        Platform::X86_64 => vec![0xB8, result, 0, 0, 0, 0xC3],
        // mov w0, result; ret
        Platform::Sbsa | Platform::Jetson => {
            [0x5280_0000 | u32::from(result) << 5, 0xD65F_03C0].iter().flat_map(|word| word.to_le_bytes()).collect()
        }
    }
}

fn reserve(writer: &mut Writer, functions: usize, code_size: u64) -> Result<Layout> {
    writer.reserve_null_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynsym_section_index();
    writer.reserve_dynstr_section_index();
    let code_section = writer.reserve_section_index().0;
    writer.reserve_dynamic_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_null_dynamic_symbol_index();
    for _ in 0..functions {
        writer.reserve_dynamic_symbol_index();
    }
    writer.reserve_file_header();
    writer.reserve_program_headers(4);
    let layout = Layout {
        hash: writer.reserve_hash(BUCKETS, functions as u32 + 1),
        symbols: writer.reserve_dynsym(),
        strings: writer.reserve_dynstr()?,
        code: writer.reserve(code_size, 16),
        code_section,
        dynamic: writer.reserve_dynamic(DYNAMIC_ENTRIES),
        end: writer.reserved_len(),
    };
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();
    Ok(layout)
}

fn write_segments(writer: &mut Writer, layout: &Layout) {
    let (dynamic, size, writable) = (layout.dynamic, layout.end - layout.dynamic, elf::PF_R | elf::PF_W);
    let segments = [
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, 0, 0, dynamic, PAGE),
        (elf::PT_LOAD, writable, dynamic, dynamic + PAGE, size, PAGE),
        (elf::PT_DYNAMIC, writable, dynamic, dynamic + PAGE, size, 8),
        (elf::PT_GNU_STACK, writable, 0, 0, 0, 16),
    ];
    writer.write_align_program_headers();
    for (p_type, p_flags, p_offset, p_vaddr, size, p_align) in segments {
        let (p_paddr, p_filesz, p_memsz) = (p_vaddr, size, size);
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_align,
        });
    }
}

fn write_symbols(writer: &mut Writer, layout: &Layout, names: &[StringId], code_size: u64) {
    writer.write_null_dynamic_symbol();
    for name in names {
        writer.write_dynamic_symbol(&Sym {
            section: Some(layout.code_section),
            st_name: writer.dynamic_string_offset(Some(*name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: Default::default(),
            st_value: layout.code,
            st_size: code_size,
        });
    }
}

fn write_dynamic(writer: &mut Writer, layout: &Layout, soname: StringId) -> Result<()> {
    writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_SONAME, soname)?;
    writer.write_dynamic(elf::DT_HASH, layout.hash)?;
    writer.write_dynamic(elf::DT_SYMTAB, layout.symbols)?;
    writer.write_dynamic(elf::DT_SYMENT, SYMBOL_SIZE)?;
    writer.write_dynamic(elf::DT_STRTAB, layout.strings)?;
    writer.write_dynamic(elf::DT_STRSZ, writer.dynstr_len().into())?;
    writer.write_dynamic(elf::DT_NULL, 0)
}

fn write_sections(writer: &mut Writer, layout: &Layout, code_name: StringId, code_size: u64) {
    writer.write_null_section_header();
    writer.write_hash_section_header(layout.hash);
    writer.write_dynsym_section_header(layout.symbols, 1);
    writer.write_dynstr_section_header(layout.strings);
    writer.write_section_header(&SectionHeader {
        sh_name: writer.section_name_offset(Some(code_name)),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        sh_addr: layout.code,
        sh_offset: layout.code,
        sh_size: code_size,
        sh_addralign: 16,
        ..SectionHeader::default()
    });
    writer.write_dynamic_section_header(layout.dynamic + PAGE);
    writer.write_shstrtab_section_header();
}
