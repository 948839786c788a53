//! Buffers, transfers and maps.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::host::*;

fn noise(size: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn sub_buffer(buffer: cl_mem, flags: cl_mem_flags, origin: usize, size: usize) -> Result<cl_mem, Error> {
    let region = cl_buffer_region { origin, size };
    create!(clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, untyped(&region)))
}

#[test]
fn copies_and_fills_of_every_size_class_touch_only_their_range() {
    let host = Host::new();
    let cache = value!(u64, clGetDeviceInfo(host.device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)) as usize;
    for size in [128, 20_096, (1 << 20) + 384, cache + 128] {
        let repeated = |seed| noise(4099, seed).repeat(size / 4099 + 2)[..size + 400].to_vec();
        let (from, mut expected) = (repeated(1), repeated(2));
        let (source, target) = (host.buffer(&from), host.buffer(&expected));
        enqueue!(clEnqueueCopyBuffer(host.queue, source, target, 3, 77, size + 5)).unwrap();
        expected[77..size + 82].copy_from_slice(&from[3..size + 8]);
        assert!(host.read::<u8>(target) == expected, "a copy of {size}");
        for pattern in [1, 4, 32, 128].map(|length| noise(length, 3)) {
            let length = pattern.len();
            enqueue!(clEnqueueFillBuffer(host.queue, target, untyped(&*pattern), length, length, size + length))
                .unwrap();
            expected[length..size + 2 * length].copy_from_slice(&pattern.repeat(size / length + 1));
            assert!(host.read::<u8>(target) == expected, "a fill of {size} by {length}");
        }
        cl!(clReleaseMemObject(source)).and(cl!(clReleaseMemObject(target))).unwrap();
    }
}

#[test]
fn rectangles_agree_with_copying_each_byte() {
    let (host, mut random) = (Host::new(), fastrand::Rng::with_seed(4));
    for round in 0..200 {
        let most = if round == 0 { 700..701 } else { 1..6 };
        let region = [random.usize(most.clone()), random.usize(most), random.usize(2..4)];
        let mut side = || {
            let origin = [(); 3].map(|()| random.usize(0..3));
            let row = region[0] + random.usize(0..3);
            let slice = row * (region[1] + random.usize(0..3));
            let at = move |[x, y, z]: [usize; 3]| origin[0] + x + (origin[1] + y) * row + (origin[2] + z) * slice;
            (origin, row, slice, at)
        };
        let ((from, from_row, from_slice, from_at), (to, to_row, to_slice, to_at)) = (side(), side());
        let last = region.map(|size| size - 1);
        let (data, before) = (noise(from_at(last) + 1, 5), noise(to_at(last) + 1, 6));
        let mut expected = before.clone();
        for index in 0..region.iter().product() {
            let point = [index % region[0], index / region[0] % region[1], index / region[0] / region[1]];
            expected[to_at(point)] = data[from_at(point)];
        }
        let (source, copied, written, mut read) =
            (host.buffer(&data), host.buffer(&before), host.buffer(&before), before);
        let (queue, from, to, region) = (host.queue, from.as_ptr(), to.as_ptr(), region.as_ptr());
        let (input, output) = (untyped(&*data), read.as_mut_ptr().cast());
        enqueue!(clEnqueueCopyBufferRect(
            queue, source, copied, from, to, region, from_row, from_slice, to_row, to_slice
        ))
        .unwrap();
        enqueue!(clEnqueueWriteBufferRect(
            queue, written, 0, to, from, region, to_row, to_slice, from_row, from_slice, input
        ))
        .unwrap();
        enqueue!(clEnqueueReadBufferRect(
            queue, source, 1, from, to, region, from_row, from_slice, to_row, to_slice, output
        ))
        .unwrap();
        assert!(read == expected && host.read::<u8>(copied) == expected && host.read::<u8>(written) == expected);
    }
}

#[test]
fn bad_ranges_and_forbidden_access_are_refused() {
    let host = Host::new();
    let new = |flags, size, pointer| create!(clCreateBuffer(host.context, flags, size, pointer));
    let mut room = [0u8; 512];
    let (queue, room) = (host.queue, room.as_mut_ptr().cast::<c_void>());
    assert_eq!(new(0, 0, null_mut()), Err(Error::INVALID_BUFFER_SIZE));
    assert_eq!(new(0, usize::MAX, null_mut()), Err(Error::INVALID_BUFFER_SIZE));
    assert_eq!(new(0, 4, room), Err(Error::INVALID_HOST_PTR));
    assert_eq!(new(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, 4, room), Err(Error::INVALID_VALUE));
    assert_eq!(new(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()), Err(Error::INVALID_VALUE));

    let buffer = new(CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY, 512, null_mut()).unwrap();
    assert_eq!(enqueue!(clEnqueueReadBuffer(queue, buffer, 1, 1, 512, room)), Err(Error::INVALID_VALUE));
    assert_eq!(enqueue!(clEnqueueReadBuffer(queue, buffer, 1, usize::MAX, 2, room)), Err(Error::INVALID_VALUE));
    assert_eq!(enqueue!(clEnqueueWriteBuffer(queue, buffer, 1, 0, 4, room)), Err(Error::INVALID_OPERATION));
    assert_eq!(enqueue!(clEnqueueReadBuffer(Host::new().queue, buffer, 1, 0, 4, room)), Err(Error::INVALID_CONTEXT));
    for (pattern, offset, size) in [(0, 0, 4), (3, 0, 3), (256, 0, 256), (4, 2, 4), (4, 0, 6)] {
        assert_eq!(
            enqueue!(clEnqueueFillBuffer(queue, buffer, room, pattern, offset, size)),
            Err(Error::INVALID_VALUE)
        );
    }
    assert_eq!(enqueue!(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 0, 0)), Ok(()));

    assert_eq!(sub_buffer(buffer, CL_MEM_READ_WRITE, 0, 4), Err(Error::INVALID_VALUE));
    assert_eq!(sub_buffer(buffer, 0, 4, 4), Err(Error::MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(buffer, 0, 384, 129), Err(Error::INVALID_VALUE));
    let (low, high) =
        (sub_buffer(buffer, 0, 0, 256).unwrap(), sub_buffer(buffer, CL_MEM_HOST_NO_ACCESS, 128, 256).unwrap());
    assert_eq!(value!(u64, clGetMemObjectInfo(high, CL_MEM_FLAGS)), CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    assert_eq!(sub_buffer(low, 0, 0, 4), Err(Error::INVALID_MEM_OBJECT));
    assert_eq!(enqueue!(clEnqueueCopyBuffer(queue, low, high, 0, 0, 129)), Err(Error::MEM_COPY_OVERLAP));
    assert_eq!(enqueue!(clEnqueueCopyBuffer(queue, low, high, 0, 0, 128)), Ok(()));
}

#[test]
fn lent_memory_of_any_alignment_is_used_in_place() {
    let host = Host::new();
    let kernel = host.kernel("kernel void k(global long8 *v) { v[get_global_id(0)] += 1; }");
    for offset in [1, 8, 24] {
        let mut bytes = vec![0u8; 64 * 64 + 32];
        let lent = bytes[offset..].as_mut_ptr().cast();
        let buffer = create!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 64 * 64, lent)).unwrap();
        set(kernel, 0, buffer);
        host.launch(kernel, 64, 0).unwrap();
        let mapped = create!(clEnqueueMapBuffer(host.queue, buffer, 1, CL_MAP_READ, 0, 64 * 64, 0, null(), null_mut()));
        assert_eq!(mapped, Ok(lent));
        assert_eq!(bytes, [vec![0; offset], 1u64.to_ne_bytes().repeat(512), vec![0; 32 - offset]].concat());
    }
}

#[test]
fn maps_are_counted_and_may_not_write_to_the_same_bytes() {
    let host = Host::new();
    let buffer = host.buffer(&[0u8; 64]);
    let map =
        |flags, offset| create!(clEnqueueMapBuffer(host.queue, buffer, 1, flags, offset, 32, 0, null(), null_mut()));
    let unmap = |pointer| enqueue!(clEnqueueUnmapMemObject(host.queue, buffer, pointer));
    let (low, high) = (map(CL_MAP_WRITE, 0).unwrap(), map(CL_MAP_WRITE_INVALIDATE_REGION, 32).unwrap());
    assert_eq!(map(CL_MAP_WRITE, 16), Err(Error::INVALID_OPERATION));
    assert_eq!(map(CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0), Err(Error::INVALID_VALUE));
    assert_eq!(value!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), 2);
    // SAFETY: these bytes are mapped for writing.
    unsafe { high.cast::<u8>().write_bytes(7, 32) };
    assert_eq!([unmap(low), unmap(high), unmap(high)], [Ok(()), Ok(()), Err(Error::INVALID_VALUE)]);
    assert_eq!(host.read::<u8>(buffer), [[0; 32], [7; 32]].concat());
}

#[test]
fn a_buffer_is_kept_by_commands_and_sub_buffers_but_not_by_a_kernel() {
    static DESTROYED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn note(_: cl_mem, _: *mut c_void) {
        DESTROYED.fetch_add(1, Ordering::SeqCst);
    }
    let host = Host::new();
    let (kernel, buffer) = host.counter(64);
    cl!(clSetMemObjectDestructorCallback(buffer, Some(note), null_mut())).unwrap();
    let (part, gate) = (sub_buffer(buffer, 0, 128, 4).unwrap(), host.user_event());
    set(kernel, 0, part);
    let done = host.task(kernel, &[gate]);
    cl!(clReleaseMemObject(buffer)).and(cl!(clReleaseMemObject(part))).unwrap();
    assert_eq!(DESTROYED.load(Ordering::SeqCst), 0);
    cl!(clSetUserEventStatus(gate, CL_COMPLETE)).and(cl!(clWaitForEvents(1, &done))).unwrap();
    assert_eq!(DESTROYED.load(Ordering::SeqCst), 1);
    assert_eq!(host.launch(kernel, 1, 1), Err(Error::INVALID_KERNEL_ARGS));
}
