//! What a program is built from.

use std::path::Path;

use crate::{Error, Result};

/// OpenCL C or SPIR-V. A string converts into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source(pub(super) Code);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Code {
    Text {
        text: String,
        /// The name that diagnostics use.
        name: Option<String>,
        /// Where its own `#include`s are looked for.
        folder: Option<String>,
    },
    Il(Vec<u8>),
}

impl Source {
    /// The OpenCL C in a file. Diagnostics name the file, and `#include` searches its folder.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable =
            |error| Error::new("Source::file", None, format_args!("cannot read {}: {error}", path.display()));
        let text = String::from_utf8_lossy(&std::fs::read(path).map_err(unreadable)?).into_owned();
        let folder = std::path::absolute(path).map_err(unreadable)?.parent().map(|folder| folder.display().to_string());
        Ok(Self(Code::Text { text, name: Some(path.display().to_string()), folder }))
    }

    /// OpenCL C that diagnostics call `name`.
    pub fn named(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Code::Text { text: text.into(), name: Some(name.into()), folder: None })
    }

    /// A module in an intermediate language, which is usually SPIR-V.
    pub fn il(module: impl Into<Vec<u8>>) -> Self {
        Self(Code::Il(module.into()))
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        Self(Code::Text { text, name: None, folder: None })
    }
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Source {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}
