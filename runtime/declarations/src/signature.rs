//! Kernels and their parameters' types, as clang describes them.

use clforge_text::llvm::Cursor;
use clforge_text::metadata::{Metadata, keywords, string};

use crate::Type;

pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: String,
    /// As OpenCL C declares it.
    pub declaration: String,
    /// What a driver calls its type, or the type that it points to.
    pub type_name: String,
    pub passing: Passing,
}

pub enum Passing {
    Value(Type),
    Memory { element: Type, writable: bool },
    Local(Type),
    Image { writable: bool },
    Sampler,
}

impl Passing {
    /// The type of the value, or of what the pointer points to.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::Value(ty) | Self::Memory { element: ty, .. } | Self::Local(ty) => Some(ty),
            Self::Image { .. } | Self::Sampler => None,
        }
    }
}

/// SPIR's numbers for address spaces.
const GLOBAL: u64 = 1;
const CONSTANT: u64 = 2;
const LOCAL: u64 = 3;

/// The kernels of a [description](crate::Description::types).
pub fn kernels(module: &str) -> Result<Vec<Kernel>, String> {
    let mut metadata = Metadata::default();
    module.lines().filter(|line| line.starts_with('!')).try_for_each(|line| metadata.define(Cursor::new(line)))?;
    let definitions = module.lines().filter(|line| line.starts_with("define ") && line.contains(" spir_kernel "));
    let kernels = definitions.map(|line| kernel(&metadata, Cursor::new(line))).collect::<Result<Vec<_>, _>>()?;
    if kernels.is_empty() { Err("the source has no function marked `kernel`".to_owned()) } else { Ok(kernels) }
}

fn kernel<'t>(metadata: &Metadata<'t>, definition: Cursor<'t>) -> Result<Kernel, String> {
    let missing = || "clang has not described a kernel, as with `__attribute__((nodebug))`".to_owned();
    let function = metadata.link(definition, "!dbg").ok_or_else(missing)?;
    let name = string(function, "name:").ok_or_else(missing)?;
    let types = metadata.list(metadata.link(function, "type:").ok_or_else(missing)?, "types:")?;
    let spaces = metadata.numbers(definition, "!kernel_arg_addr_space")?;
    // The first type is the result's.
    if types.len() != spaces.len() + 1 {
        return Err(format!("clang has not described the parameters of `{name}`"));
    }
    let mut parameters = Vec::new();
    for (index, described) in metadata.kernel_parameters(definition, spaces.len())?.into_iter().enumerate() {
        let (parameter, access, written) = (&described.name, &described.access, &described.type_name);
        let (ty, base) = (metadata.follow(types[index + 1]), described.base_type.as_str());
        let element = || Type::read(metadata, ty.and_then(|ty| pointee(metadata, ty)), "", parameter);
        let (prefix, passing) = match spaces[index] {
            _ if described.has("pipe") || matches!(base, "queue_t" | "clk_event_t") => {
                return Err(format!(
                    "`{parameter}` of `{name}` is a pipe or a device's queue, which clforge cannot pass"
                ));
            }
            _ if access != "none" => (format!("{access} "), Passing::Image { writable: access != "read_only" }),
            _ if base == "sampler_t" => (String::new(), Passing::Sampler),
            GLOBAL if described.has("const") => {
                ("global const ".to_owned(), Passing::Memory { element: element(), writable: false })
            }
            GLOBAL => ("global ".to_owned(), Passing::Memory { element: element(), writable: true }),
            CONSTANT => ("constant ".to_owned(), Passing::Memory { element: element(), writable: false }),
            LOCAL => ("local ".to_owned(), Passing::Local(element())),
            _ => (String::new(), Passing::Value(Type::read(metadata, ty, "", parameter))),
        };
        let type_name = written.strip_suffix('*').unwrap_or(written).trim().to_owned();
        let declaration = format!("{prefix}{written} {parameter}");
        parameters.push(Parameter { name: described.name, declaration, type_name, passing });
    }
    Ok(Kernel { name, parameters })
}

/// What a pointer points to, through the pointer's own typedefs and qualifiers. `None` is `void`.
fn pointee<'t>(metadata: &Metadata<'t>, ty: Cursor<'t>) -> Option<Cursor<'t>> {
    let base = metadata.link(ty, "baseType:")?;
    if keywords(ty, "tag:") == "DW_TAG_pointer_type" { Some(base) } else { pointee(metadata, base) }
}
