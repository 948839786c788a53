//! The platform, devices, contexts and queues.

use std::ffi::c_void;
use std::process::Command;
use std::sync::Mutex;

use clforge_generated::query::{Count, Family};
use clforge_generated::{DeviceInfo, PlatformInfo};

use crate::host::*;
use crate::process::{self, alone};

#[test]
fn clinfo_lists_the_device_without_an_error() {
    let mut clinfo = Command::new("clinfo");
    clinfo.env("OCL_ICD_VENDORS", library()).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let text = String::from_utf8(clinfo.output().expect("clinfo is installed").stdout).unwrap();
    assert!(text.contains("clforge on ") && text.contains("multiple (kernel)"), "{text}");
    assert!(!text.contains(": error") && !text.contains("size mismatch"), "{text}");
}

#[test]
fn every_query_of_the_version_and_of_each_extension_has_an_answer_of_its_size() {
    let extensions = text!(clGetDeviceInfo(device(), CL_DEVICE_EXTENSIONS));
    let version = value!(cl_version, clGetDeviceInfo(device(), CL_DEVICE_NUMERIC_VERSION));
    let of_device = DeviceInfo::QUERIES.iter().map(|query| (query, list!(u8, clGetDeviceInfo(device(), query.value))));
    let of_platform =
        PlatformInfo::QUERIES.iter().map(|query| (query, list!(u8, clGetPlatformInfo(platform(), query.value))));
    let mut checked = 0;
    for (query, answer) in of_device.chain(of_platform) {
        let is_core =
            query.version.is_some_and(|(major, minor)| make_version(major.into(), minor.into(), 0) <= version);
        if is_core || extensions.split(' ').any(|extension| Some(extension) == query.extension) {
            let (size, element) = (answer.expect(query.name).len(), query.output.element_size);
            match query.output.count {
                Count::One => assert_eq!(size, element, "{}", query.name),
                Count::Exactly(count) => assert_eq!(size, count * element, "{}", query.name),
                Count::Any => assert_eq!(size % element, 0, "{}", query.name),
            }
            checked += 1;
        }
    }
    assert!(checked > 120, "{checked}");
    assert_eq!(list!(u8, clGetDeviceInfo(device(), CL_PLATFORM_NAME)), Err(Error::INVALID_VALUE));
}

#[test]
fn a_handle_of_another_kind_gets_the_code_of_the_kind_expected() {
    let host = Host::new();
    let (queue, context) = (host.queue, host.context);
    assert_eq!(cl!(clRetainDevice(queue.cast())), Err(Error::INVALID_DEVICE));
    assert_eq!(cl!(clRetainContext(queue.cast())), Err(Error::INVALID_CONTEXT));
    assert_eq!(cl!(clFinish(context.cast())), Err(Error::INVALID_COMMAND_QUEUE));
    assert_eq!(cl!(clReleaseMemObject(queue.cast())), Err(Error::INVALID_MEM_OBJECT));
    assert_eq!(cl!(clReleaseSampler(queue.cast())), Err(Error::INVALID_SAMPLER));
    assert_eq!(cl!(clReleaseProgram(queue.cast())), Err(Error::INVALID_PROGRAM));
    assert_eq!(cl!(clReleaseKernel(queue.cast())), Err(Error::INVALID_KERNEL));
    assert_eq!(cl!(clReleaseEvent(queue.cast())), Err(Error::INVALID_EVENT));
    assert_eq!(
        cl!(clEnqueueMarkerWithWaitList(queue, 1, &null_mut(), null_mut())),
        Err(Error::INVALID_EVENT_WAIT_LIST)
    );
    let foreign = Host::new().user_event();
    assert_eq!(cl!(clEnqueueMarkerWithWaitList(queue, 1, &foreign, null_mut())), Err(Error::INVALID_CONTEXT));
}

#[test]
fn a_context_lives_until_its_last_object_has_gone_and_cannot_be_released_twice() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_context, number: *mut c_void) {
        CALLS.lock().unwrap().push(number as usize);
    }
    let host = Host::new();
    for number in [1usize, 2] {
        cl!(clSetContextDestructorCallback(host.context, Some(note), number as *mut c_void)).unwrap();
    }
    cl!(clReleaseContext(host.context)).unwrap();
    assert_eq!(cl!(clReleaseContext(host.context)), Err(Error::INVALID_CONTEXT));
    assert_eq!(*CALLS.lock().unwrap(), []);
    cl!(clReleaseCommandQueue(host.queue)).unwrap();
    assert_eq!(*CALLS.lock().unwrap(), [2, 1]);
}

#[test]
fn property_lists_are_checked_and_read_back() {
    let context = |list: &[isize]| create!(clCreateContext(list.as_ptr(), 1, &device(), None, null_mut()));
    let ours = [CL_CONTEXT_PLATFORM, platform() as isize, 0];
    assert_eq!(list!(isize, clGetContextInfo(context(&ours).unwrap(), CL_CONTEXT_PROPERTIES)).unwrap(), ours);
    assert_eq!(context(&[&ours[..2], &ours].concat()), Err(Error::INVALID_PROPERTY));
    assert_eq!(context(&[CL_GL_CONTEXT_KHR, 1, 0]), Err(Error::INVALID_PROPERTY));

    let host = Host::new();
    let queue = |flags| {
        let list = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        create!(clCreateCommandQueueWithProperties(host.context, host.device, list.as_ptr()))
    };
    let profiling = queue(CL_QUEUE_PROFILING_ENABLE).unwrap();
    assert_eq!(list!(u64, clGetCommandQueueInfo(profiling, CL_QUEUE_PROPERTIES_ARRAY)).unwrap().len(), 3);
    assert_eq!(queue(1 << 20), Err(Error::INVALID_VALUE));
    assert_eq!(
        queue(CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        Err(Error::INVALID_QUEUE_PROPERTIES)
    );
}

#[test]
fn absent_features_fail_with_a_code() {
    let host = Host::new();
    assert_eq!(create!(clCreatePipe(host.context, 0, 4, 4, null())), Err(Error::INVALID_OPERATION));
    assert_eq!(create!(clCreateFromGLBuffer(host.context, 0, 1)), Err(Error::INVALID_CONTEXT));
    assert_eq!(
        cl!(clSetDefaultDeviceCommandQueue(host.context, host.device, host.queue)),
        Err(Error::INVALID_OPERATION)
    );
}

fn partition(device: cl_device_id, properties: &[isize]) -> Result<Vec<cl_device_id>, Error> {
    let (mut parts, mut count) = ([null_mut(); 8], 0);
    cl!(clCreateSubDevices(device, properties.as_ptr(), 8, parts.as_mut_ptr(), &mut count))?;
    Ok(parts[..count as usize].to_vec())
}

#[test]
fn sub_devices_have_their_own_threads_and_use_their_ancestors_builds() {
    alone(&[("CLFORGE_THREADS", "7")], || {
        let units = |&device: &cl_device_id| value!(u32, clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS));
        let by_counts = [CL_DEVICE_PARTITION_BY_COUNTS, 1, 6, 0, 0];
        let parts = partition(device(), &by_counts).unwrap();
        assert_eq!(parts.iter().map(units).collect::<Vec<_>>(), [1, 6]);
        assert_eq!(list!(isize, clGetDeviceInfo(parts[1], CL_DEVICE_PARTITION_TYPE)).unwrap(), by_counts);
        assert_eq!(partition(parts[1], &by_counts), Err(Error::INVALID_DEVICE_PARTITION_COUNT));
        assert_eq!(partition(parts[1], &[CL_DEVICE_PARTITION_EQUALLY, 6, 0]), Err(Error::DEVICE_PARTITION_FAILED));
        let halves = partition(parts[1], &[CL_DEVICE_PARTITION_EQUALLY, 3, 0]).unwrap();
        assert_eq!(halves.iter().map(units).collect::<Vec<_>>(), [3, 3]);

        let host = Host::on(&[device(), halves[0]]);
        let program = host.source(writing(5));
        cl!(clBuildProgram(program, 1, &device(), null(), None, null_mut())).unwrap();
        assert_eq!(host.answer(program), 5);
        let status = |device| list!(i32, clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS));
        assert_eq!((status(halves[0]), status(halves[1])), (Ok(vec![CL_BUILD_SUCCESS]), Err(Error::INVALID_DEVICE)));

        let host = Host::on(&halves[1..]);
        let buffer = host.buffer(&vec![1u8; 4 << 20]);
        eventually(|| process::threads_called("clforge-worker") == 2);
        cl!(clReleaseMemObject(buffer)).and(cl!(clReleaseCommandQueue(host.queue))).unwrap();
        cl!(clReleaseContext(host.context)).and(cl!(clReleaseDevice(host.device))).unwrap();
        eventually(|| process::threads_called("clforge-worker") == 0);
    });
}

#[test]
fn each_device_runs_its_own_build() {
    alone(&[("CLFORGE_THREADS", "2")], || {
        let parts = partition(device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
        let second = Host::on(&parts);
        let first = Host { device: parts[0], ..second }.with_queue(0);
        let program = first.source(writing("N"));
        cl!(clBuildProgram(program, 1, &parts[0], c"-DN=1".as_ptr(), None, null_mut())).unwrap();
        let kernel = kernel_of(program, "k").unwrap();
        assert_eq!(second.launch(kernel, 1, 1), Err(Error::INVALID_PROGRAM_EXECUTABLE));
        cl!(clReleaseKernel(kernel)).unwrap();
        cl!(clBuildProgram(program, 1, &parts[1], c"-DN=2".as_ptr(), None, null_mut())).unwrap();
        assert_eq!([first.answer(program), second.answer(program)], [1, 2]);
    });
}
