//! Boxes of bytes in memory that is laid out in rows and slices.

use std::ops::Range;

use clforge_compiler::marks;

/// A box's size: bytes in a row, rows in a slice, and slices. None is zero.
pub type Extent = [usize; 3];

/// Where a box lies. Its rows do not overlap.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// An address, or an offset until [`Region::at`] makes it one.
    pub start: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
    pub extent: Extent,
}

impl Region {
    /// `None` if the box does not fit the address space.
    pub fn new(origin: [usize; 3], extent: Extent, row_pitch: usize, slice_pitch: usize) -> Option<Self> {
        let offset =
            |[x, y, z]: [usize; 3]| z.checked_mul(slice_pitch)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(x);
        let start = offset(origin)?;
        start.checked_add(offset([extent[0], extent[1] - 1, extent[2] - 1])?)?;
        Some(Self { start, row_pitch, slice_pitch, extent })
    }

    /// `size` bytes in one row.
    pub fn linear(start: usize, size: usize) -> Self {
        Self { start, row_pitch: size, slice_pitch: size, extent: [size, 1, 1] }
    }

    /// A box with no gaps.
    pub fn packed(start: usize, extent: Extent) -> Self {
        Self { start, row_pitch: extent[0], slice_pitch: extent[0] * extent[1], extent }
    }

    pub fn at(self, base: usize) -> Self {
        Self { start: base.wrapping_add(self.start), ..self }
    }

    pub fn rows(&self) -> usize {
        self.extent[1] * self.extent[2]
    }

    pub fn bytes(&self) -> usize {
        self.extent[0] * self.rows()
    }

    /// The start of a row, counting through all slices.
    pub fn row(&self, index: usize) -> usize {
        self.start + index / self.extent[1] * self.slice_pitch + index % self.extent[1] * self.row_pitch
    }

    /// From the first byte to the last, gaps included.
    pub fn span(&self) -> Range<usize> {
        self.start..self.row(self.rows() - 1).saturating_add(self.extent[0])
    }

    pub fn is_packed(&self) -> bool {
        self.span().len() == self.bytes()
    }

    /// Tells checked mode that the bytes at these addresses have been written.
    #[inline]
    pub fn mark_written(&self) {
        if marks::are_kept() {
            let (runs, size) = if self.is_packed() { (1, self.bytes()) } else { (self.rows(), self.extent[0]) };
            (0..runs).for_each(|run| marks::written(self.row(run), size));
        }
    }

    /// Whether a byte lies in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.span(), other.span());
        if own.start.max(others.start) >= own.end.min(others.end) {
            return false;
        }
        // Rows rise in address, so both lists can be walked together.
        let (mut a, mut b) = (0, 0);
        while a < self.rows() && b < other.rows() {
            if self.row(a) + self.extent[0] <= other.row(b) {
                a += 1;
            } else if other.row(b) + other.extent[0] <= self.row(a) {
                b += 1;
            } else {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn overlap_agrees_with_comparing_every_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut region = || {
            let extent = [random.usize(1..5), random.usize(1..4), random.usize(1..4)];
            let row_pitch = extent[0] + random.usize(0..6);
            let origin = [random.usize(0..8), random.usize(0..3), random.usize(0..2)];
            Region::new(origin, extent, row_pitch, row_pitch * (extent[1] + random.usize(0..3))).unwrap()
        };
        let bytes = |region: &Region| -> HashSet<usize> {
            (0..region.rows()).flat_map(|row| region.row(row)..region.row(row) + region.extent[0]).collect()
        };
        for _ in 0..3000 {
            let (a, b) = (region(), region());
            assert_eq!(a.overlaps(&b), !bytes(&a).is_disjoint(&bytes(&b)), "{a:?} {b:?}");
        }
    }

    #[test]
    fn a_box_past_the_address_space_is_refused() {
        assert!(Region::new([0, 0, usize::MAX / 2], [1, 1, 1], 4, 4).is_none());
        assert!(Region::new([usize::MAX, 0, 0], [2, 1, 1], 4, 4).is_none());
        assert!(Region::new([0, 0, 0], [1, usize::MAX, 1], 4, 4).is_none());
    }
}
