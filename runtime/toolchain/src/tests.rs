//! The shell stands in for a tool. Tests that watch a helper ask for a time limit of their own, and so get their own.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};

use crate::{Caps, Invocation, MemoryFile, Output, RunError, Sharing, TO_STANDARD_OUTPUT, Toolchain};

fn shell(script: &str) -> Invocation {
    shell_for(60, script)
}

fn shell_for(seconds: u32, script: &str) -> Invocation {
    let caps = Caps { seconds, memory_bytes: 1 << 30, output_bytes: 4 << 20 };
    Invocation { tool: "/bin/sh".into(), arguments: vec!["-c".into(), script.into()], caps, sharing: Sharing::Never }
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
    for _with_a_new_helper_and_an_old in 0..2 {
        assert!(shell_for(61, "cat").start(&[]).unwrap().finish(&input).unwrap().product.unwrap() == input);
    }
}

#[test]
fn a_tool_that_reads_nothing_reports_its_own_failure() {
    for _with_a_new_helper_and_an_old in 0..2 {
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
    for _with_a_new_helper_and_an_old in 0..2 {
        assert_eq!(printed(&shell_for(64, "read _; ulimit -d; ulimit -t"), &[]), "1048576\n64");
    }
}

#[test]
fn dropping_a_job_leaves_no_process() {
    for _with_a_new_helper_and_an_old in 0..2 {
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
fn a_tool_is_preloaded_once() {
    assert_eq!([(); 2].map(|()| shell_for(71, "unused").preload()), [true, false]);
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

/// A job for one of LLVM's tools, with a time limit that gives it a helper of its own.
fn llvm(seconds: u32, tool: &Path, arguments: &str, sharing: Sharing) -> Invocation {
    let output = arguments.starts_with("-O").then_some(TO_STANDARD_OUTPUT);
    let arguments = arguments.split(' ').chain(output).map(Into::into).collect();
    Invocation { tool: tool.to_owned(), arguments, sharing, ..shell_for(seconds, "") }
}

fn outcome(invocation: &Invocation, input: &str) -> (Option<Vec<u8>>, String) {
    let output = invocation.start(&[]).unwrap().finish(input.as_bytes()).unwrap();
    (output.product, output.messages)
}

/// The processes with this time limit whose parent has it too.
fn workers(seconds: u32) -> Vec<u32> {
    let has_limit = |process: &u32| {
        let limits = fs::read_to_string(format!("/proc/{process}/limits")).unwrap_or_default();
        limits.lines().any(|line| line.starts_with("Max cpu time") && line.contains(&format!(" {seconds} ")))
    };
    let parent = |process: &u32| -> Option<u32> {
        fs::read_to_string(format!("/proc/{process}/stat")).ok()?.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
    };
    let all = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    all.filter(has_limit).filter(|process| parent(process).as_ref().is_some_and(has_limit)).collect()
}

/// Whether the tool has LLVM as a shared library, as a worker needs to run a second job.
fn has_shared_llvm(tool: &Path) -> bool {
    run(&format!("ldd {tool:?} | grep libLLVM"), b"").unwrap().product.is_some()
}

const SUM: &str =
    "int sum(int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += p[3 * i] > 4 ? n : i; return s; }";
const TO_IR: &str = "-cc1 -emit-llvm -O2 -disable-llvm-passes -o- -";

#[test]
fn a_worker_answers_each_job_as_a_new_process_would() {
    let Toolchain { clang, llc, .. } = Toolchain::installed().unwrap();
    let ir = outcome(&llvm(60, clang, "-cc1 -emit-llvm -O1 -o- -", Sharing::Never), SUM).0.unwrap();
    let ir = str::from_utf8(&ir).unwrap();
    let warns = format!("{TO_IR} -Wall");
    let jobs = [
        (clang, TO_IR, SUM),
        (clang, &warns, "int f(void) { int unused; return __COUNTER__; }"),
        (clang, TO_IR, "int f(void) { int unused; return __COUNTER__; }"),
        (llc, "-O2 -filetype=obj -disable-lsr", ir),
        (llc, "-O2 -filetype=obj", ir),
        (llc, "-O1 -fast-isel -enable-misched=false -relocation-model=pic", ir),
        (llc, "-O0", ir),
    ];
    let expected = jobs.map(|(tool, words, input)| outcome(&llvm(60, tool, words, Sharing::Never), input));
    assert!(expected.iter().all(|(product, _)| product.is_some()) && expected[3] != expected[4]);
    for ((tool, words, input), expected) in jobs.iter().zip(&expected).cycle().take(3 * jobs.len()) {
        let (product, messages) = outcome(&llvm(7201, tool, words, Sharing::WithOwnJobs), input);
        assert!(product == expected.0 && messages == expected.1, "{words}: {messages}");
    }
    assert_eq!(workers(7201).len(), [clang, llc].into_iter().filter(|tool| has_shared_llvm(tool)).count());
}

#[test]
fn an_idle_worker_holds_nothing_and_is_replaced_if_it_fails_or_dies() {
    let clang = &Toolchain::installed().unwrap().clang;
    let compile = |source| outcome(&llvm(7202, clang, TO_IR, Sharing::WithOwnJobs), source);
    let expected = compile(SUM);
    assert!(matches!(compile("int broken("), (None, messages) if messages.contains("error")));
    assert!(expected.0.is_some() && compile(SUM) == expected);
    eventually(|| workers(7202).len() == usize::from(has_shared_llvm(clang)));
    for worker in workers(7202) {
        assert_eq!(fs::read_dir(format!("/proc/{worker}/fd")).unwrap().count(), 1);
        assert_eq!(fs::read_link(format!("/proc/{worker}/cwd")).unwrap(), Path::new("/"));
        kill_process(Pid::from_raw(worker as i32).unwrap(), Signal::KILL).unwrap();
    }
    assert!(compile(SUM) == expected);
    eventually(|| workers(7202).is_empty());
}

#[test]
fn jobs_that_together_pass_the_time_limit_all_succeed() {
    let clang = &Toolchain::installed().unwrap().clang;
    let source: String = (0..1000).map(|n| SUM.replace("sum", &format!("sum{n}"))).collect();
    // Each takes some 50 ms.
    (0..40).for_each(|_| assert!(outcome(&llvm(1, clang, TO_IR, Sharing::WithOwnJobs), &source).0.is_some()));
}

#[test]
fn clangs_worker_runs_passes_as_opt_does_and_leaves_errors_to_it() {
    let Toolchain { clang, opt, .. } = Toolchain::installed().unwrap();
    let ir = outcome(&llvm(7203, clang, &format!("{TO_IR} -triple=spir64"), Sharing::WithOwnJobs), SUM).0.unwrap();
    let ir = str::from_utf8(&ir).unwrap();
    let (by_clang, absent) = (Sharing::WithJobsOf(clang.clone()), Path::new("/no/such/opt"));
    for words in
        ["-S -passes=forceattrs,function(sroa,simplifycfg) -force-attribute=cold", "-S -passes=forceattrs", "-S"]
    {
        let expected = outcome(&llvm(60, opt, words, Sharing::Never), ir).0;
        let tool = if has_shared_llvm(clang) { absent } else { opt };
        assert!(expected.is_some() && outcome(&llvm(7203, tool, words, by_clang.clone()), ir).0 == expected, "{words}");
    }
    let (product, messages) = outcome(&llvm(7203, opt, "-S", by_clang), "no IR");
    assert!(product.is_none() && messages.contains("error"), "{messages}");
}
