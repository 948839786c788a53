//! Choosing devices, queries, and errors.

use clforge::info::Value;
use clforge::*;

use crate::{device, kernel, refused, setup};

#[test]
fn a_device_is_found_by_index_and_by_name() -> Result<()> {
    let devices = Device::all()?;
    for (index, listed) in devices.iter().enumerate() {
        assert_eq!(&Device::find(&index.to_string())?, listed);
        assert_eq!(Device::find(&listed.name()?.to_uppercase())?.name()?, listed.name()?);
    }
    refused(
        Device::find("no such device"),
        ErrorCode::DEVICE_NOT_FOUND,
        &["no such device", &format!("0: {}", devices[0])],
    );
    refused(Device::find(&devices.len().to_string()), ErrorCode::DEVICE_NOT_FOUND, &[]);
    Ok(())
}

#[test]
fn queries_have_their_own_types() -> Result<()> {
    let device = device();
    let name: String = get_info!(device, CL_DEVICE_NAME)?;
    let sizes: Vec<usize> = get_info!(&device, CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
    assert!(!name.is_empty() && !name.contains('\0'));
    assert_eq!(sizes.len(), device.max_work_item_dimensions()? as usize);
    assert!(device.device_type()?.intersects(DeviceType::CPU | DeviceType::GPU | DeviceType::ACCELERATOR));
    assert!(device.single_fp_config()?.contains(DeviceFpConfig::INF_NAN));
    assert_eq!(device.endian_little()?, cfg!(target_endian = "little"));
    assert_eq!(device.parent_device()?, None);
    assert!(device.platform()?.devices()?.contains(&device));
    if let Ok(version) = device.numeric_version() {
        assert!(device.version()?.starts_with(&format!("OpenCL {}.{} ", version.major(), version.minor())));
        assert!(device.extensions_with_version()?.iter().all(|listed| device.has_extension(&listed.name).unwrap()));
    }
    Ok(())
}

/// Holds the two decoders against each other, on every query that the driver answers, its vendor's included.
#[test]
fn every_query_that_the_driver_answers_decodes() -> Result<()> {
    let (device, platform) = (device(), device().platform()?);
    let answers: Vec<_> = platform.answers().into_iter().chain(device.answers()).collect();
    let value = |name: &str| {
        answers.iter().find(|answer| answer.query.name == name).map(|answer| answer.value.clone().unwrap())
    };
    macro_rules! agree {
        ($object:ident: $($method:ident, $name:ident, $output:ty;)*) => {$(
            match (get_info!($object, $name), value(stringify!($name))) {
                (Ok(typed), Some(Value::Integer(number))) => assert_eq!(format!("{typed:?}"), number.to_string(), stringify!($name)),
                (Ok(typed), Some(Value::Text(text))) => assert_eq!(format!("{typed:?}"), format!("{text:?}"), stringify!($name)),
                (typed, listed) => assert_eq!(typed.is_ok(), listed.is_some(), "{}: {typed:?}", stringify!($name)),
            }
        )*};
    }
    macro_rules! of_platform { ($($queries:tt)*) => { agree!(platform: $($queries)*) } }
    macro_rules! of_device { ($($queries:tt)*) => { agree!(device: $($queries)*) } }
    for_each_query!(PlatformInfo, of_platform);
    for_each_query!(DeviceInfo, of_device);
    for answer in &answers {
        answer.value.clone()?;
    }
    assert!(answers.len() > 75, "only {} answers", answers.len());
    if device.has_extension("cl_nv_device_attribute_query")? {
        assert_eq!(device.warp_size_nv()?, 32);
        assert!(device.compute_capability_major_nv()? >= 2);
    }
    Ok(())
}

#[test]
fn objects_answer_with_objects() -> Result<()> {
    let (context, queue) = setup();
    let buffer = Buffer::<f32>::zeroed(&context, 10)?;
    let kernel = kernel(&context, "kernel void k(global const float *restrict input, local int *scratch) {}", "k")?;
    assert_eq!((queue.context()?, queue.device()?, context.devices()?), (context.clone(), device(), vec![device()]));
    assert_eq!((buffer.size()?, buffer.mem_type()?, buffer.context()?), (40, MemObjectType::BUFFER, context.clone()));
    assert_eq!((kernel.function_name()?, kernel.num_args()?), ("k".to_owned(), 2));
    assert_eq!(get_info!(kernel.arg(0), CL_KERNEL_ARG_NAME)?, "input");
    assert_eq!(kernel.arg(1).address_qualifier()?, KernelArgAddressQualifier::LOCAL);
    assert!(get_info!(kernel.on(&device())?, CL_KERNEL_WORK_GROUP_SIZE)? <= device().max_work_group_size()?);
    assert_eq!(get_info!(kernel.program()?.on(&device())?, CL_PROGRAM_BUILD_STATUS)?, BuildStatus::SUCCESS);
    let marker = queue.marker()?;
    marker.wait()?;
    assert_eq!((marker.command_queue()?, marker.command_type()?), (Some(queue), CommandType::MARKER));
    assert_eq!(marker.command_execution_status()?, CommandExecutionStatus::COMPLETE);
    Ok(())
}

#[test]
fn sub_group_queries_take_an_input() -> Result<()> {
    let (device, kernel) =
        (device(), kernel(&setup().0, "kernel void k(global int *x) { x[get_global_id(0)] = 1; }", "k")?);
    let sub_groups = kernel.on(&device)?.sub_groups(&[64]);
    if device.max_num_sub_groups().is_ok_and(|count| count > 0) {
        let sub_groups = sub_groups?;
        assert_eq!(sub_groups.count()?, 64_usize.div_ceil(sub_groups.max_size()?));
        assert_eq!(kernel.on(&device)?.sub_groups(&[1])?.local_size()?[1..], [1, 1]);
    } else {
        refused(sub_groups, ErrorCode::INVALID_OPERATION, &["no sub-groups"]);
    }
    Ok(())
}

#[test]
fn a_device_splits_into_sub_devices_that_run_kernels() -> Result<()> {
    let device = device();
    if !device.partition_properties()?.contains(&sys::CL_DEVICE_PARTITION_EQUALLY) {
        assert!(device.partition(Partition::Equally(1)).unwrap_err().cause().contains("Equally(1)"));
        return Ok(());
    }
    let parts = device.partition(Partition::Equally(1))?;
    assert_eq!(parts.len(), device.max_compute_units()? as usize);
    assert_eq!((parts[0].max_compute_units()?, parts[0].parent_device()?), (1, Some(device.clone())));
    let program = Program::build(&Context::new(&parts[0])?, "kernel void answer(global int *x) { *x = 5; }")?;
    assert_eq!(crate::answer(&program)?, 5);
    refused(
        device.partition(Partition::ByCounts(&[1, 0])),
        ErrorCode::INVALID_DEVICE_PARTITION_COUNT,
        &["at least one"],
    );
    Ok(())
}

#[test]
fn an_error_names_the_call_the_code_and_the_cause() {
    let error = setup().1.marker().unwrap().duration().unwrap_err();
    let expected = "clGetEventProfilingInfo failed with CL_PROFILING_INFO_NOT_AVAILABLE (-7): times need";
    assert!(error.to_string().starts_with(expected), "{error}");
    assert_eq!(
        Error::check("clCreateBuffer", ErrorCode::INVALID_BUFFER_SIZE.0).unwrap_err().cause(),
        "the buffer's size is not valid (usually: it is 0, or exceeds the device's largest allocation)"
    );
    let unknown = Error::check("clFuture", -4321).unwrap_err();
    assert_eq!((unknown.call(), unknown.code()), ("clFuture", Some(ErrorCode(-4321))));
    assert!(unknown.to_string().starts_with("clFuture failed with code -4321"));
}

#[test]
#[cfg(feature = "beta")]
fn the_query_of_a_beta_extension_has_its_type() {
    use clforge::{CommandBufferStateKhr as State, info, query, sys};
    // SAFETY: the function answers as `clGetCommandBufferInfoKHR` would, within the size that it is given.
    let state = unsafe {
        info::ask_raw(query::CL_COMMAND_BUFFER_STATE_KHR, |name, size, value, size_out| {
            assert_eq!((name, size), (sys::CL_COMMAND_BUFFER_STATE_KHR, size_of::<State>()));
            value.cast::<State>().write(State::EXECUTABLE_KHR);
            if let Some(size_out) = size_out.as_mut() {
                *size_out = size;
            }
            sys::CL_SUCCESS
        })
    };
    assert_eq!(state.unwrap(), State::EXECUTABLE_KHR);
}
