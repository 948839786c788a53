//! A region of an image as rows in the host's memory.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::{Image, ImageShape, Region};
use crate::dispatch::create;
use crate::memory::Access;
use crate::memory::mapping::Mapping;
use crate::queue::Slot;
use crate::{Element, Error, ErrorCode, Event, Queue, RawHandle, Result};

/// A mapped region of an image, for reading. Dropping it unmaps the image and waits for that.
///
/// A driver may leave gaps between rows, so each row is a slice of its own. Rows are numbered through all the slices
/// or layers of the region.
#[derive(Debug)]
pub struct ImageMap<'a, P> {
    mapping: Mapping<'a>,
    first: NonNull<P>,
    size: [usize; 3],
    /// The bytes from one pixel to the next along the second and the third axis.
    pitches: [usize; 2],
    /// Holds the pixels if the driver has not mapped them.
    _copy: Vec<P>,
    borrow: PhantomData<&'a mut [P]>,
}

/// An [`ImageMap`] for reading and writing.
#[derive(Debug)]
pub struct ImageMapMut<'a, P>(ImageMap<'a, P>);

// SAFETY: it acts as `&[P]` or `&mut [P]`, and any thread may unmap.
unsafe impl<P: Send + Sync> Send for ImageMap<'_, P> {}
// SAFETY: as above.
unsafe impl<P: Sync> Sync for ImageMap<'_, P> {}

impl Queue {
    /// Maps a region of `image` for reading, as [`map`](Self::map) does.
    pub fn map_image<'a, P: Element>(&'a self, image: &'a Image<P>, region: Region) -> Result<ImageMap<'a, P>> {
        self.map_image_for(image, region, image.memory.reading())
    }

    /// As [`map_image`](Self::map_image), for reading and writing.
    pub fn map_image_mut<'a, P: Element>(
        &'a self,
        image: &'a mut Image<P>,
        region: Region,
    ) -> Result<ImageMapMut<'a, P>> {
        self.map_image_for(image, region, image.memory.writing()).map(ImageMapMut)
    }

    fn map_image_for<'a, P: Element>(
        &'a self,
        image: &'a Image<P>,
        region: Region,
        access: Access<'a>,
    ) -> Result<ImageMap<'a, P>> {
        const CALL: &str = "Queue::map_image";
        image.count(CALL, self, region)?;
        let (mut mapping, size, flags) = (Mapping::new(CALL, self, access)?, region.size, access.map_flags());
        if !mapping.may_map {
            let (mut copy, row) = (self.read_image(image, region)?, size[0] * size_of::<P>());
            let (first, pitches) = (NonNull::from(&mut copy[..]).cast(), [row, row * size[1]]);
            return Ok(ImageMap { mapping, first, size, pitches, _copy: copy, borrow: PhantomData });
        }
        let (mut row_pitch, mut slice_pitch) = (0, 0);
        let first = mapping.map(CALL, |Slot { queue, count, waits, event, blocking }| {
            let (raw, origin, size) = (image.as_raw(), region.origin.as_ptr(), region.size.as_ptr());
            let (row, slice) = (&raw mut row_pitch, &raw mut slice_pitch);
            // SAFETY: the region lies inside the image.
            unsafe {
                create!(clEnqueueMapImage(queue, raw, blocking, flags, origin, size, row, slice, count, waits, event))
            }
        })?;
        // OpenCL counts the layers of a one-dimensional array as slices.
        let is_line_array = matches!(image.shape, ImageShape::LineArray(..));
        let pitches = [if is_line_array { slice_pitch } else { row_pitch }, slice_pitch];
        if !keeps_rows_apart::<P>(region.size, pitches) {
            let cause = format_args!("the driver's pitches, {pitches:?} bytes, do not suit rows of {}", P::TYPE);
            return Err(Error::new(CALL, ErrorCode::MAP_FAILURE, cause));
        }
        Ok(ImageMap { mapping, first, size, pitches, _copy: Vec::new(), borrow: PhantomData })
    }
}

/// Whether every row is aligned as the first is, and overlaps no other.
fn keeps_rows_apart<P>([width, height, depth]: [usize; 3], [row_pitch, slice_pitch]: [usize; 2]) -> bool {
    let fits = |count, pitch: usize, needed| count == 1 || pitch >= needed && pitch.is_multiple_of(align_of::<P>());
    let row = width * size_of::<P>();
    fits(height, row_pitch, row) && fits(depth, slice_pitch, row_pitch.saturating_mul(height - 1).saturating_add(row))
}

impl<P> ImageMap<'_, P> {
    /// One row, if the region has that many.
    pub fn row(&self, index: usize) -> Option<&[P]> {
        // SAFETY: the row is mapped, aligned and initialised, and no command can write to it while we borrow.
        self.place(index).map(|row| unsafe { row.as_ref() })
    }

    /// All the rows, in order.
    pub fn rows(&self) -> impl Iterator<Item = &[P]> {
        (0..).map_while(|index| self.row(index))
    }

    /// Starts to unmap the image, without waiting.
    pub fn unmap(self) -> Result<Event> {
        self.mapping.unmap()
    }

    fn place(&self, index: usize) -> Option<NonNull<[P]>> {
        let ([width, height, depth], [row_pitch, slice_pitch]) = (self.size, self.pitches);
        let (y, z) = (index % height, index / height);
        // SAFETY: the row is one of the region's, which the driver has mapped with these pitches.
        let start = (z < depth).then(|| unsafe { self.first.byte_add(y * row_pitch + z * slice_pitch) })?;
        Some(NonNull::slice_from_raw_parts(start, width))
    }
}

impl<P> ImageMapMut<'_, P> {
    /// One row, if the region has that many.
    pub fn row_mut(&mut self, index: usize) -> Option<&mut [P]> {
        // SAFETY: as for `row`, and the region is mapped for writing.
        self.place(index).map(|mut row| unsafe { row.as_mut() })
    }

    /// All the rows, in order.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [P]> {
        // SAFETY: as for `row_mut`. Each row comes once, and no two overlap.
        (0..).map_while(|index| self.place(index)).map(|mut row| unsafe { row.as_mut() })
    }

    /// Starts to unmap the image, without waiting.
    pub fn unmap(self) -> Result<Event> {
        self.0.unmap()
    }
}

impl<'a, P> Deref for ImageMapMut<'a, P> {
    type Target = ImageMap<'a, P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::keeps_rows_apart;

    #[test]
    fn pitches_that_overlap_or_misalign_rows_are_refused() {
        assert!(keeps_rows_apart::<u32>([3, 1, 1], [0, 0]) && keeps_rows_apart::<u32>([3, 2, 2], [16, 28]));
        for pitches in [[8, 32], [14, 32], [16, 24], [16, 30], [16, 0]] {
            assert!(!keeps_rows_apart::<u32>([3, 2, 2], pitches), "{pitches:?}");
        }
    }
}
