//! Compares the number, kinds and mutability of arguments with the parameters that the driver describes.

use std::fmt;

use super::argument::{Passed, Payload};
use crate::info::KernelArg;
use crate::{Device, Error, ErrorCode, Kernel, KernelArgAccessQualifier, KernelArgAddressQualifier};
use crate::{KernelArgTypeQualifier, Result, Type};

/// A parameter of a kernel. It displays as its declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as the source names it, without qualifiers, such as `float4*`.
    pub type_name: String,
    /// What it takes.
    pub kind: ParameterKind,
    /// Whether the kernel may write through it.
    pub is_writable: bool,
}

/// What a [`Parameter`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A scalar, vector or struct.
    Value,
    /// A buffer or shared virtual memory, as a `global` pointer.
    Global,
    /// A buffer or shared virtual memory, as a `constant` pointer.
    Constant,
    /// A [`Local`](crate::Local).
    Local,
    /// An image.
    Image,
    /// A sampler.
    Sampler,
}

impl Parameter {
    pub(super) fn new(arg: KernelArg<'_>) -> Result<Self> {
        use {KernelArgAccessQualifier as Access, KernelArgAddressQualifier as Space};
        let (type_name, access) = (arg.type_name()?, arg.access_qualifier()?);
        let (kind, is_writable) = match arg.address_qualifier()? {
            _ if access != Access::NONE && !type_name.ends_with('*') => {
                (ParameterKind::Image, access != Access::READ_ONLY)
            }
            _ if type_name == "sampler_t" => (ParameterKind::Sampler, false),
            Space::GLOBAL => (ParameterKind::Global, !arg.type_qualifier()?.contains(KernelArgTypeQualifier::CONST)),
            Space::CONSTANT => (ParameterKind::Constant, false),
            Space::LOCAL => (ParameterKind::Local, true),
            _ => (ParameterKind::Value, false),
        };
        Ok(Self { name: arg.name()?, type_name, kind, is_writable })
    }

    /// The type of the value, or of what the pointer points to.
    pub(super) fn element_name(&self) -> &str {
        self.type_name.strip_suffix('*').unwrap_or(&self.type_name).trim()
    }

    /// What to pass instead, if `argument` is of the wrong kind.
    fn objection(&self, argument: &Passed<'_>) -> Option<String> {
        use ParameterKind::*;
        let advice = match (self.kind, argument.payload) {
            (Global, Payload::Memory(_)) if self.is_writable && !argument.mutable && !argument.is_only_read => {
                "the kernel may write to it; pass `&mut`, make the parameter `const`, or pass `ReadOnly(&buffer)`"
            }
            // The driver would take the value's bytes for a handle.
            (Value, _) if matches!(self.type_name.as_str(), "queue_t" | "clk_event_t") => "clforge cannot pass that",
            (Image, Payload::Image { .. }) if self.is_writable && !argument.mutable => {
                "the kernel may write to it; pass `&mut`, or make the parameter read-only"
            }
            (Image, Payload::Image { shape, .. })
                if self.type_name.starts_with("image") && self.type_name != shape.type_name() =>
            {
                return Some(format!("the image given is an `{}`", shape.type_name()));
            }
            (Value, Payload::Value { .. })
            | (Global | Constant, Payload::Memory(_) | Payload::Null)
            | (Local, Payload::Local { .. })
            | (Image, Payload::Image { .. })
            | (Sampler, Payload::Sampler(_)) => return None,
            // A typedef hides that a parameter is a sampler.
            (Value, Payload::Sampler(_)) if Type::number(&self.type_name).is_none() => return None,
            (Value, _) => "pass a value",
            (Global | Constant, _) => "pass a buffer",
            (Local, _) => "pass `Local::<T>::new(len)`",
            (Image, _) => "pass an image",
            (Sampler, _) => "pass a sampler",
        };
        Some(advice.to_owned())
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualifier = match (self.kind, self.is_writable) {
            (ParameterKind::Global, true) => "global ",
            (ParameterKind::Global, false) => "global const ",
            (ParameterKind::Constant, _) => "constant ",
            (ParameterKind::Local, _) => "local ",
            (ParameterKind::Image, false) => "read_only ",
            _ => "",
        };
        write!(formatter, "{qualifier}{} {}", self.type_name, self.name)
    }
}

impl Kernel {
    /// The whole check. Launches come here only when an argument differs in kind or type from the last one.
    #[cold]
    pub(super) fn check(&mut self, arguments: &[Passed<'_>], device: &Device) -> Result<()> {
        if arguments.len() != self.accepted.len() {
            let listed: Vec<_> = self.parameters().unwrap_or_default().iter().map(Parameter::to_string).collect();
            let (name, listed, wanted, given) = (&self.name, listed.join(", "), self.accepted.len(), arguments.len());
            let cause = format_args!(
                "`{name}({listed})` takes {wanted} argument{}, not {given}",
                if wanted == 1 { "" } else { "s" }
            );
            return Err(Error::new("Kernel::with", ErrorCode::INVALID_KERNEL_ARGS, cause));
        }
        let pairs = || self.parameters().unwrap_or_default().iter().zip(arguments);
        let objection = match pairs()
            .enumerate()
            .find_map(|(index, (parameter, argument))| Some((index, parameter.objection(argument)?)))
        {
            Some(objection) => Some(objection),
            None => self.compare_types(
                &pairs().map(|(parameter, argument)| (parameter, argument.ty.map(|(ty, _)| ty))).collect::<Vec<_>>(),
                device,
            )?,
        };
        if let Some((index, objection)) = objection {
            let cause = format_args!("{}: {objection}", self.describe(index));
            return Err(Error::new("Kernel::with", ErrorCode::INVALID_ARG_VALUE, cause));
        }
        self.alignments = (0..arguments.len()).map(|index| self.alignment_of(index)).collect();
        self.plain_alignment =
            if self.is_checked { usize::MAX } else { self.alignments.iter().copied().fold(1, usize::max) };
        self.accepted = arguments.iter().map(|argument| Some(argument.signature())).collect();
        Ok(())
    }

    pub(super) fn describe(&self, index: usize) -> String {
        match self.parameters().and_then(|parameters| parameters.get(index)) {
            Some(parameter) => format!("argument {index} of `{}` is `{parameter}`", self.name),
            None => format!("argument {index} of `{}`", self.name),
        }
    }
}
