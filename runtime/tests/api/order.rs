//! Commands are ordered by the memory that they use, and by nothing else.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use clforge::*;

use crate::{device, has_svm, kernel, refused, setup};

const MIX: &str = "kernel void mix_in(global const uint *from, global uint *to) {
    to[get_global_id(0)] = 3 * to[get_global_id(0)] + from[get_global_id(0)];
}";

/// Runs a test that would hang if it were wrong, and fails instead.
fn ends(test: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(test()));
    receiver.recv_timeout(Duration::from_secs(120)).expect("the test has hung or panicked")
}

fn out_of_order(context: &Context) -> Result<Queue> {
    let properties = device().queue_properties()? & CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
    Queue::with_properties(context, &device(), properties)
}

#[test]
fn a_read_follows_a_write_on_another_queue_and_a_write_follows_it() -> Result<()> {
    let (context, first) = setup();
    let (second, third) = (Queue::new(&context, &device())?, out_of_order(&context)?);
    let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::zeroed(&context, 4)?);
    first.after([gate.event()])?.fill(&mut buffer, 1)?;
    let reads = [second.read_async(&buffer, Vec::new())?, third.read_async(&buffer, Vec::new())?];
    let refilled = third.fill(&mut buffer, 2)?;
    assert!(!refilled.is_complete()? && !reads[0].event().is_complete()?);
    gate.complete()?;
    assert_eq!(first.to_vec(&buffer)?, [2; 4]);
    assert_eq!(reads.map(|read| read.wait().unwrap()), [[1; 4]; 2]);
    Ok(())
}

#[test]
fn random_commands_on_random_queues_act_as_if_sent_to_one() -> Result<()> {
    const LEN: usize = 1 << 14;
    let (context, first) = setup();
    let (mut mix, mut random) = (kernel(&context, MIX, "mix_in")?, fastrand::Rng::with_seed(4));
    let mut queues = vec![first];
    let mut buffers = [(); 3].map(|()| Buffer::<u32>::zeroed(&context, LEN).unwrap());
    let (mut model, mut reads) = ([0_u32; 3], Vec::new());
    for step in 0..400 {
        // The first queue begins alone, when its launches have no events.
        match step {
            40 | 80 => queues.push(Queue::new(&context, &device())?),
            120 => queues.push(out_of_order(&context)?),
            _ => {}
        }
        let (queue, from) = (&queues[random.usize(..queues.len())], random.usize(..3));
        let to = (from + random.usize(1..3)) % 3;
        let [source, target] = buffers.get_disjoint_mut([from, to]).unwrap();
        model[to] = match random.u8(..10) {
            0 => queue.fill(target, step).map(|_| step)?,
            1 => queue.copy(source, target).map(|_| model[from])?,
            2 => queue.write(target, &[step; LEN]).map(|()| step)?,
            3 => queue.read_async(target, Vec::new()).map(|read| reads.push((read, model[to]))).map(|()| model[to])?,
            4 => {
                assert_eq!(queue.map(target, LEN - 1..)?[0], model[to], "step {step}");
                model[to]
            }
            _ => {
                mix.with((&*source, target)).submit(queue, LEN)?;
                model[to].wrapping_mul(3).wrapping_add(model[from])
            }
        };
    }
    for (read, value) in reads {
        assert!(read.wait()? == [value; LEN]);
    }
    for (buffer, value) in buffers.into_iter().zip(model) {
        assert!(buffer.into_vec()? == [value; LEN]);
    }
    Ok(())
}

#[test]
fn nothing_waits_for_commands_on_other_memory() -> Result<()> {
    ends(|| {
        let (context, first) = setup();
        let mut mix = kernel(&context, MIX, "mix_in")?;
        let input = Buffer::from_slice(&context, &[5_u32; 4])?;
        let (mut wanted, mut unrelated) =
            (Buffer::from_vec(&context, vec![1_u32; 4])?, Buffer::<u32>::zeroed(&context, 4)?);
        let gate = UserEvent::new(&context)?;
        mix.with((&input, &mut wanted)).submit(&first, 4)?;
        mix.with((&input, &mut unrelated)).submit(&first.after([gate.event()])?, 4)?;

        let second = Queue::new(&context, &device())?;
        assert_eq!((&*second.map(&wanted, ..)?, &*second.map(&input, ..)?), (&[8; 4][..], &[5; 4][..]));
        mix.with((&input, &mut wanted)).run(&second, 4)?;
        assert_eq!(wanted.into_vec()?, [29; 4]);
        gate.complete()?;
        assert_eq!(second.to_vec(&unrelated)?, [5; 4]);
        Ok(())
    })
}

#[test]
fn the_halves_of_a_buffer_do_not_wait_for_each_other() -> Result<()> {
    ends(|| {
        let (context, first) = setup();
        let (second, mut buffer) = (Queue::new(&context, &device())?, Buffer::<u8>::zeroed(&context, 8192)?);
        let gate = UserEvent::new(&context)?;
        let (mut left, mut right) = buffer.split_at_mut(4096)?;
        first.after([gate.event()])?.fill(&mut left, 1)?;
        second.fill(&mut right, 2)?.wait()?;
        drop((left, right));
        let read = second.read_async(&buffer, Vec::new())?;
        gate.complete()?;
        assert_eq!(read.wait()?[4095..=4096], [1, 2]);
        Ok(())
    })
}

#[test]
fn an_early_return_drops_everything_before_the_event_that_holds_it_up() -> Result<()> {
    fn give_up(context: &Context) -> Result<()> {
        let gate = UserEvent::new(context)?;
        let queue = Queue::new(context, &device())?;
        let (held, mut mapped) = (queue.after([gate.event()])?, Buffer::<u32>::zeroed(context, 4)?);
        let _map = queue.map_mut(&mut mapped, ..)?;
        let (mut mix, mut buffer) = (kernel(context, MIX, "mix_in")?, Buffer::from_vec(context, vec![0_u32; 4])?);
        let mut svm = has_svm().then(|| Svm::<u32>::zeroed(context, 4)).transpose()?;
        svm.iter_mut().try_for_each(|svm| mix.with((&buffer, svm)).submit(&held, 4))?;
        let _transfer = held.write_async(&mut buffer, vec![1; 4])?;
        Device::find("no such device").map(drop)
    }
    ends(|| {
        refused(give_up(&setup().0), ErrorCode::DEVICE_NOT_FOUND, &[]);
        Ok(())
    })
}

#[test]
fn memory_whose_write_was_cancelled_says_so_once() -> Result<()> {
    let context = setup().0;
    type Reader = fn(&Queue, &Buffer<u32>) -> Result<u32>;
    let readers: [Reader; 2] =
        [|queue, buffer| Ok(queue.to_vec(buffer)?[0]), |queue, buffer| Ok(queue.map(buffer, ..)?[0])];
    for read in readers {
        let (writer, reader) = (Queue::new(&context, &device())?, Queue::new(&context, &device())?);
        let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::from_slice(&context, &[7])?);
        writer.after([gate.event()])?.fill(&mut buffer, 1)?;
        drop(gate);
        assert!(read(&reader, &buffer).is_err());
        assert_eq!(read(&Queue::new(&context, &device())?, &buffer)?, 7);
    }
    Ok(())
}
