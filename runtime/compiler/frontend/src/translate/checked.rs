//! What checked mode adds to the language: warnings, and `assert`.

use clforge_ir::{Error, ErrorKind};

use super::{Header, ROOT};
use crate::options::FrontEnd;

/// Warnings that clang leaves off, and that seldom have any cause but a fault.
const WARNINGS: [&str; 8] = [
    "uninitialized",
    "array-bounds-pointer-arithmetic",
    "for-loop-analysis",
    "misleading-indentation",
    "self-assign",
    "tautological-bitwise-compare",
    "tautological-overlap-compare",
    "int-in-bool-context",
];

/// clang's flags for those warnings. `-Werror` makes errors only of those that the program itself asks for.
pub fn warnings(options: &FrontEnd) -> Vec<String> {
    let has = |name: &str| options.flags.iter().any(|flag| flag.strip_prefix("-W") == Some(name));
    let is_added = |name: &&str| options.checked && ![*name, "all", "everything"].into_iter().any(has);
    WARNINGS.into_iter().filter(is_added).flat_map(|name| [format!("-W{name}"), format!("-Wno-error={name}")]).collect()
}

/// The options and the header with which to compile again, if a source has failed for want of `assert`.
///
/// OpenCL C has no `assert`, and many programs define their own. So only one that does not gets ours.
pub fn with_assert(error: &Error, options: &FrontEnd) -> Option<(FrontEnd, Header<'static>)> {
    let complaints = ["identifier 'assert'", "function 'assert'", "'assert.h' file not found"];
    (error.kind == ErrorKind::Compile && complaints.iter().any(|words| error.log.contains(words))).then_some(())?;
    let mut options = options.clone();
    let is_on =
        options.checked && !options.macros.iter().any(|item| item.name == b"NDEBUG" && item.definition.is_some());
    options.flags.extend(is_on.then(|| "-D__CLFORGE_ASSERTS__".into()));
    options.flags.extend([format!("-fmacro-prefix-map={ROOT}="), "-include".into(), format!("{ROOT}assert.h")]);
    Some((options, Header { name: b"assert.h", text: include_bytes!("assert.h") }))
}
