//! Tests that need a process to themselves.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

/// Set in a child, to its role.
pub const CHILD: &str = "CLFORGE_TEST_CHILD";

pub fn role() -> Option<String> {
    env::var(CHILD).ok()
}

/// A process that runs the calling test again.
pub fn again(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--nocapture", "--quiet"]).env(CHILD, role);
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR"))).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// What a child that must succeed has printed, on both streams.
#[track_caller]
pub fn output(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("running 1 test"), "{}: {text}", output.status);
    text
}

/// Runs `test` in a new process with these variables set. The parent gets what it printed.
pub fn alone(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    if role().is_some() {
        test();
        return None;
    }
    Some(output(again("alone").envs(variables.iter().copied()).spawn().unwrap()))
}

/// The number of entries in a folder of `/proc/self`.
pub fn count(folder: &str) -> usize {
    fs::read_dir(Path::new("/proc/self").join(folder)).unwrap().count()
}

/// What `malloc` has handed out and not had back.
pub fn allocated_kib() -> usize {
    // SAFETY: this only reads the allocator's counters.
    let counters = unsafe { libc::mallinfo2() };
    (counters.uordblks + counters.hblkhd) >> 10
}

pub fn resident_kib() -> usize {
    // SAFETY: this only returns free memory to the system.
    unsafe { libc::malloc_trim(0) };
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

pub fn threads_called(name: &str) -> usize {
    let names = fs::read_dir("/proc/self/task")
        .unwrap()
        .filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names.filter(|found| found.trim_end() == name).count()
}

/// Runs `child` in a fork, and expects it to end well.
pub fn in_fork(child: impl FnOnce()) {
    // SAFETY: the other threads of this process are the driver's, and the test harness's, which is waiting.
    unsafe {
        let (process, mut status) = (libc::fork(), -1);
        if process == 0 {
            libc::alarm(120);
            libc::exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_err().into());
        }
        libc::waitpid(process, &mut status, 0);
        assert_eq!(status, 0);
    }
}
