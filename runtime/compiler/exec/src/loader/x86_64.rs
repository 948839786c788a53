//! Relocations and jumps for x86-64.

use object::{Architecture, elf};

use super::{Site, patch};

pub(super) const ARCHITECTURE: Architecture = Architecture::X86_64;

/// Writes at the site's place a jump through its pointer: `jmp [rip + distance]`.
pub(super) fn jump(site: Site, bytes: &mut [u8]) -> Option<()> {
    patch(bytes, [0xff, 0x25])?;
    relocate(elf::R_X86_64_GOTPCREL, Site { place: site.place + 2, addend: -4, ..site }, &mut bytes[2..])
}

pub(super) fn relocate(kind: u32, site: Site, bytes: &mut [u8]) -> Option<()> {
    let target = match kind {
        elf::R_X86_64_64 => return patch(bytes, site.symbol.wrapping_add_signed(site.addend).to_le_bytes()),
        elf::R_X86_64_PC64 => return patch(bytes, site.distance(site.symbol).to_le_bytes()),
        elf::R_X86_64_PC32 => site.symbol,
        elf::R_X86_64_PLT32 => site.callee,
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => site.pointer,
        _ => return None,
    };
    patch(bytes, i32::try_from(site.distance(target)).ok()?.to_le_bytes())
}

/// The processor keeps its instruction cache up to date by itself.
pub(super) fn publish(_code: &[u8]) {}
