//! The contents of `opencl.json`: the model as plain data, which `diff`, `lookup` and `audit` also work on.
//!
//! `docs/opencl-json.md` describes the format. Fields may be added, with a default for the files that lack them; any
//! other change needs a new [`FORMAT_VERSION`].

mod convert;
mod structure;

pub use structure::{Argument, Structure};

use crate::call::{Call, Usage};
use crate::ctype::Class;
use crate::model::{self, Model, Value};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::path::Path;

/// The version of the format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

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
    #[serde(default)]
    pub primitives: Vec<Primitive>,
    #[serde(default)]
    pub property_lists: Vec<PropertyList>,
    #[serde(default)]
    pub unconfirmed_errors: Vec<String>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub causes: Option<String>,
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
    pub structure: Option<Structure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_structure: Option<Structure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizes: Option<String>,
    #[serde(default)]
    pub nullable: bool,
    #[serde(flatten)]
    pub source: Source,
}

/// An entry point.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub returns: String,
    pub returns_structure: Option<Structure>,
    pub parameters: Vec<Member>,
    /// Its index in the ICD dispatch table.
    pub slot: Option<usize>,
    #[serde(flatten)]
    pub call: Option<Call>,
    #[serde(flatten)]
    pub source: Source,
}

/// A parameter with its use, or a field with its offset.
#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    #[serde(rename = "type")]
    pub c_type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    pub structure: Option<Structure>,
    #[serde(flatten)]
    pub usage: Option<Usage>,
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
    /// Other names for the bytes of `fields`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlays: Vec<Member>,
    /// What a typedef stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structure: Option<Structure>,
}

/// A type that C itself provides.
#[derive(Debug, Serialize, Deserialize)]
pub struct Primitive {
    pub name: String,
    pub class: Class,
    pub size: usize,
}

/// An array in which each key is followed by its value.
#[derive(Debug, Serialize, Deserialize)]
pub struct PropertyList {
    pub name: String,
    pub keys: Vec<Key>,
    /// What stands in the place of a key after the last.
    pub end: u8,
}

/// A key of a [`PropertyList`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    /// The type of its value.
    #[serde(rename = "type")]
    pub c_type: String,
    pub structure: Structure,
    /// For a key that takes any number of values, the constant that follows the last.
    pub end: Option<String>,
}

/// An extension.
#[derive(Debug, Serialize, Deserialize)]
pub struct Extension {
    pub name: String,
    pub beta: bool,
    pub header: String,
    pub revision: Option<[u32; 3]>,
    #[serde(default)]
    pub depends: Vec<Vec<String>>,
    pub promoted_to: Option<String>,
    pub obsoleted_by: Option<String>,
}

impl Document {
    /// The document of the pinned headers, which this crate carries so that it needs neither them nor clang.
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!("../../data/opencl.json")).expect("written by `cargo xtask regen`")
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

    /// The errors, then the other constants.
    pub fn all_constants(&self) -> impl Iterator<Item = &Constant> {
        self.errors.iter().chain(&self.constants)
    }
}

impl Constant {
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

impl Function {
    /// The function's type, as C spells it.
    pub fn c_type(&self) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(|parameter| parameter.c_type.as_str()).collect();
        format!("{} ({})", self.returns, parameters.join(", "))
    }
}

impl Type {
    /// Whether this is a `clFoo_fn`, which says no more than its function does.
    pub fn is_function_pointer(&self) -> bool {
        crate::names::function_of(&self.name).is_some()
    }

    /// The definition with its fields, as one line.
    pub fn c_type(&self) -> String {
        let fields: String = self.fields.iter().map(|field| format!(" {} {};", field.c_type, field.name)).collect();
        if fields.is_empty() { self.definition.clone() } else { format!("{} {{{fields} }}", self.definition) }
    }
}
