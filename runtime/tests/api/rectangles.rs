//! Rectangular reads, writes and copies of buffers.

use clforge::*;

use crate::{refused, setup};

/// The indices of a rectangle's items, in order.
fn indices<const N: usize>(corner: Corner<N>, size: [usize; N]) -> Vec<usize> {
    (0..N).rev().fold(vec![0], |outer, axis| {
        let along = corner.origin[axis]..corner.origin[axis] + size[axis];
        outer.iter().flat_map(|index| along.clone().map(move |step| index * corner.grid[axis] + step)).collect()
    })
}

fn follows_a_model<const N: usize>() -> Result<()> {
    let ((context, queue), mut random) = (setup(), fastrand::Rng::with_seed(N as u64));
    // OpenCL counts bytes, and an item of six shows any confusion with items.
    let items = |tag: u16| (0..216).map(|index| [tag, index, !index]).collect::<Vec<_>>();
    let (source, untouched) = (items(1), items(2));
    let device_source = Buffer::from_slice(&context, &source)?;
    for _ in 0..25 {
        let size = [(); N].map(|()| random.usize(..4));
        let [from, to] = [(); 2].map(|()| {
            let grid = size.map(|size| random.usize(size..=6));
            Corner::new(std::array::from_fn(|axis| random.usize(..=grid[axis] - size[axis])), grid)
        });
        let mut expected = untouched.clone();
        indices(to, size).into_iter().zip(indices(from, size)).for_each(|(to, from)| expected[to] = source[from]);

        let mut read = untouched.clone();
        let (mut written, mut copied) = (Buffer::from_slice(&context, &read)?, Buffer::from_slice(&context, &read)?);
        queue.read_rect(&device_source, from, &mut read, to, size)?;
        queue.write_rect(&mut written, to, &source, from, size)?;
        queue.copy_rect(&device_source, from, &mut copied, to, size)?;
        for result in [read, queue.to_vec(&written)?, queue.to_vec(&copied)?] {
            assert_eq!(result, expected, "{size:?} from {from:?} to {to:?}");
        }
    }
    Ok(())
}

#[test]
fn rectangles_of_any_dimensions_move_their_items_and_no_others() -> Result<()> {
    follows_a_model::<1>().and_then(|()| follows_a_model::<2>()).and_then(|()| follows_a_model::<3>())
}

#[test]
fn a_rectangle_that_leaves_its_grid_or_its_memory_is_refused() -> Result<()> {
    const WRONG: ErrorCode = ErrorCode::INVALID_VALUE;
    let (context, queue) = setup();
    let (mut buffer, mut host, whole) = (Buffer::<u32>::zeroed(&context, 6)?, [1; 6], Corner::new([0, 0], [3, 2]));
    refused(queue.read_rect(&buffer, whole, &mut host[..5], whole, [1, 1]), WRONG, &["[3, 2]", "target's 5 items"]);
    refused(queue.write_rect(&mut buffer, whole, &host[..5], whole, [1, 1]), WRONG, &["source's 5 items"]);
    for origin in [[2, 0], [0, 2], [usize::MAX, 0]] {
        let outside = Corner { origin, ..whole };
        refused(queue.read_rect(&buffer, whole, &mut host, outside, [2, 1]), WRONG, &["target's grid of [3, 2]"]);
        refused(queue.write_rect(&mut buffer, outside, &host, whole, [2, 1]), WRONG, &["target's grid"]);
    }
    let huge = Corner::new([0, 0], [1 << (usize::BITS - 1), 2]);
    refused(queue.read_rect(&buffer, huge, &mut host, whole, [1, 1]), WRONG, &["source's 6 items"]);
    if let Ok(svm) = Svm::<u32>::zeroed(&context, 6) {
        let copied = queue.copy_rect(&svm, whole, &mut buffer, whole, [1, 1]);
        refused(copied, ErrorCode::INVALID_MEM_OBJECT, &["not shared virtual memory"]);
    }
    assert_eq!((queue.to_vec(&buffer)?, host), (vec![0; 6], [1; 6]));
    Ok(())
}
