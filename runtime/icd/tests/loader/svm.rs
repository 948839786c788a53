//! Shared virtual memory.

use std::sync::atomic::{AtomicI32, Ordering};

use crate::host::*;

#[test]
fn allocations_and_the_hosts_own_memory_work_alike() {
    let host = Host::new();
    let (kernel, _) = host.counter(1);
    let shared = raw!(clSVMAlloc(host.context, CL_MEM_READ_WRITE, 64, 4096));
    assert!(!shared.is_null() && shared.addr().is_multiple_of(4096));
    let mut own = [0i32; 16];
    let own_pointer = own.as_mut_ptr().cast();
    enqueue!(clEnqueueSVMMemFill(host.queue, shared, untyped(&5i32), 4, 64)).unwrap();
    cl!(clSetKernelArgSVMPointer(kernel, 0, shared.wrapping_byte_add(32))).and(host.launch(kernel, 8, 0)).unwrap();
    enqueue!(clEnqueueSVMMemcpy(host.queue, 0, own_pointer, shared, 64)).unwrap();
    cl!(clSetKernelArgSVMPointer(kernel, 0, own_pointer)).and(host.launch(kernel, 4, 0)).unwrap();
    host.finish();
    assert_eq!(own, *[[6; 4], [5; 4], [6; 4], [6; 4]].as_flattened());

    assert_eq!(
        enqueue!(clEnqueueSVMMemcpy(host.queue, 1, shared, shared.wrapping_byte_add(4), 8)),
        Err(Error::MEM_COPY_OVERLAP)
    );
    assert_eq!(enqueue!(clEnqueueSVMMemFill(host.queue, shared, untyped(&5i32), 4, 68)), Err(Error::INVALID_VALUE));
    let buffer = create!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 64, shared)).unwrap();
    let is_shared = || value!(cl_bool, clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER));
    assert_eq!(is_shared(), CL_TRUE);
    enqueue!(clEnqueueSVMFree(host.queue, 1, &mut { shared }, None, null_mut())).unwrap();
    host.finish();
    assert_eq!(is_shared(), CL_FALSE);
    for (flags, size, alignment) in [(0, 0, 0), (0, 4, 3), (CL_MEM_SVM_ATOMICS, 4, 0), (CL_MEM_USE_HOST_PTR, 4, 0)] {
        assert!(raw!(clSVMAlloc(host.context, flags, size, alignment)).is_null());
    }
}

#[test]
fn a_kernel_that_waits_for_the_host_holds_up_neither_the_host_nor_other_queues() {
    let host = Host::new();
    let source = "kernel void k(global atomic_int *flag) { atomic_fetch_add(flag, 1); while (atomic_load(flag) > 0); }";
    let kernel = kernel_of(host.program(source, "-cl-std=CL3.0"), "k").unwrap();
    let (flag, units) = (AtomicI32::new(0), value!(u32, clGetDeviceInfo(host.device, CL_DEVICE_MAX_COMPUTE_UNITS)));
    cl!(clSetKernelArgSVMPointer(kernel, 0, flag.as_ptr().cast())).unwrap();
    let queues: Vec<Host> = (0..=units.min(8)).map(|_| host.with_queue(0)).collect();
    queues.iter().for_each(|host| host.launch(kernel, 1, 1).unwrap());
    eventually(|| flag.load(Ordering::SeqCst) == queues.len() as i32);
    flag.store(-1, Ordering::SeqCst);
    queues.iter().for_each(|host| host.finish());
}

#[test]
fn checked_mode_fails_a_write_to_a_read_only_allocation() {
    let host = Host::new();
    let kernel = kernel_of(host.program("kernel void k(global int *v) { v[1] = 5; }", "-clforge-check"), "k").unwrap();
    for (flags, outcome) in [(CL_MEM_READ_WRITE, Ok(())), (CL_MEM_READ_ONLY, Err(Error::OUT_OF_RESOURCES))] {
        let shared = raw!(clSVMAlloc(host.context, flags, 64, 0));
        cl!(clSetKernelArgSVMPointer(kernel, 0, shared)).unwrap();
        host.launch(kernel, 1, 1).unwrap();
        assert_eq!(cl!(clFinish(host.queue)), outcome);
    }
}
