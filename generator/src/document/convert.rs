//! Makes the [`Document`] of a model.

use super::*;
use crate::ctype::{CType, Definition, Field, PRIMITIVES};
use crate::model::Role;

/// The largest integer that a JavaScript number tells from its neighbours.
const MAX_SAFE_INTEGER: i128 = (1 << 53) - 1;

impl Document {
    pub fn of(model: &Model) -> Self {
        let (errors, constants): (Vec<_>, _) =
            model.constants.iter().partition(|constant| constant.role == Role::Error);
        let group = |group: &model::Group| Group {
            name: group.name.clone(),
            flags: group.is_flags,
            members: model.members(group).map(|member| member.name.clone()).collect(),
        };
        let pointer_types = model.functions.iter().map(|function| {
            let pointer = Definition::Alias(CType::Function(Box::new(function.signature.clone())));
            Type::of(model, &format!("{}_fn", function.name), &pointer)
        });
        let types = model.types.0.iter().map(|(name, definition)| Type::of(model, name, definition));
        let primitives = PRIMITIVES.iter().map(|it| Primitive { name: it.c.into(), class: it.class, size: it.size });
        Self {
            format_version: FORMAT_VERSION,
            opencl_version: model.version().to_string(),
            constants: constants.into_iter().map(Constant::of).collect(),
            errors: errors.into_iter().map(Constant::of).collect(),
            groups: model.groups.iter().map(group).collect(),
            queries: model.queries.iter().map(|query| Query::of(model, query)).collect(),
            untyped_queries: model.untyped.clone(),
            functions: model
                .functions_with_calls()
                .map(|(function, call)| Function::of(model, function, call))
                .collect(),
            types: types.chain(pointer_types).collect(),
            extensions: model.extensions.iter().map(Extension::of).collect(),
            skipped: model.skipped.clone(),
            primitives: primitives.collect(),
            property_lists: model.property_lists.iter().map(|list| PropertyList::of(model, list)).collect(),
            unconfirmed_errors: model.unconfirmed_errors.clone(),
        }
    }
}

impl Source {
    fn of(origin: &model::Origin) -> Self {
        let version = origin.version.map(|version| version.to_string());
        Self { version, extensions: origin.extensions.clone(), beta: origin.beta, header: origin.header.clone() }
    }
}

impl Constant {
    fn of(constant: &model::Constant) -> Self {
        let (kind, value) = to_json(&constant.value);
        Self {
            name: constant.name.clone(),
            value,
            value_32: constant.value_32.map(|value| to_json(&Value::Integer(value)).1),
            kind,
            c_type: constant.c_type.clone(),
            groups: constant.groups.clone(),
            aliases: constant.aliases.clone(),
            alias_of: constant.alias_of.clone(),
            meaning: constant.meaning.clone(),
            causes: constant.causes.clone(),
            source: Source::of(&constant.origin),
        }
    }
}

fn to_json(value: &Value) -> (Kind, Json) {
    match *value {
        Value::Integer(value) if value.abs() <= MAX_SAFE_INTEGER => (Kind::Integer, (value as i64).into()),
        Value::Integer(value) => (Kind::Integer, value.to_string().into()),
        Value::Float(bits) => match f64::from_bits(bits) {
            value if value.is_finite() => (Kind::Float, value.into()),
            value => (Kind::Float, value.to_string().replace("inf", "Infinity").into()),
        },
        Value::Text(ref text) => (Kind::String, text.as_str().into()),
    }
}

impl Query {
    fn of(model: &Model, query: &model::Query) -> Self {
        let constant = &model.constants[query.constant];
        Self {
            name: constant.name.clone(),
            value: to_json(&constant.value).1,
            function: query.function.clone(),
            family: query.family.clone(),
            c_type: query.result.to_string(),
            input: query.input.as_ref().map(ToString::to_string),
            structure: Some((&query.result).into()),
            input_structure: query.input.as_ref().map(Structure::from),
            values: query.values.clone(),
            nullable: query.nullable,
            sizes: query.sizes.clone(),
            source: Source::of(&constant.origin),
        }
    }
}

impl Function {
    fn of(model: &Model, function: &model::Function, call: &Call) -> Self {
        let parameters = function.signature.parameters.iter().zip(&call.parameters);
        Self {
            name: function.name.clone(),
            returns: function.signature.returns.to_string(),
            returns_structure: Some((&function.signature.returns).into()),
            parameters: parameters
                .map(|(it, usage)| Member::new(&it.name, &it.ty, None, Some(usage.clone())))
                .collect(),
            slot: model.slot(&function.name),
            call: Some(call.clone()),
            source: Source::of(&function.origin),
        }
    }
}

impl Member {
    fn new(name: &str, ty: &CType, offset: Option<usize>, usage: Option<Usage>) -> Self {
        Self { name: name.into(), c_type: ty.to_string(), offset, structure: Some(ty.into()), usage }
    }
}

impl Type {
    fn of(model: &Model, name: &str, definition: &Definition) -> Self {
        let members =
            |fields: &[Field]| fields.iter().map(|it| Member::new(&it.name, &it.ty, Some(it.offset), None)).collect();
        let (definition, structure, fields, overlays) = match definition {
            Definition::Alias(target) => (target.to_string(), Some(target.into()), Vec::new(), Vec::new()),
            Definition::Record(record) => {
                let keyword = if record.is_union { "union" } else { "struct" };
                (keyword.to_owned(), None, members(&record.fields), members(&record.overlays))
            }
        };
        let ty = CType::named(name);
        let (size, align) = (model.types.size_of(&ty), model.types.align_of(&ty));
        Self { name: name.to_owned(), definition, size, align, fields, overlays, structure }
    }
}

impl PropertyList {
    fn of(model: &Model, list: &model::PropertyList) -> Self {
        let name = |index: usize| model.constants[index].name.clone();
        let key = |key: &model::Key| Key {
            name: name(key.constant),
            c_type: key.value.to_string(),
            structure: (&key.value).into(),
            end: key.end.map(name),
        };
        Self { name: list.name.clone(), keys: list.keys.iter().map(key).collect(), end: 0 }
    }
}

impl Extension {
    fn of(extension: &model::Extension) -> Self {
        let model::Extension { name, origin, revision, depends, promoted_to, obsoleted_by } = extension.clone();
        Self { name, beta: origin.beta, header: origin.header, revision, depends, promoted_to, obsoleted_by }
    }
}
