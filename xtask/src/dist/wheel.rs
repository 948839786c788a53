//! The wheel: the whole tree as the Python package `clforge`, and a file that names the driver to pyopencl's loader.

use super::{SUMMARY, VERSION, elf, files};
use crate::stage;
use crate::workspace::{answer, root, run};
use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Of the distribution and of its package. The generated bindings are `clforge-opencl`.
const NAME: &str = "clforge";
/// What the Python Package Index takes.
const MAX_BYTES: u64 = 100_000_000;
/// The first glibc that pip knows a tag for on every processor.
const OLDEST_GLIBC: u32 = 17;

/// Lays the wheel out under `work`, and writes it to `folder`.
pub fn make(tree: &Path, work: &Path, folder: &Path, level: u32) -> Result<PathBuf> {
    let (contents, about) = (work.join("wheel"), format!("{NAME}-{VERSION}.dist-info"));
    files::copy_tree(tree, &contents.join(NAME))?;
    let tag = format!("py3-none-{}", platform(tree)?);
    let readme = fs::read_to_string(root().join("README.md"))?;
    let licence = env!("CARGO_PKG_LICENSE");
    let commands = stage::TOOLS.map(|tool| format!("{tool} = {NAME}:_{}\n", tool.replace('-', "_")));
    for (path, text) in [
        (format!("{NAME}/__init__.py"), include_str!("../../package/launcher.py").to_owned()),
        // The dynamic linker puts the folder of the loader, which is this one, for `$ORIGIN`.
        ("pyopencl/.libs/clforge.icd".to_owned(), format!("$ORIGIN/../../{NAME}/{}\n", stage::DRIVER)),
        (format!("{about}/entry_points.txt"), format!("[console_scripts]\n{}", commands.concat())),
        (
            format!("{about}/WHEEL"),
            format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
        ),
        (
            format!("{about}/METADATA"),
            format!(
                "Metadata-Version: 2.1\nName: {NAME}\nVersion: {VERSION}\nSummary: {SUMMARY}\n\
                 License: {licence}. For the parts from others, see {NAME}/{}\n\
                 Requires-Python: >=3.8\nDescription-Content-Type: text/markdown\n\n{readme}",
                stage::DOCUMENTS
            ),
        ),
    ] {
        files::write(&contents, path, text)?;
    }
    let record = format!("{about}/RECORD");
    files::write(&contents, &record, record_of(&contents)? + &record + ",,\n")?;

    // zip would add to an earlier wheel.
    let name = format!("{NAME}-{VERSION}-{tag}.whl");
    let mut zip = Command::new("zip");
    zip.current_dir(&contents).args(["--quiet", "--recurse-paths", "--no-dir-entries", "-X", &format!("-{level}")]);
    run(zip.arg(work.join(&name)).args([NAME, "pyopencl", &about]))?;
    fs::rename(work.join(&name), folder.join(&name))?;
    Ok(folder.join(name))
}

pub fn check_size(wheel: &Path) -> Result<()> {
    ensure!(
        wheel.metadata()?.len() <= MAX_BYTES,
        "{} installs, but is over the {} MB that a package index takes. A translator of another release than clang's \
         brings a second LLVM: install its llvm-N-dev, or name one of the same release in CLFORGE_LLVM_SPIRV",
        wheel.display(),
        MAX_BYTES / 1_000_000
    );
    Ok(())
}

/// The tag for the oldest glibc that has all that the programs and libraries in `tree` ask for.
fn platform(tree: &Path) -> Result<String> {
    let mut glibc = OLDEST_GLIBC;
    for file in elf::files_under(tree)? {
        glibc = glibc.max(elf::needs(&file)?.glibc);
    }
    Ok(format!("manylinux_2_{glibc}_{}", env::consts::ARCH))
}

/// A row with the digest and size of each file. `sha256sum` is many times as fast as this crate, which is not optimised.
fn record_of(contents: &Path) -> Result<String> {
    let paths = files::under(contents)?;
    let sums = answer(Command::new("sha256sum").arg("--zero").args(&paths).current_dir(contents))?;
    let row = |(path, line): (&PathBuf, &str)| {
        let bytes = (0..32).map(|index| u8::from_str_radix(line.get(2 * index..2 * index + 2)?, 16).ok());
        let digest = BASE64_URL_SAFE_NO_PAD.encode(bytes.collect::<Option<Vec<_>>>().context("a digest is damaged")?);
        let size = contents.join(path).metadata()?.len();
        Ok(format!("\"{}\",sha256={digest},{size}\n", path.to_string_lossy().replace('"', "\"\"")))
    };
    paths.iter().zip(sums.split('\0')).map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_unpacks_to_commands_that_run_and_a_driver_that_pyopencl_finds() -> Result<()> {
        let folder = tempfile::TempDir::with_prefix("größe ")?;
        let (work, tree) = (folder.path(), folder.path().join("tree"));
        files::write(&tree, stage::DRIVER, "the driver")?;
        files::write(work, "echo.c", "int puts(const char *); int main(int n, char **w) { while (n--) puts(*w++); }")?;
        for tool in stage::TOOLS {
            let program = stage::place(&tree, format!("bin/{tool}"))?;
            run(Command::new("cc").current_dir(work).args(["echo.c", "-o"]).arg(program))?;
        }
        let wheel = make(&tree, work, work, 1)?;
        let mut check = Command::new("python3");
        let printed =
            answer(check.arg(root().join("xtask/package/check_wheel.py")).arg(&wheel).arg(work.join("site")))?;
        assert_eq!(printed.lines().collect::<Vec<_>>(), ["clforge", "a b", "clforge-gen", "a b", "the driver"]);
        Ok(())
    }

    #[test]
    fn the_tag_is_for_the_newest_glibc_that_any_file_needs() -> Result<()> {
        let folder = tempfile::tempdir()?;
        for (function, glibc) in [("getpid", 17), ("memfd_create", 27), ("getrandom", 27)] {
            files::write(folder.path(), "a.c", format!("void {function}(void); void f(void) {{ {function}(); }}"))?;
            run(Command::new("cc").current_dir(&folder).args(["-shared", "-fPIC", "a.c", "-o", function]))?;
            assert_eq!(platform(folder.path())?, format!("manylinux_2_{glibc}_{}", env::consts::ARCH));
        }
        Ok(())
    }

    #[test]
    fn the_generated_bindings_can_be_installed_beside_it() -> Result<()> {
        let bindings = root().join("generated/python");
        let project = fs::read_to_string(bindings.join("pyproject.toml"))?;
        let name = project.lines().find_map(|line| line.strip_prefix("name = ")).context("no name")?;
        assert_ne!(name.trim_matches('"'), NAME);
        assert!(!bindings.join(NAME).exists());
        Ok(())
    }
}
