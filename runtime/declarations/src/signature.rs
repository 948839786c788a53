//! Kernels and their parameters' types, as clang describes them.

use crate::Type;
use crate::metadata::{Metadata, Node};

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
const GLOBAL: usize = 1;
const CONSTANT: usize = 2;
const LOCAL: usize = 3;

/// The kernels of a [description](crate::Description::types).
pub fn kernels(module: &str) -> Result<Vec<Kernel>, String> {
    let metadata = Metadata::new(module);
    let definitions = module.lines().filter(|line| line.starts_with("define ") && line.contains(" spir_kernel "));
    let kernels = definitions.map(|line| kernel(metadata.node(line))).collect::<Result<Vec<_>, _>>()?;
    if kernels.is_empty() { Err("the source has no function marked `kernel`".to_owned()) } else { Ok(kernels) }
}

fn kernel(definition: Node<'_>) -> Result<Kernel, String> {
    let (function, mut parameters) = (definition.attached("!dbg"), Vec::new());
    let name = function.get("name").string();
    let lists = ["name", "type", "access_qual", "type_qual", "base_type", "addr_space"]
        .map(|key| definition.attached(&format!("!kernel_arg_{key}")).items());
    // The first type is the result's.
    for (index, ty) in function.get("type").get("types").items().into_iter().skip(1).enumerate() {
        if lists.iter().any(|list| list.len() <= index) {
            return Err(format!("clang has not described the parameters of `{name}`"));
        }
        let [parameter, written, access, qualifiers, base] = std::array::from_fn(|key| lists[key][index].string());
        let (base, space, is_const) = (base.as_str(), lists[5][index].number(), qualifiers.contains("const"));
        let element = || Type::read(unwrapped(ty).get("baseType"), "", &parameter);
        let (prefix, passing) = match space {
            _ if qualifiers.contains("pipe") || matches!(base, "queue_t" | "clk_event_t") => {
                return Err(format!(
                    "`{parameter}` of `{name}` is a pipe or a device's queue, which clforge cannot pass"
                ));
            }
            _ if access != "none" => (format!("{access} "), Passing::Image { writable: access != "read_only" }),
            _ if base == "sampler_t" => (String::new(), Passing::Sampler),
            GLOBAL if is_const => ("global const ".to_owned(), Passing::Memory { element: element(), writable: false }),
            GLOBAL => ("global ".to_owned(), Passing::Memory { element: element(), writable: true }),
            CONSTANT => ("constant ".to_owned(), Passing::Memory { element: element(), writable: false }),
            LOCAL => ("local ".to_owned(), Passing::Local(element())),
            _ => (String::new(), Passing::Value(Type::read(ty, "", &parameter))),
        };
        let type_name = written.strip_suffix('*').unwrap_or(&written).trim().to_owned();
        let declaration = format!("{prefix}{written} {parameter}");
        parameters.push(Parameter { name: parameter, declaration, type_name, passing });
    }
    Ok(Kernel { name, parameters })
}

/// A type without its typedefs and qualifiers.
fn unwrapped(ty: Node<'_>) -> Node<'_> {
    match ty.get("tag").word() {
        "" | "DW_TAG_pointer_type" | "DW_TAG_array_type" | "DW_TAG_structure_type" | "DW_TAG_union_type" => ty,
        _ => unwrapped(ty.get("baseType")),
    }
}
