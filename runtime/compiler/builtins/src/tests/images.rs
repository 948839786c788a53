//! Image reads and writes, with the format known to the compiler and unknown.

use std::mem::offset_of;

use clforge_abi::image::{Format, ImageDescriptor, element_size, sampler_bits};
use clforge_generated::sys::*;
use clforge_ir::{Block, Builder, Terminator};
use fastrand::Rng;

use super::interpreter::{Interpreter, TARGETS, mangled};
use crate::{emit, instantiate};

/// The function for any format, and the one for this format alone.
fn both_ways(name: &str, params: &str, format: Format) -> [Interpreter; 2] {
    both_ways_with(name, params, format, None)
}

/// The second knows the sampler too.
fn both_ways_with(name: &str, params: &str, format: Format, sampler: Option<u32>) -> [Interpreter; 2] {
    let (name, target) = (mangled(name, params), TARGETS[0]);
    let general = instantiate(&name, target).unwrap();
    let mut special = general.empty_copy();
    for (offset, value) in [
        (offset_of!(ImageDescriptor, channel_order), format.order),
        (offset_of!(ImageDescriptor, channel_type), format.channel_type),
    ] {
        special.known_fields.insert((0, offset as u32), value.into());
    }
    let mut args = special.params().to_vec();
    let mut b = Builder::new(&mut special, Block::ENTRY);
    if let Some(sampler) = sampler {
        args[1] = b.bits(b.ty(args[1]), sampler.into());
    }
    let results = emit(&mut b, target, &name, &args).unwrap();
    b.end(Terminator::Return(results));
    [general, special].map(Interpreter::new)
}

fn describe(data: &mut [u8], format: Format, [width, height, depth]: [u32; 3]) -> ImageDescriptor {
    let row_pitch = u64::from(width) * format.element_size() as u64;
    let (data, slice_pitch) = (data.as_mut_ptr(), row_pitch * u64::from(height));
    let Format { order: channel_order, channel_type } = format;
    ImageDescriptor { data, row_pitch, slice_pitch, width, height, depth, array_size: 1, channel_order, channel_type }
}

#[test]
fn pixels_are_laid_out_as_specified() {
    let color = [1.0f32, 0.5, -1.0, 0.25].map(f32::to_bits);
    let cases: [(u32, u32, &[u8]); 7] = [
        (CL_BGRA, CL_UNORM_INT8, &[0, 128, 255, 64]),
        (CL_ARGB, CL_SNORM_INT8, &[32, 127, 64, 0x81]),
        (CL_sRGBA, CL_UNORM_INT8, &[255, 188, 0, 64]),
        (CL_RA, CL_HALF_FLOAT, &[0, 0x3c, 0, 0x34]),
        (CL_RGB, CL_UNORM_SHORT_565, &[0, 0xfc]),
        (CL_RGB, CL_UNORM_SHORT_555, &[0, 0x7e]),
        (CL_RGBA, CL_UNORM_INT_101010_2, &[1, 0, 0xe0, 0xff]),
    ];
    for (order, channel_type, want) in cases {
        let format = Format::new(order, channel_type).unwrap();
        assert_eq!(&format.encode(color)[..format.element_size()], want, "{format:x?}");
    }
    assert_eq!((element_size(CL_RGB, CL_FLOAT), element_size(CL_sRGB, CL_UNORM_INT8)), (None, Some(3)));
}

#[test]
fn kernels_and_the_host_agree_on_every_format() {
    let rng = &mut Rng::with_seed(6);
    for format in Format::all() {
        let (mut data, size) = (vec![0u8; 6 * format.element_size()], format.element_size());
        let image = describe(&mut data, format, [3, 2, 1]);
        let image = &raw const image as u64;
        let mut writes = both_ways("write_imageui", "14ocl_image2d_woDv2_iDv4_j", format);
        let mut reads = both_ways("read_imageui", "14ocl_image2d_roDv2_i", format);
        for round in 0..40 {
            let component = |_| match rng.u8(..4) {
                _ if round == 0 => 1f32.to_bits(),
                0 => {
                    rng.i32(-70_000..70_000).unsigned_abs().wrapping_mul(rng.u32(..2) * 2).wrapping_sub(300)
                        & !(1 << 23)
                }
                _ => (rng.f32() * 2.4 - 1.2).to_bits(),
            };
            let color: [u32; 4] = std::array::from_fn(component);
            let (pixel, [r, g, b, a]) = (format.encode(color), color.map(u64::from));
            for (write, read) in writes.iter_mut().zip(&mut reads) {
                data.fill(0);
                write.call(&[image, 1, 1, r, g, b, a]);
                write.call(&[image, 3, 0, r, g, b, a]);
                assert_eq!(
                    data,
                    [&vec![0; 4 * size], &pixel[..size], &vec![0; size]].concat(),
                    "{format:x?} {color:x?}"
                );
                assert_eq!(read.call(&[image, 1, 1]), format.decode(pixel).map(u64::from), "{format:x?} {color:x?}");
            }
            if round == 0 && format.one() != 1 {
                assert!(
                    format.decode(pixel).contains(&color[0])
                        && format.decode(pixel).iter().all(|&bits| bits == 0 || bits == color[0])
                );
            }
        }
    }
}

#[test]
fn samplers_address_and_filter_as_specified() {
    let format = Format::new(CL_R, CL_FLOAT).unwrap();
    // A pixel holds 1 + x + 4 y + 8 z.
    let mut data: Vec<u8> = (1..=16).flat_map(|value| (value as f32).to_le_bytes()).collect();
    let image = describe(&mut data, format, [4, 2, 2]);
    let (nearest, linear) = (CL_FILTER_NEAREST, CL_FILTER_LINEAR);
    let cases = [
        (false, CL_ADDRESS_NONE, nearest, [2.9, 1.0, 0.5], 7.0),
        (false, CL_ADDRESS_CLAMP_TO_EDGE, nearest, [1e30, -7.0, 2.0], 12.0),
        (false, CL_ADDRESS_CLAMP, nearest, [4.0, 0.0, 0.0], 0.0),
        (false, CL_ADDRESS_CLAMP, nearest, [f32::NAN, 0.0, 0.0], 0.0),
        (false, CL_ADDRESS_CLAMP, linear, [4.0, 0.5, 0.5], 2.0),
        (false, CL_ADDRESS_CLAMP, linear, [-9.25, 0.5, 0.5], 0.0),
        (false, CL_ADDRESS_CLAMP_TO_EDGE, linear, [1.25, 1.0, 0.75], 5.75),
        (true, CL_ADDRESS_CLAMP_TO_EDGE, nearest, [0.5, 0.5, 0.25], 7.0),
        (true, CL_ADDRESS_REPEAT, nearest, [-0.125, 2.0, 1.5], 12.0),
        (true, CL_ADDRESS_REPEAT, linear, [0.0, 0.25, 0.25], 2.5),
        (true, CL_ADDRESS_MIRRORED_REPEAT, nearest, [1.375, -0.25, 1.0], 11.0),
        (true, CL_ADDRESS_MIRRORED_REPEAT, linear, [2.0, 0.25, 0.25], 1.0),
    ];
    for mut read in both_ways("read_imagef", "14ocl_image3d_ro11ocl_samplerDv4_f", format) {
        for (normalized, addressing, filter, place, want) in cases {
            let (sampler, [x, y, z]) =
                (sampler_bits(normalized, addressing, filter).unwrap(), place.map(|c: f32| c.to_bits().into()));
            let color = read.call(&[&raw const image as u64, sampler.into(), x, y, z, 0]);
            let color: Vec<_> = color.iter().map(|&bits| f32::from_bits(bits as u32)).collect();
            assert_eq!(color, [want, 0.0, 0.0, 1.0], "{sampler:#x} at {place:?}");
        }
    }
    let array = ImageDescriptor { depth: 1, array_size: 2, ..image };
    for mut read in both_ways("read_imagef", "20ocl_image2d_array_ro11ocl_samplerDv4_i", format) {
        for (addressing, [x, y, layer], want) in [
            (CL_ADDRESS_CLAMP, [1, 1, 9], 14f32),
            (CL_ADDRESS_CLAMP, [1, -1, 0], 0.0),
            (CL_ADDRESS_CLAMP_TO_EDGE, [9, -1, -1], 4.0),
        ] {
            let sampler = sampler_bits(false, addressing, nearest).unwrap();
            let color = read.call(&[&raw const array as u64, sampler.into(), x as u64, y as u64, layer as u64, 0]);
            assert_eq!(color[0], u64::from(want.to_bits()), "{sampler:#x} at {x}, {y}, {layer}");
        }
    }
}

#[test]
fn pixels_that_are_fetched_in_pairs_blend_as_single_ones_do() {
    let modes = [CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT];
    for (order, addressing) in [CL_R, CL_RG, CL_RGBA].into_iter().flat_map(|order| modes.map(|mode| (order, mode))) {
        let format = Format::new(order, CL_UNORM_INT8).unwrap();
        let sampler = sampler_bits(true, addressing, CL_FILTER_LINEAR).unwrap();
        let mut ways = both_ways_with("read_imagef", "14ocl_image2d_ro11ocl_samplerDv2_f", format, Some(sampler));
        for width in [1, 2, 5] {
            let mut data: Vec<u8> = (1..=2 * width as u8 * format.element_size() as u8).map(|n| 5 * n).collect();
            let image = describe(&mut data, format, [width, 2, 1]);
            for x in (-12..=22).map(|n| n as f32 / 10.3) {
                let args = [&raw const image as u64, sampler.into(), x.to_bits().into(), 0.6f32.to_bits().into()];
                let [singly, in_pairs] = ways.each_mut().map(|read| read.call(&args));
                assert_eq!(singly, in_pairs, "{format:x?} {sampler:#x} at {x} of {width}");
            }
        }
    }
}

#[test]
fn a_block_is_raw_bytes_and_repeats_the_edge() {
    let mut data: Vec<u8> = (0..16).collect();
    let image = describe(&mut data, Format::new(CL_RGBA, CL_UNORM_INT8).unwrap(), [2, 2, 1]);
    let run = |name: &str, params: &str, x: i32, y: i32, values: &[u64]| {
        let args = [&[&raw const image as u64, (x as u32).into(), (y as u32).into()], values].concat();
        Interpreter::of(&format!("intel_sub_group_block_{name}"), params, TARGETS[0]).call(&args)
    };
    let read = |name, x, y| run(name, "14ocl_image2d_roDv2_i", x, y, &[]);
    assert_eq!(read("read2", 1, 0), [0x0403_0201, 0x0c0b_0a09]);
    assert_eq!(read("read2", -8, 1), [0x0b0a_0908; 2]);
    assert_eq!(read("read_us2", 10, -1), [0x0706; 2]);
    assert_eq!(read("read_ul", 4, 0), [0x0706_0504_0706_0504]);
    run("write_ul2", "14ocl_image2d_woDv2_iDv2_m", 4, 1, &[u64::MAX, 0]);
    assert_eq!(data, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 255, 255, 255, 255]);
}
