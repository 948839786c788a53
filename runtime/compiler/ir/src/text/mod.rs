//! The IR as text, for people and for file tests. A function prints through `Display`, and with the feature `parser`,
//! `parse` reads it back.
//!
//! ```text
//! function double_each                  ; a comment
//!     id: i64 = Id(Global(0)) in 0..=63 ; unplaced values come first, but for constants
//! b0(out: ptr):
//!     p: ptr = Index(4) out, id
//!     x: float = Load(Global) p
//!     y: float = FMul x, float 2.0
//!     Store(Global) p, y
//!     return
//! ```
//!
//! An operation is spelled as Rust's `Debug` spells it, and a type as LLVM does. Printing renames values and blocks.

#[cfg(feature = "parser")]
mod parse;
mod print;
#[cfg(feature = "parser")]
mod term;

#[cfg(feature = "parser")]
pub use parse::{ParseError, parse};
pub use print::Names;
