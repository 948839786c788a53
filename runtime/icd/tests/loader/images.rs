//! Images and samplers.

use std::ffi::c_void;

use crate::host::*;

const RGBA8: cl_image_format =
    cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNSIGNED_INT8 };

/// 5 by 4 by 3, as far as the type goes.
fn describe(image_type: cl_mem_object_type) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: 5,
        image_height: 4,
        image_depth: 3,
        image_array_size: 3,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

fn image(host: Host, flags: cl_mem_flags, description: cl_image_desc, data: *mut c_void) -> Result<cl_mem, Error> {
    create!(clCreateImage(host.context, flags, &RGBA8, &description, data))
}

fn pixels(host: Host, image: cl_mem, size: [usize; 3]) -> Vec<u32> {
    let mut pixels = vec![0; size.iter().product()];
    let (origin, to) = ([0; 3], pixels.as_mut_ptr().cast());
    enqueue!(clEnqueueReadImage(host.queue, image, 1, origin.as_ptr(), size.as_ptr(), 0, 0, to)).unwrap();
    pixels
}

#[test]
fn every_type_can_be_filled_copied_and_read_by_a_kernel() {
    let host = Host::new();
    let types = [
        (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "4", [5, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", "4", [5, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "(int2)(4, 2)", [5, 3, 1]),
        (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "(int2)(4, 3)", [5, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "(int4)(4, 3, 2, 0)", [5, 4, 3]),
        (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "(int4)(4, 3, 2, 0)", [5, 4, 3]),
    ];
    let reader = |(_, name, last, _): &(_, &str, &str, _)| {
        format!("kernel void {name}_last({name} i, global uint *out) {{ *out = read_imageui(i, {last}).x; }}\n")
    };
    let program = host.program(types.iter().map(reader).collect::<String>(), "");
    for (image_type, name, _, size) in types {
        let mut expected: Vec<u32> = (1..=size.iter().product::<usize>() as u32).collect();
        let (data, zero) = (host.buffer(&expected), [0usize; 3]);
        let buffer = if image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER { host.buffer(&[0u32; 5]) } else { null_mut() };
        let image = image(host, 0, cl_image_desc { buffer, ..describe(image_type) }, null_mut()).unwrap();
        enqueue!(clEnqueueCopyBufferToImage(host.queue, data, image, 0, zero.as_ptr(), size.as_ptr())).unwrap();

        let (last, one, color) = (size.map(|size| size - 1), [1usize; 3], [200u32, 0, 0, 0]);
        enqueue!(clEnqueueFillImage(host.queue, image, untyped(&color), last.as_ptr(), one.as_ptr())).unwrap();
        enqueue!(clEnqueueCopyImage(host.queue, image, image, last.as_ptr(), zero.as_ptr(), one.as_ptr())).unwrap();
        (expected[0], *expected.last_mut().unwrap()) = (200, 200);
        assert_eq!(pixels(host, image, size), expected, "{name}");
        for axis in 0..3 {
            let mut past = last;
            past[axis] += 1;
            let filled = enqueue!(clEnqueueFillImage(host.queue, image, untyped(&color), past.as_ptr(), one.as_ptr()));
            assert_eq!(filled, Err(Error::INVALID_VALUE), "{name}");
        }

        let (kernel, out) = (kernel_of(program, &format!("{name}_last")).unwrap(), host.buffer(&[0u32]));
        set(kernel, 0, image);
        set(kernel, 1, out);
        host.launch(kernel, 1, 1).unwrap();
        assert_eq!(host.read::<u32>(out), [200], "{name}");
        let other = kernel_of(program, if size[2] == 1 { "image3d_t_last" } else { "image2d_t_last" }).unwrap();
        assert_eq!(cl!(clSetKernelArg(other, 0, size_of::<cl_mem>(), untyped(&image))), Err(Error::INVALID_MEM_OBJECT));
    }
}

#[test]
fn the_hosts_pitches_are_followed() {
    let host = Host::new();
    let data: Vec<u32> = (0..7 * 6 * 3).collect();
    let expected: Vec<u32> = data.iter().copied().filter(|index| index % 7 < 5 && index / 7 % 6 < 4).collect();
    let padded = cl_image_desc { image_row_pitch: 28, image_slice_pitch: 28 * 6, ..describe(CL_MEM_OBJECT_IMAGE3D) };
    for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR] {
        let image = image(host, flags, padded, untyped(&*data)).unwrap();
        assert_eq!(pixels(host, image, [5, 4, 3]), expected);
        let (origin, size, mut row, mut slice) = ([1usize; 3], [2usize; 3], 0, 0);
        let mapped = create!(clEnqueueMapImage(
            host.queue,
            image,
            1,
            CL_MAP_READ,
            origin.as_ptr(),
            size.as_ptr(),
            &mut row,
            &mut slice,
            0,
            null(),
            null_mut()
        ));
        // SAFETY: this pixel lies in the mapped box.
        assert_eq!(unsafe { mapped.unwrap().byte_add(slice + row).cast::<u32>().read() }, 2 * 42 + 2 * 7 + 1);
    }
    let view = cl_image_desc { image_row_pitch: 28, buffer: host.buffer(&data), ..describe(CL_MEM_OBJECT_IMAGE2D) };
    assert_eq!(pixels(host, image(host, 0, view, null_mut()).unwrap(), [5, 4, 1]), expected[..20]);
}

#[test]
fn bad_descriptions_are_refused() {
    let (host, plain) = (Host::new(), describe(CL_MEM_OBJECT_IMAGE2D));
    for (description, error) in [
        (describe(CL_MEM_OBJECT_BUFFER), Error::INVALID_IMAGE_DESCRIPTOR),
        (describe(CL_MEM_OBJECT_IMAGE1D_BUFFER), Error::INVALID_IMAGE_DESCRIPTOR),
        (cl_image_desc { image_row_pitch: 32, ..plain }, Error::INVALID_IMAGE_DESCRIPTOR),
        (cl_image_desc { num_mip_levels: 2, ..plain }, Error::INVALID_IMAGE_DESCRIPTOR),
        (cl_image_desc { image_height: 0, ..plain }, Error::INVALID_IMAGE_SIZE),
        (cl_image_desc { image_width: usize::MAX, ..plain }, Error::INVALID_IMAGE_SIZE),
        (cl_image_desc { buffer: host.buffer(&[0u32; 19]), ..plain }, Error::INVALID_IMAGE_SIZE),
    ] {
        assert_eq!(image(host, 0, description, null_mut()), Err(error));
    }
    let senseless = cl_image_format { image_channel_data_type: CL_UNORM_SHORT_565, ..RGBA8 };
    assert_eq!(
        create!(clCreateImage(host.context, 0, &senseless, &plain, null_mut())),
        Err(Error::INVALID_IMAGE_FORMAT_DESCRIPTOR)
    );
    assert_eq!(create!(clCreateImage2D(host.context, 0, &RGBA8, 4, 4, 32, null_mut())), Err(Error::INVALID_IMAGE_SIZE));
    assert_eq!(
        create!(clCreateSampler(host.context, 0, CL_FILTER_LINEAR, CL_FILTER_LINEAR)),
        Err(Error::INVALID_VALUE)
    );
}

#[test]
fn a_sampler_reaches_the_kernel() {
    let host = Host::new();
    let kernel = host.kernel(
        "kernel void k(image2d_t i, sampler_t s, global uint *out) { *out = read_imageui(i, s, (float2)(1.3f, 0)).x; }",
    );
    let (data, out) = ((1..=20).collect::<Vec<u32>>(), host.buffer(&[0u32]));
    set(kernel, 0, image(host, CL_MEM_COPY_HOST_PTR, describe(CL_MEM_OBJECT_IMAGE2D), untyped(&*data)).unwrap());
    set(kernel, 2, out);
    for (addressing, expected) in [(CL_ADDRESS_REPEAT, 2), (CL_ADDRESS_CLAMP_TO_EDGE, 5), (CL_ADDRESS_CLAMP, 0)] {
        let properties = [CL_SAMPLER_ADDRESSING_MODE.into(), addressing.into(), 0];
        set(kernel, 1, create!(clCreateSamplerWithProperties(host.context, properties.as_ptr())).unwrap());
        host.launch(kernel, 1, 1).unwrap();
        assert_eq!(host.read::<u32>(out), [expected]);
    }
}
