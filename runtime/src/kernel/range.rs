//! The work-items of a launch.

/// Work-items in `N` dimensions, where `N` is 1, 2 or 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange<const N: usize> {
    pub(super) global: [usize; N],
    pub(super) local: Option<[usize; N]>,
    pub(super) offset: Option<[usize; N]>,
}

impl<const N: usize> NdRange<N> {
    /// `global` work-items, in work-groups of the size that the kernel requires or else the driver chooses.
    pub const fn new(global: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a range has 1, 2 or 3 dimensions") };
        Self { global, local: None, offset: None }
    }

    /// Sets the size of a work-group.
    #[must_use]
    pub const fn local(self, size: [usize; N]) -> Self {
        Self { local: Some(size), ..self }
    }

    /// Sets the first global id.
    #[must_use]
    pub const fn offset(self, offset: [usize; N]) -> Self {
        Self { offset: Some(offset), ..self }
    }
}

/// A count, an array of counts, or an [`NdRange`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of work-items",
    note = "pass a `usize`, an array such as `[width, height]`, or `NdRange::new([n]).local([64])`"
)]
pub trait IntoNdRange<const N: usize> {
    /// The range.
    fn into_range(self) -> NdRange<N>;
}

impl IntoNdRange<1> for usize {
    #[inline]
    fn into_range(self) -> NdRange<1> {
        NdRange::new([self])
    }
}

impl<const N: usize> IntoNdRange<N> for [usize; N] {
    fn into_range(self) -> NdRange<N> {
        NdRange::new(self)
    }
}

impl<const N: usize> IntoNdRange<N> for NdRange<N> {
    fn into_range(self) -> Self {
        self
    }
}
