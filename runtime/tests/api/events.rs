//! Waiting, callbacks, futures and profiling.

use std::sync::mpsc;
use std::time::Duration;

use clforge::*;

use crate::{device, kernel, refused, setup};

const PATIENCE: Duration = Duration::from_secs(120);

#[test]
fn a_command_waits_for_its_events() -> Result<()> {
    let (context, queue) = setup();
    let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::zeroed(&context, 4)?);
    let filled = queue.after([gate.event()])?.fill(&mut buffer, 7)?;
    let other = Queue::new(&context, &device())?;
    let read = other.after([&filled])?.read_async(&buffer, Vec::new())?;
    assert!(!filled.is_complete()? && !read.event().is_complete()?);
    gate.complete()?;
    assert_eq!(read.wait()?, [7; 4]);
    Event::wait_all([&filled, &other.barrier()?])?;
    assert!(filled.is_complete()?);
    Ok(())
}

#[test]
fn a_callback_runs_though_nobody_waits_and_another_panics() -> Result<()> {
    let (context, queue) = setup();
    let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::zeroed(&context, 4)?);
    let (event, (sender, receiver)) = (queue.after([gate.event()])?.fill(&mut buffer, 7)?, mpsc::channel());
    let panicking = sender.clone();
    event.on_complete(move |outcome| {
        panicking.send(outcome).unwrap();
        std::panic::resume_unwind(Box::new("a callback's panic"));
    })?;
    event.on_complete(move |outcome| sender.send(outcome).unwrap())?;
    assert!(receiver.try_recv().is_err());
    gate.complete()?;
    receiver.recv_timeout(PATIENCE).unwrap()?;
    receiver.recv_timeout(PATIENCE).unwrap()?;
    assert_eq!(queue.to_vec(&buffer)?, [7; 4]);
    Ok(())
}

#[test]
fn commands_can_be_awaited() -> Result<()> {
    let (context, queue) = setup();
    let mut kernel = kernel(&context, "kernel void k(global int *x) { x[get_global_id(0)] *= 2; }", "k")?;
    let mut buffer = Buffer::zeroed(&context, 3)?;
    let doubled = pollster::block_on(async {
        let storage = queue.write_async(&mut buffer, vec![1, 2, 3])?.await?;
        kernel.with((&mut buffer,)).enqueue(&queue, 3)?.await?;
        queue.read_async(&buffer, storage)?.await
    });
    assert_eq!(doubled?, [2, 4, 6]);
    Ok(())
}

#[test]
fn a_failure_reaches_waiters_with_its_code() -> Result<()> {
    let gate = UserEvent::new(&setup().0)?;
    let event = gate.event().clone();
    let (sender, receiver) = mpsc::channel();
    event.on_complete(move |outcome| sender.send(outcome).unwrap())?;
    gate.fail(ErrorCode(-4321))?;
    refused(event.wait(), ErrorCode(-4321), &["CL_COMMAND_USER failed with code -4321"]);
    refused(event.is_complete(), ErrorCode(-4321), &[]);
    refused(receiver.recv_timeout(PATIENCE).unwrap(), ErrorCode(-4321), &[]);
    refused(pollster::block_on(event.into_future()), ErrorCode(-4321), &[]);
    Ok(())
}

#[test]
fn dropping_a_user_event_fails_those_who_wait() -> Result<()> {
    let (context, queue) = setup();
    let (gate, buffer) = (UserEvent::new(&context)?, Buffer::<u8>::zeroed(&context, 4)?);
    let read = queue.after([gate.event()])?.read_async(&buffer, Vec::new())?;
    drop(gate);
    assert!(read.wait().unwrap_err().code().is_some_and(|code| code.0 < 0));
    Ok(())
}

#[test]
fn a_blocking_command_behind_a_failure_gives_no_data() -> Result<()> {
    let context = setup().0;
    let commands: [fn(&Queue, &mut Buffer<u32>) -> bool; 7] = [
        |queue, buffer| queue.to_vec(buffer).is_ok(),
        |queue, buffer| queue.map(buffer, ..).is_ok(),
        |queue, buffer| queue.read(buffer, &mut [0; 4]).is_ok(),
        |queue, buffer| queue.write(buffer, &[0; 4]).is_ok(),
        |queue, buffer| queue.read_async(buffer, Vec::new()).and_then(Transfer::wait).is_ok(),
        |queue, buffer| {
            queue.read_async(buffer, Vec::new()).and_then(|read| pollster::block_on(read.into_future())).is_ok()
        },
        |queue, buffer| {
            let fill = queue.fill(buffer, 0);
            fill.is_ok_and(|fill| {
                std::iter::repeat_with(|| fill.is_complete()).find(|done| !matches!(done, Ok(false))).unwrap().is_ok()
            })
        },
    ];
    for (index, succeeds) in commands.into_iter().enumerate() {
        let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::from_slice(&context, &[7; 4])?);
        let queue = Queue::new(&context, &device())?.after([gate.event()])?;
        let failing = std::thread::spawn(|| {
            std::thread::sleep(Duration::from_millis(30));
            gate.fail(ErrorCode::OUT_OF_RESOURCES)
        });
        assert!(!succeeds(&queue, &mut buffer), "command {index}, before the failure");
        failing.join().unwrap()?;
        assert!(!succeeds(&queue, &mut buffer), "command {index}, after the failure");
    }
    Ok(())
}

#[test]
fn a_profiling_queue_times_its_commands() -> Result<()> {
    let context = setup().0;
    let (queue, mut buffer) = (Queue::profiling(&context, &device())?, Buffer::<i32>::zeroed(&context, 1 << 16)?);
    let event = kernel(&context, "kernel void k(global int *x) { x[get_global_id(0)] = 1; }", "k")?
        .with((&mut buffer,))
        .enqueue(&queue, 1 << 16)?;
    assert!(event.duration()? > Duration::ZERO);
    assert!(
        [event.command_queued()?, event.command_submit()?, event.command_start()?, event.command_end()?].is_sorted()
    );
    assert_eq!(queue.to_vec(&buffer)?, [1; 1 << 16]);
    Ok(())
}
