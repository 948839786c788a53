//! What makes a Rust value an OpenCL object: a header that the ICD loader and the handle checks read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use clforge_generated::sys::cl_icd_dispatch;

/// The values are ones that other memory is unlikely to hold by chance.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Kind {
    Platform = 0xC1F0_96E0,
    Device,
    Context,
    Queue,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

#[repr(C)]
pub struct Header {
    /// The loader expects this at the start of every object.
    dispatch: &'static cl_icd_dispatch,
    kind: AtomicU32,
    /// The references that the host program holds. Each is also a count of the object's `Arc`.
    references: AtomicU32,
}

impl Header {
    pub const fn new(kind: Kind, dispatch: &'static cl_icd_dispatch) -> Self {
        Self { dispatch, kind: AtomicU32::new(kind as u32), references: AtomicU32::new(0) }
    }

    /// The header of an object that is made from `parent`, and so has the same functions.
    pub fn under(parent: &impl Object, kind: Kind) -> Self {
        Self::new(kind, parent.header().dispatch)
    }

    /// Whether this is a live object of that kind, of the driver that has these functions.
    #[inline]
    pub fn is(&self, kind: Kind, dispatch: &cl_icd_dispatch) -> bool {
        std::ptr::eq(self.dispatch, dispatch) && self.kind.load(Ordering::Relaxed) == kind as u32
    }

    pub fn references(&self) -> u32 {
        self.references.load(Ordering::Relaxed)
    }
}

impl Drop for Header {
    /// A stale handle is then refused for as long as the memory is not reused.
    fn drop(&mut self) {
        // SAFETY: the pointer is to our own field. A plain store just before the memory is freed would be left out.
        unsafe { self.kind.as_ptr().write_volatile(0) };
    }
}

/// # Safety
///
/// The type is `repr(C)` and starts with a [`Header`] of kind `KIND`.
pub unsafe trait Object: Sized {
    const KIND: Kind;

    fn header(&self) -> &Header {
        // SAFETY: the trait's contract.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// Whether both are the same object.
    fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// # Safety
///
/// Every value that can be borrowed lives in an `Arc`.
pub unsafe trait Counted: Object {
    fn share(&self) -> Arc<Self> {
        // SAFETY: the trait's contract; the borrow shows that the count is not zero.
        unsafe {
            Arc::increment_strong_count(self);
            Arc::from_raw(self)
        }
    }

    /// Gives the host program a reference.
    fn hand_out(this: Arc<Self>) -> *const Self {
        this.header().references.fetch_add(1, Ordering::Relaxed);
        Arc::into_raw(this)
    }

    /// Takes a reference back from the host program, if it has one.
    fn take_back(&self) -> Option<Arc<Self>> {
        let references = &self.header().references;
        references.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1)).ok()?;
        // SAFETY: `hand_out` gave up one count of the `Arc` for each reference.
        Some(unsafe { Arc::from_raw(self) })
    }
}

/// Declares that a `repr(C)` type starts with a [`Header`], and that its constructors all return an `Arc`.
macro_rules! counted_object {
    ($type:ident) => {
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);
        // SAFETY: the header's place is checked above.
        unsafe impl $crate::object::Object for $type {
            const KIND: $crate::object::Kind = $crate::object::Kind::$type;
        }
        // SAFETY: the header is private to the type's module, which makes values only in an `Arc`.
        unsafe impl $crate::object::Counted for $type {}
    };
}
pub(crate) use counted_object;
