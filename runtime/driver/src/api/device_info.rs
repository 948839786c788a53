//! What the device says of itself.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};

use clforge_compiler::Isa;
use clforge_compiler::abi::{DeviceKind, SUB_GROUP_SIZES};
use clforge_compiler::device_kind;
use clforge_compiler::features::{self, Feature, has, spirv};
use clforge_compiler::{image, launch, limits};
use clforge_generated::*;
use clforge_macros::{answer, entry_point};

use super::Result;
use super::device::partition_schemes;
use super::extensions::{self, NAME, PROFILE, RELEASE, has_images, has_sub_groups, intermediate_languages};
use super::ffi::{Answer, Query, handle_or_null};
use super::platform::platform_handle;
use super::queue::HOST_QUEUE_PROPERTIES;
use crate::core::device::Device;
use crate::core::storage::{self, ALIGNMENT};
use crate::object::Object;
use crate::os::{self, processor};

pub const MAX_DIMENSIONS: usize = 3;
/// The newest OpenCL C that is complete without optional features.
const BASE_LANGUAGE: features::Version = features::Version::new(1, 2);
/// Nothing limits the arguments of a kernel, but the queries need figures.
const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_ARGUMENTS_OF_A_KIND: u32 = 128;

/// Hosts ask these before each launch, to choose its sizes, so they are kept clear of the others' large frame.
#[entry_point(clGetDeviceInfo)]
#[inline]
fn info(device: &Device, query: Query<DeviceInfo>) -> Result<Answer> {
    answer!(query {
        CL_DEVICE_TYPE => super::device::own_type(),
        CL_DEVICE_MAX_COMPUTE_UNITS => device.compute_units() as u32,
        CL_DEVICE_MAX_WORK_GROUP_SIZE => device_kind().max_work_group_size() as usize,
        CL_DEVICE_LOCAL_MEM_SIZE => device_kind().local_memory(),
        _ => other_info(device, query),
    })
}

#[cold]
fn other_info(device: &Device, query: Query<DeviceInfo>) -> Result<Answer> {
    answer!(query {
        CL_DEVICE_NAME => format!("{NAME} on {}", processor().name),
        CL_DEVICE_VENDOR => NAME,
        CL_DEVICE_VENDOR_ID => processor().pci_vendor,
        CL_DEVICE_PLATFORM => platform_handle(),
        CL_DEVICE_PROFILE => PROFILE,
        CL_DEVICE_VERSION => extensions::version_text(),
        CL_DEVICE_NUMERIC_VERSION => extensions::version(),
        CL_DRIVER_VERSION => extensions::driver_version(),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00",
        CL_DEVICE_UUID => uuid(&processor().name),
        CL_DRIVER_UUID => uuid(RELEASE),
        CL_DEVICE_LUID_VALID => false,
        CL_DEVICE_LUID => Default::default(),
        CL_DEVICE_NODE_MASK => 0,
        CL_DEVICE_EXTENSIONS => extensions::names(extensions::of_device()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => extensions::with_versions(extensions::of_device()),
        CL_DEVICE_AVAILABLE | CL_DEVICE_HOST_UNIFIED_MEMORY | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true,
        CL_DEVICE_ENDIAN_LITTLE => cfg!(target_endian = "little"),
        CL_DEVICE_ADDRESS_BITS => usize::BITS,
        CL_DEVICE_MAX_CLOCK_FREQUENCY => processor().megahertz,
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => os::clock_resolution() as usize,

        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => MAX_DIMENSIONS as u32,
        CL_DEVICE_MAX_WORK_GROUP_SIZES => [device_kind().max_work_group_size() as usize; MAX_DIMENSIONS],
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => preferred_multiple(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => true,
        CL_DEVICE_MAX_NUM_SUB_GROUPS => u32::from(has_sub_groups()) * (device_kind().max_work_group_size() as u32 / u32::from(SUB_GROUP_SIZES[0])),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => SUB_GROUP_SIZES.map(usize::from),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => DeviceKernelClockCapabilitiesKhr::SCOPE_DEVICE_KHR
            | DeviceKernelClockCapabilitiesKhr::SCOPE_WORK_GROUP_KHR
            | DeviceKernelClockCapabilitiesKhr::SCOPE_SUB_GROUP_KHR,
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => false,
        CL_DEVICE_EXECUTION_CAPABILITIES => DeviceExecCapabilities::KERNEL | DeviceExecCapabilities::NATIVE_KERNEL,
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => HOST_QUEUE_PROPERTIES,

        CL_DEVICE_PARENT_DEVICE => handle_or_null(device.parent()),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Some(device.compute_units() as u32).filter(|&units| units > 1).unwrap_or(0),
        CL_DEVICE_PARTITION_PROPERTIES => partition_schemes(device),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => DeviceAffinityDomain::empty(),
        CL_DEVICE_PARTITION_TYPE => device.partition.as_ref().map_or(&[][..], |partition| &partition.properties),
        CL_DEVICE_REFERENCE_COUNT => if device.partition.is_some() { device.header().references() } else { 1 },

        CL_DEVICE_GLOBAL_MEM_SIZE => os::memory_size(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => storage::max_size(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => DeviceMemCacheType::READ_WRITE_CACHE,
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => processor().cache_size,
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => processor().cache_line,
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => ALIGNMENT as u32 * u8::BITS,
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => ALIGNMENT as u32,
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => storage::max_size().min(limits::GLOBAL_VARIABLE_BYTES as u64),
        CL_DEVICE_MAX_CONSTANT_ARGS => MAX_ARGUMENTS_OF_A_KIND,
        CL_DEVICE_MAX_PARAMETER_SIZE => MAX_PARAMETER_BYTES,
        CL_DEVICE_LOCAL_MEM_TYPE => match device_kind() {
            DeviceKind::Cpu => DeviceLocalMemType::GLOBAL,
            DeviceKind::Gpu => DeviceLocalMemType::LOCAL,
        },
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false,
        CL_DEVICE_SVM_CAPABILITIES => svm_capabilities(),
        // The compiler's limit is on all variables together: leave room for several of this size.
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE =>
            with("__opencl_c_program_scope_global_variables", limits::GLOBAL_VARIABLE_BYTES / 16),
        CL_DEVICE_PRINTF_BUFFER_SIZE => launch::PRINTF_BUFFER_BYTES,

        CL_DEVICE_IMAGE_SUPPORT => has_images(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_SAMPLERS =>
            with_images(MAX_ARGUMENTS_OF_A_KIND),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => with("__opencl_c_read_write_images", MAX_ARGUMENTS_OF_A_KIND),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => with_images(image::MAX_SIZE_2D),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH =>
            with_images(image::MAX_SIZE_3D),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => with_images(image::MAX_BUFFER_PIXELS),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => with_images(image::MAX_ARRAY_SIZE),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => with_images(1),

        // Scalar code is best: the compiler makes vectors of work-items. Programs choose their types by either width.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => 1,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => with(extension::KHR_FP64, 1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => with(extension::KHR_FP16, 1),
        CL_DEVICE_SINGLE_FP_CONFIG => IEEE_754 | DeviceFpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT,
        CL_DEVICE_DOUBLE_FP_CONFIG => with(extension::KHR_FP64, IEEE_754),
        CL_DEVICE_HALF_FP_CONFIG if has(extension::KHR_FP16) => IEEE_754,

        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => clforge_compiler::toolchain().is_ok(),
        CL_DEVICE_OPENCL_C_VERSION => format!("OpenCL C {BASE_LANGUAGE} {NAME}"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Version::new(BASE_LANGUAGE.major, BASE_LANGUAGE.minor, 0),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => extensions::with_versions(
            features::language_versions().map(|version| Feature { name: "OpenCL C", version })
        ),
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => extensions::packed(features::CXX_VERSION),
        CL_DEVICE_OPENCL_C_FEATURES => extensions::with_versions(features::language_features()),
        CL_DEVICE_IL_VERSION =>
            intermediate_languages().map(|il| format!("{}_{}", il.name, il.version)).collect::<Vec<_>>().join(" "),
        CL_DEVICE_ILS_WITH_VERSION => extensions::with_versions(intermediate_languages()),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => spirv::instruction_sets().map(CStr::as_ptr).collect::<Vec<_>>(),
        CL_DEVICE_SPIRV_EXTENSIONS => spirv::extensions().map(CStr::as_ptr).collect::<Vec<_>>(),
        CL_DEVICE_SPIRV_CAPABILITIES => spirv::capabilities().collect::<Vec<_>>(),
        CL_DEVICE_BUILT_IN_KERNELS => "",
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => [],
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => has("__opencl_c_generic_address_space"),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => has("__opencl_c_work_group_collective_functions"),

        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomic_capabilities(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES =>
            atomic_capabilities() | DeviceAtomicCapabilities::ORDER_ACQ_REL | DeviceAtomicCapabilities::SCOPE_WORK_ITEM,
        // 0 means the type's own alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
            | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0,
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has(FLOAT_ATOMICS) => float_atomic_capabilities("fp16"),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT if has(FLOAT_ATOMICS) => float_atomic_capabilities("fp32"),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if has(FLOAT_ATOMICS) => float_atomic_capabilities("fp64"),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if has(DOT_PRODUCT) =>
            with("__opencl_c_integer_dot_product_input_4x8bit", DeviceIntegerDotProductCapabilities::INPUT_4x8BIT)
                | DeviceIntegerDotProductCapabilities::INPUT_4x8BIT_PACKED,
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED if has(DOT_PRODUCT) => UNACCELERATED,

        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
            | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => super::unified::CAPABILITIES,

        CL_DEVICE_PIPE_SUPPORT => false,
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS | CL_DEVICE_PIPE_MAX_PACKET_SIZE => 0,
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => DeviceDeviceEnqueueCapabilities::empty(),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => CommandQueueProperties::empty(),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
            | CL_DEVICE_MAX_ON_DEVICE_QUEUES | CL_DEVICE_MAX_ON_DEVICE_EVENTS => 0,
    })
}

const FLOAT_ATOMICS: &str = sys::CL_EXT_FLOAT_ATOMICS_EXTENSION_NAME;
const DOT_PRODUCT: &str = sys::CL_KHR_INTEGER_DOT_PRODUCT_EXTENSION_NAME;

const IEEE_754: DeviceFpConfig = DeviceFpConfig::DENORM
    .union(DeviceFpConfig::INF_NAN)
    .union(DeviceFpConfig::ROUND_TO_NEAREST)
    .union(DeviceFpConfig::ROUND_TO_ZERO)
    .union(DeviceFpConfig::ROUND_TO_INF)
    .union(DeviceFpConfig::FMA);

const UNACCELERATED: sys::cl_device_integer_dot_product_acceleration_properties =
    sys::cl_device_integer_dot_product_acceleration_properties {
        signed_accelerated: sys::CL_FALSE,
        unsigned_accelerated: sys::CL_FALSE,
        mixed_signedness_accelerated: sys::CL_FALSE,
        accumulating_saturating_signed_accelerated: sys::CL_FALSE,
        accumulating_saturating_unsigned_accelerated: sys::CL_FALSE,
        accumulating_saturating_mixed_signedness_accelerated: sys::CL_FALSE,
    };

/// `value` if kernels have `feature`, else zero.
fn with<T: Default>(feature: &str, value: T) -> T {
    if has(feature) { value } else { T::default() }
}

fn with_images<T: Default>(value: T) -> T {
    if has_images() { value } else { T::default() }
}

pub fn preferred_multiple() -> usize {
    match device_kind() {
        DeviceKind::Cpu => Isa::host().target().lanes().into(),
        kind @ DeviceKind::Gpu => kind.sub_group_size().into(),
    }
}

pub fn svm_capabilities() -> DeviceSvmCapabilities {
    type Svm = DeviceSvmCapabilities;
    let atomics = with("__opencl_c_atomic_scope_all_devices", Svm::ATOMICS);
    Svm::COARSE_GRAIN_BUFFER | Svm::FINE_GRAIN_BUFFER | Svm::FINE_GRAIN_SYSTEM | atomics
}

fn atomic_capabilities() -> DeviceAtomicCapabilities {
    type Atomic = DeviceAtomicCapabilities;
    Atomic::ORDER_RELAXED
        | Atomic::SCOPE_WORK_GROUP
        | with("__opencl_c_atomic_order_acq_rel", Atomic::ORDER_ACQ_REL)
        | with("__opencl_c_atomic_order_seq_cst", Atomic::ORDER_SEQ_CST)
        | with("__opencl_c_atomic_scope_device", Atomic::SCOPE_DEVICE)
        | with("__opencl_c_atomic_scope_all_devices", Atomic::SCOPE_ALL_DEVICES)
}

fn float_atomic_capabilities(precision: &str) -> DeviceFpAtomicCapabilitiesExt {
    type Atomic = DeviceFpAtomicCapabilitiesExt;
    let operations = [
        ("load_store", Atomic::GLOBAL_FP_ATOMIC_LOAD_STORE_EXT, Atomic::LOCAL_FP_ATOMIC_LOAD_STORE_EXT),
        ("add", Atomic::GLOBAL_FP_ATOMIC_ADD_EXT, Atomic::LOCAL_FP_ATOMIC_ADD_EXT),
        ("min_max", Atomic::GLOBAL_FP_ATOMIC_MIN_MAX_EXT, Atomic::LOCAL_FP_ATOMIC_MIN_MAX_EXT),
    ];
    operations.into_iter().fold(Atomic::empty(), |all, (operation, global, local)| {
        let feature = |space| format!("__opencl_c_ext_{precision}_{space}_atomic_{operation}");
        all | with(&feature("global"), global) | with(&feature("local"), local)
    })
}

/// The same in every process.
fn uuid(of: &str) -> [u8; sys::CL_UUID_SIZE] {
    let half = |salt: u8| {
        let mut hasher = DefaultHasher::new();
        (salt, NAME, of).hash(&mut hasher);
        u128::from(hasher.finish())
    };
    (half(0) << u64::BITS | half(1)).to_le_bytes()
}
