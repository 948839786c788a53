//! What a kernel takes and needs, as a host program may ask.

use serde::{Deserialize, Serialize};

/// The kernel that runs a program's global constructors, once and before any other. No source can spell its name.
pub const INITIALIZER: &str = "<global constructors>";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelSignature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Its attributes, as `CL_KERNEL_ATTRIBUTES` spells them.
    pub attributes: String,
    pub required_work_group_size: Option<[u64; 3]>,
    /// One of [`SUB_GROUP_SIZES`](crate::SUB_GROUP_SIZES).
    pub required_sub_group_size: Option<u16>,
    /// The size that its code was written for, where that shows and is not the usual one.
    pub implied_sub_group_size: Option<u16>,
    /// Whether the local size must divide the global size.
    pub uniform_work_groups: bool,
    /// Bytes of `local` variables, apart from arguments.
    pub local_memory: u64,
    /// Bytes of private arrays for one work-item, at most.
    pub private_memory: u64,
    /// Whether it came as SPIR-V, and not as source.
    pub is_from_spirv: bool,
    /// The device that it is compiled for.
    pub device: crate::DeviceKind,
}

impl KernelSignature {
    /// The work-items in each of its whole sub-groups.
    pub fn sub_group_size(&self) -> u16 {
        self.required_sub_group_size.or(self.implied_sub_group_size).unwrap_or(self.device.sub_group_size())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// As written, such as `float4*` or the name of a typedef.
    pub type_name: String,
    /// The same with typedefs resolved.
    pub base_type_name: String,
    pub kind: ParameterKind,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

/// How an argument is passed. Each kind but `Value` is one parameter of the kernel's function in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// A scalar or vector of `size` bytes: one IR parameter for each lane.
    Value {
        size: u64,
        lanes: u8,
    },
    /// A struct or union: a pointer to bytes that the kernel must not change.
    Struct {
        size: u64,
        align: u64,
    },
    Global,
    Constant,
    Local,
    /// A pointer to an [`ImageDescriptor`](crate::image::ImageDescriptor). The type name tells the image's type.
    Image(ImageAccess),
    /// An `I32` with the bits that OpenCL C gives a `sampler_t`.
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
