//! Views: any range of a buffer's or shared virtual memory's items.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::slice::dereferences;
use super::storage::Memory;
use crate::{DeviceSlice, Result};

/// A range of a [`DeviceSlice`], for reading. See [`DeviceSlice::view`].
pub struct View<'a, T>(Memory, PhantomData<&'a [T]>);

/// A range of a [`DeviceSlice`], for reading and writing.
pub struct ViewMut<'a, T>(Memory, PhantomData<&'a mut [T]>);

dereferences!(View<'_, T>);
dereferences!(ViewMut<'_, T>, DerefMut);

impl<T> DeviceSlice<T> {
    /// Borrows a range of the items, for any command or launch. Unlike a sub-buffer, it can start anywhere.
    ///
    /// Other drivers than clforge's cannot give a kernel a pointer into a buffer, so on those a launch copies the range
    /// on the device, before the kernel and after it. A [sub-buffer](crate::Buffer::sub_buffer) never copies.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        Ok(View(self.memory().part(self.range("DeviceSlice::view", range)?), PhantomData))
    }

    /// As [`view`](Self::view), for writing.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        Ok(ViewMut(self.view(range)?.0, PhantomData))
    }
}
