//! Writes linked code as a shared library, which is the one form that debuggers, profilers and `objdump` all read.
//!
//! The library needs no other and has no dynamic relocation. Each byte's address is its offset in the file:
//!
//! ```text
//! headers, build id, dynamic section | code | constants and variables | DWARF, symbols, section headers
//! ```

use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SymbolKind, elf};

use super::mapping::page_size;
use super::{Elf, Failure, Plan};
use crate::stored::Digest;

const SEGMENTS: usize = 6;
const HEADERS_BYTES: usize = 64 + SEGMENTS * 56;
const SYMBOL_BYTES: u64 = 24;

/// Where the code starts.
pub(super) fn start() -> usize {
    page_size()
}

/// A record of ELF's, given the width and the value of each field.
fn record<const N: usize>(widths: [usize; N], values: [u64; N]) -> Vec<u8> {
    widths.into_iter().zip(values).flat_map(|(width, value)| value.to_le_bytes().into_iter().take(width)).collect()
}

#[derive(Clone, Copy)]
struct Extent {
    start: u64,
    size: u64,
}

struct Writer {
    bytes: Vec<u8>,
    /// The headers of the sections, after the null one.
    sections: Vec<Vec<u8>>,
    /// The names of sections and of symbols.
    strings: Vec<u8>,
}

impl Writer {
    fn string(&mut self, text: &str) -> u64 {
        let at = self.strings.len();
        self.strings.extend(text.bytes().chain([0]));
        at as u64
    }

    fn append(&mut self, contents: &[u8], align: usize) -> Extent {
        let start = self.bytes.len().next_multiple_of(align);
        self.bytes.resize(start, 0);
        self.bytes.extend(contents);
        Extent { start: start as u64, size: contents.len() as u64 }
    }

    /// Gives the section's number.
    fn section(&mut self, name: &str, kind: u32, flags: u32, Extent { start, size }: Extent) -> u64 {
        let (name, number) = (self.string(name), self.sections.len() as u64 + 1);
        let address = if flags & elf::SHF_ALLOC != 0 { start } else { 0 };
        // The strings follow the symbols, of which only the null one is local.
        let [link, info, entry] = if kind == elf::SHT_SYMTAB { [number + 1, 1, SYMBOL_BYTES] } else { [0; 3] };
        let align = if kind == elf::SHT_NOTE { 4 } else { 1 };
        let fields = [name, kind.into(), flags.into(), address, start, size, link, info, align, entry];
        self.sections.push(record([4, 4, 8, 8, 8, 8, 4, 4, 8, 8], fields));
        number
    }
}

/// `image` is the object's code and data, linked for the address [`start`]. Each function gets `name`, and all but the
/// `entry` their own after it.
pub(super) fn write(file: &Elf, plan: &Plan, image: &[u8], entry: &str, name: &str) -> Result<Vec<u8>, Failure> {
    let mut out = Writer { bytes: vec![0; HEADERS_BYTES], sections: Vec::new(), strings: vec![0] };
    // With this id, `perf record` keeps a copy of the library for later reports.
    let id = Digest::of((file.data(), name)).to_bytes();
    let note = [&record([4; 3], [4, id.len() as u64, elf::NT_GNU_BUILD_ID.into()])[..], b"GNU\0", &id].concat();
    let note = out.append(&note, 8);
    // Zeros serve as both a table of symbols and a table of strings.
    let nothing = out.append(&[0; SYMBOL_BYTES as usize], 8).start;
    let tags = [(elf::DT_SYMTAB, nothing), (elf::DT_STRTAB, nothing), (elf::DT_STRSZ, 1), (elf::DT_NULL, 0)];
    let dynamic = out.append(&tags.map(|(tag, value)| record([8, 8], [tag.into(), value])).concat(), 8);
    let headers = Extent { start: 0, size: out.bytes.len() as u64 };
    let (code, data) = image.split_at(plan.code_bytes());
    let (code, data) = (out.append(code, start()), out.append(data, 1));
    assert_eq!(code.start, start() as u64);

    out.section(".note.gnu.build-id", elf::SHT_NOTE, elf::SHF_ALLOC, note);
    let text = out.section(".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, code);
    out.section(".data", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE, data);
    for section in file.sections() {
        if section.name()?.starts_with(".debug_") {
            let contents = out.append(&relocated(file, plan, &section)?, 1);
            out.section(section.name()?, elf::SHT_PROGBITS, 0, contents);
        }
    }
    let mut symbols = vec![0; SYMBOL_BYTES as usize];
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition()) {
        let own = symbol.name()?;
        let name = out.string(&if own == entry { name.to_owned() } else { format!("{name} {own}") });
        let kind = (elf::STB_GLOBAL << 4 | elf::STT_FUNC).into();
        symbols.extend(record([4, 1, 1, 2, 8, 8], [name, kind, 0, text, address(plan, &symbol), symbol.size()]));
    }
    let symbols = out.append(&symbols, 8);
    out.section(".symtab", elf::SHT_SYMTAB, 0, symbols);
    const STRINGS: &str = ".strtab";
    let strings = Extent { start: out.bytes.len() as u64, size: (out.strings.len() + STRINGS.len() + 1) as u64 };
    let last = out.section(STRINGS, elf::SHT_STRTAB, 0, strings);
    out.bytes.append(&mut out.strings);
    let sections = out.append(&[vec![0; 64], out.sections.concat()].concat(), 8).start;

    let machine = file.elf_header().e_machine.get(object::LittleEndian).into();
    let mut front = [&elf::ELFMAG[..], &[elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT], &[0; 9]].concat();
    let fields = [elf::ET_DYN.into(), machine, 1, 0, 64, sections, 0, 64, 56, SEGMENTS as u64, 64, last + 1, last];
    front.extend(record([2, 2, 4, 8, 8, 8, 4, 2, 2, 2, 2, 2, 2], fields));
    let (writable, page) = (elf::PF_R | elf::PF_W, page_size() as u64);
    let segments: [_; SEGMENTS] = [
        (elf::PT_LOAD, writable, headers, page),
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, code, page),
        (elf::PT_LOAD, writable, data, page),
        (elf::PT_DYNAMIC, writable, dynamic, 8),
        (elf::PT_NOTE, elf::PF_R, note, 4),
        (elf::PT_GNU_STACK, writable, Extent { start: 0, size: 0 }, 0),
    ];
    for (kind, access, Extent { start, size }, align) in segments {
        let fields = [kind.into(), access.into(), start, start, start, size, size, align];
        front.extend(record([4, 4, 8, 8, 8, 8, 8, 8], fields));
    }
    out.bytes[..HEADERS_BYTES].copy_from_slice(&front);
    Ok(out.bytes)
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
