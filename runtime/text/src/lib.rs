//! The text that goes to clang and comes from it: sources, the base of its command, and LLVM's tokens and metadata.
//!
//! The compiler, the Rust API and `kernels!` share this, so it works on any system.

#![forbid(unsafe_code)]

pub mod command;
pub mod llvm;
pub mod metadata;

/// What some editors begin a file with. A compiler takes it for an error anywhere but at the very start.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text without any [`BYTE_ORDER_MARK`] at its start.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}
