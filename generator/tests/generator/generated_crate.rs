//! The behaviour of the checked-in crate.

use clforge_generated::properties::{DevicePartitionPropertyBuilder, PropertyError, SamplerPropertiesBuilder};
use clforge_generated::query::{self, Count, Element, Family, Query};
use clforge_generated::{
    BuildStatus, ChannelOrder, CommandExecutionStatus, DeviceInfo, DeviceType, Error, EventInfo, FilterMode, MemFlags,
    ProgramBuildInfo, Version, extension, sys,
};

#[test]
fn one_number_reads_by_its_type_and_unknown_values_survive() {
    assert_eq!([Error(-1).to_string(), BuildStatus(-1).to_string()], ["CL_DEVICE_NOT_FOUND", "CL_BUILD_NONE"]);
    assert_eq!([Error(-7777).to_string(), format!("{:?}", ChannelOrder(0x7777))], ["-7777", "0x7777"]);
    assert_eq!((Error::check(0), Error::check(-11)), (Ok(()), Err(Error::BUILD_PROGRAM_FAILURE)));
    assert_eq!(DeviceInfo::IL_VERSION_KHR.name(), Some("CL_DEVICE_IL_VERSION"));
    assert_eq!(
        [DeviceType::ALL.to_string(), (DeviceType::CPU | DeviceType(1 << 50)).to_string()],
        ["CL_DEVICE_TYPE_ALL", "CL_DEVICE_TYPE_CPU | 0x4000000000000"]
    );
}

#[test]
fn any_value_parses_back_from_its_text() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let bits = random.u64(..) >> random.u32(..64);
        assert_eq!(MemFlags(bits).to_string().parse(), Ok(MemFlags(bits)));
        assert_eq!(DeviceInfo(bits as u32).to_string().parse(), Ok(DeviceInfo(bits as u32)));
        assert_eq!(Error(-(bits as i16 as i32)).to_string().parse(), Ok(Error(-(bits as i16 as i32))));
    }
    for text in ["", "CL_MEM_READ_ONLY", "CL_R | CL_A", "0x100000000", "-1"] {
        assert_eq!(text.parse::<ChannelOrder>().unwrap_err().c_type, "cl_channel_order");
    }
}

#[test]
fn flags_and_versions_work_as_the_c_macros_do() {
    let mut flags = MemFlags::READ_ONLY | MemFlags::USE_HOST_PTR;
    assert!(flags.contains(MemFlags::READ_ONLY) && !flags.contains(MemFlags::READ_ONLY | MemFlags::WRITE_ONLY));
    flags &= !MemFlags::READ_ONLY;
    assert!(flags.0 == sys::CL_MEM_USE_HOST_PTR && !flags.intersects(MemFlags::READ_ONLY));
    assert_eq!(Version(sys::CL_KHR_FP16_EXTENSION_VERSION), Version::new(1, 0, 0));
    assert_eq!((sys::make_version(3, 1, 2), Version(0x00C0_1002).to_string()), (0x00C0_1002, "3.1.2".into()));
}

#[test]
fn a_query_knows_its_family_and_result_at_compile_time_and_at_run_time() {
    fn value<Q: Query<Family = F, Output = T>, F, T: ?Sized>() -> u32 {
        assert_eq!((Q::INFO.name, Q::INFO.value), (Q::NAME, Q::VALUE));
        Q::VALUE
    }
    assert_eq!(value::<query::CL_PROGRAM_BUILD_LOG, ProgramBuildInfo, str>(), 0x1183);
    assert_eq!(value::<query::CL_PROGRAM_BUILD_STATUS, ProgramBuildInfo, BuildStatus>(), 0x1181);
    assert_eq!(value::<query::CL_DEVICE_UUID, DeviceInfo, [u8; 16]>(), 0x106A);
    assert_eq!(value::<query::CL_EVENT_COMMAND_EXECUTION_STATUS, EventInfo, CommandExecutionStatus>(), 0x11D3);
    assert_eq!(value::<query::CL_DEVICE_AVAILABLE, DeviceInfo, bool>(), 0x1027);
    let extensions =
        DeviceInfo::QUERIES.iter().find(|query| query.name == "CL_DEVICE_EXTENSIONS_WITH_VERSION").unwrap().output;
    let Element::Struct(fields) = extensions.element else { panic!("{extensions:?}") };
    assert_eq!((extensions.count, extensions.element_size), (Count::Any, 68));
    assert_eq!((fields[1].name, fields[1].offset, fields[1].ty.count), ("name", 4, Count::Exactly(64)));
}

#[test]
fn the_listing_macros_agree_with_the_tables() {
    macro_rules! slots {
        ($($name:ident($($parameter:ident: $ty:ty),*) -> $returns:ty;)*) => {
            [$({
                let _: Option<unsafe extern "C" fn($($ty),*) -> $returns> = sys::cl_icd_dispatch::EMPTY.$name;
                std::mem::offset_of!(sys::cl_icd_dispatch, $name) / size_of::<usize>()
            }),*]
        };
    }
    let indices = clforge_generated::for_each_dispatch_slot!(slots);
    assert!(indices.into_iter().eq(0..size_of::<sys::cl_icd_dispatch>() / size_of::<usize>()));

    macro_rules! methods {
        ($($method:ident, $name:ident, $output:ty;)*) => {
            [$({
                let _: Option<&<query::$name as Query>::Output> = None::<&$output>;
                stringify!($method)
            }),*]
        };
    }
    assert_eq!(
        clforge_generated::for_each_query!(ProgramBuildInfo, methods)[..4],
        ["status", "options", "log", "binary_type"]
    );
    assert_eq!(clforge_generated::for_each_query!(DeviceInfo, methods)[..2], ["device_type", "vendor_id"]);
}

#[test]
fn a_builder_writes_each_key_with_its_value_and_refuses_what_a_driver_would_misread() {
    let sampler =
        SamplerPropertiesBuilder::new().normalized_coords(true).filter_mode(FilterMode::LINEAR).lod_max_khr(2.0);
    assert_eq!(*sampler.clone().build().unwrap(), [0x1152, 1, 0x1154, 0x1141, 0x1157, 0x4000_0000, 0]);
    assert_eq!(sampler.lod_max(1.0).build().unwrap_err(), PropertyError::Repeated("CL_SAMPLER_LOD_MAX"));

    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let counts: Vec<u32> = (0..random.usize(..8)).map(|_| random.u32(..20)).collect();
        let built = DevicePartitionPropertyBuilder::<8>::default().by_counts(&counts).build().map(|list| list.to_vec());
        let whole: Vec<isize> =
            [0x1087].into_iter().chain(counts.iter().map(|&count| count as isize)).chain([0, 0]).collect();
        match built {
            Ok(list) => assert!(list == whole && !counts.contains(&0)),
            Err(PropertyError::TooLong) => assert!(whole.len() > 8),
            Err(error) => {
                assert!(counts.contains(&0) && error == PropertyError::EndsEarly("CL_DEVICE_PARTITION_BY_COUNTS"))
            }
        }
    }
}

#[test]
fn errors_and_extensions_describe_themselves() {
    assert_eq!(Error::INVALID_DX9_DEVICE_INTEL.meaning(), Some("The DirectX 9 adapter cannot be shared."));
    assert!(Error::PLATFORM_NOT_FOUND_KHR.usual_causes().unwrap().contains("/etc/OpenCL/vendors"));
    assert_eq!(Error(-7777).meaning(), None);
    let semaphore = extension::find(extension::KHR_EXTERNAL_SEMAPHORE).unwrap();
    assert_eq!(semaphore.depends, [["CL_VERSION_1_2", "cl_khr_semaphore"]]);
    assert_eq!(semaphore.revision.map(|(major, ..)| major), Some(1));
    assert_eq!(extension::find("cl_khr_spir").unwrap().obsoleted_by, Some("cl_khr_il_program"));
}
