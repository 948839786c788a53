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

#[test]
fn pointers_into_one_allocation_are_never_taken_to_be_disjoint() {
    const HALF: usize = 1 << 17;
    let host = Host::new();
    let kernel = host.kernel(
        "kernel void k(global int *low, global int *high) {
            size_t i = get_global_id(0);
            global int *same = high - get_global_size(0);
            same[i] = 1, low[i] += 1, high[i] = 10 * same[i];
        }",
    );
    let shared = raw!(clSVMAlloc(host.context, 0, 8 * HALF, 0));
    let mut own = vec![0i32; 2 * HALF];
    let over = |start| create!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 4 * HALF, start)).unwrap();
    let whole = host.buffer(&own);
    let half = |origin| {
        let region = cl_buffer_region { origin, size: 4 * HALF };
        create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, untyped(&region))).unwrap()
    };
    let check = |high: cl_mem| {
        enqueue!(clEnqueueFillBuffer(host.queue, high, untyped(&0), 4, 0, 4 * HALF)).unwrap();
        host.launch(kernel, HALF, 0).unwrap();
        assert!(host.read::<i32>(high) == vec![20; HALF]);
    };
    for start in [shared, own.as_mut_ptr().cast()] {
        set(kernel, 0, over(start));
        cl!(clSetKernelArgSVMPointer(kernel, 1, start.wrapping_byte_add(4 * HALF))).unwrap();
        check(over(start.wrapping_byte_add(4 * HALF)));
    }
    for (low, high) in [(over(shared), over(shared.wrapping_byte_add(4 * HALF))), (half(0), half(4 * HALF))] {
        set(kernel, 0, low);
        set(kernel, 1, high);
        check(high);
    }
}

#[test]
fn groups_that_wait_for_one_another_meet_while_another_queues_groups_wait_for_the_host() {
    for threads in ["1", "2", "5"] {
        crate::process::alone(&[("CLFORGE_THREADS", threads)], || {
            let (host, other) = (Host::new(), [const { AtomicI32::new(0) }; 2]);
            let units = value!(u32, clGetDeviceInfo(host.device, CL_DEVICE_MAX_COMPUTE_UNITS)) as usize;
            let source =
                "kernel void k(volatile global int *count, int goal) { atomic_inc(count); while (*count < goal); }";
            let kernel = host.kernel(source);
            let launch = |host: Host, count: &AtomicI32, goal: usize| {
                set(kernel, 1, goal as i32);
                cl!(clSetKernelArgSVMPointer(kernel, 0, untyped(count))).and(host.launch(kernel, units, 1)).unwrap();
            };
            let held = host.with_queue(0);
            launch(held, &other[0], units + 1);
            eventually(|| other[0].load(Ordering::SeqCst) == units as i32);
            for round in 1..4 {
                launch(host, &other[1], round * units);
                eventually(|| other[1].load(Ordering::SeqCst) == (round * units) as i32);
            }
            other[0].fetch_add(1, Ordering::SeqCst);
            [host, held].into_iter().for_each(Host::finish);
        });
        if crate::process::role().is_some() {
            break;
        }
    }
}
