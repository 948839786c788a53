//! The API's behaviour on one device: the one that `CLFORGE_DEVICE` selects, or else the built-in one.

mod builds;
mod devices;
mod events;
mod images;
#[cfg(feature = "kernels")]
mod launchers;
mod launches;
mod memory;
mod order;
mod own_data;
mod raw;
mod rectangles;
#[cfg(feature = "save")]
mod saved;
mod soundness;

use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use clforge::{Buffer, Context, Device, Error, ErrorCode, Kernel, Program, Queue, Result, TrustedProgram, UserEvent};

fn device() -> Device {
    #[cfg(all(feature = "cpu", target_os = "linux"))]
    if std::env::var_os("CLFORGE_DEVICE").is_none() {
        return Device::built_in().unwrap();
    }
    Device::pick().unwrap()
}

/// A context and an in-order queue of the test's own.
fn setup() -> (Context, Queue) {
    let context = Context::new(&device()).unwrap();
    let queue = Queue::new(&context, &device()).unwrap();
    (context, queue)
}

fn has_svm() -> bool {
    device().svm_capabilities().is_ok_and(|offered| !offered.is_empty())
}

/// Opens the gate after the caller has had time to run ahead, if it wrongly can.
fn open_later(gate: UserEvent) -> thread::JoinHandle<Result<()>> {
    thread::spawn(|| {
        thread::sleep(Duration::from_millis(50));
        gate.complete()
    })
}

fn trusted(program: Program) -> TrustedProgram {
    // SAFETY: every test launches its kernels within their buffers, or else in checked mode.
    unsafe { program.trust() }
}

fn kernel(context: &Context, source: &str, name: &str) -> Result<Kernel> {
    trusted(Program::build(context, source)?).kernel(name)
}

/// What the kernel `answer(global int *)` writes.
fn answer(program: &Program) -> Result<i32> {
    let context = program.context()?;
    let (queue, mut output) = (Queue::new(&context, &context.devices()?[0])?, Buffer::zeroed(&context, 1)?);
    trusted(program.clone()).kernel("answer")?.with((&mut output,)).run(&queue, 1)?;
    Ok(queue.to_vec(&output)?[0])
}

/// Asserts a failure with this code, whose text has each of `words`.
#[track_caller]
fn refused<T: Debug>(result: Result<T>, code: impl Into<Option<ErrorCode>>, words: &[&str]) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code.into(), "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} are not all in: {error}");
    error
}
