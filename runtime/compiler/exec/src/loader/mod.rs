//! Maps an object file from `llc` into the process, with no linker, and with no file unless tools are to see it.
//!
//! One mapping holds the code, then the constants, then any variables. Each symbol that a relocation names gets a
//! pointer after the constants and a jump after the code, since its address may be beyond the reach of an instruction.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod exposure;
mod library;
mod mapping;
mod runtime;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use std::collections::HashMap;

use clforge_ir::{Error, Result};
use mapping::{Mapping, Protection};
use object::read::elf::ElfFile64;
use object::{
    Bytes, LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags,
    SectionIndex, SymbolIndex, elf,
};

#[cfg(target_arch = "aarch64")]
use self::aarch64 as host;
#[cfg(target_arch = "x86_64")]
use self::x86_64 as host;
use crate::debugger::Exposure;

type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Failure = Box<dyn std::error::Error>;

const POINTER_BYTES: usize = 8;
const JUMP_BYTES: usize = 16;

/// Mapped code, which lives until this is dropped.
#[derive(Debug)]
pub(crate) struct Loaded {
    _mapping: Mapping,
    _library: Option<exposure::Handle>,
    entry: usize,
    /// The bytes that its functions' stack frames add up to. No function is active twice.
    pub stack_bytes: usize,
}

/// The addresses that a relocation is computed from.
#[derive(Clone, Copy)]
struct Site {
    /// Of the bytes to patch.
    place: u64,
    symbol: u64,
    addend: i64,
    /// Of a nearby pointer to the symbol.
    pointer: u64,
    /// Of the symbol if it is nearby, or else of a nearby jump to it.
    callee: u64,
}

impl Loaded {
    /// `exposed` is what debuggers and profilers are to call the code, and how they get to see it.
    pub fn new(object: &[u8], entry: &str, exposed: Option<(&str, Exposure)>) -> Result<Self> {
        load(object, entry, exposed).map_err(|why| Error::internal(format_args!("cannot load a kernel's code: {why}")))
    }

    pub fn entry(&self) -> *const () {
        self.entry as *const ()
    }
}

/// Where everything lies, as offsets into the mapping.
#[derive(Default)]
struct Plan {
    sections: HashMap<SectionIndex, usize>,
    jumps: usize,
    pointers: usize,
    /// Where each protection ends.
    parts: Vec<(Protection, usize)>,
    size: usize,
    align: usize,
}

impl Plan {
    fn new(file: &Elf) -> Self {
        let symbols = file.elf_symbol_table().len();
        let align = file.sections().map(|section| section.align() as usize).max().unwrap_or(1);
        let mut plan = Self { align, ..Self::default() };
        for protection in [Protection::Execute, Protection::Read, Protection::Write] {
            for section in file.sections().filter(|section| protection_of(section) == Some(protection)) {
                let offset = plan.reserve(section.size() as usize, section.align() as usize);
                plan.sections.insert(section.index(), offset);
            }
            match protection {
                Protection::Execute => plan.jumps = plan.reserve(symbols * JUMP_BYTES, JUMP_BYTES),
                Protection::Read => plan.pointers = plan.reserve(symbols * POINTER_BYTES, POINTER_BYTES),
                Protection::Write => {}
            }
            let end = plan.reserve(0, mapping::page_size());
            plan.parts.push((protection, end));
        }
        plan
    }

    /// Where the executable part ends.
    fn code_bytes(&self) -> usize {
        self.parts[0].1
    }

    /// Where a symbol lies, if it is in the mapping.
    fn offset_of<'a>(&self, symbol: &impl ObjectSymbol<'a>) -> Option<usize> {
        Some(self.sections.get(&symbol.section_index()?)? + symbol.address() as usize)
    }

    fn reserve(&mut self, size: usize, align: usize) -> usize {
        let offset = self.size.next_multiple_of(align.max(1));
        self.size = offset + size;
        offset
    }
}

/// `None` for a section that running code does not need. Nothing unwinds through a kernel.
fn protection_of<'a>(section: &impl ObjectSection<'a>) -> Option<Protection> {
    let SectionFlags::Elf { sh_flags } = section.flags() else { return None };
    let has = |flag: u32| sh_flags & u64::from(flag) != 0;
    match section.name() {
        _ if !has(elf::SHF_ALLOC) => None,
        Ok(".eh_frame") => None,
        _ if has(elf::SHF_EXECINSTR) => Some(Protection::Execute),
        Ok(name) if has(elf::SHF_WRITE) && !name.starts_with(".data.rel.ro") => Some(Protection::Write),
        _ => Some(Protection::Read),
    }
}

fn load(object: &[u8], entry: &str, exposed: Option<(&str, Exposure)>) -> Result<Loaded, Failure> {
    let file = Elf::parse(object)?;
    if file.architecture() != host::ARCHITECTURE {
        return Err("it is for another kind of CPU".into());
    }
    let plan = Plan::new(&file);
    // Code that cannot be shown to tools still runs.
    let from_file = exposed.and_then(|(name, exposure)| {
        let complain = |why: &Failure| {
            if exposure.to_debugger {
                crate::debugger::warn(format_args!("a debugger cannot see kernel {name}: {why}"));
            }
        };
        exposure::map(&file, &plan, (entry, name), exposure).inspect_err(complain).ok()
    });
    let (mapping, library) = match from_file {
        Some(mapped) => mapped,
        None => {
            let mut mapping = Mapping::new(plan.size, plan.align)?;
            link(&file, &plan, mapping.address(), mapping.bytes_mut(), runtime::resolve)?;
            mapping.protect(&plan.parts)?;
            (mapping, None)
        }
    };
    let entry = file.symbol_by_name(entry).and_then(|symbol| plan.offset_of(&symbol)).ok_or("it has no entry point")?;
    Ok(Loaded {
        entry: mapping.address() + entry,
        _mapping: mapping,
        _library: library,
        stack_bytes: stack_bytes(&file)?,
    })
}

/// For each function, `llc` lists its address and then the size of its frame.
fn stack_bytes(file: &Elf) -> Result<usize, Failure> {
    let mut total = 0;
    for section in file.sections().filter(|section| section.name() == Ok(".stack_sizes")) {
        let mut entries = Bytes(section.data()?);
        while !entries.is_empty() {
            let size = entries.skip(POINTER_BYTES).and_then(|()| entries.read_uleb128());
            total += size.map_err(|()| "its list of stack frames is cut short")? as usize;
        }
    }
    Ok(total)
}

/// Fills `memory` with what belongs at the address `base`. `external` finds the functions that the object lacks.
fn link(
    file: &Elf,
    plan: &Plan,
    base: usize,
    memory: &mut [u8],
    external: fn(&str) -> Option<*const ()>,
) -> Result<(), Failure> {
    // A symbol's address, and whether it lies in the mapping.
    let resolve = |index: SymbolIndex| -> Result<(usize, bool), Failure> {
        let symbol = file.symbol_by_index(index)?;
        if let Some(offset) = plan.offset_of(&symbol) {
            return Ok((base + offset, true));
        }
        let name = symbol.name()?;
        Ok((external(name).ok_or_else(|| format!("it calls `{name}`, which is missing"))? as usize, false))
    };

    for (&index, &start) in &plan.sections {
        let section = file.section_by_index(index)?;
        let contents = section.data()?;
        memory[start..][..contents.len()].copy_from_slice(contents);
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return Err("a relocation names no symbol".into());
            };
            let (address, nearby) = resolve(symbol)?;
            let (pointer, jump) = (plan.pointers + symbol.0 * POINTER_BYTES, plan.jumps + symbol.0 * JUMP_BYTES);
            memory[pointer..][..POINTER_BYTES].copy_from_slice(&address.to_le_bytes());
            let site = Site {
                place: (base + start) as u64 + offset,
                symbol: address as u64,
                addend: relocation.addend(),
                pointer: (base + pointer) as u64,
                callee: if nearby { address } else { base + jump } as u64,
            };
            host::jump(Site { place: (base + jump) as u64, ..site }, &mut memory[jump..][..JUMP_BYTES])
                .ok_or("it is too large for a jump to reach its pointer")?;
            let patched = memory[start..][..contents.len()].get_mut(offset as usize..);
            patched
                .and_then(|bytes| host::relocate(r_type, site, bytes))
                .ok_or_else(|| format!("a relocation of type {r_type} is unknown or out of range"))?;
        }
    }
    Ok(())
}

/// Overwrites the start of `bytes`.
fn patch<const N: usize>(bytes: &mut [u8], value: [u8; N]) -> Option<()> {
    bytes.first_chunk_mut().map(|field| *field = value)
}

impl Site {
    /// The distance from the place to `address` plus the addend.
    fn distance(&self, address: u64) -> i64 {
        address.wrapping_add_signed(self.addend).wrapping_sub(self.place) as i64
    }
}

/// An object file for this CPU, from LLVM's text.
#[cfg(test)]
fn assemble(ir: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (text, object) = (folder.path().join("test.ll"), folder.path().join("test.o"));
    std::fs::write(&text, format!("target triple = \"{}\"\n{ir}", clforge_codegen::Isa::host().triple())).unwrap();
    let mut llc = std::process::Command::new(&clforge_toolchain::Toolchain::installed().unwrap().llc);
    assert!(llc.args(clforge_codegen::LLC_FLAGS).arg("-filetype=obj").arg(text).status().unwrap().success());
    std::fs::read(object).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_ir(ir: &str) -> Result<Loaded> {
        Loaded::new(&assemble(ir), "entry", None)
    }

    #[test]
    fn code_reaches_its_constants_its_variables_and_the_runtime() {
        let loaded = load_ir(
            "@table = constant [2 x float] [float 1.5, float 2.75], align 8192
             @pointer = constant ptr getelementptr (i8, ptr @table, i64 4)
             @total = internal global float 0.0
             define float @entry(ptr %bytes, i64 %count) {
               call void @llvm.memset.p0.i64(ptr %bytes, i8 7, i64 %count, i1 false)
               %address = load volatile ptr, ptr @pointer
               %value = load float, ptr %address
               %whole = call float @llvm.floor.f32(float %value)
               %small = fptrunc float %value to half
               store volatile half %small, ptr %bytes
               %before = load float, ptr @total
               %after = call float @llvm.fma.f32(float %whole, float %value, float %before)
               store float %after, ptr @total
               ret float %after
             }",
        )
        .unwrap();
        // SAFETY: this is the type of the function above.
        let entry: extern "C" fn(*mut u8, usize) -> f32 = unsafe { std::mem::transmute(loaded.entry()) };
        let mut bytes = [0u8; 5];
        assert_eq!([entry(bytes.as_mut_ptr(), 4), entry(bytes.as_mut_ptr(), 4)], [5.5, 11.0]);
        assert_eq!(bytes, [0x80, 0x41, 7, 7, 0]);
    }

    #[test]
    fn the_hosts_symbols_are_out_of_reach() {
        let error = load_ir("declare i32 @getpid()\ndefine i32 @entry() { %id = call i32 @getpid()\nret i32 %id }");
        assert!(error.unwrap_err().log.contains("`getpid`"));
    }
}
