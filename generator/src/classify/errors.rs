//! Lists the errors of each function, and the errors whose class is in doubt.

use super::constants::is_in_error_range;
use crate::call::{Failure, Length, Purpose, Usage};
use crate::facts::Facts;
use crate::model::{Constant, Function, Model, Role};
use crate::names;
use std::collections::{BTreeSet, HashMap};

/// The errors that rest on a heading alone: neither their value nor the data files vouch for them.
pub fn unconfirmed(constants: &[Constant]) -> Vec<String> {
    let errors = constants.iter().filter(|constant| constant.role == Role::Error);
    errors.filter(|error| !is_in_error_range(error) && error.meaning.is_none()).map(|e| e.name.clone()).collect()
}

/// The error codes of a model, ready to be listed for each function.
pub struct Lister<'a> {
    model: &'a Model,
    facts: &'a Facts,
    /// The index of each error among the constants.
    index: HashMap<&'a str, usize>,
    by_extension: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Lister<'a> {
    pub fn new(model: &'a Model, facts: &'a Facts) -> Self {
        let mut lister = Self { model, facts, index: HashMap::new(), by_extension: HashMap::new() };
        for (index, error) in model.constants.iter().enumerate().filter(|(_, found)| found.role == Role::Error) {
            lister.index.insert(&error.name, index);
            for extension in &error.origin.extensions {
                lister.by_extension.entry(extension).or_default().push(&error.name);
            }
        }
        lister
    }

    /// The errors of a function, and whether the data files give them.
    pub fn of(&self, function: &Function, failure: Failure, usages: &[Usage]) -> (Vec<String>, bool) {
        let stated = self.facts.errors.get(&function.name);
        let names = match failure {
            Failure::Null | Failure::Silent => return (Vec::new(), true),
            _ => stated.cloned().unwrap_or_else(|| self.inferred(function, usages)),
        };
        let indices: BTreeSet<_> = names.iter().filter_map(|name| self.index.get(name.as_str())).collect();
        (indices.into_iter().map(|&index| self.model.constants[index].name.clone()).collect(), stated.is_some())
    }

    /// Names that may be no errors of these headers are among them.
    fn inferred(&self, function: &Function, usages: &[Usage]) -> Vec<String> {
        let extensions = &function.origin.extensions;
        let mut errors =
            vec!["CL_OUT_OF_RESOURCES", "CL_OUT_OF_HOST_MEMORY", "CL_INVALID_VALUE", "CL_INVALID_OPERATION"];
        errors.extend(extensions.iter().filter_map(|name| self.by_extension.get(name.as_str())).flatten());
        let twin = self.facts.errors.get(names::function_without_vendor(&function.name, extensions));
        errors.extend(twin.into_iter().flatten().map(String::as_str));
        let mut of_objects = Vec::new();
        for (parameter, usage) in function.signature.parameters.iter().zip(usages) {
            let ty = parameter.ty.pointee().unwrap_or(&parameter.ty).name().unwrap_or_default();
            if parameter.name.ends_with("wait_list") && usage.length.is_some() {
                errors.push("CL_INVALID_CONTEXT");
                of_objects.push(format!("{}_WAIT_LIST", names::without_vendor(&invalid(ty), extensions)));
            } else if usage.purpose == Purpose::Blocking {
                errors.push("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST");
            } else if usage.length == Some(Length::Properties) {
                errors.push("CL_INVALID_PROPERTY");
            } else if parameter.name == "arg_index" {
                errors.extend(["CL_INVALID_ARG_INDEX", "CL_INVALID_ARG_VALUE"]);
            } else if self.model.types.is_handle(ty) && usage.release.is_none() {
                of_objects.push(invalid(ty));
            }
        }
        // An extension's error has its vendor last.
        let with_vendor = of_objects.iter().flat_map(|name| {
            extensions.iter().map(move |extension| format!("{name}_{}", names::vendor(extension).to_uppercase()))
        });
        errors.into_iter().map(str::to_owned).chain(with_vendor).chain(of_objects.iter().cloned()).collect()
    }
}

/// The error for a bad value of a type: `cl_device_id` gives `CL_INVALID_DEVICE`.
fn invalid(ty: &str) -> String {
    let stem = if ty == "cl_mem" { "mem_object" } else { ty.trim_start_matches("cl_").trim_end_matches("_id") };
    format!("CL_INVALID_{}", stem.to_uppercase())
}
