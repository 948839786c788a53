//! Buffers, sub-buffers, maps and shared virtual memory.

use clforge::vector::*;
use clforge::*;

use crate::{has_svm, kernel, refused, setup};

/// Random commands give what the same changes to a `Vec` give.
fn follows_a_model<T: Element + PartialEq + std::fmt::Debug>(
    queue: &Queue,
    memory: &mut DeviceSlice<T>,
    other: &mut DeviceSlice<T>,
    item: impl Fn(u8) -> T,
) -> Result<()> {
    let (mut random, len) = (fastrand::Rng::with_seed(6), memory.len());
    let mut model = vec![item(0); len];
    assert_eq!(queue.to_vec(memory)?, model);
    for _ in 0..150 {
        let start = random.usize(..=len);
        let range = start..random.usize(start..=len);
        let items: Vec<_> = range.clone().map(|_| item(random.u8(..))).collect();
        match random.u8(..5) {
            0 => queue.write_at(memory, start, &items)?,
            1 => queue.map_mut(memory, range.clone())?.copy_from_slice(&items),
            2 => {
                queue.write_at(other, 0, &items)?;
                queue.copy_range(other, ..items.len(), memory, start)?;
            }
            3 => {
                let value = item(random.u8(..));
                queue.fill_range(memory, range.clone(), value)?;
                model[range].fill(value);
                continue;
            }
            _ => {
                let mut read = items;
                queue.read_at(memory, start, &mut read)?;
                assert_eq!(read, model[range.clone()]);
                assert_eq!(*queue.map(memory, range.clone())?, model[range]);
                continue;
            }
        }
        model[range].copy_from_slice(&items);
    }
    assert_eq!(queue.read_async(memory, Vec::new())?.wait()?, model);
    Ok(())
}

#[test]
fn buffers_of_any_item_follow_a_model() -> Result<()> {
    let (context, queue) = setup();
    follows_a_model(&queue, &mut Buffer::zeroed(&context, 37)?, &mut Buffer::zeroed(&context, 37)?, |n| n)?;
    follows_a_model(&queue, &mut Buffer::pinned(&context, 20)?, &mut Buffer::zeroed(&context, 20)?, |n| {
        Long16::splat(n.into())
    })?;
    // OpenCL has no fill for items of twelve bytes.
    follows_a_model(&queue, &mut Buffer::zeroed(&context, 9)?, &mut Buffer::zeroed(&context, 9)?, |n| {
        [i32::from(n), 0, -i32::from(n)]
    })
}

#[test]
fn shared_virtual_memory_follows_a_model() -> Result<()> {
    let (context, queue) = setup();
    if !has_svm() {
        refused(Svm::<u32>::zeroed(&context, 1), ErrorCode::INVALID_OPERATION, &["COARSE_GRAIN_BUFFER"]);
        return Ok(());
    }
    follows_a_model(&queue, &mut Svm::zeroed(&context, 33)?, &mut Svm::from_slice(&context, &[1; 33])?, u32::from)?;
    match Svm::fine_grained(&context, 8) {
        Ok(mut fine) => follows_a_model(&queue, &mut fine, &mut Svm::zeroed(&context, 8)?, u32::from),
        error => {
            refused(error, ErrorCode::INVALID_OPERATION, &["FINE_GRAIN_BUFFER"]);
            Ok(())
        }
    }
}

#[test]
fn a_kernel_follows_pointers_in_shared_virtual_memory() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Link {
        target: SvmAddress,
        add: i32,
    }
    let (context, queue) = setup();
    if !has_svm() {
        return Ok(());
    }
    let source = "typedef struct { global int *target; int add; } Link;
        kernel void k(global const Link *links) { Link link = links[get_global_id(0)]; *link.target += link.add; }";
    let mut kernel = kernel(&context, source, "k")?;
    for _ in 0..2 {
        let mut numbers = Svm::from_slice(&context, &[10, 20, 30])?;
        let links = Svm::from_slice(
            &context,
            &[Link { target: numbers.address(2)?, add: 1 }, Link { target: numbers.address(0)?, add: 2 }],
        )?;
        kernel.with((&links,)).reaching(&mut numbers).submit(&queue, 2)?;
        assert_eq!(*queue.map(&numbers, ..)?, [12, 20, 31]);
    }
    Ok(())
}

#[test]
fn sub_buffers_share_their_parents_items() -> Result<()> {
    let (context, queue) = setup();
    let mut buffer = Buffer::<u32>::zeroed(&context, 4096)?;
    let middle = buffer.alignment()?;
    let (mut left, mut right) = buffer.split_at_mut(middle)?;
    assert_eq!((left.len(), right.len(), right.offset()?), (middle, 4096 - middle, 4 * middle));
    queue.fill(&mut left, 1)?;
    queue.fill(&mut right, 2)?;
    queue.finish()?;
    drop((left, right));
    assert_eq!(queue.to_vec(&buffer)?[middle - 1..=middle], [1, 2]);
    assert_eq!(queue.to_vec(&buffer.sub_buffer(middle..middle + 2)?)?, [2, 2]);
    refused(buffer.sub_buffer(1..), ErrorCode::MISALIGNED_SUB_BUFFER_OFFSET, &[&format!("multiple of {middle} items")]);
    Ok(())
}

#[test]
fn views_at_any_offset_follow_a_model_and_leave_the_rest() -> Result<()> {
    let (context, queue) = setup();
    let (mut buffer, mut other) = (Buffer::from_vec(&context, vec![0_u32; 50])?, Buffer::zeroed(&context, 50)?);
    follows_a_model(&queue, &mut buffer.view_mut(2..)?.view_mut(1..40)?, &mut other.view_mut(7..)?, u32::from)?;
    let all = buffer.into_vec()?;
    assert_eq!((&all[..3], &all[42..]), (&[0; 3][..], &[0; 8][..]));
    if has_svm() {
        let (mut svm, mut other) = (Svm::zeroed(&context, 20)?, Svm::zeroed(&context, 20)?);
        follows_a_model(&queue, &mut svm.view_mut(3..)?, &mut other.view_mut(1..)?, u32::from)?;
    }
    Ok(())
}

#[test]
fn kernels_rectangles_and_images_take_views() -> Result<()> {
    let (context, queue) = setup();
    let source = "kernel void k(global const int *x, global int *y) { y[get_global_id(0)] += x[get_global_id(0)]; }";
    let (mut add, x) = (kernel(&context, source, "k")?, Buffer::from_slice(&context, &[0, 1, 2, 3, 4, 5, 6, 7])?);
    let mut y = Buffer::from_slice(&context, &[10; 5])?;
    add.with((&x.view(3..)?, &mut y.view_mut(1..4)?)).submit(&queue, PerOutput)?;
    assert_eq!(queue.to_vec(&y)?, [10, 13, 14, 15, 10]);

    let (mut column, corner) = ([0; 2], |origin, grid| Corner::new(origin, grid));
    queue.read_rect(&x.view(2..)?, corner([2, 0], [3, 2]), &mut column, corner([0, 0], [1, 2]), [1, 2])?;
    assert_eq!(column, [4, 7]);

    let format = ImageFormat { order: ChannelOrder::R, data_type: ChannelType::SIGNED_INT32 };
    let mut image = Image::<i32>::zeroed(&context, ImageShape::Line(2), format)?;
    let region = image.region();
    queue.copy_buffer_to_image(&x.view(5..7)?, &mut image, region)?;
    queue.copy_image_to_buffer(&image, region, &mut y.view_mut(3..)?)?;
    assert_eq!(queue.to_vec(&y)?, [10, 13, 14, 5, 6]);
    Ok(())
}

#[test]
fn maps_for_reading_are_shared_with_each_other_and_with_commands() -> Result<()> {
    let (context, queue) = setup();
    let (buffer, mut copy) = (Buffer::from_slice(&context, &[1, 2, 3])?, Buffer::zeroed(&context, 3)?);
    let (first, second) = (queue.map(&buffer, ..)?, queue.map(&buffer, 1..)?);
    queue.copy(&buffer, &mut copy)?;
    assert_eq!((&*first, &*second, &*queue.map(&copy, ..)?), (&[1, 2, 3][..], &[2, 3][..], &[1, 2, 3][..]));

    let image = Image::from_pixels(&context, ImageShape::Plane(1, 2), ImageFormat::RGBA8, &[[1_u8; 4], [2; 4]])?;
    let maps = [queue.map_image(&image, image.region())?, queue.map_image(&image, image.region())?];
    assert!(maps.iter().all(|map| map.rows().eq([[[1; 4]], [[2; 4]]].iter())));
    Ok(())
}

#[test]
fn empty_memory_works() -> Result<()> {
    let (context, queue) = setup();
    let mut empty = Buffer::<f32>::from_slice(&context, &[])?;
    queue.fill(&mut empty, 1.0)?.wait()?;
    queue.write_async(&mut empty, Vec::new())?.wait()?;
    kernel(&context, "kernel void k(global float *x) { x[get_global_id(0)] = 1; }", "k")?
        .with((&mut empty,))
        .run(&queue, 0)?;
    assert!(queue.to_vec(&empty)?.is_empty() && queue.map(&empty, ..)?.is_empty() && empty.sub_buffer(..)?.is_empty());
    Ok(())
}

#[test]
fn wrong_lengths_are_refused_and_change_nothing() -> Result<()> {
    let (context, queue) = setup();
    let mut buffer = Buffer::from_slice(&context, &[1_u16, 2, 3])?;
    refused(queue.read(&buffer, &mut [0; 2]), ErrorCode::INVALID_VALUE, &["2 items against 3"]);
    refused(queue.write(&mut buffer, &[0; 4]), ErrorCode::INVALID_VALUE, &["4 items against 3"]);
    refused(queue.write_at(&mut buffer, usize::MAX, &[0; 2]), ErrorCode::INVALID_VALUE, &["do not fit in 3"]);
    refused(queue.fill_range(&mut buffer, 2..=3, 0), ErrorCode::INVALID_VALUE, &["2 items from index 2"]);
    refused(buffer.cast::<u32>(), ErrorCode::INVALID_VALUE, &["6 bytes", "`u32`"]);
    refused(Buffer::<u64>::zeroed(&context, usize::MAX), ErrorCode::INVALID_BUFFER_SIZE, &["address space"]);
    assert_eq!(queue.to_vec(buffer.cast::<[u8; 2]>()?)?, [1_u16, 2, 3].map(u16::to_ne_bytes));
    Ok(())
}
