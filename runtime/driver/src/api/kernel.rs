//! Kernel objects and their arguments.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use clforge_compiler::features::{Version, device_version};
use clforge_compiler::launch::max_work_group_size;
use clforge_compiler::signature::{ImageAccess, KernelSignature, Parameter, ParameterKind};
use clforge_generated::sys::{cl_bool, cl_kernel, cl_mem, cl_mem_device_address_ext, cl_sampler};
use clforge_generated::*;
use clforge_macros::{answer, entry_point};

use super::context::require_same;
use super::device_info::{MAX_DIMENSIONS, preferred_multiple};
use super::extensions::has_sub_groups;
use super::ffi::{Answer, Array, Handled, Listing, Query, Released, from_handle, release, retain};
use super::{Result, require};
use crate::core::device::Device;
use crate::core::kernel::{Binding, Kernel};
use crate::core::memory::Memory;
use crate::core::program::Program;
use crate::core::sampler::Sampler;
use crate::object::{Counted, Object};

#[entry_point(clCreateKernel)]
fn create(program: &Program, name: Option<&CStr>) -> Result<Arc<Kernel>> {
    Kernel::new(program, &name.ok_or(Error::INVALID_VALUE)?.to_string_lossy())
}

#[entry_point(clCreateKernelsInProgram)]
fn create_all(program: &Program, listing: Listing<cl_kernel>) -> Result<()> {
    let executable = program.executable().ok_or(Error::INVALID_PROGRAM_EXECUTABLE)?;
    // A kernel that differs between devices is left out.
    let kernels: Vec<_> = executable.kernels().filter_map(|kernel| Kernel::new(program, kernel.name()).ok()).collect();
    listing.require_room(kernels.len())?;
    listing.fill(kernels.len(), kernels.into_iter().map(|kernel| Kernel::hand_out(kernel).cast_mut().cast()));
    Ok(())
}

#[entry_point(clCloneKernel)]
fn duplicate(kernel: &Kernel) -> Result<Arc<Kernel>> {
    Ok(kernel.duplicate())
}

#[entry_point(clRetainKernel)]
fn retain_kernel(kernel: &Kernel) -> Result<()> {
    retain(kernel)
}

#[entry_point(clReleaseKernel)]
fn release_kernel(kernel: &Kernel) -> Result<Released<Kernel>> {
    release(kernel)
}

fn parameter(kernel: &Kernel, index: u32) -> Result<&Parameter> {
    kernel.signature().parameters.get(index as usize).ok_or(Error::INVALID_ARG_INDEX)
}

#[entry_point(clSetKernelArg)]
fn set_argument(kernel: &Kernel, index: u32, size: usize, value: Array<c_void>) -> Result<()> {
    let (parameter, context) = (parameter(kernel, index)?, &kernel.program().context);
    let require_size = |expected: usize| require(size == expected, Error::INVALID_ARG_SIZE);
    let memory = || {
        require_size(size_of::<cl_mem>())?;
        // SAFETY: the value is a handle, by its size.
        let handle = unsafe { value.read::<cl_mem>() }.filter(|handle| !handle.is_null());
        // SAFETY: the host passes a memory object for this parameter.
        let memory = handle.map(|handle| unsafe { from_handle::<Memory>(handle) }).transpose()?;
        memory.iter().try_for_each(|memory| require_same(context, &memory.context)).map(|()| memory)
    };
    // SAFETY: the host has given the size.
    let bytes = || unsafe { value.bytes().get(size) };
    let binding = match parameter.kind {
        ParameterKind::Value { size: expected, .. } | ParameterKind::Struct { size: expected, .. } => {
            require_size(expected as usize)?;
            Binding::Value(smallvec::SmallVec::from_slice(bytes().ok_or(Error::INVALID_ARG_VALUE)?))
        }
        ParameterKind::Local => {
            require(value.is_null(), Error::INVALID_ARG_VALUE)?;
            require(size > 0 || device_version() >= Version::new(3, 1), Error::INVALID_ARG_SIZE)?;
            Binding::Local(size)
        }
        ParameterKind::Global | ParameterKind::Constant => match memory()? {
            None => Binding::Pointer(0),
            Some(buffer) => require(buffer.image.is_none(), Error::INVALID_MEM_OBJECT).map(|()| weakly(buffer))?,
        },
        ParameterKind::Image(access) => {
            let image = memory()?.ok_or(Error::INVALID_MEM_OBJECT)?;
            check_image(image, parameter, access).map(|()| weakly(image))?
        }
        ParameterKind::Sampler => {
            require_size(size_of::<cl_sampler>())?;
            // SAFETY: the value is a handle, by its size, and the host passes a sampler for this parameter.
            let sampler: &Sampler = unsafe { from_handle(value.read().ok_or(Error::INVALID_SAMPLER)?) }?;
            require_same(context, &sampler.context)?;
            Binding::Sampler(sampler.bits)
        }
    };
    kernel.bind(index as usize, binding);
    Ok(())
}

fn weakly(memory: &Memory) -> Binding {
    Binding::Memory(Arc::downgrade(&memory.share()))
}

fn check_image(memory: &Memory, parameter: &Parameter, access: ImageAccess) -> Result<()> {
    let image = memory.image.as_ref().ok_or(Error::INVALID_MEM_OBJECT)?;
    let suffix = parameter.base_type_name.strip_prefix(image.image_type.name);
    require(matches!(suffix, Some("_t" | "_depth_t")), Error::INVALID_MEM_OBJECT)?;
    let forbidden = match access {
        ImageAccess::ReadOnly => MemFlags::WRITE_ONLY,
        ImageAccess::WriteOnly => MemFlags::READ_ONLY,
        ImageAccess::ReadWrite => MemFlags::READ_ONLY | MemFlags::WRITE_ONLY,
    };
    require(!memory.flags.intersects(forbidden), Error::INVALID_ARG_VALUE)
}

#[entry_point(clSetKernelArgSVMPointer, clSetKernelArgMemPointerINTEL)]
fn set_pointer_argument(kernel: &Kernel, index: u32, pointer: *const c_void) -> Result<()> {
    let kind = parameter(kernel, index)?.kind;
    require(matches!(kind, ParameterKind::Global | ParameterKind::Constant), Error::INVALID_ARG_VALUE)?;
    kernel.bind(index as usize, Binding::Pointer(pointer as usize));
    Ok(())
}

#[entry_point(clSetKernelArgDevicePointerEXT)]
fn set_address_argument(kernel: &Kernel, index: u32, address: cl_mem_device_address_ext) -> Result<()> {
    require(parameter(kernel, index)?.kind == ParameterKind::Global, Error::INVALID_ARG_INDEX)?;
    kernel.bind(index as usize, Binding::Pointer(address as usize));
    Ok(())
}

#[entry_point(clSetKernelExecInfo)]
fn set_exec_info(kernel: &Kernel, name: KernelExecInfo, size: usize, value: Array<c_void>) -> Result<()> {
    use KernelExecInfo as Info;
    // SAFETY: the host has given the size.
    let bytes = unsafe { value.bytes().get(size) }.unwrap_or_default();
    require(bytes.len() == size, Error::INVALID_VALUE)?;
    let flag = || bytes.try_into().map(cl_bool::from_ne_bytes).or(Err(Error::INVALID_VALUE));
    let lists = [Info::SVM_PTRS, Info::USM_PTRS_INTEL, Info::DEVICE_PTRS_EXT];
    let kinds =
        [Info::INDIRECT_HOST_ACCESS_INTEL, Info::INDIRECT_DEVICE_ACCESS_INTEL, Info::INDIRECT_SHARED_ACCESS_INTEL];
    if let Some(list) = lists.iter().position(|&list| list == name) {
        let (words, rest) = bytes.as_chunks();
        require(rest.is_empty(), Error::INVALID_VALUE)?;
        let addresses = words.iter().map(|&word| usize::from_ne_bytes(word)).collect();
        kernel.change_indirect(|indirect| indirect.listed[list] = addresses);
    } else if let Some(kind) = kinds.iter().position(|&kind| kind == name) {
        let any = flag()? != sys::CL_FALSE;
        kernel.change_indirect(|indirect| indirect.any_of_kind[kind] = any);
    } else {
        // A kernel can reach all of the host's memory without being told.
        require(name == Info::SVM_FINE_GRAIN_SYSTEM, Error::INVALID_VALUE).and(flag())?;
    }
    Ok(())
}

#[entry_point(clGetKernelInfo)]
fn info(kernel: &Kernel, query: Query<KernelInfo>) -> Result<Answer> {
    answer!(query {
        CL_KERNEL_FUNCTION_NAME => kernel.signature().name,
        CL_KERNEL_NUM_ARGS => kernel.signature().parameters.len() as u32,
        CL_KERNEL_ATTRIBUTES => kernel.signature().attributes,
        CL_KERNEL_REFERENCE_COUNT => kernel.header().references(),
        CL_KERNEL_CONTEXT => kernel.program().context.handle(),
        CL_KERNEL_PROGRAM => kernel.program().handle(),
    })
}

#[entry_point(clGetKernelArgInfo)]
fn argument_info(kernel: &Kernel, index: u32, query: Query<KernelArgInfo>) -> Result<Answer> {
    type Qualifier = KernelArgTypeQualifier;
    let parameter = parameter(kernel, index)?;
    require(kernel.program().describes_arguments(), Error::KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    let qualifier = |present, qualifier| if present { qualifier } else { Qualifier::NONE };
    answer!(query {
        CL_KERNEL_ARG_NAME => parameter.name,
        CL_KERNEL_ARG_TYPE_NAME => parameter.type_name,
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => match parameter.kind {
            ParameterKind::Global | ParameterKind::Image(_) => KernelArgAddressQualifier::GLOBAL,
            ParameterKind::Constant => KernelArgAddressQualifier::CONSTANT,
            ParameterKind::Local => KernelArgAddressQualifier::LOCAL,
            _ => KernelArgAddressQualifier::PRIVATE,
        },
        CL_KERNEL_ARG_ACCESS_QUALIFIER => match parameter.kind {
            ParameterKind::Image(ImageAccess::ReadOnly) => KernelArgAccessQualifier::READ_ONLY,
            ParameterKind::Image(ImageAccess::WriteOnly) => KernelArgAccessQualifier::WRITE_ONLY,
            ParameterKind::Image(ImageAccess::ReadWrite) => KernelArgAccessQualifier::READ_WRITE,
            _ => KernelArgAccessQualifier::NONE,
        },
        CL_KERNEL_ARG_TYPE_QUALIFIER => qualifier(parameter.is_const, Qualifier::CONST)
            | qualifier(parameter.is_restrict, Qualifier::RESTRICT)
            | qualifier(parameter.is_volatile, Qualifier::VOLATILE),
    })
}

/// The kernel as built for `device`, which may be left out if the program has only one.
fn signature_on<'a>(kernel: &'a Kernel, device: Option<&Device>) -> Result<&'a KernelSignature> {
    let program = kernel.program();
    let Some(device) = device else {
        return require(program.devices.len() == 1, Error::INVALID_DEVICE).map(|()| kernel.signature());
    };
    require(device.lineage().any(|device| program.index_of(device).is_some()), Error::INVALID_DEVICE)?;
    Ok(kernel.compiled_for(device).map_or(kernel.signature(), |compiled| compiled.signature()))
}

#[entry_point(clGetKernelWorkGroupInfo)]
fn work_group_info(kernel: &Kernel, device: Option<&Device>, query: Query<KernelWorkGroupInfo>) -> Result<Answer> {
    let signature = signature_on(kernel, device)?;
    let max_size = max_work_group_size(signature) as usize;
    answer!(query {
        CL_KERNEL_WORK_GROUP_SIZE => max_size,
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => signature.required_work_group_size.unwrap_or_default().map(|size| size as usize),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => preferred_multiple().min(max_size).max(1),
        CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_memory(signature),
        CL_KERNEL_PRIVATE_MEM_SIZE => signature.private_memory,
        // Registers spill to a thread's stack, which takes nothing from a work-item's memory.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => 0,
    })
}

#[entry_point(clGetKernelSubGroupInfo, clGetKernelSubGroupInfoKHR)]
fn sub_group_info(
    kernel: &Kernel,
    device: Option<&Device>,
    (query, input): (Query<KernelSubGroupInfo>, Option<&[u8]>),
) -> Result<Answer> {
    const WORD: usize = size_of::<usize>();
    let signature = signature_on(kernel, device)?;
    require(has_sub_groups(), Error::INVALID_OPERATION)?;
    let (size, max_items) = (usize::from(signature.sub_group_size()), max_work_group_size(signature) as usize);
    // The product of the input's sizes, of which there may be up to `most`.
    let input = |most: usize| {
        let (words, rest) = input.unwrap_or_default().as_chunks::<WORD>();
        require((1..=most).contains(&words.len()) && rest.is_empty(), Error::INVALID_VALUE)?;
        Ok(words.iter().map(|&word| usize::from_ne_bytes(word)).fold(1, usize::saturating_mul))
    };
    answer!(query {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => input(MAX_DIMENSIONS)?.min(size),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => input(MAX_DIMENSIONS)?.div_ceil(size),
        CL_KERNEL_MAX_NUM_SUB_GROUPS => max_items.div_ceil(size),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0,
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => signature.required_sub_group_size.map_or(0, usize::from),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => |reply| {
            let items = input(1)?.saturating_mul(size);
            let local = signature.required_work_group_size.map_or([items, 1, 1], |sizes| sizes.map(|size| size as usize));
            // The host chooses the number of dimensions by the size of its buffer.
            let dimensions = Some(query.room() / WORD).filter(|&count| count > 0).unwrap_or(MAX_DIMENSIONS).min(MAX_DIMENSIONS);
            let given: usize = local[..dimensions].iter().product();
            let fits = (1..=max_items).contains(&given) && given == items && local[dimensions..].iter().all(|&size| size == 1);
            reply.with(&(if fits { local } else { [0; MAX_DIMENSIONS] })[..dimensions])
        },
    })
}
