//! `cargo xtask dist`: a Debian package that depends on LLVM, and a tarball and a wheel that carry it.

#[cfg(test)]
mod crates;
mod deb;
mod elf;
mod files;
mod licences;
mod llvm;
mod second_llvm;
mod stand_in;
mod wheel;

use crate::packages::{self, Needs};
use crate::stage::{self, Profile};
use crate::workspace::{output_of, run as run_command};
use anyhow::Result;
use clap::ValueEnum;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SUMMARY: &str = "OpenCL driver for CPUs, with a kernel runner and a binding generator";

#[derive(clap::Args)]
pub struct Arguments {
    /// What to make [default: all]
    formats: Vec<Format>,
    /// Package the debug build and hardly compress it, to try out a change to the packaging
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Deb,
    Tarball,
    Wheel,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (profile, level) = if arguments.quick { (Profile::Debug, 1) } else { (Profile::Release, 9) };
    let mut formats = arguments.formats.clone();
    if formats.is_empty() {
        formats = vec![Format::Tarball, Format::Wheel];
        match output_of("dpkg", &["--version"]) {
            Some(_) => formats.push(Format::Deb),
            None => eprintln!("This system has no dpkg, so no Debian package is made"),
        }
    }
    packages::ensure(Needs::Dist)?;
    let staged = stage::build(profile)?;
    let folder = stage::target_folder()?.join("dist");
    fs::create_dir_all(&folder)?;
    let work = tempfile::tempdir_in(&folder)?;
    let tree = work.path().join(format!("clforge-{VERSION}-{}-linux", env::consts::ARCH));
    files::copy_tree(&staged, &tree)?;
    let binaries = elf::files_under(&tree)?;
    run_command(Command::new("strip").args(["--strip-unneeded", "--remove-section=.comment"]).args(binaries))?;
    licences::write_for_crates(&tree.join(stage::DOCUMENTS))?;

    let mut made = Vec::new();
    if formats.contains(&Format::Deb) {
        made.push(deb::make(&tree, work.path(), &folder, level)?);
    }
    if formats.iter().any(|&format| format != Format::Deb) {
        packages::try_for_archives()?;
        llvm::carry(&tree)?;
    }
    if formats.contains(&Format::Tarball) {
        made.push(tarball(&tree, &folder, level)?);
    }
    if formats.contains(&Format::Wheel) {
        made.push(wheel::make(&tree, work.path(), &folder, level)?);
    }
    for path in &made {
        eprintln!("Made {} ({:.1} MB)", path.display(), path.metadata()?.len() as f64 / 1e6);
    }
    match made.last() {
        Some(wheel) if formats.contains(&Format::Wheel) && !arguments.quick => wheel::check_size(wheel),
        _ => Ok(()),
    }
}

/// The tarball has one folder, which is named as `tree` is.
fn tarball(tree: &Path, folder: &Path, level: u32) -> Result<PathBuf> {
    let name = tree.file_name().unwrap_or_default();
    let path = folder.join(name).with_added_extension("tar.gz");
    let mut tar = Command::new("tar");
    tar.args(["--create", "--sort=name", "--owner=0", "--group=0", "--mode=u=rwX,go=rX"]);
    tar.arg(format!("--use-compress-program=gzip -{level}")).args(["--force-local", "--file"]).arg(&path);
    run_command(tar.arg(name).current_dir(tree.join("..")))?;
    Ok(path)
}
