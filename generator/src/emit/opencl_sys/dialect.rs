//! Where the interface of opencl-sys 0.6 departs from the headers, as changes to the model.
//!
//! Only its spellings are followed. Where it has a wrong value or a width that breaks a call, the headers win.

use crate::ctype::{CType, Definition, Record};
use crate::model::{Model, Origin, Value};

/// Its own names for `cl_uint`.
const TYPEDEFS: [&str; 5] = [
    "cl_amd_device_attribute_query",
    "cl_intel_avc_motion_estimation",
    "cl_motion_detect_desc_intel",
    "cl_nv_device_attribute_query",
    "cl_qcom_ext_host_ptr",
];
/// The constants that have no typedef in the headers, and that it makes a `cl_uint`. A `*` ends a prefix.
const UNSIGNED: [&str; 7] = [
    "CL_AVC_ME_*",
    "CL_ME_*",
    "CL_LUID_SIZE",
    "CL_UUID_SIZE",
    "CL_VERSION_MAJOR_*",
    "CL_VERSION_MINOR_*",
    "CL_VERSION_PATCH_*",
];
/// Its constants that the headers may lack: NVIDIA's PCI queries, an extension's marker, and a name from a later draft.
pub const UNLISTED: [(&str, i128); 4] = [
    ("CL_DEVICE_PCI_BUS_ID_NV", 0x4008),
    ("CL_DEVICE_PCI_SLOT_ID_NV", 0x4009),
    ("CL_KHR_GL_SHARING", 1),
    ("CL_COMMAND_BUFFER_STATE_FINALIZED_KHR", 2),
];
/// Parameters that it declares as pointers to constants, as they are only read. The headers leave the `const` out.
const READ_ONLY: [(&str, &str); 7] = [
    ("clCreateProgramWithSource", "strings"),
    ("clCreateProgramWithBinary", "binaries"),
    ("clCompileProgram", "header_include_names"),
    ("clEnqueueNativeKernel", "args_mem_loc"),
    ("clEnqueueSVMFree", "svm_pointers"),
    ("clEnqueueSVMMigrateMem", "svm_pointers"),
    ("clEnqueueReleaseDX9ObjectsINTEL", "mem_objects"),
];

/// `model` as opencl-sys would declare it.
pub fn of(model: &Model) -> Model {
    let mut model = model.clone();
    without_platform_extras(&mut model);
    with_untyped_handles(&mut model);
    for (name, definition) in &mut model.types.0 {
        let Definition::Record(record) = definition else { continue };
        for field in &mut record.fields {
            if let CType::Array(element, _) = &mut field.ty
                && element.name() == Some("char")
            {
                **element = CType::named("cl_uchar");
            }
        }
        assert!(!record.fields.is_empty(), "{name} is opaque, and was to be removed");
    }
    for function in model.functions.iter().filter(|function| function.origin.header == "cl_layer.h") {
        let (name, target) = (format!("pfn_{}", function.name), CType::Named(format!("{}_t", function.name)));
        model.types.0.insert(name.clone(), Definition::Alias(target));
        model.type_origins.insert(name, function.origin.clone());
    }
    // Two headers use it, so it is at the root.
    model.type_origins.remove("DXGI_FORMAT");
    for name in TYPEDEFS {
        model.types.0.entry(name.into()).or_insert(Definition::Alias(CType::named("cl_uint")));
    }
    for constant in model.constants.iter_mut().filter(|constant| constant.groups.is_empty()) {
        let name = &constant.name;
        let matches =
            |pattern: &&str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
        if let Some(value) = constant.value.integer().filter(|_| UNSIGNED.iter().any(matches)) {
            // The headers shift some into the sign bit of an `int`.
            (constant.c_type, constant.value) = ("cl_uint".into(), Value::Integer(value.rem_euclid(1 << 32)));
        }
    }
    model
}

/// Whether a function, as it is linked, takes this parameter as `*const *const T`, or `*const T`.
pub fn is_read_only(function: &str, parameter: &str) -> bool {
    READ_ONLY.contains(&(function, parameter))
}

/// Removes the vector types and the limits of `cl_platform.h`. Users of opencl-sys have their own.
fn without_platform_extras(model: &mut Model) {
    let is_platform = |origin: &Origin| origin.header == "cl_platform.h";
    let types = model.types.clone();
    let is_vector =
        |name: &str| types.primitive(name).is_none() && model.type_origins.get(name).is_some_and(is_platform);
    model.types.0.retain(|name, _| !is_vector(name));
    model.constants.retain(|constant| !is_platform(&constant.origin));
    // These index the constants.
    (model.groups, model.queries, model.property_lists) = Default::default();
}

/// Makes each handle a `*mut c_void`, and names a pointer to a foreign object such as `ID3D10Buffer_ptr`.
fn with_untyped_handles(model: &mut Model) {
    let is_opaque = |name: &&String| matches!(model.types.resolve(name), Some(Definition::Record(Record { fields, .. })) if fields.is_empty());
    let opaque: Vec<String> = model.types.0.keys().filter(is_opaque).cloned().collect();
    let untyped = CType::Pointer(Box::new(CType::named("void")));
    let respell = |ty: &mut CType| match ty.pointee().and_then(CType::name) {
        Some(name) if opaque.iter().any(|own| own == name) => {
            *ty = if name.starts_with('_') { untyped.clone() } else { CType::Named(format!("{name}_ptr")) };
        }
        _ => {}
    };
    for definition in model.types.0.values_mut() {
        match definition {
            Definition::Alias(target) => respell(target),
            Definition::Record(record) => record.fields.iter_mut().for_each(|field| respell(&mut field.ty)),
        }
    }
    let parameters = model.functions.iter_mut().flat_map(|function| &mut function.signature.parameters);
    parameters.for_each(|parameter| respell(&mut parameter.ty));
    for name in &opaque {
        model.types.0.remove(name);
        if !name.starts_with('_') {
            model.types.0.insert(format!("{name}_ptr"), Definition::Alias(untyped.clone()));
            let origin = model.type_origins.remove(name);
            model.type_origins.extend(origin.map(|origin| (format!("{name}_ptr"), origin)));
        }
    }
}
