//! Reads, writes, fills and copies of images.

use super::{Channel, Image, Region};
use crate::memory::commands::reserve;
use crate::queue::{Slot, enqueue};
use crate::{DeviceSlice, Element, Event, Queue, RawHandle, Result, sys};

impl Queue {
    /// Copies a region of `image` to the host, row after row. Blocks.
    pub fn read_image<P: Element>(&self, image: &Image<P>, region: Region) -> Result<Vec<P>> {
        const CALL: &str = "Queue::read_image";
        let (mut pixels, len) = (Vec::<P>::new(), image.count(CALL, self, region)?);
        reserve(&mut pixels, len)?;
        let (origin, size, host) = (region.origin.as_ptr(), region.size.as_ptr(), pixels.as_mut_ptr().cast());
        // SAFETY: the vector has room for the region, and the command blocks.
        let command = |slot: Slot| unsafe {
            enqueue!(slot, clEnqueueReadImage(image.as_raw(), sys::CL_TRUE, origin, size, 0, 0, host))
        };
        self.send_confirmed(CALL, image.memory.reading(), command)?;
        // SAFETY: the read has set every pixel.
        unsafe { pixels.set_len(len) };
        Ok(pixels)
    }

    /// Copies `pixels` to a region of `image`. Blocks until they have been read.
    pub fn write_image<P: Element>(&self, image: &mut Image<P>, region: Region, pixels: &[P]) -> Result<()> {
        const CALL: &str = "Queue::write_image";
        image.check_count(CALL, self, region, pixels.len())?;
        let (origin, size, host) = (region.origin.as_ptr(), region.size.as_ptr(), pixels.as_ptr().cast());
        // SAFETY: there are as many pixels as the region has, and the command blocks.
        let command = |slot: Slot| unsafe {
            enqueue!(slot, clEnqueueWriteImage(image.as_raw(), sys::CL_TRUE, origin, size, 0, 0, host))
        };
        self.send_blocking(CALL, image.memory.writing(), command)
    }

    /// Starts to set a region to a colour, given as a kernel would write it: four `f32`, or for a format of
    /// integers four `i32` or `u32`.
    pub fn fill_image<P: Element, C: Channel>(
        &self,
        image: &mut Image<P>,
        region: Region,
        colour: [C; 4],
    ) -> Result<Event> {
        const CALL: &str = "Queue::fill_image";
        image.format()?.check_colour(CALL, colour)?;
        image.count(CALL, self, region)?;
        let (origin, size, colour) = (region.origin.as_ptr(), region.size.as_ptr(), colour.as_ptr().cast());
        // SAFETY: the driver copies the 16 bytes of the colour before it returns.
        let command = |slot: Slot| unsafe { enqueue!(slot, clEnqueueFillImage(image.as_raw(), colour, origin, size)) };
        self.send_for_event(CALL, &[image.memory.writing()], command)
    }

    /// Starts to copy a region of `source` to `origin` in `target`, which has the same format.
    pub fn copy_image<P: Element>(
        &self,
        source: &Image<P>,
        region: Region,
        target: &mut Image<P>,
        origin: [usize; 3],
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy_image";
        source.count(CALL, self, region)?;
        target.count(CALL, self, Region { origin, ..region })?;
        let (from, to, size) = (region.origin.as_ptr(), origin.as_ptr(), region.size.as_ptr());
        // SAFETY: the region lies inside both images.
        self.send_copy(CALL, &source.memory, &target.memory, |slot| unsafe {
            enqueue!(slot, clEnqueueCopyImage(source.as_raw(), target.as_raw(), from, to, size))
        })
    }

    /// Starts to copy a region of `source` into a buffer with as many items.
    pub fn copy_image_to_buffer<P: Element>(
        &self,
        source: &Image<P>,
        region: Region,
        target: &mut DeviceSlice<P>,
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy_image_to_buffer";
        source.check_count(CALL, self, region, target.len())?;
        let (origin, size, buffer) = (region.origin.as_ptr(), region.size.as_ptr(), target.memory().object(CALL)?);
        // SAFETY: the region lies inside the image, and the buffer has as many items.
        self.send_copy(CALL, &source.memory, target.memory(), |slot| unsafe {
            enqueue!(slot, clEnqueueCopyImageToBuffer(source.as_raw(), buffer, origin, size, target.memory().offset))
        })
    }

    /// Starts to copy a buffer to a region of `target` with as many pixels.
    pub fn copy_buffer_to_image<P: Element>(
        &self,
        source: &DeviceSlice<P>,
        target: &mut Image<P>,
        region: Region,
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy_buffer_to_image";
        target.check_count(CALL, self, region, source.len())?;
        let (origin, size, buffer) = (region.origin.as_ptr(), region.size.as_ptr(), source.memory().object(CALL)?);
        // SAFETY: the region lies inside the image, and the buffer has as many items.
        self.send_copy(CALL, source.memory(), &target.memory, |slot| unsafe {
            enqueue!(slot, clEnqueueCopyBufferToImage(buffer, target.as_raw(), source.memory().offset, origin, size))
        })
    }
}
