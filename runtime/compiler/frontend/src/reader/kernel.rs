//! A kernel's signature, from its parameters and the metadata that describes them.

use clforge_abi::SUB_GROUP_SIZES;
use clforge_abi::signature::{ImageAccess, KernelSignature, Parameter, ParameterKind};
use clforge_ir::{Space, Type};
use clforge_text::metadata;

use super::header::{self, Header};
use super::types::Kind;
use super::{Context, Result, malformed, unsupported};

pub fn signature<'t>(context: &mut Context<'t>, header: &Header<'t>) -> Result<KernelSignature> {
    let described = context.metadata.kernel_parameters(header.tail, header.parameters.len())?;
    let mut parameters = Vec::new();
    for (parameter, described) in header.parameters.iter().zip(described) {
        if described.has("pipe") {
            return unsupported("a pipe");
        }
        parameters.push(Parameter {
            type_name: vector_shorthand(&described.type_name),
            base_type_name: vector_shorthand(&described.base_type),
            kind: kind(parameter, &described.base_type, &described.access)?,
            is_const: described.has("const"),
            is_restrict: described.has("restrict"),
            is_volatile: described.has("volatile"),
            name: described.name,
        });
    }
    let required = context.metadata.numbers(header.tail, "!reqd_work_group_size")?;
    let attributes = context.attributes(header.tail);
    let uniform = attributes.split_once("\"uniform-work-group-size\"");
    Ok(KernelSignature {
        name: header.name.to_string(),
        parameters,
        attributes: written_attributes(context, header)?,
        required_work_group_size: (!required.is_empty())
            .then(|| [0, 1, 2].map(|n| required.get(n).copied().unwrap_or(1))),
        required_sub_group_size: required_sub_group_size(context, header)?,
        uniform_work_groups: uniform.is_some_and(|(_, value)| !value.starts_with("=\"false\"")),
        is_from_spirv: context.is_from_spirv,
        ..KernelSignature::default()
    })
}

fn required_sub_group_size<'t>(context: &Context<'t>, header: &Header<'t>) -> Result<Option<u16>> {
    let check = |&required: &u64| {
        SUB_GROUP_SIZES.into_iter().find(|&size| u64::from(size) == required).ok_or_else(|| {
            let name = &header.name;
            format!(
                "the kernel `{name}` has intel_reqd_sub_group_size({required}), but the sizes are {SUB_GROUP_SIZES:?}"
            )
        })
    };
    context.metadata.numbers(header.tail, "!intel_reqd_sub_group_size")?.first().map(check).transpose()
}

/// `llvm-spirv` gives images and samplers as plain pointers, which only their type names tell apart.
fn kind(parameter: &header::Parameter<'_>, base_type: &str, access: &str) -> Result<ParameterKind> {
    let image = ParameterKind::Image(match access {
        "write_only" => ImageAccess::WriteOnly,
        "read_write" => ImageAccess::ReadWrite,
        _ => ImageAccess::ReadOnly,
    });
    let ty = &parameter.ty;
    Ok(match (&ty.kind, parameter.by_value) {
        (Kind::Pointer(_), Some((size, align))) => ParameterKind::Struct { size, align },
        (Kind::Image, _) => image,
        (Kind::Pointer(_), _) if base_type.starts_with("image") && base_type.ends_with("_t") => image,
        (Kind::Sampler, _) => ParameterKind::Sampler,
        (Kind::Pointer(_), _) if base_type == "sampler_t" => ParameterKind::Sampler,
        (Kind::Pointer(Space::Global), _) => ParameterKind::Global,
        (Kind::Pointer(Space::Constant), _) => ParameterKind::Constant,
        (Kind::Pointer(Space::Local), _) => ParameterKind::Local,
        _ => match (&ty.element().kind, u8::try_from(ty.count)) {
            (Kind::Integer(8 | 16 | 32 | 64 | 128) | Kind::Float(_), Ok(lanes)) => {
                ParameterKind::Value { size: ty.size, lanes }
            }
            _ => return unsupported(format_args!("a kernel parameter of type `{base_type}`")),
        },
    })
}

/// Turns clang's `float __attribute__((ext_vector_type(4)))*` into `float4*`.
fn vector_shorthand(name: &str) -> String {
    let parts = name.split_once(" __attribute__((ext_vector_type(");
    match parts.and_then(|(element, rest)| Some((element, rest.split_once(")))")?))) {
        Some((element, (lanes, pointers))) => format!("{element}{lanes}{pointers}"),
        None => name.into(),
    }
}

fn written_attributes<'t>(context: &mut Context<'t>, header: &Header<'t>) -> Result<String> {
    let mut attributes = Vec::new();
    if let [mut hint, signed] = context.metadata.list(header.tail, "!vec_type_hint")?[..] {
        let ty = context.types.parse(&mut hint)?;
        let element = match ty.element().kind {
            Kind::Integer(8) => "char",
            Kind::Integer(16) => "short",
            Kind::Integer(32) => "int",
            Kind::Integer(64) => "long",
            Kind::Float(Type::F16) => "half",
            Kind::Float(Type::F32) => "float",
            Kind::Float(_) => "double",
            _ => return malformed("vec_type_hint names no OpenCL type"),
        };
        let sign = if ty.integer_bits().is_ok() && metadata::number(signed)? == 0 { "u" } else { "" };
        let lanes = ty.length().map(|lanes| lanes.to_string()).unwrap_or_default();
        attributes.push(format!("vec_type_hint({sign}{element}{lanes})"));
    }
    for name in ["work_group_size_hint", "reqd_work_group_size", "intel_reqd_sub_group_size"] {
        let sizes: Vec<String> =
            context.metadata.numbers(header.tail, &format!("!{name}"))?.iter().map(u64::to_string).collect();
        if !sizes.is_empty() {
            attributes.push(format!("{name}({})", sizes.join(",")));
        }
    }
    Ok(attributes.join(" "))
}
