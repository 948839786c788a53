//! Buffers from and to the arrays of `ndarray`.

use ndarray::{Array, ArrayBase, Data, DataMut, Dimension, IntoDimension};

use crate::{Buffer, Context, DeviceSlice, Element, Error, ErrorCode, Result};

/// With the `ndarray` feature. The device always sees an array's items in row-major order: an array that is stored
/// in that order is used as a `Vec` or a slice is, and any other is copied into it.
impl<T: Element> Buffer<T> {
    /// As [`from_vec`](Self::from_vec).
    pub fn from_array<D: Dimension>(context: &Context, array: Array<T, D>) -> Result<Self> {
        if !array.is_standard_layout() {
            return Self::from_vec(context, array.iter().copied().collect());
        }
        // An array that was sliced in place still owns the items around it.
        let (len, (mut items, start)) = (array.len(), array.into_raw_vec_and_offset());
        items.drain(..start.unwrap_or(0));
        items.truncate(len);
        Self::from_vec(context, items)
    }

    /// As [`into_vec`](Self::into_vec), as an array of this shape.
    pub fn into_array<S: IntoDimension>(self, shape: S) -> Result<Array<T, S::Dim>> {
        let (shape, len) = (shape.into_dimension(), self.len());
        let cause = format!("{len} items do not make the shape {:?}", shape.as_array_view().to_vec());
        Array::from_shape_vec(shape, self.into_vec()?)
            .map_err(|_| Error::new("Buffer::into_array", ErrorCode::INVALID_VALUE, cause))
    }

    /// As [`lend`](Self::lend).
    pub fn lend_array<D: Dimension, R>(
        context: &Context,
        array: &ArrayBase<impl Data<Elem = T>, D>,
        work: impl FnOnce(&DeviceSlice<T>) -> Result<R>,
    ) -> Result<R> {
        Self::lend(context, array.as_standard_layout().as_slice().expect("the layout is standard"), work)
    }

    /// As [`lend_mut`](Self::lend_mut).
    pub fn lend_array_mut<D: Dimension, R>(
        context: &Context,
        array: &mut ArrayBase<impl DataMut<Elem = T>, D>,
        work: impl FnOnce(&mut DeviceSlice<T>) -> Result<R>,
    ) -> Result<R> {
        if let Some(items) = array.as_slice_mut() {
            return Self::lend_mut(context, items, work);
        }
        let mut items: Vec<_> = array.iter().copied().collect();
        let outcome = Self::lend_mut(context, &mut items, work);
        array.iter_mut().zip(items).for_each(|(place, item)| *place = item);
        outcome
    }
}
