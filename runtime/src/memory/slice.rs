//! The view that buffers, sub-buffers and shared virtual memory have in common.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::{fmt, ptr};

use bytemuck::Pod;

use super::storage::Memory;
use crate::{Error, ErrorCode, Result};

/// Items of `T` in device memory.
///
/// It is to [`Buffer`](crate::Buffer), sub-buffers and [`Svm`](crate::Svm) what `[T]` is to `Vec<T>`: they
/// dereference to it, and commands take it by reference. Whatever writes to it needs `&mut`.
// Any bits are a `T`: whatever makes device memory requires `Element` or `Pod`.
// It is unsized so that `mem::swap` cannot carry a sub-buffer out of its parent's borrow.
#[repr(transparent)]
pub struct DeviceSlice<T>(PhantomData<T>, [Memory]);

impl Memory {
    pub(super) fn typed<T>(&self) -> &DeviceSlice<T> {
        // SAFETY: `DeviceSlice` is a transparent slice of `Memory`.
        unsafe { &*(ptr::from_ref(std::slice::from_ref(self)) as *const DeviceSlice<T>) }
    }

    pub(super) fn typed_mut<T>(&mut self) -> &mut DeviceSlice<T> {
        // SAFETY: `DeviceSlice` is a transparent slice of `Memory`.
        unsafe { &mut *(ptr::from_mut(std::slice::from_mut(self)) as *mut DeviceSlice<T>) }
    }
}

/// The size of `len` items.
pub(super) fn size_of_items<T>(call: &'static str, len: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0, "device memory cannot hold a type of size zero") };
    len.checked_mul(size_of::<T>()).ok_or_else(|| {
        let cause = format_args!("{len} items of `{}` exceed the address space", type_name::<T>());
        Error::new(call, ErrorCode::INVALID_BUFFER_SIZE, cause)
    })
}

impl<T> DeviceSlice<T> {
    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.memory().bytes / size_of::<T>()
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same bytes as items of `U`, such as `f32` as `Float4`.
    pub fn cast<U: Pod>(&self) -> Result<&DeviceSlice<U>>
    where
        T: Pod,
    {
        self.check_cast::<U>().map(|()| self.memory().typed())
    }

    /// As [`cast`](Self::cast), for writing.
    pub fn cast_mut<U: Pod>(&mut self) -> Result<&mut DeviceSlice<U>>
    where
        T: Pod,
    {
        self.check_cast::<U>().map(|()| self.1[0].typed_mut())
    }

    fn check_cast<U>(&self) -> Result<()> {
        let bytes = self.memory().bytes;
        if bytes.is_multiple_of(size_of_items::<U>("DeviceSlice::cast", 1)?) {
            return Ok(());
        }
        let cause = format_args!("{bytes} bytes are not a whole number of `{}`", type_name::<U>());
        Err(Error::new("DeviceSlice::cast", ErrorCode::INVALID_VALUE, cause))
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Memory {
        &self.1[0]
    }

    /// The bytes of `count` items from `start` on, which must lie inside.
    #[inline]
    pub(super) fn span(&self, call: &'static str, start: usize, count: usize) -> Result<Range<usize>> {
        match start.checked_add(count) {
            Some(end) if end <= self.len() => Ok(start * size_of::<T>()..end * size_of::<T>()),
            _ => Err(out_of_bounds(call, start, count, self.len())),
        }
    }

    /// As [`span`](Self::span), for a range of items.
    pub(super) fn range(&self, call: &'static str, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len().max(start),
        };
        let backwards =
            || Error::new(call, ErrorCode::INVALID_VALUE, format_args!("the range {start}..{end} runs backwards"));
        self.span(call, start, end.checked_sub(start).ok_or_else(backwards)?)
    }

    /// All the bytes, if there are `count` items.
    #[inline]
    pub(super) fn whole(&self, call: &'static str, count: usize) -> Result<Range<usize>> {
        if count == self.len() {
            return Ok(0..count * size_of::<T>());
        }
        let cause = format_args!("the lengths differ: {count} items against {} on the device", self.len());
        Err(Error::new(call, ErrorCode::INVALID_VALUE, cause))
    }
}

#[cold]
fn out_of_bounds(call: &'static str, start: usize, count: usize, len: usize) -> Error {
    Error::new(call, ErrorCode::INVALID_VALUE, format_args!("{count} items from index {start} do not fit in {len}"))
}

impl<T> fmt::Debug for DeviceSlice<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}; {}] in {:?}", type_name::<T>(), self.len(), self.memory().storage)
    }
}

/// Makes an owner, whose first field is its `Memory`, dereference to a [`DeviceSlice`].
macro_rules! dereferences {
    ($owner:ty $(, $mutably:ident)?) => {
        impl<T> std::ops::Deref for $owner {
            type Target = $crate::DeviceSlice<T>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                self.0.typed()
            }
        }

        impl<T> std::fmt::Debug for $owner {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(formatter)
            }
        }

        $(impl<T> std::ops::$mutably for $owner {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.0.typed_mut()
            }
        })?
    };
}
pub(super) use dereferences;
