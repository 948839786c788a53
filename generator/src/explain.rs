//! Says in words what the model knows. The reference pages and `lookup` share this prose.

use crate::call::{Call, Direction, Failure, Length, Purpose};
use crate::document::{Document, Extension, Function, Key, Member, PropertyList, Source};

/// Such as `OpenCL 1.2, cl_khr_fp64`, or else the header.
pub fn origin(source: &Source) -> String {
    let version = source.version.iter().map(|version| format!("OpenCL {version}"));
    let names: Vec<_> = version.chain(source.extensions.iter().cloned()).collect();
    let names = if names.is_empty() { source.header.clone() } else { names.join(", ") };
    if source.beta { names + " (beta)" } else { names }
}

/// When a function was deprecated, and what to use.
pub fn deprecation(call: &Call) -> Option<String> {
    let advice = call.replacement.as_ref().map(|name| format!(" Use `{name}`.")).unwrap_or_default();
    Some(format!("OpenCL {} deprecated it.{advice}", call.deprecated.as_ref()?))
}

/// Where a function comes from, and how to get at it.
pub fn availability(function: &Function) -> String {
    let call = function.call.as_ref();
    let is_of_layer = function.source.header == "cl_layer.h";
    let how = call.filter(|call| !call.exported && !is_of_layer).map(|_| {
        "The ICD loader does not export it: ask `clGetExtensionFunctionAddressForPlatform` for it.".to_owned()
    });
    sentences([Some(format!("Provided by {}.", origin(&function.source))), how, call.and_then(deprecation)])
}

/// What a parameter is, and how the function uses it.
pub fn parameter(function: &Function, parameter: &Member) -> String {
    let Some(usage) = &parameter.usage else { return String::new() };
    let quoted = |members: Vec<&Member>| list(members.iter().map(|member| member.name.as_str()));
    let position = function.parameters.iter().position(|other| other.name == parameter.name).unwrap_or_default();
    let before = quoted(function.parameters[..position].last().into_iter().collect());
    let counted = function
        .parameters
        .iter()
        .filter(|other| other.usage.as_ref().and_then(|usage| usage.counted_by()) == Some(&parameter.name));
    let counted: Vec<_> = counted.collect();
    let is_in_bytes = |member: &Member| matches!(member.c_type.as_str(), "void*" | "const void*");
    let unit = |member: &Member| if is_in_bytes(member) { "bytes" } else { "elements" };
    let extent = match &usage.length {
        Some(Length::Fixed(1)) | None => None,
        Some(Length::Fixed(length)) => Some(format!("It has {length} {}.", unit(parameter))),
        Some(Length::Parameter(name)) => Some(format!("It has room for `{name}` {}.", unit(parameter)))
            .filter(|_| usage.direction == Direction::Out)
            .or_else(|| Some(format!("It has `{name}` {}.", unit(parameter)))),
        Some(Length::String) => Some("A string that ends with NUL.".to_owned()),
        Some(Length::Properties) => {
            Some("A property list: each key is followed by its value, and 0 ends it.".to_owned())
        }
    };
    let purpose = match usage.purpose {
        Purpose::Count => {
            counted.first().map(|first| format!("The number of {} in {}.", unit(first), quoted(counted.clone())))
        }
        Purpose::Lengths => Some("The length in bytes of each.".into()),
        Purpose::Listing => Some("The function fills it. Call first with null and no room to learn the length.".into()),
        Purpose::Found => Some(format!("Receives the full length of {before}, however much room there is.")),
        Purpose::ErrorCode => Some("Receives `CL_SUCCESS` or an error code.".into()),
        Purpose::Bytes => Some("It is copied before the function returns.".into()),
        Purpose::Memory => Some("It must stay valid, and be left alone, until the command is complete.".into()),
        Purpose::Blocking => Some("Whether the function waits until the command is complete.".into()),
        Purpose::Callback => Some("It is called at most once.".into()),
        Purpose::Listener => Some("It may be called any number of times.".into()),
        Purpose::UserData => Some(format!("Passed on to {before}.")),
        Purpose::OnRequest => Some("An output that must be null unless a further extension allows it.".into()),
        Purpose::Value if usage.direction == Direction::Out => Some("An output.".into()),
        Purpose::Value | Purpose::HostMemory | Purpose::Address => None,
    };
    let values = usage.values.as_ref().filter(|group| !parameter.c_type.contains(*group));
    let text = sentences([
        usage.meaning.clone(),
        purpose,
        extent,
        values.map(|group| format!("Its values are those of `{group}`.")),
        usage.nullable.then(|| "It may be null.".to_owned()),
        usage.release.as_ref().map(|release| format!("Pass what it receives to `{release}` in the end.")),
    ]);
    if text.is_empty() { format!("A `{}`.", parameter.c_type) } else { text }
}

/// What a function returns, and how it says that it failed.
pub fn result(function: &Function) -> String {
    let Some(call) = &function.call else { return String::new() };
    let returns = &function.returns;
    let what = match call.failure {
        Failure::Status => "`CL_SUCCESS`, or an error code.".to_owned(),
        Failure::Parameter if call.result_on_failure => {
            format!("A `{returns}`, which may be valid even after an error.")
        }
        Failure::Parameter => format!("A `{returns}`, or null after an error."),
        Failure::Null => format!("A `{returns}`, or null if it fails. There is no error code."),
        Failure::Silent if returns == "void" => "Nothing.".to_owned(),
        Failure::Silent => format!("A `{returns}`."),
    };
    sentences([Some(what), call.release.as_ref().map(|release| format!("Pass it to `{release}` in the end."))])
}

/// Each error of a function, with what it means there, or else what it means anywhere and its usual causes.
pub fn errors<'a>(document: &'a Document, call: &'a Call) -> impl Iterator<Item = (&'a str, String)> {
    call.errors.iter().map(|name| {
        let error = document.errors.iter().find(|error| error.name == *name);
        let general = || error.map(|error| sentences([error.meaning.clone(), error.causes.clone()]));
        (name.as_str(), call.error_meanings.get(name).cloned().or_else(general).unwrap_or_default())
    })
}

/// What to say of a list of errors that is not the specification's.
pub fn caveat(call: &Call) -> Option<&'static str> {
    (!call.errors_specified).then_some("These errors are inferred from the signature. The extension may have others.")
}

/// The functions that can give an error.
pub fn givers<'a>(document: &'a Document, error: &str) -> Vec<&'a str> {
    let gives = |function: &&Function| function.call.iter().flat_map(|call| &call.errors).any(|name| name == error);
    document.functions.iter().filter(gives).map(|function| function.name.as_str()).collect()
}

/// The property lists that a function takes, of those that have keys.
pub fn property_lists<'a>(document: &'a Document, function: &'a Function) -> impl Iterator<Item = &'a PropertyList> {
    let takes =
        |list: &&PropertyList| function.parameters.iter().any(|it| it.c_type == format!("const {}*", list.name));
    document.property_lists.iter().filter(|list| !list.keys.is_empty()).filter(takes)
}

/// What follows a key in its list.
pub fn key_value(key: &Key) -> String {
    match &key.end {
        Some(end) => format!("any number of `{}`, and then `{end}`", key.c_type),
        None => format!("a `{}`", key.c_type),
    }
}

/// What an extension depends on, and what it became.
pub fn relations(extension: &Extension) -> String {
    let name = |name: &String| match name.strip_prefix("CL_VERSION_") {
        Some(version) => format!("OpenCL {}", version.replace('_', ".")),
        None => format!("`{name}`"),
    };
    let choices = extension.depends.iter().map(|names| names.iter().map(name).collect::<Vec<_>>().join(" and "));
    let choices = choices.collect::<Vec<_>>().join(", or else ");
    sentences([
        (!choices.is_empty()).then(|| format!("It needs {choices}.")),
        extension.promoted_to.as_ref().map(|version| format!("It became a part of {}.", name(version))),
        extension.obsoleted_by.as_ref().map(|other| format!("{} made it obsolete.", name(other))),
    ])
}

/// `a`, `b` and `c`, each as code.
fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    match &names.map(|name| format!("`{name}`")).collect::<Vec<_>>()[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        few => few.concat(),
    }
}

fn sentences<const N: usize>(sentences: [Option<String>; N]) -> String {
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
