//! The first line of a function's definition.

use std::sync::Arc;

use super::Result;
use super::types::{Ty, Types};
use crate::llvm_text::{Cursor, unescape_text};

/// Starts the name of the function in which clang, from release 21, keeps a kernel's body.
pub const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

pub struct Header<'t> {
    pub name: Arc<str>,
    pub is_kernel: bool,
    /// It does not count for a kernel, which the host finds by name.
    pub is_internal: bool,
    pub is_weak: bool,
    pub returns: Ty,
    pub parameters: Vec<Parameter<'t>>,
    /// The attributes and attachments after the parameters.
    pub tail: Cursor<'t>,
}

pub struct Parameter<'t> {
    pub name: &'t str,
    pub ty: Ty,
    /// The size and alignment of the struct that it points to, if the function gets a copy of its own.
    pub by_value: Option<(u64, u64)>,
}

impl<'t> Header<'t> {
    pub fn parse(types: &mut Types<'t>, mut at: Cursor<'t>) -> Result<Self> {
        let (keywords, returns) = types.parse_flagged(&mut at)?;
        let name = function_name(at.name("@")?);
        at.expect("(")?;
        let mut parameters = Vec::new();
        for mut item in at.items(")")?.into_iter().filter(|item| item.rest() != "...") {
            let ty = types.parse(&mut item)?;
            let attributes = item.keywords(|_| false)?;
            let pointee = attributes.argument("byval").map(|mut at| types.parse(&mut at)).transpose()?;
            let align = attributes.argument("align").map(|mut at| at.power_of_two()).transpose()?;
            let by_value = pointee.map(|pointee| (pointee.size, pointee.align.max(align.unwrap_or(1))));
            parameters.push(Parameter { name: item.name("%")?, ty, by_value });
        }
        // clang wraps each block that is enqueued in a kernel, which is not the host's to launch.
        let wraps_block = name.starts_with("__") && name.contains("_block_invoke") && name.ends_with("_kernel");
        let (is_kernel, is_internal) = (keywords.has("spir_kernel") && !wraps_block, keywords.is_internal());
        Ok(Self { name, is_kernel, is_internal, is_weak: keywords.is_weak(), returns, parameters, tail: at })
    }
}

/// Our name for a function. A kernel and the function in which clang keeps its body have the same one.
pub fn function_name(written: &str) -> Arc<str> {
    let name = unescape_text(written);
    name.strip_prefix(KERNEL_BODY_PREFIX).unwrap_or(&name).into()
}
