//! Copies the system's LLVM tools into a tree, with the libraries that they load, so that they run wherever it is put.

use super::{elf, files, licences, second_llvm, stand_in};
use crate::packages::second_core_archive;
use crate::stage::{self, copy};
use crate::workspace::{answer, run};
use anyhow::{Context, Result, ensure};
use clforge_toolchain::{CARRIED_LLVM, Toolchain, Translator};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

const HEADERS: [&str; 2] = ["opencl-c.h", "opencl-c-base.h"];
/// Leads to the libraries from `bin`, and from `lib` itself.
const SEARCH_PATH: &str = "$ORIGIN/../lib";

/// Adds the tools that the driver would use on this machine to the staged `tree`.
pub fn carry(tree: &Path) -> Result<()> {
    let (toolchain, translator) = (Toolchain::installed()?, Translator::installed()?);
    let (prefix, release) = (tree.join(CARRIED_LLVM), toolchain.release);
    // A wheel has no symbolic links, and the driver reads a tool's release from its name.
    let tools = [
        (format!("clang-{release}"), toolchain.clang.as_path()),
        ("opt".to_owned(), &toolchain.opt),
        ("llc".to_owned(), &toolchain.llc),
        (format!("llvm-spirv-{}", translator.release), &translator.path),
    ];
    let mut originals = relocate(&tools, &prefix)?;
    let [.., (name, _)] = &tools;
    let carried_translator = prefix.join("bin").join(name);
    if let Some(archive) = second_core_archive().filter(|archive| archive.is_file()) {
        second_llvm::relink(&carried_translator, &prefix.join("lib"), &archive.with_file_name(""))?;
        check_linking(&carried_translator, &prefix)?;
    }
    for header in HEADERS {
        let original = toolchain.resources.join("include").join(header);
        copy(&original, &prefix, format!("lib/clang/{release}/include/{header}"))?;
        originals.push(original);
    }
    licences::copy_for(&originals, &tree.join(stage::DOCUMENTS).join("llvm"))?;
    try_translator(&carried_translator)?;
    try_out(tree)
}

/// Copies each program to `prefix/bin` under its new name, and their libraries to `prefix/lib`. Gives all that was copied.
fn relocate(programs: &[(String, &Path)], prefix: &Path) -> Result<Vec<PathBuf>> {
    // Where two programs load different builds of one library, both get the first program's.
    let mut places = BTreeMap::new();
    for (_, program) in programs.iter().rev() {
        places.extend(elf::loaded_by(&program.canonicalize()?)?);
    }
    let mut waiting: Vec<_> = programs.iter().map(|(name, path)| (format!("bin/{name}"), path.to_path_buf())).collect();
    let (mut originals, mut seen, mut imports) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    while let Some((relative, original)) = waiting.pop() {
        let (copied, needs) = (copy(&original, prefix, relative)?, elf::needs(&original)?);
        if !needs.libraries.is_empty() && needs.search_path.as_deref() != Some(SEARCH_PATH) {
            run(Command::new("patchelf").args(["--set-rpath", SEARCH_PATH]).arg(copied))?;
        }
        for name in needs.libraries {
            let missing = || format!("{} needs {name}, which is not installed", original.display());
            let place = places.get(&name).with_context(missing)?;
            if seen.insert(name.clone()) && !stand_in::suits(&name) {
                waiting.push((format!("lib/{name}"), place.clone()));
            }
        }
        imports.extend(elf::symbols(&original, false)?);
        originals.push(original);
    }
    for name in seen.iter().filter(|name| stand_in::suits(name)) {
        stand_in::make(name, &places[name], &imports, &prefix.join("lib"))?;
    }
    programs.iter().try_for_each(|(name, _)| check_linking(&prefix.join("bin").join(name), prefix))?;
    Ok(originals)
}

/// Fails unless the dynamic linker finds each library and symbol of `program` under `prefix` or on every system.
fn check_linking(program: &Path, prefix: &Path) -> Result<()> {
    let prefix = prefix.canonicalize()?;
    let listing = answer(Command::new("ldd").arg("--function-relocs").arg(program).env_remove("LD_LIBRARY_PATH"))?;
    let is_whole = !listing.contains("not found") && !listing.contains("undefined symbol");
    ensure!(is_whole, "{} does not link with the copied libraries:\n{listing}", program.display());
    for (name, place) in elf::in_listing(&listing).filter(|(name, _)| !elf::is_on_every_system(name)) {
        ensure!(place.canonicalize()?.starts_with(&prefix), "{} loads the system's {name}", program.display());
    }
    Ok(())
}

fn try_translator(translator: &Path) -> Result<()> {
    // SPIR-V's header, the capabilities Addresses and Kernel, and the memory model Physical64 OpenCL.
    const MODULE: [u32; 12] = [0x0723_0203, 0x1_0000, 0, 1, 0, 0x2_0011, 4, 0x2_0011, 6, 0x3_000e, 2, 2];
    let folder = tempfile::tempdir()?;
    files::write(folder.path(), "empty.spv", MODULE.map(u32::to_le_bytes).concat())?;
    answer(Command::new(translator).env_clear().current_dir(&folder).args(["-r", "empty.spv", "-o", "empty.bc"]))?;
    ensure!(
        std::fs::read(folder.path().join("empty.bc"))?.starts_with(b"BC"),
        "the carried translator gave no bitcode"
    );
    Ok(())
}

/// Has the tree's own command run a kernel, with nothing from the environment.
fn try_out(tree: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    files::write(folder.path(), "k.cl", "kernel void k(global int *out) { out[get_global_id(0)] = abs(-4217); }")?;
    let clforge = |arguments: &[&str]| {
        let mut command = Command::new(tree.join("bin/clforge"));
        command.env_clear().envs([("CLFORGE_DEVICE", "built-in"), ("CLFORGE_CACHE_MIB", "0")]);
        answer(command.current_dir(&folder).args(arguments))
    };
    let info = clforge(&["info", "--device=built-in"])?;
    ensure!(info.contains(&format!("{CARRIED_LLVM}/bin/clang")), "the carried clang is not found:\n{info}");
    let printed = clforge(&["run", "k.cl", "out=zeros:1"])?;
    ensure!(printed.contains("4217"), "a kernel built by the carried tools gave:\n{printed}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relocated_program_runs_once_the_originals_are_gone() -> Result<()> {
        let [system, package] = ["system", "größe 1"].map(|name| tempfile::TempDir::with_prefix(name).unwrap());
        files::write(system.path(), "versions", "XML_2 { unused; };")?;
        for (name, source, flags) in [
            ("libdeep.so", "int deep(void) { return 40; }", "-shared"),
            ("libxml2.so", "int unused(void) { return 0; }", "-shared -Wl,--version-script=versions"),
            ("libnear.so", "int deep(void); int near(void) { return deep() + 2; }", "-shared -ldeep"),
            (
                "tool",
                "int near(void), unused(void); int main(int n, char **_) { return n > 1 ? unused() : near(); }",
                "-lnear -lxml2",
            ),
        ] {
            files::write(system.path(), "source.c", source)?;
            let mut cc = Command::new("cc");
            cc.current_dir(&system).args(["source.c", "-fPIC", "-L.", "-Wl,-rpath,$ORIGIN", "-o", name]);
            run(cc.args(flags.split(' ')))?;
        }
        let originals = relocate(&[("renamed".into(), &system.path().join("tool"))], package.path())?;
        assert_eq!(originals.len(), 3, "{originals:?}");
        system.close()?;

        let tool = package.path().join("bin/renamed");
        let ordinary = Command::new(&tool).output()?;
        assert_eq!((ordinary.status.code(), &ordinary.stderr[..]), (Some(42), &[][..]));
        let unusual = Command::new(&tool).arg("parse").current_dir(&package).output()?;
        assert!(String::from_utf8(unusual.stderr)?.contains("comes without libxml2.so"));

        std::fs::remove_file(package.path().join("lib/libdeep.so"))?;
        assert!(check_linking(&tool, package.path()).unwrap_err().to_string().contains("libdeep.so"));
        Ok(())
    }
}
