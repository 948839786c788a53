//! The Debian package, made by Debian's own tools. It registers the driver for every program, and depends on LLVM.

use super::{SUMMARY, VERSION, elf, files};
use crate::packages::{llvm_release, translators};
use crate::stage::{self, DOCUMENTS};
use crate::workspace::{answer, root, run};
use anyhow::{Context, Result};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use walkdir::WalkDir;

const AUTHORS: &str = "The clforge authors";
/// Debian's own part of the version.
const REVISION: u32 = 2;
const ICD_FILE: &str = "etc/OpenCL/vendors/clforge.icd";
const DESCRIPTION: &str = "\
    clforge runs OpenCL programs on a machine without a GPU. It compiles their\n\
    kernels to vector code, and can find a kernel's stray accesses and races.\n\
    \n\
    The clforge command lists devices, and builds, runs and profiles kernels.\n\
    clforge-gen makes bindings and tables from the OpenCL headers.";

/// Lays the package out under `work`, and writes it to `folder`.
pub fn make(tree: &Path, work: &Path, folder: &Path, level: u32) -> Result<PathBuf> {
    let (contents, maintainer) = (work.join("debian/clforge"), maintainer());
    lay_out(tree, &contents, &maintainer)?;

    // dpkg-shlibdeps looks for a source package around the files that it reads.
    files::write(work, "debian/control", "Source: clforge\n\nPackage: clforge\nArchitecture: any\n")?;
    files::write(&contents, "DEBIAN/conffiles", format!("/{ICD_FILE}\n"))?;
    let linked = answer(Command::new("dpkg-shlibdeps").current_dir(work).arg("-O").args(elf::files_under(&contents)?))?;
    let linked = linked.strip_prefix("shlibs:Depends=").context("dpkg-shlibdeps names no libraries")?;
    let architecture = answer(Command::new("dpkg").arg("--print-architecture"))?;
    let (release, installed) = (llvm_release(), files::under(&contents)?);
    let installed: Vec<_> = installed.into_iter().filter(|path| path.starts_with("usr")).collect();
    let kib =
        installed.iter().map(|path| Ok(contents.join(path).metadata()?.len().div_ceil(1024))).sum::<Result<u64>>()?;
    let control = format!(
        "Package: clforge\nVersion: {VERSION}-{REVISION}\nArchitecture: {architecture}\nMaintainer: {maintainer}\n\
         Installed-Size: {kib}\nSection: devel\nPriority: optional\nProvides: opencl-icd\n\
         Depends: {linked}, ocl-icd-libopencl1 | libopencl1, clang-{release}, llvm-{release}\n\
         Recommends: {}\nSuggests: clinfo, curl, libclang1-{release}\nDescription: {SUMMARY}\n{}",
        translators(release).collect::<Vec<_>>().join(" | "),
        folded(DESCRIPTION)
    );
    files::write(&contents, "DEBIAN/control", control)?;
    let sums = answer(Command::new("md5sum").current_dir(&contents).args(installed))?;
    files::write(&contents, "DEBIAN/md5sums", sums + "\n")?;

    for entry in WalkDir::new(&contents) {
        let path = entry?.into_path();
        let mode = if path.is_dir() || path.starts_with(contents.join("usr/bin")) { 0o755 } else { 0o644 };
        fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    }
    let package = folder.join(format!("clforge_{VERSION}-{REVISION}_{architecture}.deb"));
    let mut build = Command::new("dpkg-deb");
    run(build.args(["--root-owner-group", "-Zxz", &format!("-z{level}"), "--build"]).arg(contents).arg(&package))?;
    Ok(package)
}

/// Puts the staged tree's files where, and as, Debian's policy wants them.
fn lay_out(tree: &Path, contents: &Path, maintainer: &str) -> Result<()> {
    let usr = contents.join("usr");
    let documents = usr.join(DOCUMENTS);
    files::copy_tree(tree, &usr)?;
    files::write(contents, ICD_FILE, format!("/usr/{}\n", stage::DRIVER))?;
    fs::rename(usr.join("share/zsh/site-functions"), usr.join("share/zsh/vendor-completions"))?;
    stage::LICENCES.iter().try_for_each(|licence| fs::remove_file(documents.join(licence)))?;

    let date = answer(Command::new("date").arg("--rfc-email"))?;
    let entry = format!("clforge ({VERSION}-{REVISION}) unstable; urgency=medium\n\n  * See changelog.gz.");
    files::write(&documents, "changelog.Debian", format!("{entry}\n\n -- {maintainer}  {date}\n"))?;
    stage::copy(&root().join("CHANGELOG.md"), &documents, "changelog")?;
    for folder in [&documents, &usr.join("share/man")] {
        run(Command::new("gzip").args(["--best", "--no-name", "--recursive"]).arg(folder))?;
    }
    let year = date.split(' ').nth(3).context("`date` gives no year")?;
    let copyright = format!(
        "Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/\nUpstream-Name: clforge\n\
         Comment: crates.txt.gz has the notices of the Rust crates in the programs.\n\n\
         Files: *\nCopyright: {year} {AUTHORS}\nLicense: Expat or Apache-2.0\n\nLicense: Expat\n{}\n\
         License: Apache-2.0\n The full text is in /usr/share/common-licenses/Apache-2.0.\n",
        folded(&fs::read_to_string(root().join("LICENSE-MIT"))?)
    );
    files::write(&documents, "copyright", copyright)
}

/// Debian requires an address. Unless its usual variables give one, this is from a domain that can never exist.
fn maintainer() -> String {
    let [name, address] = [("DEBFULLNAME", AUTHORS), ("DEBEMAIL", "nobody@clforge.invalid")]
        .map(|(variable, default)| env::var(variable).ok().filter(|value| !value.is_empty()).unwrap_or(default.into()));
    format!("{name} <{address}>").replace('\n', " ")
}

/// `text` as the further lines of a control file's field.
fn folded(text: &str) -> String {
    text.lines().map(|line| format!(" {}\n", if line.trim().is_empty() { "." } else { line })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::output_of;

    #[test]
    fn lintian_finds_nothing_to_warn_of() -> Result<()> {
        if output_of("dpkg", &["--version"]).is_none() {
            eprintln!("skipped: this system has no dpkg");
            return Ok(());
        }
        let folder = tempfile::TempDir::with_prefix("größe ")?;
        let (work, tree) = (folder.path(), folder.path().join("tree"));
        files::write(work, "main.c", "int puts(const char *); int main(void) { return puts(\"\"); }")?;
        for (file, kind) in [("bin/clforge", "-pie"), (stage::DRIVER, "-shared")] {
            let mut cc = Command::new("cc");
            run(cc.current_dir(work).args(["main.c", "-fPIC", "-s", kind, "-o"]).arg(stage::place(&tree, file)?))?;
        }
        files::write(&tree, "share/man/man1/clforge.1", ".TH CLFORGE 1\n.SH NAME\nclforge \\- runs kernels\n")?;
        files::write(&tree, "share/zsh/site-functions/_clforge", "#compdef clforge\n")?;
        stage::copy_documents(&tree)?;
        let package = make(&tree, work, work, 1)?;
        run(Command::new("lintian").args(["--allow-root", "--fail-on=error,warning"]).arg(package))
    }
}
