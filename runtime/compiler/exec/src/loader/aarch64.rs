//! Relocations and jumps for AArch64.

use object::{Architecture, elf};

use super::{Site, patch};

pub(super) const ARCHITECTURE: Architecture = Architecture::Aarch64;

/// Writes at the site's place a jump through its pointer: `adrp x16, page; ldr x16, [x16, offset]; br x16`.
pub(super) fn jump(site: Site, bytes: &mut [u8]) -> Option<()> {
    patch(bytes, 0xd61f_0200_f940_0210_9000_0010_u128.to_le_bytes())?;
    relocate(elf::R_AARCH64_ADR_GOT_PAGE, site, bytes)?;
    relocate(elf::R_AARCH64_LD64_GOT_LO12_NC, site, &mut bytes[4..])
}

pub(super) fn relocate(kind: u32, site: Site, bytes: &mut [u8]) -> Option<()> {
    let address = site.symbol.wrapping_add_signed(site.addend);
    // The low 12 bits of an address, in units of the size that the instruction accesses.
    let low = |address: u64, shift: u32| (address as u32 & 0xfff) >> shift << 10;
    let page = |address: u64| {
        let pages = signed_field((address >> 12).wrapping_sub(site.place >> 12) as i64, 21)?;
        Some((pages & 3) << 29 | pages >> 2 << 5)
    };
    let field = match kind {
        elf::R_AARCH64_ABS64 => return patch(bytes, address.to_le_bytes()),
        elf::R_AARCH64_PREL64 => return patch(bytes, site.distance(site.symbol).to_le_bytes()),
        elf::R_AARCH64_PREL32 => return patch(bytes, i32::try_from(site.distance(site.symbol)).ok()?.to_le_bytes()),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => signed_field(site.distance(site.callee) >> 2, 26)?,
        elf::R_AARCH64_ADR_PREL_PG_HI21 => page(address)?,
        elf::R_AARCH64_ADR_GOT_PAGE => page(site.pointer)?,
        elf::R_AARCH64_LD64_GOT_LO12_NC => low(site.pointer, 3),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low(address, 0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low(address, 1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low(address, 2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => low(address, 3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low(address, 4),
        _ => return None,
    };
    let instruction = u32::from_le_bytes(*bytes.first_chunk()?);
    patch(bytes, (instruction | field).to_le_bytes())
}

fn signed_field(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & ((1 << bits) - 1))
}

/// Makes newly written code visible to instruction fetch.
pub(super) fn publish(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let code = code.as_ptr_range();
    // SAFETY: the range is mapped, and the call changes no memory.
    unsafe { __clear_cache(code.start, code.end) }
}
