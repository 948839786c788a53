//! Reads, writes and copies of a rectangle or box of a buffer's items.

use crate::queue::enqueue;
use crate::{DeviceSlice, Error, ErrorCode, Event, Queue, Result, sys};

/// Where a rectangle starts in memory that holds a grid of `N` dimensions, row after row. `N` is 1, 2 or 3.
///
/// All numbers count items, and the first of each is along a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Corner<const N: usize> {
    /// The rectangle's first item.
    pub origin: [usize; N],
    /// The size of the whole grid, which begins at the memory's first item.
    pub grid: [usize; N],
}

/// A [`Corner`] in OpenCL's units: bytes along a row, then rows and slices.
struct Pitched {
    origin: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
}

impl<const N: usize> Corner<N> {
    /// The item at `origin` in a grid of this size.
    pub const fn new(origin: [usize; N], grid: [usize; N]) -> Self {
        Self { origin, grid }
    }

    /// As [`locate`](Self::locate), in a buffer or a view of one.
    fn locate_in<T>(self, call: &'static str, side: &str, size: [usize; N], items: &DeviceSlice<T>) -> Result<Pitched> {
        let mut pitched = self.locate::<T>(call, side, size, items.len())?;
        pitched.origin[0] += items.memory().offset;
        Ok(pitched)
    }

    /// Checks that the rectangle lies in the grid, and the grid in the `len` items of `side`.
    fn locate<T>(self, call: &'static str, side: &str, size: [usize; N], len: usize) -> Result<Pitched> {
        let Self { origin, grid } = self;
        let refuse = |cause| Err(Error::new(call, ErrorCode::INVALID_VALUE, cause));
        if grid.into_iter().try_fold(1, usize::checked_mul).is_none_or(|count| count > len) {
            return refuse(format!("a grid of {grid:?} does not fit in the {side}'s {len} items"));
        }
        if !lies_within(origin, size, grid) {
            return refuse(format!("{size:?} items from {origin:?} do not fit in the {side}'s grid of {grid:?}"));
        }
        // Only the pitches of an empty grid can overflow, and those are not used.
        let [row_pitch, rows, _] = in_bytes::<T, N>(grid, 1);
        Ok(Pitched { origin: in_bytes::<T, N>(origin, 0), row_pitch, slice_pitch: row_pitch.saturating_mul(rows) })
    }
}

/// Whether a box ends inside `limits` on every axis.
pub(super) fn lies_within<const N: usize>(origin: [usize; N], size: [usize; N], limits: [usize; N]) -> bool {
    (0..N).all(|axis| origin[axis].checked_add(size[axis]).is_some_and(|end| end <= limits[axis]))
}

/// Three dimensions, the first in bytes and the missing ones `unused`.
fn in_bytes<T, const N: usize>(items: [usize; N], unused: usize) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "a grid has 1, 2 or 3 dimensions") };
    let mut all = [unused; 3];
    all[..N].copy_from_slice(&items);
    all[0] = all[0].saturating_mul(size_of::<T>());
    all
}

/// Calls one of the three entry points, with the two corners and the size between its own parameters.
macro_rules! enqueue_rect {
    ($slot:ident, $name:ident($($before:expr),*; $first:ident, $second:ident, $region:ident $(; $host:expr)?)) => {
        if $region.contains(&0) {
            $slot.nothing()
        } else {
            enqueue!($slot, $name(
                $($before,)*
                $first.origin.as_ptr(), $second.origin.as_ptr(), $region.as_ptr(),
                $first.row_pitch, $first.slice_pitch, $second.row_pitch, $second.slice_pitch,
                $($host)?
            ))
        }
    };
}

impl Queue {
    /// Copies a rectangle of `size` items from a buffer to the host. The rest of `target` stays. Blocks.
    pub fn read_rect<T: Copy, const N: usize>(
        &self,
        source: &DeviceSlice<T>,
        from: Corner<N>,
        target: &mut [T],
        to: Corner<N>,
        size: [usize; N],
    ) -> Result<()> {
        const CALL: &str = "Queue::read_rect";
        let from = from.locate_in(CALL, "source", size, source)?;
        let to = to.locate::<T>(CALL, "target", size, target.len())?;
        let (buffer, host, region) = (source.memory().object(CALL)?, target.as_mut_ptr(), in_bytes::<T, N>(size, 1));
        // SAFETY: the rectangle lies inside both sides, and the command blocks.
        self.send_blocking(CALL, source.memory().reading(), |slot| unsafe {
            enqueue_rect!(slot, clEnqueueReadBufferRect(buffer, sys::CL_TRUE; from, to, region; host.cast()))
        })
    }

    /// Copies a rectangle of `size` items from the host to a buffer. Blocks until `source` has been read.
    pub fn write_rect<T: Copy, const N: usize>(
        &self,
        target: &mut DeviceSlice<T>,
        to: Corner<N>,
        source: &[T],
        from: Corner<N>,
        size: [usize; N],
    ) -> Result<()> {
        const CALL: &str = "Queue::write_rect";
        let to = to.locate_in(CALL, "target", size, target)?;
        let from = from.locate::<T>(CALL, "source", size, source.len())?;
        let (buffer, host, region) = (target.memory().object(CALL)?, source.as_ptr(), in_bytes::<T, N>(size, 1));
        // SAFETY: the rectangle lies inside both sides, and the command blocks.
        self.send_blocking(CALL, target.memory().writing(), |slot| unsafe {
            enqueue_rect!(slot, clEnqueueWriteBufferRect(buffer, sys::CL_TRUE; to, from, region; host.cast()))
        })
    }

    /// Starts to copy a rectangle of `size` items from one buffer to another.
    pub fn copy_rect<T: Copy, const N: usize>(
        &self,
        source: &DeviceSlice<T>,
        from: Corner<N>,
        target: &mut DeviceSlice<T>,
        to: Corner<N>,
        size: [usize; N],
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy_rect";
        let from = from.locate_in(CALL, "source", size, source)?;
        let to = to.locate_in(CALL, "target", size, target)?;
        let (source, target, region) = (source.memory(), target.memory(), in_bytes::<T, N>(size, 1));
        let buffers = (source.object(CALL)?, target.object(CALL)?);
        // SAFETY: the rectangle lies inside both buffers, and the borrows keep them apart.
        self.send_copy(CALL, source, target, |slot| unsafe {
            enqueue_rect!(slot, clEnqueueCopyBufferRect(buffers.0, buffers.1; from, to, region))
        })
    }
}
