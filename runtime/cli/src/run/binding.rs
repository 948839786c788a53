//! Turns the words of the command line into a kernel's arguments.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clforge::{Argument, Buffer, Bytes, Context, Device, Kernel, Local, Parameter, ParameterKind, Untyped};

use super::array::{Array, Item};

/// One argument, with the host's copy if it is a buffer.
pub enum Bound {
    Value(Vec<u8>),
    Local { bytes: usize },
    Buffer { array: Array, buffer: Buffer<u8> },
}

impl Bound {
    pub fn argument(&mut self) -> Box<dyn Argument + '_> {
        match self {
            Self::Value(bytes) => Box::new(Bytes(bytes.clone())),
            Self::Local { bytes } => Box::new(Untyped(Local::<u8>::new(*bytes))),
            Self::Buffer { buffer, .. } => Box::new(Untyped(buffer)),
        }
    }
}

/// The text for each parameter. Named values take their places, and the others fill the rest in order.
pub fn assign<'a>(values: &'a [String], kernel: &str, parameters: &[Parameter]) -> Result<Vec<&'a str>> {
    let declaration =
        format!("`{kernel}({})`", parameters.iter().map(Parameter::to_string).collect::<Vec<_>>().join(", "));
    let (mut places, mut unnamed) = (vec![None; parameters.len()], Vec::new());
    for value in values {
        let named = value
            .split_once('=')
            .map(|(name, text)| (name, parameters.iter().position(|known| known.name == name), text));
        match named {
            Some((name, Some(index), text)) => {
                ensure!(places[index].replace(text).is_none(), "`{name}` is given twice")
            }
            Some((name, None, _)) if !Path::new(value).exists() => bail!("{declaration} has no parameter `{name}`"),
            _ => unnamed.push(value.as_str()),
        }
    }
    let mut unnamed = unnamed.into_iter();
    let mut fill = |(place, parameter): (Option<&'a str>, &Parameter)| {
        place.or_else(|| unnamed.next()).ok_or_else(|| anyhow!("{declaration} needs a value for `{}`", parameter.name))
    };
    let texts = places.into_iter().zip(parameters).map(&mut fill).collect::<Result<_>>()?;
    unnamed.next().map_or(Ok(texts), |extra| Err(anyhow!("{declaration} has no parameter left for `{extra}`")))
}

/// The argument that `text` gives for the parameter at `index`.
pub fn bind(kernel: &Kernel, index: usize, text: &str, context: &Context, device: &Device) -> Result<Bound> {
    let item = Item::new(kernel.element_layout(index, device)?);
    match kernel.parameters().unwrap_or_default()[index].kind {
        ParameterKind::Value => Ok(Bound::Value(Array::parse_one(text, item)?.device_bytes().into_owned())),
        ParameterKind::Local => {
            let count: usize =
                text.trim().parse().ok().with_context(|| format!("`{text}` is not a number of items"))?;
            let (bytes, limit) = (count.saturating_mul(item.device_size()), device.local_mem_size()?);
            ensure!(bytes as u64 <= limit, "{count} items exceed the device's {limit} bytes of local memory");
            Ok(Bound::Local { bytes })
        }
        ParameterKind::Global | ParameterKind::Constant => {
            let array = Array::parse(text, item, device.max_mem_alloc_size()?)?;
            let buffer = Buffer::from_slice(context, &array.device_bytes())?;
            Ok(Bound::Buffer { array, buffer })
        }
        ParameterKind::Image | ParameterKind::Sampler => bail!("images and samplers can be passed only from a program"),
    }
}
