//! Joins modules into one, and checks that the result can run.

mod calls;
mod check;
mod merge;
#[cfg(test)]
mod tests;

use std::fmt::Display;

pub use calls::signatures;
pub use check::check;
use clforge_ir::Location;
use clforge_ir::mangling::demangled;
pub use merge::link;

/// A line for the build log, in clang's form.
pub(crate) fn diagnostic(files: &[String], location: Location, message: impl Display) -> String {
    match files.get(location.file as usize).filter(|_| location.line > 0) {
        Some(file) => format!("{file}:{}: error: {message}\n", location.line),
        None => format!("error: {message}\n"),
    }
}

/// A function's name as the source spells it, without what mangling or linking added.
fn source_name(name: &str) -> String {
    demangled(name.split('#').next().unwrap_or(name))
}
