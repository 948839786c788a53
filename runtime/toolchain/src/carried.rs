//! The LLVM that the wheel and the tarball carry, which lies beside the driver:
//!
//! ```text
//! bin/clforge
//! lib/clforge/libclforge_icd.so
//! lib/clforge/llvm/bin/clang-19
//! ```

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where a package that carries LLVM has it, under the package's prefix.
pub const CARRIED_LLVM: &str = "lib/clforge/llvm";
/// The files that have this code in them, under the same prefix. Any other program that links it carries no LLVM, and
/// must not run what a stranger has put near it.
const CARRIERS: [&str; 2] = ["lib/clforge/libclforge_icd.so", "bin/clforge"];

/// The folder of the carried tools, if this code was installed with any.
pub(crate) fn tools_folder() -> Option<PathBuf> {
    // `dladdr` would take a lock that the host may hold, and gives a path that may be relative.
    let maps = BufReader::new(File::open("/proc/self/maps").ok()?);
    let file = file_at(tools_folder as *const () as usize, maps)?;
    Some(prefix_of(&file)?.join(CARRIED_LLVM).join("bin")).filter(|folder| folder.is_dir())
}

fn prefix_of(file: &Path) -> Option<&Path> {
    let carrier = CARRIERS.iter().map(Path::new).find(|carrier| file.ends_with(carrier))?;
    file.ancestors().nth(carrier.components().count())
}

/// The file that is mapped at `address`. An upgrade may have replaced it since.
fn file_at(address: usize, maps: impl BufRead) -> Option<PathBuf> {
    let line = maps.split(b'\n').map_while(Result::ok).find(|line| covers(line, address) == Some(true))?;
    let path = &line[line.iter().position(|&byte| byte == b'/')?..];
    Some(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).into())
}

fn covers(line: &[u8], address: usize) -> Option<bool> {
    let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
    let [start, end] = [start, end].map(|digits| usize::from_str_radix(digits, 16).ok());
    Some((start?..end?).contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_driver_and_the_command_have_a_prefix() {
        let maps = "1000-2000 r-xp 00000000 fe:00 7    /opt/größe 1/bin/clforge\n\
                    2000-3000 r-xp 00000000 fe:00 8    /opt/b/lib/clforge/libclforge_icd.so (deleted)\n\
                    3000-4000 r-xp 00000000 fe:00 9    /tmp/bin/program\n\
                    4000-5000 rw-p 00000000 00:00 0\n";
        let prefix = |address| Some(prefix_of(&file_at(address, maps.as_bytes())?)?.to_owned());
        let expected = [Some("/opt/größe 1".into()), Some("/opt/b".into()), None, None, None];
        assert_eq!([0x1fff, 0x2000, 0x3000, 0x4000, 0x5000].map(prefix), expected);
    }
}
