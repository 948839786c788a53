//! Joins modules into one, and checks that the result can run.

mod calls;
mod check;
mod merge;
#[cfg(test)]
mod tests;

use std::fmt::Display;

pub use check::check;
pub use merge::link;

use crate::ir::Location;

/// A line for the build log, in clang's form.
pub(crate) fn diagnostic(files: &[String], location: Location, message: impl Display) -> String {
    match files.get(location.file as usize).filter(|_| location.line > 0) {
        Some(file) => format!("{file}:{}: error: {message}\n", location.line),
        None => format!("error: {message}\n"),
    }
}

/// A function's name as the source spells it, without what mangling or linking added.
pub(crate) fn source_name(name: &str) -> &str {
    let demangled = name.strip_prefix("_Z").and_then(|mangled| {
        let mangled = mangled.strip_prefix('L').unwrap_or(mangled);
        let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    demangled.unwrap_or_else(|| name.split('#').next().unwrap_or(name))
}
