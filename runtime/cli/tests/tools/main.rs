//! gdb, `perf`'s files and the commands that run other programs, on a C program behind the system's ICD loader.
#![cfg(all(feature = "cpu", target_os = "linux"))]

mod front_doors;
mod gdb;
mod profile;
mod symbols;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

const CLFORGE: &str = env!("CARGO_BIN_EXE_clforge");
const VARIABLES: &str = include_str!("variables.cl");

static HOST: LazyLock<PathBuf> = LazyLock::new(|| {
    let host = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools-host");
    let mut compiler = Command::new("cc");
    compiler.args(["-g", "-o"]).arg(&host).arg("-I").arg(clforge_headers::Pin::built_in().obtain().unwrap());
    compiler.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/host.c"), "-lOpenCL"]);
    assert!(compiler.status().unwrap().success());
    host
});

/// A folder with `k.cl` in it, and a cache of its own. Its name needs quoting everywhere.
struct Folder(TempDir);

/// How a command has ended.
struct Ended {
    code: Option<i32>,
    /// Both streams.
    text: String,
}

impl Folder {
    fn new(kernel: &str) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("größe \"a\\b' ").tempdir().unwrap());
        folder.write("k.cl", kernel);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a line of the shell, in which `$CLFORGE` and `$PROGRAM` are the command and the host program.
    fn shell(&self, line: &str) -> Ended {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(&self.0);
        shell.env("CLFORGE", CLFORGE).env("PROGRAM", &*HOST).env("CLFORGE_CACHE_DIR", self.path("cache"));
        shell.env("CLFORGE_DRIVER", env::current_exe().unwrap().with_file_name("libclforge_icd.so"));
        let output = shell.output().unwrap();
        Ended { code: output.status.code(), text: String::from_utf8_lossy(&output.stdout).into_owned() }
    }

    /// What the host program prints with these arguments.
    #[track_caller]
    fn results(&self, arguments: &str) -> String {
        self.shell(&format!("$CLFORGE exec $PROGRAM {arguments}")).expect(0, &["out: "]).text
    }
}

impl Ended {
    /// Asserts the status, and that the text has these parts in this order.
    #[track_caller]
    fn expect(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        let mut rest = &*self.text;
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else { panic!("`{part}` is missing from:\n{}", self.text) };
            rest = after;
        }
        self
    }
}
