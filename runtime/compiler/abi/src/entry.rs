//! How a launch hands its range and arguments to compiled code.

use crate::image::ImageDescriptor;
use crate::signature::{KernelSignature, ParameterKind};

/// The one symbol that compiled code exports.
pub const ENTRY: &str = "clforge_entry";

/// The work-items in a sub-group, on every CPU and at every vector width, unless the kernel requires another size.
pub const SUB_GROUP_SIZE: u16 = 16;
/// The sizes that a kernel may require, from the least.
pub const SUB_GROUP_SIZES: [u16; 3] = [8, 16, 32];
/// The most work-items in a work-group.
pub const MAX_WORK_GROUP_SIZE: u64 = 4096;

/// Runs the work-groups whose linear ids lie in `first..end`, which is not empty. `scratch` is the thread's own.
pub type Entry =
    unsafe extern "C" fn(geometry: *const Geometry, arguments: *const u8, scratch: *mut u8, first: u64, end: u64);

/// The alignment of each `local` argument, and the least that scratch memory has: that of OpenCL's largest type.
pub const ALIGNMENT: u64 = 128;
/// The greatest alignment that a variable or a struct argument may ask for.
pub const MAX_ALIGNMENT: u64 = 4096;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub global_size: [u64; 3],
    pub offset: [u64; 3],
    pub local_size: [u64; 3],
    pub groups: [u64; 3],
    pub dimensions: u64,
    /// Where the `local` arguments start in scratch memory.
    pub local_arguments: u64,
    /// The address of the launch's [`State`](crate::support::State).
    pub state: usize,
    /// The address of the program's variables.
    pub variables: usize,
}

/// Where each argument lies among the arguments' bytes, and the offset past the last.
///
/// A `local` argument is its offset from [`Geometry::local_arguments`]. Structs and image descriptors stand in place,
/// and the bytes start at an address that suits the most strictly aligned struct.
pub fn argument_offsets(signature: &KernelSignature) -> impl Iterator<Item = std::ops::Range<usize>> + '_ {
    signature.parameters.iter().scan(0usize, |end, parameter| {
        let size = match parameter.kind {
            ParameterKind::Value { size, .. } | ParameterKind::Struct { size, .. } => size as usize,
            ParameterKind::Image(_) => size_of::<ImageDescriptor>(),
            ParameterKind::Global | ParameterKind::Constant | ParameterKind::Local | ParameterKind::Sampler => 8,
        };
        let start = end.next_multiple_of(argument_alignment(parameter.kind));
        *end = start + size;
        Some(start..*end)
    })
}

/// The alignment of an argument's bytes.
pub fn argument_alignment(kind: ParameterKind) -> usize {
    if let ParameterKind::Struct { align, .. } = kind { align.clamp(1, MAX_ALIGNMENT) as usize } else { 8 }
}

/// For each parameter of the kernel's function, the index of its argument and its lane in that.
pub fn parameter_sources(signature: &KernelSignature) -> impl Iterator<Item = (usize, u8)> + '_ {
    signature.parameters.iter().enumerate().flat_map(|(index, parameter)| {
        let lanes = if let ParameterKind::Value { lanes, .. } = parameter.kind { lanes } else { 1 };
        (0..lanes).map(move |lane| (index, lane))
    })
}
