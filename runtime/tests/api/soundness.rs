//! What safe code tries in order to free or read memory that a command is using.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use clforge::*;

use crate::{device, kernel, open_later, refused, setup};

/// Large enough that the allocator gives it back to the system, so that a use after free would fault.
const LARGE: usize = 9 << 20;

#[test]
fn a_transfer_keeps_its_memory_when_dropped_forgotten_or_unwound() -> Result<()> {
    let (context, queue) = setup();
    let abandonments: [fn(Transfer<u32>); 3] = [drop, std::mem::forget, |transfer| {
        let panicking = move || {
            let _held = transfer;
            resume_unwind(Box::new(()))
        };
        assert!(catch_unwind::<_, ()>(AssertUnwindSafe(panicking)).is_err());
    }];
    let mut buffer = Buffer::zeroed(&context, LARGE)?;
    for (abandon, value) in abandonments.into_iter().zip(1..) {
        let gate = UserEvent::new(&context)?;
        let held = queue.after([gate.event()])?;
        abandon(held.write_async(&mut buffer, vec![value; LARGE])?);
        abandon(held.read_async(&buffer, Vec::new())?);
        gate.complete()?;
        let mut last = [0];
        queue.read_at(&buffer, LARGE - 1, &mut last)?;
        assert_eq!(last, [value]);
    }
    Ok(())
}

#[test]
fn a_map_waits_for_commands_on_other_queues() -> Result<()> {
    let (context, first) = setup();
    let (second, third) = (Queue::new(&context, &device())?, Queue::new(&context, &device())?);
    let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::zeroed(&context, 64)?);
    first.after([gate.event()])?.fill_range(&mut buffer, ..32, 1)?;
    drop(first);
    second.fill_range(&mut buffer, 32.., 1)?;
    let opener = open_later(gate);
    assert_eq!(*third.map(&buffer, ..)?, [1; 64]);
    opener.join().unwrap()
}

#[test]
fn a_map_waits_for_commands_out_of_order_on_a_sub_buffer() -> Result<()> {
    let context = setup().0;
    let properties = device().queue_properties()? & CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let queue = Queue::with_properties(&context, &device(), properties)?;
    let (gate, mut buffer) = (UserEvent::new(&context)?, Buffer::zeroed(&context, 64)?);
    queue.after([gate.event()])?.fill(&mut buffer.sub_buffer_mut(..8)?, 1)?;
    let opener = open_later(gate);
    assert_eq!(*queue.map(&buffer, 6..10)?, [1, 1, 0, 0]);
    opener.join().unwrap()
}

#[test]
fn an_images_map_waits_for_kernels_and_commands_on_other_queues() -> Result<()> {
    let (context, first) = setup();
    let second = Queue::new(&context, &device())?;
    let source = "kernel void k(write_only image2d_t to) { write_imagef(to, (int2)(0), (float4)(2)); }";
    let mut kernel = kernel(&context, source, "k")?;
    let new = || Image::<[f32; 4]>::zeroed(&context, ImageShape::Plane(1, 1), ImageFormat::RGBA_FLOAT);
    let (mut image, blank) = (new()?, new()?);
    let (region, fours) = (image.region(), Buffer::from_slice(&context, &[[4.0; 4]])?);
    for command in 0..4 {
        let gate = UserEvent::new(&context)?;
        let held = first.after([gate.event()])?;
        let (_, expected) = match command {
            0 => (held.fill_image(&mut image, region, [1.0_f32; 4])?, 1.0),
            1 => (kernel.with((&mut image,)).enqueue(&held, 1)?, 2.0),
            2 => (held.copy_image(&blank, region, &mut image, [0; 3])?, 0.0),
            _ => (held.copy_buffer_to_image(&fours, &mut image, region)?, 4.0),
        };
        let opener = open_later(gate);
        assert_eq!(second.map_image(&image, region)?.row(0), Some(&[[expected; 4]][..]));
        opener.join().unwrap()?;
    }
    Ok(())
}

#[test]
fn memory_outlives_the_kernel_that_uses_it() -> Result<()> {
    let (context, queue) = setup();
    let mut kernel =
        kernel(&context, "kernel void k(global const int *from, global int *to) { *to += from[1 << 20]; }", "k")?;
    let (gate, mut sum, sevens) = (UserEvent::new(&context)?, Buffer::<i32>::zeroed(&context, 1)?, vec![7; LARGE]);
    let held = queue.after([gate.event()])?;
    kernel.with((&Buffer::from_slice(&context, &sevens)?, &mut sum)).submit(&held, 1)?;
    let svm = Svm::from_slice(&context, &sevens).ok();
    let launches = 1 + svm.iter().map(|svm| kernel.with((svm, &mut sum)).submit(&held, 1).unwrap()).count();
    let opener = open_later(gate);
    drop((svm, kernel));
    assert_eq!(queue.to_vec(&sum)?, [7 * launches as i32]);
    opener.join().unwrap()
}

#[test]
fn objects_of_another_context_are_refused() -> Result<()> {
    let ((context, queue), (foreign, foreign_queue)) = (setup(), setup());
    let mut buffer = Buffer::<i32>::zeroed(&foreign, 1)?;
    let mut kernel = kernel(&context, "kernel void k(global int *x) {}", "k")?;
    refused(queue.to_vec(&buffer), ErrorCode::INVALID_CONTEXT, &["memory belongs to another context"]);
    refused(kernel.with((&mut buffer,)).run(&queue, 1), ErrorCode::INVALID_CONTEXT, &["an argument"]);
    refused(kernel.with((&mut buffer,)).run(&foreign_queue, 1), ErrorCode::INVALID_CONTEXT, &["the kernel"]);
    refused(queue.after([&foreign_queue.marker()?]), ErrorCode::INVALID_CONTEXT, &["an event"]);
    for other in Device::all()?.iter().filter(|other| other.platform().ok() != device().platform().ok()) {
        refused(Queue::new(&context, other), ErrorCode::INVALID_DEVICE, &["does not belong"]);
        refused(Context::with_devices(&[device(), other.clone()]), ErrorCode::INVALID_DEVICE, &["different platforms"]);
    }
    Ok(())
}

#[test]
fn threads_share_a_queue_a_program_and_an_input() -> Result<()> {
    let (context, queue) = setup();
    let source =
        "kernel void k(global const int *from, int add, global int *to) { to[get_global_id(0)] = *from + add; }";
    let (program, input) = (crate::trusted(Program::build(&context, source)?), Buffer::from_slice(&context, &[100])?);
    let work = |mut kernel: Kernel, thread: i32| -> Result<()> {
        let mut output = Buffer::<i32>::zeroed(&context, 16)?;
        for round in 0..25 {
            kernel.with((&input, thread * round, &mut output)).submit(&queue, 16)?;
            assert_eq!(queue.to_vec(&output)?, [100 + thread * round; 16]);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let spawn = |(kernel, thread): (Result<Kernel>, i32)| scope.spawn(move || work(kernel?, thread));
        let threads: Vec<_> = (0..4).map(|thread| (program.kernel("k"), thread)).map(spawn).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Platform, Device, Context, Queue, Event, EventFuture, UserEvent, Program, ProgramConfig, Kernel, Error)>(
    );
    shareable::<(
        Buffer<u8>,
        SubBufferMut<'_, u8>,
        Svm<u8>,
        Image<u8>,
        Sampler,
        MapMut<'_, u8>,
        Transfer<u8>,
        ViewMut<'_, u8>,
    )>();
    shareable::<ImageMapMut<'_, u8>>();
};
