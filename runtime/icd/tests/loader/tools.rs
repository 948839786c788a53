//! The compiler's processes, as the host meets them.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{env, io};

use clforge_toolchain::Toolchain;

use crate::host::*;
use crate::process::{self, alone, in_fork};

const NO_CACHE: (&str, &str) = ("CLFORGE_CACHE_MIB", "0");

fn build_and_run(value: i32) {
    let host = Host::new();
    assert_eq!(host.answer(host.program(writing(value), "")), value);
}

/// The running processes, but for this one, that have inherited this variable.
fn marked(variable: &str) -> Vec<i32> {
    let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let is_marked = |id: &i32| {
        let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        variables.split(|&byte| byte == 0).any(|found| found == variable.as_bytes())
    };
    ids.filter(|&id| id != std::process::id() as i32).filter(is_marked).collect()
}

/// Sets a variable that only the processes which this one starts from now on will have.
fn mark_descendants() -> String {
    let id = std::process::id().to_string();
    // SAFETY: this process runs one test, which has not started the driver.
    unsafe { env::set_var("CLFORGE_TEST_ANCESTOR", &id) };
    format!("CLFORGE_TEST_ANCESTOR={id}")
}

/// Lays out a toolchain in `folder` whose `llc` is a script that starts with `first`, and returns its clang.
fn with_llc(folder: &Path, first: &str) -> String {
    let (real, bin) = (Toolchain::installed().unwrap(), folder.join("bin"));
    let clang = bin.join(format!("clang-{}", real.release));
    fs::create_dir_all(folder.join("lib/clang")).and(fs::create_dir(&bin)).unwrap();
    symlink(&real.resources, folder.join(format!("lib/clang/{}", real.release))).unwrap();
    symlink(&real.opt, bin.join("opt")).unwrap();
    for (script, first, tool) in [(&clang, "", &real.clang), (&bin.join("llc"), first, &real.llc)] {
        fs::write(script, format!("#!/bin/sh\n{first}\nexec {tool:?} \"$@\"\n")).unwrap();
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }
    clang.to_str().unwrap().to_owned()
}

#[test]
fn helpers_hold_none_of_the_hosts_files_and_may_be_killed() {
    alone(&[NO_CACHE], || {
        let (mark, file) = (mark_descendants(), tempfile::NamedTempFile::new().unwrap());
        let lock = File::open(&file).unwrap();
        lock.lock().unwrap();
        // SAFETY: the call takes only numbers. As in a C program, the file now stays open across `exec`.
        unsafe { libc::fcntl(lock.as_raw_fd(), libc::F_SETFD, 0) };
        build_and_run(1);
        let helpers = marked(&mark);
        drop(lock);
        File::open(&file).unwrap().try_lock().unwrap();
        assert!(!helpers.is_empty());
        // SAFETY: these processes descend from this one.
        helpers.into_iter().for_each(|helper| _ = unsafe { libc::kill(helper, libc::SIGKILL) });
        build_and_run(2);
    });
}

#[test]
fn helpers_end_with_their_host_though_its_fork_lives_on() {
    alone(&[NO_CACHE], || {
        let (mark, (reader, writer)) = (mark_descendants(), io::pipe().unwrap());
        in_fork(|| {
            build_and_run(3);
            assert!(!marked(&mark).is_empty());
            // SAFETY: the fork only waits for the end of the pipe, while it holds all that the driver has open.
            unsafe {
                if libc::fork() == 0 {
                    libc::close(writer.as_raw_fd());
                    libc::read(reader.as_raw_fd(), [0u8].as_mut_ptr().cast(), 1);
                    libc::_exit(0);
                }
            }
        });
        eventually(|| marked(&mark).is_empty());
    });
}

fn has_children() -> bool {
    // SAFETY: a record of all zeros is valid, and `WNOWAIT` leaves a zombie as it is.
    unsafe { libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) == 0 }
}

#[test]
fn a_host_that_waits_for_its_children_meets_none_of_the_drivers() {
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: libc::c_int) {
        SIGNALS.fetch_add(1, SeqCst);
    }
    alone(&[NO_CACHE], || {
        // SAFETY: the handler only adds to an atomic.
        unsafe { libc::signal(libc::SIGCHLD, count as *const () as libc::sighandler_t) };
        build_and_run(4);
        assert!(!has_children());
        assert_eq!(SIGNALS.load(SeqCst), 0);
    });
}

#[test]
fn a_host_that_adopts_orphans_is_left_with_no_zombie() {
    alone(&[NO_CACHE], || {
        // SAFETY: the call takes only numbers.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
        build_and_run(4);
        assert!(has_children());
        eventually(|| !has_children());
    });
}

#[test]
fn a_host_may_close_its_standard_streams_and_later_every_file() {
    alone(&[NO_CACHE], || {
        in_fork(|| {
            let close = |descriptors: std::ops::Range<i32>| {
                for descriptor in descriptors {
                    // SAFETY: nothing in this fork uses a descriptor that it has inherited.
                    unsafe { libc::close(descriptor) };
                }
            };
            close(0..3);
            (5..7).for_each(build_and_run);
            assert!((0..3).all(|stream| fs::read_link(format!("/proc/self/fd/{stream}")).is_err()));

            // Only the helpers' sockets are open now. Their numbers go to files that the driver must leave alone.
            close(0..64);
            let files = [(); 64].map(|()| File::open("/dev/null").unwrap().into_raw_fd());
            build_and_run(7);
            let inode = |path: String| fs::metadata(path).unwrap().ino();
            eventually(|| process::threads_called("clforge-helpers") == 0);
            assert!(files.iter().all(|file| inode(format!("/proc/self/fd/{file}")) == inode("/dev/null".into())));
        });
    });
}

#[test]
fn what_the_host_has_set_for_its_own_libraries_does_not_reach_the_tools() {
    alone(&[NO_CACHE], || {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("libstdc++.so.6");
        fs::write(&library, "not a library").unwrap();
        // SAFETY: this process runs one test, which has not started the driver.
        unsafe {
            env::set_var("LD_LIBRARY_PATH", folder.path());
            ["LD_PRELOAD", "LD_AUDIT"].iter().for_each(|name| env::set_var(name, &library));
            env::set_var("LD_TRACE_LOADED_OBJECTS", "1");
        }
        assert!(!Command::new(&Toolchain::installed().unwrap().llc).output().unwrap().status.success());
        (8..10).for_each(build_and_run);
    });
}

#[test]
fn a_tool_that_cannot_load_without_the_hosts_library_path_gets_it() {
    let folder = tempfile::tempdir().unwrap();
    let first =
        "[ $LD_LIBRARY_PATH ] || { echo 'llc: error while loading shared libraries: libLLVM.so' >&2; exit 127; }";
    let clang = if process::role().is_none() { with_llc(folder.path(), first) } else { String::new() };
    alone(&[NO_CACHE, ("CLFORGE_CLANG", &clang), ("LD_LIBRARY_PATH", "/opt/llvm/lib")], || build_and_run(10));
}

#[test]
fn a_launch_survives_a_killed_llc() {
    let folder = tempfile::tempdir().unwrap();
    let kills = ["once", "twice"].map(|name| folder.path().join(name));
    let first: String = kills.iter().map(|mark| format!("! mkdir {mark:?} 2> /dev/null || kill -9 $$\n")).collect();
    let clang = if process::role().is_none() { with_llc(folder.path(), &first) } else { String::new() };
    let printed = alone(&[NO_CACHE, ("CLFORGE_CLANG", &clang)], || build_and_run(11));
    assert!(printed.is_none() || kills[1].exists());
}
