//! Arguments and ranges.

use std::ffi::c_void;

use crate::host::*;

const MIXED: &str = "typedef struct { char c; long l; } Pair;
    kernel void k(global long *restrict out, local int *scratch, Pair pair, const constant int *unused, short3 v) {
        *scratch = v.z;
        *out = pair.c + pair.l + *scratch + (unused == 0);
    }";

#[test]
fn arguments_are_checked_and_copied_when_they_are_enqueued() {
    let host = Host::new();
    let (kernel, out) = (host.kernel(MIXED), host.buffer(&[0i64]));
    let argument = |index, size, value: *mut c_void| cl!(clSetKernelArg(kernel, index, size, value));
    assert_eq!(argument(5, 8, null_mut()), Err(Error::INVALID_ARG_INDEX));
    assert_eq!(argument(0, 4, untyped(&out)), Err(Error::INVALID_ARG_SIZE));
    assert_eq!(argument(0, 8, untyped(&host.queue)), Err(Error::INVALID_MEM_OBJECT));
    assert_eq!(argument(0, 8, untyped(&12usize)), Err(Error::INVALID_MEM_OBJECT));
    assert_eq!(argument(1, 4, untyped(&0)), Err(Error::INVALID_ARG_VALUE));
    assert_eq!(argument(2, 16, null_mut()), Err(Error::INVALID_ARG_VALUE));
    assert_eq!(argument(4, 6, untyped(&0u64)), Err(Error::INVALID_ARG_SIZE));
    set(kernel, 0, out);
    set(kernel, 2, [1i64, 1 << 40]);
    set(kernel, 4, [0i16, 0, 30, 0]);
    argument(3, 8, null_mut()).unwrap();
    assert_eq!(host.launch(kernel, 1, 1), Err(Error::INVALID_KERNEL_ARGS));
    argument(1, 400, null_mut()).unwrap();
    assert_eq!(value!(u64, clGetKernelWorkGroupInfo(kernel, null_mut(), CL_KERNEL_LOCAL_MEM_SIZE)), 400);

    let (clone, gate) = (create!(clCloneKernel(kernel)).unwrap(), host.user_event());
    host.task(clone, &[gate]);
    set(clone, 2, [0i64, 0]);
    cl!(clReleaseKernel(clone)).and(cl!(clSetUserEventStatus(gate, CL_COMPLETE))).unwrap();
    assert_eq!(host.read::<i64>(out), [(1 << 40) + 32]);
    argument(1, usize::MAX, null_mut()).unwrap();
    assert_eq!(host.launch(kernel, 1, 1), Err(Error::OUT_OF_RESOURCES));
}

#[test]
fn arguments_are_described_on_request() {
    let host = Host::new();
    let unasked = host.kernel(MIXED);
    let unasked = list!(u8, clGetKernelArgInfo(unasked, 0, CL_KERNEL_ARG_NAME));
    assert_eq!(unasked, Err(Error::KERNEL_ARG_INFO_NOT_AVAILABLE));
    let kernel = kernel_of(host.program(MIXED, "-w\t-cl-kernel-arg-info"), "k").unwrap();
    let describe = |index| {
        let name =
            [CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_NAME].map(|name| text!(clGetKernelArgInfo(kernel, index, name)));
        let space = value!(u32, clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
        (name.join(" "), space, value!(u64, clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER)))
    };
    assert_eq!(describe(0), ("long* out".into(), CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_TYPE_RESTRICT));
    assert_eq!(describe(2), ("Pair pair".into(), CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE));
    assert_eq!(describe(3), ("int* unused".into(), CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_TYPE_CONST));
}

#[test]
fn ranges_are_checked() {
    let host = Host::new();
    let (kernel, buffer) = host.counter(12);
    let launch = |kernel, offset: &[usize], global: &[usize], local: &[usize]| {
        let dimensions = global.len() as u32;
        enqueue!(clEnqueueNDRangeKernel(
            host.queue,
            kernel,
            dimensions,
            offset.as_ptr(),
            global.as_ptr(),
            local.as_ptr()
        ))
    };
    assert_eq!(launch(kernel, &[0; 4], &[1; 4], &[1; 4]), Err(Error::INVALID_WORK_DIMENSION));
    assert_eq!(launch(kernel, &[usize::MAX], &[2], &[1]), Err(Error::INVALID_GLOBAL_OFFSET));
    assert_eq!(launch(kernel, &[0; 2], &[1 << 40; 2], &[1; 2]), Err(Error::INVALID_GLOBAL_WORK_SIZE));
    assert_eq!(launch(kernel, &[0], &[1 << 20], &[1 << 20]), Err(Error::INVALID_WORK_ITEM_SIZE));
    assert_eq!(launch(kernel, &[0; 2], &[1024; 2], &[1024; 2]), Err(Error::INVALID_WORK_GROUP_SIZE));
    assert_eq!(launch(kernel, &[0], &[8], &[0]), Err(Error::INVALID_WORK_GROUP_SIZE));
    assert_eq!(launch(kernel, &[0], &[9], &[4]), Err(Error::INVALID_WORK_GROUP_SIZE));
    launch(kernel, &[0], &[0], &[4]).and(launch(kernel, &[3], &[8], &[4])).unwrap();
    assert_eq!(host.read::<i32>(buffer), [0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 0]);

    let source = "__attribute__((reqd_work_group_size(4, 1, 1)))
        kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    let sized = kernel_of(host.program(source, "-cl-std=CL3.0"), "k").unwrap();
    set(sized, 0, buffer);
    assert_eq!(launch(sized, &[0], &[8], &[2]), Err(Error::INVALID_WORK_GROUP_SIZE));
    launch(sized, &[0], &[11], &[4]).unwrap();
    assert_eq!(host.read::<i32>(buffer), [4, 4, 4, 4, 4, 4, 4, 4, 3, 3, 3, 0]);
}

#[test]
fn the_host_is_told_the_sizes_that_kernels_see() {
    let host = Host::new();
    let source = "kernel void k(global ulong *out) {
        out[0] = get_local_size(0); out[1] = get_max_sub_group_size(); out[2] = get_num_sub_groups(); }";
    let (kernel, out) = (kernel_of(host.program(source, "-cl-std=CL3.0"), "k").unwrap(), host.buffer(&[0usize; 3]));
    set(kernel, 0, out);
    let name = c"clGetKernelSuggestedLocalWorkSizeKHR";
    let address = raw!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()));
    for global in [3, 100, 30_000] {
        let mut local = 0;
        // SAFETY: the function has this type, and one dimension takes one size.
        let code = unsafe {
            let suggest = std::mem::transmute::<*mut c_void, clGetKernelSuggestedLocalWorkSizeKHR_t>(address);
            suggest(host.queue, kernel, 1, null(), &global, &mut local)
        };
        Error::check(code).and(host.launch(kernel, global, 0)).unwrap();
        let [size, count] = [CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE]
            .map(|name| value!(usize, clGetKernelSubGroupInfo(kernel, host.device, name, 8, untyped(&local))));
        assert_eq!(host.read::<usize>(out), [local, size, count]);
    }
}

#[test]
fn a_kernel_may_have_as_many_arguments_as_the_device_says() {
    let host = Host::new();
    let count = value!(usize, clGetDeviceInfo(host.device, CL_DEVICE_MAX_PARAMETER_SIZE)) / 8 - 1;
    let each = |text: &str| (1..=count).map(|index| format!("{text}{index}")).collect::<String>();
    let kernel =
        host.kernel(&format!("kernel void k(global long *out{}) {{ *out = 0{}; }}", each(", long a"), each(" ^ a")));
    let out = host.buffer(&[0usize]);
    set(kernel, 0, out);
    (1..=count).for_each(|index| set(kernel, index as u32, index * index));
    host.launch(kernel, 1, 1).unwrap();
    assert_eq!(host.read::<usize>(out), [(1..=count).fold(0, |all, index| all ^ (index * index))]);
}

#[test]
fn a_native_kernel_gets_addresses_in_place_of_buffers() {
    extern "C" fn store(block: *mut c_void) {
        // SAFETY: the block is a value and a buffer's address.
        unsafe {
            let [value, address] = block.cast::<[usize; 2]>().read();
            (address as *mut usize).write(value);
        }
    }
    let host = Host::new();
    let buffer = host.buffer(&[0usize]);
    let block = [42, buffer as usize];
    let launch = |place: *mut c_void| {
        enqueue!(clEnqueueNativeKernel(
            host.queue,
            Some(store),
            untyped(&block),
            16,
            1,
            &buffer,
            &mut place.cast_const()
        ))
    };
    assert_eq!(launch(untyped(&block[1]).wrapping_byte_add(1)), Err(Error::INVALID_VALUE));
    launch(untyped(&block[1])).unwrap();
    assert_eq!(host.read::<usize>(buffer), [42]);
}
