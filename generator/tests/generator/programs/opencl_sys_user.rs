//! Uses the replacement for opencl-sys in the ways that its users' code does. Most of the checking is the compiler's.

use opencl_sys::cl_d3d10::{CL_INVALID_D3D10_DEVICE_KHR, ID3D10Buffer_ptr};
use opencl_sys::cl_dx9_media_sharing::{HANDLE, IDirect3DSurface9_ptr, cl_dx9_surface_info_khr};
use opencl_sys::cl_egl::CLeglImageKHR;
use opencl_sys::cl_function_types::{clFinish_fn, clFinish_t};
use opencl_sys::cl_layer::{cl_icd_dispatch, cl_layer_properties};
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

unsafe extern "C" fn finish(_queue: *mut c_void) -> cl_int {
    CL_PAGE_FAULT_IMG
}

extern "C" fn notify(_program: cl_program, _data: *mut c_void) {}

fn main() {
    // Handles and foreign objects are all one untyped pointer.
    let (_, _, _): (CLeglImageKHR, ID3D10Buffer_ptr, cl_semaphore_khr) = Default::default();
    let handles: [*mut c_void; 3] = [0 as cl_mem, 0 as HANDLE, 0 as IDirect3DSurface9_ptr];
    let _ = cl_dx9_surface_info_khr { resource: handles[0], shared_handle: handles[0] };
    let _: (cl_layer_properties, cl_svm_capabilities_khr, DXGI_FORMAT) = (0u64, 0u64, 0u32);
    let _: [u32; 4] = [CL_UUID_SIZE, CL_VERSION_MAJOR_BITS_KHR, CL_DEVICE_PCI_BUS_ID_NV, CL_ME_BIDIR_WEIGHT_HALF_INTEL];
    let named = cl_name_version { version: make_version(3, 1, 2), name: [b'a'; CL_NAME_VERSION_MAX_NAME_SIZE] };

    let (pointer, mut table): (clFinish_t, cl_icd_dispatch) = (Some(finish), Default::default());
    table.clFinish = pointer as clFinish_fn;
    let image = cl_image_desc::default();
    #[cfg(not(feature = "unions"))]
    let source: cl_mem = image.buffer;
    #[cfg(feature = "unions")]
    let source: cl_mem = unsafe { image.__bindgen_anon_1.mem_object.offset(table.clGetPlatformIDs_icd2_tag) };

    let (strings, mut code): (*const *const c_char, _) = (null(), CL_SUCCESS);
    let codes = unsafe {
        let program = clCreateProgramWithSource(source, 0, strings, null(), &mut code);
        [code, clBuildProgram(program, 0, null(), null(), Some(notify), null_mut()), table.clFinish.unwrap()(source)]
    };
    print!(
        "{codes:?} {CL_INVALID_D3D10_DEVICE_KHR} {:#x} {} {} {}",
        CL_AVC_ME_SKIP_BLOCK_8x8_DUAL_ENABLE_INTEL,
        version_minor_khr(named.version),
        size_of::<cl_kernel_arg_type_qualifier>(),
        std::mem::offset_of!(cl_amd_device_topology, bus),
    );
}
