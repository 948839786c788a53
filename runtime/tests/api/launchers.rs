//! Launchers made by `kernels!`. The mistakes that it refuses are tested in its own crate.

use clforge::vector::*;
use clforge::*;

use crate::{refused, setup, trusted};

kernels!(
    Shapes,
    file = "kernels/grow.cl",
    defines(REAL = "float", STEP = 1),
    include("kernels/shapes"),
    options("-cl-mad-enable")
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct CircleT {
    radius: f32,
    centre: Float2,
    tags: [[u8; 3]; 2],
}

/// The name of a parameter below, too.
const N: i32 = 300;

kernels! {
    /// Kernels with awkward signatures.
    Awkward,
    "kernel void new(int type, global void *self, int4 Size) { *(global int *)self = type + Size.w + LESS; }
    kernel void nothing(void) {}
    kernel void paint(write_only image2d_t canvas, float4 colour) { write_imagef(canvas, (int2)(0), colour); }
    #define FOUR(x) int x##0, int x##1, int x##2, int x##3
    kernel void many(FOUR(a), FOUR(b), FOUR(c), FOUR(d), int N, global int *n) { *n = a0 + d3 + N; }",
    defines(LESS = -1),
}

#[test]
fn a_file_with_includes_and_a_struct_launches() -> Result<()> {
    let (context, queue) = setup();
    let mut circles = Buffer::from_slice(&context, &[CircleT { radius: 2.0, ..CircleT::default() }; 2])?;
    let (factors, range) = (Buffer::from_slice(&context, &[3.0, 0.0])?, NdRange::new([2]).local([2]));
    // SAFETY: there is one work-item for each circle.
    let mut shapes = unsafe { Shapes::new(&context) }?;
    shapes.grow(&mut circles, &factors, Local::new(2)).run(&queue, range)?;
    assert_eq!(
        queue.to_vec(&circles)?,
        [CircleT { radius: 8.0, centre: Float2::default(), tags: [[0; 3], [0, 0, 9]] }; 2]
    );
    assert_eq!(shapes.grow.num_args()?, 3);

    let rebuilt =
        |name: &str, value: &str| Shapes::from_program(&trusted(Shapes::config(&context).define(name, value).build()?));
    rebuilt("STEP", "7")?.grow(&mut circles, &factors, Local::new(2)).run(&queue, range)?;
    assert_eq!(queue.to_vec(&circles)?[0].radius, 80.0);
    let changed = rebuilt("REAL", "int")?.grow(&mut circles, &factors, Local::new(2)).run(&queue, range);
    refused(changed, ErrorCode::INVALID_ARG_VALUE, &["`circle_t.radius` is `int`"]);
    refused(rebuilt("STEP", "101"), ErrorCode::BUILD_PROGRAM_FAILURE, &["grow.cl:6", "absent.h"]);
    Ok(())
}

#[test]
fn awkward_names_and_signatures_launch() -> Result<()> {
    let (context, queue) = setup();
    // SAFETY: each kernel touches one item.
    let (mut kernels, mut number) = (unsafe { Awkward::new(&context) }?, Buffer::<i32>::zeroed(&context, 1)?);
    kernels.nothing().run(&queue, 1)?;
    refused(
        kernels.new_.with((0_u32, &mut number, Int4::default())).run(&queue, 1),
        ErrorCode::INVALID_ARG_VALUE,
        &["`int type`"],
    );
    kernels.new_(40, &mut number, Int4::new([0, 0, 0, 3])).run(&queue, 1)?;
    assert_eq!(queue.to_vec(&number)?, [42]);
    kernels.many(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 20, N, &mut number).run(&queue, 1)?;
    assert_eq!(queue.to_vec(&number)?, [321]);
    let mut canvas = Image::<[u8; 4]>::zeroed(&context, ImageShape::Plane(1, 1), ImageFormat::RGBA8)?;
    kernels.paint(&mut canvas, Float4::splat(1.0)).run(&queue, 1)?;
    assert_eq!(queue.read_image(&canvas, canvas.region())?, [[255; 4]]);
    Ok(())
}

mod generated {
    clforge::kernels!(
        pub Odd,
        concat!(
            "#define REAL float\n",
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/kernels/real.h")),
            "typedef struct __attribute__((packed)) { char tag; float2 pair; } tight;
            typedef union { int whole; uchar bytes[6]; } either;
            typedef struct __attribute__((aligned(64))) {
                char type; real3 place; tight tights[2]; either any; struct { short x; } inner; int _hidden; int many[40];
            } wide;
            kernel void k(global int *add, global wide *w) {
                w->many[39] = w->type + w->place.z + w->tights[1].pair.y + w->any.bytes[5] + w->inner.x + *add + ",
            100_000,
            "; }",
        ),
        defines(real3 = "float3"),
        structs,
        read_only(k.add),
    );
}

#[test]
fn structs_of_any_layout_are_generated_from_joined_sources() -> Result<()> {
    use generated::*;
    let (context, queue) = setup();
    let wide = Wide {
        r#type: 1,
        place: Float3::new([0.0, 0.0, 20.0]),
        tights: [Tight::default(), Tight { tag: 0, pair: [0.0, 300.0] }],
        any: Either { _bytes0: [0, 0, 0, 0, 0, 4, 0, 0] },
        inner: WideInner { x: 5000 },
        ..Wide::default()
    };
    let (add, mut buffer) = (Buffer::from_slice(&context, &[60_000])?, Buffer::from_vec(&context, vec![wide])?);
    // SAFETY: the kernel touches one item of each buffer, and only reads the first.
    unsafe { Odd::new(&context) }?.clone().k(&add, &mut buffer).run(&queue, PerOutput)?;
    assert_eq!((buffer.into_vec()?[0].many[39], align_of::<Wide>()), (165_325, 64));
    Ok(())
}
