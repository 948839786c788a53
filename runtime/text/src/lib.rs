//! The reading of text that the compiler, the Rust API and `kernels!` share. It has no dependencies, and works anywhere.

#![forbid(unsafe_code)]

pub mod llvm;

/// What some editors begin a file with. A compiler takes it for an error anywhere but at the very start.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text without any [`BYTE_ORDER_MARK`] at its start.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}
