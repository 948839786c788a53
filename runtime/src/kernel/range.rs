//! The work-items of a launch.

/// Work-items in `N` dimensions, where `N` is 1, 2 or 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange<const N: usize> {
    pub(super) global: Global<N>,
    pub(super) local: Option<[usize; N]>,
    pub(super) offset: Option<[usize; N]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Global<const N: usize> {
    Counts([usize; N]),
    PerOutput,
    /// A count that is no `usize`, which the launch refuses.
    Invalid,
}

/// The range with one work-item for each item of the buffer that is passed as `&mut`.
///
/// `launch.run(&queue, out.len())` does not compile while the launch borrows `out`; `launch.run(&queue, PerOutput)` does.
/// If several buffers are passed as `&mut`, they must have the same length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PerOutput;

impl PerOutput {
    /// Sets the size of a work-group.
    pub const fn local(self, size: usize) -> NdRange<1> {
        NdRange::of(Global::PerOutput).local([size])
    }
}

impl<const N: usize> NdRange<N> {
    /// `global` work-items, in work-groups of the size that the kernel requires or else the driver chooses.
    pub const fn new(global: [usize; N]) -> Self {
        Self::of(Global::Counts(global))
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

    const fn of(global: Global<N>) -> Self {
        const { assert!(1 <= N && N <= 3, "a range has 1, 2 or 3 dimensions") };
        Self { global, local: None, offset: None }
    }
}

/// A count, an array of counts, [`PerOutput`] or an [`NdRange`]. Counts are `usize`, `u32`, `u64` or `i32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of work-items",
    note = "pass a count, an array such as `[width, height]`, `PerOutput`, or `NdRange::new([n]).local([64])`"
)]
pub trait IntoNdRange<const N: usize> {
    /// The range.
    fn into_range(self) -> NdRange<N>;
}

macro_rules! counts {
    ($($count:ty),*) => {$(
        impl IntoNdRange<1> for $count {
            #[inline]
            fn into_range(self) -> NdRange<1> {
                [self].into_range()
            }
        }

        impl<const N: usize> IntoNdRange<N> for [$count; N] {
            #[inline]
            fn into_range(self) -> NdRange<N> {
                let counts = self.map(|count| usize::try_from(count).ok());
                if counts.contains(&None) { NdRange::of(Global::Invalid) } else { NdRange::new(counts.map(Option::unwrap)) }
            }
        }
    )*};
}

// A literal such as `3` is an `i32` when there is a choice.
counts!(usize, u32, u64, i32);

impl IntoNdRange<1> for PerOutput {
    #[inline]
    fn into_range(self) -> NdRange<1> {
        NdRange::of(Global::PerOutput)
    }
}

impl<const N: usize> IntoNdRange<N> for NdRange<N> {
    #[inline]
    fn into_range(self) -> Self {
        self
    }
}
