//! Handles on their way to and from C.

use clforge::*;

use crate::{device, kernel, refused, setup};

#[test]
fn references_are_counted_across_raw_handles() -> Result<()> {
    let buffer = Buffer::from_slice(&setup().0, &[1_u32, 2])?;
    // SAFETY: the buffer is alive, and nothing writes to it.
    let borrowed = unsafe { Buffer::<u16>::from_borrowed(buffer.as_raw()) }?;
    assert_eq!((borrowed.len(), buffer.reference_count()?), (4, 2));
    let raw = borrowed.into_raw();
    assert_eq!(buffer.reference_count()?, 2);
    // SAFETY: as above, and `into_raw` gave us a reference.
    drop(unsafe { Buffer::<u32>::from_raw(raw) }?);
    assert_eq!(buffer.reference_count()?, 1);
    Ok(())
}

#[test]
fn objects_that_come_back_from_c_work_and_are_checked() -> Result<()> {
    fn round_trip<T: RawHandle>(object: T) -> Result<T> {
        // SAFETY: the only owner gives its reference up.
        unsafe { T::from_raw(object.into_raw()) }
    }
    let (context, queue) = setup();
    let kernel = kernel(&context, "typedef int number; kernel void k(global number *x) { *x += 1; }", "k")?;
    let (_program, _queue, buffer) = (kernel.program()?, queue.clone(), Buffer::from_slice(&context, &[41])?);
    let image = Image::<[u8; 4]>::zeroed(&context, ImageShape::PlaneArray(2, 3, 4), ImageFormat::RGBA8)?;
    let (mut kernel, mut buffer, queue, context) =
        (round_trip(kernel)?, round_trip(buffer)?, round_trip(queue)?, round_trip(context)?);
    round_trip(kernel.with((&mut buffer,)).enqueue(&queue, 1)?)?.wait()?;
    assert_eq!(queue.to_vec(&buffer)?, [42]);
    refused(kernel.with((buffer.cast_mut::<f32>()?,)).run(&queue, 1), ErrorCode::INVALID_ARG_VALUE, &["use `i32`"]);
    assert_eq!(
        (round_trip(device())?, round_trip(image)?.shape()),
        (context.devices()?.remove(0), ImageShape::PlaneArray(2, 3, 4))
    );
    Ok(())
}

#[test]
fn a_query_through_the_drivers_own_table_decodes() -> Result<()> {
    let device = device();
    // SAFETY: the closure passes its parameters on.
    let name = unsafe {
        let function = device.functions().clGetDeviceInfo.unwrap();
        info::ask_raw(query::CL_DEVICE_NAME, |name, size, value, size_out| {
            function(device.as_raw(), name, size, value, size_out)
        })
    };
    assert_eq!(name?, device.name()?);
    Ok(())
}
