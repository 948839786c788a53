//! What the model makes of the headers' awkward corners.

use crate::setting::{DECLARATIONS, MODEL, check_rust, small_headers, written};
use clforge_generator::ctype::{Definition, Field};
use clforge_generator::model::{Constant, Role, Value, Version};
use clforge_generator::{Declarations, Facts, Model, Output, Supplement};
use std::collections::HashMap;

fn constant(name: &str) -> &'static Constant {
    MODEL.constant(name).unwrap()
}

fn query_types(model: &Model) -> HashMap<&str, String> {
    model
        .queries
        .iter()
        .map(|query| (model.constants[query.constant].name.as_str(), query.result.to_string()))
        .collect()
}

#[test]
fn errors_are_told_by_their_place_and_not_by_sign_or_prefix() {
    for name in
        ["CL_SUCCESS", "CL_BUILD_PROGRAM_FAILURE", "CL_INVALID_GRALLOC_OBJECT_IMG", "CL_INVALID_D3D10_DEVICE_KHR"]
    {
        assert_eq!(constant(name).role, Role::Error, "{name}");
    }
    for name in ["CL_BUILD_SUCCESS", "CL_BUILD_NONE", "CL_BUILD_ERROR", "CL_BUILD_IN_PROGRESS"] {
        assert_eq!((constant(name).role, &*constant(name).c_type), (Role::Member, "cl_build_status"));
    }
    for name in ["CL_PARTITION_BY_NAMES_LIST_END_INTEL", "CL_AVC_ME_SKIP_BLOCK_8x8_DUAL_ENABLE_INTEL", "CL_DBL_MIN_EXP"]
    {
        assert_eq!(constant(name).role, Role::Plain, "{name}");
    }
}

#[test]
fn aliases_need_more_than_an_equal_value() {
    assert_eq!(constant("CL_DEVICE_IL_VERSION_KHR").alias_of.as_deref(), Some("CL_DEVICE_IL_VERSION"));
    assert_eq!(constant("CL_TRUE").aliases, ["CL_BLOCKING"]);
    assert_eq!(constant("CL_INVALID_DX9_MEDIA_ADAPTER_KHR").aliases, ["CL_INVALID_DX9_DEVICE_INTEL"]);
    for name in ["CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV", "CL_COMMAND_MIGRATE_MEM_OBJECT_EXT", "CL_BUILD_NONE"] {
        assert!(constant(name).aliases.is_empty(), "{name}");
    }
}

#[test]
fn guards_give_the_version_and_the_beta_mark() {
    let origin = |name| &constant(name).origin;
    assert_eq!(
        (origin("CL_MEM_HOST_READ_ONLY").version, origin("CL_MEM_HOST_READ_ONLY").requires),
        (Some(Version(1, 2)), Some(Version(1, 2)))
    );
    // Older targets get this one from an extension.
    let double = origin("CL_DEVICE_DOUBLE_FP_CONFIG");
    assert_eq!((double.version, double.requires, &*double.extensions[0]), (Some(Version(1, 2)), None, "cl_khr_fp64"));
    assert!(origin("CL_COMMAND_BUFFER_FLAGS_KHR").beta && !origin("CL_DEVICE_HALF_FP_CONFIG").beta);
    assert_eq!(constant("CL_ICD2_TAG_KHR").value_32, Some(0x434C_3331));
}

#[test]
fn misleading_headings_are_corrected() {
    assert_eq!(constant("CL_CONTEXT_D3D10_DEVICE_KHR").groups, ["cl_context_properties"]);
    assert_eq!(constant("CL_QUEUE_FAMILY_INTEL").groups, ["cl_queue_properties", "cl_command_queue_info"]);
    assert_eq!(constant("CL_SEMAPHORE_TYPE_BINARY_KHR").groups, ["cl_semaphore_type_khr"]);
    assert!(MODEL.group("cl_mem_alloc_flags_img").unwrap().is_flags);
}

#[test]
fn a_status_under_a_heading_of_errors_is_no_error() {
    let headers = small_headers(
        "#include <CL/cl.h>\n\n/* Error codes */\n#define CL_ECC_RECOVERED_IMG 0x40DD\n#define CL_PAGE_FAULT_IMG -1127\n",
    );
    let model = Model::read(headers.path()).unwrap();
    assert_eq!(model.constant("CL_ECC_RECOVERED_IMG").unwrap().groups, ["cl_command_execution_status"]);
    assert_eq!(Vec::from_iter(model.errors().iter().map(|error| &error.name))[2..], ["CL_PAGE_FAULT_IMG"]);
    assert_eq!(MODEL.unconfirmed_errors, [""; 0], "give each a meaning, or a type, in the data files");
}

#[test]
fn flags_that_share_a_heading_are_told_apart() {
    let members = |group| {
        Vec::from_iter(MODEL.members(MODEL.group(group).unwrap()).map(|member| &member.name["CL_MEM_".len()..]))
    };
    assert_eq!(
        members("cl_svm_mem_flags"),
        ["READ_WRITE", "WRITE_ONLY", "READ_ONLY", "SVM_FINE_GRAIN_BUFFER", "SVM_ATOMICS"]
    );
    assert!(!members("cl_mem_flags").iter().any(|name| name.starts_with("SVM")));
}

#[test]
fn every_query_of_the_data_file_that_the_headers_define_has_its_type() {
    let types = query_types(&MODEL);
    let facts = Facts::built_in();
    let defined: Vec<_> = facts.queries.iter().filter(|row| MODEL.constant(&row.name).is_some()).collect();
    assert!(defined.len() > 200);
    for row in defined {
        assert_eq!(types.get(&*row.name), Some(&row.result), "{}", row.name);
    }
}

#[test]
fn the_cxx_header_alone_types_its_queries() {
    let model = Model::new(DECLARATIONS.clone(), &Facts::default());
    let types = query_types(&model);
    let rows = DECLARATIONS.query_rows.iter().filter(|row| model.constant(&row.name).is_some());
    // Its tables also type what clSetKernelExecInfo sets, and the handles of semaphores.
    let (setters, getters): (Vec<_>, Vec<_>) =
        rows.partition(|row| row.family == "cl_kernel_exec_info" || !row.family.contains("_info"));
    assert!(getters.len() > 200 && !setters.is_empty());
    assert_eq!(
        Vec::from_iter(getters.iter().map(|row| &row.name).filter(|name| !types.contains_key(name.as_str()))),
        [""; 0]
    );
    assert!(setters.iter().all(|row| !types.contains_key(&*row.name)));
    for (name, expected) in [
        ("CL_DEVICE_NAME", "char[]"),
        ("CL_CONTEXT_DEVICES", "cl_device_id[]"),
        ("CL_IMAGE_BUFFER", "cl_mem"),
        ("CL_KERNEL_COMPILE_WORK_GROUP_SIZE", "size_t[3]"),
        ("CL_DEVICE_UUID_KHR", "cl_uchar[16]"),
        ("CL_PROGRAM_BINARIES", "unsigned char*[]"),
        ("CL_DEVICE_WARP_SIZE_NV", "cl_uint"),
    ] {
        assert_eq!(types[name], expected);
    }
    assert_eq!(query_types(&MODEL)["CL_DEVICE_SUPPORTED_REGISTER_ALLOCATIONS_ARM"], "cl_int[]");
}

#[test]
fn an_unseen_extension_is_classified_from_its_structure() {
    let model = Model::read(small_headers("").path()).unwrap();
    let errors: Vec<_> = model.errors().iter().map(|error| error.name.as_str()).collect();
    assert_eq!(errors, ["CL_SUCCESS", "CL_DEVICE_NOT_FOUND", "CL_ANVIL_DROPPED_ACME", "CL_ANVIL_MISSED_ACME"]);
    let groups: Vec<_> = model.groups.iter().map(|group| (&*group.name, group.is_flags, group.members.len())).collect();
    assert_eq!(
        groups[..3],
        [("cl_anvil_finish_acme", false, 2), ("cl_anvil_flags_acme", true, 2), ("cl_anvil_info_acme", false, 2)]
    );
    let hot = model.constant("CL_ANVIL_HOT_ACME").unwrap();
    assert_eq!((&hot.value, hot.origin.to_string()), (&Value::Integer(1 << 40), "cl_acme_anvil (beta)".into()));
    assert_eq!(query_types(&model)["CL_ANVIL_SHAPE_ACME"], "cl_anvil_shape_acme[]");
    assert_eq!(model.untyped, ["CL_ANVIL_OWNER_ACME"]);
}

#[test]
fn a_macro_that_is_no_constant_is_skipped_and_spares_its_neighbours() {
    let headers = small_headers(
        "#include <CL/cl.h>\n#define CL_BEFORE 1\n#define CL_CALL clGetDeviceInfo(0, 0, 0, 0, 0)\n#define CL_TYPE cl_uint\n\
         #define CL_USER (CL_TYPE + 1)\n#define CL_HALF_OF(x) ((x) / missing)\n#define CL_APPLIED CL_HALF_OF(2)\n\
         #define CL_LIST { 1, 2 }\n#define CL_OPEN (1\n#define CL_POINTER ((void *)0)\n#define CL_LOOP CL_LOOP\n#define CL_AFTER 2\n\
         #if CL_TARGET_OPENCL_VERSION < 100\n#define CL_OLD_ONLY 3\n#endif\n",
    );
    let model = Model::read(headers.path()).unwrap();
    let skipped = model.skipped.iter().filter(|skipped| skipped.reason.contains("expression"));
    let skipped: Vec<_> = skipped.map(|skipped| skipped.name.as_str()).collect();
    assert_eq!(skipped, ["CL_CALL", "CL_TYPE", "CL_USER", "CL_APPLIED", "CL_LIST", "CL_OPEN", "CL_POINTER", "CL_LOOP"]);
    let values = ["CL_BEFORE", "CL_AFTER", "CL_OLD_ONLY"].map(|name| model.constant(name).unwrap().value.integer());
    assert_eq!(values, [Some(1), Some(2), Some(3)]);
}

#[test]
fn a_supplement_carries_a_newer_version_until_the_headers_have_it() {
    let extension =
        "#include <CL/cl.h>\n#define cl_acme_cheer 1\n\n/* cl_device_info */\n#define CL_DEVICE_CHEER_ACME 0x4999\n";
    let (old, new) = (small_headers(""), small_headers(extension));
    let added = "#define CL_VERSION_9_1 1\n#ifdef CL_VERSION_9_1\n\n/* cl_device_info */\n#define CL_DEVICE_MOOD 0x1999\n\
                 extern cl_int clCheerUp(cl_device_id device);\n#endif\n";
    let core = new.path().join("CL/cl.h");
    std::fs::write(&core, std::fs::read_to_string(&core).unwrap().replace("#endif", &format!("{added}#endif")))
        .unwrap();
    let [mut old, mut new] = [old, new].map(|dir| Declarations::read_folder(dir.path()).unwrap());
    let supplement = Supplement::parse(&Supplement::extract(&old, &new).to_text()).unwrap();
    let defines = new.defines.clone();
    supplement.merge_into(&mut new);
    assert_eq!(new.defines, defines);
    supplement.merge_into(&mut old);
    let model = Model::new(old, &Facts::default());
    assert_eq!(model.constant("CL_DEVICE_MOOD").unwrap().groups, ["cl_device_info"]);
    assert_eq!(model.constant("CL_DEVICE_CHEER_ACME").unwrap().origin.extensions, ["cl_acme_cheer"]);
    assert!(model.extensions.iter().any(|extension| extension.name == "cl_acme_cheer"));
    assert_eq!(
        (model.version(), model.function("clCheerUp").unwrap().origin.version),
        (Version(9, 1), Some(Version(9, 1)))
    );
}

#[test]
fn unions_nested_structs_and_enums_get_the_compilers_layout_and_compile() {
    let headers = small_headers(
        "#include <CL/cl.h>\ntypedef enum { CL_ONE } cl_choice;\n\
         typedef union { struct { cl_uint kind; } raw; struct { char bus; cl_ulong id; } pci; } cl_topology;\n\
         typedef struct _cl_node { char tag; union { cl_ulong key; cl_ulong id; }; struct { char low; cl_choice high; };\n\
         struct _cl_node *next; void (*visit)(struct _cl_node *, int values[]); } cl_node;\n",
    );
    let model = Model::read(headers.path()).unwrap();
    let record = |name| match model.types.resolve(name) {
        Some(Definition::Record(record)) => record,
        other => panic!("{other:?}"),
    };
    let fields =
        |fields: &[Field]| Vec::from_iter(fields.iter().map(|it| format!("{} {} {}", it.ty, it.name, it.offset)));
    assert_eq!((record("cl_topology").is_union, record("cl_topology").size), (true, 16));
    assert_eq!(
        fields(&record("cl_node").fields),
        [
            "char tag 0",
            "cl_ulong key 8",
            "_cl_node_unnamed_2 unnamed_2 16",
            "_cl_node* next 24",
            "void (*)(_cl_node*, int*) visit 32"
        ]
    );
    assert_eq!(fields(&record("cl_node").overlays), ["cl_ulong id 8"]);
    // The crate asserts each layout as it compiles.
    check_rust(&written(&model, Output::Rust));
}
