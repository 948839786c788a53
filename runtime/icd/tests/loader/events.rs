//! The order of commands, their progress, their cancellation, and callbacks.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use crate::host::*;
use crate::process::alone;

type Action = Box<dyn FnOnce(cl_event, cl_int)>;

fn on(event: cl_event, trigger: cl_int, action: impl FnOnce(cl_event, cl_int) + 'static) {
    extern "C" fn call(event: cl_event, status: cl_int, action: *mut c_void) {
        // SAFETY: the box below, which comes back once.
        unsafe { Box::from_raw(action.cast::<Action>())(event, status) };
    }
    let action: Action = Box::new(action);
    cl!(clSetEventCallback(event, trigger, Some(call), Box::into_raw(Box::new(action)).cast())).unwrap();
}

fn leaked<T: Default>() -> &'static T {
    Box::leak(Box::default())
}

#[test]
fn commands_make_progress_though_nobody_waits_or_the_queue_is_gone() {
    let host = Host::new();
    let (kernel, _) = host.counter(1);
    let polled = host.task(kernel, &[]);
    eventually(|| status(polled) == CL_COMPLETE);

    let (gate, seen) = (host.user_event(), leaked::<Mutex<Vec<cl_int>>>());
    let event = host.task(kernel, &[gate]);
    for trigger in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        on(event, trigger, |_, status| seen.lock().unwrap().push(status));
    }
    cl!(clReleaseEvent(event)).and(cl!(clReleaseCommandQueue(host.queue))).unwrap();
    assert_eq!(*seen.lock().unwrap(), []);
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
    eventually(|| *seen.lock().unwrap() == [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn a_failure_ends_all_that_wait_on_it_and_nothing_else() {
    let host = Host::new();
    let ((kernel, buffer), gate, told) = (host.counter(1), host.user_event(), leaked::<Mutex<Vec<cl_int>>>());
    let first = host.task(kernel, &[gate]);
    let second = host.with_queue(0).task(kernel, &[first]);
    on(second, CL_RUNNING, |_, status| told.lock().unwrap().push(status));
    cl!(clSetUserEventStatus(gate, -1000)).unwrap();
    let failed = Err(Error::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!(cl!(clWaitForEvents(1, &second)), failed);
    assert_eq!([gate, first, second].map(|event| Error::check(status(event))), [Err(Error(-1000)), failed, failed]);
    eventually(|| *told.lock().unwrap() == [status(second)]);
    assert_eq!(cl!(clEnqueueWriteBuffer(host.queue, buffer, 1, 0, 4, untyped(&9), 1, &gate, null_mut())), failed);
    assert_eq!(cl!(clSetUserEventStatus(gate, CL_COMPLETE)), Err(Error::INVALID_OPERATION));
    host.launch(kernel, 1, 1).unwrap();
    assert_eq!(host.read::<i32>(buffer), [1]);
}

#[test]
fn an_out_of_order_queue_is_held_up_by_barriers_alone() {
    let host = Host::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let ((kernel, buffer), gate, mut marker) = (host.counter(1), host.user_event(), null_mut());
    let gated = host.task(kernel, &[gate]);
    cl!(clEnqueueMarker(host.queue, &mut marker)).unwrap();
    cl!(clWaitForEvents(1, &host.task(kernel, &[]))).unwrap();
    cl!(clEnqueueBarrier(host.queue)).unwrap();
    let behind = host.task(kernel, &[]);
    thread::sleep(std::time::Duration::from_millis(20));
    assert_eq!([gated, marker, behind].map(status), [CL_QUEUED; 3]);
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
    host.finish();
    assert_eq!([gated, marker, behind].map(status), [CL_COMPLETE; 3]);
    assert_eq!(host.read::<i32>(buffer), [3]);
}

#[test]
fn random_graphs_over_shared_queues_run_in_an_order_that_their_edges_allow() {
    extern "C" fn stamp(slot: *mut c_void) {
        static CLOCK: AtomicUsize = AtomicUsize::new(1);
        // SAFETY: the argument block holds a reference to the command's slot.
        unsafe { slot.cast::<&AtomicUsize>().read() }.store(CLOCK.fetch_add(1, Ordering::SeqCst), Ordering::SeqCst);
    }
    let host = Host::new();
    let queues = [0, 0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|properties| host.with_queue(properties));
    let graph = |seed| {
        let (mut random, stamps) = (fastrand::Rng::with_seed(seed), [const { AtomicUsize::new(0) }; 1500]);
        let (mut events, mut edges, mut last_in) = (Vec::<cl_event>::new(), Vec::new(), [None; 4]);
        for (command, slot) in stamps.iter().enumerate() {
            let (queue, gate) = (random.usize(..4), host.user_event());
            let before: Vec<usize> =
                (0..random.usize(..3).min(command)).map(|_| random.usize(command.saturating_sub(9)..command)).collect();
            let waits: Vec<cl_event> = before.iter().map(|&index| events[index]).chain([gate]).collect();
            let (mut event, count) = (null_mut(), waits.len() as u32);
            cl!(clEnqueueNativeKernel(
                queues[queue].queue,
                Some(stamp),
                untyped(&slot),
                8,
                0,
                null(),
                null_mut(),
                count,
                waits.as_ptr(),
                &mut event
            ))
            .unwrap();
            cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
            let previous = last_in[queue].replace(command).filter(|_| queue < 3);
            edges.extend(before.into_iter().chain(previous).map(|before| (before, command)));
            events.push(event);
            match random.u8(..40) {
                0 => cl!(clWaitForEvents(1, &event)).unwrap(),
                1 => queues[queue].finish(),
                _ => continue,
            }
            assert_ne!(slot.load(Ordering::SeqCst), 0);
        }
        queues.iter().for_each(|host| host.finish());
        let stamps = stamps.map(AtomicUsize::into_inner);
        assert!(!stamps.contains(&0) && edges.iter().all(|&(before, after)| stamps[before] < stamps[after]));
    };
    thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || graph(seed))));
}

#[test]
fn a_long_chain_across_queues_needs_no_deep_stack() {
    let host = Host::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let ((kernel, buffer), gate) = (host.counter(1), host.user_event());
    let last = (0..30_000).fold(gate, |previous, _| host.task(kernel, &[previous]));
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).and(cl!(clWaitForEvents(1, &last))).unwrap();
    assert_eq!(host.read::<i32>(buffer), [30_000]);
}

#[test]
fn each_callback_may_start_the_next_command_without_end() {
    fn link(host: Host, left: usize, done: &'static AtomicUsize) {
        let mut marker = null_mut();
        cl!(clEnqueueMarker(host.queue, &mut marker)).unwrap();
        on(marker, CL_COMPLETE, move |event, _| {
            cl!(clReleaseEvent(event)).unwrap();
            done.fetch_add(1, Ordering::SeqCst);
            if left > 1 {
                link(host, left - 1, done);
            }
        });
    }
    let done = leaked();
    link(Host::new(), 50_000, done);
    eventually(|| done.load(Ordering::SeqCst) == 50_000);
}

#[test]
fn a_callback_may_wait_on_its_own_queue() {
    let host = Host::new();
    let ((kernel, buffer), gate, read) = (host.counter(1), host.user_event(), leaked::<Mutex<Vec<i32>>>());
    on(host.task(kernel, &[gate]), CL_COMPLETE, move |_, _| *read.lock().unwrap() = host.read(buffer));
    host.launch(kernel, 1, 1).unwrap();
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
    eventually(|| *read.lock().unwrap() == [2]);
}

#[test]
fn finishing_a_queue_does_not_hang_on_a_callback_that_needs_the_hosts_lock() {
    let (host, held, called) = (Host::new(), leaked::<Mutex<bool>>(), leaked::<Mutex<bool>>());
    let ((kernel, _), gate, guard) = (host.counter(1), host.user_event(), held.lock().unwrap());
    on(host.task(kernel, &[gate]), CL_COMPLETE, move |_, _| {
        *called.lock().unwrap() = true;
        *held.lock().unwrap() = true;
    });
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
    eventually(|| *called.lock().unwrap());
    host.finish();
    drop(guard);
    eventually(|| *held.lock().unwrap());
}

#[test]
fn profiles_are_in_order_on_the_hosts_clock() {
    let (plain, now) = (Host::new(), || {
        let mut time = 0;
        cl!(clGetHostTimer(device(), &mut time)).map(|()| time).unwrap()
    });
    let (host, (kernel, _), gate) = (plain.with_queue(CL_QUEUE_PROFILING_ENABLE), plain.counter(1), plain.user_event());
    let time = |event, name| list!(u64, clGetEventProfilingInfo(event, name)).map(|times| times[0]);
    let (before, event, between) = (now(), host.task(kernel, &[gate]), now());
    assert_eq!(time(event, CL_PROFILING_COMMAND_QUEUED), Err(Error::PROFILING_INFO_NOT_AVAILABLE));
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).and(cl!(clWaitForEvents(1, &event))).unwrap();
    let [queued, start, end] = [CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
        .map(|name| time(event, name).unwrap());
    assert!([before, queued, between, start, end, now()].is_sorted() && start < end);
    let unprofiled = plain.task(kernel, &[]);
    plain.finish();
    assert_eq!(time(unprofiled, CL_PROFILING_COMMAND_END), Err(Error::PROFILING_INFO_NOT_AVAILABLE));
}

#[test]
fn a_kernel_that_has_always_been_brief_does_not_hold_up_the_host() {
    let host = Host::new();
    // The first waits for the host. The second has no atomic or volatile access, and only loops for long.
    let waiting = "kernel void k(volatile global int *flag) { while (*flag); }";
    let looping = "kernel void k(global int *n) { uint x = 1; for (int i = *n; i; i--) x = x * x + i; n[1] = x; }";
    for source in [waiting, looping] {
        let (kernel, words) = (host.kernel(source), [const { AtomicI32::new(0) }; 2]);
        set(kernel, 0, create!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 8, untyped(&words))).unwrap());
        for _ in 0..200 {
            host.launch(kernel, 1, 1).unwrap();
            host.finish();
        }
        words[0].store(1 << 28, Ordering::SeqCst);
        assert_ne!(status(host.task(kernel, &[])), CL_COMPLETE);
        words[0].store(0, Ordering::SeqCst);
        host.finish();
    }
}

#[test]
fn a_first_launch_gets_its_code_before_it_is_submitted() {
    alone(&[("CLFORGE_CACHE_MIB", "0")], || {
        let host = Host::new().with_queue(CL_QUEUE_PROFILING_ENABLE);
        let began = Instant::now();
        let event = host.task(host.counter(1).0, &[]);
        host.finish();
        let [submit, start, end] = [CL_PROFILING_COMMAND_SUBMIT, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
            .map(|name| value!(u64, clGetEventProfilingInfo(event, name)));
        // One increment against three runs of LLVM's tools.
        assert!(submit <= start && u128::from(end - submit) < began.elapsed().as_nanos() / 10);
    });
}
