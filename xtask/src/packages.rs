//! Obtains the system packages that a task needs: with apt where that is allowed, or else by saying what to install.

use crate::workspace::{output_of, run};
use anyhow::{Context, Result, bail, ensure};
#[cfg(target_os = "linux")]
use clforge_toolchain::{Toolchain, Translator};
use std::collections::BTreeSet;
use std::env;
use std::io::{IsTerminal, stdin};
use std::path::Path;
use std::process::Command;

/// The LLVM releases to install, the best tested first.
const LLVM: [u32; 5] = [19, 20, 21, 22, 18];
/// The first translator that the driver can use.
const OLDEST_TRANSLATOR: u32 = 15;

/// How much a task needs. Each includes the ones before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Needs {
    Regen,
    Demo,
    Dist,
    Test,
}

/// Something that must be installed, however it got there.
struct Requirement {
    what: &'static str,
    needed_from: Needs,
    is_met: fn() -> bool,
    packages: Packages,
    /// Whether a task goes on without it.
    is_optional: bool,
}

/// Debian's packages for a requirement.
enum Packages {
    Named(&'static [&'static str]),
    /// They depend on what apt has.
    Chosen(fn() -> Vec<String>),
}

const fn plain(
    what: &'static str,
    needed_from: Needs,
    packages: &'static [&'static str],
    is_met: fn() -> bool,
) -> Requirement {
    Requirement { what, needed_from, is_met, packages: Packages::Named(packages), is_optional: false }
}

const fn chosen(
    what: &'static str,
    needed_from: Needs,
    packages: fn() -> Vec<String>,
    is_met: fn() -> bool,
) -> Requirement {
    Requirement { packages: Packages::Chosen(packages), ..plain(what, needed_from, &[], is_met) }
}

const REQUIREMENTS: &[Requirement] = &[
    chosen("libclang", Needs::Regen, libclang_package, clforge_generator::has_libclang),
    plain("curl or a conda client, to obtain the headers", Needs::Regen, &["curl", "ca-certificates"], || {
        env::var_os("CLFORGE_HEADERS").is_some() || ["curl", "micromamba", "mamba", "conda"].into_iter().any(on_path)
    }),
    #[cfg(target_os = "linux")]
    chosen("clang, opt and llc of LLVM 18 or later", Needs::Demo, || llvm_packages(llvm_release()), has_llvm),
    #[cfg(target_os = "linux")]
    Requirement {
        is_optional: true,
        ..chosen(
            "the newest llvm-spirv, for SPIR-V and OpenCL 3.1",
            Needs::Demo,
            translator_package,
            has_best_translator,
        )
    },
    #[cfg(target_os = "linux")]
    chosen("llvm-spirv", Needs::Dist, translator_package, has_translator),
    plain("binutils, patchelf and zip", Needs::Dist, &["binutils", "patchelf", "zip"], || {
        ["objdump", "patchelf", "zip"].into_iter().all(on_path)
    }),
    plain("dpkg-shlibdeps", Needs::Dist, &["dpkg-dev"], || !on_path("dpkg") || on_path("dpkg-shlibdeps")),
    plain("lintian", Needs::Test, &["lintian"], || !on_path("dpkg") || on_path("lintian")),
    plain("the OpenCL ICD loader", Needs::Demo, &["ocl-icd-libopencl1"], || has_library("libOpenCL.so.1")),
    plain("the ICD loader's link library", Needs::Test, &["ocl-icd-opencl-dev"], || has_library("libOpenCL.so")),
    plain("clinfo", Needs::Test, &["clinfo"], || on_path("clinfo")),
    plain("a C++ compiler", Needs::Test, &["g++"], || on_path("c++")),
    plain("Perl, able to build modules", Needs::Test, &["perl", "make"], || {
        on_path("make") && output_of("perl", &["-MExtUtils::MakeMaker", "-MExtUtils::ParseXS", "-e1"]).is_some()
    }),
    plain("MPI", Needs::Test, &["openmpi-bin", "libopenmpi-dev"], || on_path("mpicc") && on_path("mpirun")),
    plain("Python 3.10 or later, with ctypes", Needs::Test, &["python3"], || {
        output_of("python3", &["-c", "import ctypes, sys; assert sys.version_info >= (3, 10)"]).is_some()
    }),
    plain("mypy", Needs::Test, &["mypy"], || output_of("mypy", &["--version"]).is_some()),
    plain("gdb", Needs::Test, &["gdb"], || on_path("gdb")),
    plain("mandoc", Needs::Test, &["mandoc"], || on_path("mandoc")),
];

/// Installs whatever is missing for `needs`, saying what it does.
pub fn ensure(needs: Needs) -> Result<()> {
    obtain(&REQUIREMENTS.iter().filter(|requirement| requirement.needed_from <= needs).collect::<Vec<_>>())
}

/// Installs what lets a package carry less of the translator's LLVM. Call this once the translator is there.
#[cfg(target_os = "linux")]
pub fn try_for_archives() -> Result<()> {
    let is_met = || second_core_archive().is_none_or(|archive| archive.is_file());
    let archives = chosen("the static archives of the translator's LLVM", Needs::Dist, archives_package, is_met);
    obtain(&[&Requirement { is_optional: true, ..archives }])
}

fn obtain(requirements: &[&Requirement]) -> Result<()> {
    let missing = || requirements.iter().copied().filter(|requirement| !(requirement.is_met)()).collect::<Vec<_>>();
    let wanted = missing();
    if wanted.is_empty() {
        return Ok(());
    }
    eprintln!("Missing: {}", describe(&wanted));
    let outcome = install(&wanted);
    let (optional, left): (Vec<_>, Vec<_>) = missing().into_iter().partition(|requirement| requirement.is_optional);
    if !left.is_empty() {
        outcome?;
        bail!("still missing after the installation: {}", describe(&left));
    }
    if let Err(error) = outcome {
        eprintln!("Going on without {}: {error:#}", describe(&optional));
    }
    Ok(())
}

fn install(wanted: &[&Requirement]) -> Result<()> {
    let by_hand = || format!("sudo apt-get update && sudo apt-get install {}", package_names(wanted).join(" "));
    if !on_path("apt-get") {
        bail!(
            "install {} with your package manager, and run this again. On Debian:\n    {}",
            describe(wanted),
            by_hand()
        );
    }
    let prefix = way_to_be_root()
        .with_context(|| format!("installing needs root. Run this, and try again:\n    {}", by_hand()))?;
    let apt = |arguments: &[&str]| {
        let words = [
            prefix,
            &["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"],
            arguments,
        ]
        .concat();
        run(Command::new(words[0]).args(&words[1..]))
    };
    // One unreachable source fails the update, though the packages may come from another.
    if let Err(error) = apt(&["update"]) {
        eprintln!("warning: {error:#}");
    }
    let names = package_names(wanted);
    ensure!(!names.is_empty(), "apt has no package for {}", describe(wanted));
    let arguments = ["install", "--yes", "--no-install-recommends"].into_iter().chain(names.iter().map(String::as_str));
    apt(&arguments.collect::<Vec<_>>())
        .with_context(|| format!("cannot install the packages. By hand: `{}`", by_hand()))
}

fn describe(requirements: &[&Requirement]) -> String {
    requirements.iter().map(|requirement| requirement.what).collect::<Vec<_>>().join("; ")
}

fn package_names(requirements: &[&Requirement]) -> Vec<String> {
    let names = requirements.iter().flat_map(|requirement| match requirement.packages {
        Packages::Named(names) => names.iter().map(|&name| name.to_owned()).collect(),
        Packages::Chosen(choose) => choose(),
    });
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The names of the packages that apt knows and that start so.
fn in_apt(start: &str) -> Vec<String> {
    output_of("apt-cache", &["pkgnames", start]).unwrap_or_default().lines().map(str::to_owned).collect()
}

fn libclang_package() -> Vec<String> {
    let (known, name) = (in_apt("libclang1-"), |release: u32| format!("libclang1-{release}"));
    let found = LLVM.into_iter().chain((14..18).rev()).map(name).find(|name| known.contains(name));
    vec![found.unwrap_or(name(LLVM[0]))]
}

fn llvm_packages(release: u32) -> Vec<String> {
    vec![format!("clang-{release}"), format!("llvm-{release}")]
}

/// The release of LLVM to take from apt.
pub fn llvm_release() -> u32 {
    best_release(&[in_apt("clang-"), in_apt("llvm-")].concat())
}

/// One with a translator of its own comes first, since an older translator brings a second LLVM.
fn best_release(known: &[String]) -> u32 {
    let has_tools = |release: &u32| llvm_packages(*release).iter().all(|name| known.contains(name));
    let lacks_translator = |release: &u32| translators(*release).take(1).all(|name| !known.contains(&name));
    LLVM.into_iter().filter(has_tools).min_by_key(lacks_translator).unwrap_or(LLVM[0])
}

/// The packages of the translators whose output this release of LLVM can read, the best first.
pub fn translators(release: u32) -> impl Iterator<Item = String> {
    (OLDEST_TRANSLATOR..=release).rev().map(|release| format!("llvm-spirv-{release}"))
}

/// The best translator that apt has for the LLVM that is installed, or is about to be.
#[cfg(target_os = "linux")]
fn translator_package() -> Vec<String> {
    let release = Toolchain::installed().map_or_else(|_| llvm_release(), |toolchain| toolchain.release);
    let known = in_apt("llvm-spirv-");
    translators(release).filter(|name| known.contains(name)).take(1).collect()
}

/// What to put before a command to run it as root: nothing, or `sudo` if that needs no password or can ask for one.
fn way_to_be_root() -> Option<&'static [&'static str]> {
    if output_of("id", &["-u"]).as_deref() == Some("0") {
        return Some(&[]);
    }
    (on_path("sudo") && (stdin().is_terminal() || output_of("sudo", &["-n", "true"]).is_some())).then_some(&["sudo"])
}

fn on_path(program: &str) -> bool {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&name).is_file())
}

fn has_library(name: &str) -> bool {
    // The compiler prints the bare name back when it finds nothing.
    let found = output_of("cc", &[&format!("-print-file-name={name}")]);
    !cfg!(target_os = "linux") || found.is_some_and(|path| Path::new(&path).is_absolute())
}

/// A tool that the user has chosen is left to the driver, whose message says what is wrong with it.
#[cfg(target_os = "linux")]
fn has_llvm() -> bool {
    env::var_os("CLFORGE_CLANG").is_some() || Toolchain::installed().is_ok()
}

#[cfg(target_os = "linux")]
fn has_translator() -> bool {
    env::var_os("CLFORGE_LLVM_SPIRV").is_some() || Translator::installed().is_ok()
}

#[cfg(target_os = "linux")]
fn has_best_translator() -> bool {
    let is_best = |found: &Translator| {
        let no_better: Vec<_> = translators(found.release).collect();
        translator_package().iter().all(|name| no_better.contains(name))
    };
    env::var_os("CLFORGE_LLVM_SPIRV").is_some() || Translator::installed().is_ok_and(is_best)
}

/// The release of the system's translator, if it brings another LLVM than clang's.
#[cfg(target_os = "linux")]
fn second_release() -> Option<u32> {
    let (toolchain, translator) = (Toolchain::installed().ok()?, Translator::installed().ok()?);
    (translator.release != toolchain.release && translator.path.canonicalize().ok()?.starts_with("/usr"))
        .then_some(translator.release)
}

/// Where Debian puts one of that LLVM's static archives.
#[cfg(target_os = "linux")]
pub fn second_core_archive() -> Option<std::path::PathBuf> {
    Some(format!("/usr/lib/llvm-{}/lib/libLLVMCore.a", second_release()?).into())
}

#[cfg(target_os = "linux")]
fn archives_package() -> Vec<String> {
    second_release().map(|release| format!("llvm-{release}-dev")).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_with_a_translator_of_its_own_is_preferred() {
        let best = |names: &str| best_release(&names.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert_eq!(best("clang-19 llvm-19 clang-22 llvm-22 llvm-spirv-15"), 19);
        assert_eq!(best("clang-18 llvm-18 clang-19 llvm-19 llvm-spirv-18"), 18);
        assert_eq!(best("clang-19 clang-21 llvm-21 llvm-spirv-19"), 21);
    }
}
