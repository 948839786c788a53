//! Shared virtual memory: the host and the device see it at the same address.

use std::marker::PhantomData;
use std::sync::Arc;

use super::slice::{dereferences, size_of_items};
use super::storage::{Memory, Storage};
use crate::dispatch::entry;
use crate::handle::Owned;
use crate::{Context, DeviceSvmCapabilities, Element, Error, ErrorCode, RawHandle, Result, SvmAddress, query, sys};

/// Shared virtual memory that holds items of `T`. It dereferences to a [`DeviceSlice`](crate::DeviceSlice).
///
/// Dropping it does not block: the memory is freed after the last command that uses it.
pub struct Svm<T>(Memory, PhantomData<T>);

dereferences!(Svm<T>, DerefMut);

impl<T: Element> Svm<T> {
    /// `len` zeros in coarse-grained memory.
    pub fn zeroed(context: &Context, len: usize) -> Result<Self> {
        Self::allocate(context, len, DeviceSvmCapabilities::COARSE_GRAIN_BUFFER, 0)
    }

    /// `len` zeros in fine-grained memory, which maps without a copy.
    pub fn fine_grained(context: &Context, len: usize) -> Result<Self> {
        Self::allocate(context, len, DeviceSvmCapabilities::FINE_GRAIN_BUFFER, sys::CL_MEM_SVM_FINE_GRAIN_BUFFER)
    }

    /// A copy of `items` in coarse-grained memory.
    pub fn from_slice(context: &Context, items: &[T]) -> Result<Self> {
        let mut svm = Self::zeroed(context, items.len())?;
        context.own_queue()?.write(&mut svm, items)?;
        Ok(svm)
    }

    fn allocate(
        context: &Context,
        len: usize,
        needed: DeviceSvmCapabilities,
        flags: sys::cl_svm_mem_flags,
    ) -> Result<Self> {
        let bytes = size_of_items::<T>("Svm::new", len)?;
        // This also keeps us from calling an entry point that a driver of OpenCL 1.2 lacks.
        for device in context.members() {
            if !device.info(query::CL_DEVICE_SVM_CAPABILITIES).is_ok_and(|offered| offered.contains(needed)) {
                return Err(Error::new(
                    "Svm::new",
                    ErrorCode::INVALID_OPERATION,
                    format_args!("{device} lacks {needed}"),
                ));
            }
        }
        let raw = context.as_raw();
        // SAFETY: the context is alive. An alignment of zero suits every type of OpenCL C.
        let address = unsafe { entry!(raw, clSVMAlloc)?(raw, flags | sys::CL_MEM_READ_WRITE, bytes.max(1), 0) };
        if address.is_null() {
            let error = Error::from_code("clSVMAlloc", ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE);
            return Err(context.explain(error.noting(format_args!("{bytes} bytes were asked for"))));
        }
        let svm = Self(Memory::new(context, Storage::Svm(address), bytes), PhantomData);
        svm.0.clear().map(|()| svm)
    }

    /// The address of an item, to store where a kernel expects a pointer. A launch that follows such pointers into
    /// memory that is not among its arguments must [name that memory](crate::Launch::reaching).
    pub fn address(&self, index: usize) -> Result<SvmAddress> {
        Ok(SvmAddress(self.as_ptr().expose_provenance() + self.span("Svm::address", index, 0)?.start))
    }
}

impl<T> Svm<T> {
    /// The first item, for C libraries.
    pub fn as_ptr(&self) -> *mut T {
        match self.0.storage {
            Storage::Svm(address) => address.cast(),
            Storage::Object(_) => unreachable!("an `Svm` holds no buffer"),
        }
    }
}

impl<T> Drop for Svm<T> {
    fn drop(&mut self) {
        // Memory that a command might still use is leaked.
        let Ok(unfinished) = self.0.usage.unfinished() else { return };
        // SAFETY: the context is alive.
        let context = unsafe { Owned::retain(self.0.context.as_raw()) };
        let allocation = Arc::new(Allocation { storage: self.0.storage.clone(), context });
        for event in unfinished {
            let share = Arc::clone(&allocation);
            let _ = event.notify(Box::new(move |_| drop(share)));
        }
    }
}

/// Frees the memory of an [`Svm`] that has been dropped. Each unfinished command holds a share.
struct Allocation {
    storage: Storage,
    context: Owned<sys::cl_context>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Storage::Svm(address) = self.storage {
            let context = self.context.get();
            // SAFETY: the address is ours, and no command uses it.
            let _ = unsafe { entry!(context, clSVMFree).map(|free| free(context, address)) };
        }
    }
}
