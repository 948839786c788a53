//! PNG files, as rows of pixels. `uchar` holds a sample of 8 bits, `ushort` one of 16, and a float either, from 0 to 1.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

use super::array::Array;
use super::item::Item;
use super::scalar::Scalar;

const COLOURS: [ColorType; 4] = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];

/// The integer type of the file's samples.
pub fn sample_type(file: &[u8]) -> Result<Scalar> {
    let depth = Decoder::new(Cursor::new(file)).read_header_info().context("this is not a PNG file")?.bit_depth;
    Ok(Scalar::named(if depth == BitDepth::Sixteen { "ushort" } else { "uchar" }))
}

/// A vector is a pixel, and may have more channels than the file. Scalars take the file's channels as a last axis.
pub fn decode(file: &[u8], item: Item, limit: u64) -> Result<Array> {
    let (sample, mut decoder) = (sample_type(file)?, Decoder::new(Cursor::new(file)));
    let Item::Number { scalar, lanes: lanes @ 1..=4 } = item else {
        bail!("a pixel is a scalar, or a vector of up to four")
    };
    ensure!(
        scalar.kind == 'f' || scalar == sample,
        "its samples are `{}`; the kernel must take that, or floats",
        sample.ty.name
    );
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (channels, (width, height)) = (reader.output_color_type().0.samples(), reader.info().size());
    // For each lane, the file's channel, or none for an opaque alpha.
    let sources: Vec<Option<usize>> = match (lanes, channels) {
        _ if lanes == 1 || lanes == channels => (0..channels).map(Some).collect(),
        (2, 1) => vec![Some(0), None],
        (3 | 4, 1) | (4, 2) => [Some(0), Some(0), Some(0), Some(1).filter(|_| channels == 2)][..lanes].into(),
        (4, 3) => vec![Some(0), Some(1), Some(2), None],
        _ => bail!("it has {channels} channels, and the kernel's pixels have {lanes}"),
    };
    let shape =
        [height as usize, width as usize].into_iter().chain(Some(channels).filter(|_| lanes == 1 && channels > 1));
    let pixel_size = if lanes == 1 { channels * scalar.size() } else { item.size() };
    let mut array = Array::zeros(shape.collect(), item, limit)?;
    let mut samples = vec![0; reader.output_buffer_size().context("it is too large")?];
    reader.next_frame(&mut samples)?;

    let (step, most) = (sample.size(), largest(sample));
    for (from, to) in samples.chunks(channels * step).zip(array.bytes.chunks_mut(pixel_size)) {
        for (source, lane) in sources.iter().zip(to.chunks_mut(scalar.size())) {
            let read = |channel: usize| {
                from[channel * step..][..step].iter().fold(0.0, |high, &low| 256.0 * high + f64::from(low))
            };
            (scalar.set)(lane, source.map_or(most, read) / if scalar.kind == 'f' { most } else { 1.0 });
        }
    }
    Ok(array)
}

/// Floats are clamped, and saved in 8 bits.
pub fn encode(array: &Array) -> Result<Vec<u8>> {
    let (scalar, width, height, channels) = layout(array)?;
    let (is_wide, leaves, mut samples) = (scalar.ty.name == "ushort", array.item.leaves(), Vec::new());
    for value in array.items().flat_map(|item| leaves.iter().map(|leaf| (scalar.value)(leaf.of(item)))) {
        match scalar.kind {
            'f' => samples.push((value * 255.0).round() as u8),
            _ => samples.extend(&(value as u16).to_be_bytes()[usize::from(!is_wide)..]),
        }
    }
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width.try_into()?, height.try_into()?);
    encoder.set_color(COLOURS[channels - 1]);
    encoder.set_depth(if is_wide { BitDepth::Sixteen } else { BitDepth::Eight });
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples).and_then(|()| writer.finish())?;
    Ok(file)
}

/// The samples' type, the width, the height and the channels, if the array can be a PNG file.
pub fn layout(array: &Array) -> Result<(Scalar, usize, usize, usize)> {
    match (&array.item, &array.shape[..]) {
        (Item::Number { scalar, .. }, _) if scalar.kind != 'f' && !["uchar", "ushort"].contains(&scalar.ty.name) => {
            bail!("a PNG file holds `uchar`, `ushort` or floats, not `{}`", scalar.ty.name)
        }
        (&Item::Number { scalar, lanes: channels @ 1..=4 }, &[height, width])
        | (&Item::Number { scalar, lanes: 1 }, &[height, width, channels @ 1..=4])
            if height * width > 0 =>
        {
            Ok((scalar, width, height, channels))
        }
        _ => bail!("a PNG file needs pixels of up to four channels, in a shape such as zeros:ROWSxCOLUMNS"),
    }
}

fn largest(sample: Scalar) -> f64 {
    f64::from((1_u32 << (8 * sample.size())) - 1)
}
