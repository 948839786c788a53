//! Launches of kernels whose source is known only at run time.

use clforge::vector::*;
use clforge::*;

use crate::{device, kernel, refused, setup, trusted};

const WRONG: ErrorCode = ErrorCode::INVALID_ARG_VALUE;

#[test]
fn ranges_have_offsets_and_local_sizes() -> Result<()> {
    let (context, queue) = setup();
    let source = "kernel void k(global uint4 *last) {
            if (get_global_id(0) == 13 && get_global_id(1) == 21)
                *last = (uint4)(get_local_size(0), get_local_size(1), get_group_id(0), get_work_dim());
        }
        kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed(global uint4 *last) { *last = (uint)get_local_size(0); }";
    let (program, mut last) = (trusted(Program::build(&context, source)?), Buffer::<Uint4>::zeroed(&context, 1)?);
    program.kernel("k")?.with((&mut last,)).run(&queue, NdRange::new([4, 2]).local([2, 1]).offset([10, 20]))?;
    assert_eq!(*queue.to_vec(&last)?[0], [2, 1, 1, 2]);
    program.kernel("fixed")?.with((&mut last,)).run(&queue, 8)?;
    assert_eq!(queue.to_vec(&last)?, [Uint4::splat(4)]);
    let error = program.kernel("fixed")?.with((&mut last,)).run(&queue, NdRange::new([8]).local([2]));
    refused(
        error,
        ErrorCode::INVALID_WORK_GROUP_SIZE,
        &["clEnqueueNDRangeKernel", "`fixed`", "local size [2]", "requires [4, 1, 1]"],
    );
    refused(program.kernel("missing"), ErrorCode::INVALID_KERNEL_NAME, &["`missing`", "fixed"]);
    Ok(())
}

#[test]
fn vectors_halves_and_local_memory_arrive_intact() -> Result<()> {
    let (context, queue) = setup();
    let source =
        "kernel void k(char tiny, float3 three, constant half *halves, local float *scratch, global float3 *output) {
        scratch[get_local_id(0)] = vload_half(get_local_id(0), halves);
        barrier(CLK_LOCAL_MEM_FENCE);
        output[get_local_id(0)] = three * scratch[1 - get_local_id(0)] + (float)tiny;
    }";
    let (halves, mut output) =
        (Buffer::from_slice(&context, &[0.5, 2.0].map(f16::from_f32))?, Buffer::<Float3>::zeroed(&context, 2)?);
    let arguments = (-1_i8, Float3::new([2.0, 4.0, 6.0]), &halves, Local::<f32>::new(2), &mut output);
    kernel(&context, source, "k")?.with(arguments).run(&queue, NdRange::new([2]).local([2]))?;
    assert_eq!(queue.to_vec(&output)?, [[3.0, 7.0, 11.0], [0.0, 1.0, 2.0]].map(Float3::new));
    Ok(())
}

#[test]
fn wrong_arguments_are_refused_also_after_right_ones() -> Result<()> {
    let (context, queue) = setup();
    let mut kernel =
        kernel(&context, "kernel void k(uint n, global const float *x, global float *y) { *y = *x * n; }", "k")?;
    let (x, mut y, integers) = (
        Buffer::from_slice(&context, &[2.0_f32])?,
        Buffer::<f32>::zeroed(&context, 1)?,
        Buffer::from_slice(&context, &[1])?,
    );
    kernel.with((3_u32, &x, &mut y)).run(&queue, 1)?;
    let declaration = "`k(uint n, global const float* x, global float* y)` takes 3 arguments, not 2";
    refused(kernel.with((5_u32, &x)).run(&queue, 1), ErrorCode::INVALID_KERNEL_ARGS, &[declaration]);
    refused(
        kernel.with((5_i32, &x, &mut y)).run(&queue, 1),
        WRONG,
        &["argument 0 of `k` is `uint n`: use `u32`, not `i32`"],
    );
    refused(kernel.with((5_u32, &integers, &mut y)).run(&queue, 1), WRONG, &["argument 1", "use `f32`, not `i32`"]);
    refused(kernel.with((5_u32, &x, &y)).run(&queue, 1), WRONG, &["argument 2", "pass `&mut`"]);
    refused(kernel.with((5_u32, 0_u64, &mut y)).run(&queue, 1), WRONG, &["pass a buffer"]);
    refused(kernel.with((&x, &x, &mut y)).run(&queue, 1), WRONG, &["pass a value"]);
    refused(kernel.with((5_u32, Local::<f32>::new(1), &mut y)).run(&queue, 1), WRONG, &["pass a buffer"]);
    assert_eq!(queue.to_vec(&y)?, [6.0]);

    let dynamic: Vec<Box<dyn Argument>> =
        vec![Box::new(Bytes(4_u32.to_ne_bytes().into())), Box::new(Untyped(x.cast::<u8>()?)), Box::new(&mut y)];
    kernel.with(dynamic).run(&queue, 1)?;
    assert_eq!(queue.to_vec(&y)?, [8.0]);
    Ok(())
}

#[test]
fn a_range_is_a_count_of_any_integer_or_the_outputs_length() -> Result<()> {
    let (context, queue) = setup();
    let source =
        "kernel void k(global uint *sizes, global uint *other) { *sizes = get_global_size(0) * get_global_size(1); }";
    let (mut kernel, mut sizes) = (kernel(&context, source, "k")?, Buffer::<u32>::zeroed(&context, 6)?);
    macro_rules! size {
        ($range:expr) => {
            kernel.with((&mut sizes, Null)).run(&queue, $range).and_then(|()| Ok(queue.to_vec(&sizes)?[0]))
        };
    }
    assert_eq!([size!(2_u32)?, size!([3_u32, 4])?, size!(5)?, size!(PerOutput)?], [2, 12, 5, 6]);
    assert_eq!(size!(PerOutput.local(2))?, 6);
    refused(size!(-1), ErrorCode::INVALID_GLOBAL_WORK_SIZE, &["negative"]);
    let unequal = kernel.with((&mut sizes, &mut Buffer::<u32>::zeroed(&context, 1)?)).run(&queue, PerOutput);
    refused(unequal, ErrorCode::INVALID_GLOBAL_WORK_SIZE, &["6 and 1 items"]);
    refused(kernel.with((Null, Null)).run(&queue, PerOutput), ErrorCode::INVALID_GLOBAL_WORK_SIZE, &["`&mut`"]);
    Ok(())
}

#[test]
fn a_pointer_may_be_null_or_lent_for_reading_and_a_clone_launches_apart() -> Result<()> {
    let (context, queue) = setup();
    let source = "kernel void k(global int *bias, global int *sum) { *sum += bias ? *bias : 1; }";
    let (mut kernel, bias) = (kernel(&context, source, "k")?, Buffer::from_slice(&context, &[100])?);
    let mut sum = Buffer::<i32>::zeroed(&context, 1)?;
    kernel.with((Null, &mut sum)).run(&queue, 1)?;
    kernel.with((&mut Buffer::<i32>::null(&context)?, &mut sum)).run(&queue, PerOutput)?;
    let mut clone = kernel.clone();
    assert_ne!(clone.as_raw(), kernel.as_raw());
    for bias in [None, Some(ReadOnly(&bias))] {
        clone.with((bias, &mut sum)).run(&queue, 1)?;
    }
    assert_eq!(queue.to_vec(&sum)?, [103]);
    refused(clone.with((&bias, &mut sum)).run(&queue, 1), WRONG, &["`ReadOnly(&buffer)`"]);
    Ok(())
}

#[test]
fn typedefs_are_resolved_by_the_drivers_compiler() -> Result<()> {
    let (context, queue) = setup();
    let source = "typedef REAL real; typedef real row[2]; kernel void k(real a, global row *rows, global real *flat) { rows[1][0] = a; flat[3] = a; }";
    let mut kernel = trusted(Program::configure(&context, source).define("REAL", "float").build()?).kernel("k")?;
    let (mut rows, mut flat) = (Buffer::<[f32; 2]>::zeroed(&context, 2)?, Buffer::<[f32; 2]>::zeroed(&context, 2)?);
    assert_eq!(kernel.element_layout(0, &device())?, Some(ElementLayout { size: 4, number: Some(f32::TYPE) }));
    kernel.with((1.5_f32, &mut rows, &mut flat)).run(&queue, 1)?;
    assert_eq!((queue.to_vec(&rows)?[1], queue.to_vec(&flat)?[1]), ([1.5, 0.0], [0.0, 1.5]));
    refused(
        kernel.with((1_u32, &mut rows, &mut flat)).run(&queue, 1),
        WRONG,
        &["`real` is `float` in the kernel; use `f32`, not `u32`"],
    );
    Ok(())
}

#[test]
fn parameters_and_their_types_may_have_names_beyond_ascii() -> Result<()> {
    let (context, queue) = setup();
    let source = "typedef int maß; kernel void k(global maß *größe, int 数) { *größe = 数; }";
    let (mut kernel, mut output) = (kernel(&context, source, "k")?, Buffer::<i32>::zeroed(&context, 1)?);
    kernel.with((&mut output, 7)).run(&queue, 1)?;
    assert_eq!(queue.to_vec(&output)?, [7]);
    refused(kernel.with((output.cast_mut::<f32>()?, 7)).run(&queue, 1), WRONG, &["`global maß* größe`", "use `i32`"]);
    Ok(())
}

#[test]
fn struct_layouts_are_compared_field_by_field() -> Result<()> {
    macro_rules! particle {
        ($name:ident { $($field:ident: $type:ty),* }) => {
            #[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
            #[repr(C)]
            struct $name { $($field: $type),* }
        };
    }
    particle!(Tag { kind: u8, counts: [i16; 2] });
    particle!(Right { mass: f32, position: Float3, tag: Tag });
    particle!(Padded { mass: f32, _gap: [u8; 12], position: [f32; 4], tag: Tag, _end: [u8; 10] });
    particle!(Packed { mass: f32, position: [f32; 4], tag: Tag });
    particle!(Integral { mass: i32, position: Float3, tag: Tag });
    particle!(Misnamed { weight: f32, position: Float3, tag: Tag });
    particle!(Short { mass: f32, position: Float3 });

    let (context, queue) = setup();
    let source = "struct tag { uchar kind; short counts[2]; };
        typedef struct { float mass; float3 position; struct tag tag; } Particle;
        kernel void k(Particle given, global Particle *output) { given.position *= given.mass; given.tag.counts[1]++; *output = given; }";
    let (mut kernel, mut output) = (kernel(&context, source, "k")?, Buffer::<Right>::zeroed(&context, 1)?);
    kernel.with((Padded::default(), &mut output)).run(&queue, 1)?;
    let given = Right { mass: 2.0, position: Float3::new([1.0, 2.0, 3.0]), tag: Tag { kind: 9, counts: [4, 5] } };
    kernel.with((given, &mut output)).run(&queue, 1)?;
    assert_eq!(
        queue.to_vec(&output)?,
        [Right { position: Float3::new([2.0, 4.0, 6.0]), tag: Tag { kind: 9, counts: [4, 6] }, ..given }]
    );

    refused(
        kernel.with((Packed::default(), &mut output)).run(&queue, 1),
        WRONG,
        &["`Particle.position` is at offset 16 in the kernel, but at 4"],
    );
    refused(
        kernel.with((Integral::default(), &mut output)).run(&queue, 1),
        WRONG,
        &["`Particle.mass` is `float`", "not `i32`"],
    );
    refused(
        kernel.with((Short::default(), &mut output)).run(&queue, 1),
        WRONG,
        &["48 bytes in the kernel, but `Short` takes 32"],
    );
    refused(kernel.with((Misnamed::default(), &mut output)).run(&queue, 1), WRONG, &["lack a field", "weight"]);
    Ok(())
}

#[cfg(all(feature = "cpu", target_os = "linux"))]
#[test]
fn checked_mode_turns_a_stray_write_into_an_error() -> Result<()> {
    let device = Device::built_in()?;
    let context = Context::new(&device)?;
    let (queue, mut buffer) = (Queue::new(&context, &device)?, Buffer::<i32>::zeroed(&context, 8)?);
    let (sender, receiver) = std::sync::mpsc::channel();
    context.on_message(move |message| drop(sender.send(message.to_owned())));
    let source = Source::named("stray.cl", "kernel void stray(global int *x) {\n    x[get_global_id(0)] = 1;\n}");
    let mut kernel = trusted(Program::configure(&context, source).checked().build()?).kernel("stray")?;
    kernel.with((&mut buffer,)).run(&queue, 8)?;
    let error = kernel.with((&mut buffer,)).run(&queue, 9).unwrap_err();
    assert!(error.cause().contains("stray.cl:2") && error.cause().contains(&receiver.try_recv().unwrap()), "{error}");
    Ok(())
}

#[cfg(all(feature = "cpu", target_os = "linux"))]
#[test]
fn checked_mode_holds_a_kernel_to_what_it_has_borrowed() -> Result<()> {
    let device = Device::built_in()?;
    let context = Context::new(&device)?;
    context.on_message(|_| {});
    let source = "kernel void cast(global const int *x) { ((global int *)x)[get_global_id(0)] = 1; }
        kernel void plain(global int *x) { *x = 1; }";
    let program = trusted(Program::configure(&context, source).checked().build()?);
    let (mut cast, mut plain) = (program.kernel("cast")?, program.kernel("plain")?);
    let (mut buffer, svm) = (Buffer::<i32>::zeroed(&context, 64)?, Svm::<i32>::zeroed(&context, 1)?);
    let queue = || Queue::new(&context, &device).unwrap();
    for (outcome, fault) in [
        (cast.with((&buffer,)).run(&queue(), 1), "read-only"),
        (cast.with((&buffer.sub_buffer(32..)?,)).run(&queue(), 1), "read-only"),
        (cast.with((&svm,)).run(&queue(), 1), "read-only"),
        (plain.with((ReadOnly(&buffer),)).run(&queue(), 1), "read-only"),
        (cast.with((&mut buffer.view_mut(1..2)?,)).run(&queue(), 2), "out of bounds"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.to_string().contains(fault), "{error}");
    }
    assert_eq!((&queue().to_vec(&buffer)?[..3], queue().to_vec(&svm)?[0]), (&[0, 1, 0][..], 0));
    cast.with((&mut buffer,)).run(&queue(), 64)
}
