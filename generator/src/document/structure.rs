//! C types as `opencl.json` gives them, so that no reader parses C.

use crate::ctype::{CType, Signature};
use crate::model::{Count, DataType};
use serde::{Deserialize, Serialize};

/// A type, taken apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Structure {
    /// An element of the document's `types` or `primitives`.
    Name { name: String },
    Pointer {
        /// Whether what it points to is constant.
        #[serde(rename = "const")]
        is_const: bool,
        to: Box<Structure>,
    },
    /// An array. One without a length has as many elements as the driver reports.
    Array { of: Box<Structure>, length: Option<usize> },
    /// A pointer to a function.
    Function { returns: Box<Structure>, parameters: Vec<Argument> },
}

/// A parameter of a [`Structure::Function`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub structure: Structure,
}

impl From<&CType> for Structure {
    fn from(ty: &CType) -> Self {
        let inner = |ty: &CType| Box::new(ty.into());
        match ty {
            CType::Named(name) => Self::Name { name: name.clone() },
            CType::Pointer(target) => Self::Pointer { is_const: false, to: inner(target) },
            CType::ConstPointer(target) => Self::Pointer { is_const: true, to: inner(target) },
            CType::Array(element, length) => Self::Array { of: inner(element), length: Some(*length) },
            CType::Function(signature) => {
                let Signature { parameters, returns } = &**signature;
                let parameters =
                    parameters.iter().map(|it| Argument { name: it.name.clone(), structure: (&it.ty).into() });
                Self::Function { returns: inner(returns), parameters: parameters.collect() }
            }
        }
    }
}

impl From<&DataType> for Structure {
    fn from(DataType { element, count }: &DataType) -> Self {
        match *count {
            Count::One => element.into(),
            Count::Exactly(length) => Self::Array { of: Box::new(element.into()), length: Some(length) },
            Count::Any => Self::Array { of: Box::new(element.into()), length: None },
        }
    }
}
