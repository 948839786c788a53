//! The names of the functions that kernels call at run time, and what is passed to them.

pub const PRINTF: &str = "clforge_printf";
/// `(state, message, x, y, z)` fails the launch with a C string and the work-item's global ids. It returns nothing, and
/// the work-item must then end.
pub const TRAP: &str = "clforge_trap";
/// `(state, expression, file, line: I32, x, y, z)` is [`TRAP`] with the message of a failed `assert`.
pub const FAIL_ASSERTION: &str = "clforge_fail_assertion";
/// `()` gives a monotonic time in nanoseconds.
pub const CLOCK: &str = "clforge_clock";
/// `()` is called in each iteration of a loop that waits. Now and then it lets another thread have the core.
pub const PAUSE: &str = "clforge_pause";
pub const ADDRESS_SPACE: &str = "clforge_address_space";
pub const REPORT: &str = "clforge_report";
pub const LOCATE: &str = "clforge_locate";
pub const READ_PIXEL: &str = "clforge_read_pixel";
pub const WRITE_PIXEL: &str = "clforge_write_pixel";
pub const SIN: &str = "clforge_sin";
pub const COS: &str = "clforge_cos";
pub const TAN: &str = "clforge_tan";
pub const FMOD: &str = "clforge_fmod";

/// Whether a work-item must end once it has called the function with this name.
pub fn ends_work_item(name: &str) -> bool {
    [TRAP, FAIL_ASSERTION].contains(&name)
}

/// The start of what the work-items of one launch share. Compiled code reads no further.
#[repr(C)]
#[derive(Debug, Default)]
pub struct State {
    /// In checked mode, the address of a [`Region`](crate::check::Region) for each object.
    pub regions: usize,
    /// In checked mode, the least stamp that this launch leaves on global memory.
    pub first_stamp: u64,
}

/// An address space. All of them share the host's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[repr(i32)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

/// What one component of an argument of `printf` is. Each is stored in 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// Sign-extended from 32 bits or fewer.
    Int,
    Long,
    /// A `double`.
    Float,
    Pointer,
}
