//! The types that users of opencl-sys rely on, and Khronos' headers do not declare.

use core::ffi::c_void;

/// The result of `CL_DEVICE_TOPOLOGY_AMD`: a PCI address at the end of 24 bytes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct cl_amd_device_topology {
    kind: u32,
    padding: [u8; 17],
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

const _: () = assert!(size_of::<cl_amd_device_topology>() == 24);

/// The union at the end of `cl_image_desc`: two names for the object that an image is made from.
#[derive(Clone, Copy)]
#[repr(C)]
pub union _cl_image_desc__bindgen_ty_1 {
    pub buffer: *mut c_void,
    pub mem_object: *mut c_void,
}

impl core::fmt::Debug for _cl_image_desc__bindgen_ty_1 {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        // SAFETY: both members are the same pointer.
        unsafe { self.buffer }.fmt(f)
    }
}
