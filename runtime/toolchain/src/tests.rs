//! The shell stands in for a tool. Tests that watch a helper ask for a time limit of their own, and so get their own.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};

use crate::{Caps, Invocation, MemoryFile, Output, RunError};

fn shell(script: &str) -> Invocation {
    shell_for(60, script)
}

fn shell_for(seconds: u32, script: &str) -> Invocation {
    let caps = Caps { seconds, memory_bytes: 1 << 30, output_bytes: 4 << 20 };
    Invocation { tool: "/bin/sh".into(), arguments: vec!["-c".into(), script.into()], caps }
}

fn run(script: &str, input: &[u8]) -> Result<Output, RunError> {
    shell(script).start(&[])?.finish(input)
}

fn printed(invocation: &Invocation, files: &[&MemoryFile]) -> String {
    let output = invocation.start(files).unwrap().finish(b"\n").unwrap();
    assert_eq!(output.messages, "");
    String::from_utf8(output.product.unwrap()).unwrap().trim().to_owned()
}

/// The process that a job with this time limit is a child of.
fn parent(seconds: u32) -> u32 {
    printed(&shell_for(seconds, "echo $PPID"), &[]).parse().unwrap()
}

fn start_helper(seconds: u32) -> u32 {
    assert_eq!(parent(seconds), std::process::id());
    let helper = parent(seconds);
    assert_ne!(helper, std::process::id());
    helper
}

#[track_caller]
fn eventually(happened: impl Fn() -> bool) {
    assert!((0..12_000).any(|_| happened() || (thread::sleep(Duration::from_millis(5)), false).1), "it never happened");
}

fn is_running(process: impl std::fmt::Display) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|status| !status.contains(") Z "))
}

fn written(file: &MemoryFile) -> String {
    eventually(|| file.contents().unwrap().ends_with(b"\n"));
    String::from_utf8(file.contents().unwrap()).unwrap().trim().to_owned()
}

#[test]
fn input_larger_than_a_socket_buffer_arrives_whole() {
    let input: Vec<u8> = (0..=250).cycle().take(3 << 20).collect();
    for _as_child_and_as_fork in 0..2 {
        assert!(shell_for(61, "cat").start(&[]).unwrap().finish(&input).unwrap().product.unwrap() == input);
    }
}

#[test]
fn a_tool_that_reads_nothing_reports_its_own_failure() {
    for _as_child_and_as_fork in 0..2 {
        let child = shell_for(62, "echo half; echo broken >&2; exit 1").start(&[]).unwrap();
        let output = child.finish(&vec![0; 3 << 20]).unwrap();
        assert_eq!((output.product, output.messages.as_str()), (None, "broken\n"));
    }
}

#[test]
fn a_tool_has_the_files_that_it_was_given_and_none_of_the_hosts() {
    let hosts = File::open("/dev/null").unwrap();
    fcntl_setfd(&hosts, FdFlags::empty()).unwrap();
    // The last is more than a helper can be sent.
    for count in [3, 0, 3, 200, 300] {
        let files: Vec<_> = (0..count).map(|n| MemoryFile::new(format!("{n},").as_bytes()).unwrap()).collect();
        let paths: Vec<_> = files.iter().map(MemoryFile::path).collect();
        let script = format!("cat /dev/null {}; ! test -e /proc/$$/fd/{}", paths.join(" "), hosts.as_raw_fd());
        let expected: String = (0..count).map(|n| format!("{n},")).collect();
        assert_eq!(printed(&shell_for(63, &script), &files.iter().rev().collect::<Vec<_>>()), expected);
    }
}

#[test]
fn caps_and_crashes_are_told_apart() {
    start_helper(1);
    assert!(matches!(shell_for(1, "while :; do :; done").start(&[]).unwrap().finish(b""), Err(RunError::Time(1))));
    assert!(matches!(run("read _; exec yes", b"\n"), Err(RunError::Output(_))));
    assert!(matches!(run("kill -9 $$", b""), Err(RunError::Crash { signal: 9, .. })));
    for _as_child_and_as_fork in 0..2 {
        assert_eq!(printed(&shell_for(64, "read _; ulimit -d; ulimit -t"), &[]), "1048576\n64");
    }
}

#[test]
fn dropping_a_job_leaves_no_process() {
    for _as_child_and_as_fork in 0..2 {
        let id = MemoryFile::new(b"").unwrap();
        let child = shell_for(65, &format!("echo $$ > {}; exec sleep 600", id.path())).start(&[&id]).unwrap();
        let entry = PathBuf::from(format!("/proc/{}", written(&id)));
        assert!(entry.exists());
        drop(child);
        eventually(|| !entry.exists());
    }
}

#[test]
fn a_killed_tool_is_run_again_from_the_start() {
    let folder = tempfile::tempdir().unwrap();
    for signal in ["KILL", "TERM", "SEGV"] {
        let (log, mark) = (MemoryFile::new(b"before\n").unwrap(), folder.path().join(signal));
        let script = format!("cat; echo ran >> {}; ! mkdir {mark:?} 2> /dev/null || kill -{signal} $$", log.path());
        let output = shell_for(66, &script).start(&[&log]).unwrap().finish(b"input").unwrap();
        assert!(mark.exists());
        assert_eq!((output.product.unwrap(), log.contents().unwrap()), (b"input".into(), b"before\nran\n".into()));
    }
}

#[test]
fn a_helper_serves_every_later_job_and_holds_nothing() {
    let helper = start_helper(67);
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| assert_eq!(parent(67), helper))));
    let entry = |name: &str| PathBuf::from(format!("/proc/{helper}/{name}"));
    // Its control socket, and what tells it that the host or a job has ended.
    eventually(|| fs::read_dir(entry("fd")).unwrap().count() == 3);
    assert_eq!(fs::read_link(entry("cwd")).unwrap(), Path::new("/"));
    assert!(fs::read_to_string(entry("limits")).unwrap().contains(" 1073741824 "));
    let folder = std::env::current_dir().unwrap();
    assert_eq!(printed(&shell_for(67, "pwd -P; echo $LD_PRELOAD"), &[]), folder.to_str().unwrap());
    eventually(|| !is_running(helper));
}

#[test]
fn the_first_job_of_a_preloaded_tool_is_a_fork_already() {
    shell_for(71, "unused").preload();
    let helper = parent(71);
    assert!(helper != std::process::id() && parent(71) == helper);
}

#[test]
fn a_helper_that_dies_loses_no_job_and_is_replaced() {
    let (helper, id) = (start_helper(68), MemoryFile::new(b"").unwrap());
    let child = shell_for(68, &format!("echo $$ > {}; cat", id.path())).start(&[&id]).unwrap();
    let job = written(&id);
    kill_process(Pid::from_raw(helper as i32).unwrap(), Signal::KILL).unwrap();
    eventually(|| !is_running(helper) && !is_running(&job));
    assert_eq!(child.finish(b"whole").unwrap().product.unwrap(), b"whole");
    assert_ne!(start_helper(68), helper);
}

#[test]
fn a_job_has_the_priority_of_the_thread_that_starts_it() {
    start_helper(69);
    let niceness = || printed(&shell_for(69, "nice"), &[]);
    let usual = niceness();
    let lowered = thread::spawn(move || {
        rustix::process::setpriority_process(None, 19).unwrap();
        [niceness(), niceness()]
    });
    assert_eq!((lowered.join().unwrap(), niceness()), (["19".into(), "19".into()], usual));
}

#[test]
fn a_script_runs_as_a_plain_child() {
    let folder = tempfile::tempdir().unwrap();
    let (draft, tool) = (folder.path().join("draft"), folder.path().join("tool"));
    fs::write(&draft, "#!/bin/sh\necho $PPID $1").unwrap();
    // Another process writes the script: one that this process has had open could be busy in another test's child.
    run(&format!("cp {draft:?} {tool:?}"), b"").unwrap();
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    for word in ["one", "two"] {
        let invocation = Invocation { tool: tool.clone(), arguments: vec![word.into()], ..shell("") };
        assert_eq!(printed(&invocation, &[]), format!("{} {word}", std::process::id()));
    }
}

#[test]
fn a_tool_that_cannot_become_a_helper_runs_as_a_plain_child() {
    // It is linked statically, so nothing can be preloaded into it.
    let ldconfig =
        |argument: &str| Invocation { tool: "/sbin/ldconfig".into(), arguments: vec![argument.into()], ..shell("") };
    let refusal = ldconfig("--no-such-option").start(&[]).unwrap().finish(b"").unwrap();
    assert!(refusal.product.is_none() && refusal.messages.contains("no-such-option"), "{refusal:?}");
    let preloaded = Invocation { caps: Caps { seconds: 70, ..shell("").caps }, ..ldconfig("--version") };
    preloaded.preload();
    for invocation in [&preloaded, &preloaded, &ldconfig("--version")] {
        assert!(printed(invocation, &[]).contains("ldconfig"));
    }
}
