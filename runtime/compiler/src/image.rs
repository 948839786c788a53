//! Images and samplers as kernels see them.

/// What a kernel's image argument points to.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ImageDescriptor {
    pub data: *mut u8,
    pub row_pitch: u64,
    /// The bytes from one slice, or one image of an array, to the next.
    pub slice_pitch: u64,
    /// Each size is 1 where the image's type lacks it.
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub array_size: u32,
    /// A `cl_channel_order`.
    pub channel_order: u32,
    /// A `cl_channel_type`.
    pub channel_type: u32,
}
