//! Replaces the libraries that LLVM links for jobs that clforge never gives it.
//!
//! With what they need in turn, they would add 20 MB to the wheel. The dynamic linker insists on finding them, so each
//! becomes a tiny library with the same name and the symbols that LLVM imports. Calling one ends the tool with a message.

use super::{elf, files};
use crate::workspace::run;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

/// The static analyser's solver, the reader of Windows' manifests, and the line editor of interactive tools.
const UNUSED: [&str; 3] = ["libz3.so", "libxml2.so", "libedit.so"];

pub fn suits(library: &str) -> bool {
    UNUSED.iter().any(|start| library.starts_with(start))
}

/// Writes `folder/name`, with those symbols of the library `real` that are among `imports`.
pub fn make(name: &str, real: &Path, imports: &BTreeSet<String>, folder: &Path) -> Result<()> {
    let mut source = format!(
        "#include <stdio.h>\n#include <stdlib.h>\n\
         static void absent(void) {{ fputs(\"clforge's copy of LLVM comes without {name}\\n\", stderr); abort(); }}\n"
    );
    let mut versions = BTreeMap::<_, String>::new();
    let exports = elf::symbols(real, true)?;
    for symbol in exports.iter().filter(|&symbol| imports.contains(symbol)) {
        let (symbol, version) = symbol.split_once('@').unwrap_or((symbol, ""));
        source += &format!("void {symbol}(void) {{ absent(); }}\n");
        if !version.is_empty() {
            *versions.entry(version).or_default() += &format!("{symbol}; ");
        }
    }
    let script: String = versions.iter().map(|(version, symbols)| format!("{version} {{ {symbols}}};\n")).collect();
    let work = tempfile::tempdir()?;
    files::write(work.path(), "library.c", source)?;
    files::write(work.path(), "versions", &script)?;
    let mut cc = Command::new("cc");
    cc.current_dir(work.path()).args(["-shared", "-fPIC", "-s", "library.c", &format!("-Wl,-soname,{name}")]);
    cc.args((!script.is_empty()).then_some("-Wl,--version-script=versions"));
    run(cc.arg("-o").arg(folder.join(name)))
}
