//! Reads and writes pixels for code that was compiled without knowing an image's format.

use clforge_abi::image::{Format, ImageDescriptor};

use crate::float_mode::unflushed;

/// The image's format, and the address of the pixel if it lies within the image.
fn locate(image: &ImageDescriptor, [x, y, slice]: [u32; 3]) -> (Format, Option<*mut u8>) {
    let format = Format { order: image.channel_order, channel_type: image.channel_type };
    let inside = x < image.width && y < image.height && slice < image.depth.max(image.array_size);
    let offset = || {
        u64::from(slice) * image.slice_pitch
            + u64::from(y) * image.row_pitch
            + u64::from(x) * format.element_size() as u64
    };
    (format, inside.then(|| image.data.wrapping_add(offset() as usize)))
}

/// Gives the border's colour outside the image.
///
/// # Safety
/// The descriptor is true to its image, and `color` is writable.
pub(super) unsafe extern "C" fn read(image: &ImageDescriptor, x: u32, y: u32, slice: u32, color: *mut [u32; 4]) {
    let (format, address) = locate(image, [x, y, slice]);
    let mut pixel = [0; 16];
    // SAFETY: the caller's promise, for a pixel within the image, which has at most 16 bytes.
    unsafe {
        address.inspect(|address| address.copy_to_nonoverlapping(pixel.as_mut_ptr(), format.element_size()));
        color.write_unaligned(unflushed(|| format.decode(pixel)));
    }
}

/// Does nothing outside the image.
///
/// # Safety
/// The descriptor is true to its image, and `color` is readable.
pub(super) unsafe extern "C" fn write(image: &ImageDescriptor, x: u32, y: u32, slice: u32, color: *const [u32; 4]) {
    if let (format, Some(address)) = locate(image, [x, y, slice]) {
        // SAFETY: the caller's promise, for a pixel within the image, which has at most 16 bytes.
        unsafe {
            let color = color.read_unaligned();
            address.copy_from_nonoverlapping(unflushed(|| format.encode(color)).as_ptr(), format.element_size());
        }
    }
}
