//! Memory, threads and open files stay level. `CLFORGE_SOAK_SECONDS` makes the run longer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::host::*;
use crate::process::{self, alone};

const THREADS: usize = 8;
const LAUNCHES: usize = 400;

#[derive(Debug)]
struct Level {
    allocated_kib: usize,
    resident_kib: usize,
    threads: usize,
    files: usize,
}

/// Makes, uses and releases objects of every kind. Odd rounds use the shared queue.
fn round(shared: Host, number: usize) {
    let host = match number % 4 {
        0 => Host::new(),
        2 => shared.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE),
        _ => shared,
    };
    let program = host.program(format!("kernel void k(global int *v) {{ v[get_global_id(0)] += {number}; }}"), "");
    let (kernel, buffer) = (kernel_of(program, "k").unwrap(), host.buffer(&vec![0i32; 1 << (number % 21)]));
    set(kernel, 0, buffer);
    let gate = host.user_event();
    cl!(clReleaseProgram(program)).and(cl!(clRetainEvent(gate))).unwrap();
    let last = (0..LAUNCHES).fold(gate, |previous, _| {
        let next = host.task(kernel, &[previous]);
        cl!(clReleaseEvent(previous)).map(|()| next).unwrap()
    });
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).and(cl!(clWaitForEvents(1, &last))).unwrap();
    host.launch(kernel, 1 << (number % 21), 0).unwrap();
    host.finish();
    assert_eq!(host.read::<i32>(buffer)[0] as usize, number * (LAUNCHES + 1));
    [gate, last].iter().for_each(|&event| cl!(clReleaseEvent(event)).unwrap());
    cl!(clReleaseKernel(kernel)).and(cl!(clReleaseMemObject(buffer))).unwrap();
    if host.queue != shared.queue {
        cl!(clReleaseCommandQueue(host.queue)).unwrap();
    }
    if host.context != shared.context {
        cl!(clReleaseContext(host.context)).unwrap();
    }
}

#[test]
fn builds_launches_and_releases_from_many_threads_leave_nothing_behind() {
    // `malloc_trim` cannot shrink the arenas of other threads, whose free space would look like a leak.
    let printed = alone(&[("MALLOC_ARENA_MAX", "1"), ("CLFORGE_CACHE_MIB", "0"), ("CLFORGE_THREADS", "2")], || {
        let seconds = env::var("CLFORGE_SOAK_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
        let rounds = AtomicUsize::new(0);
        let phase = |least_rounds: usize, length: Duration| {
            let (host, start, first) = (Host::new(), Instant::now(), rounds.load(Ordering::Relaxed));
            let work = || {
                while rounds.load(Ordering::Relaxed) < first + least_rounds || start.elapsed() < length {
                    round(host, rounds.fetch_add(1, Ordering::Relaxed));
                }
            };
            thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(work)));
            cl!(clReleaseCommandQueue(host.queue)).and(cl!(clReleaseContext(host.context))).unwrap();
            eventually(|| process::threads_called("clforge-exec") == 1);
            let level = Level {
                allocated_kib: process::allocated_kib(),
                resident_kib: process::resident_kib(),
                threads: process::count("task"),
                files: process::count("fd"),
            };
            println!("after {} rounds: {level:?}", rounds.load(Ordering::Relaxed));
            level
        };
        let before = phase(21, Duration::from_secs(seconds / 10));
        let after = phase(24, Duration::from_secs(seconds - seconds / 10));
        assert_eq!((after.threads, after.files), (before.threads, before.files));
        // Resident memory also counts code that has been paged in, and stacks that the C library keeps.
        assert!(after.allocated_kib < before.allocated_kib + 256 && after.resident_kib < before.resident_kib + 3072);
    });
    print!("{}", printed.unwrap_or_default());
}
