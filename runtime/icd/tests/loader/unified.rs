//! Unified shared memory, and buffers' device addresses.

use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::host::*;

/// Calls an extension's function, whose type is `$type`.
macro_rules! ext {
    ($type:ident($($argument:expr),*)) => {{
        let name = CString::new(stringify!($type).strip_suffix("_t").unwrap()).unwrap();
        let address = raw!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()));
        // SAFETY: the function has the type that is named after it, and gets what it asks for or promises to refuse.
        #[allow(unused_unsafe)]
        unsafe { std::mem::transmute::<*mut c_void, Option<$type>>(address).unwrap()($($argument),*) }
    }};
}

const KINDS: [u32; 3] = [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL];

fn try_allocate(host: Host, kind: u32, flags: u64, size: usize, alignment: u32) -> Result<*mut c_void, Error> {
    let (Host { context, device, .. }, list, mut code) = (host, [CL_MEM_ALLOC_FLAGS_INTEL, flags, 0], 1);
    let pointer = match kind {
        CL_MEM_TYPE_HOST_INTEL => ext!(clHostMemAllocINTEL_t(context, list.as_ptr(), size, alignment, &mut code)),
        CL_MEM_TYPE_DEVICE_INTEL => {
            ext!(clDeviceMemAllocINTEL_t(context, device, list.as_ptr(), size, alignment, &mut code))
        }
        _ => ext!(clSharedMemAllocINTEL_t(context, device, list.as_ptr(), size, alignment, &mut code)),
    };
    assert_eq!(pointer.is_null(), code != CL_SUCCESS);
    Error::check(code).map(|()| pointer)
}

fn allocate(host: Host, size: usize) -> *mut c_void {
    try_allocate(host, CL_MEM_TYPE_SHARED_INTEL, 0, size, 0).unwrap()
}

/// The type, base, size, device and flags of the allocation that `pointer` lies in.
fn describe(host: Host, pointer: *const c_void) -> [usize; 5] {
    let names = [
        CL_MEM_ALLOC_TYPE_INTEL,
        CL_MEM_ALLOC_BASE_PTR_INTEL,
        CL_MEM_ALLOC_SIZE_INTEL,
        CL_MEM_ALLOC_DEVICE_INTEL,
        CL_MEM_ALLOC_FLAGS_INTEL as u32,
    ];
    names.map(|name| {
        let mut value = 0usize;
        assert_eq!(
            ext!(clGetMemAllocInfoINTEL_t(host.context, pointer, name, 8, (&raw mut value).cast(), null_mut())),
            0
        );
        value
    })
}

fn with_address(host: Host, contents: &[i32]) -> (cl_mem, u64) {
    let (list, size) = ([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into(), 0], size_of_val(contents));
    let buffer = create!(clCreateBufferWithProperties(
        host.context,
        list.as_ptr(),
        CL_MEM_COPY_HOST_PTR,
        size,
        untyped(contents)
    ));
    (buffer.unwrap(), value!(u64, clGetMemObjectInfo(buffer.unwrap(), CL_MEM_DEVICE_ADDRESS_EXT)))
}

#[test]
fn every_kind_of_allocation_is_filled_computed_on_copied_and_described() {
    let host = Host::new();
    assert!(
        text!(clGetDeviceInfo(host.device, CL_DEVICE_EXTENSIONS))
            .contains(CL_INTEL_UNIFIED_SHARED_MEMORY_EXTENSION_NAME)
    );
    let ((kernel, _), unknown) = (host.counter(1), [CL_MEM_TYPE_UNKNOWN_INTEL as usize, 0, 0, 0, 0]);
    for kind in KINDS {
        let pointer = try_allocate(host, kind, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 16, 128).unwrap();
        let (middle, queue, mut landing) = (pointer.wrapping_byte_add(8), host.queue, [0; 4]);
        let device = if kind == CL_MEM_TYPE_HOST_INTEL { 0 } else { host.device.addr() };
        assert_eq!(describe(host, middle), [kind as usize, pointer.addr(), 16, device, 1]);
        assert_eq!((pointer.addr() % 128, describe(host, pointer.wrapping_byte_add(16))), (0, unknown));

        let mut events = [null_mut(); 5];
        let codes = [
            ext!(clEnqueueMemFillINTEL_t(queue, pointer, untyped(&5), 4, 16, 0, null(), &mut events[0])),
            ext!(clEnqueueMemsetINTEL_t(queue, pointer, 0x1ff, 4, 0, null(), &mut events[1])),
            ext!(clEnqueueMigrateMemINTEL_t(queue, pointer, 16, 0, 0, null(), &mut events[2])),
            ext!(clEnqueueMemAdviseINTEL_t(queue, pointer, 16, 0, 0, null(), &mut events[3])),
            ext!(clSetKernelArgMemPointerINTEL_t(kernel, 0, middle)),
            host.launch(kernel, 1, 1).map_or(1, |()| 0),
            ext!(clEnqueueMemcpyINTEL_t(queue, 1, landing.as_mut_ptr().cast(), pointer, 16, 0, null(), &mut events[4])),
        ];
        assert_eq!((codes, landing), ([CL_SUCCESS; 7], [-1, 5, 6, 5]));
        let (fill, copy) = (CL_COMMAND_MEMFILL_INTEL, CL_COMMAND_MEMCPY_INTEL);
        let types = events.map(|event| value!(u32, clGetEventInfo(event, CL_EVENT_COMMAND_TYPE)));
        assert_eq!(types, [fill, fill, CL_COMMAND_MIGRATEMEM_INTEL, CL_COMMAND_MEMADVISE_INTEL, copy]);

        let free = |pointer| ext!(clMemFreeINTEL_t(host.context, pointer));
        assert_eq!([middle, pointer, pointer, null_mut()].map(free), [CL_INVALID_VALUE, 0, CL_INVALID_VALUE, 0]);
        assert_eq!(describe(host, pointer), unknown);
    }
    let svm = raw!(clSVMAlloc(host.context, 0, 16, 0));
    assert_eq!((describe(host, svm), ext!(clMemFreeINTEL_t(host.context, svm))), (unknown, CL_INVALID_VALUE));
}

#[test]
fn bad_allocations_and_copies_are_refused() {
    let host = Host::new();
    let (on_device, on_host) = (CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL);
    for kind in KINDS {
        let error = |flags, size, alignment| try_allocate(host, kind, flags, size, alignment).err();
        assert_eq!([error(0, 0, 0), error(0, usize::MAX, 0)], [Some(Error::INVALID_BUFFER_SIZE); 2]);
        assert_eq!([error(0, 4, 3), error(0, 4, 256)], [Some(Error::INVALID_VALUE); 2]);
        assert_eq!([error(on_device | on_host, 4, 0), error(1 << 20, 4, 0)], [Some(Error::INVALID_PROPERTY); 2]);
        assert_eq!(error(on_host, 4, 0), (kind != CL_MEM_TYPE_SHARED_INTEL).then_some(Error::INVALID_PROPERTY));
    }
    let (small, large) = (allocate(host, 8), allocate(host, 64));
    let copy = |to, from, size| ext!(clEnqueueMemcpyINTEL_t(host.queue, 1, to, from, size, 0, null(), null_mut()));
    let codes = [copy(small, large, 9), copy(null_mut(), large, 4), copy(large, large.wrapping_byte_add(4), 8)];
    assert_eq!(codes, [CL_INVALID_VALUE, CL_INVALID_VALUE, CL_MEM_COPY_OVERLAP]);
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_may_use_the_memory_and_no_others() {
    let host = Host::new();
    let program = host.program("kernel void k(global int *direct) {}", "");
    let uses: [fn(cl_kernel, *mut c_void) -> cl_int; 3] = [
        |kernel, pointer| ext!(clSetKernelArgMemPointerINTEL_t(kernel, 0, pointer)),
        |kernel, pointer| raw!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, 8, untyped(&pointer))),
        |kernel, _| raw!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, 4, untyped(&1))),
    ];
    for declare_use in uses {
        let (kernel, pointer, gate) = (kernel_of(program, "k").unwrap(), allocate(host, 4), host.user_event());
        set(kernel, 0, null_mut::<c_void>());
        host.with_queue(0).task(kernel, &[host.user_event()]);
        assert_eq!(declare_use(kernel, pointer), CL_SUCCESS);
        let (launch, gate, opened) = (host.task(kernel, &[gate]), gate.expose_provenance(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(20));
                opened.store(true, Ordering::SeqCst);
                cl!(clSetUserEventStatus(gate as cl_event, CL_COMPLETE)).unwrap();
            });
            assert_eq!(ext!(clMemBlockingFreeINTEL_t(host.context, pointer)), CL_SUCCESS);
            assert!(opened.load(Ordering::SeqCst) && status(launch) == CL_COMPLETE);
        });
    }
}

#[test]
fn a_device_address_stands_for_its_buffer_as_an_argument_and_in_memory() {
    let host = Host::new();
    let kernel =
        host.kernel("kernel void k(global int *to, ulong from, constant int *unused) { *to = *(global int *)from; }");
    let ((target, to), (source, from)) = (with_address(host, &[0; 64]), with_address(host, &vec![7; 1 << 20]));
    let part = cl_buffer_region { origin: 128, size: 4 };
    let part = create!(clCreateSubBuffer(target, 0, CL_BUFFER_CREATE_TYPE_REGION, untyped(&part))).unwrap();
    assert_eq!(value!(u64, clGetMemObjectInfo(part, CL_MEM_DEVICE_ADDRESS_EXT)), to + 128);
    let codes = [0, 2].map(|index| ext!(clSetKernelArgDevicePointerEXT_t(kernel, index, to + 128)));
    assert_eq!(codes, [CL_SUCCESS, CL_INVALID_ARG_INDEX]);
    set(kernel, 1, from + 4);
    set(kernel, 2, null_mut::<c_void>());
    cl!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 8, untyped(&from))).unwrap();
    let gate = host.user_event();
    host.task(kernel, &[gate]);
    // The launch keeps the bytes of the released buffer, or the next one of that size would get them.
    cl!(clReleaseMemObject(source)).unwrap();
    let plain = host.buffer(&vec![0i32; 1 << 20]);
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).unwrap();
    assert_eq!(host.read::<i32>(part), [7]);
    assert_eq!(list!(u64, clGetMemObjectInfo(plain, CL_MEM_DEVICE_ADDRESS_EXT)), Err(Error::INVALID_OPERATION));
}

#[test]
fn checked_mode_knows_the_bounds_of_what_is_reached_by_address() {
    let host = Host::new();
    let source = "kernel void k(global int *direct, global ulong *table, int near, int far) {
        direct[near] = ((global int *)*table)[far];
    }";
    let kernel = kernel_of(host.program(source, "-clforge-check"), "k").unwrap();
    for address in [allocate(host, 16).addr() as u64, with_address(host, &[0; 4]).1] {
        assert_eq!(ext!(clSetKernelArgDevicePointerEXT_t(kernel, 0, address + 8)), CL_SUCCESS);
        set(kernel, 1, host.buffer(&[address]));
        for (near, far, is_inside) in [(-2, 3, true), (1, 0, true), (2, 0, false), (-3, 0, false), (0, 4, false)] {
            set(kernel, 2, near);
            set(kernel, 3, far);
            host.launch(kernel, 1, 1).unwrap();
            assert_eq!(cl!(clFinish(host.queue)).is_ok(), is_inside, "{near}, {far}");
        }
    }
}
