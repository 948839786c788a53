//! Compares the host's types with the kernel's.
//!
//! A driver names a parameter's type as the source does, which says nothing of a typedef or a struct. For those, the
//! source is built once more with a kernel after it that reports sizes, offsets and types. So the answer comes from
//! the compiler that built the program, on any driver.

use std::collections::HashMap;
use std::fmt::Write;

use crate::element::NUMBERS;
use crate::{Buffer, Device, Error, ErrorCode, Kernel, Parameter, ParameterKind, Queue, Result, Type, TypeKind, lock};

/// What a program's types have been found to be, by the C type that was measured.
pub(crate) type Layouts = HashMap<String, Measured>;

/// A parameter's type, or what it points to, with typedefs resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementLayout {
    /// The size in bytes.
    pub size: usize,
    /// The scalar or vector type, if it is one.
    pub number: Option<&'static Type>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Measured {
    layout: ElementLayout,
    offset: usize,
}

/// A parameter's type or a part of it, with what the host has there.
struct Part {
    /// How a message names it.
    label: String,
    /// A C expression for its type.
    c_type: String,
    /// A C expression for its offset in the enclosing struct.
    c_offset: String,
    host: Option<(&'static Type, usize)>,
}

impl Part {
    fn whole(name: &str, host: Option<&'static Type>) -> Self {
        Self { label: name.to_owned(), c_type: name.to_owned(), c_offset: "0".to_owned(), host: host.map(|ty| (ty, 0)) }
    }

    /// This part and all within it.
    fn flatten(self, parts: &mut Vec<Self>) {
        let (label, c_type) = (&self.label, &self.c_type);
        let within = |access: &str, c_offset: String, host| Self {
            label: format!("{label}{access}"),
            c_type: format!("__typeof__((*({c_type} *)0){access})"),
            c_offset,
            host: Some(host),
        };
        let inner = match self.host.map(|(ty, _)| &ty.kind) {
            Some(TypeKind::Array(item)) => vec![within("[0]", "0".to_owned(), (*item, 0))],
            Some(TypeKind::Struct(fields)) => fields
                .iter()
                .map(|field| {
                    let c_offset = format!("__builtin_offsetof({c_type}, {})", field.name);
                    within(&format!(".{}", field.name), c_offset, (field.ty, field.offset))
                })
                .collect(),
            _ => Vec::new(),
        };
        // Fields come first, since a wrong field explains a wrong size.
        inner.into_iter().for_each(|part| part.flatten(parts));
        parts.push(self);
    }

    fn objection(&self, found: Measured) -> Option<String> {
        let (label, (host, offset)) = (&self.label, self.host?);
        let (theirs, size) = (found.layout.number, found.layout.size);
        match (theirs, &host.kind) {
            (Some(number), TypeKind::Number | TypeKind::Struct(_)) if number != host => {
                Some(format!("`{label}` is `{}` in the kernel; use {number}, not {host}", number.name))
            }
            (None, TypeKind::Number) => {
                Some(format!("`{label}` is no scalar or vector in the kernel, but {host} in Rust"))
            }
            _ if found.offset != offset => {
                Some(format!("`{label}` is at offset {} in the kernel, but at {offset} in Rust", found.offset))
            }
            _ if size != host.size => {
                Some(format!("`{label}` takes {size} bytes in the kernel, but {host} takes {}", host.size))
            }
            _ => None,
        }
    }
}

impl Kernel {
    /// Resolves the type of a parameter, or of what it points to. For a typedef or a struct this builds the source
    /// once more, and gives `None` if the source is not known. It is also `None` for `void`, images and samplers.
    pub fn element_layout(&self, index: usize, device: &Device) -> Result<Option<ElementLayout>> {
        self.home().check_device("Kernel::element_layout", device)?;
        let Some(name) = self.parameters().and_then(|parameters| parameters.get(index)).and_then(measurable) else {
            return Ok(None);
        };
        Ok(self.measure(&[&Part::whole(name, None)], device)?[0].map(|found| found.layout))
    }

    /// The first argument whose type differs from its parameter's, and how.
    pub(super) fn compare_types(
        &self,
        pairs: &[(&Parameter, Option<&'static Type>)],
        device: &Device,
    ) -> Result<Option<(usize, String)>> {
        let mut parts = Vec::new();
        for (index, &(parameter, ty)) in pairs.iter().enumerate() {
            let (Some(name), Some(ty)) = (measurable(parameter), ty) else { continue };
            // C's pointer to a type serves for arrays of that type too.
            let ty = match ty.kind {
                TypeKind::Array(_) if parameter.kind != ParameterKind::Value => {
                    self.element_layout(index, device)?.map_or(ty, |layout| ty.within(layout.size))
                }
                _ => ty,
            };
            let mut flat = Vec::new();
            match Type::number(name) {
                Some(number) if number != ty => return Ok(Some((index, format!("use {number}, not {ty}")))),
                Some(_) => {}
                None => Part::whole(name, Some(ty)).flatten(&mut flat),
            }
            parts.extend(flat.into_iter().map(|part| (index, part)));
        }
        let measured = self.measure(&parts.iter().map(|(_, part)| part).collect::<Vec<_>>(), device)?;
        Ok(parts.iter().zip(measured).find_map(|((index, part), found)| Some((*index, part.objection(found?)?))))
    }

    fn measure(&self, parts: &[&Part], device: &Device) -> Result<Vec<Option<Measured>>> {
        let mut known = lock(self.owner.layouts());
        for (part, number) in parts.iter().filter_map(|part| Some((part, Type::number(&part.c_type)?))) {
            known.insert(
                part.c_type.clone(),
                Measured { layout: ElementLayout { size: number.size, number: Some(number) }, offset: 0 },
            );
        }
        let missing: Vec<_> = parts.iter().copied().filter(|part| !known.contains_key(&part.c_type)).collect();
        if let Some(probe) =
            (!missing.is_empty()).then(|| self.owner.extended(device, &probe_source(&missing))).flatten()
        {
            let probe = probe.map_err(|error| {
                let cause =
                    format_args!("the types of `{}` lack a field or an array that the Rust types have", self.name);
                Error::new("Kernel::with", ErrorCode::INVALID_ARG_VALUE, cause).with_logs(error.logs().to_vec())
            })?;
            let (queue, mut output) =
                (Queue::new(self.home(), device)?, Buffer::<u32>::zeroed(self.home(), 3 * missing.len())?);
            Self::new(&probe, "clforge_measure")?.with((&mut output,)).run(&queue, 1)?;
            for (part, &[size, offset, number]) in missing.iter().zip(queue.to_vec(&output)?.as_chunks().0) {
                let layout = ElementLayout { size: size as usize, number: NUMBERS.get(number as usize).copied() };
                known.insert(part.c_type.clone(), Measured { layout, offset: offset as usize });
            }
        }
        Ok(parts.iter().map(|part| known.get(&part.c_type).copied()).collect())
    }
}

fn measurable(parameter: &Parameter) -> Option<&str> {
    let has_elements = !matches!(parameter.kind, ParameterKind::Image | ParameterKind::Sampler);
    Some(parameter.element_name()).filter(|&name| has_elements && name != "void")
}

/// Types that the host holds as another.
const STAND_INS: &[(&str, &str, &str)] = &[
    ("signed char", "char", "1"),
    ("bool", "uchar", "1"),
    ("atomic_int", "int", "__OPENCL_C_VERSION__ >= 200"),
    ("atomic_uint", "uint", "__OPENCL_C_VERSION__ >= 200"),
    ("atomic_float", "float", "__OPENCL_C_VERSION__ >= 200"),
    (
        "atomic_long",
        "long",
        "__OPENCL_C_VERSION__ >= 200 && cl_khr_int64_base_atomics && cl_khr_int64_extended_atomics",
    ),
    (
        "atomic_ulong",
        "ulong",
        "__OPENCL_C_VERSION__ >= 200 && cl_khr_int64_base_atomics && cl_khr_int64_extended_atomics",
    ),
];

/// A kernel that writes each part's size, its offset and its index in `NUMBERS`, or -1.
fn probe_source(parts: &[&Part]) -> String {
    let needs = |name: &str| match name {
        _ if name.starts_with("double") => "cl_khr_fp64",
        _ if name.starts_with("half") && name != "half" => "cl_khr_fp16",
        _ => "1",
    };
    let numbers = NUMBERS.iter().map(|number| (number.name, number.name, needs(number.name)));
    let (mut source, mut choice) = (String::from("#line 1 \"<layout check>\"\n"), String::new());
    for extension in ["cl_khr_fp64", "cl_khr_fp16", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"] {
        let _ = write!(source, "#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n#endif\n");
    }
    for (test, (c_type, number, condition)) in numbers.chain(STAND_INS.iter().copied()).enumerate() {
        let index = NUMBERS.iter().position(|known| known.name == number).unwrap_or(NUMBERS.len());
        let define = format!("#define clforge_is{test}(clforge_type)");
        let _ = write!(
            source,
            "#if {condition}\n{define} __builtin_types_compatible_p(clforge_type, {c_type})\n#else\n{define} 0\n#endif\n"
        );
        let _ = write!(choice, "clforge_is{test}(clforge_type) ? {index} : ");
    }
    let _ = writeln!(
        source,
        "#define clforge_number(clforge_type) ({choice}-1)\nkernel void clforge_measure(global uint *clforge_output) {{"
    );
    for Part { c_type, c_offset, .. } in parts {
        for value in [format!("sizeof({c_type})"), c_offset.clone(), format!("clforge_number({c_type})")] {
            let _ = writeln!(source, "*clforge_output++ = {value};");
        }
    }
    source + "}\n"
}
