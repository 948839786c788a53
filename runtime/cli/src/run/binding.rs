//! Turns the words of the command line into a kernel's arguments.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clforge::{
    Argument, Buffer, Bytes, Context, Device, Kernel, Local, Null, Parameter, ParameterKind, Queue, Sampler, Untyped,
};
use clforge_declarations::Type;

use super::Size;
use super::array::Array;
use super::image::{self, Picture};
use super::item::Item;

/// Begins an argument of zeros in the shape of another.
const LIKE: &str = "like:";

/// One argument, with the host's copy if it is a buffer or an image.
pub enum Bound {
    Value(Vec<u8>),
    Null,
    Local { bytes: usize },
    Buffer(Array, Buffer<u8>),
    Image(Array, Picture),
    Sampler(Sampler),
}

impl Bound {
    pub fn argument(&mut self) -> Box<dyn Argument + '_> {
        match self {
            Self::Value(bytes) => Box::new(Bytes(bytes.clone())),
            Self::Null => Box::new(Null),
            Self::Local { bytes } => Box::new(Untyped(Local::<u8>::new(*bytes))),
            Self::Buffer(_, buffer) => Box::new(Untyped(buffer)),
            Self::Image(_, picture) => picture.argument(),
            Self::Sampler(sampler) => Box::new(&*sampler),
        }
    }

    pub fn array(&self) -> Option<&Array> {
        if let Self::Buffer(array, _) | Self::Image(array, _) = self { Some(array) } else { None }
    }

    /// One work-item for each item or pixel.
    pub fn range(&self) -> Option<Size> {
        match self {
            Self::Image(array, _) => Some(Size(array.shape.iter().rev().copied().collect())),
            _ => self.array().map(|array| Size(vec![array.len()])),
        }
    }

    /// Gives the device the data as it was on the command line.
    pub fn upload(&mut self, queue: &Queue) -> clforge::Result<()> {
        match self {
            Self::Buffer(array, buffer) => queue.write(buffer, &array.bytes),
            Self::Image(array, picture) => picture.write(queue, &array.bytes),
            _ => Ok(()),
        }
    }

    pub fn download(self, queue: &Queue) -> clforge::Result<Option<Array>> {
        Ok(match self {
            Self::Buffer(mut array, buffer) => queue.read(&buffer, &mut array.bytes).map(|()| Some(array))?,
            Self::Image(array, picture) => Some(Array { bytes: picture.read(queue)?, ..array }),
            _ => None,
        })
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
            .filter(|(name, _)| !name.contains(['{', '(', '[']))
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

/// What the arguments are made for.
pub struct Binder<'a> {
    pub kernel: &'a Kernel,
    /// The kernel's, each with a name.
    pub parameters: &'a [Parameter],
    pub context: &'a Context,
    pub device: &'a Device,
    /// The type of the parameter at an index, as clang sees it.
    pub declared: &'a dyn Fn(usize) -> Result<Type>,
}

impl Binder<'_> {
    /// The arguments that `texts`, one for each parameter, give.
    pub fn bind_all(&self, texts: &[&str]) -> Result<Vec<Bound>> {
        let parameters = self.parameters;
        let mut order: Vec<_> = (0..texts.len()).collect();
        order.sort_by_key(|&index| texts[index].starts_with(LIKE));
        let mut bound: Vec<Option<Bound>> = texts.iter().map(|_| None).collect();
        for index in order {
            let (text, has_integers) = image::split_kind(texts[index]);
            let model = |name: &str| {
                let model = parameters.iter().zip(&bound).find(|(parameter, _)| parameter.name == name);
                model
                    .and_then(|(_, bound)| bound.as_ref()?.array())
                    .with_context(|| format!("no buffer or image `{name}` has a shape"))
            };
            let made = text.strip_prefix(LIKE).map(model).transpose().and_then(|model| match parameters[index].kind {
                ParameterKind::Image => self.bind_image(&parameters[index], text, has_integers, model),
                _ => self.bind(index, texts[index], model),
            });
            bound[index] = Some(made.with_context(|| format!("`{}`", parameters[index]))?);
        }
        Ok(bound.into_iter().flatten().collect())
    }

    fn bind(&self, index: usize, text: &str, model: Option<&Array>) -> Result<Bound> {
        let Parameter { kind, type_name, .. } = &self.parameters[index];
        let item = || {
            let measured = self.kernel.element_layout(index, self.device)?;
            Item::new(type_name.strip_suffix('*').unwrap_or(type_name).trim(), measured, || (self.declared)(index))
        };
        match kind {
            ParameterKind::Sampler => image::sampler(self.context, text).map(Bound::Sampler),
            ParameterKind::Value => Ok(Bound::Value(Array::parse_one(text, item()?)?.bytes)),
            ParameterKind::Local => {
                let count: usize =
                    text.trim().parse().ok().with_context(|| format!("`{text}` is not a number of items"))?;
                let (bytes, limit) = (count.saturating_mul(item()?.size()), self.device.local_mem_size()?);
                ensure!(bytes as u64 <= limit, "{count} items exceed the device's {limit} bytes of local memory");
                Ok(Bound::Local { bytes })
            }
            _ if text == "null" => Ok(Bound::Null),
            _ => {
                let array = self.array(text, item()?, model)?;
                let buffer = Buffer::zeroed(self.context, array.bytes.len())?;
                Ok(Bound::Buffer(array, buffer))
            }
        }
    }

    fn bind_image(
        &self,
        parameter: &Parameter,
        text: &str,
        has_integers: bool,
        model: Option<&Array>,
    ) -> Result<Bound> {
        ensure!(parameter.type_name == "image2d_t", "only an `image2d_t` can be passed from the command line");
        let is_pixel = |item: &&Item| matches!(item, Item::Number { scalar, lanes: 4 } if scalar.ty.name == "ushort");
        let pixel = model.map(|model| &model.item).filter(is_pixel).cloned().map_or_else(|| image::pixel(text), Ok)?;
        let array = self.array(text, pixel, model)?;
        Picture::new(self.context, &array, has_integers).map(|picture| Bound::Image(array, picture))
    }

    fn array(&self, text: &str, item: Item, model: Option<&Array>) -> Result<Array> {
        let limit = self.device.max_mem_alloc_size()?;
        let Some(model) = model else { return Array::parse(text, item, limit) };
        let header = model.header.clone().filter(|_| model.item == item);
        Ok(Array { header, ..Array::zeros(model.shape.clone(), item, limit)? })
    }
}
