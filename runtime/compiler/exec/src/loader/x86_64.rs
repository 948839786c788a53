//! Relocations and jumps for x86-64.

use object::{Architecture, elf};

use super::{JUMP_BYTES, Site, patch};

pub(super) const ARCHITECTURE: Architecture = Architecture::X86_64;

/// `jmp [rip]`, followed by the address that it reads.
pub(super) fn jump(target: u64) -> [u8; JUMP_BYTES] {
    (0x25ff | u128::from(target) << 48).to_le_bytes()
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
