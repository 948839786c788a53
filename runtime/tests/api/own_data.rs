//! Buffers over the caller's vectors, slices and arrays.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use clforge::vector::{Float2, Float16};
use clforge::*;

use crate::{device, kernel, open_later, refused, setup};

const ADD: &str = "kernel void add(global const int *x, global int *y) { y[get_global_id(0)] += x[get_global_id(0)]; }";

fn is_cpu() -> bool {
    device().device_type().unwrap().contains(DeviceType::CPU)
}

#[test]
fn a_vector_comes_back_changed_and_on_a_cpu_it_is_the_same_one() -> Result<()> {
    let (context, queue) = setup();
    let (mut add, numbers) = (kernel(&context, ADD, "add")?, (0..1000).collect::<Vec<i32>>());
    let (address, ones) = (numbers.as_ptr(), Buffer::from_vec(&context, vec![1; 1000])?);
    let mut buffer = Buffer::from_vec(&context, numbers)?;
    add.with((&ones, &mut buffer)).submit(&queue, PerOutput)?;
    drop(ones);
    if is_cpu() {
        assert_eq!(queue.map(&buffer, ..)?.as_ptr(), address);
    }
    let numbers = buffer.into_vec()?;
    assert!(numbers.iter().copied().eq(1..=1000) && (numbers.as_ptr() == address || !is_cpu()));
    assert!(Buffer::<i32>::from_vec(&context, Vec::new())?.into_vec()?.is_empty());
    Ok(())
}

#[test]
fn a_loan_ends_after_its_commands_however_the_work_ends() -> Result<()> {
    // A constant, so that it lies in memory that cannot be written.
    const STEPS: &[i32] = &[9, 1, 2, 3];
    let (context, queue) = setup();
    let (mut add, mut sums) = (kernel(&context, ADD, "add")?, [0; 5]);
    for ending in 0..3 {
        let mut opener = None;
        let work = |sums: &mut DeviceSlice<i32>| {
            Buffer::lend(&context, &STEPS[1..], |steps| {
                assert_eq!(*queue.map(steps, ..)?, [1, 2, 3]);
                let gate = UserEvent::new(&context)?;
                add.with((steps, sums)).submit(&queue.after([gate.event()])?, PerOutput)?;
                opener = Some(open_later(gate));
                match ending {
                    0 => Ok(()),
                    1 => Error::check("the work", -1),
                    _ => resume_unwind(Box::new(())),
                }
            })
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| Buffer::lend_mut(&context, &mut sums[1..4], work)));
        assert_eq!(outcome.ok().map(|outcome| outcome.is_ok()), [Some(true), Some(false), None][ending]);
        assert_eq!(sums, [0, 1, 2, 3, 0].map(|step| step * (ending as i32 + 1)));
        opener.unwrap().join().unwrap()?;
    }
    Ok(())
}

#[test]
fn data_with_less_alignment_than_the_kernels_type_works() -> Result<()> {
    let (context, queue) = setup();
    let mut double = kernel(&context, "kernel void k(global float16 *x) { x[get_global_id(0)] *= 2; }", "k")?;
    for start in 0..2 {
        let mut numbers = [1.0_f32; 34];
        Buffer::lend_mut(&context, &mut numbers[start..][..32], |lent| {
            let vectors = lent.cast_mut::<Float16>()?;
            queue.fill_range(vectors, 1.., Float16::splat(3.0))?;
            double.with((vectors,)).submit(&queue, PerOutput)
        })?;
        assert_eq!(numbers[..], [&[1.0; 1][..start], &[2.0; 16], &[6.0; 16], &[1.0; 2][start..]].concat());
    }
    Ok(())
}

#[test]
fn another_crates_plain_type_is_held_and_cast_for_a_kernel() -> Result<()> {
    use num_complex::Complex32;
    let (context, queue) = setup();
    let source = "kernel void k(global float2 *z) { z[get_global_id(0)].y *= -1; }";
    let (mut conjugate, z) = (kernel(&context, source, "k")?, Complex32::new(1.0, 2.0));
    let mut buffer = Buffer::from_pod_vec(&context, vec![z; 2])?;
    queue.copy_range(&Buffer::zeroed_pod(&context, 1)?, .., &mut buffer, 1)?;
    conjugate.with((buffer.cast_mut::<Float2>()?,)).run(&queue, PerOutput)?;
    refused(conjugate.with((buffer.cast_mut::<u64>()?,)).run(&queue, 1), ErrorCode::INVALID_ARG_VALUE, &["`Float2`"]);
    assert_eq!(buffer.into_vec()?, [z.conj(), Complex32::ZERO]);

    let mut own = [z];
    Buffer::lend_pod_mut(&context, &mut own, |own| conjugate.with((own.cast_mut::<Float2>()?,)).submit(&queue, 1))?;
    assert_eq!(Buffer::lend_pod(&context, &own, |own| queue.to_vec(own))?, [z.conj()]);
    assert_eq!(queue.to_vec(&Buffer::from_pod_slice(&context, &own)?)?, own);
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_of_any_layout_are_seen_in_row_major_order() -> Result<()> {
    use ndarray::{array, s};
    let (context, queue) = setup();
    let (mut add, mut grid) = (kernel(&context, ADD, "add")?, array![[1, 2, 3], [4, 5, 6]]);
    assert_eq!(Buffer::from_array(&context, grid.clone().reversed_axes())?.into_array((3, 2))?, grid.t());
    assert_eq!(Buffer::from_array(&context, grid.clone().slice_move(s![1.., ..]))?.into_vec()?, [4, 5, 6]);
    refused(Buffer::from_array(&context, grid.clone())?.into_array(5), ErrorCode::INVALID_VALUE, &["6 items", "[5]"]);
    let steps = array![[10, 30], [20, 40]];
    Buffer::lend_array(&context, &steps.t(), |steps| {
        Buffer::lend_array_mut(&context, &mut grid.slice_mut(s![.., 1..]), |to| add.with((steps, to)).submit(&queue, 4))
    })?;
    assert_eq!(grid, array![[1, 12, 23], [4, 35, 46]]);
    Ok(())
}
