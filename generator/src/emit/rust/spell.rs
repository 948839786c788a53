//! How types, values and attributes are written in Rust.

use crate::ctype::{CType, Primitive, Signature};
use crate::emit::specification_link;
use crate::model::{Constant, Model, Origin, Value};
use crate::names;

/// Where a type is written, which decides the paths in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// In a module that imports `sys::*` and `core::ffi::*`.
    Local,
    /// In the expansion of an exported macro.
    Exported,
}

impl Scope {
    /// The path of the crate's root, with its `::`.
    pub fn root(self) -> &'static str {
        if self == Self::Local { "crate::" } else { "$crate::" }
    }
}

/// What a file needs for types in [`Scope::Local`].
pub const IMPORTS: &str = "use {crate::sys::*, core::ffi::*};\n";

pub fn ty(c_type: &CType, scope: Scope) -> String {
    match c_type {
        CType::Named(name) => match (Primitive::named(name), scope) {
            (Some(primitive), Scope::Exported) if primitive.rust.starts_with("c_") => {
                format!("::core::ffi::{}", primitive.rust)
            }
            (Some(primitive), _) => primitive.rust.to_owned(),
            (None, Scope::Local) => name.clone(),
            (None, Scope::Exported) => format!("$crate::sys::{name}"),
        },
        CType::Pointer(target) => format!("*mut {}", ty(target, scope)),
        CType::ConstPointer(target) => format!("*const {}", ty(target, scope)),
        CType::Array(element, length) => format!("[{}; {length}]", ty(element, scope)),
        CType::Function(function) => format!("Option<function!({})>", signature(function, scope)),
    }
}

/// `(name: Type, …) -> Type`.
pub fn signature(signature: &Signature, scope: Scope) -> String {
    let parameters =
        signature.parameters.iter().map(|p| format!("{}: {}", names::to_rust_identifier(&p.name), ty(&p.ty, scope)));
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    match signature.returns.name() {
        Some("void") => format!("({parameters})"),
        _ => format!("({parameters}) -> {}", ty(&signature.returns, scope)),
    }
}

/// The Rust type of a constant.
pub fn constant_type(constant: &Constant) -> String {
    if let Value::Text(_) = constant.value {
        "&str".to_owned()
    } else {
        ty(&CType::named(&constant.c_type), Scope::Local)
    }
}

/// The value of a constant, as an expression of [`constant_type`].
pub fn value(model: &Model, constant: &Constant) -> String {
    let rust = model.types.primitive(&constant.c_type).map_or("f64", |primitive| primitive.rust);
    match (&constant.value, constant.value_32) {
        (Value::Integer(wide), Some(narrow)) => {
            format!("(if cfg!(target_pointer_width = \"64\") {{ {wide}i128 }} else {{ {narrow} }}) as {rust}")
        }
        (&Value::Float(bits), _) => match f64::from_bits(bits) {
            value if value.is_nan() => format!("{rust}::NAN"),
            f64::INFINITY => format!("{rust}::INFINITY"),
            f64::NEG_INFINITY => format!("{rust}::NEG_INFINITY"),
            value if rust == "f32" => format!("{:?}", value as f32),
            value => format!("{value:?}"),
        },
        (value, _) => value.to_string(),
    }
}

/// A link to the specification of `name`, labelled with where it comes from.
pub fn source(name: &str, origin: &Origin) -> String {
    let label: String =
        origin.to_string().chars().filter(|c| c.is_ascii_alphanumeric() || " _.,()-".contains(*c)).collect();
    format!("[{label}]({})", specification_link(name, origin))
}

/// The attribute, with its line end, that keeps an item to the features that it needs.
pub fn gate(origin: &Origin, indent: &str) -> String {
    let features =
        origin.requires.map(|version| version.macro_name()).into_iter().chain(origin.beta.then(|| "beta".into()));
    match &features.map(|feature| format!("feature = \"{feature}\"")).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [one] => format!("{indent}#[cfg({one})]\n"),
        all => format!("{indent}#[cfg(all({}))]\n", all.join(", ")),
    }
}
