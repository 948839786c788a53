//! Gives each function its [`Call`]: from the headers' conventions, and from the data files where those fall short.

use super::{errors, parameters};
use crate::call::{Call, Direction, Failure, Purpose, Usage};
use crate::ctype::CType;
use crate::facts::{Correction, Facts};
use crate::model::{Function, Model};
use crate::names;
use std::collections::{HashMap, HashSet};

pub fn classify(model: &Model, facts: &Facts) -> Vec<Call> {
    let known: HashSet<_> = model.functions.iter().map(|function| function.name.as_str()).collect();
    let slots: HashSet<_> = model.dispatch().iter().flat_map(|table| &table.fields).map(|slot| &slot.name).collect();
    let errors = errors::Lister::new(model, facts);
    let releasers =
        model.types.0.keys().filter_map(|name| Some((name.as_str(), &model.reference_counters(name)?.1.name)));
    let releasers: HashMap<_, _> = releasers.collect();
    let releaser = |ty: &CType| releasers.get(ty.name()?).map(|&name| name.to_owned());
    let call = |function: &Function| {
        let Function { name, signature, origin, last_version } = function;
        let function_in = |table: &HashMap<_, String>| table.get(name).filter(|it| known.contains(&***it)).cloned();
        let mut parameters = parameters::classify(model, facts, function);
        // What a getter lists is not the caller's own.
        for (usage, parameter) in parameters.iter_mut().zip(&signature.parameters) {
            if usage.direction == Direction::Out && !name.starts_with("clGet") {
                usage.release = parameter.ty.pointee().and_then(releaser);
            }
        }
        let failure = failure(&signature.returns, &parameters);
        let (errors, errors_specified) = errors.of(function, failure, &parameters);
        let meaning = |error: &String| match facts.corrections_of(name, error).last()? {
            Correction::Meaning(text) => Some((error.clone(), text.clone())),
            _ => None,
        };
        let frees = Some(name.replace("Alloc", "Free")).filter(|free| free != name && known.contains(free.as_str()));
        let core_name = names::function_without_vendor(name, &origin.extensions);
        let is_windows_only = name.contains("D3D") || name.contains("DX9");
        let since = last_version
            .map(|last| model.versions.iter().find(|&&version| version > last).unwrap_or(&last).to_string());
        Call {
            summary: facts.meanings.get(name).or_else(|| facts.meanings.get(core_name)).cloned(),
            parameters,
            failure,
            error_meanings: errors.iter().filter_map(meaning).collect(),
            errors,
            errors_specified,
            release: function_in(&facts.releases)
                .or_else(|| releaser(&signature.returns))
                .or(frees.filter(|_| signature.returns.pointee().is_some())),
            result_on_failure: failure == Failure::Parameter && facts.results_on_failure.contains(name),
            deprecated: since,
            replacement: function_in(&facts.replacements).filter(|_| last_version.is_some()),
            // Headers from before 2020 have no dispatch table.
            exported: origin.version.is_some()
                || slots.contains(name) && !is_windows_only
                || origin.header == "cl_gl.h" && !name.ends_with("KHR") && core_name == name,
        }
    };
    model.functions.iter().map(call).collect()
}

fn failure(returns: &CType, parameters: &[Usage]) -> Failure {
    match returns.name() {
        _ if parameters.iter().any(|usage| usage.purpose == Purpose::ErrorCode) => Failure::Parameter,
        Some("cl_int") => Failure::Status,
        None if returns.pointee().is_some() => Failure::Null,
        _ => Failure::Silent,
    }
}
