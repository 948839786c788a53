//! Images and samplers as arguments.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use clforge::{
    AddressingMode, Argument, ChannelOrder, ChannelType, Context, FilterMode, Image, ImageFormat, ImageShape,
};
use clforge::{Queue, Sampler};

use super::array::{Array, has_extension};
use super::item::Item;
use super::png;
use super::scalar::Scalar;

/// Follows an image's argument if the kernel reads or writes it with `read_imageui` or `write_imageui`.
const INTEGERS: &str = ":uint";

/// An `image2d_t` of four channels.
pub enum Picture {
    Narrow(Image<[u8; 4]>),
    Wide(Image<[u16; 4]>),
}

/// The argument without any `:uint`, and whether it had that.
pub fn split_kind(text: &str) -> (&str, bool) {
    text.strip_suffix(INTEGERS).map_or((text, false), |rest| (rest, true))
}

/// The pixel type for an argument: that of a PNG file's samples, or else of 8 bits.
pub fn pixel(text: &str) -> Result<Item> {
    let read = || png::sample_type(&std::fs::read(text)?);
    let scalar =
        if has_extension(Path::new(text), "png") { read().with_context(|| text.to_owned())? } else { Scalar::BYTE };
    Ok(Item::Number { scalar, lanes: 4 })
}

impl Picture {
    pub fn new(context: &Context, pixels: &Array, has_integers: bool) -> Result<Self> {
        let &[height, width] = &pixels.shape[..] else { bail!("an image has a shape such as zeros:ROWSxCOLUMNS") };
        let (shape, is_wide) = (ImageShape::Plane(width, height), pixels.item.size() == size_of::<[u16; 4]>());
        let data_type = match (has_integers, is_wide) {
            (false, false) => ChannelType::UNORM_INT8,
            (false, true) => ChannelType::UNORM_INT16,
            (true, false) => ChannelType::UNSIGNED_INT8,
            (true, true) => ChannelType::UNSIGNED_INT16,
        };
        let format = ImageFormat { order: ChannelOrder::RGBA, data_type };
        Ok(match is_wide {
            false => Self::Narrow(Image::zeroed(context, shape, format)?),
            true => Self::Wide(Image::zeroed(context, shape, format)?),
        })
    }

    pub fn argument(&mut self) -> Box<dyn Argument + '_> {
        match self {
            Self::Narrow(image) => Box::new(image),
            Self::Wide(image) => Box::new(image),
        }
    }

    pub fn write(&mut self, queue: &Queue, bytes: &[u8]) -> clforge::Result<()> {
        match self {
            Self::Narrow(image) => queue.write_image(image, image.region(), bytemuck::cast_slice(bytes)),
            Self::Wide(image) => queue.write_image(image, image.region(), &bytemuck::pod_collect_to_vec(bytes)),
        }
    }

    pub fn read(&self, queue: &Queue) -> clforge::Result<Vec<u8>> {
        Ok(match self {
            Self::Narrow(image) => queue.read_image(image, image.region())?.into_flattened(),
            Self::Wide(image) => bytemuck::pod_collect_to_vec(&queue.read_image(image, image.region())?),
        })
    }
}

/// A sampler from words such as `linear,repeat,normalized`.
pub fn sampler(context: &Context, text: &str) -> Result<Sampler> {
    let (mut addressing, mut filter, mut is_normalized) =
        (AddressingMode::ADDRESS_CLAMP_TO_EDGE, FilterMode::NEAREST, false);
    for word in text.split(',').map(str::trim) {
        match word {
            "nearest" => filter = FilterMode::NEAREST,
            "linear" => filter = FilterMode::LINEAR,
            "edge" => addressing = AddressingMode::ADDRESS_CLAMP_TO_EDGE,
            "border" => addressing = AddressingMode::ADDRESS_CLAMP,
            "repeat" => addressing = AddressingMode::ADDRESS_REPEAT,
            "mirror" => addressing = AddressingMode::ADDRESS_MIRRORED_REPEAT,
            "normalized" => is_normalized = true,
            _ => bail!("`{word}` is none of nearest, linear, edge, border, repeat, mirror and normalized"),
        }
    }
    let wraps = [AddressingMode::ADDRESS_REPEAT, AddressingMode::ADDRESS_MIRRORED_REPEAT].contains(&addressing);
    ensure!(is_normalized || !wraps, "OpenCL repeats only normalized coordinates; add `normalized`");
    Ok(if is_normalized {
        Sampler::normalized(context, addressing, filter)
    } else {
        Sampler::new(context, addressing, filter)
    }?)
}
