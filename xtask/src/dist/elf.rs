//! What programs and libraries ask of the dynamic linker, as binutils and `ldd` tell it.

use super::files;
use crate::workspace::answer;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The libraries that every system with glibc has: its own, and the unwinder that it loads.
const OF_EVERY_SYSTEM: [&str; 8] =
    ["ld-linux", "libc.so", "libdl.so", "libgcc_s.so", "libm.so", "libpthread.so", "librt.so", "libutil.so"];

pub fn is_on_every_system(library: &str) -> bool {
    OF_EVERY_SYSTEM.iter().any(|start| library.starts_with(start))
}

/// A file's dynamic section.
#[derive(Default)]
pub struct Needs {
    /// The libraries that it names, but for those of every system.
    pub libraries: Vec<String>,
    /// Where it looks for them.
    pub search_path: Option<String>,
    /// The `N` of the newest glibc 2.N that it asks for.
    pub glibc: u32,
}

pub fn needs(file: &Path) -> Result<Needs> {
    let mut needs = Needs::default();
    for line in answer(Command::new("objdump").arg("--private-headers").arg(file))?.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["NEEDED", name] if !is_on_every_system(name) => needs.libraries.push(name.to_owned()),
            ["RPATH" | "RUNPATH", path, ..] => needs.search_path = Some(path.to_owned()),
            [hash, _, _, version] if hash.starts_with("0x") => {
                if let Some(version) = version.strip_prefix("GLIBC_") {
                    let unknown = || format!("cannot tell which glibc has {version}, which {} needs", file.display());
                    needs.glibc = needs.glibc.max(glibc_with(version).with_context(unknown)?);
                }
            }
            _ => {}
        }
    }
    Ok(needs)
}

fn glibc_with(version: &str) -> Option<u32> {
    match version {
        "ABI_DT_RELR" => Some(36),
        _ => version.strip_prefix("2.")?.split('.').next()?.parse().ok(),
    }
}

/// Each library that `program` would load, directly or not, and the file that is found for it.
pub fn loaded_by(program: &Path) -> Result<Vec<(String, PathBuf)>> {
    Ok(in_listing(&answer(Command::new("ldd").arg(program))?).collect())
}

/// The libraries that `ldd` has found.
pub fn in_listing(listing: &str) -> impl Iterator<Item = (String, PathBuf)> {
    listing.lines().filter_map(|line| {
        let (name, place) = line.trim().split_once(" => ")?;
        Some((name.to_owned(), place.rsplit_once(" (0x")?.0.into()))
    })
}

/// The symbols that `file` defines, or those that it imports. One with a version is `name@version`.
pub fn symbols(file: &Path, defined: bool) -> Result<Vec<String>> {
    let which = if defined { "--defined-only" } else { "--undefined-only" };
    let listing = answer(Command::new("nm").args(["--dynamic", "--portability", "--no-sort", which]).arg(file))?;
    Ok(listing.lines().filter_map(|line| Some(line.split(' ').next()?.replace("@@", "@"))).collect())
}

/// The programs and libraries under `folder`.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_elf = |path: &PathBuf| {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
    };
    Ok(files::under(folder)?.iter().map(|file| folder.join(file)).filter(is_elf).collect())
}
