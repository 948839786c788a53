//! The headers, outputs and tools that the tests share.

use clforge_generator::{Changes, Declarations, Facts, Model, Output};
use clforge_headers::{HeaderSet, Pin};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};
use tempfile::TempDir;

/// The folder that holds `CL/`: the pinned headers, or those in `CLFORGE_TEST_HEADERS`.
pub static HEADERS: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os("CLFORGE_TEST_HEADERS").map_or_else(|| Pin::built_in().obtain().unwrap(), PathBuf::from)
});
pub static DECLARATIONS: LazyLock<Declarations> = LazyLock::new(|| Declarations::read_folder(&HEADERS).unwrap());
pub static MODEL: LazyLock<Model> = LazyLock::new(|| Model::new(DECLARATIONS.clone(), &Facts::built_in()));

/// A scratch folder that holds one output of `model`.
pub fn written(model: &Model, output: Output) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let mut changes = Changes::default();
    changes.plan_folder(dir.path(), output.emit(model)).unwrap();
    changes.apply().unwrap();
    dir
}

/// A path below this file's folder.
pub fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator").join(path)
}

/// A scratch copy of the small headers in `fixtures/`, with `extension` as the text of `cl_ext.h`.
pub fn small_headers(extension: &str) -> TempDir {
    let mut headers = HeaderSet::read(&here("fixtures")).unwrap();
    if !extension.is_empty() {
        headers.files.insert("cl_ext.h".into(), extension.into());
    }
    let dir = tempfile::tempdir().unwrap();
    headers.write(dir.path()).unwrap();
    dir
}

/// Runs a command that must succeed, and returns what it prints.
pub fn stdout_of(command: &mut Command) -> String {
    let shown = format!("{:?} {:?}", command.get_program(), Vec::from_iter(command.get_args()));
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {shown}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{shown} failed:\n{stdout}{stderr}");
    stdout
}

pub fn clforge_gen() -> Command {
    Command::new(env!("CARGO_BIN_EXE_clforge-gen"))
}

/// Runs a command, and returns its exit code and all that it prints.
pub fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// The host's C or C++ compiler, as the `cc` crate finds it.
pub fn c_compiler(cpp: bool) -> Command {
    static HOST: LazyLock<String> = LazyLock::new(|| stdout_of(Command::new("rustc").args(["--print", "host-tuple"])));
    let mut build = cc::Build::new();
    build.cpp(cpp).host(HOST.trim()).target(HOST.trim()).opt_level(0).debug(false).cargo_metadata(false);
    build.get_compiler().to_command()
}

/// Every file below `dir`, with its bytes.
pub fn contents(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    files.map(|path| (path.strip_prefix(dir).unwrap().to_owned(), fs::read(&path).unwrap())).collect()
}

/// Compiles the Rust output in `dir`, which must give no warning.
pub fn check_rust(dir: &TempDir) {
    let arguments = "--edition=2024 --crate-type=lib --emit=metadata -Dwarnings --cfg=feature=\"beta\" src/lib.rs";
    stdout_of(Command::new("rustc").current_dir(dir).args(arguments.split(' ')));
}
