//! Shows gdb and `perf` each kernel's name, when `CLFORGE_SYMBOLS` asks for it.
//!
//! `perf` reads a list in `/tmp`. A debugger reads the symbols of shared libraries, so each kernel gets an empty one whose
//! only symbol spans the room that the code is then put in.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;

use object::elf;

use super::mapping::page_size;

pub(super) static WANTED: LazyLock<bool> = LazyLock::new(|| clforge_ir::is_switched_on("CLFORGE_SYMBOLS"));

/// The address of `size` writable bytes of zeros, which tools know by `name` and which stay until the process ends.
pub(super) fn reserve(name: &str, machine: u16, size: usize) -> io::Result<usize> {
    let start = (1024 + name.len()).next_multiple_of(page_size());
    let mut file = tempfile::Builder::new().prefix("clforge-").suffix(".so").tempfile()?;
    file.write_all(&library(name, machine, start as u64, size as u64))?;
    let path = CString::new(file.path().as_os_str().as_bytes())?;
    // SAFETY: the library has no code and needs no other.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
    let mut link_map: *const usize = std::ptr::null();
    // SAFETY: this request writes one pointer.
    if handle.is_null() || unsafe { libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast()) } != 0 {
        return Err(io::Error::other(format!("CLFORGE_SYMBOLS cannot load {}", file.path().display())));
    }
    // A debugger that attaches later reads the file then.
    file.keep()?;
    // SAFETY: a link map starts with the address at which its library was loaded.
    let address = unsafe { *link_map } + start;
    let list = format!("/tmp/perf-{}.map", std::process::id());
    let mut list = File::options().create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(list)?;
    list.write_all(format!("{address:x} {size:x} {name}\n").as_bytes())?;
    Ok(address)
}

/// A shared library that maps `size` bytes of zeros at `start`, with a function of this name over them.
fn library(name: &str, machine: u16, start: u64, size: u64) -> Vec<u8> {
    const SEGMENTS: u64 = 64;
    const SECTIONS: u64 = SEGMENTS + 3 * 56;
    const DYNAMIC: u64 = SECTIONS + 4 * 64;
    const SYMBOLS: u64 = DYNAMIC + 4 * 16;
    const STRINGS: u64 = SYMBOLS + 2 * 24;
    let strings = format!("\0.text\0.symtab\0.strtab\0{name}\0");
    let at = |text: &str| strings.find(text).unwrap_or(0) as u64;
    let (length, end) = (strings.len() as u64, STRINGS + strings.len() as u64);

    let mut bytes = [&elf::ELFMAG[..], &[elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT], &[0; 9]].concat();
    // Appends a record, given the width and the value of each field.
    let mut record = |widths: &[usize], values: &[u64]| {
        widths.iter().zip(values).for_each(|(&width, value)| bytes.extend(&value.to_le_bytes()[..width]));
    };
    let header = [elf::ET_DYN.into(), machine.into(), 1, 0, SEGMENTS, SECTIONS, 0, 64, 56, 3, 64, 4, 3];
    record(&[2, 2, 4, 8, 8, 8, 4, 2, 2, 2, 2, 2, 2], &header);
    for (kind, offset, stored, mapped, align) in [
        (elf::PT_LOAD, 0, end, start + size, page_size() as u64),
        (elf::PT_DYNAMIC, DYNAMIC, SYMBOLS - DYNAMIC, SYMBOLS - DYNAMIC, 8),
        (elf::PT_GNU_STACK, 0, 0, 0, 0),
    ] {
        let access = (elf::PF_R | elf::PF_W).into();
        record(&[4, 4, 8, 8, 8, 8, 8, 8], &[kind.into(), access, offset, offset, offset, stored, mapped, align]);
    }
    for section in [
        [0; 10],
        [
            at(".text"),
            elf::SHT_NOBITS.into(),
            (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
            start,
            start,
            size,
            0,
            0,
            1,
            0,
        ],
        [at(".symtab"), elf::SHT_SYMTAB.into(), 0, 0, SYMBOLS, STRINGS - SYMBOLS, 3, 1, 8, 24],
        [at(".strtab"), elf::SHT_STRTAB.into(), 0, 0, STRINGS, length, 0, 0, 1, 0],
    ] {
        record(&[4, 4, 8, 8, 8, 8, 4, 4, 8, 8], &section);
    }
    for (tag, value) in
        [(elf::DT_SYMTAB, SYMBOLS), (elf::DT_STRTAB, STRINGS), (elf::DT_STRSZ, length), (elf::DT_NULL, 0)]
    {
        record(&[8, 8], &[tag.into(), value]);
    }
    let function = (elf::STB_GLOBAL << 4 | elf::STT_FUNC).into();
    for symbol in [[0; 6], [length - name.len() as u64 - 1, function, 0, 1, start, size]] {
        record(&[4, 1, 1, 2, 8, 8], &symbol);
    }
    [&bytes, strings.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use object::{Object, ObjectSymbol};

    use super::*;

    #[test]
    fn the_room_is_named_for_a_debugger_and_for_perf() {
        let object = super::super::assemble("");
        let address = reserve("blur", u16::from_le_bytes([object[18], object[19]]), 8192).unwrap();
        // SAFETY: `Dl_info` is plain data, and the path lives as long as its library.
        let (path, base) = unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            assert_ne!(libc::dladdr((address + 8191) as *const _, &mut found), 0);
            (std::ffi::CStr::from_ptr(found.dli_fname).to_str().unwrap(), found.dli_fbase.addr())
        };
        let list = format!("/tmp/perf-{}.map", std::process::id());
        let [library, listed] = [path, &list].map(|path| {
            let contents = std::fs::read(path).unwrap();
            std::fs::remove_file(path).map(|()| contents).unwrap()
        });
        assert!(listed.ends_with(format!("{address:x} 2000 blur\n").as_bytes()));
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&library[..]).unwrap();
        let symbol = file.symbol_by_name("blur").unwrap();
        assert_eq!((base + symbol.address() as usize, symbol.size()), (address, 8192));
    }
}
