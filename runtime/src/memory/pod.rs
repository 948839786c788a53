//! Buffers of other crates' plain types, which cannot implement [`Element`](crate::Element).

use bytemuck::Pod;

use super::host::{lend, lend_mut};
use crate::{Buffer, Context, DeviceSlice, Result};

/// Buffers of any [`Pod`] type, such as a complex number or a pixel. Every command takes them. For a kernel,
/// [`cast`](DeviceSlice::cast) says which type of OpenCL C the items are, and the launch checks that.
impl<T: Pod + Send> Buffer<T> {
    /// As [`from_vec`](Self::from_vec).
    pub fn from_pod_vec(context: &Context, items: Vec<T>) -> Result<Self> {
        // SAFETY: any bits are a `Pod`.
        unsafe { Self::take(context, items) }
    }

    /// As [`from_slice`](Self::from_slice).
    pub fn from_pod_slice(context: &Context, items: &[T]) -> Result<Self> {
        // SAFETY: any bits are a `Pod`.
        unsafe { Self::copy_of(context, items) }
    }

    /// As [`zeroed`](Self::zeroed).
    pub fn zeroed_pod(context: &Context, len: usize) -> Result<Self> {
        // SAFETY: any bits are a `Pod`.
        unsafe { Self::cleared(context, len, 0) }
    }

    /// As [`lend`](Self::lend).
    pub fn lend_pod<R>(context: &Context, items: &[T], work: impl FnOnce(&DeviceSlice<T>) -> Result<R>) -> Result<R> {
        // SAFETY: any bits are a `Pod`.
        unsafe { lend(context, items, work) }
    }

    /// As [`lend_mut`](Self::lend_mut).
    pub fn lend_pod_mut<R>(
        context: &Context,
        items: &mut [T],
        work: impl FnOnce(&mut DeviceSlice<T>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: any bits are a `Pod`.
        unsafe { lend_mut(context, items, work) }
    }
}
