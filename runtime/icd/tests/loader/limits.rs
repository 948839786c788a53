//! The driver within `ulimit`, and after a burst of commands.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use crate::host::*;
use crate::process::{self, alone};

const MANY_THREADS: [(&str, &str); 2] = [("CLFORGE_THREADS", "48"), ("CLFORGE_CACHE_MIB", "0")];

fn limit(resource: libc::__rlimit_resource_t, value: u64) {
    // SAFETY: the pointer is valid for the length of the call.
    assert_eq!(unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: value, rlim_max: value }) }, 0);
}

#[test]
fn many_threads_leave_most_of_a_modest_address_space_to_the_host() {
    alone(&MANY_THREADS, || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let used = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
        let allowed = (used.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10) + (700 << 20);
        limit(libc::RLIMIT_AS, allowed);
        let host = Host::new();
        assert!(value!(u64, clGetDeviceInfo(host.device, CL_DEVICE_GLOBAL_MEM_SIZE)) <= allowed);
        work_on_all_threads(host);
        eventually(|| process::threads_called("clforge-worker") == 47);
        Vec::<u8>::new().try_reserve_exact(350 << 20).unwrap();
        assert_eq!(host.answer(host.program(writing(1), "")), 1);
    });
}

#[test]
fn a_limit_on_the_size_of_files_fails_only_the_builds_that_pass_it() {
    alone(&[("CLFORGE_CACHE_MIB", "0")], || {
        // Too little for the helper's library, so the tools run as plain children.
        limit(libc::RLIMIT_FSIZE, 8 << 10);
        let host = Host::new();
        assert_eq!(host.answer(host.program(writing(1), "")), 1);
        let large = host.source(format!("/*{}*/{}", " ".repeat(8 << 10), writing(2)));
        assert_eq!(build(large, ""), Err(Error::BUILD_PROGRAM_FAILURE));
        assert!(host.log(large).contains("too large"), "{}", host.log(large));
    });
}

/// Becomes a user who has no other process, and may have `more` threads and processes than now. Only root can.
fn allow_threads(more: usize) -> bool {
    let user = 2_000_000_000 + std::process::id();
    // SAFETY: the call takes only a number.
    if std::env::set_current_dir("/").is_err() || unsafe { libc::setuid(user) } != 0 {
        eprintln!("skipped: only root can count a process's threads apart from its user's others");
        return false;
    }
    limit(libc::RLIMIT_NPROC, (process::count("task") + more) as u64);
    true
}

#[test]
fn builds_and_launches_share_a_few_threads_and_processes() {
    let Some(more) = process::role() else {
        let hosts = ["5", "12"].map(|more| process::again(more).envs(MANY_THREADS).spawn().unwrap());
        return hosts.into_iter().for_each(|host| drop(process::output(host)));
    };
    let host = Host::new();
    if allow_threads(more.parse().unwrap()) {
        for value in 0..2 {
            work_on_all_threads(host);
            assert_eq!(host.answer(host.program(writing(value), "")), value);
        }
    }
}

#[test]
fn with_no_thread_to_be_had_commands_run_when_they_are_polled() {
    extern "C" fn nothing(_: *mut std::ffi::c_void) {}
    alone(&MANY_THREADS, || {
        let (host, mut event) = (Host::new(), null_mut());
        if allow_threads(0) {
            assert!(thread::Builder::new().spawn(|| ()).is_err());
            let buffer = host.buffer(&vec![0i32; 1 << 20]);
            enqueue!(clEnqueueFillBuffer(host.queue, buffer, untyped(&7), 4, 0, 4 << 20)).unwrap();
            cl!(clEnqueueNativeKernel(
                host.queue,
                Some(nothing),
                null_mut(),
                0,
                0,
                null(),
                null_mut(),
                0,
                null(),
                &mut event
            ))
            .unwrap();
            eventually(|| status(event) == CL_COMPLETE);
            assert!(host.read::<i32>(buffer) == vec![7; 1 << 20]);
        }
    });
}

#[test]
fn a_queues_memory_falls_back_after_a_burst() {
    static ENDED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note_end(_: cl_event, _: cl_int, _: *mut std::ffi::c_void) {
        ENDED.store(true, Ordering::SeqCst);
    }
    alone(&[], || {
        for properties in [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
            let (host, before) = (Host::new().with_queue(properties), process::allocated_kib());
            let (gate, mut last) = (host.user_event(), null_mut());
            for _ in 0..30_000 {
                cl!(clEnqueueMarkerWithWaitList(host.queue, 1, &gate, null_mut())).unwrap();
            }
            assert!(process::allocated_kib() > before + 2000);
            // No `clFinish` follows, which could tidy up.
            cl!(clEnqueueMarkerWithWaitList(host.queue, 1, &gate, &mut last)).unwrap();
            cl!(clSetEventCallback(last, CL_COMPLETE, Some(note_end), null_mut())).unwrap();
            cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
            eventually(|| ENDED.swap(false, Ordering::SeqCst));
            eventually(|| process::allocated_kib() < before + 300);
        }
    });
}
