//! The driver lives in someone else's process, and leaves it as it was.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::host::*;
use crate::process::{self, alone, in_fork};

/// A field of `/proc/self/task/*/status`, for each of the driver's threads.
fn of_driver_threads(field: &str) -> Vec<String> {
    let statuses = fs::read_dir("/proc/self/task")
        .unwrap()
        .filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let ours = statuses
        .filter(|status| status.starts_with("Name:\tclforge-worker") || status.starts_with("Name:\tclforge-exec"));
    ours.map(|status| status.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().to_owned()).collect()
}

#[test]
fn start_up_and_small_transfers_start_no_thread() {
    alone(&[], || {
        let (before, host) = (process::count("task"), Host::new());
        assert_eq!(host.read::<i32>(host.buffer(&[3; 1024])), [3; 1024]);
        assert_eq!(process::count("task"), before);
    });
}

#[test]
fn idle_threads_sleep_and_take_no_signal_of_the_hosts() {
    alone(&[("CLFORGE_THREADS", "3")], || {
        let signals = || {
            let status = fs::read_to_string("/proc/thread-self/status").unwrap();
            // The C library installs handlers for two real-time signals of its own.
            let standard = |line: &str| u64::from_str_radix(&line[8..], 16).unwrap() & 0x7fff_ffff;
            let masks =
                status.lines().filter(|line| ["SigBlk", "SigIgn", "SigCgt"].iter().any(|name| line.starts_with(name)));
            masks.map(standard).collect::<Vec<_>>()
        };
        let before = signals();
        work_on_all_threads(Host::new());
        assert_eq!(signals(), before);
        eventually(|| of_driver_threads("SigBlk:").len() >= 3);
        for mask in of_driver_threads("SigBlk:") {
            let blocks = |signal: i32| u64::from_str_radix(&mask, 16).unwrap() >> (signal - 1) & 1 == 1;
            assert!(blocks(libc::SIGINT) && blocks(libc::SIGALRM) && !blocks(libc::SIGSEGV));
        }
        eventually(|| {
            let switches = of_driver_threads("voluntary_ctxt_switches:");
            thread::sleep(Duration::from_millis(100));
            let asleep = of_driver_threads("State:").iter().all(|state| state.starts_with('S'));
            asleep && switches == of_driver_threads("voluntary_ctxt_switches:")
        });
    });
}

#[test]
fn the_device_is_as_large_as_the_affinity_mask() {
    alone(&[("CLFORGE_THREADS", "")], || {
        // SAFETY: the set is initialised, and holds the CPU that we are on.
        unsafe {
            let mut one = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
        }
        assert_eq!(value!(u32, clGetDeviceInfo(device(), CL_DEVICE_MAX_COMPUTE_UNITS)), 1);
        work_on_all_threads(Host::new());
        assert_eq!(process::threads_called("clforge-worker"), 0);
    });
}

#[test]
fn a_forked_child_gets_new_threads_and_never_waits_for_the_old() {
    alone(&[("CLFORGE_THREADS", "3")], || {
        static FLAG: AtomicI32 = AtomicI32::new(0);
        extern "C" fn linger(_: *mut std::ffi::c_void) {
            FLAG.store(1, Ordering::SeqCst);
            eventually(|| FLAG.load(Ordering::SeqCst) == 2);
        }
        let host = Host::new();
        work_on_all_threads(host);
        let busy = host.with_queue(0);
        enqueue!(clEnqueueNativeKernel(busy.queue, Some(linger), null_mut(), 0, 0, null(), null_mut())).unwrap();
        eventually(|| FLAG.load(Ordering::SeqCst) == 1);
        in_fork(|| {
            work_on_all_threads(host);
            eventually(|| process::threads_called("clforge-worker") == 2);
            assert_eq!(cl!(clFinish(busy.queue)), Err(Error::OUT_OF_RESOURCES));
        });
        FLAG.store(2, Ordering::SeqCst);
        busy.finish();
    });
}

#[test]
fn a_queue_works_in_a_child_that_is_forked_the_moment_that_its_last_command_ends() {
    alone(&[], || {
        let host = Host::new();
        for _ in 0..10 {
            let (queue, mut event) = (host.queue, null_mut());
            let gate = host.user_event();
            cl!(clEnqueueMarkerWithWaitList(queue, 1, &gate, &mut event)).unwrap();
            // After it has ended the event, the executor thread has all these queues to wake.
            for _ in 0..1000 {
                cl!(clEnqueueMarkerWithWaitList(host.with_queue(0).queue, 1, &event, null_mut())).unwrap();
            }
            thread::sleep(Duration::from_millis(20));
            cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
            while status(event) != CL_COMPLETE {}
            in_fork(|| host.finish());
        }
    });
}

#[test]
fn a_forked_child_can_poll_a_command_that_had_not_started() {
    extern "C" fn nothing(_: *mut std::ffi::c_void) {}
    alone(&[], || {
        let (queue, mut event) = (Host::new().queue, null_mut());
        for _ in 0..4 {
            // After the first round an executor thread looks only at its next tick, so the fork mostly comes first.
            cl!(clEnqueueNativeKernel(
                queue,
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
            in_fork(|| {
                let start = Instant::now();
                eventually(|| status(event) != CL_QUEUED || start.elapsed().as_secs() > 20);
                assert!(status(event) != CL_QUEUED || cl!(clFinish(queue)) == Err(Error::OUT_OF_RESOURCES));
            });
            cl!(clFinish(queue)).unwrap();
        }
    });
}

#[test]
fn a_host_may_exit_in_mid_work_and_use_the_driver_in_its_exit_handlers() {
    extern "C" fn at_exit() {
        let host = Host::new();
        println!("at exit: {}", host.answer(host.program(writing(12), "")));
    }
    let printed = alone(&[("CLFORGE_CACHE_MIB", "0")], || {
        // SAFETY: the handler may be called at any time.
        unsafe { libc::atexit(at_exit) };
        let host = Host::new();
        let (kernel, flag) =
            (host.kernel("kernel void k(volatile global int *flag) { for (;;) *flag = 1; }"), AtomicI32::new(0));
        cl!(clSetKernelArgSVMPointer(kernel, 0, flag.as_ptr().cast())).unwrap();
        host.launch(kernel, 1, 1).unwrap();
        host.task(kernel, &[host.user_event()]);
        eventually(|| flag.load(Ordering::SeqCst) == 1);
        std::process::exit(0);
    });
    assert!(printed.is_none_or(|text| text.contains("at exit: 12")));
}

#[test]
fn a_thread_with_a_small_stack_can_build_and_launch() {
    alone(&[("CLFORGE_CACHE_MIB", "0")], || {
        let host = Host::new();
        let source = format!("#define TWICE(x) (x + x)\n{}", writing("TWICE(TWICE(TWICE(1 + *out)))"));
        let small = thread::Builder::new().stack_size(32 << 10).spawn(move || host.answer(host.program(source, "")));
        assert_eq!(small.unwrap().join().unwrap(), 8);
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_hosts_float_mode_stays_with_the_host() {
    fn swap_mode(mut mode: u32) -> u32 {
        let new = mode;
        // SAFETY: the test does no floating-point arithmetic of its own under the changed mode.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut mode, in(reg) &new) };
        mode & !0x3f
    }
    alone(&[], || {
        // Rounds towards zero and flushes denormals.
        let odd = 0xffc0;
        let usual = swap_mode(odd);
        let host = Host::new();
        let kernel = host.kernel("kernel void k(global float *v) { v[get_global_id(0)] *= 0.75f; }");
        let buffer = host.buffer(&vec![5u32; 1 << 20]);
        set(kernel, 0, buffer);
        host.launch(kernel, 1 << 20, 0).unwrap();
        assert!(host.read::<u32>(buffer) == vec![4; 1 << 20]);
        assert_eq!(swap_mode(usual), odd);
    });
}
