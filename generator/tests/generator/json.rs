//! `opencl.json` as a reader in another language meets it, and as earlier releases wrote it.

use crate::setting::{MODEL, here};
use clforge_generator::diff::Diff;
use clforge_generator::{Document, Model, Output};
use serde_json::{Value, json};
use std::collections::HashSet;

fn document() -> Value {
    serde_json::from_str(&Output::Json.emit(&MODEL)["opencl.json"]).unwrap()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|element| element["name"] == name).unwrap()
}

/// Every value within `value`, and itself.
fn within(value: &Value) -> Vec<&Value> {
    let children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    children.flat_map(within).chain([value]).collect()
}

/// Whether `new` has all that `old` has.
fn keeps(old: &Value, new: &Value) -> bool {
    match old {
        Value::Object(fields) => fields.iter().all(|(key, value)| new.get(key).is_some_and(|new| keeps(value, new))),
        Value::Array(items) => {
            items.iter().enumerate().all(|(index, item)| new.get(index).is_some_and(|new| keeps(item, new)))
        }
        _ => old == new,
    }
}

#[test]
fn every_type_that_a_structure_names_is_defined() {
    let document = document();
    let defined = ["types", "primitives"].into_iter().flat_map(|key| document[key].as_array().unwrap());
    let defined: HashSet<_> = defined.map(|ty| &ty["name"]).collect();
    let used: HashSet<_> =
        within(&document).into_iter().filter(|it| it["kind"] == "name").map(|it| &it["name"]).collect();
    assert!(used.contains(&json!("clFinish_fn")));
    assert_eq!(Vec::from_iter(used.difference(&defined)), [&&Value::Null; 0]);
}

#[test]
fn types_are_structures_and_parameters_have_their_use() {
    let document = document();
    let name = |name| json!({ "kind": "name", "name": name });
    let waits = named(&named(&document["functions"], "clEnqueueTask")["parameters"], "event_wait_list");
    assert_eq!(waits["structure"], json!({ "kind": "pointer", "const": true, "to": name("cl_event") }));
    assert_eq!(waits["length"], json!({ "kind": "parameter", "value": "num_events_in_wait_list" }));
    assert_eq!((&waits["direction"], &waits["nullable"]), (&json!("in"), &json!(true)));
    let sizes = named(&document["queries"], "CL_KERNEL_COMPILE_WORK_GROUP_SIZE");
    assert_eq!(sizes["structure"], json!({ "kind": "array", "of": name("size_t"), "length": 3 }));
    assert_eq!(
        named(&document["queries"], "CL_EVENT_COMMAND_EXECUTION_STATUS")["values"],
        "cl_command_execution_status"
    );
    let image = named(&document["types"], "_cl_image_desc");
    assert_eq!(named(&image["overlays"], "mem_object")["offset"], named(&image["fields"], "buffer")["offset"]);
    assert_eq!(named(&named(&document["types"], "cl_float4")["overlays"], "w")["offset"], 12);
}

#[test]
fn the_file_reads_back_whole() {
    let document = document();
    assert!(serde_json::to_value(serde_json::from_value::<Document>(document.clone()).unwrap()).unwrap() == document);
}

/// Release 0.1.0 wrote the sample from the headers beside it.
#[test]
fn a_file_of_the_first_release_opens_whole_and_todays_has_all_of_it() {
    let path = here("fixtures/opencl-v1.json");
    let stored: Value = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
    let (opened, today) = (Document::read(&path).unwrap(), Document::of(&Model::read(&here("fixtures")).unwrap()));
    assert!(keeps(&stored, &serde_json::to_value(&opened).unwrap()));
    assert!(keeps(&stored, &serde_json::to_value(&today).unwrap()));
    assert!(Diff::between(&opened, &today).is_empty());
}
