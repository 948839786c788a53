//! Which object answers which family of queries, and the methods that this gives it.

use std::ffi::c_void;

use super::{Answers, QueryOf, Sealed, Typed};
use crate::handle::Owned;
use crate::{Buffer, Context, Device, Error, ErrorCode, Event, Image, Kernel, Platform, Program, Queue};
use crate::{RawHandle, Result, Sampler, SubBuffer, SubBufferMut, dispatch, query, sys};

/// A program's build for one device. See [`Program::on`].
#[derive(Clone, Copy, Debug)]
pub struct ProgramOnDevice<'a>(&'a Program, &'a Device);

/// A kernel's work-groups on one device. See [`Kernel::on`].
#[derive(Clone, Copy, Debug)]
pub struct KernelOnDevice<'a>(&'a Kernel, &'a Device);

/// A kernel's sub-groups on one device. See [`KernelOnDevice::sub_groups`].
#[derive(Clone, Copy, Debug)]
pub struct SubGroups<'a>(KernelOnDevice<'a>, &'a [usize]);

/// One of a kernel's parameters. See [`Kernel::arg`].
#[derive(Clone, Copy, Debug)]
pub struct KernelArg<'a>(&'a Kernel, u32);

impl Program {
    /// Answers `CL_PROGRAM_BUILD_LOG` and the other queries of a build.
    pub fn on<'a>(&'a self, device: &'a Device) -> Result<ProgramOnDevice<'a>> {
        self.home().check_device("Program::on", device).map(|()| ProgramOnDevice(self, device))
    }
}

impl Kernel {
    /// Answers `CL_KERNEL_WORK_GROUP_SIZE` and the other queries that depend on the device.
    pub fn on<'a>(&'a self, device: &'a Device) -> Result<KernelOnDevice<'a>> {
        self.home().check_device("Kernel::on", device).map(|()| KernelOnDevice(self, device))
    }

    /// Answers `CL_KERNEL_ARG_NAME` and the other queries of a parameter.
    pub fn arg(&self, index: u32) -> KernelArg<'_> {
        KernelArg(self, index)
    }
}

impl<'a> KernelOnDevice<'a> {
    /// Answers the sub-group queries. `input` is a local size, or for `CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT` one
    /// count. The other queries ignore it.
    pub fn sub_groups(self, input: &'a [usize]) -> Result<SubGroups<'a>> {
        // This also keeps us from calling an entry point that a driver of OpenCL 1.2 lacks.
        if self.1.max_num_sub_groups().is_ok_and(|count| count > 0) {
            return Ok(SubGroups(self, input));
        }
        Err(Error::new(
            "KernelOnDevice::sub_groups",
            ErrorCode::INVALID_OPERATION,
            format_args!("{} has no sub-groups", self.1),
        ))
    }
}

macro_rules! answers {
    ($($object:ty $([$item:ident])?: $family:ident = |$this:ident| $function:ident($first:expr $(, $more:expr)*) $(, $input:expr)*;)*) => {$(
        impl$(<$item>)? Answers<crate::$family> for $object {
            #[inline]
            unsafe fn answer(&self, name: u32, size: usize, value: *mut c_void, size_out: *mut usize, _: Sealed) -> sys::cl_int {
                let $this = self;
                let first = $first;
                // SAFETY: the objects are alive and of one driver, and the caller vouches for the pointers.
                unsafe {
                    match dispatch::table(first).$function {
                        Some(function) => function(first, $($more,)* name, $($input,)* size, value, size_out),
                        None => sys::CL_INVALID_OPERATION,
                    }
                }
            }
        }
    )*};
}

// For handles that are not wrapped, or not yet.
answers! {
    Owned<sys::cl_context>: ContextInfo = |this| clGetContextInfo(this.get());
    Owned<sys::cl_command_queue>: CommandQueueInfo = |this| clGetCommandQueueInfo(this.get());
    Owned<sys::cl_mem>: MemInfo = |this| clGetMemObjectInfo(this.get());
    Owned<sys::cl_mem>: ImageInfo = |this| clGetImageInfo(this.get());
    Owned<sys::cl_sampler>: SamplerInfo = |this| clGetSamplerInfo(this.get());
    Owned<sys::cl_program>: ProgramInfo = |this| clGetProgramInfo(this.get());
    Owned<sys::cl_event>: EventInfo = |this| clGetEventInfo(this.get());
    Owned<sys::cl_kernel>: KernelInfo = |this| clGetKernelInfo(this.get());
}

macro_rules! methods {
    ($($method:ident, $name:ident, $output:ty;)*) => {$(
        #[doc = concat!("The result of [`", stringify!($name), "`](query::", stringify!($name), ").")]
        #[inline]
        pub fn $method(&self) -> Result<<query::$name as Typed>::Value> {
            self.info(query::$name)
        }
    )*};
}

macro_rules! objects {
    ($($object:ty $([$item:ident])? { $($family:ident = |$this:ident| $function:ident $arguments:tt $(, $input:expr)*;)* })*) => {$(
        objects!(@answers $object, ($([$item])?), $($family = |$this| $function $arguments $(, $input)*;)*);

        /// Its queries.
        impl$(<$item>)? $object {
            /// The result of a query, given by its C name. See also [`get_info!`](crate::get_info).
            #[inline]
            pub fn info<Q: QueryOf<Self>>(&self, query: Q) -> Result<Q::Value> {
                super::get(self, query)
            }

            $(clforge_generated::for_each_query!($family, methods);)*
        }
    )*};
    (@answers $object:ty, $generics:tt, $($family:ident = |$this:ident| $function:ident $arguments:tt $(, $input:expr)*;)*) => {
        $(objects!(@one $object, $generics, $family = |$this| $function $arguments $(, $input)*;);)*
    };
    (@one $object:ty, ($($generics:tt)?), $($rest:tt)*) => { answers!($object $($generics)?: $($rest)*); };
}

objects! {
    Platform { PlatformInfo = |this| clGetPlatformInfo(this.as_raw()); }
    Device { DeviceInfo = |this| clGetDeviceInfo(this.as_raw()); }
    Context { ContextInfo = |this| clGetContextInfo(this.as_raw()); }
    Queue { CommandQueueInfo = |this| clGetCommandQueueInfo(this.as_raw()); }
    Buffer<T> [T] { MemInfo = |this| clGetMemObjectInfo(this.as_raw()); }
    SubBuffer<'_, T> [T] { MemInfo = |this| clGetMemObjectInfo(this.as_raw()); }
    SubBufferMut<'_, T> [T] { MemInfo = |this| clGetMemObjectInfo(this.as_raw()); }
    Image<T> [T] {
        MemInfo = |this| clGetMemObjectInfo(this.memory.handle());
        ImageInfo = |this| clGetImageInfo(this.memory.handle());
    }
    Sampler { SamplerInfo = |this| clGetSamplerInfo(this.as_raw()); }
    Program { ProgramInfo = |this| clGetProgramInfo(this.as_raw()); }
    ProgramOnDevice<'_> { ProgramBuildInfo = |this| clGetProgramBuildInfo(this.0.as_raw(), this.1.as_raw()); }
    Kernel { KernelInfo = |this| clGetKernelInfo(this.as_raw()); }
    KernelArg<'_> { KernelArgInfo = |this| clGetKernelArgInfo(this.0.as_raw(), this.1); }
    KernelOnDevice<'_> { KernelWorkGroupInfo = |this| clGetKernelWorkGroupInfo(this.0.as_raw(), this.1.as_raw()); }
    SubGroups<'_> {
        KernelSubGroupInfo = |this| clGetKernelSubGroupInfo(this.0.0.as_raw(), this.0.1.as_raw()),
            size_of_val(this.1), if this.1.is_empty() { std::ptr::null() } else { this.1.as_ptr().cast() };
    }
    Event {
        EventInfo = |this| clGetEventInfo(this.as_raw());
        ProfilingInfo = |this| clGetEventProfilingInfo(this.as_raw());
    }
}

impl SubGroups<'_> {
    methods! {
        max_size, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, usize;
        count, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, usize;
        local_size, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, [usize];
    }
}
