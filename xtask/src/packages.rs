//! Obtains the system packages that a task needs: with apt where that is allowed, or else by saying what to install.

use crate::workspace::{output_of, run};
use anyhow::{Context, Result, bail, ensure};
use std::env;
use std::io::{IsTerminal, stdin};
use std::path::Path;
use std::process::Command;

/// How much a task needs. Each includes the ones before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Needs {
    Regen,
    Demo,
    Test,
}

/// Something that must be installed, however it got there.
struct Requirement {
    what: &'static str,
    needed_from: Needs,
    is_met: fn() -> bool,
    /// Debian's packages for it. `N` stands for the first of `releases` that apt has.
    packages: &'static [&'static str],
    releases: &'static [u32],
}

const fn plain(
    what: &'static str,
    needed_from: Needs,
    packages: &'static [&'static str],
    is_met: fn() -> bool,
) -> Requirement {
    Requirement { what, needed_from, is_met, packages, releases: &[] }
}

const REQUIREMENTS: &[Requirement] = &[
    Requirement {
        releases: &[19, 20, 21, 22, 18, 17, 16, 15, 14],
        ..plain("libclang", Needs::Regen, &["libclang1-N"], clforge_generator::has_libclang)
    },
    plain("curl or a conda client, to obtain the headers", Needs::Regen, &["curl", "ca-certificates"], || {
        env::var_os("CLFORGE_HEADERS").is_some() || ["curl", "micromamba", "mamba", "conda"].into_iter().any(on_path)
    }),
    #[cfg(target_os = "linux")]
    Requirement {
        releases: &[19, 20, 21, 22],
        ..plain("clang, opt and llc of LLVM 19 to 22", Needs::Demo, &["clang-N", "llvm-N"], has_llvm)
    },
    plain("the OpenCL ICD loader", Needs::Demo, &["ocl-icd-libopencl1"], || has_library("libOpenCL.so.1")),
    plain("the ICD loader's link library", Needs::Test, &["ocl-icd-opencl-dev"], || has_library("libOpenCL.so")),
    plain("clinfo", Needs::Test, &["clinfo"], || on_path("clinfo")),
    #[cfg(target_os = "linux")]
    Requirement {
        releases: &[19, 18, 17, 16, 15],
        ..plain("llvm-spirv", Needs::Test, &["llvm-spirv-N"], has_translator)
    },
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
    let missing = || REQUIREMENTS.iter().filter(|r| r.needed_from <= needs && !(r.is_met)()).collect::<Vec<_>>();
    let wanted = missing();
    if wanted.is_empty() {
        return Ok(());
    }
    eprintln!("Missing: {}", describe(&wanted));
    let by_hand = || format!("sudo apt-get update && sudo apt-get install {}", package_names(&wanted).join(" "));
    if !on_path("apt-get") {
        bail!(
            "install {} with your package manager, and run this again. On Debian:\n    {}",
            describe(&wanted),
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
    let names = package_names(&wanted);
    let arguments = ["install", "--yes", "--no-install-recommends"].into_iter().chain(names.iter().map(String::as_str));
    apt(&arguments.collect::<Vec<_>>())
        .with_context(|| format!("cannot install the packages. By hand: `{}`", by_hand()))?;
    let left = missing();
    ensure!(left.is_empty(), "still missing after the installation: {}", describe(&left));
    Ok(())
}

fn describe(requirements: &[&Requirement]) -> String {
    requirements.iter().map(|requirement| requirement.what).collect::<Vec<_>>().join("; ")
}

fn package_names(requirements: &[&Requirement]) -> Vec<String> {
    let names = |requirement: &&Requirement| {
        let of_release = |release: &u32| {
            requirement.packages.iter().map(|name| name.replace('N', &release.to_string())).collect::<Vec<_>>()
        };
        let apt_has = |name: &String| output_of("apt-cache", &["show", name]).is_some_and(|record| !record.is_empty());
        let available = requirement.releases.iter().map(of_release).find(|names| names.iter().all(apt_has));
        available.unwrap_or_else(|| of_release(requirement.releases.first().unwrap_or(&0)))
    };
    requirements.iter().flat_map(names).collect()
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
    env::var_os("CLFORGE_CLANG").is_some() || clforge_toolchain::Toolchain::installed().is_ok()
}

#[cfg(target_os = "linux")]
fn has_translator() -> bool {
    env::var_os("CLFORGE_LLVM_SPIRV").is_some() || clforge_toolchain::Translator::installed().is_ok()
}
