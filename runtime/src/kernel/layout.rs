//! Compares the host's types with the kernel's.

use super::probe::{Measured, Question};
use crate::{Device, Kernel, Parameter, ParameterKind, Result, Type, TypeKind};

/// A parameter's type, or what it points to, with typedefs resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementLayout {
    /// The size in bytes.
    pub size: usize,
    /// The scalar or vector type, if it is one.
    pub number: Option<&'static Type>,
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

    /// Measures the types of all the parameters, so that a saved binary can be checked without a compiler.
    #[cfg(feature = "save")]
    pub(crate) fn measure_parameters(&self, device: &Device) -> Result<()> {
        let names = self.parameters().unwrap_or_default().iter().filter_map(measurable);
        let parts: Vec<_> = names.map(|name| Part::whole(name, None)).collect();
        self.measure(&parts.iter().collect::<Vec<_>>(), device).map(drop)
    }

    /// The alignment of what a parameter points to, as far as it has been measured.
    pub(super) fn alignment_of(&self, index: usize) -> usize {
        let parameter = self.parameters().map(|parameters| &parameters[index]);
        let pointer = parameter.filter(|it| matches!(it.kind, ParameterKind::Global | ParameterKind::Constant));
        pointer.and_then(|pointer| self.owner.layouts().get(pointer.element_name())).map_or(1, |found| found.alignment)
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
        let questions: Vec<_> = parts
            .iter()
            .map(|part| Question { label: &part.label, c_type: &part.c_type, c_offset: &part.c_offset })
            .collect();
        self.probe(&questions, device)
    }
}

fn measurable(parameter: &Parameter) -> Option<&str> {
    let has_elements = !matches!(parameter.kind, ParameterKind::Image | ParameterKind::Sampler);
    Some(parameter.element_name()).filter(|&name| has_elements && name != "void")
}
