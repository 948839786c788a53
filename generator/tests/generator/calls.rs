//! What the model knows of calls and property lists.

use crate::setting::{DECLARATIONS, HEADERS, c_compiler, check_rust, small_headers, stdout_of, written};
use clforge_generator::call::{Call, Failure, Length, Purpose};
use clforge_generator::{Facts, Model, Output, Supplement};
use clforge_headers::HeaderSet;
use std::process::Command;
use std::sync::LazyLock;

/// The model with the supplement, whose names the data files speak of too.
static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let mut declarations = DECLARATIONS.clone();
    Supplement::built_in().merge_into(&mut declarations);
    Model::new(declarations, &Facts::built_in())
});

const UNSEEN: &str = "#include <CL/cl.h>
#define cl_acme_anvil 1
typedef struct _cl_anvil_acme *cl_anvil_acme;
typedef cl_properties cl_anvil_properties_acme;

/* Error codes */
#define CL_INVALID_ANVIL_ACME -9001

/* cl_anvil_properties_acme */
#define CL_ANVIL_WEIGHT_ACME 0x7001

extern cl_anvil_acme clCreateAnvilACME(cl_context context, const cl_anvil_properties_acme *properties, const char *lambda,
    const void *mould, size_t mould_size, cl_int *errcode_ret);
extern cl_int clRetainAnvilACME(cl_anvil_acme anvil);
extern cl_int clReleaseAnvilACME(cl_anvil_acme anvil);
extern cl_int clGetAnvilsACME(cl_device_id device, cl_uint num_entries, cl_anvil_acme *anvils, cl_uint *num_anvils);
extern cl_int clEnqueueStrikeACME(cl_command_queue command_queue, cl_bool blocking, cl_uint num_anvils,
    const cl_anvil_acme *anvils, void *ptr, size_t size, void (*pfn_notify)(cl_anvil_acme anvil, void *user_data),
    void *user_data, cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event)
    CL_API_SUFFIX__VERSION_1_2_DEPRECATED;
";

fn call<'a>(model: &'a Model, name: &str) -> &'a Call {
    model.functions_with_calls().find(|(function, _)| function.name == name).unwrap().1
}

/// Each parameter as its purpose and direction, its length in brackets, and `?` if it may be null.
fn uses(call: &Call) -> String {
    let uses = call.parameters.iter().map(|usage| {
        let length = match &usage.length {
            None => String::new(),
            Some(Length::Fixed(length)) => format!("[{length}]"),
            Some(Length::Parameter(name)) => format!("[{name}]"),
            Some(other) => format!("[{other:?}]"),
        };
        format!("{:?}{:?}{length}{}", usage.purpose, usage.direction, if usage.nullable { "?" } else { "" })
    });
    uses.collect::<Vec<_>>().join(" ")
}

#[test]
fn an_unseen_function_gets_its_meaning_from_the_conventions_and_a_binding_in_each_language() {
    let (mut headers, dir) = (HeaderSet::read(&HEADERS).unwrap(), tempfile::tempdir().unwrap());
    headers.files.retain(|name, _| ["cl.h", "cl_platform.h", "cl_version.h"].contains(&name.as_str()));
    headers.files.insert("cl_acme.h".into(), UNSEEN.into());
    headers.write(dir.path()).unwrap();
    let model = Model::read(dir.path()).unwrap();

    let [create, list, strike] =
        ["clCreateAnvilACME", "clGetAnvilsACME", "clEnqueueStrikeACME"].map(|name| call(&model, name));
    assert_eq!(
        uses(create),
        "ValueIn ValueIn[Properties]? ValueIn[String] BytesIn[mould_size] CountIn ErrorCodeOut[1]?"
    );
    assert_eq!(uses(list), "ValueIn CountIn ListingOut[num_entries]? FoundOut[1]?");
    assert_eq!(
        uses(strike),
        "ValueIn BlockingIn CountIn ValueIn[num_anvils] MemoryOut[size] ValueIn CallbackIn? UserDataIn? \
         CountIn ValueIn[num_events_in_wait_list]? ValueOut[1]?"
    );
    assert_eq!((create.failure, create.release.as_deref()), (Failure::Parameter, Some("clReleaseAnvilACME")));
    assert_eq!(
        (list.parameters[2].release.as_deref(), strike.parameters[10].release.as_deref()),
        (None, Some("clReleaseEvent"))
    );
    assert_eq!((strike.deprecated.as_deref(), strike.exported, strike.errors_specified), (Some("2.0"), false, false));
    assert_eq!(
        strike.errors.join(" ").replace("CL_", ""),
        "OUT_OF_RESOURCES OUT_OF_HOST_MEMORY EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST INVALID_VALUE INVALID_CONTEXT \
         INVALID_COMMAND_QUEUE INVALID_EVENT_WAIT_LIST INVALID_OPERATION INVALID_ANVIL_ACME"
    );

    let rust = written(&model, Output::Rust);
    check_rust(&rust);
    assert!(
        std::fs::read_to_string(rust.path().join("src/properties/builders.rs"))
            .unwrap()
            .contains("pub fn weight_acme(")
    );
    let c = written(&model, Output::C);
    stdout_of(
        c_compiler(false).current_dir(&c).args("-std=c99 -Wall -Werror -fsyntax-only -xc opencl_loader.h".split(' ')),
    );
    let script = "import inspect, clforge_opencl as cl\n\
                  for f in cl.create_anvil_acme, cl.get_anvils_acme, cl.enqueue_strike_acme: print(*inspect.signature(f).parameters)";
    assert_eq!(
        stdout_of(Command::new("python3").args(["-c", script]).current_dir(written(&model, Output::Python).path())),
        "context lambda_ mould properties\ndevice\ncommand_queue blocking anvils ptr size pfn_notify event_wait_list\n"
    );
}

#[test]
fn the_core_functions_that_depart_from_the_conventions_are_known() {
    assert_eq!(
        uses(call(&MODEL, "clCreateProgramWithBinary")),
        "ValueIn CountIn ValueIn[num_devices] LengthsIn[num_devices] ValueIn[num_devices] ValueOut[num_devices]? ErrorCodeOut[1]?"
    );
    assert_eq!(uses(call(&MODEL, "clCreateBuffer")), "ValueIn ValueIn ValueIn HostMemoryInOut[size]? ErrorCodeOut[1]?");
    assert_eq!(uses(call(&MODEL, "clSetKernelArg")), "ValueIn ValueIn CountIn BytesIn[arg_size]?");
    let releases =
        ["clSVMAlloc", "clEnqueueMapBuffer", "clCloneKernel"].map(|name| call(&MODEL, name).release.as_deref());
    assert_eq!(releases, [Some("clSVMFree"), Some("clEnqueueUnmapMemObject"), Some("clReleaseKernel")]);
    let deprecated = ["clEnqueueTask", "clSetProgramReleaseCallback", "clFinish"]
        .map(|name| call(&MODEL, name).deprecated.as_deref());
    assert_eq!(deprecated, [Some("2.0"), Some("3.0"), None]);
    let exported =
        ["clCreateFromGLBuffer", "clCreateFromD3D11BufferKHR", "clInitLayer"].map(|name| call(&MODEL, name).exported);
    assert_eq!(exported, [true, false, false]);
}

#[test]
fn every_function_core_query_and_error_has_its_prose_and_every_length_its_count() {
    for (function, call) in MODEL.functions_with_calls() {
        assert!(
            call.summary.is_some() && (call.errors_specified || function.origin.version.is_none()),
            "{}",
            function.name
        );
        for (parameter, usage) in function.signature.parameters.iter().zip(&call.parameters) {
            let is_count = parameter.name.starts_with("num_") && parameter.ty.name().is_some();
            assert!(
                !is_count || usage.purpose == Purpose::Count || function.origin.header == "cl_layer.h",
                "{}",
                function.name
            );
        }
    }
    let queries = MODEL.queries.iter().map(|query| &MODEL.constants[query.constant]);
    for constant in queries.filter(|constant| constant.origin.version.is_some()) {
        assert!(constant.meaning.is_some(), "{}", constant.name);
    }
    for error in MODEL.errors().into_iter().filter(|error| error.name != "CL_SUCCESS") {
        assert!(error.meaning.is_some() && error.causes.is_some(), "{}", error.name);
    }
}

#[test]
fn property_lists_have_their_core_keys_and_no_values_among_them() {
    let keys = |list| {
        let keys = MODEL.property_list(list).unwrap().keys.iter().map(|key| {
            let end = key.end.map(|end| format!("… {}", MODEL.constants[end].name)).unwrap_or_default();
            format!("{} {}{end}", MODEL.constants[key.constant].name, key.value)
        });
        keys.collect::<Vec<_>>()
    };
    assert_eq!(
        keys("cl_queue_properties")[..2],
        ["CL_QUEUE_PROPERTIES cl_command_queue_properties", "CL_QUEUE_SIZE cl_uint"]
    );
    assert_eq!(keys("cl_queue_properties_khr"), keys("cl_queue_properties"));
    assert_eq!(
        keys("cl_sampler_properties")[..3],
        [
            "CL_SAMPLER_NORMALIZED_COORDS cl_bool",
            "CL_SAMPLER_ADDRESSING_MODE cl_addressing_mode",
            "CL_SAMPLER_FILTER_MODE cl_filter_mode"
        ]
    );
    assert_eq!(
        keys("cl_device_partition_property")[1],
        "CL_DEVICE_PARTITION_BY_COUNTS cl_uint… CL_DEVICE_PARTITION_BY_COUNTS_LIST_END"
    );
    assert!(!keys("cl_import_properties_arm").iter().any(|key| key.starts_with("CL_IMPORT_TYPE_HOST")));
}

/// A row about a name that the headers lack has no effect, so a misspelled one would go unnoticed.
#[test]
fn the_data_files_name_what_the_headers_have() {
    let facts = Facts::built_in();
    let is_known = |name: &str| MODEL.constant(name).is_some();
    for (function, errors) in facts.errors.iter().filter(|(function, _)| MODEL.function(function).is_some()) {
        assert!(errors.iter().all(|error| is_known(error)), "{function}");
    }
    for (name, rows) in &facts.corrections {
        let has = |(function, call): (&clforge_generator::model::Function, &Call), pattern: &str| {
            let pattern = pattern.split('*').collect::<Vec<_>>();
            pattern.iter().all(|part| function.name.contains(part))
                && (call.errors.contains(name) || function.signature.parameters.iter().any(|it| it.name == *name))
        };
        for (pattern, _) in rows {
            assert!(MODEL.functions_with_calls().any(|pair| has(pair, pattern)), "{pattern} has no {name}");
        }
    }
}

#[test]
fn old_headers_name_their_parameters_in_comments_and_a_pointer_without_a_name_is_only_an_address() {
    let headers = small_headers(
        "#include <CL/cl.h>\nextern cl_int clOld(cl_uint /* num_entries */, cl_device_id * /* devices */, cl_uint * /* num_devices */,\n\
         const size_t * /* origin[3] */, void (* /* pfn_notify */)(void *), void * /* user_data */, cl_uint * /* not a name */);\n",
    );
    assert_eq!(
        uses(call(&Model::read(headers.path()).unwrap(), "clOld")),
        "CountIn ListingOut[num_entries]? FoundOut[1]? ValueIn[3] CallbackIn? UserDataIn? AddressIn?"
    );
}
