//! From a table of functions to an ICD dispatch table.

use super::{FUNCTIONS, Functions};
use crate::sys::cl_icd_dispatch;
use core::ffi::c_void;

impl Functions {
    /// The same functions in the layout of a driver's table, for code that calls both through one path.
    pub fn to_dispatch_table(mut self) -> cl_icd_dispatch {
        const SLOTS: usize = size_of::<cl_icd_dispatch>() / size_of::<*const c_void>();
        let mut slots = [core::ptr::null(); SLOTS];
        for (&address, function) in self.addresses().iter().zip(&FUNCTIONS) {
            if let Some(slot) = function.slot {
                slots[slot] = address;
            }
        }
        // SAFETY: each slot is a pointer that may be null, and has the type of the field that it was taken from.
        unsafe { core::mem::transmute::<[*const c_void; SLOTS], cl_icd_dispatch>(slots) }
    }
}
