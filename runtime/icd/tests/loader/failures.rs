//! A command that fails is never silent, and is reported once.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use crate::host::*;

const FAILED: Result<(), Error> = Err(Error::OUT_OF_RESOURCES);
const WAIT_FAILED: Result<(), Error> = Err(Error::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);

/// A kernel whose every launch fails, its buffer, and the messages that the context has been sent.
#[derive(Clone, Copy)]
struct Failing {
    host: Host,
    kernel: cl_kernel,
    buffer: cl_mem,
    messages: &'static Mutex<Vec<String>>,
}

impl Failing {
    fn new() -> Self {
        extern "C" fn note(message: *const c_char, _: *const c_void, _: usize, messages: *mut c_void) {
            // SAFETY: the driver passes a C string, and the list that is leaked below.
            let (message, messages) = unsafe { (CStr::from_ptr(message), &*messages.cast::<Mutex<Vec<String>>>()) };
            messages.lock().unwrap().push(message.to_string_lossy().into_owned());
        }
        let messages: &Mutex<_> = Box::leak(Box::default());
        let context = create!(clCreateContext(null(), 1, &device(), Some(note), untyped(messages))).unwrap();
        let host = Host { context, ..Host::new() }.with_queue(0);
        let program = host.program("kernel void k(global int *out) { out[4] = 1; }", "-clforge-check");
        let (kernel, buffer) = (kernel_of(program, "k").unwrap(), host.buffer(&[0i32; 4]));
        set(kernel, 0, buffer);
        Self { host, kernel, buffer, messages }
    }
}

fn marker(host: Host, waits: &[cl_event]) -> cl_event {
    let (mut event, list) = (null_mut(), if waits.is_empty() { null() } else { waits.as_ptr() });
    cl!(clEnqueueMarkerWithWaitList(host.queue, waits.len() as u32, list, &mut event)).unwrap();
    event
}

fn wait(event: cl_event) -> Result<(), Error> {
    cl!(clWaitForEvents(1, &event))
}

#[test]
fn whichever_call_next_waits_for_the_queue_reports_a_failure_once() {
    let Failing { host, kernel, buffer, messages } = Failing::new();
    let landing = untyped(Box::leak(Box::new([0i32; 4])));
    let calls: [&dyn Fn(Host) -> Result<(), Error>; 5] = [
        &|host| cl!(clFinish(host.queue)),
        &|host| enqueue!(clEnqueueReadBuffer(host.queue, buffer, CL_TRUE, 0, 16, landing)),
        &|host| enqueue!(clEnqueueWriteBuffer(host.queue, buffer, CL_TRUE, 0, 16, landing)),
        &|host| create!(clEnqueueMapBuffer(host.queue, buffer, 1, CL_MAP_READ, 0, 4, 0, null(), null_mut())).map(drop),
        &|host| wait(marker(host, &[])),
    ];
    for host in [host, host.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)] {
        // A host may try a transfer again that was short of resources, and would then take old data for the result.
        for (call, failed) in calls.into_iter().zip([FAILED, WAIT_FAILED, WAIT_FAILED, WAIT_FAILED, FAILED]) {
            let event = host.task(kernel, &[]);
            eventually(|| status(event) < 0);
            assert_eq!([Error::check(status(event)), call(host), call(host)], [FAILED, failed, Ok(())]);
        }
        host.launch(kernel, 1, 1).and(host.launch(kernel, 1, 1)).unwrap();
        assert_eq!([(); 2].map(|()| cl!(clFinish(host.queue))), [FAILED, Ok(())]);
    }
    // A map that reports a failure has mapped nothing.
    assert_eq!(value!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), 2);
    let messages = messages.lock().unwrap();
    assert!(messages.len() == 14 && messages[0].contains("out"), "{messages:?}");
}

#[test]
fn a_queue_that_was_held_up_reports_with_the_same_codes() {
    let Failing { host, kernel, buffer, .. } = Failing::new();
    let landing = untyped(Box::leak(Box::new([0i32; 4])));
    let finish = || cl!(clFinish(host.queue));
    let read = || enqueue!(clEnqueueReadBuffer(host.queue, buffer, CL_TRUE, 0, 16, landing));
    for (call, failed) in [(&finish as &dyn Fn() -> _, FAILED), (&read, WAIT_FAILED)] {
        let gate = host.user_event();
        host.task(kernel, &[gate]);
        let gate = gate.expose_provenance();
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            cl!(clSetUserEventStatus(std::ptr::with_exposed_provenance_mut(gate), CL_COMPLETE)).unwrap();
        });
        assert_eq!([call(), call()], [failed, Ok(())]);
    }
}

#[test]
fn waiting_for_an_event_reports_its_own_failure_but_no_later_one() {
    let Failing { host, kernel, .. } = Failing::new();
    let (earlier, failed) = (marker(host, &[]), host.task(kernel, &[]));
    eventually(|| status(failed) < 0);
    assert_eq!([wait(earlier), wait(failed), cl!(clFinish(host.queue))], [Ok(()), WAIT_FAILED, Ok(())]);
}

#[test]
fn a_failure_is_reported_by_each_queue_whose_commands_it_stops() {
    let Failing { host, kernel, buffer, .. } = Failing::new();
    let (other, failed) = (host.with_queue(0), host.task(kernel, &[]));
    cl!(clEnqueueFillBuffer(other.queue, buffer, untyped(&1), 4, 0, 16, 1, &failed, null_mut())).unwrap();
    assert_eq!([(); 2].map(|()| cl!(clFinish(other.queue))), [FAILED, Ok(())]);
    let write = cl!(clEnqueueWriteBuffer(host.queue, buffer, CL_TRUE, 0, 4, untyped(&1), 1, &failed, null_mut()));
    assert_eq!([write, cl!(clFinish(host.queue))], [WAIT_FAILED, Ok(())]);
    assert_eq!(host.read::<i32>(buffer), [0; 4]);
}

#[test]
fn what_the_host_cancels_is_no_failure_and_hides_none() {
    let Failing { host, kernel, .. } = Failing::new();
    let gate = host.user_event();
    cl!(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES)).unwrap();
    marker(host, &[host.task(kernel, &[gate])]);
    host.finish();
    host.launch(kernel, 1, 1).unwrap();
    assert_eq!([wait(marker(host, &[gate])), cl!(clFinish(host.queue))], [WAIT_FAILED, FAILED]);
}
