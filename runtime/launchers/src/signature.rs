//! Kernels and their parameters' types, as clang describes them.

use crate::metadata::{Metadata, Node};

pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: String,
    /// As OpenCL C declares it.
    pub declaration: String,
    pub passing: Passing,
}

pub enum Passing {
    Value(Type),
    Memory { element: Type, writable: bool },
    Local(Type),
    Image { writable: bool },
    Sampler,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// `void`, or a struct that is only declared.
    Unknown,
    Number {
        scalar: Scalar,
        lanes: usize,
    },
    Array(Box<Type>, usize),
    /// A union has no fields here.
    Struct {
        name: String,
        size: usize,
        fields: Vec<Field>,
    },
    Pointer,
}

/// A scalar's names in OpenCL C and in Rust.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub c: &'static str,
    pub rust: &'static str,
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    pub size: usize,
    pub ty: Type,
}

/// SPIR's numbers for address spaces.
const GLOBAL: usize = 1;
const CONSTANT: usize = 2;
const LOCAL: usize = 3;

/// The kernels of a module that has debug information and argument names.
pub fn kernels(module: &str) -> Result<Vec<Kernel>, String> {
    let metadata = Metadata::new(module);
    let definitions = module.lines().filter(|line| line.starts_with("define ") && line.contains(" spir_kernel "));
    let kernels = definitions.map(|line| kernel(line, &metadata)).collect::<Result<Vec<_>, _>>()?;
    if kernels.is_empty() { Err("the source has no function marked `kernel`".to_owned()) } else { Ok(kernels) }
}

fn kernel<'a>(definition: &'a str, metadata: &'a Metadata<'a>) -> Result<Kernel, String> {
    let attached = |key: &str| {
        metadata
            .node(definition.split(' ').skip_while(|word| word.strip_prefix('!') != Some(key)).nth(1).unwrap_or("null"))
    };
    let listed = |key: &str, index: usize| attached(key).items().nth(index).unwrap_or(metadata.node("null"));
    let (function, mut parameters) = (attached("dbg"), Vec::new());
    let name = function.get("name").string();
    // The first type is the result's.
    for (index, ty) in function.get("type").get("types").items().skip(1).enumerate() {
        let [parameter, written, access, qualifiers] = ["name", "type", "access_qual", "type_qual"]
            .map(|key| listed(&format!("kernel_arg_{key}"), index).string());
        let (base, space) =
            (listed("kernel_arg_base_type", index).word(), listed("kernel_arg_addr_space", index).number());
        let (element, is_const) = (|| read(unwrapped(ty).get("baseType"), ""), qualifiers.contains("const"));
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
            _ => (String::new(), Passing::Value(read(ty, ""))),
        };
        parameters.push(Parameter { declaration: format!("{prefix}{written} {parameter}"), name: parameter, passing });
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

/// `alias` is the outermost typedef on the way here, which is what the source calls a struct.
fn read(ty: Node<'_>, alias: &str) -> Type {
    let (name, size) = (ty.get("name").string(), ty.get("size").number() / 8);
    let name = if alias.is_empty() { &name } else { alias };
    match ty.get("tag").word() {
        _ if ty.is_null() || ty.get("flags").word().contains("DIFlagFwdDecl") => Type::Unknown,
        "" => scalar(ty.get("encoding").word(), size).map_or(Type::Unknown, |scalar| Type::Number { scalar, lanes: 1 }),
        "DW_TAG_typedef" => read(ty.get("baseType"), name),
        "DW_TAG_pointer_type" => Type::Pointer,
        "DW_TAG_array_type" => {
            let counts: Vec<_> = ty.get("elements").items().map(|range| range.get("count").number()).collect();
            match (read(ty.get("baseType"), ""), counts.as_slice()) {
                (Type::Number { scalar, .. }, &[lanes]) if ty.get("flags").word().contains("DIFlagVector") => {
                    Type::Number { scalar, lanes }
                }
                (item, _) => counts.iter().rfold(item, |item, &count| Type::Array(Box::new(item), count)),
            }
        }
        "DW_TAG_union_type" => Type::Struct { name: name.to_owned(), size, fields: Vec::new() },
        "DW_TAG_structure_type" => {
            let field = |member: Node<'_>| Field {
                name: member.get("name").string(),
                offset: member.get("offset").number() / 8,
                size: member.get("size").number() / 8,
                ty: read(member.get("baseType"), ""),
            };
            Type::Struct { name: name.to_owned(), size, fields: ty.get("elements").items().map(field).collect() }
        }
        // A qualifier, or an enum with its integer type.
        _ => read(ty.get("baseType"), alias),
    }
}

fn scalar(encoding: &str, size: usize) -> Option<Scalar> {
    let choices: &[_] = match encoding {
        "DW_ATE_float" => &[(2, "half", "f16"), (4, "float", "f32"), (8, "double", "f64")],
        "DW_ATE_signed" | "DW_ATE_signed_char" => {
            &[(1, "char", "i8"), (2, "short", "i16"), (4, "int", "i32"), (8, "long", "i64")]
        }
        _ => &[(1, "uchar", "u8"), (2, "ushort", "u16"), (4, "uint", "u32"), (8, "ulong", "u64")],
    };
    choices.iter().find(|choice| choice.0 == size).map(|&(_, c, rust)| Scalar { c, rust })
}
