//! The contents of `opencl.json`: the model as plain data, which `diff`, `lookup` and `audit` also work on.
//!
//! `docs/generator.md` describes the format. Fields may be added; any other change needs a new [`FORMAT_VERSION`].

use crate::ctype::Definition;
use crate::model::{self, Model, Role, Value};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::Path;

/// The version of the format that this release writes.
pub const FORMAT_VERSION: u32 = 1;
/// The largest integer that a JavaScript number tells from its neighbours.
const MAX_SAFE_INTEGER: i128 = (1 << 53) - 1;

/// All of `opencl.json`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Document {
    pub format_version: u32,
    pub opencl_version: String,
    pub constants: Vec<Constant>,
    pub errors: Vec<Constant>,
    pub groups: Vec<Group>,
    pub queries: Vec<Query>,
    pub untyped_queries: Vec<String>,
    pub functions: Vec<Function>,
    pub types: Vec<Type>,
    pub extensions: Vec<Extension>,
    pub skipped: Vec<model::Skipped>,
}

/// Where a name comes from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    pub version: Option<String>,
    pub extensions: Vec<String>,
    pub beta: bool,
    pub header: String,
}

/// What a constant's value is, which JSON's own types cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Integer,
    Float,
    String,
}

/// A constant or an error code.
#[derive(Debug, Serialize, Deserialize)]
pub struct Constant {
    pub name: String,
    pub value: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_32: Option<Json>,
    pub kind: Kind,
    #[serde(rename = "type")]
    pub c_type: String,
    pub groups: Vec<String>,
    pub aliases: Vec<String>,
    pub alias_of: Option<String>,
    #[serde(flatten)]
    pub source: Source,
}

/// An enum or a set of flags.
#[derive(Debug, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub flags: bool,
    pub members: Vec<String>,
}

/// A typed info query.
#[derive(Debug, Serialize, Deserialize)]
pub struct Query {
    pub name: String,
    pub value: Json,
    pub function: String,
    pub family: String,
    #[serde(rename = "type")]
    pub c_type: String,
    pub input: Option<String>,
    #[serde(flatten)]
    pub source: Source,
}

/// An entry point.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub returns: String,
    pub parameters: Vec<Member>,
    /// Its index in the ICD dispatch table.
    pub slot: Option<usize>,
    #[serde(flatten)]
    pub source: Source,
}

/// A parameter, or a field with its offset.
#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    #[serde(rename = "type")]
    pub c_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
}

/// A typedef, struct or union.
#[derive(Debug, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    /// The type that a typedef stands for, or `struct` or `union`.
    pub definition: String,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<Member>,
}

/// An extension.
#[derive(Debug, Serialize, Deserialize)]
pub struct Extension {
    pub name: String,
    pub beta: bool,
    pub header: String,
}

impl Document {
    /// The document of the pinned headers, which this crate carries so that it needs neither them nor clang.
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!("../data/opencl.json")).expect("written by `cargo xtask regen`")
    }

    /// Reads an `opencl.json`, or a folder of headers.
    pub fn read(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Ok(Self::of(&Model::read(path)?));
        }
        let not_ours = || format!("{}: neither a folder of headers nor an opencl.json", path.display());
        let json: Json = serde_json::from_str(&clforge_headers::read_text(path)?).with_context(not_ours)?;
        let version = json["format_version"].as_u64().with_context(not_ours)?;
        ensure!(version <= FORMAT_VERSION.into(), "{}: format {version} needs a later clforge-gen", path.display());
        serde_json::from_value(json).with_context(not_ours)
    }

    pub fn of(model: &Model) -> Self {
        let (errors, constants): (Vec<_>, _) =
            model.constants.iter().partition(|constant| constant.role == Role::Error);
        let group = |group: &model::Group| Group {
            name: group.name.clone(),
            flags: group.is_flags,
            members: model.members(group).map(|member| member.name.clone()).collect(),
        };
        let extension = |model::Extension { name, origin }: &_| Extension {
            name: name.clone(),
            beta: origin.beta,
            header: origin.header.clone(),
        };
        Self {
            format_version: FORMAT_VERSION,
            opencl_version: model.version().to_string(),
            constants: constants.into_iter().map(Constant::of).collect(),
            errors: errors.into_iter().map(Constant::of).collect(),
            groups: model.groups.iter().map(group).collect(),
            queries: model.queries.iter().map(|query| Query::of(model, query)).collect(),
            untyped_queries: model.untyped.clone(),
            functions: model.functions.iter().map(|function| Function::of(model, function)).collect(),
            types: model.types.0.iter().map(|(name, definition)| Type::of(model, name, definition)).collect(),
            extensions: model.extensions.iter().map(extension).collect(),
            skipped: model.skipped.clone(),
        }
    }

    /// The errors, then the other constants.
    pub fn all_constants(&self) -> impl Iterator<Item = &Constant> {
        self.errors.iter().chain(&self.constants)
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
            source: Source::of(&constant.origin),
        }
    }

    /// The value, with nothing lost to JSON.
    pub fn exact_value(&self) -> Value {
        let text = self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned);
        let number = match self.kind {
            Kind::Integer => text.parse().ok().map(Value::Integer),
            Kind::Float => text.parse().ok().map(|value: f64| Value::Float(value.to_bits())),
            Kind::String => None,
        };
        number.unwrap_or(Value::Text(text))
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
            source: Source::of(&constant.origin),
        }
    }
}

impl Function {
    fn of(model: &Model, function: &model::Function) -> Self {
        let parameters = function.signature.parameters.iter();
        Self {
            name: function.name.clone(),
            returns: function.signature.returns.to_string(),
            parameters: parameters
                .map(|p| Member { name: p.name.clone(), c_type: p.ty.to_string(), offset: None })
                .collect(),
            slot: model.dispatch().and_then(|table| table.fields.iter().position(|slot| slot.name == function.name)),
            source: Source::of(&function.origin),
        }
    }

    /// The function's type, as C spells it.
    pub fn c_type(&self) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(|parameter| parameter.c_type.as_str()).collect();
        format!("{} ({})", self.returns, parameters.join(", "))
    }
}

impl Type {
    fn of(model: &Model, name: &str, definition: &Definition) -> Self {
        let (definition, fields) = match definition {
            Definition::Alias(target) => (target.to_string(), &[][..]),
            Definition::Record(record) => {
                (if record.is_union { "union" } else { "struct" }.to_owned(), &*record.fields)
            }
        };
        let ty = crate::ctype::CType::named(name);
        Self {
            name: name.to_owned(),
            definition,
            size: model.types.size_of(&ty),
            align: model.types.align_of(&ty),
            fields: fields
                .iter()
                .map(|f| Member { name: f.name.clone(), c_type: f.ty.to_string(), offset: Some(f.offset) })
                .collect(),
        }
    }

    /// The definition with its fields, as one line.
    pub fn c_type(&self) -> String {
        let fields: String = self.fields.iter().map(|field| format!(" {} {};", field.c_type, field.name)).collect();
        if fields.is_empty() { self.definition.clone() } else { format!("{} {{{fields} }}", self.definition) }
    }
}
