//! Images and samplers.

use clforge::*;

use crate::{kernel, refused, setup};

#[test]
fn every_shape_keeps_its_pixels() -> Result<()> {
    use ImageShape::*;
    let (context, queue) = setup();
    for shape in [Line(24), Plane(6, 4), Volume(2, 3, 4), LineArray(8, 3), PlaneArray(4, 3, 2)] {
        let pixels: Vec<_> = (0..24).map(|n| [n, 1, 2, 3_u8]).collect();
        let image = Image::from_pixels(&context, shape, ImageFormat::RGBA8, &pixels)?;
        let mut copy = Image::zeroed(&context, shape, ImageFormat::RGBA8)?;
        assert_eq!(queue.read_image(&copy, copy.region())?, [[0; 4]; 24], "{shape:?}");
        queue.copy_image(&image, image.region(), &mut copy, [0; 3])?;
        assert_eq!(queue.read_image(&copy, copy.region())?, pixels, "{shape:?}");
        assert_eq!((image.format()?, image.width()?), (ImageFormat::RGBA8, shape.region().size[0]));
    }
    Ok(())
}

#[test]
fn regions_are_filled_and_copied_through_buffers() -> Result<()> {
    let (context, queue) = setup();
    let mut image = Image::<[u8; 4]>::zeroed(&context, ImageShape::Plane(3, 2), ImageFormat::RGBA8)?;
    let (column, mut buffer) = (|x| Region { origin: [x, 0, 0], size: [1, 2, 1] }, Buffer::zeroed(&context, 2)?);
    queue.fill_image(&mut image, column(0), [1.0_f32, 0.0, 0.0, 1.0])?;
    queue.copy_image_to_buffer(&image, column(0), &mut buffer)?;
    queue.copy_buffer_to_image(&buffer, &mut image, column(2))?;
    let (red, clear) = ([255, 0, 0, 255], [0; 4]);
    assert_eq!(queue.read_image(&image, image.region())?, [red, clear, red, red, clear, red]);
    refused(
        queue.fill_image(&mut image, column(0), [255; 4]),
        ErrorCode::INVALID_VALUE,
        &["CL_UNORM_INT8 is four `f32`"],
    );
    refused(queue.read_image(&image, column(3)), ErrorCode::INVALID_VALUE, &["does not fit"]);
    refused(queue.write_image(&mut image, column(0), &[red]), ErrorCode::INVALID_VALUE, &["2 pixels, not 1"]);
    Ok(())
}

#[test]
fn a_pixel_type_of_the_wrong_size_is_refused() -> Result<()> {
    let context = setup().0;
    assert!(context.image_formats(MemObjectType::IMAGE2D, MemFlags::READ_ONLY)?.contains(&ImageFormat::RGBA_FLOAT));
    let image = Image::from_pixels(&context, ImageShape::Line(1), ImageFormat::RGBA_FLOAT, &[[0_u8; 4]]);
    refused(image, ErrorCode::IMAGE_FORMAT_MISMATCH, &["16 bytes", "`[u8; 4]` takes 4"]);
    Ok(())
}

#[test]
fn a_kernel_samples_one_image_into_another() -> Result<()> {
    let (context, queue) = setup();
    let source = "kernel void k(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
        write_imagef(to, (int2)(0, 0), read_imagef(from, sampler, (float2)(1.0f, 0.5f)));
    }";
    let (mut kernel, format) = (kernel(&context, source, "k")?, ImageFormat::RGBA_FLOAT);
    let from = Image::from_pixels(&context, ImageShape::Plane(2, 1), format, &[[2.0_f32; 4], [4.0; 4]])?;
    let mut to = Image::<[f32; 4]>::zeroed(&context, ImageShape::Plane(1, 1), format)?;
    let sampler = Sampler::new(&context, AddressingMode::ADDRESS_CLAMP_TO_EDGE, FilterMode::LINEAR)?;
    assert_eq!((sampler.filter_mode()?, sampler.normalized_coords()?), (FilterMode::LINEAR, false));
    kernel.with((&from, &sampler, &mut to)).run(&queue, 1)?;
    assert_eq!(queue.read_image(&to, to.region())?, [[3.0; 4]]);

    refused(
        kernel.with((&from, &sampler, &to)).run(&queue, 1),
        ErrorCode::INVALID_ARG_VALUE,
        &["argument 2", "`&mut`"],
    );
    refused(kernel.with((&from, 0_u64, &mut to)).run(&queue, 1), ErrorCode::INVALID_ARG_VALUE, &["pass a sampler"]);
    let line = Image::<[f32; 4]>::zeroed(&context, ImageShape::Line(1), format)?;
    refused(kernel.with((&line, &sampler, &mut to)).run(&queue, 1), ErrorCode::INVALID_ARG_VALUE, &["`image1d_t`"]);
    Ok(())
}

#[test]
fn a_mapped_region_of_any_shape_is_read_and_written_by_rows() -> Result<()> {
    use ImageShape::*;
    let (context, queue) = setup();
    for shape in [Line(60), Plane(5, 12), Volume(5, 4, 3), LineArray(5, 12), PlaneArray(5, 3, 4)] {
        let pixels: Vec<_> = (0..60).map(|n| [n, 1, 2, 3_u8]).collect();
        let mut image = Image::from_pixels(&context, shape, ImageFormat::RGBA8, &pixels)?;
        let whole = image.region();
        let origin = whole.size.map(|size| usize::from(size > 1));
        let inner = Region { origin, size: whole.size.map(|size| (size - 1).max(1)) };
        let before = queue.read_image(&image, inner)?;
        assert_eq!(queue.map_image(&image, inner)?.rows().collect::<Vec<_>>().concat(), before, "{shape:?}");

        let mut map = queue.map_image_mut(&mut image, inner)?;
        map.rows_mut().flatten().for_each(|pixel| pixel[1] = 9);
        map.row_mut(0).unwrap()[0][2] = 7;
        assert_eq!(map.row(inner.size[1] * inner.size[2]), None);
        map.unmap()?.wait()?;
        let changed = |pixel: &[u8; 4]| {
            [pixel[0], if before.contains(pixel) { 9 } else { 1 }, if *pixel == before[0] { 7 } else { 2 }, 3]
        };
        assert_eq!(queue.read_image(&image, whole)?, pixels.iter().map(changed).collect::<Vec<_>>(), "{shape:?}");
        refused(queue.map_image(&image, Region { origin, ..whole }), ErrorCode::INVALID_VALUE, &["does not fit"]);
    }
    Ok(())
}
