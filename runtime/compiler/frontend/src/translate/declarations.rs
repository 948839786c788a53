//! How clang learns of the built-in functions.
//!
//! Its internal table is quick, but is consulted only for a name that nothing else declares. So a program's own `mad`
//! for integers hides every built-in `mad`, and `mad(0.5f, x, y)` would quietly truncate. The table also lacks some
//! extensions. A source that meets either problem is compiled again with clang's header, which takes about 0.1 s.

use std::sync::OnceLock;

use clforge_guest::get_or_make;
use clforge_ir::Set;
use clforge_toolchain::Toolchain;
use memchr::memmem;

use super::outline::Heading;

/// The functions of our extensions that clang's header lacks.
pub const OUR_HEADER: &str = include_str!("declarations.h");
/// How their names start.
const OUR_PREFIXES: [&str; 2] = ["clock_read_", "intel_sub_group_"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Declarations {
    Table,
    Header,
}

/// The program's functions that have the name of a built-in.
pub fn hiding<'h, 't>(toolchain: &Toolchain, headings: &'h [Heading<'t>]) -> Vec<&'h Heading<'t>> {
    // A call cannot reach a kernel by mistake, as its arguments would not fit.
    let own = headings.iter().filter(|heading| heading.is_from_source() && !heading.is_kernel());
    own.filter(|heading| is_builtin(toolchain, unmangled(heading.name))).collect()
}

/// Whether the header may mend the errors in a log, which quotes the lines that have them.
pub fn may_mend(toolchain: &Toolchain, log: &str) -> bool {
    log.split(|c| !in_identifier(c)).any(|word| is_builtin(toolchain, word))
}

/// The name in `_Z3madiii`, or in `_ZL3madiii` if the function is `static`.
fn unmangled(name: &str) -> &str {
    let parse = || {
        let rest = name.strip_prefix("_ZL").or_else(|| name.strip_prefix("_Z"))?;
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    };
    parse().unwrap_or(name)
}

fn in_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_builtin(toolchain: &Toolchain, name: &str) -> bool {
    OUR_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || names(toolchain).contains(name)
}

/// The names that clang's header declares, each after `__ovld`. The first call reads the header.
pub fn names(toolchain: &Toolchain) -> &'static Set<String> {
    static NAMES: OnceLock<Set<String>> = OnceLock::new();
    get_or_make(&NAMES, || {
        let header = std::fs::read_to_string(toolchain.resources.join("include/opencl-c.h")).unwrap_or_default();
        let declared = memmem::find_iter(header.as_bytes(), b"__ovld").filter_map(|start| {
            let before_parameters = &header[start..][..memchr::memchr(b'(', &header.as_bytes()[start..])?];
            before_parameters.trim_end().rsplit(|c| !in_identifier(c)).next()
        });
        declared.collect::<Set<&str>>().into_iter().map(String::from).collect()
    })
}
