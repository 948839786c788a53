//! Writes linked code as a shared library, which is the one form that debuggers, profilers and `objdump` all read.
//!
//! The library needs no other and has no dynamic relocation. Each byte's address is its offset in the file:
//!
//! ```text
//! headers, dynamic section, build id | code | constants and variables | DWARF, symbols, section headers
//! ```

use std::borrow::Cow;
use std::ops::Range;

use object::elf::{self, NoteHeader64};
use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, LittleEndian, U32, bytes_of};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SymbolKind};

use super::mapping::page_size;
use super::{Elf, Failure, Plan};
use crate::stored::Digest;

const SEGMENTS: usize = 6;
const DYNAMIC_TAGS: usize = 4;

/// Where the code starts.
pub(super) fn start() -> usize {
    page_size()
}

struct Section<'a> {
    name: &'a str,
    kind: u32,
    flags: u32,
    align: usize,
    contents: Cow<'a, [u8]>,
}

/// `image` is the object's code and data, linked for the address [`start`]. Each function gets `name`, and all but the
/// `entry` their own after it.
pub(super) fn write(file: &Elf, plan: &Plan, image: &[u8], entry: &str, name: &str) -> Result<Vec<u8>, Failure> {
    let sections = sections(file, plan, image, name)?;
    let mut functions = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition()) {
        let own = symbol.name()?;
        functions.push((if own == entry { name.to_owned() } else { format!("{name} {own}") }, symbol));
    }
    let mut bytes = Vec::new();
    let mut out = Writer::new(Endianness::Little, true, &mut bytes);

    // The writer is told of every part in order, and then given the parts in that order.
    out.reserve_file_header();
    out.reserve_program_headers(SEGMENTS as u32);
    // The dynamic loader wants a table of symbols and a table of strings, though they are empty.
    out.reserve_null_dynamic_symbol_index();
    out.require_dynstr();
    let (dynsym, dynstr) = (out.reserve_dynsym() as u64, out.reserve_dynstr() as u64);
    let dynamic = out.reserve_dynamic(DYNAMIC_TAGS)..out.reserved_len();
    out.reserve_dynsym_section_index();
    out.reserve_dynstr_section_index();
    out.reserve_dynamic_section_index();
    let mut placed = Vec::new();
    for section in &sections {
        let extent = out.reserve(section.contents.len(), section.align)..out.reserved_len();
        placed.push((extent, out.reserve_section_index(), out.add_section_name(section.name.as_bytes())));
    }
    let [(note, ..), (code, text, _), (data, ..), ..] = &placed[..] else { unreachable!("three sections are loaded") };
    assert_eq!((code.start, data.start), (start(), code.end), "the image must lie where it was linked for");
    let mut symbols = Vec::new();
    for (name, symbol) in &functions {
        out.reserve_symbol_index(Some(*text));
        symbols.push(Sym {
            name: Some(out.add_string(name.as_bytes())),
            section: Some(*text),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: address(plan, symbol),
            st_size: symbol.size(),
        });
    }
    out.reserve_symtab_section_index();
    out.reserve_strtab_section_index();
    out.reserve_shstrtab_section_index();
    out.reserve_symtab();
    out.reserve_strtab();
    out.reserve_shstrtab();
    out.reserve_section_headers();

    out.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine: file.elf_header().e_machine.get(LittleEndian),
        e_entry: 0,
        e_flags: 0,
    })?;
    let writable = elf::PF_R | elf::PF_W;
    let segments: [_; SEGMENTS] = [
        segment(elf::PT_LOAD, writable, &(0..note.end), page_size()),
        segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, code, page_size()),
        segment(elf::PT_LOAD, writable, data, page_size()),
        segment(elf::PT_DYNAMIC, writable, &dynamic, 8),
        segment(elf::PT_NOTE, elf::PF_R, note, 4),
        segment(elf::PT_GNU_STACK, writable, &(0..0), 0),
    ];
    out.write_align_program_headers();
    segments.iter().for_each(|segment| out.write_program_header(segment));
    out.write_null_dynamic_symbol();
    out.write_dynstr();
    let tags: [_; DYNAMIC_TAGS] =
        [(elf::DT_SYMTAB, dynsym), (elf::DT_STRTAB, dynstr), (elf::DT_STRSZ, 1), (elf::DT_NULL, 0)];
    out.write_align_dynamic();
    tags.into_iter().for_each(|(tag, value)| out.write_dynamic(tag, value));
    for (section, (extent, ..)) in sections.iter().zip(&placed) {
        out.pad_until(extent.start);
        out.write(&section.contents);
    }
    out.write_null_symbol();
    symbols.iter().for_each(|symbol| out.write_symbol(symbol));
    out.write_strtab();
    out.write_shstrtab();
    out.write_null_section_header();
    // In each table, only the null symbol is local.
    out.write_dynsym_section_header(dynsym, 1);
    out.write_dynstr_section_header(dynstr);
    out.write_dynamic_section_header(dynamic.start as u64);
    for (section, (extent, _, name)) in sections.iter().zip(&placed) {
        out.write_section_header(&section.header(*name, extent.start as u64));
    }
    out.write_symtab_section_header(1);
    out.write_strtab_section_header();
    out.write_shstrtab_section_header();
    Ok(bytes)
}

/// The build id, the code, the data, and then the sections of DWARF.
fn sections<'a>(file: &Elf<'a>, plan: &Plan, image: &'a [u8], name: &str) -> Result<Vec<Section<'a>>, Failure> {
    // With this id, `perf record` keeps a copy of the library for later reports.
    let (id, owner) = (Digest::of((file.data(), name)).to_bytes(), b"GNU\0");
    let [n_namesz, n_descsz, n_type] =
        [owner.len() as u32, id.len() as u32, elf::NT_GNU_BUILD_ID].map(|field| U32::new(LittleEndian, field));
    let note = [bytes_of(&NoteHeader64 { n_namesz, n_descsz, n_type }), owner, &id].concat();
    let (code, data) = image.split_at(plan.code_bytes());
    let section = |name, kind, flags, align, contents| Section { name, kind, flags, align, contents };
    let mut sections = vec![
        section(".note.gnu.build-id", elf::SHT_NOTE, elf::SHF_ALLOC, 4, note.into()),
        section(".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, start(), code.into()),
        section(".data", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE, 1, data.into()),
    ];
    for dwarf in file.sections() {
        if dwarf.name()?.starts_with(".debug_") {
            sections.push(section(dwarf.name()?, elf::SHT_PROGBITS, 0, 1, relocated(file, plan, &dwarf)?.into()));
        }
    }
    Ok(sections)
}

impl Section<'_> {
    fn header(&self, name: StringId, offset: u64) -> SectionHeader {
        SectionHeader {
            name: Some(name),
            sh_type: self.kind,
            sh_flags: self.flags.into(),
            sh_addr: if self.flags & elf::SHF_ALLOC != 0 { offset } else { 0 },
            sh_offset: offset,
            sh_size: self.contents.len() as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.align as u64,
            sh_entsize: 0,
        }
    }
}

fn segment(p_type: u32, p_flags: u32, extent: &Range<usize>, align: usize) -> ProgramHeader {
    let (start, size, p_align) = (extent.start as u64, extent.len() as u64, align as u64);
    ProgramHeader {
        p_type,
        p_flags,
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: size,
        p_memsz: size,
        p_align,
    }
}

/// A symbol's address in the library, or its offset in a section that is not loaded.
fn address<'a>(plan: &Plan, symbol: &impl ObjectSymbol<'a>) -> u64 {
    plan.offset_of(symbol).map_or(symbol.address(), |offset| (start() + offset) as u64)
}

/// The contents of a section of DWARF, with its addresses and offsets filled in.
fn relocated<'a>(file: &Elf, plan: &Plan, section: &impl ObjectSection<'a>) -> Result<Vec<u8>, Failure> {
    let mut contents = section.data()?.to_vec();
    for (offset, relocation) in section.relocations() {
        let (RelocationTarget::Symbol(symbol), RelocationKind::Absolute) = (relocation.target(), relocation.kind())
        else {
            return Err("its debug information has a relocation that is not absolute".into());
        };
        let value = address(plan, &file.symbol_by_index(symbol)?).wrapping_add_signed(relocation.addend());
        let (offset, size) = (offset as usize, usize::from(relocation.size() / 8));
        let field = contents.get_mut(offset..offset + size).ok_or("a relocation lies outside its section")?;
        field.copy_from_slice(&value.to_le_bytes()[..size]);
    }
    Ok(contents)
}
