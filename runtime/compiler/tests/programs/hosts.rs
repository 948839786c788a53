//! What depends on a process's environment. Each test runs itself again as a host program with a role to play.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use clforge_compiler::abi::Variant;
use clforge_compiler::{ErrorKind, Options, Program};
use tempfile::TempDir;

use crate::{answer, answering, build};

pub const NO_LLVM: (&str, &str) = ("CLFORGE_CLANG", "/no/such/clang");
const NO_CACHE: (&str, &str) = ("CLFORGE_CACHE_MIB", "0");

/// The role of this process, if a test started it.
pub fn role() -> Option<String> {
    env::var("CLFORGE_TEST_ROLE").ok()
}

/// A current folder and a cache for hosts to share.
pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn start(&self, role: &str, variables: &[(&str, &str)]) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap()]).current_dir(&self.0).stdout(Stdio::piped());
        command.env("CLFORGE_TEST_ROLE", role).env("CLFORGE_CACHE_DIR", self.path("cache")).env_remove(NO_CACHE.0);
        command.envs(variables.iter().copied()).spawn().unwrap()
    }

    pub fn run(&self, role: &str, variables: &[(&str, &str)]) {
        expect_success(self.start(role, variables));
    }

    /// Installs a clang that runs the shell command `first`, and returns its path.
    fn wrap_clang(&self, first: &str) -> String {
        let real = clforge_compiler::toolchain().unwrap();
        let clang = self.path(&format!("bin/clang-{}", real.release));
        fs::create_dir_all(self.path("lib/clang")).unwrap();
        fs::create_dir(self.path("bin")).unwrap();
        symlink(&real.resources, self.path(&format!("lib/clang/{}", real.release))).unwrap();
        symlink(&real.opt, self.path("bin/opt")).unwrap();
        symlink(&real.llc, self.path("bin/llc")).unwrap();
        fs::write(&clang, format!("#!/bin/sh\n{first}\nexec '{}' \"$@\"\n", real.clang.display())).unwrap();
        fs::set_permissions(&clang, fs::Permissions::from_mode(0o755)).unwrap();
        clang.to_str().unwrap().to_owned()
    }
}

fn expect_success(host: Child) {
    let output = host.wait_with_output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{}\n{report}", output.status);
}

pub fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| condition() || (thread::sleep(Duration::from_millis(10)), false).1)
}

/// Checks that `is_right` holds in a fork of this process.
pub fn in_fork(is_right: impl FnOnce() -> bool) {
    // SAFETY: the child never returns into the test harness, whose other threads it lacks.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let right = std::panic::catch_unwind(std::panic::AssertUnwindSafe(is_right));
            libc::_exit(if matches!(right, Ok(true)) { 0 } else { 1 });
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0);
    }
}

fn build_and_run(value: i32) {
    assert_eq!(answer(&build(&answering(value), "").unwrap(), "k"), value);
}

#[test]
fn a_machine_without_llvm_runs_what_is_cached() {
    match role().as_deref() {
        Some("warm") => build_and_run(1),
        Some(_) => {
            build_and_run(1);
            let error = build(&answering(2), "").unwrap_err();
            assert!(error.kind == ErrorKind::CompilerNotAvailable && error.log.contains("apt install"), "{error}");
        }
        None => {
            let site = Site::new();
            site.run("warm", &[]);
            site.run("bare", &[NO_LLVM]);
        }
    }
}

#[test]
fn a_machine_without_llvm_or_a_cache_runs_a_binary() {
    match role().as_deref() {
        Some("save") => fs::write("saved", build(&answering(3), "").unwrap().to_binary().unwrap()).unwrap(),
        Some(_) => {
            let program = Program::from_binary(&fs::read("saved").unwrap()).unwrap();
            assert_eq!(answer(&program.rebuild(&Options::default()).unwrap(), "k"), 3);
        }
        None => {
            let site = Site::new();
            site.run("save", &[NO_CACHE]);
            site.run("load", &[NO_CACHE, NO_LLVM]);
            assert!(!site.path("cache").exists());
        }
    }
}

#[test]
fn a_binary_for_another_cpu_is_compiled_again() {
    use clforge_compiler::Isa;
    let targets = Isa::supported();
    match role().as_deref() {
        Some("save") => fs::write("saved", build(&answering(4), "").unwrap().to_binary().unwrap()).unwrap(),
        Some(_) => {
            let program = Program::from_binary(&fs::read("saved").unwrap()).unwrap();
            assert_eq!(program.kernel("k").unwrap().cached_code(&Variant::baseline()).is_some(), targets.len() == 1);
            assert_eq!(answer(&program, "k"), 4);
        }
        None => {
            let site = Site::new();
            site.run("save", &[("CLFORGE_ISA", targets[0].name())]);
            site.run("load", &[("CLFORGE_ISA", targets.last().unwrap().name())]);
        }
    }
}

#[test]
fn hosts_that_share_a_cache_compile_once_though_the_first_is_killed() {
    if role().is_some() {
        return build_and_run(5);
    }
    let site = Site::new();
    // The first run hangs for as long as its host lives.
    let clang = site.wrap_clang(
        "echo >> runs; if mkdir first 2> /dev/null; then while kill -0 $PPID; do sleep 0.05; done; exit; fi",
    );
    let mut first = site.start("rank", &[("CLFORGE_CLANG", &clang)]);
    assert!(eventually(|| site.path("first").exists()));
    let others = [(); 3].map(|()| site.start("rank", &[("CLFORGE_CLANG", &clang)]));
    thread::sleep(Duration::from_millis(200));
    first.kill().unwrap();
    first.wait().unwrap();
    others.into_iter().for_each(expect_success);
    assert_eq!(fs::read_to_string(site.path("runs")).unwrap(), "\n\n");
}

#[test]
fn a_relative_header_is_followed_through_the_cache() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    fs::create_dir_all("-early").unwrap();
    for (value, file) in [(1, "value.h"), (2, "value.h"), (3, "-early/value.h")] {
        fs::write(file, format!("#define VALUE {value}")).unwrap();
        // A header that was written a moment ago is not trusted to the cache at all.
        thread::sleep(Duration::from_millis(30));
        let program = build(&format!("#include \"value.h\"\n{}", answering("VALUE")), "-I -early").unwrap();
        assert_eq!(answer(&program, "k"), value);
    }
}

#[test]
fn a_source_that_never_finishes_meets_the_time_limit() {
    if role().is_none() {
        return Site::new().run("host", &[("CLFORGE_COMPILE_SECONDS", "1")]);
    }
    let doublings: String = (1..60).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).collect();
    let error = build(&format!("#define M0\n{doublings}M59"), "").unwrap_err();
    assert!(error.kind == ErrorKind::Limit && error.log.contains("limit"), "{error}");
}

#[test]
fn builds_work_whatever_the_host_does_with_signals_and_standard_input() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    // SAFETY: this process runs only this test, and nothing in it reads standard input.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::close(0);
    }
    build_and_run(6);
    let error = build(&answering("undeclared"), "").unwrap_err();
    assert!(error.kind == ErrorKind::Compile && error.log.contains("undeclared"), "{error}");
}

#[test]
fn a_fork_and_its_parent_both_go_on_compiling() {
    if role().is_none() {
        return Site::new().run("host", &[NO_CACHE]);
    }
    // The fork happens while an `llc` waits for this program's kernel.
    let program = build(&answering(7), "").unwrap();
    in_fork(|| answer(&program, "k") == 7);
    assert_eq!(answer(&program, "k"), 7);
}

#[test]
fn builds_leave_no_child_descriptor_or_code_behind() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    let census = || {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let count = |folder| fs::read_dir(Path::new("/proc/self").join(folder)).unwrap().count();
        (count("fd"), count("task"), maps.matches(" r-xp 00000000 00:00 0 ").count())
    };
    let before = census();
    for value in 10..14 {
        build_and_run(value);
    }
    build("syntax error", "").unwrap_err();
    assert!(eventually(|| census() == before), "{:?} after {before:?}", census());
    // SAFETY: a null status is allowed.
    assert_eq!(unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) }, -1, "a child remains");
}
