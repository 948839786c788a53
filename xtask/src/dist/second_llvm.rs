//! Shrinks the second copy of LLVM, which a translator of another release than clang's brings along.
//!
//! The translator uses none of LLVM's code generators. So its library is linked again from LLVM's static archives, with
//! only what the translator reaches. On Debian 12 that keeps the wheel under the size that a package index takes.

use super::{elf, files};
use crate::workspace::answer;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Replaces the LLVM library that `translator` loads from the folder `libraries`.
pub fn relink(translator: &Path, libraries: &Path, archives: &Path) -> Result<()> {
    let (own, llvm): (Vec<_>, Vec<_>) = (elf::needs(translator)?.libraries.into_iter())
        .filter(|name| name.starts_with("libLLVM"))
        .partition(|name| name.contains("SPIRV"));
    let [name] = &llvm[..] else { return Ok(()) };
    let library = libraries.join(name);

    // What the translator defines too, such as an inline function's variable, must stay one. It draws in no archive.
    let (mut imported, mut defined) = (BTreeSet::new(), BTreeSet::new());
    for user in own.iter().map(|name| libraries.join(name)).chain([translator.to_owned()]) {
        for (names, is_defined) in [(&mut imported, false), (&mut defined, true)] {
            let symbols = elf::symbols(&user, is_defined)?;
            names.extend(symbols.iter().filter_map(|symbol| symbol.split('@').next()).map(str::to_owned));
        }
    }
    let exports = elf::symbols(&library, true)?;
    let exports: Vec<_> = exports.iter().filter_map(|symbol| symbol.split_once('@')).collect();
    let (_, version) = exports.first().with_context(|| format!("{name} has no versioned symbols"))?;
    let list = |names: &BTreeSet<String>, end: &str| -> String {
        exports.iter().filter(|(name, _)| names.contains(*name)).map(|(name, _)| format!("{name}{end}")).collect()
    };
    let work = tempfile::tempdir()?;
    let kept = list(&(&imported | &defined), ";\n");
    files::write(work.path(), "versions", format!("{version} {{ global: {kept} local: *; }};"))?;
    files::write(work.path(), "roots", format!("EXTERN({})", list(&imported, "\n")))?;

    eprintln!("Linking a smaller {name} from {}", archives.display());
    let mut cc = Command::new("cc");
    cc.current_dir(&work).args(["-shared", "-s", "roots", "-o", "smaller", &format!("-Wl,-soname,{name}")]);
    cc.arg("-Wl,--version-script=versions,--gc-sections,-z,nodelete,-rpath,$ORIGIN,--start-group");
    cc.args(archives_in(archives)?).arg("-Wl,--end-group,--as-needed");
    answer(cc.args(elf::needs(&library)?.libraries.iter().map(|name| libraries.join(name))).arg("-lm"))?;
    Ok(fs::copy(work.path().join("smaller"), library).map(drop)?)
}

/// An inline function comes from the first archive that has it, and brings its neighbours. So the basic ones come first.
fn archives_in(folder: &Path) -> Result<Vec<PathBuf>> {
    const FIRST: [&str; 4] = ["Support.a", "Core.a", "Analysis.a", "TransformUtils.a"];
    // These are no part of the shared library, and have options that clash with the translator's.
    const OTHERS: [&str; 5] = ["BOLT", "SPIRVLib", "TableGen", "Exegesis", "Testing"];
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    let parts = names.iter().filter_map(|name| name.to_str()?.strip_prefix("libLLVM"));
    let mut parts: Vec<_> =
        parts.filter(|part| part.ends_with(".a") && !OTHERS.iter().any(|other| part.starts_with(other))).collect();
    parts.sort_by_key(|&part| (FIRST.iter().position(|&first| first == part).unwrap_or(FIRST.len()), part));
    Ok(parts.iter().map(|part| folder.join(format!("libLLVM{part}"))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_translator_reaches_is_kept() -> Result<()> {
        let folder = tempfile::TempDir::with_prefix("größe ")?;
        let (work, library) = (folder.path(), folder.path().join("libLLVM-1.so"));
        files::write(work, "core.c", "int count = 40; int next(void) { return ++count; }")?;
        files::write(work, "target.c", "int generate(void) { return 0; }")?;
        files::write(work, "main.c", "extern int count; int next(void); int main(void) { count++; return next(); }")?;
        files::write(work, "all", "LLVM_1 { *; };")?;
        for line in [
            "cc -fPIC -c core.c target.c",
            "ar rc libLLVMAll.a core.o target.o",
            "cc -shared core.o target.o -Wl,--version-script=all -o libLLVM-1.so",
            "cc main.c -L. -lLLVM-1 -Wl,-rpath,$ORIGIN -o translator",
        ] {
            let (program, arguments) = line.split_once(' ').unwrap();
            answer(Command::new(program).current_dir(work).args(arguments.split(' ')))?;
        }
        let has_generator =
            || Ok::<_, anyhow::Error>(elf::symbols(&library, true)?.contains(&"generate@LLVM_1".into()));
        assert!(has_generator()?);
        relink(&work.join("translator"), work, work)?;
        assert!(!has_generator()?);
        assert_eq!(Command::new(work.join("translator")).status()?.code(), Some(42));
        Ok(())
    }
}
