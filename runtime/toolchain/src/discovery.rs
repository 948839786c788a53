//! Finds the tools by looking at files, because starting clang to ask its version costs as much as a small build.

use std::env;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{Caps, Invocation, Sharing, carried};

/// The LLVM releases that clforge is known to work with.
pub const RELEASES: RangeInclusive<u32> = 18..=22;
/// Later releases are tried too, when none of those is installed.
const UNTESTED: RangeInclusive<u32> = *RELEASES.end() + 1..=*RELEASES.end() + 12;
/// The release that messages tell users to install.
const ADVISED: u32 = 19;
/// The first translator that writes opaque pointers.
const OLDEST_TRANSLATOR: u32 = 15;
const QUESTION_CAPS: Caps = Caps { seconds: 5, memory_bytes: 1 << 30, output_bytes: 1 << 20 };

/// clang, `opt` and `llc` of one LLVM release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// LLVM's major version.
    pub release: u32,
    /// The front end.
    pub clang: PathBuf,
    /// The optimiser.
    pub opt: PathBuf,
    /// The code generator.
    pub llc: PathBuf,
    /// The folder whose `include` holds clang's OpenCL header.
    pub resources: PathBuf,
    /// Changes when clang is updated, and is the same on all machines that have the same package.
    pub identity: String,
}

/// Khronos' `llvm-spirv`, which turns SPIR-V into LLVM IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translator {
    /// The major version of the LLVM that it was built with.
    pub release: u32,
    /// The executable.
    pub path: PathBuf,
}

/// A tool is missing. The message says what to install.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NotFound {
    /// The search found no complete toolchain.
    #[error(
        "clang, opt and llc of one LLVM release, {first} or later, were not found. Install them (on Debian and \
         Ubuntu: `apt install clang-{ADVISED} llvm-{ADVISED}`), or set CLFORGE_CLANG to the path of clang",
        first = RELEASES.start()
    )]
    Toolchain,
    /// The user's choice is no use.
    #[error(
        "CLFORGE_CLANG is `{}`, which is not a clang of LLVM {first} or later with opt and llc beside it. Correct it, \
         or unset it and install them (on Debian and Ubuntu: `apt install clang-{ADVISED} llvm-{ADVISED}`)",
        .0.display(), first = RELEASES.start()
    )]
    ChosenClang(PathBuf),
    /// There is no translator whose output the toolchain, of this release, can read.
    #[error(
        "llvm-spirv of LLVM {OLDEST_TRANSLATOR} to {0} was not found. Install it (on Debian and Ubuntu: `apt install \
         llvm-spirv-{0}`, or else the newest before that), or set CLFORGE_LLVM_SPIRV to its path"
    )]
    Translator(u32),
}

impl Toolchain {
    /// The clang that `CLFORGE_CLANG` names, or else the first beside the driver, on `PATH` or in `/usr/lib/llvm-N/bin`.
    ///
    /// Only success is remembered, so a running program notices tools that are installed later.
    pub fn installed() -> Result<&'static Self, NotFound> {
        static FOUND: OnceLock<Toolchain> = OnceLock::new();
        remember(&FOUND, || Self::search(chosen("CLFORGE_CLANG"), &search_folders()))
    }

    fn search(chosen: Option<PathBuf>, folders: &[PathBuf]) -> Result<Self, NotFound> {
        match chosen {
            Some(clang) => {
                locate(&clang, folders).and_then(|found| Self::at(&found)).ok_or(NotFound::ChosenClang(clang))
            }
            None => {
                let among = |releases: RangeInclusive<u32>| {
                    let mut found = candidates("clang", releases.clone(), folders).filter_map(|clang| Self::at(&clang));
                    found.find(|toolchain| releases.contains(&toolchain.release))
                };
                among(RELEASES).or_else(|| among(UNTESTED)).ok_or(NotFound::Toolchain)
            }
        }
    }

    fn at(named: &Path) -> Option<Self> {
        let clang = named.canonicalize().ok()?;
        let folder = clang.parent()?;
        let (release, resources) = resources(&clang)?;
        let beside = |tool| candidates(tool, release..=release, &[folder.to_owned()]).next();
        let (opt, llc) = (beside("opt")?, beside("llc")?);
        let file = clang.metadata().ok()?;
        let identity = format!("clang {release}, {} bytes, dated {}", file.len(), file.mtime());
        Some(Self { release, clang, opt, llc, resources, identity })
    }
}

/// The release and resource folder of a real `clang`, not a link. Fedora keeps them outside the release's own prefix.
fn resources(clang: &Path) -> Option<(u32, PathBuf)> {
    let folder = clang.parent()?;
    let prefix = folder.parent()?;
    RELEASES.rev().chain(UNTESTED).find_map(|release| {
        folder.join(format!("clang-{release}")).canonicalize().ok().filter(|numbered| numbered == clang)?;
        let libraries = [prefix.join("lib"), prefix.join("lib64"), PathBuf::from("/usr/lib")];
        let mut folders = libraries.iter().map(|library| library.join(format!("clang/{release}")));
        Some((release, folders.find(|folder| folder.join("include/opencl-c-base.h").is_file())?))
    })
}

impl Translator {
    /// The translator that `CLFORGE_LLVM_SPIRV` names, or else the newest beside clang or on `PATH`.
    pub fn installed() -> Result<&'static Self, NotFound> {
        static FOUND: OnceLock<Translator> = OnceLock::new();
        remember(&FOUND, || Self::search(chosen("CLFORGE_LLVM_SPIRV"), Toolchain::installed()?, search_folders()))
    }

    fn search(chosen: Option<PathBuf>, toolchain: &Toolchain, mut folders: Vec<PathBuf>) -> Result<Self, NotFound> {
        // LLVM reads the bitcode of older releases, but not of newer ones.
        let releases = OLDEST_TRANSLATOR..=toolchain.release;
        folders.splice(..0, toolchain.clang.parent().map(Path::to_owned));
        let paths: Vec<_> = match chosen {
            Some(path) => locate(&path, &folders).into_iter().collect(),
            None => candidates("llvm-spirv", releases.clone(), &folders).collect(),
        };
        let usable = paths.into_iter().filter_map(Self::at).filter(|found| releases.contains(&found.release));
        usable.rev().max_by_key(|found| found.release).ok_or(NotFound::Translator(toolchain.release))
    }

    fn at(path: PathBuf) -> Option<Self> {
        let real = path.canonicalize().ok()?;
        let from_name = || release_in(real.file_name()?, "llvm-spirv-");
        let from_library = || {
            let library = real.parent()?.with_file_name("lib/libLLVMSPIRVLib.so").canonicalize().ok()?;
            release_in(library.file_name()?, "libLLVMSPIRVLib.so.")
        };
        let from_answer = || {
            let question = Invocation {
                tool: path.clone(),
                arguments: vec!["--version".into()],
                caps: QUESTION_CAPS,
                sharing: Sharing::Never,
            };
            let answer = String::from_utf8(question.start(&[]).ok()?.finish(&[]).ok()?.product?).ok()?;
            answer.split_once("LLVM version ")?.1.split('.').next()?.parse().ok()
        };
        Some(Self { release: from_name().or_else(from_library).or_else(from_answer)?, path })
    }
}

/// The major version that follows `prefix` in a file's name.
fn release_in(name: &OsStr, prefix: &str) -> Option<u32> {
    name.to_str()?.strip_prefix(prefix)?.split('.').next()?.parse().ok()
}

/// Searches outside the cell's lock, so that a fork during the search leaves nothing locked.
fn remember<T>(cell: &OnceLock<T>, search: impl FnOnce() -> Result<T, NotFound>) -> Result<&T, NotFound> {
    match cell.get() {
        Some(found) => Ok(found),
        None => search().map(|found| cell.get_or_init(|| found)),
    }
}

fn chosen(variable: &str) -> Option<PathBuf> {
    clforge_guest::variable(variable).map(PathBuf::from)
}

/// Relative entries of `PATH` are skipped: what a build runs must not depend on the host's current folder.
fn search_folders() -> Vec<PathBuf> {
    let path = clforge_guest::variable("PATH").unwrap_or_default();
    let packaged = RELEASES.rev().chain(UNTESTED).map(|release| PathBuf::from(format!("/usr/lib/llvm-{release}/bin")));
    let on_path = env::split_paths(&path).filter(|folder| folder.is_absolute());
    carried::tools_folder().into_iter().chain(on_path).chain(packaged).collect()
}

/// Finds a program as a shell does: a bare name is looked up in `folders`.
fn locate(program: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    match program.components().count() {
        1 => folders.iter().map(|folder| folder.join(program)).find(|path| is_executable(path)),
        _ => std::path::absolute(program).ok().filter(|path| is_executable(path)),
    }
}

/// The executables named `tool-N`, newest first, or `tool`, folder by folder.
fn candidates(tool: &str, releases: RangeInclusive<u32>, folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let names = move || releases.clone().rev().map(move |release| format!("{tool}-{release}")).chain([tool.to_owned()]);
    folders.iter().flat_map(move |folder| names().map(|name| folder.join(name))).filter(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// Lays out an LLVM installation under `root` and returns its `bin` folder.
    fn install(root: &Path, release: u32, tools: &[&str]) -> PathBuf {
        let prefix = root.canonicalize().unwrap().join(format!("llvm é {release}"));
        let (bin, include) = (prefix.join("bin"), prefix.join(format!("lib/clang/{release}/include")));
        fs::create_dir_all(&bin).unwrap();
        fs::create_dir_all(&include).unwrap();
        fs::write(include.join("opencl-c-base.h"), "").unwrap();
        for tool in tools.iter().chain(&["clang"]) {
            fs::write(bin.join(tool), "").unwrap();
            fs::set_permissions(bin.join(tool), fs::Permissions::from_mode(0o755)).unwrap();
        }
        symlink("clang", bin.join(format!("clang-{release}"))).unwrap();
        bin
    }

    #[test]
    fn old_and_incomplete_releases_are_passed_over() {
        let root = tempfile::tempdir().unwrap();
        let releases: [(u32, &[&str]); 3] = [(14, &["opt", "llc"]), (22, &["opt"]), (20, &["opt", "llc-20"])];
        let folders = releases.map(|(release, tools)| install(root.path(), release, tools));
        let found = Toolchain::search(None, &folders).unwrap();
        assert_eq!((found.release, found.llc), (20, folders[2].join("llc-20")));
        assert!(Toolchain::search(None, &folders[..2]).unwrap_err().to_string().contains("apt install clang-19"));
    }

    #[test]
    fn a_newer_release_is_tried_when_no_known_one_is_there() {
        let root = tempfile::tempdir().unwrap();
        let folders = [24, 18].map(|release| install(root.path(), release, &["opt", "llc"]));
        assert_eq!(Toolchain::search(None, &folders).unwrap().release, 18);
        assert_eq!(Toolchain::search(None, &folders[..1]).unwrap().release, 24);
    }

    #[test]
    fn a_chosen_clang_is_never_replaced_by_another() {
        let root = tempfile::tempdir().unwrap();
        let folders = [21, 19].map(|release| install(root.path(), release, &["opt", "llc"]));
        assert_eq!(Toolchain::search(Some("clang-19".into()), &folders).unwrap().release, 19);
        let error = Toolchain::search(Some("/no/such/clang".into()), &folders).unwrap_err();
        assert!(error.to_string().contains("/no/such/clang"));
    }

    #[test]
    fn the_translator_is_the_newest_that_the_toolchain_can_read() {
        let root = tempfile::tempdir().unwrap();
        let tools = ["opt", "llc", "llvm-spirv-15", "llvm-spirv-18", "llvm-spirv-21"];
        let toolchain = Toolchain::search(None, &[install(root.path(), 19, &tools)]).unwrap();
        assert_eq!(Translator::search(None, &toolchain, Vec::new()).unwrap().release, 18);
        assert!(Translator::search(Some("llvm-spirv-21".into()), &toolchain, Vec::new()).is_err());
    }
}
